//go:build cgo

package matrix

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/layouts/table"
)

type files map[string]string

// A build is some files, the names of those to read, and the options that all get.
type build struct {
	files files
	paths string
	in    Input
	Settings
}

func one(name, text string, in Input) build {
	return build{files: files{name: text}, paths: name, in: in}
}

// run returns the matrix as its shape, its entries and the duplicates that were merged, or else the error.
func (b build) run(t *testing.T) string {
	t.Chdir(t.TempDir())
	for name, text := range b.files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666))
	}
	var inputs []Input
	for _, b.in.Path = range strings.Fields(b.paths) {
		inputs = append(inputs, b.in)
	}
	report, err := ImportAll(t.Context(), inputs, "m.h5", b.Settings, quick)
	if err != nil {
		return "error: " + err.Error()
	}
	m := opened[float64](t, "m.h5")
	rows, cols := m.Shape()
	return fmt.Sprintf("%dx%d %v %d", rows, cols, triplesOf(t, m), report.Merged)
}

func (b build) with(s Settings) build {
	b.Settings = s
	return b
}

func count(n int) *int { return &n }

func tenX(in Input, changes files) build {
	b := build{paths: "x", in: in, files: files{
		"x/matrix.mtx":   "%%MatrixMarket matrix coordinate integer general\n3 2 3\n1 1 4\n3 1 5\n2 2 6\n",
		"x/genes.tsv":    "E3\tTBCE\nE2\tCD4\nE1\tTBCE\n",
		"x/barcodes.tsv": "TT-1\nAA-1\n",
	}}
	for name, text := range changes {
		b.files[name] = text
		if text == "" {
			delete(b.files, name)
		}
	}
	return b
}

const (
	square    = "2x2 [{A cell1 1} {A cell2 2} {B cell1 3} {B cell2 4}] 0"
	byGeneID  = "3x2 [{E3 TT-1 4} {E2 AA-1 6} {E1 TT-1 5}] 0"
	arrayHead = "%%MatrixMarket matrix array real "
)

var (
	asGrid   = Input{Format: "grid"}
	symbols  = [2]LabelFile{{Column: "2"}}
	twoGrids = build{files: files{"a.csv": ",x,y\nA,1,2\n", "b.csv": ",y,z\nA,0,3\n"}, paths: "a.csv b.csv"}
)

