package worker_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// TestBadCallsHaveNoEffect makes them in the middle of a step, and compares the
// output with one that never saw them.
func TestBadCallsHaveNoEffect(t *testing.T) {
	write := func(meddle func(w *worker.Writer, s *worker.Step)) []string {
		job := create(t, 1, worker.Options{})
		w := job.Writers[0]
		must(t, worker.SetFill(w, "filled", int8(7)), w.SetAttribute("title", "kept"))
		s := w.BeginStep()
		must(t, worker.Put(s, "T", ramp[float64](0, 4), line(8, 0, 4)),
			worker.Put(s, "F", ramp[float64](0, 4), worker.Global([]int{2, 4}, []int{0, 0}, []int{2, 2}).ColumnMajor()),
			worker.Put(s, "J", ramp[float64](0, 6), worker.Joined([]int{2, 3, 1}).ColumnMajor()))
		meddle(w, s)
		must(t, worker.Put(s, "T", ramp[float64](4, 4), line(8, 4, 4)), s.Close(t.Context()))
		job.Close()
		lines, err := jobtest.Listing(job.Path)
		must(t, err)
		return lines
	}
	equal(t, "the output", write(func(w *worker.Writer, s *worker.Step) {
		badLayouts(t, s)
		badNames(t, w, s)
		badValues(t, w, s)
	}), write(func(*worker.Writer, *worker.Step) {}))
}

func badLayouts(t *testing.T, s *worker.Step) {
	four, ones := make([]float64, 4), slices.Repeat([]int{1}, bpindex.MaxDims+1)
	for _, test := range []struct {
		name   string
		layout worker.Layout
		want   string
	}{
		{"x", line(8, 0, 5), "the slice has 4 elements, and the count [5] needs 5"},
		{"x", line(8, 0, 0), "the slice has 4 elements, and the count [0] needs 0"},
		{"x", worker.Joined([]int{3}), "the slice has 4 elements"},
		{"x", worker.Layout{}, "at least one axis"},
		{"x", worker.Local(ones), "33 axes, and the format allows 32"},
		{"x", worker.Global([]int{4, 1}, []int{0}, []int{4}), "differ in their number of axes"},
		{"x", worker.Global([]int{4}, nil, []int{4}), "differ in their number of axes"},
		{"x", line(-8, 0, 4), "the shape [-8] has a negative length"},
		{"x", worker.Local([]int{-2, -2}), "the count [-2 -2] has a negative length"},
		{"x", line(8, -1, 4), "the start [-1] is negative or overflows"},
		{"x", line(8, math.MaxInt-3, 4), "is negative or overflows"},
		{"x", line(1<<57+1, 0, 4), "the shape [144115188075855873] overflows"},
		{"x", worker.Local([]int{1<<62 + 1, 4}), "overflows"}, // the product wraps to 4
		{"x", worker.Local([]int{1, 1}).Inside([]int{1<<62 + 1, 4}, []int{0, 0}), "the memory shape [4611686018427387905 4] overflows"},
		{"x", line(8, 0, 2).Inside([]int{5}, []int{1}), "the slice has 4 elements, and the memory shape [5] needs 5"},
		{"x", line(8, 0, 2).Inside([]int{4}, []int{3}), "does not lie inside the memory shape [4]"},
		{"x", line(8, 0, 2).Inside([]int{4}, []int{-1}), "does not lie inside"},
		{"x", line(8, 0, 2).Inside([]int{2, 2}, []int{0, 0}), "does not lie inside"},
		{"x", line(8, 0, 4).Inside(nil, nil), "does not lie inside"},
		{"T", line(9, 4, 4), "this has shape [9], and an earlier Put had [8]"},
		{"T", worker.Local([]int{4}), "this is a 1-D local float64, and an earlier Put was a 1-D global float64"},
		{"F", worker.Global([]int{2, 5}, []int{0, 2}, []int{2, 2}).ColumnMajor(), "this has shape [2 5], and an earlier Put had [2 4]"},
		{"J", worker.Joined([]int{1, 4, 1}).ColumnMajor(), "these rows have shape [1 4], and an earlier Put's had [2 3]"},
		{"filled", line(4, 0, 4), "it is float64, and its fill value is int8"},
	} {
		wantError(t, worker.Put(s, test.name, four, test.layout), "out.bp: step 0: "+test.name+": ", test.want)
	}
}

func badNames(t *testing.T, w *worker.Writer, s *worker.Step) {
	for name, want := range map[string]string{
		"": "is empty", "/": "is empty", "a/../b": `the part ".."`,
		"a\x00b": "NUL", "\xff": "not UTF-8", strings.Repeat("n", bpindex.MaxText+1): "too long: 32768 bytes",
	} {
		for _, err := range []error{
			worker.Put(s, name, []int8{1}, line(1, 0, 1)), worker.PutScalar(s, name, 1), worker.PutString(s, name, "s"),
			worker.SetFill(w, name, 1), w.SetAttribute(name, 1),
		} {
			wantError(t, err, "the name ", want)
		}
	}
}

