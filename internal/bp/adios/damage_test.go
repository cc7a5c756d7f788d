package adios_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// exercise opens a file and reads all its blocks. It returns the first error, and
// fails if any does not blame the file or if reading takes much memory.
func exercise(t *testing.T, path string) (first error) {
	t.Helper()
	note := func(err error) {
		if !errors.Is(err, reader.ErrDamaged) && !errors.Is(err, reader.ErrNotBP) && !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("an error of no known kind: %v", err)
		}
		if first == nil {
			first = err
		}
	}
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	f, err := reader.Open(path)
	if err != nil {
		note(err)
		return err
	}
	defer f.Close()
	f.Attributes()
	for _, v := range f.Variables() {
		step := v.Steps()[0]
		// A damaged shape cannot be told from that of a sparse array.
		size, ok := partition.Size(v.Shape(step), v.Type().Size())
		if v.Kind() == bpindex.Global && ok && size < 1<<20 {
			if err := f.ReadBytes(t.Context(), make([]byte, size), v.Name()); err != nil {
				note(err)
			}
		}
	}
	verified, err := f.Verify(t.Context(), func(d reader.Damage) { note(d.Err) }, func(_, _ int64) {})
	must(t, err)
	metrics.Read(sample)
	// Each core has a buffer, and a decompressor has tables.
	if used := sample[0].Value.Uint64() - before; used > 512<<20 {
		t.Errorf("%d blocks took %d bytes of memory", verified.Blocks, used)
	}
	return first
}

// members returns the files of a sample, of which the first has the index.
func members(t *testing.T, path string) []string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		formats, err := filepath.Glob(filepath.Join(path, "mmd.0"))
		must(t, err)
		return append([]string{filepath.Join(path, "md.0"), filepath.Join(path, "md.idx"), filepath.Join(path, "data.0")}, formats...)
	}
	subfiles, err := filepath.Glob(path + ".dir/*.0")
	must(t, err)
	return append([]string{path}, subfiles...)
}

