package h5ad_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/table"
)

func runImportScript(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	return rig.In(dir, append([]string{tools.AnnData(t), filepath.Join(rig.Root(t), "cluster-tests/layouts/h5ad/testdata", script)}, args...)...).Output(t)
}

// importByEveryRoute returns the files made by one process and three ranks, directly and through BP.
func importByEveryRoute(t *testing.T, dir, name, source string) (files []string) {
	sheaf := rig.Sheaf(t)
	ranks := []string{sheaf, "run", "-n", "3", "--"}
	for _, route := range []struct {
		launcher      []string
		output, flags string
	}{
		{nil, "one.h5ad", "--workers 1"}, {nil, "gzip.h5ad", "--workers 7 --raw-compression gzip"},
		{ranks, "ranks.h5ad", ""}, {nil, "lzf.bp", "--raw-compression lzf"}, {ranks, "all.bp", ""},
	} {
		file := name + "-" + route.output
		rig.In(dir, slices.Concat(route.launcher, []string{sheaf, "h5ad", "import", source, "-o", file, "--no-sync"}, strings.Fields(route.flags))...).Output(t)
		if stem, ok := strings.CutSuffix(file, ".bp"); ok {
			file = stem + ".h5ad"
			rig.In(dir, sheaf, "export", stem+".bp", file, "--layout", "h5ad", "--no-sync").Output(t)
		}
		files = append(files, file)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, ".sheaf*")); left != nil {
		t.Errorf("left behind: %v", left)
	}
	return files
}

func TestImportEqualsTheReferenceInAnnData(t *testing.T) {
	t.Parallel()
	dir, fixture := t.TempDir(), filepath.Join(rig.Root(t), "layouts/h5ad/testdata")
	report := rig.In(dir, rig.Sheaf(t), "h5ad", "import", filepath.Join(fixture, "source"), "-o", "folder.h5ad", "--json").Output(t)
	if !strings.Contains(report, `"snapshots":12`) {
		t.Errorf("reported %s", report)
	}
	files := append(importByEveryRoute(t, dir, "zip", filepath.Join(fixture, "source.vibframe.zip")), "folder.h5ad")
	if judged := runImportScript(t, dir, "import_judge.py", append([]string{"reference", fixture}, files...)...); !slices.Equal(strings.Fields(judged), files) {
		t.Errorf("judged only %s", judged)
	}
}

func TestImportOfWhatPyarrowWrites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runImportScript(t, dir, "import_sources.py")
	imports := func(source, target string) error {
		return h5ad.Import(t.Context(), h5ad.Settings{Input: h5ad.InputSettings{Source: []string{source}}, Output: h5ad.OutputSettings{Path: target}}, table.Options{NoSync: true})
	}
	sources, err := filepath.Glob(filepath.Join(dir, "good/*"))
	rig.Must(t, err)
	args := []string{"parquet"}
	for _, source := range sources {
		rig.Must(t, imports(source, source+".h5ad"))
		args = append(args, source, source+".h5ad")
	}
	for _, file := range importByEveryRoute(t, dir, "large", "good/one-group") {
		args = append(args, "good/one-group", file)
	}
	if judged := runImportScript(t, dir, "import_judge.py", args...); strings.Count(judged, "\n") != 16 {
		t.Errorf("judged only %s", judged)
	}

	comparePythonWithGo(t, sources[0]+".h5ad", sources[len(sources)-1]+".h5ad")

	out := t.TempDir()
	for name, says := range map[string]string{
		"doubles":     "machine=m/waves.parquet: column data: row 2: the value 0.1 would be rounded",
		"scalars":     "column data is float32, and must be a list of numbers",
		"text-time":   "column t is string, and must be a timestamp",
		"nanoseconds": "is not an exact number of microseconds",
		"no-unit":     "it has no column unit",
		"null-point":  "row 2: point_id is null",
		"no-time":     "row 0: it has neither t nor snap_t",
		"no-rate":     "sample_rate_hz is 0",
		"too-long":    "row 3 has 1 values, and its n_samples is 2147483647",
		"swapped":     "row 1 has 2 values, and its n_samples is 1",
		"empty":       "row 3 has 0 values, and its n_samples is 1",
		"null-sample": "row 1 has a null among its values",
		"twice":       "has two waveforms of the channel m/",
		"no-rows":     "has no captures",
	} {
		kind := h5ad.ErrContract
		if name == "no-rows" {
			kind = h5ad.ErrMissingSignal
		}
		if err := imports(filepath.Join(dir, "bad", name), filepath.Join(out, "out.h5ad")); !errors.Is(err, kind) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v, want a %v that says %q", name, err, kind, says)
		}
	}
	// This fault shows only when a rank reads the samples.
	r := rig.In(dir, rig.Sheaf(t), "run", "-n", "3", "--", rig.Sheaf(t), "h5ad", "import", "bad/swapped", "-o", filepath.Join(out, "out.h5ad")).Run(t)
	if r.Code == 0 || !strings.Contains(r.Stderr, "row 1 has 2 values") {
		t.Errorf("under a launcher: %v", r)
	}
	if left, _ := os.ReadDir(out); len(left) > 0 {
		t.Errorf("failures left %v", left)
	}
}