func TestEveryFormatGivesItsMatrix(t *testing.T) {
	for _, c := range []struct {
		build
		want string
	}{
		{one("grid.csv", ",cell1,cell2\nA,1,2\nB,3,4\n", Input{}), square},
		{one("grid.tsv", "\tcell1\tcell2\nA\t1\t2\nB\t3\t4\n", Input{}), square},
		{one("r.tsv", "\"cell1\"\t\"cell2\"\n\"A\"\t1\t2\n\"B\"\t3\t4\n", Input{}), square},
		{one("named.csv", "gene,cell1,cell2\nA,1,2\nB,3,4\n", asGrid), square},
		{one("notes.csv", "note,gene,cell1,cell2\nhm,A,1,2\n,B,3,4\n", Input{Format: "grid", Columns: []string{"gene", "cell1", "cell2"}}), square},
		{one("margins.csv", ",cell1,cell2,Total\nA,1,2,3\nB,3,4,7\nTotal,4,6,10\n", Input{FooterCols: count(1), CSV: table.CSV{FooterRows: count(1)}}), square},
		{one("numbers.csv", ",0.5,7\nA,0,2\n", Input{}), "1x2 [{A 7 2}] 0"},
		{one("savetxt.txt", "1.0e+00 0.0e+00\n3.0e+00 4.0e+00\n", Input{Format: "grid", NoLabels: true}), "2x2 [{1 1 1} {2 1 3} {2 2 4}] 0"},
		{one("years.tsv", "land\t2019\t2020\nA\t1\t2\n", Input{Format: "grid", CSV: table.CSV{HeaderLine: 1}}), "1x2 [{A 2019 1} {A 2020 2}] 0"},
		{one("years.csv", ",2019,2020\nB,0,0\nA,0,2\n", Input{}), "2x2 [{A 2020 2}] 0"},
		{one("pivot.csv", ",x,y\nA,,2\nB,3,NA\n", Input{MissingAs: "zero"}).with(Settings{DType: "int32"}), "2x2 [{A y 2} {B x 3}] 0"},
		{one("pivot.csv", ",x,y\nA,,2\n", Input{MissingAs: "nan"}), "1x2 [{A x NaN} {A y 2}] 0"},
		{one("twice.csv", ",x,x\nA,1,2\n", Input{RepeatedLabels: "number"}), "1x2 [{A x 1} {A x-1 2}] 0"},
		{one("twice.csv", ",x,y\nA,1,2\nA,0,3\n", Input{RepeatedLabels: "merge"}).with(Settings{Duplicates: "min"}), "1x2 [{A y 2}] 2"},
		{one("pandas.csv", ",doc,word,n\n0,a,x,1\n1,a,x,2\n", Input{}), "1x1 [{a x 3}] 1"},
		{one("title.csv", "Counts for May,,\n,,\ndoc,word,Sales 2024\na,x,1\n", Input{}), "1x1 [{a x 1}] 0"},
		{one("ratings.csv", "user,film,stars\n1,10,4\n2,20,5\n", Input{}), "2x2 [{1 10 4} {2 20 5}] 0"},
		{one("ratings.csv", ",userId,movieId,rating\n0,1,10,4\n", Input{}), "1x1 [{1 10 4}] 0"},
		{one("export.csv", "row,col,value\nA,1.5,4\nB,2.5,5\n", Input{}), "2x2 [{A 1.5 4} {B 2.5 5}] 0"},
		{one("sales.csv", "shop,year,sales\nA,2019,4\nA,2020,5\n", Input{}), "1x2 [{A 2019 4} {A 2020 5}] 0"},
		{one("years.tsv", "A\t2019\t2020\nB\t1\t2\n", Input{Format: "tsv"}), "2x2 [{A 2019 2020} {B 1 2}] 0"},
		{one("hours.tsv", "\t0\t24\nA\t1\t2\nB\t3\t0\n", Input{}), "2x2 [{A 0 1} {A 24 2} {B 0 3}] 0"},
		{one("years.tsv", "\t2019\t2020\nA\t1\t2\nB\t3\t0\n", Input{}), "2x2 [{A 2019 1} {A 2020 2} {B 2019 3}] 0"},
		{one("hours.tsv", "A\t0\t1\nA\t24\t2\nB\t0\t3\n", Input{}), "2x2 [{A 0 1} {A 24 2} {B 0 3}] 0"},
		{one("ids.tsv", strings.Repeat("1\t10\t1\n1\t20\t2\n", 25), Input{}), "1x2 [{1 10 25} {1 20 50}] 48"},
		{one("ids.tsv", "1\t10\t4\n2\t20\t5\n", Input{Format: "tsv"}), "2x2 [{1 10 4} {2 20 5}] 0"},
		{one("header.tsv", "doc\tword\tn\na\tx\t1\n", Input{CSV: table.CSV{HeaderLine: 1}}), "1x1 [{a x 1}] 0"},
		{one("de.tsv", "a\tx\t987\na\ty\t12.500\n", Input{CSV: table.CSV{Decimal: ','}}), "1x2 [{a x 987} {a y 12500}] 0"},
		{one("en.tsv", "a\tx\t987\na\ty\t12.500\n", Input{CSV: table.CSV{Decimal: '.'}}), "1x2 [{a x 987} {a y 12.5}] 0"},
		{one("en.tsv", "a\tx\t987\na\ty\t12.125\n", Input{}), "1x2 [{a x 987} {a y 12.125}] 0"},
		{one("na.tsv", "ann\tx\tNA\nbob\ty\t5\n", Input{MissingAs: "zero"}), "2x2 [{bob y 5}] 0"},
		{one("quoted.tsv", "\"ann\"\t\"x\"\t4\n", Input{CSV: table.CSV{Quoting: "standard"}}), "1x1 [{ann x 4}] 0"},
		{one("a.mtx", arrayHead+"general\n2 3\n1\n2\n% gap\n0\n4\n5\n0\n", Input{}), "2x3 [{1 1 1} {1 3 5} {2 1 2} {2 2 4}] 0"},
		{one("a.mtx", arrayHead+"symmetric\n2 2\n1\n2\n3\n", Input{}), "2x2 [{1 1 1} {1 2 2} {2 1 2} {2 2 3}] 0"},
		{one("a.mtx", arrayHead+"skew-symmetric\n3 3\n1\n0\n3\n", Input{}), "3x3 [{1 2 -1} {2 1 1} {2 3 -3} {3 2 3}] 0"},
		{one("a.mtx", arrayHead+"general\n0 3\n", Input{}), "0x3 [] 0"},
		{tenX(Input{}, nil), byGeneID},
		{tenX(Input{}, files{"x/barcodes.tsv": "\"TT-1\"\r\n\"AA-1\"\r\n"}), byGeneID},
		{tenX(Input{Labels: [2]LabelFile{1: {"cells.csv", "code"}}}, files{"cells.csv": "n,code\n1,TT-1\n2,AA-1\n"}), byGeneID},
		{tenX(Input{NoLabels: true}, nil), "3x2 [{1 1 4} {2 2 6} {3 1 5}] 0"},
		{tenX(Input{Labels: symbols, RepeatedLabels: "number"}, nil), "3x2 [{TBCE TT-1 4} {CD4 AA-1 6} {TBCE-1 TT-1 5}] 0"},
		{tenX(Input{Labels: symbols, RepeatedLabels: "merge"}, nil), "2x2 [{TBCE TT-1 9} {CD4 AA-1 6}] 1"},
		{twoGrids.with(Settings{Duplicates: "last"}), "1x3 [{A x 1} {A z 3}] 1"},
		{build{files: files{"a.tsv": "B\tx\t1\n", "b.csv": ",x,y\nB,2,3\nA,0,0\n"}, paths: "a.tsv b.csv", in: Input{Prefixes: [2]string{"r"}}}, "2x2 [{rB x 3} {rB y 3}] 1"},
	} {
		if got := c.run(t); got != c.want {
			t.Errorf("%q gave %s, want %s", c.files, got, c.want)
		}
	}
}

