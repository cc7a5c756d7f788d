package parquet

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/table"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// save writes a file in the folder, which it returns the path of.
func save(t *testing.T, folder, name string, columns []table.Column, values ...table.Values) string {
	t.Helper()
	rows, err := (&table.Table{Columns: columns}).Check(values...)
	must(t, err)
	var file bytes.Buffer
	w, err := NewWriter(&file, columns, nil, false)
	must(t, err)
	must(t, w.Write(&table.Batch{Rows: rows, Columns: values}))
	must(t, w.Close())
	path := filepath.Join(folder, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, file.Bytes(), 0o666))
	return path
}

// readAll returns all the rows of a table as one batch.
func readAll(t *testing.T, path string, opts table.CSV, workers int, hints ...csv.Hint) (*Table, []table.Values, error) {
	f, err := Open(path, opts)
	if err != nil {
		return nil, nil, err
	} else if hints == nil {
		hints = f.Hints()
	}
	crew := &table.Crew{Options: table.Options{Workers: workers}}
	found, err := f.Survey(t.Context(), crew, hints)
	if err != nil {
		return nil, nil, err
	}
	all := make([]table.Values, len(found.Columns))
	return found, all, table.Scan(t.Context(), found.Table, crew.Options, nil, func(_ *struct{}, b *table.Batch) error {
		for i, v := range b.Columns {
			for _, end := range v.Ends {
				all[i].Ends = append(all[i].Ends, int64(len(all[i].Data))+end)
			}
			all[i].Data = append(all[i].Data, v.Data...)
		}
		return nil
	})
}

func randomTable(random *rand.Rand, rows int) (columns []table.Column, values []table.Values) {
	add := func(c table.Column, cell func(data []byte) []byte) {
		c.Name = fmt.Sprint("c", 99-len(columns))
		var v table.Values
		for range rows {
			v.Data = cell(v.Data)
			if c.Kind == table.Text || c.Kind == table.List {
				v.EndRow()
			}
		}
		columns, values = append(columns, c), append(values, v)
	}
	bits := func(size int) func([]byte) []byte {
		return func(data []byte) []byte { return le.AppendUint64(data, random.Uint64())[:len(data)+size] }
	}
	for _, number := range []bpindex.Type{bpindex.Int8, bpindex.Uint8, bpindex.Int16, bpindex.Uint16, bpindex.Int32, bpindex.Uint32, bpindex.Int64, bpindex.Uint64} {
		add(table.Column{Kind: table.Number, Type: number}, bits(number.Size()))
	}
	sometimes := func(missing, value uint64) uint64 { return []uint64{missing, value, value, value}[random.IntN(4)] }
	add(table.Column{Kind: table.Number, Type: bpindex.Float32}, func(data []byte) []byte { return mem.Append(data, random.Float32()) })
	add(table.Column{Kind: table.Number, Type: bpindex.Float64}, func(data []byte) []byte {
		return mem.Append(data, sometimes(fit.NaN.Bits, math.Float64bits(random.NormFloat64())))
	})
	for _, kind := range []table.Kind{table.Time, table.Duration} {
		add(table.Column{Kind: kind}, func(data []byte) []byte { return mem.Append(data, sometimes(1<<63, random.Uint64())) })
	}
	add(table.Column{Kind: table.Bool}, func(data []byte) []byte { return append(data, byte(random.IntN(2))) })
	add(table.Column{Kind: table.Text}, func(data []byte) []byte { return fmt.Appendf(data, "=é%d", random.Uint32()) })
	add(table.Column{Kind: table.Category, Levels: []string{"low", "unused", "high"}, Meta: map[string]string{"ordered": "true"}}, func(data []byte) []byte {
		return mem.Append(data, []int32{2, -1, 0}[random.IntN(3)])
	})
	add(table.Column{Kind: table.List, Type: bpindex.Int16}, func(data []byte) []byte { return bits(2 * random.IntN(5))(data) })
	return columns, values
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	for seed, rows := range []int{0, 1, 777, 2*partRows + 5} {
		columns, values := randomTable(rand.New(rand.NewPCG(uint64(seed), 1)), rows)
		path := save(t, t.TempDir(), "t.parquet", columns, values...)
		for _, workers := range []int{1, 3} {
			found, got, err := readAll(t, path, table.CSV{}, workers)
			must(t, err)
			for i, want := range columns {
				c := found.Columns[i]
				if c.Name != want.Name || c.Kind != want.Kind || c.Type != want.Type || rows > 0 && !slices.Equal(c.Levels, want.Levels) || c.Meta["ordered"] != want.Meta["ordered"] {
					t.Errorf("%d rows: got %+v, want %+v", rows, c, want)
				} else if !bytes.Equal(got[i].Data, values[i].Data) || !slices.Equal(got[i].Ends, values[i].Ends) {
					t.Errorf("%d rows, %d workers: the values of %+v differ", rows, workers, c)
				}
			}
		}
	}
}

