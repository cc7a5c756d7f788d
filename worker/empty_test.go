package worker_test

import (
	"errors"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// putCells returns a step in which each rank has so many cells of a local, a joined and a global array.
func putCells(counts ...int) func(*worker.Step, int) error {
	return func(s *worker.Step, rank int) error {
		n := counts[rank]
		return errors.Join(
			worker.Put(s, "local", ramp[float64](5, n), worker.Local([]int{n})),
			worker.Put(s, "joined", ramp[float64](5, n), worker.Joined([]int{n})),
			worker.Put(s, "global", ramp[float64](4, n+2), line(200, 100*rank, n).Inside([]int{n + 2}, []int{1})))
	}
}

func TestStoredEmptyBlocksChangeNothingThatSheafReads(t *testing.T) {
	var listings [][]string
	for _, stored := range []bool{false, true} {
		opts := worker.Options{EmptyBlocks: stored}
		job := create(t, 2, opts)
		for _, counts := range [][]int{{2, 0}, {0, 0}, {0, 3}, {0, 9}} {
			job.Step(putCells(counts...))
		}
		job.Close()
		job = jobtest.Rewind(t, job.Path, 2, 3, opts)
		job.Step(putCells(0, 0))
		job.Step(putCells(0, 1))
		beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
			for _, v := range f.Variables() {
				equal(t, v.Name(), rangeOf(v), summary{5.0, 7.0, false})
			}
			sum, err := f.Verify(t.Context(), nil, nil)
			must(t, err)
			equal(t, "verified", sum, reader.Verified{Blocks: 9, Bytes: 3 * 6 * 8})
			listing, err := jobtest.Listing(job.Path)
			must(t, err)
			listings = append(listings, listing)
		})
	}
	equal(t, "the listings", listings[2:], listings[:2])
}

func TestALocalArrayMayNotBeginWithAStoredCountOfZeros(t *testing.T) {
	job := create(t, 2, worker.Options{EmptyBlocks: true})
	wantRefusal(t, job.TryStep(putCells(0, 1)), "local: the first block", "rank 0", "scalar")
	job.Step(func(s *worker.Step, _ int) error { return worker.Put(s, "rows", []int8{}, worker.Local([]int{0, 3})) })
	job.Close()
}