func TestWhatIsInDoubtIsRefused(t *testing.T) {
	single := Settings{DType: "float32"}
	for _, c := range []struct {
		build
		want string // phrases, between bars
	}{
		{one("no-header-triples.csv", "ann,x,NA\nbob,y,5\n", Input{}), `line 1|"NA"|--missing-as`},
		{one("later.csv", "bob,y,5\nann,x,NA\n", Input{}), `line 2|"NA"|--missing-as`},
		{one("a.csv", "ann,x,\nbob,y,5\n", Input{}), "line 1|--missing-as"},
		{one("a.csv", "ann,x,#DIV/0!\nbob,y,5\n", Input{}), "line 1|#DIV/0!"},
		{one("a.csv", ",x,4\nbob,y,5\n", Input{}), "--no-header"},
		{one("a.csv", "ann,x,about 7\nbob,y,5\n", Input{}), "line 1|about 7|--header-line"},
		{one("a.csv", "ann,x,<0.1\nbob,y,5\n", Input{}), "line 1|<0.1"},
		{one("size.csv", "doc,word,0\nbob,y,5\n", Input{}), "--header-line 1"},
		{one("total.csv", "date,v\n2024-03-01,1\n2024-03-02,2\nTotal,3\n", Input{}), "line 4|--footer-rows"},
		{one("total.csv", "doc,word,n\na,x,1\nb,y,2\nTotal,all,3\n", Input{}), "line 4|--footer-rows"},
		{one("total.csv", "a,x,1\nb,y,2\nTotal,,3\n", Input{}), "line 3|--footer-rows"},
		{one("total.tsv", "a\tx\t1\nb\ty\t2\nTotal\tall\t3\n", Input{}), "line 3|--footer-rows"},
		{one("total.tsv", "\tx\ty\nA\t1\t2\nB\t3\t4\nTotal\t4\t6\n", Input{}), "line 4|--footer-rows"},
		{one("total.csv", ",x,y,All\nA,1,2,3\n", Input{}), "--footer-cols"},
		{one("total.csv", ",x,y,All\nA,1,2,3\nAll,1,2,3\n", Input{FooterCols: count(1)}), `"All"|--footer-rows`},
		{one("quoted.tsv", "\"ann\"\t\"x\"\t4\n", Input{}), "--quoting"},
		{one("quoted.tsv", "bob\ty\t1\nann\t\"say \"\"x\"\"\"\t4\n", Input{}), "line 2|--quoting"},
		{one("a.csv", ",user,song,stars\n0,1,10,4\n1,2,20,5\n", Input{}), `--format grid|--columns "user,song,stars"`},
		{one("a.csv", "year,paid,unpaid\n2019,10,20\n2020,11,25\n", Input{}), "--format grid|--columns"},
		{one("a.csv", ",gene,s1,s2\n0,A,10,20\n1,B,0,3\n", Input{}), "--format grid|--columns"},
		{one("de.tsv", "a\tb\t1.234\na\tc\t987\na\td\t12.500\n", Input{}), "--decimal"},
		{one("savetxt.tsv", "1.0e+00\t2.0e+00\t3.0e+00\n4.0e+00\t5.0e+00\t6.0e+00\n", Input{}), "--format grid --no-labels|--format tsv"},
		{one("a.tsv", "a\tx\t9007199254740993\n", Input{}), "--dtype int64"},
		{tenX(Input{Labels: [2]LabelFile{1: {Path: "r.csv"}}}, files{"r.csv": ",x\n1,a\n2,b\n"}), "header|--col-label-column"},
		{one("a.csv", "gene,s1,s2\nA,1.5,2.5\nB,3.25,4\nA,0.5,1\n", Input{}), "--format grid|--columns"},
		{one("pivot.csv", ";a;b;Gesamtergebnis\nx;1;2;3\n", Input{}), "--footer-cols"},
		{one("a.csv", "gene,0,24\nA,5,6\nB,8,9\n", Input{}), "--format grid|--no-header"},
		{one("a.tsv", "gene\t0\t24\nA\t5\t6\nB\t8\t9\n", Input{}), "--format grid --header-line 1|--format tsv"},
		{one("a.tsv", "gene\t0\t24\n"+strings.Join(strings.Split("AABCDEFGHI.", ""), "\t1\t2\n")+"\t1\t2\n", Input{}), "--format grid|--format tsv"},
		{one("a.tsv", "1\t2\t3\n4\t5\t6\n", Input{}), "--format grid --no-labels|--format tsv"},
		{one("a.tsv", "1\t0\t2\n0\t3\t0\n0\t1\t4\n", Input{}), "--format grid --no-labels|--format tsv"},
		{one("a.csv", "1,0,2\n0,3,0\n0,1,4\n", Input{}), "--format grid --no-labels|--no-header"},
		{build{paths: "lost", in: Input{Labels: symbols}}, "lost: no such file"},
		{build{paths: "lost", in: Input{CSV: table.CSV{Delimiter: ';'}}}, "lost: no such file"},
		{build{files: files{"bad.tsv": "a\n"}, paths: "bad.tsv lost/"}, "lost/: no such file"},
		{build{files: files{"m.mtx": arrayHead + "general\n1 1\n1\n", "m_rows.txt": "a\n"}, paths: "m.mtx"}, "no m_cols.txt|--no-labels"},
		{one("a.csv", "gene,s1,s2\nA,10,20\n", Input{}), "--format grid|--columns"},
		{one("a.csv", "gene,s1,s2\nA,NA,20\nB,0,3\n", Input{}), "--format grid|--columns"},
		{one("a.csv", "gene,s1,s2\n"+strings.Join(strings.Split("AABCDEFGHI.", ""), ",1,2\n")+",1,2\n", Input{}), "--format grid|--columns"},
		{one("a.tsv", "land\t2019\t2020\nA\t1\t2\nB\t3\t4\n", Input{}), "--format grid --header-line 1|--format tsv"},
		{one("a.csv", "gene,before,after\nA,1.5,2\nB,3,4\n", Input{}), "--format grid|--columns"},
		{one("a.csv", "gene,s1,s2\nA,10,20\nB,0,3\n", Input{}), "--format grid|--columns"},
		{one("a.csv", "land,2019,2020\nA,1,2\nB,3,4\n", Input{}), "--format grid"},
		{one("a.tsv", "gene\tx\ty\tz\nA\t1\t2\t3\n", Input{}), "--format grid"},
		{one("a.csv", ",x,y\nA,,2\n", Input{}), "line 2|--missing-as"},
		{one("a.csv", ",x,y\nA,1,0\nA,0,2\n", Input{}), `rows 1 and 2|"A"|--repeated-labels`},
		{one("a.tsv", "a\tx\t1e-60\n", Input{}).with(single), "line 1|1e-60"},
		{one("a.tsv", "a\tx\t16777217\n", Input{}).with(single), "line 1|16777217|--dtype float64"},
		{one("a.csv", ",x\na,16777217\n", Input{}).with(single), "line 2|16777217|--dtype float64"},
		{one("a.tsv", "a\tx\t16777216\na\tx\t1\n", Input{}).with(single), "sum|float32|--dtype"},
		{one("a.tsv", "a\tx\t9007199254740992\na\tx\t1\n", Input{}), "sum|float64|--dtype"},
		{one("a.mtx", arrayHead+"general\n1 1\n1e-60\n", Input{}).with(single), "line 3|1e-60"},
		{one("a.mtx", arrayHead+"general\n1 1\n1e-400\n", Input{}), "line 3|1e-400"},
		{one("a.mtx", arrayHead+"symmetric\n2 2\n1\n2\n2\n3\n", Input{}), "promises 3 entries, and 4 follow"},
		{one("a.mtx", arrayHead+"general\n1 1\n1 1 5\n", Input{}), "line 3|one value"},
		{tenX(Input{Labels: symbols}, nil), `rows 1 and 3|"TBCE"|--repeated-labels`},
		{tenX(Input{}, files{"x/barcodes.tsv": ""}), "no barcodes.tsv|--col-labels"},
		{tenX(Input{}, files{"x/features.tsv": "a\nb\nc\n"}), "could both|--row-labels"},
		{tenX(Input{}, files{"x/genes.tsv": "a\nb\n"}), "2 labels|3 rows|transposed"},
		{tenX(Input{}, files{"x/genes.tsv": "id\na\nb\nc\n"}), "header|--row-label-column"},
		{twoGrids, `row "A" and column "y"|--col-prefix|--duplicates`},
		{build{files: twoGrids.files, paths: "a.csv ./a.csv"}, "given twice"},
		{tenX(Input{Labels: [2]LabelFile{{Path: "m.h5"}}}, files{"m.h5": "a\nb\nc\n"}), "both an input and the output"},
	} {
		got := c.run(t)
		if slices.ContainsFunc(strings.Split("error: |"+c.want, "|"), func(phrase string) bool { return !strings.Contains(got, phrase) }) {
			t.Errorf("%q gave %s, want %s", c.files, got, c.want)
		}
	}
}