func TestEveryRowGroupHasAllTheLevels(t *testing.T) {
	codes := make([]int32, groupRows+1)
	codes[groupRows] = 2
	column := table.Column{Name: "c", Kind: table.Category, Levels: []string{"z", "m", "a"}, Meta: map[string]string{"ordered": "true"}}
	found, got, err := readAll(t, save(t, t.TempDir(), "t.parquet", []table.Column{column}, table.Numbers(codes)), table.CSV{}, 2)
	must(t, err)
	if len(found.File.groups) != 2 || !slices.Equal(found.Columns[0].Levels, column.Levels) || !slices.Equal(mem.View[int32](got[0].Data), codes) {
		t.Errorf("%d row groups, with the levels %q", len(found.File.groups), found.Columns[0].Levels)
	}
}

func TestHints(t *testing.T) {
	typed := func(number bpindex.Type) csv.Hint { return csv.Hint{Kind: table.Number, Type: number, Typed: true} }
	reals, whole := table.Column{Kind: table.Number, Type: bpindex.Float64}, table.Column{Kind: table.Number, Type: bpindex.Int64}
	text := table.Column{Kind: table.Text}
	morning := table.Times([]time.Time{time.Date(2024, 3, 1, 10, 0, 0, 0, time.UTC)})
	for i, c := range []struct {
		stored table.Column
		values table.Values
		hint   csv.Hint
		opts   table.CSV
		want   table.Values
		err    string
	}{
		{stored: reals, values: table.Numbers([]float64{-3, 4}), hint: typed(bpindex.Int8), want: table.Numbers([]int8{-3, 4})},
		{stored: reals, values: table.Numbers([]float64{1, 2.5}), hint: typed(bpindex.Int8), err: "row 2, column x: 2.5 does not fit int8"},
		{stored: reals, values: table.Numbers([]float64{1e-60}), hint: typed(bpindex.Float32), err: "1e-60 does not fit float32"},
		{stored: reals, values: table.Numbers([]float64{math.NaN()}), hint: csv.Hint{Required: true, IfMissing: "use --x"}, err: "in every row: use --x"},
		{stored: whole, values: table.Numbers([]int64{1<<24 + 1}), hint: typed(bpindex.Float32), err: "16777217 does not fit float32"},
		{stored: whole, values: table.Numbers([]int64{-1}), hint: typed(bpindex.Uint64), err: "-1 does not fit uint64"},
		{stored: whole, values: table.Numbers([]int64{-7, 1 << 60}), hint: csv.Hint{Kind: table.Text}, want: table.Texts([]string{"-7", "1152921504606846976"})},
		{stored: whole, values: table.Numbers([]int64{10, 9, 10}), hint: csv.Hint{Kind: table.Category, WholeLevels: true}, want: table.Numbers([]int32{1, 0, 1})},
		{stored: whole, values: table.Numbers([]int64{-999, 2}), opts: table.CSV{Missing: []string{"-999"}}, want: table.Numbers([]float64{fit.NaN.Float(), 2})},
		{stored: whole, values: table.Numbers([]int64{0, 1<<60 + 1}), opts: table.CSV{Missing: []string{"0"}}, err: "column x has nulls"},
		{stored: whole, values: table.Numbers([]int64{2024030110}), opts: table.CSV{TimeFormats: map[string]string{"x": "%Y%m%d%H"}}, want: morning},
		{stored: text, values: table.Texts([]string{"2024-03-01T11:00+01:00"}), hint: csv.Hint{Kind: table.Time}, want: morning},
		{stored: text, values: table.Texts([]string{"03/01/2024 10:00"}), hint: csv.Hint{Kind: table.Time}, err: "--date-order"},
		{stored: text, values: table.Texts([]string{"1.5"}), opts: table.CSV{Numbers: []string{"x"}}, want: table.Numbers([]float64{1.5})},
		{stored: text, values: table.Texts([]string{"a", "b"}), hint: csv.Hint{Levels: []string{"a"}}, err: `row 2, column x: "b" is not one of the levels`},
		{stored: text, values: table.Texts([]string{"a"}), hint: csv.Hint{Kind: table.List}, err: "column x has texts, which cannot be read as a list"},
	} {
		c.stored.Name = "x"
		_, got, err := readAll(t, save(t, t.TempDir(), "t.parquet", []table.Column{c.stored}, c.values), c.opts, 1, c.hint)
		if c.err != "" && !strings.Contains(fmt.Sprint(err), c.err) || c.err == "" && (err != nil || !bytes.Equal(got[0].Data, c.want.Data)) {
			t.Errorf("case %d: got %v and %v, want %v and %q", i, got, err, c.want, c.err)
		}
	}
}

