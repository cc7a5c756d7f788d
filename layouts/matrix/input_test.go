//go:build cgo

package matrix

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/layouts/table"
)

func saved(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := []Triple[float64]{{"007", "é", 1.5}, {"NA", "x", -2}}
	for name, text := range map[string]string{
		"windows.tsv":  "\ufeff007\té\t1.5\r\n\r\nNA\tx\t-2\r\n",
		"commas.tsv":   "007\té\t1,5\nNA\tx\t-2\n",
		"gaps.tsv":     "\n007\té\t1.5\t\n  \n\t\t\nNA\tx\t-2\n\n",
		"blank.tsv":    "007\té\t1.5\n \nNA\tx\t-2\n",
		"bare.csv":     "007,é,1.5\nNA,x,-2\n",
		"header.csv":   "Counts for May\n\nDoc, Word ,N\n007, é,1.5\n\"NA\",x,-2\n",
		"european.csv": "doc;word;n\n007;é;1,5\nNA;x;-2\n",
	} {
		same(t, name, triplesOf(t, imported(t, saved(t, name, text), Settings{})), want)
	}
	latin := saved(t, "latin.txt", "007\t\xe9\t1.5\nNA\tx\t-2")
	if err := Import(t.Context(), Input{Path: latin}, latin+".h5", Settings{}, quick); err == nil || !strings.Contains(err.Error(), "--encoding") {
		t.Errorf("Windows-1252 without its name: %v", err)
	}
	must(t, Import(t.Context(), Input{Path: latin, CSV: table.CSV{Encoding: "windows-1252"}}, latin+".h5", Settings{}, quick))
	same(t, "a named encoding", triplesOf(t, opened[float64](t, latin+".h5")), want)
	ratings := saved(t, "ratings.csv", "when,Rating,user,film\n5,1.5,007,é\n6,-2,NA,x\n")
	must(t, Import(t.Context(), Input{Path: ratings, Columns: []string{"user", "film", "rating"}}, ratings+".h5", Settings{}, quick))
	same(t, "chosen columns", triplesOf(t, opened[float64](t, ratings+".h5")), want)
	market := "%%matrixmarket MATRIX coordinate real skew-symmetric\r\n% a comment\r\n\r\n 10 10 1\r\n10\t2   1.5D+00\r\n"
	same(t, "market", triplesOf(t, imported(t, saved(t, "m", market), Settings{})), []Triple[float64]{{"2", "10", -1.5}, {"10", "2", 1.5}})
	market = "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n"
	same(t, "pattern", triplesOf(t, imported(t, saved(t, "m.mtx", market), Settings{DType: "int32"})), []Triple[float64]{{"1", "2", 1}})
	same(t, "empty", totalsOf(t, imported(t, saved(t, "empty.tsv", ""), Settings{})), totals{Entries: []any{}})
}

