package compat

import (
	"encoding/json"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// exactly decodes JSON so that integers keep all their digits, and differ from floats.
func exactly(t *testing.T, text string) map[string]any {
	var settle func(any) any
	settle = func(v any) any {
		switch v := v.(type) {
		case json.Number:
			if n, ok := new(big.Int).SetString(string(v), 10); ok {
				return json.Number(n.String())
			}
			x, err := v.Float64()
			rig.Must(t, err)
			return x
		case []any:
			for i := range v {
				v[i] = settle(v[i])
			}
		case map[string]any:
			for key := range v {
				v[key] = settle(v[key])
			}
		}
		return v
	}
	var document map[string]any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	rig.Must(t, decoder.Decode(&document))
	settle(document)
	return document
}

func dumpIsExpected(t *testing.T, dir, name string) {
	t.Helper()
	want, err := os.ReadFile(filepath.Join(dir, strings.TrimSuffix(name, ".bp")+".expected.json"))
	rig.Must(t, err)
	if got := oracle.Sheaf(t, dir, "dump", "--json", name).Output(t); !reflect.DeepEqual(exactly(t, got), exactly(t, string(want))) {
		t.Errorf("%s differs from what ADIOS read:\n%s", name, got)
	}
}

func TestDumpOfADIOSFilesIsWhatADIOSRead(t *testing.T) {
	t.Parallel()
	expected, err := filepath.Glob(oracle.ADIOSSamples + "/*.expected.json")
	rig.Must(t, err)
	if len(expected) == 0 {
		t.Fatal("there are no samples")
	}
	for _, path := range expected {
		dumpIsExpected(t, oracle.ADIOSSamples, strings.TrimSuffix(filepath.Base(path), ".expected.json")+".bp")
	}
}

func TestCommandsSayWhatADIOSFilesLack(t *testing.T) {
	t.Parallel()
	dir := oracle.ADIOSCopies(t)
	rig.Contains(t, oracle.Sheaf(t, dir, "verify", "adios2_bp4.bp/").Output(t), "readable: read 3 steps", "no checksums")
	withoutZfp := func(args ...string) rig.Command {
		return oracle.Sheaf(t, dir, args...).With("SHEAF_ZFP=" + dir + "/none.so")
	}
	rig.Contains(t, oracle.Sheaf(t, dir, "verify", "--json", "adios2_odd.bp").Output(t), `"checksummed":false,"unreadable":1`)
	rig.Contains(t, withoutZfp("verify", "--json", "adios2_odd.bp").Output(t), `"checksummed":false,"unreadable":2`)
	const zfp = `left out: variable "zfp": it is compressed with "zfp", which needs libzfp`
	rig.Contains(t, withoutZfp("verify", "adios2_odd.bp").Output(t), "partly readable", zfp)
	rig.Contains(t, withoutZfp("ls", "adios2_odd.bp").Output(t), zfp)
	rig.Contains(t, withoutZfp("dump", "--json", "adios2_odd.bp").Output(t), `"left_out":["variable \"wide\"`)
	rig.Expect(t, withoutZfp("dump", "adios2_odd.bp", "zfp").Run(t), 1, `compressed with "zfp"`)
	rig.Expect(t, withoutZfp("export", "--no-sync", "adios2_odd.bp", "odd.h5").Run(t), 0, zfp)
	rig.Contains(t, oracle.Sheaf(t, dir, "ls", "adios2_long5.bp").Output(t), `rounded: attribute "thirds" is a long double`)
}

func TestExportOfADIOSFilesHasTheirValues(t *testing.T) {
	t.Parallel()
	dir := oracle.ADIOSCopies(t)
	for _, name := range []string{"adios1_mpi", "adios1_fortran", "adios1_compressed", "adios2_bp4"} {
		oracle.Sheaf(t, dir, "export", "--no-sync", name+".bp", name+".h5").Output(t)
		rig.In(dir, tools.H5py(t), "-c", `
import h5py, json, numpy, sys
file = h5py.File(sys.argv[1] + ".h5")
for name, v in json.load(open(sys.argv[1] + ".expected.json"))["variables"].items():
    if v["shape"] and "shapes" not in v:
        got = file[name][()]
        assert list(got.shape[1:]) == v["shape"], name
        assert got.view(got.real.dtype).ravel().tolist() == numpy.array(v["values"], object).ravel().tolist(), name
`, name).Output(t)
	}
}

func TestADIOSFilesAreNeverChangedUnlessReplaced(t *testing.T) {
	t.Parallel()
	dir := oracle.ADIOSCopies(t)
	before := rig.Snapshot(t, dir)
	opts := worker.Options{Job: &worker.Job{Size: 1}}
	for _, name := range []string{"adios1_mpi.bp", "adios2_bp3.bp", "adios2_bp4.bp", "adios2_bp5.bp"} {
		_, appendErr := worker.Append(t.Context(), filepath.Join(dir, name), opts)
		_, rewindErr := worker.Rewind(t.Context(), filepath.Join(dir, name), 1, opts)
		for _, err := range []error{appendErr, rewindErr} {
			if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "ADIOS wrote it") {
				t.Errorf("%s: got %v", name, err)
			}
		}
		rig.Expect(t, oracle.Sheaf(t, dir, "recover", name).Run(t), 1, "ADIOS wrote it")
		rig.Expect(t, oracle.Sheaf(t, dir, "recover", "--keep-steps", "1", name).Run(t), 1, "ADIOS wrote it")
	}
	opts.Replace = true
	if _, err := worker.Create(t.Context(), filepath.Join(dir, "adios2_bp4.bp"), opts); err == nil {
		t.Error("it replaced a directory")
	}
	if rig.Snapshot(t, dir) != before {
		t.Error("the files have changed")
	}

	path := filepath.Join(dir, "adios2_bp3.bp")
	w, err := worker.Create(t.Context(), path, opts)
	rig.Must(t, err)
	rig.Must(t, w.Close(t.Context()))
	f, err := reader.Open(path)
	rig.Must(t, err)
	defer f.Close()
	if left, _ := filepath.Glob(path + ".dir/*"); !f.Checksummed() || f.Steps() != 0 || len(left) > 0 {
		t.Errorf("it is %s with %d steps, beside %v", f.Format(), f.Steps(), left)
	}
}
