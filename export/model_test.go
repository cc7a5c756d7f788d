//go:build cgo

package export_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/worker"
)

// byRanks has so many goroutines export together, and returns their errors.
func byRanks(t *testing.T, ranks int, source, target string, opts export.Options) []error {
	errs, job := make([]error, ranks), rand.Text()
	var running sync.WaitGroup
	for rank := range ranks {
		running.Go(func() {
			others, err := worker.JoinTeam(t.Context(), target, worker.Job{Rank: rank, Size: ranks, ID: job})
			errs[rank] = err
			if err == nil {
				defer others.Leave(t.Context())
				opts := opts
				opts.Team = others
				errs[rank] = export.HDF5(t.Context(), source, target, opts)
			}
		})
	}
	running.Wait()
	return errs
}

// randomOutput writes four steps of the array a, with gaps and overlaps in some, and
// its local twin b. It returns a's cells.
func randomOutput(t *testing.T, r *mathrand.Rand, shape []int) (source string, cells []int32) {
	const ranks, steps = 3, 4
	whole := partition.Whole(shape)
	cells = slices.Repeat([]int32{-5}, steps*whole.Cells())
	grid, gaps, overlaps := partition.Grid(shape, 2*ranks), r.IntN(2) == 0, r.IntN(5) == 0
	if r.IntN(3) == 0 {
		grid = append([]int{2 * ranks}, slices.Repeat([]int{1}, len(shape)-1)...)
	}
	var boxes [steps][ranks][]partition.Box
	value := func(step, rank, i int) int32 { return int32((i*7919+rank)%100_003 + step<<24) }
	for step := range steps {
		for block := range 2 * ranks {
			box, rank := partition.Block(shape, grid, block), block/2
			if overlaps && step == 2 && block == 1 {
				box = whole
			} else if gaps && r.IntN(4) == 0 {
				box.Count[0] = 0
			}
			boxes[step][rank] = append(boxes[step][rank], box)
			for run := range partition.Runs(whole, box) {
				for i := range run.Len {
					cells[step*whole.Cells()+run.Dst+i] = value(step, rank, run.Src+i)
				}
			}
		}
	}
	return job{
		ranks: ranks, steps: steps, files: r.IntN(3), overlap: true,
		setUp: func(w *worker.Writer) error { return worker.SetFill(w, "a", int32(-5)) },
		put: func(s *worker.Step, rank, step int) (err error) {
			for _, box := range boxes[step][rank] {
				block := make([]int32, box.Cells())
				for i := range block {
					block[i] = value(step, rank, i)
				}
				err = errors.Join(err, worker.Put(s, "a", block, worker.Global(shape, box.Start, box.Count)))
			}
			if rank == 0 {
				err = errors.Join(err, worker.Put(s, "b", cells[step*whole.Cells():][:whole.Cells()], worker.Local(shape)))
			}
			return err
		},
	}.write(t), cells
}

func randomRange(r *mathrand.Rand, n int) string {
	from := r.IntN((n + 3) / 4)
	return []string{":", fmt.Sprint(from, ":"), fmt.Sprint(from, ":", n-r.IntN((n+1)/2)), fmt.Sprint(from-n, ":"), fmt.Sprint(from, "::", 1+r.IntN(3))}[r.IntN(5)]
}

// NumPy cuts the expected array by the very text that the export was given.
func TestEveryWayOfExportingEqualsTheModel(t *testing.T) {
	dir := t.TempDir()
	var script strings.Builder
	for seed := range uint64(14) {
		r := mathrand.New(mathrand.NewPCG(seed, 0))
		shape := [][]int{{700_001}, {333, 517}, {41, 67, 59}, {5, 9, 11, 13}, {300}, {3, 300_000}, {1, 40, 1}}[seed%7]
		source, cells := randomOutput(t, r, shape)
		model := filepath.Join(dir, fmt.Sprint(seed))
		must(t, os.WriteFile(model, mem.Bytes(cells), 0o666))
		for way, opts := range []export.Options{{}, {}, {Gzip: 1 + r.IntN(6)}, {Link: true}} {
			var box []string
			for _, n := range shape {
				box = append(box, randomRange(r, n))
			}
			opts.Steps, opts.NoSync = ":", true
			if seed >= 7 {
				opts.Steps, opts.Box = randomRange(r, 4), strings.Join(box, ",")
			}
			target := fmt.Sprint(model, "-", way, []string{".h5", ".nc"}[r.IntN(2)])
			must(t, byRanks(t, []int{1, 3, 1 + r.IntN(2), 1 + r.IntN(2)}[way], source, target, opts)...)
			fmt.Fprintf(&script, "check(%q, %q, %s, np.s_[%s], np.s_[:,%s])\n", model, target, strings.ReplaceAll(fmt.Sprint(shape), " ", ","), opts.Steps, opts.Box)
		}
	}
	python(t, `
def check(model, target, shape, steps, box):
    print(target, shape, steps, box)
    want = np.fromfile(model, np.int32).reshape(4, *shape)
    with h5py.File(target) as f:
        same(f["a"], want[steps][box])
        assert list(f["a"].dims[0][0]) == list(map(int, f["b"])) == list(range(4))[steps] and f["a"].fillvalue == -5
        for step in f["b"]:
            same(f["b"][step]["0"], want[int(step)])
`+script.String())
}
