//go:build cgo

package matrix

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func TestMain(m *testing.M) { rig.Main(m) }

// A shell runs lines of sheaf's arguments in one folder.
type shell struct {
	*testing.T
	dir string
}

func (s shell) command(line string) rig.Command {
	line = strings.NewReplacer("DATA", filepath.Join(rig.Root(s), "layouts/matrix/testdata"), "SHEAF", rig.Sheaf(s)).Replace(line)
	return rig.In(s.dir, append([]string{rig.Sheaf(s)}, strings.Fields(line)...)...)
}

func TestEveryRouteGivesWhatSciPyExpects(t *testing.T) {
	s := shell{t, t.TempDir()}
	const build = "matrix build DATA/triples.tsv --no-sync --block-shapes 72,24x24 --split-above 400 -o "
	for _, line := range []string{
		build + "one.h5 --workers 1",
		"run -n 3 -- SHEAF " + build + "ranks.h5",
		build + "rows.bp", "export rows.bp later.h5 --layout matrix",
		build + "degree.h5 --order degree --gzip 4 --dtype float32 --directions cols",
		"matrix export degree.h5 out.h5ad", "matrix export one.h5 out.mtx",
	} {
		s.command(line).Output(t)
	}
	data := filepath.Join(rig.Root(t), "layouts/matrix/testdata")
	rig.In(s.dir, tools.AnnData(t), filepath.Join(rig.Root(t), "cluster-tests/layouts/matrix/check.py"), data+"/expected.json",
		"one.h5", "degree.h5", "out.h5ad", "out.mtx", "one.h5="+data+"/reference.h5", "one.h5=ranks.h5", "one.h5=later.h5").Output(t)
	if r := s.command("run -n 2 -- SHEAF matrix build - -o piped.h5").Run(t); r.Code == 0 || !strings.Contains(r.Stderr, "cannot share standard input") {
		t.Errorf("ranks that read standard input gave %v", r)
	}
	if files, _ := os.ReadDir(s.dir); len(files) != 9 {
		t.Errorf("the folder has %v", files)
	}
}

func TestWhatTheCommandsPrint(t *testing.T) {
	s := shell{t, t.TempDir()}
	build := s.command("matrix build - -o m.h5 --dtype int64 --no-sync")
	build.Stdin = "hamlet\tghost\t7\nmacbeth\tghost\t2\nmacbeth\twitch\t9007199254740993\n-1\twitch\t0\n"
	build.Output(t)
	for line, want := range map[string]string{
		"col m.h5 ghost":                             "hamlet\t7\nmacbeth\t2\n",
		"row m.h5 macbeth --json":                    `[["ghost",2],["witch",9007199254740993]]` + "\n",
		"row m.h5 -- -1":                             "",
		"cell m.h5 hamlet witch":                     "0\n",
		"top m.h5 -k 2":                              "macbeth\twitch\t9007199254740993\nhamlet\tghost\t7\n",
		"top m.h5 -k 1 --col ghost":                  "hamlet\t7\n",
		"sub m.h5 --row-from i --col-prefix g":       "macbeth\tghost\t2\n",
		"sub m.h5 --row macbeth --row -1 --dense":    "\tghost\twitch\nmacbeth\t2\t9007199254740993\n-1\t0\t0\n",
		"sub m.h5 --row hamlet --dense --json":       `{"cols":["ghost","witch"],"rows":["hamlet"],"values":[[7,0]]}` + "\n",
		"export m.h5 - --transpose":                  "ghost\thamlet\t7\nghost\tmacbeth\t2\nwitch\tmacbeth\t9007199254740993\n",
		"info m.h5 --validate --json --leaves=false": `{"block_shapes":[[65536,65536],[8192,8192],[1024,1024]],"dtype":"int64","duplicates":"sum","formats":{"dense":1},"nnz":3,"order":"label","shape":[3,2]}` + "\n",
	} {
		if got := s.command("matrix " + line).Output(t); got != want {
			t.Errorf("%s printed %q, want %q", line, got, want)
		}
	}
	for line, want := range map[string]struct {
		code   int
		phrase string
	}{
		"row m.h5 lear":                          {1, `there is no row "lear"`},
		"col m.h5 hamlet":                        {1, `there is no column "hamlet"`},
		"info DATA/triples.tsv":                  {1, "triples.tsv"},
		"build DATA/triples.tsv -o m.h5":         {1, "--force"},
		"build DATA/triples.tsv -o x --dtype f2": {2, "float64, float32, int64, int32"},
		"build x.tsv -o x --block-shapes 8,16":   {2, "not smaller"},
		"sub m.h5 --row a --row-prefix b":        {2, "only one of"},
		"build DATA/triples.tsv -o m.h5ad":       {1, "sheaf matrix export m.h5 m.h5ad"},
		"build a.tsv b.tsv -o x --col-prefix a":  {2, "one text for each input"},
		"export m.h5 out.parquet --format csv":   {1, "stands for Parquet"},
		"export m.h5 out.h5ad.gz":                {1, "compressed"},
		"export m.h5 out.xlsx":                   {1, "tsv, csv, mtx, h5ad"},
	} {
		if r := s.command("matrix " + line).Run(t); r.Code != want.code || !strings.Contains(r.Stderr, want.phrase) {
			t.Errorf("%s gave %v, want %v", line, r, want)
		}
	}
}