func TestFolders(t *testing.T) {
	n := []table.Column{{Name: "n", Kind: table.Number, Type: bpindex.Int64}}
	folder := func(names ...string) string {
		dir := t.TempDir()
		for i, name := range names {
			if strings.HasSuffix(name, ".parquet") {
				save(t, dir, name, n, table.Numbers([]int64{int64(i)}))
			} else {
				must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o666))
			}
		}
		return dir
	}
	for names, want := range map[string]string{
		"part.10.parquet part.2.parquet":                 "[n] [1 0]",
		"a.parquet b.parquet _SUCCESS .a.parquet.crc":    "[n] [0 1]",
		"m=10/part-0.parquet m=9/part-0.parquet":         "[n m] [1 0]",
		"m=1/part-0.parquet k=1/part-0.parquet":          "lacks the column k",
		"part-0.parquet _SUCCESS notes.txt":              "notes.txt is among the parts",
		"part-0.parquet _delta_log":                      "Delta Lake",
		"part-0.parquet _temporary/0/part-1.parquet":     "left unfinished",
		"ecg.parquet events.parquet":                     "no table",
		"part1.parquet events.csv":                       "no table",
		"20240301.parquet 20240302.parquet":              "no table",
		"machine=a/waves.parquet machine=b/more.parquet": "no table",
	} {
		got := "no table"
		if dir := folder(strings.Fields(names)...); Is(dir) {
			found, values, err := readAll(t, dir, table.CSV{}, 1)
			got = fmt.Sprint(err)
			if err == nil {
				got = fmt.Sprint(found.File.Columns, mem.View[int64](values[0].Data))
			}
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

func TestDamageIsAnErrorThatNamesTheFile(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	columns, values := randomTable(random, 40)
	path := save(t, t.TempDir(), "t.parquet", columns, values...)
	whole, err := os.ReadFile(path)
	must(t, err)
	for i := range 400 {
		damaged, cut := slices.Clone(whole), i%10 == 0
		damaged[random.IntN(len(whole))] ^= 1 << random.IntN(8)
		if cut {
			damaged = damaged[:random.IntN(len(whole))]
		}
		must(t, os.WriteFile(path, damaged, 0o666))
		// A flipped bit may fall where nothing reads it.
		if _, _, err := readAll(t, path, table.CSV{}, 1); (err != nil || cut) && !strings.Contains(fmt.Sprint(err), path) {
			t.Errorf("trial %d: %v", i, err)
		}
	}
}
