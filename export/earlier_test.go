//go:build cgo

package export_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/stamp"
	"github.com/sheaf/sheaf/worker"
)

func exportingTo(target string) worker.Options {
	return worker.Options{Export: target, Exporter: export.AtClose}
}

// wantFirsts demands an export of the steps that [putRamps] writes for these numbers.
func wantFirsts(t *testing.T, target, firsts string) {
	t.Helper()
	python(t, `same(h5py.File(sys.argv[1])["rows"][:, 0, 0], [`+firsts+`])`, target)
}

// unstamp opens an export for writing, which cuts off its stamp, and runs statements on it.
func unstamp(t *testing.T, target, statements string) {
	t.Helper()
	python(t, `with h5py.File(sys.argv[1], "r+") as f: f.attrs["seen"] = 1; del f.attrs["seen"]; `+statements, target)
	if _, stamped := stamp.Read(storage.OS, target); stamped {
		t.Fatal("the stamp has outlasted a change")
	}
}

func TestAnEarlierExportOutlastsAJobThatFails(t *testing.T) {
	dir := t.TempDir()
	source, target := filepath.Join(dir, "in.bp"), filepath.Join(dir, "out.h5")
	opts := exportingTo(target)
	writeRamps(jobtest.Create(t, source, 2, opts), 10)
	old := snapshot(t, dir)[target]

	replacing := opts
	replacing.Replace = true
	j := jobtest.Create(t, source, 2, replacing)
	putRamps(j, 20)
	j.Writers[1].Abort(t.Context(), errors.New("it has diverged"))
	if errors.Join(j.TryClose()...) == nil || snapshot(t, dir)[target] != old {
		t.Fatal("the job has not failed, or has changed the export")
	}

	// The restart goes on with the new output, and finds the old one's export.
	writeRamps(jobtest.Append(t, source, 2, opts), 30)
	wantFirsts(t, target, "20, 30")
}

func TestAnAppendReplacesNoFileButItsOwnExport(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	writeRamps(jobtest.Create(t, "mine.bp", 2, exportingTo("edited.h5")), 10)
	writeRamps(jobtest.Create(t, "theirs.bp", 2, exportingTo("theirs.h5")), 11)
	writeRamps(jobtest.Create(t, "chk0001", 2, worker.Options{}), 12)
	must(t, export.HDF5(t.Context(), "theirs.bp", "alike.h5", export.Options{}), export.HDF5(t.Context(), "mine.bp", "extended.h5", export.Options{}))
	must(t, os.WriteFile("notes", []byte("text"), 0o666))
	unstamp(t, "alike.h5", "")
	unstamp(t, "edited.h5", `f["rows"][0, 1, 5] = 0`)
	unstamp(t, "extended.h5", `f["mean"] = 1.5`)

	before := snapshot(t, dir)
	for _, output := range []string{"new.bp", "mine.bp"} {
		for _, target := range []string{"theirs.h5", "alike.h5", "edited.h5", "extended.h5", "notes", "chk0001", "theirs.bp"} {
			_, err := worker.Append(t.Context(), output, exportingTo(target))
			if err == nil || !strings.Contains(err.Error(), target) || !errors.Is(err, fs.ErrExist) && target != "theirs.bp" {
				t.Fatalf("%s, %s: %v", output, target, err)
			}
			if !maps.Equal(before, snapshot(t, dir)) {
				t.Fatalf("%s, %s: the folder has changed", output, target)
			}
		}
	}
}

func TestAnExportWithoutAStampIsKnownByItsValues(t *testing.T) {
	for _, name := range []string{"out.h5", "out.nc"} {
		dir := t.TempDir()
		source, target := filepath.Join(dir, "in.bp"), filepath.Join(dir, name)
		writeRamps(jobtest.Create(t, source, 2, exportingTo(target)), 10, 20)
		writeRamps(jobtest.Append(t, source, 2, worker.Options{}), 30)
		unstamp(t, target, "")
		writeRamps(jobtest.Rewind(t, source, 2, 1, exportingTo(target)), 40)
		wantFirsts(t, target, "10, 40")
	}
}

func TestEveryKindOfVariableIsKnownByItsValues(t *testing.T) {
	source := job{ranks: 2, steps: 3, put: func(s *worker.Step, rank, step int) error {
		return errors.Join(
			worker.Put(s, "mesh/growing", ramp[int16](step, step+1), line(2*step+2, rank*(step+1), step+1)),
			worker.Put(s, "local", ramp[float32](rank, 3), worker.Local([]int{3})),
			worker.Put(s, "complex", []complex128{1i}, line(3, rank, 1)),
			worker.PutScalar(s, "rank", int32(rank)),
			worker.PutString(s, "text", "a word"))
	}}.write(t)
	target := source + ".h5"
	// In the first step alone, the array that grows has a constant shape.
	for _, opts := range []export.Options{{Steps: ":1"}, {Steps: ":2"}, {Gzip: 1}} {
		opts.Replace = true
		must(t, export.HDF5(t.Context(), source, target, opts))
		unstamp(t, target, "")
		must(t, export.HDF5(t.Context(), source, target, export.Options{Update: true}))
	}
}

func TestAFileThatAppearsDuringTheJobIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	target := filepath.Join(dir, "out.h5")
	j := jobtest.Append(t, filepath.Join(dir, "in.bp"), 2, exportingTo(target))
	must(t, os.WriteFile(target, []byte("theirs"), 0o666))
	if err := errors.Join(j.TryClose()...); !errors.Is(err, fs.ErrExist) || snapshot(t, dir)[target] != "theirs" {
		t.Fatal(err)
	}
}

func TestAnExportNeverReplacesAnOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	writeRamps(jobtest.Create(t, "chk", 2, worker.Options{}), 10)
	opts := exportingTo("chk")
	opts.Replace = true
	if _, err := worker.Create(t.Context(), "new.bp", opts); !errors.Is(err, fs.ErrExist) {
		t.Fatal(err)
	}
	opts.Export, opts.Keep = "chk.1", 2
	if err := errors.Join(jobtest.Create(t, "chk", 2, opts).TryClose()...); !errors.Is(err, fs.ErrExist) {
		t.Fatal(err)
	}
	must(t, export.HDF5(t.Context(), "chk.1", "kept.h5", export.Options{}))
	wantFirsts(t, "kept.h5", "10")
}