func TestWhatSciPyAndPandasWriteIsReadAsTheyReadIt(t *testing.T) {
	rig.In(t.TempDir(), tools.AnnData(t), rig.Root(t)+"/cluster-tests/layouts/matrix/formats.py", rig.Sheaf(t)).Output(t)
}

func TestDuplicatesAreReportedOnceByAnyNumberOfRanks(t *testing.T) {
	s := shell{t, t.TempDir()}
	rig.Must(t, os.WriteFile(s.dir+"/a.tsv", []byte(strings.Repeat("a\tx\t1\nb\ty\t2\n", 100_000)), 0o666)) // more than a part
	const build = "matrix build a.tsv --no-sync --force --duplicates max -o "
	const remark = "merged 199998 duplicates by the policy max"
	for _, line := range []string{build + "m.h5 --json", "run -n 3 -- SHEAF " + build + "m.h5 --json"} {
		r := s.command(line).Run(t)
		if strings.Count(r.Stderr, remark) != 1 || strings.Count(r.Stdout, `"merged":199998`) != 1 || !strings.Contains(r.Stdout, `"duplicates":"max"`) {
			t.Errorf("%s gave %v", line, r)
		}
	}
	s.command(build + "rows.bp").Output(t)
	if r := s.command("export rows.bp later.h5 --layout matrix").Run(t); !strings.Contains(r.Stderr, remark) {
		t.Errorf("the export gave %v", r)
	}
}

func TestFilesThatOtherProgramsWrote(t *testing.T) {
	s, root := shell{t, t.TempDir()}, rig.Root(t)
	rig.In(s.dir, tools.AnnData(t), root+"/cluster-tests/layouts/matrix/foreign.py", root+"/layouts/matrix/testdata/reference.h5").Output(t)
	for _, line := range []string{"info FILE --validate --leaves", "export FILE - --transpose"} {
		want := s.command("matrix " + strings.Replace(line, "FILE", "DATA/reference.h5", 1)).Output(t)
		for _, name := range []string{"little.h5", "big.h5"} {
			if got := s.command("matrix " + strings.Replace(line, "FILE", name, 1)).Output(t); got != want {
				t.Errorf("%s of %s printed %.300q, want %.300q", line, name, got, want)
			}
		}
	}
	for name, phrase := range map[string]string{
		"vast.h5": "more than the file can hold", "lost.h5": "and claims", "negative.h5": "outside it",
		"endless.h5": "do not fit its shape", "opaque.h5": "unsupported type",
	} {
		if r := s.command("matrix top " + name).Run(t); r.Code != 1 || !strings.Contains(r.Stderr, phrase) {
			t.Errorf("%s gave %v, want %q", name, r, phrase)
		}
	}
}
