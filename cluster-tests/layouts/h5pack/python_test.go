package h5pack_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/layouts/h5pack"
)

// showArray gives the type, the shape and a hash of a number or a slice of them.
func showArray(t *testing.T, value any, shape ...int) string {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	rig.Must(t, err)
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice && shape == nil {
		shape = []int{v.Len()}
	}
	return fmt.Sprintf("%s %v %x", strings.TrimPrefix(fmt.Sprintf("%T", value), "[]"), shape, sha256.Sum256(data))
}

func showSound[T int16 | float32 | float64](t *testing.T, s h5pack.Sound[T]) string {
	if s.Channels == 1 {
		return showArray(t, s.Samples)
	}
	return showArray(t, s.Samples, s.Channels, s.Frames())
}

func showValue(t *testing.T, f h5pack.FieldInfo, value any) string {
	switch v := value.(type) {
	case h5pack.Sound[int16]:
		return showSound(t, v)
	case h5pack.Sound[float32]:
		return showSound(t, v)
	case h5pack.Sound[float64]:
		return showSound(t, v)
	case string:
		return "string " + v
	}
	if f.Categories != nil {
		return fmt.Sprint("int ", value)
	}
	return showArray(t, value)
}

// decodedByGo returns the lines that decoded.py must print.
func decodedByGo(t *testing.T, path string) string {
	r, err := h5pack.Open(path)
	rig.Must(t, err)
	defer r.Close()
	var out strings.Builder
	fmt.Fprint(&out, path, " ", r.Len())
	for _, name := range slices.Sorted(maps.Keys(r.Attributes())) {
		fmt.Fprintf(&out, " %s=%s", name, strings.ToLower(fmt.Sprint(r.Attributes()[name])))
	}
	fmt.Fprintln(&out)
	for row := range r.Len() {
		for _, f := range r.Fields() {
			value, err := r.Read(f.Name, row)
			rig.Must(t, err)
			stored, err := r.Stored(f.Name, row)
			rig.Must(t, err)
			line := []any{path, row, f.Name, showValue(t, f, value)}
			if f.SampleRate > 0 {
				name, err := r.Path(f.Name, row)
				rig.Must(t, err)
				line = append(line, f.SampleRate, name, showArray(t, stored))
			} else if f.Categories != nil {
				line = append(line, len(f.Categories), showArray(t, stored))
			}
			fmt.Fprintln(&out, line...)
		}
	}
	return out.String()
}

// packRandom packs a data set with every kind of field, in random shapes, partitions and compression.
func packRandom(t *testing.T, random *rand.Rand, flac bool) string {
	fields := []string{
		"a s audioint16", "b s audiofloat32", "c s audiofloat64", "word w categorical", "number n categorical", "text w utf8str",
		"i8 n int8", "i64 n int64", "f32 x float32", "f64 x float64", "l16 l listint16", "l64 l listfloat64",
	}
	if flac {
		fields = append(fields, "flac s audioflac")
	}
	rows, channels, ragged := 3+random.IntN(9), 1+random.IntN(3), random.IntN(2)
	frames, items := 1+random.IntN(300), random.IntN(3)
	files := map[string]string{"h5pack.yaml": configOf(fields...), "dataset.csv": "s,w,n,x,l\n"}
	for row := range rows {
		samples := make([]int16, channels*(frames+ragged*frames*(random.IntN(3)-1)))
		for i := range samples {
			samples[i] = int16(random.Uint32())
		}
		name, list := fmt.Sprintf("spk%d/é%d.wav", row%2, row), make([]string, items+ragged*random.IntN(3))
		for i := range list {
			list[i] = fmt.Sprint(int16(random.Uint32()))
		}
		files[name] = waveOf(t, samples, 8000, channels)
		files["dataset.csv"] += fmt.Sprintf("%s,wört%d,%d,%g,\"[%s]\"\n", name, random.IntN(4), random.IntN(20)-10, random.NormFloat64(), strings.Join(list, ", "))
	}
	set := writeFiles(t, filepath.Join(t.TempDir(), "set"), files)
	rig.In(set, packArgs(t, set, "-o", "100%, all", "--create-virtual", "-p", fmt.Sprint(1+random.IntN(3)),
		"--compression", []string{"none", "gzip", "lzf"}[random.IntN(3)], fmt.Sprint("--skip-filepaths=", random.IntN(4) == 0))...).Output(t)
	return filepath.Join(set, "100%, all.h5")
}

func TestPythonReadsWhatGoReads(t *testing.T) {
	t.Parallel()
	// Debian's h5py has HDF5 1.10, and soundfile beside it. The other has a current HDF5.
	for python, flac := range map[string]bool{tools.Xarray(t): true, tools.ADIOS2(t, "python"): false} {
		files := []string{sample(t, "speech/speech.h5"), sample(t, "tones/tones.h5"), sample(t, "tones/tones.pt1.h5")}
		if flac {
			files = append(files, sample(t, "modern/illustration.h5"))
		}
		random := rig.Seeded(t)
		for range 10 {
			files = append(files, packRandom(t, random, flac))
		}
		var want string
		for _, path := range files {
			want += decodedByGo(t, path)
		}
		script := filepath.Join(rig.Root(t), "cluster-tests/layouts/h5pack/decoded.py")
		got := rig.In(t.TempDir(), append([]string{python, script}, files...)...).With(
			"PYTHONPATH="+filepath.Join(rig.Root(t), "bindings/python"), "PYTHONDONTWRITEBYTECODE=1", "PYTHONUTF8=1", "SHEAF_LIBRARY=/no/libsheaf.so").Output(t)
		gotLines, wantLines := strings.Split(got+"\n", "\n"), strings.Split(want+"\n", "\n")
		for i := range min(len(gotLines), len(wantLines)) {
			if gotLines[i] != wantLines[i] {
				t.Fatalf("%s reads\n%s\nand Go\n%s", python, gotLines[i], wantLines[i])
			}
		}
	}
}
