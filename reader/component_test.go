package reader_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// expect checks the matches of each condition, or a part of its error after "!".
func expect(t *testing.T, f *reader.File, cases map[string]string, selectors ...reader.Selector) {
	t.Helper()
	for condition, want := range cases {
		got, _, err := search(t, f, condition, selectors...)
		if cause, fails := strings.CutPrefix(want, "!"); fails && (err == nil || !strings.Contains(err.Error(), cause)) || !fails && (err != nil || got != want) {
			t.Errorf("%s gives %q, %v; want %q", condition, got, err, want)
		} else if q, _ := f.Query(condition); !fails {
			if sum, err := q.Run(t.Context(), nil, selectors...); err != nil || int(sum.Matches) != strings.Count(want, "] [") {
				t.Errorf("%s counts %+v, %v", condition, sum, err)
			}
		}
	}
}

func TestAConstantHoldsInEveryStepOfAQuery(t *testing.T) {
	job := create(t, 1, 1)
	for step := range 4 {
		job.Step(func(s *worker.Step, _ int) error {
			all := worker.Global([]int{3}, []int{0}, []int{3})
			err := errors.Join(
				worker.Put(s, "stress", []int32{int32(step), int32(3 * step), 9}, all),
				worker.Put(s, []string{"even", "odd"}[step%2], []int8{1, 1, 1}, all))
			if step == 0 {
				err = errors.Join(err, worker.Put(s, "types", []int8{10, 10, 5}, all))
			}
			return err
		})
	}
	f := open(t, job.Path)
	expect(t, f, map[string]string{
		"stress > 5 && types == 10": "-1 [1] [6 10]; -1 [1] [9 10]",
		"types == 5":                "-1 [2] [5]",
		"even > 0 || odd > 0":       "!even is in the steps [0 2], and odd is in the steps [1 3]",
	})
	expect(t, f, map[string]string{"types == 5": "-1 [2] [5]", "even > 0": "!no chosen step"}, reader.Step(3))
	q, err := f.Query("stress > 0", "odd")
	must(t, err)
	if _, err := q.Run(t.Context(), nil); !errors.Is(err, reader.ErrNotFound) {
		t.Errorf("showing a variable that a step lacks gives %v", err)
	}
}

func TestQueriesOfComponents(t *testing.T) {
	defer reader.SetSearchCells(3)()
	job := create(t, 2, 1)
	for step := range 2 {
		job.Step(func(s *worker.Step, rank int) error {
			// Particle 100*step + 10*rank + i lies at (id, id+1, id+2).
			n := 5 + step + rank
			var ids, rows []int32
			columns := make([]int32, 3*n)
			for i := range n {
				id := int32(100*step + 10*rank + i)
				ids, rows = append(ids, id), append(rows, id, id+1, id+2)
				columns[i], columns[n+i], columns[2*n+i] = id, id+1, id+2
			}
			total, first := 11+2*step, rank*(5+step)
			return errors.Join(
				worker.Put(s, "id", ids, worker.Joined([]int{n})),
				worker.Put(s, "x", rows, worker.Joined([]int{n, 3})),
				worker.Put(s, "x y", rows, worker.Global([]int{3, total}, []int{0, first}, []int{3, n}).ColumnMajor()),
				worker.Put(s, "rows", columns, worker.Global([]int{3, total}, []int{0, first}, []int{3, n})),
				worker.Put(s, "tensor", rows, worker.Joined([]int{n, 1, 3})),
				worker.Put(s, "x[2]", ids, worker.Joined([]int{n})),
				worker.Put(s, "local/id", ids, worker.Local([]int{n})),
				worker.Put(s, "local/x", rows, worker.Local([]int{n, 3})))
		})
	}
	f := open(t, job.Path)
	const last = "-1 [12] [117 116]"
	expect(t, f, map[string]string{
		"x[1] > 116 && id > 0":             last,
		"x[-2] > 116 && x[0] > 0":          last,
		"x[:, 1] > 116 && x[2] > 0":        last, // x[2] is a variable
		`"x y"[1] > 116 && id > 0`:         last,
		"rows[1] > 116 && rows[0,:] > 0":   last,
		"tensor[0, 1] > 116 && id > 0":     last,
		"local/x[1] == 13 && local/id > 0": "1 [2] [13 12]",
		"x[3] > 0":                         "!outside axis 1 of x, whose length is 3",
		"id[0] > 0":                        "!not a component",
		"tensor[0,:] > 0":                  "!each of them needs an entry",
		"x > 0 && id > 0":                  "!take a component, such as x[0]",
		"x[0,:] > 0 && id > 0":             "!write [:,0] or [0,:]",
		"y[0] > 0":                         `!"y" not found`,
	})
	q, err := f.Query("id == 12", "rows", "x[1]", "id")
	must(t, err)
	var got []any
	_, err = q.Run(t.Context(), func(m reader.Match) error {
		got = slices.Clone(m.Values)
		return nil
	})
	if fmt.Sprint(q.Names(), got, err) != "[id rows[0] rows[1] rows[2] x[1]] [12 12 13 14 13] <nil>" {
		t.Error(q.Names(), got, err)
	}
}

func TestMissingCellsMatchOnlyIsnan(t *testing.T) {
	job := create(t, 1, 1)
	must(t, job.Writers[0].SetAttribute("T/_FillValue", -999.0), job.Writers[0].SetAttribute("P/_FillValue", math.NaN()))
	job.Step(func(s *worker.Step, _ int) error {
		return errors.Join(
			worker.Put(s, "T", []float32{-999, -5}, worker.Global([]int{4}, []int{0}, []int{2})),
			worker.Put(s, "T", []float32{-999}, worker.Global([]int{4}, []int{2}, []int{1})),
			worker.Put(s, "T", []float32{7}, worker.Global([]int{4}, []int{3}, []int{1})),
			worker.Put(s, "P", []float64{1, math.NaN(), 2, 2}, worker.Global([]int{4}, []int{0}, []int{4})))
	})
	expect(t, open(t, job.Path), map[string]string{
		"T < 0":             "-1 [1] [-5]",
		"T != 7":            "-1 [1] [-5]",
		"!(T > 0)":          "-1 [1] [-5]",
		"!(T > 0 || P < 0)": "",
		"T != -999":         "-1 [1] [-5]; -1 [3] [7]",
		"!isnan(T)":         "-1 [1] [-5]; -1 [3] [7]",
		"isnan(T)":          "-1 [0] [-999]; -1 [2] [-999]",
		"T > 0 || P == 1":   "-1 [0] [-999 1]; -1 [3] [7 2]",
		"P != 2":            "-1 [0] [1]",
		"T == -999":         "!write isnan(T)",
	})
}
