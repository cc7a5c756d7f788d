package bindings

import (
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func TestThePythonPackagePassesItsOwnTests(t *testing.T) {
	t.Parallel()
	tools.Tool(t, "pytest-3", "python3-pytest")
	runPytest(t, tools.Xarray(t), "tests")
}

// runPytest runs some of the files or folders of bindings/python.
func runPytest(t *testing.T, python string, paths ...string) {
	t.Helper()
	source := filepath.Join(rig.Root(t), "bindings/python")
	args := []string{python, "-m", "pytest", "-q", "-rs", "-p", "no:cacheprovider", "--basetemp", t.TempDir()}
	for _, path := range paths {
		args = append(args, filepath.Join(source, path))
	}
	r := rig.In(t.TempDir(), args...).With(
		"PYTHONPATH="+source,
		"PYTHONDONTWRITEBYTECODE=1",
		"SHEAF_LIBRARY="+filepath.Join(rig.Library(t), "libsheaf.so"),
		"SHEAF_COMMAND="+rig.Sheaf(t),
		"SHEAF_ADIOS2_PYTHON="+tools.ADIOS2(t, "python"),
	).Run(t)
	if r.Code != 0 {
		t.Fatal(r)
	}
	t.Log(r.Stdout)
}

func TestThePythonReaderOfMatricesEqualsGos(t *testing.T) {
	t.Parallel()
	runPytest(t, tools.AnnData(t), "tests/tables_matrix.py")
}
