package h5ad_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func fixturePath(t *testing.T, name string) string {
	return filepath.Join(rig.Root(t), "layouts/h5ad/testdata", name)
}

// copyReference makes a.h5ad, which has features and ground truth, and returns its bytes.
func copyReference(t *testing.T, dir string) []byte {
	data, err := os.ReadFile(fixturePath(t, "reference.h5ad"))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "a.h5ad"), data, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func h5adIn(t *testing.T, dir string, args ...string) rig.Command {
	return rig.In(dir, append([]string{rig.Sheaf(t), "h5ad"}, args...)...)
}

// The script runs the commands itself, because importing anndata takes seconds.
func TestAnnDataSeesTheTruthAndItsFilesCanBeEdited(t *testing.T) {
	script := filepath.Join(rig.Root(t), "cluster-tests/layouts/h5ad/testdata/resave.py")
	dir := t.TempDir()
	rig.In(dir, tools.AnnData(t), script, rig.Sheaf(t), fixturePath(t, "")).Output(t)
	comparePythonWithGo(t, filepath.Join(dir, "sliced.h5ad"), filepath.Join(dir, "wide.h5ad"))
}

func TestTruthCommands(t *testing.T) {
	dir, source := t.TempDir(), fixturePath(t, "source")
	h5adIn(t, dir, "import", source, "-o", "a.h5ad").Output(t)
	if got := h5adIn(t, dir, "truth", "list", "a.h5ad", "--json").Output(t); got != `{"evaluation_files":[]}`+"\n" {
		t.Errorf("with ground truth off: %s", got)
	}
	if err := os.Chmod(filepath.Join(dir, "a.h5ad"), 0o640); err != nil {
		t.Fatal(err)
	}
	h5adIn(t, dir, "truth", "add", "a.h5ad", source).Output(t)
	if info, err := os.Stat(filepath.Join(dir, "a.h5ad")); err != nil || info.Mode() != 0o640 {
		t.Errorf("the mode was not kept: %v, %v", info, err)
	}
	if got := h5adIn(t, dir, "truth", "list", "a.h5ad").Output(t); strings.Count(got, "\n") != 10 || !strings.Contains(got, "92db637def70") {
		t.Errorf("the list is\n%s", got)
	}
	want, _ := os.ReadFile(filepath.Join(source, "ground-truth/notes.json"))
	h5adIn(t, dir, "truth", "export", "a.h5ad", "labels").Output(t)
	exported, _ := os.ReadFile(filepath.Join(dir, "labels/ground-truth/notes.json"))
	if got := h5adIn(t, dir, "truth", "read", "a.h5ad", "ground-truth/notes.json").Output(t); got != string(want) || got != string(exported) {
		t.Errorf("read %q and exported %q, want %q", got, exported, want)
	}

	if err := os.WriteFile(filepath.Join(dir, "s.yaml"), []byte("ground_truth:\n  enable: true\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	const unknown = `s.yaml: line 2: field enable not found`
	before := rig.Snapshot(t, dir)
	for _, c := range [][]string{
		{"file already exists", "truth", "export", "a.h5ad", "labels"},
		{"has ground truth already", "truth", "add", "a.h5ad", source},
		{`the nearest is "dataset.json"`, "truth", "read", "a.h5ad", "dataset.jsn"},
		{unknown, "truth", "add", "a.h5ad", source, "-c", "s.yaml"},
		{unknown, "import", source, "-o", "b.h5ad", "-c", "s.yaml"},
		{unknown, "add", "a.h5ad", "-c", "s.yaml"},
		{"s.yaml is not an H5AD file", "validate", "s.yaml"},
		{"s.yaml is not an H5AD file", "remove", "s.yaml", "rms"},
		{"labels is not a regular file", "validate", "labels"},
		{"no such file", "truth", "list", "none.h5ad"},
	} {
		if r := h5adIn(t, dir, c[1:]...).Run(t); r.Code != 1 || !strings.Contains(r.Stderr, c[0]) {
			t.Errorf("%v: want %s, got %v", c[1:], c[0], r)
		}
	}
	if after := rig.Snapshot(t, dir); after != before {
		t.Errorf("the refusals changed\n%s\nto\n%s", before, after)
	}
}