func badValues(t *testing.T, w *worker.Writer, s *worker.Step) {
	for value, want := range map[string]string{"a\x00b": "NUL", "\xff": "not UTF-8", strings.Repeat("s", bpindex.MaxText+1): "too long"} {
		wantError(t, worker.PutString(s, "s", value), "s: the string ", want)
		wantError(t, w.SetAttribute("title", value), "attribute title: the string ", want)
		wantError(t, w.SetAttribute("title", []string{"fine", value}), "attribute title: the string ", want)
	}
	for want, value := range map[string]any{
		"is nil": nil, "is a bool": true, "is a [][]int": [][]int{{1}}, "is a *int": new(1), "is a uintptr": uintptr(1),
		"no elements": []float64{}, "larger than 16 MiB": make([]byte, 16<<20+1),
	} {
		wantError(t, w.SetAttribute("title", value), "attribute title: the value ", want)
	}
	wantError(t, worker.PutScalar(s, "T", 1.0), "T: this is a scalar float64, and an earlier Put was a 1-D global float64")
	wantError(t, worker.Put(s, "T", make([]int64, 4), line(8, 4, 4)), "T: this is a 1-D global int64")
	wantError(t, worker.SetFill(w, "T", 1.0), "T: the fill value must be set before the first Put")
}

func TestTheLimitsThemselvesAreAllowed(t *testing.T) {
	long, ones := strings.Repeat("n", bpindex.MaxText), slices.Repeat([]int{1}, bpindex.MaxDims)
	job := create(t, 1, worker.Options{Group: long})
	must(t, job.Writers[0].SetAttribute(long, long))
	job.Step(func(s *worker.Step, _ int) error {
		return errors.Join(
			worker.PutString(s, long, long),
			worker.Put(s, "axes", []int8{5}, worker.Global(ones, make([]int, len(ones)), ones)),
			worker.Put(s, "sparse", []int8{6}, line(bpindex.MaxBytes, bpindex.MaxBytes-1, 1)))
	})
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		text, err := reader.ReadString(t.Context(), f, long)
		must(t, err)
		equal(t, "texts", []any{f.Group(), text, f.Attributes()[0].Name, f.Attributes()[0].Value}, []any{long, long, long, long})
		equal(t, "axes", read[int8](t, f, "axes"), []int8{5})
		equal(t, "sparse", read[int8](t, f, "sparse", reader.Box([]int{bpindex.MaxBytes - 2}, []int{2})), []int8{0, 6})
		_, err = reader.Read[int8](t.Context(), f, "sparse")
		wantError(t, err, "more than the memory that this process may use")
	})
}

func TestStepsAndWritersCannotBeUsedOutOfTurn(t *testing.T) {
	job := create(t, 1, worker.Options{})
	w := job.Writers[0]
	unusable := func(s *worker.Step, want string) {
		t.Helper()
		for _, err := range []error{
			worker.Put(s, "late", []int8{1}, line(1, 0, 1)), worker.PutScalar(s, "late", 1), worker.PutString(s, "late", "s"),
			s.Flush(t.Context()), s.Close(t.Context()),
		} {
			wantError(t, err, want)
		}
	}
	first := w.BeginStep()
	must(t, worker.PutScalar(first, "n", 1))
	unusable(w.BeginStep(), "step 0: it has been begun already, and not closed")
	must(t, first.Close(t.Context()))
	unusable(first, "step 0: it is closed")

	second := w.BeginStep()
	unusable(first, "step 0: it is closed")
	must(t, worker.PutScalar(second, "n", 2), second.Close(t.Context()))

	abandoned := w.BeginStep()
	must(t, worker.PutScalar(abandoned, "n", 3), abandoned.Flush(t.Context()))
	wantError(t, w.Close(t.Context()), "step 2 was not closed, and is not in the output")
	unusable(abandoned, "the writer is closed")
	unusable(w.BeginStep(), "the writer is closed")
	wantError(t, w.SetAttribute("late", 1), "the writer is closed")
	wantError(t, worker.SetFill(w, "late", 1), "the writer is closed")
	must(t, w.Close(t.Context()))

	f, err := reader.Open(job.Path)
	must(t, err)
	defer f.Close()
	equal(t, "the output", []any{f.Finished(), f.Steps(), len(f.Variables()), len(f.Attributes())}, []any{true, 2, 1, 0})
	equal(t, "n", append(read[int](t, f, "n", reader.Step(0)), read[int](t, f, "n", reader.Step(1))...), []int{1, 2})
}

func TestPutCopiesItsLayout(t *testing.T) {
	job := create(t, 1, worker.Options{})
	job.Step(func(s *worker.Step, _ int) (err error) {
		shape, start, count := []int{4}, []int{0}, []int{2}
		for ; start[0] < 4; start[0] += 2 {
			err = errors.Join(err, worker.Put(s, "T", ramp[int32](start[0], 2), worker.Global(shape, start, count)))
		}
		shape[0], count[0] = -1, -1
		return err
	})
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) { equal(t, "T", read[int32](t, f, "T"), ramp[int32](0, 4)) })
}
