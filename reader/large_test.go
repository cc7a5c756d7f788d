package reader_test

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// A large array is filled past the caches, by several cores, and a long list of reads is made in parts.
func TestLargeAndScatteredSelectionsAreReadAndChecked(t *testing.T) {
	shape := []int{300, 131, 127}
	whole := partition.Whole(shape)
	cells := make([]int32, whole.Cells())
	for i := range cells {
		cells[i] = int32(i + 1)
	}
	job := create(t, 1, 1)
	job.Step(func(s *worker.Step, _ int) error {
		const plane = 131 * 127
		return errors.Join(
			worker.Put(s, "T", cells[:20*plane], worker.Global(shape, []int{0, 0, 0}, []int{20, 131, 127})),
			worker.Put(s, "T", cells[20*plane:], worker.Global(shape, []int{20, 0, 0}, []int{280, 131, 127})))
	})
	job.Close()
	f := open(t, job.Path)
	boxes := []partition.Box{
		whole,
		{Start: []int{1, 1, 0}, Count: []int{299, 130, 127}},
		{Start: []int{0, 7, 0}, Count: []int{300, 1, 127}},
		{Start: []int{0, 0, 5}, Count: []int{300, 131, 1}},
	}
	for _, box := range boxes {
		want := make([]int32, box.Cells())
		for run := range partition.Runs(box, whole) {
			copy(want[run.Dst:][:run.Len], cells[run.Src:])
		}
		got, err := reader.Read[int32](t.Context(), f, "T", reader.Box(box.Start, box.Count))
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: wrong values, or %v", box, err)
		}
	}

	v, err := f.Variable("T")
	must(t, err)
	places, err := v.Locate(t.Context())
	must(t, err)
	file, err := os.OpenFile(places[1].Path, os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt(make([]byte, 4), places[1].Offset+4*((270*131+7)*127+5))
	must(t, errors.Join(err, file.Close()))
	for _, box := range boxes {
		if _, err := reader.Read[int32](t.Context(), f, "T", reader.Box(box.Start, box.Count)); !errors.Is(err, reader.ErrDamaged) {
			t.Errorf("%v with a changed cell: got %v", box, err)
		}
	}
}