func TestTheStartOfALongFileTellsTriplesFromAGrid(t *testing.T) {
	const rows = 120_000 // more than a part
	for shape, c := range map[string]struct {
		labels func(i int) (row, col int)
		asks   bool
	}{
		"one long column":  {func(i int) (int, int) { return i, 7 }, false},
		"shuffled triples": {func(i int) (int, int) { return i % 70_000, i % 11 }, false},
		"a grid":           {func(i int) (int, int) { return i, i % 11 }, true},
	} {
		var text []byte
		for i := range rows {
			row, col := c.labels(i)
			text = fmt.Appendf(text, "g%06d\t%d\t1\n", row, col)
		}
		path := saved(t, "a.tsv", string(text))
		if err := Import(t.Context(), Input{Path: path}, path+".h5", Settings{}, quick); (err != nil) != c.asks || c.asks && !strings.Contains(err.Error(), "--format grid") {
			t.Errorf("%s gave %v", shape, err)
		}
	}
}

func TestMatrixMarketKeepsItsLabels(t *testing.T) {
	t.Chdir(t.TempDir())
	export := func(target string, triples ...Triple[float64]) error {
		source := filepath.Join(t.TempDir(), "m.h5")
		must(t, Build(t.Context(), slices.Values(triples), source, Settings{}, quick))
		return opened[float64](t, source).Export(t.Context(), target, "", quick)
	}
	labelled := []Triple[float64]{{" a,\"b\" ", "=1+1", 0.1}, {"# c", "NA", 2}, {"Total", "é", 3}}
	numbered := []Triple[float64]{{"1", "1", 5}}
	// The numbered matrix must not be left with the labels of the one that it replaces.
	for _, triples := range [][]Triple[float64]{labelled, numbered} {
		for _, name := range []string{"a.mtx", "b.mtx.gz", "matrix.mtx"} {
			must(t, export(name, triples...))
			same(t, name, triplesOf(t, imported(t, name, Settings{})), triples)
		}
	}
	before, _ := filepath.Glob("*")
	for _, label := range []string{"a\tb", "a\nb", " ", `"a"`} {
		if err := export("odd.mtx", Triple[float64]{label, "x", 1}); err == nil || !strings.Contains(err.Error(), "a label file cannot hold") {
			t.Errorf("the label %q gave %v", label, err)
		}
	}
	must(t, export("plain.mtx", numbered...))
	after, _ := filepath.Glob("*")
	same(t, "files", after, append(before, "plain.mtx"))
}

func TestParquetKeepsEveryLabelAndValue(t *testing.T) {
	t.Chdir(t.TempDir())
	triples := []Triple[float64]{{" a,\"b\" ", "=1+1", 0.1}, {"-5", "x\ty\n", math.NaN()}, {"NA", "'@", 1e-300}}
	must(t, Build(t.Context(), slices.Values(triples), "m.h5", Settings{}, quick))
	must(t, opened[float64](t, "m.h5").Export(t.Context(), "m.parquet", "", quick))
	same(t, "triples", triplesOf(t, imported(t, "m.parquet", Settings{})), triples)
	if err := Import(t.Context(), Input{Path: "m.parquet"}, "single.h5", Settings{DType: "float32"}, quick); err == nil || !strings.Contains(err.Error(), "1e-300") {
		t.Errorf("an underflow gave %v", err)
	}
}