func TestEverySampleSurvivesCutsAndFlips(t *testing.T) {
	samples, err := filepath.Glob(filepath.Join(copies(t), "*.bp"))
	must(t, err)
	if len(samples) == 0 {
		t.Fatal("there are no samples")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, path := range samples {
		must(t, exercise(t, path))
		for i, member := range members(t, path) {
			whole := load(t, member)
			for range 40 {
				changed, at := bytes.Clone(whole), len(whole)-1-random.IntN(1+random.IntN(len(whole)))
				changed[at] ^= byte(1 + random.IntN(255))
				store(t, changed, member)
				_ = exercise(t, path)
				if t.Failed() {
					t.Fatalf("%s with byte %d as %#x", member, at, changed[at])
				}
			}
			for range 8 {
				at := random.IntN(len(whole))
				store(t, whole[:at], member)
				if err := exercise(t, path); t.Failed() || err == nil && i == 0 {
					t.Fatalf("%s cut at %d: got %v", member, at, err)
				}
			}
			store(t, whole, member)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	remove := func(_ []byte) []byte { return nil }
	cut := func(n int) func([]byte) []byte { return func(b []byte) []byte { return b[:n] } }
	set := func(at int, to byte) func([]byte) []byte {
		return func(b []byte) []byte { b[(at+len(b))%len(b)] = to; return b }
	}
	for _, test := range []struct {
		sample, member string
		change         func([]byte) []byte
		want           error
		phrase         string
	}{
		{"adios1_mpi.bp", "", cut(80000), reader.ErrNotBP, "or one that was cut off"},
		{"adios1_mpi.bp", "", set(-15, 0xff), reader.ErrDamaged, "the footer does not lead to the index"},
		{"adios1_mpi.bp", "", set(-1, 9), errors.ErrUnsupported, "the BP version 9"},
		{"adios1_posix.bp", ".dir/adios1_posix.bp.1", remove, reader.ErrDamaged, "adios1_posix.bp.1 is missing"},
		{"adios1_posix.bp", ".dir/adios1_posix.bp.1", cut(3000), reader.ErrDamaged, "adios1_posix.bp.1: damaged: the file is cut off"},
		{"adios2_bp4.bp", "/data.1", remove, reader.ErrDamaged, "data.1 is missing"},
		{"adios2_bp4.bp", "/md.0", remove, reader.ErrDamaged, "md.0 is missing"},
		{"adios2_bp4.bp", "/md.idx", remove, reader.ErrDamaged, "md.idx is missing"},
		{"adios2_bp4.bp", "/md.0", cut(30000), reader.ErrDamaged, "md.0 is cut off at 30000"},
		{"adios2_bp4.bp", "/md.idx", cut(200), reader.ErrDamaged, "md.idx is cut off"},
		{"adios2_bp4.bp", "/md.idx", set(37, 6), errors.ErrUnsupported, "the BP version 6"},
		{"adios2_bp5.bp", "/mmd.0", remove, reader.ErrDamaged, "mmd.0 is missing"},
		{"adios2_bp5.bp", "/mmd.0", func(b []byte) []byte {
			for at := 0; at < len(b); at += 28 + int(binary.LittleEndian.Uint64(b[at+8:])) {
				b[at+31] = 1
			}
			return b
		}, errors.ErrUnsupported, "ADIOS2 2.9 and later"},
		{"adios2_bp5.bp", "/data.1", remove, reader.ErrDamaged, "data.1 is missing"},
		{"adios2_bzip2.bp", ".dir/adios2_bzip2.bp.0", func(b []byte) []byte {
			return set(bytes.Index(b, []byte("BZh"))+10, 0)(b)
		}, reader.ErrDamaged, "the bzip2 data does not decompress"},
	} {
		path := filepath.Join(copies(t), test.sample)
		if changed := test.change(load(t, path+test.member)); changed != nil {
			store(t, changed, path+test.member)
		} else {
			must(t, os.Remove(path+test.member))
		}
		if err := exercise(t, path); !errors.Is(err, test.want) || !strings.Contains(err.Error(), test.phrase) {
			t.Errorf("%s%s: got %v, want %q", test.sample, test.member, err, test.phrase)
		}
	}
}

func TestBP4CutBetweenRowsSaysSo(t *testing.T) {
	path := filepath.Join(copies(t), "adios2_bp4.bp")
	must(t, os.Truncate(filepath.Join(path, "md.idx"), 128))
	if f := open(t, path); f.Steps() != 1 || f.Failure() == "" {
		t.Errorf("it has %d steps and the failure %q", f.Steps(), f.Failure())
	}
}

// Sheaf's files are valid BP3, so without their marks they would read, unchecked.
func TestADamagedFileOfSheafsIsNotTakenForADIOSs(t *testing.T) {
	for _, name := range []string{"single.bp", "subfiles.bp"} {
		dir, whole := t.TempDir(), load(t, "../native/testdata/v1", name)
		footer := len(whole) - 56
		label := int(binary.LittleEndian.Uint64(whole[footer+28:])) - 64
		marks := [][2]int{{0, 64}, {footer, footer + 8}, {footer + 10, footer + 16}, {footer + 16, footer + 24}, {footer + 24, footer + 28}}
		// The label is always lost, with any of the other marks short of all that ADIOS lacks.
		for lost := range 1 << len(marks) {
			b := bytes.Clone(whole)
			clear(b[label : label+64])
			for i, mark := range marks {
				if lost>>i&1 == 1 {
					clear(b[mark[0]:mark[1]])
				}
			}
			store(t, b, dir, name)
			if _, err := reader.Open(filepath.Join(dir, name)); err == nil && lost&0b11110 != 0b11100 {
				t.Errorf("%s opens without the marks %05b", name, lost)
			}
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add(versionOne(binary.BigEndian, 0x80))
	for _, name := range []string{"adios1_timedim.bp", "adios1_fortran.bp", "adios1_odd.bp", "adios2_bzip2.bp.dir/adios2_bzip2.bp.0"} {
		f.Add(load(f, "testdata", name))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, b []byte) {
		store(t, b, dir, "a.bp")
		_ = exercise(t, filepath.Join(dir, "a.bp"))
	})
}

func FuzzDirectory(f *testing.F) {
	for _, name := range []string{"testdata/adios2_odd.bp", "testdata/adios2_blosc.bp"} {
		f.Add(load(f, name, "md.idx"), load(f, name, "md.0"), load(f, name, "data.0"))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, rows, index, data []byte) {
		store(t, rows, dir, "md.idx")
		store(t, index, dir, "md.0")
		store(t, data, dir, "data.0")
		_ = exercise(t, dir)
	})
}