func TestABadLineIsNamed(t *testing.T) {
	const banner = "%%MatrixMarket matrix coordinate real general\n"
	many := strings.Repeat("a\tb\t1\n", 200_000) // more than a part
	for _, c := range []struct {
		name, text string
		Settings
		want []string
	}{
		{"a.tsv", "a\tb\t1\n\na\tb\n", Settings{}, []string{"a.tsv", "line 3", "2 cells"}},
		{"a.tsv", "a\tb\t1\na\tb\tmany\n", Settings{}, []string{"a.tsv", "line 2", "many"}},
		{"a.tsv", "a\tb\t1\n\tb\t1\n", Settings{}, []string{"line 2", "empty"}},
		{"a.tsv", "row\tcol\tvalue\na\tb\t1\n", Settings{}, []string{"line 1", "--format csv"}},
		{"a.tsv", "a\tb\t2.5\n", Settings{DType: "int32"}, []string{"line 1", "2.5"}},
		{"a.tsv", "a\tb\t1e60\n", Settings{DType: "float32"}, []string{"line 1", "1e60"}},
		{"a.tsv", "a\tb\t2000000000\na\tb\t2000000000\n", Settings{DType: "int32"}, []string{`row "a", column "b"`, "does not fit int32"}},
		{"a.tsv", "a\tb\t9e18\na\tb\t9e18\nz\tz\t1\n", Settings{DType: "int64"}, []string{`row "a", column "b"`, "does not fit int64"}},
		{"a.tsv", "a\tb\t3e38\na\tb\t3e38\nz\tz\t1\n", Settings{DType: "float32"}, []string{`row "a", column "b"`, "does not fit float32"}},
		{"a.tsv", "a\tb\t1\nc\td\t0\nc\td\t1\n", Settings{Duplicates: "error"}, []string{`row "c", column "d"`, "more than one"}},
		{"a.tsv", many + "\na\tb\t1,234\n", Settings{}, []string{"line 200002", "1,234"}},
		{"a.tsv", many + "a\t\t1\n", Settings{}, []string{"line 200001", "empty"}},
		{"a.tsv", many + "a\tb", Settings{}, []string{"line 200001", "2 cells"}},
		{"a.csv", "a,b\nx,y\n", Settings{}, []string{"a.csv has 2 columns"}},
		{"a.csv", "n,word,doc\n1.5,tea,d1\n", Settings{}, []string{"line 2", "--columns"}},
		{"a.mtx", banner + "2 2 1\n3 1 1\n", Settings{}, []string{"a.mtx: line 3", "not from 1 to 2"}},
		{"a.mtx", banner + "2 2 1\n1 1\n", Settings{}, []string{"a.mtx: line 3", "2 fields"}},
		{"a.mtx", banner + "2 2 2\n1 1 1\n", Settings{}, []string{"promises 2 entries, and 1 follow"}},
		{"a.mtx", banner + "4000000000 4000000000 0\n", Settings{}, []string{"line 2", "labels"}},
		{"a.mtx", strings.Replace(banner, "real", "complex", 1), Settings{}, []string{"line 1", "complex"}},
		{"a.mtx", strings.Replace(banner, "real", "integer", 1) + "1 1 1\n1 1 9007199254740993\n", Settings{}, []string{"line 3", "more digits than float64"}},
		{"a.mtx", banner + "1 1 1\n1 1 -9223372036854775809\n", Settings{DType: "int64"}, []string{"line 3", "range of int64"}},
		{"a.mtx", "1 1 1\n", Settings{}, []string{"line 1", "%%MatrixMarket"}},
	} {
		path := saved(t, c.name, c.text)
		err := Import(t.Context(), Input{Path: path}, path+".h5", c.Settings, quick)
		if err == nil || slices.ContainsFunc(c.want, func(phrase string) bool { return !strings.Contains(err.Error(), phrase) }) {
			t.Errorf("%.99q gave %v, want %q", c.text, err, c.want)
		}
		if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
			t.Errorf("%.99q left %v", c.text, files)
		}
	}
}

func TestExportsComeBackTheSame(t *testing.T) {
	dir := t.TempDir()
	triples := []Triple[float64]{{" a,\"b\" ", "=1+1", 0.1}, {"-5", "x\ty\n", 1e-300}, {"z", "'@", 1 << 60}}
	must(t, Build(t.Context(), slices.Values(triples), dir+"/m.h5", Settings{}, quick))
	m := opened[float64](t, dir+"/m.h5")
	must(t, m.Export(t.Context(), dir+"/m.csv", "", quick))
	same(t, "csv", triplesOf(t, imported(t, dir+"/m.csv", Settings{})), triples)
	if text, _ := os.ReadFile(dir + "/m.csv"); !bytes.Contains(text, []byte(`"'=1+1"`)) {
		t.Errorf("a spreadsheet would run a label of\n%s", text)
	}
	if err := m.Export(t.Context(), dir+"/m.tsv", "", quick); err == nil || !strings.Contains(err.Error(), "TSV cannot hold") {
		t.Errorf("a label with a tab gave %v", err)
	}
	if err := m.Export(t.Context(), dir+"/m.h5", "tsv", quick); err == nil {
		t.Error("the export replaced its own source")
	}
	for name, from := range map[string]string{"/m.tsv": "triples.tsv", "/m.mtx": "general.mtx"} {
		m := imported(t, "testdata/"+from, Settings{})
		must(t, m.Export(t.Context(), dir+name, "", quick))
		same(t, name, triplesOf(t, imported(t, dir+name, Settings{})), triplesOf(t, m))
	}
}

// Every change is either noticed, or in bytes that nothing depends on: a label, a
// dense value and the like have no second copy, and may change unnoticed.
func TestADamagedFileGivesAnError(t *testing.T) {
	good, err := os.ReadFile("testdata/v1.h5")
	must(t, err)
	rng, path, noticed := rand.New(rand.NewPCG(3, 4)), filepath.Join(t.TempDir(), "m.h5"), 0
	const rounds = 150
	for round := range rounds {
		bad := slices.Clone(good)
		if at := rng.IntN(len(bad)); round%10 == 0 {
			bad = bad[:at]
		} else {
			bad[at] ^= 1 << rng.IntN(8)
		}
		must(t, os.WriteFile(path, bad, 0o666))
		m, err := Open[float64](path)
		if err != nil {
			noticed++
			continue
		}
		_, top := m.TopK(t.Context(), 3)
		_, col := m.Col(m.Cols().Label(2))
		switch err := m.Validate(t.Context()); {
		case len(bad) < len(good), err == nil && (top != nil || col != nil), err != nil && !errors.Is(err, ErrDamaged):
			t.Errorf("round %d: validation gave %v, after %v and %v", round, err, top, col)
		case err != nil:
			noticed++
		}
		must(t, m.Close())
	}
	t.Log(noticed, "of", rounds)
	if noticed < rounds/2 {
		t.Errorf("only %d of %d changes were noticed", noticed, rounds)
	}
}

