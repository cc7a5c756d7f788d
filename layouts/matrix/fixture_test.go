//go:build cgo

package matrix

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/layouts/table"
)

var (
	must  = rig.Must
	quick = table.Options{NoSync: true, Replace: true}
)

func same(t rig.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) && fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) { // NaN equals NaN
		t.Fatal(fmt.Sprintf("%s:\n got %.600s\nwant %.600s", what, fmt.Sprint(got), fmt.Sprint(want)))
	}
}

func imported(t *testing.T, path string, s Settings) *Matrix[float64] {
	t.Helper()
	target := filepath.Join(t.TempDir(), "m.h5")
	must(t, Import(t.Context(), Input{Path: path}, target, s, quick))
	return opened[float64](t, target)
}

func opened[T Number](t rig.T, path string) *Matrix[T] {
	t.Helper()
	m, err := Open[T](path)
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

func labelsOf(a *Axis) []string {
	all := make([]string, a.Len())
	for id := range all {
		all[id] = a.Label(id)
	}
	return all
}

// listed returns structs as the lists of their fields, as they come from JSON.
func listed[T any](structs []T, err error) any {
	if err != nil {
		return err
	}
	lists := []any{}
	for _, s := range structs {
		var fields []any
		for _, field := range reflect.ValueOf(s).Fields() {
			fields = append(fields, field.Interface())
		}
		lists = append(lists, fields)
	}
	return lists
}

func triplesOf[T Number](t rig.T, m *Matrix[T]) (all []Triple[T]) {
	for _, row := range labelsOf(m.Rows()) {
		pairs, err := m.Row(row)
		must(t, err)
		for _, p := range pairs {
			all = append(all, Triple[T]{row, p.Label, p.Value})
		}
	}
	return all
}

type totals struct {
	Shape   [2]int
	NNZ     int64
	Sum     float64
	Entries any
}

func totalsOf(t *testing.T, m *Matrix[float64]) (got totals) {
	sums, _, err := m.ColSums(t.Context())
	must(t, err, m.Validate(t.Context()))
	for _, sum := range sums {
		got.Sum += sum
	}
	got.Shape[0], got.Shape[1] = m.Shape()
	got.NNZ, got.Entries = m.NNZ(), listed(triplesOf(t, m), nil)
	return got
}

type listedLeaf struct {
	Path          string
	Origin, Shape [2]int
	NNZ           int64
	Formats       []string
}

type expected struct {
	totals
	Lines      int
	RowLabels  []string `json:"row_labels"`
	ColLabels  []string `json:"col_labels"`
	Duplicates map[string]totals
	Rows, Cols map[string]any
	Cells      [][3]any
	Unknown    struct{ Rows, Cols []string }
	Submatrix  struct {
		Rows, Cols []string
		Values     [][]float64
	}
	TopK struct {
		K          int
		Rows, Cols map[string]any
		All        any
	} `json:"top_k"`
	Layout struct {
		DType, Order, Directions string
		BlockShapes              [][2]int `json:"block_shapes"`
		SplitAbove               int      `json:"split_above"`
		Leaves                   []listedLeaf
	}
	MatrixMarket map[string]totals `json:"matrix_market"`
}

func expect(t *testing.T) (want expected, layout Settings) {
	f, err := os.Open("testdata/expected.json")
	must(t, err)
	defer f.Close()
	decoder := json.NewDecoder(f)
	decoder.DisallowUnknownFields()
	must(t, decoder.Decode(&want))
	l := want.Layout
	return want, Settings{DType: l.DType, Order: l.Order, Directions: l.Directions, BlockShapes: l.BlockShapes, SplitAbove: l.SplitAbove}
}

func TestEveryAnswerOfTheFixture(t *testing.T) {
	want, layout := expect(t)
	for name, m := range map[string]*Matrix[float64]{
		"reference":   opened[float64](t, "testdata/reference.h5"),
		"version 1":   opened[float64](t, "testdata/v1.h5"),
		"same layout": imported(t, "testdata/triples.tsv", layout),
		"rows":        imported(t, "testdata/triples.tsv", Settings{Directions: "rows", DType: "float32"}),
		"cols":        imported(t, "testdata/triples.tsv", Settings{Directions: "cols", Gzip: 1, BlockShapes: [][2]int{{50, 7}}}),
	} {
		t.Run(name, func(t *testing.T) {
			checkAnswers(t, m, &want)
			if name == "rows" || name == "cols" {
				return
			}
			var leaves []listedLeaf
			for l, err := range m.Leaves() {
				must(t, err)
				leaves = append(leaves, listedLeaf{l.Path, l.Origin, l.Shape, l.NNZ, l.Formats})
			}
			same(t, "leaves", leaves, want.Layout.Leaves)
		})
	}
}

func checkAnswers(t *testing.T, m *Matrix[float64], want *expected) {
	same(t, "totals", totalsOf(t, m), want.totals)
	same(t, "labels", [][]string{labelsOf(m.Rows()), labelsOf(m.Cols())}, [][]string{want.RowLabels, want.ColLabels})
	for label, pairs := range want.Rows {
		same(t, label, listed(m.Row(label)), pairs)
	}
	for label, pairs := range want.Cols {
		same(t, label, listed(m.Col(label)), pairs)
	}
	for _, cell := range want.Cells {
		value, err := m.Cell(cell[0].(string), cell[1].(string))
		same(t, fmt.Sprint(cell), []any{value, err}, []any{cell[2], nil})
	}
	for view, labels := range map[*Matrix[float64]][]string{m: want.Unknown.Rows, m.T(): want.Unknown.Cols} {
		for _, label := range labels {
			_, ofRow := view.Row(label)
			_, ofCell := view.Cell(label, view.Cols().Label(0))
			_, ofSub := view.Submatrix(t.Context(), Labels(label), Selector{})
			if !errors.Is(ofRow, ErrUnknownLabel) || !errors.Is(ofCell, ErrUnknownLabel) || !errors.Is(ofSub, ErrUnknownLabel) {
				t.Errorf("%q gave %v, %v and %v", label, ofRow, ofCell, ofSub)
			}
		}
	}
	sub, err := m.Submatrix(t.Context(), Labels(want.Submatrix.Rows...), Labels(want.Submatrix.Cols...))
	must(t, err)
	cells, err := sub.Dense()
	same(t, "submatrix", []any{cells, err}, []any{want.Submatrix.Values, nil})
	for label, pairs := range want.TopK.Rows {
		same(t, "top of "+label, listed(m.TopOfRow(label, want.TopK.K)), pairs)
	}
	for label, pairs := range want.TopK.Cols {
		same(t, "top of "+label, listed(m.TopOfCol(label, want.TopK.K)), pairs)
	}
	same(t, "top", listed(m.TopK(t.Context(), want.TopK.K)), want.TopK.All)
}

func TestTheFixturesDuplicatesAndMatrixMarket(t *testing.T) {
	want, _ := expect(t)
	for rule, totals := range want.Duplicates {
		got := totalsOf(t, imported(t, "testdata/triples.tsv", Settings{Duplicates: rule}))
		same(t, rule, []any{got.NNZ, got.Sum}, []any{totals.NNZ, totals.Sum})
	}
	for name, totals := range want.MatrixMarket {
		got := totalsOf(t, imported(t, "testdata/"+name, Settings{}))
		got.Sum = 0
		same(t, name, got, totals)
	}

	path := filepath.Join(t.TempDir(), "m.bp")
	must(t, Import(t.Context(), Input{Path: "testdata/triples.tsv"}, path, Settings{}, quick))
	set, err := table.Open(t.Context(), path)
	must(t, err)
	same(t, "lines", set.Tables[0].Rows(), want.Lines)
	must(t, set.Close())
}