func TestTheInputIsNotReplaced(t *testing.T) {
	path := saved(t, "a.tsv", "a\tb\t1\n")
	err := Import(t.Context(), Input{Path: path}, path, Settings{}, quick)
	if text, _ := os.ReadFile(path); err == nil || string(text) != "a\tb\t1\n" {
		t.Errorf("it gave %v, and the input has %.20q", err, text)
	}
}

func TestMatrixMarketKeepsEveryDigit(t *testing.T) {
	path := saved(t, "a.mtx", "%%MatrixMarket matrix coordinate real skew-symmetric\n3 3 2\n2 1 +9007199254740993.0\n3 1 -2.\n")
	must(t, Import(t.Context(), Input{Path: path}, path+".h5", Settings{DType: "int64"}, quick))
	same(t, "entries", triplesOf(t, opened[int64](t, path+".h5")), []Triple[int64]{{"1", "2", -1<<53 - 1}, {"1", "3", 2}, {"2", "1", 1<<53 + 1}, {"3", "1", -2}})
}

func TestMatrixMarketReals(t *testing.T) {
	const head = "%%MatrixMarket matrix coordinate real general\n1 2 2\n"
	var text strings.Builder
	m := imported(t, saved(t, "a.mtx", head+"1 1 +inf\n1 2 100000000000000000000000\n"), Settings{})
	must(t, m.WriteText(t.Context(), &text, "mtx", quick))
	same(t, "export", text.String(), head+"1 1 Inf\n1 2 1e+23\n")
}

type longestWrite int

func (w *longestWrite) Write(p []byte) (int, error) {
	*w = max(*w, longestWrite(len(p)))
	return len(p), nil
}

func TestAnExportDoesNotPileUpALongLabel(t *testing.T) {
	triples, path := make([]Triple[int64], 50), filepath.Join(t.TempDir(), "m.h5")
	for i := range triples {
		triples[i] = Triple[int64]{strings.Repeat("x", 1<<18), strings.Repeat("y", i+1), 1}
	}
	must(t, Build(t.Context(), slices.Values(triples), path, Settings{}, quick))
	var longest longestWrite
	must(t, opened[float64](t, path).WriteText(t.Context(), &longest, "tsv", quick))
	if longest < 1<<18 || longest > 1<<20 {
		t.Errorf("it held %d bytes at once", longest)
	}
}

func TestALostBlockIsNotTakenForAnEmptyOne(t *testing.T) {
	triples := []Triple[int64]{{"a", "w", 1}, {"b", "x", 2}, {"c", "y", 3}, {"d", "z", 4}, {"e", "v", 5}}
	for _, lost := range []string{"/partition0_0", "/partition0_0/partition1_1"} {
		path := filepath.Join(t.TempDir(), "m.h5")
		must(t, Build(t.Context(), slices.Values(triples), path, Settings{DType: "int64", Directions: "rows", BlockShapes: [][2]int{{4, 4}, {2, 2}}, SplitAbove: 1}, quick))
		file, err := hdf5.Edit(path)
		must(t, err)
		must(t, file.Delete(lost), file.Close())
		m := opened[int64](t, path)
		_, row := m.Row("c")
		_, col := m.Col("y")
		_, cell := m.Cell("c", "y")
		_, sub := m.Submatrix(t.Context(), Labels("a", "c"), Prefix("y"))
		for _, err := range []error{row, col, cell, sub} {
			if !errors.Is(err, ErrDamaged) {
				t.Errorf("without %s, a fetch gave %v", lost, err)
			}
		}
		value, err := m.Cell("e", "v")
		same(t, "a cell elsewhere", []any{value, err}, []any{5, nil})
	}
}

func TestCancelWhileAPipeIsSilent(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe.tsv")
	must(t, syscall.Mkfifo(pipe, 0o666))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		w, err := os.OpenFile(pipe, os.O_WRONLY, 0) // which waits for the import to open the other end
		cancel()
		if err == nil {
			<-t.Context().Done()
			_ = w.Close()
		}
	}()
	if err := Import(ctx, Input{Path: pipe}, pipe+".h5", Settings{}, quick); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
