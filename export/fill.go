package export

import (
	"cmp"
	"context"
	"iter"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// maxWorkers keeps the buffers of a large machine within the bound on memory.
const maxWorkers = 32

func workers() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

// A freeList keeps the workers' buffers between their tasks. Unlike a sync.Pool it drops none, so
// an export allocates at most one for each worker.
type freeList[T any] chan *T

func newFreeList[T any]() freeList[T] {
	list := make(freeList[T], workers())
	for range cap(list) {
		list <- new(T)
	}
	return list
}

func (l freeList[T]) get() *T  { return <-l }
func (l freeList[T]) put(b *T) { l <- b }

// minDirectBytes is the size from which an array is filled from outside the library.
const minDirectBytes = 256 << 10

// An extent is an array and the place in the file that is set aside for it.
type extent struct {
	*plan.Array
	Offset int64
}

// A contiguous store only sets space aside. Once the library has closed the file,
// [fill] writes there without it, from any number of threads and hosts.
type contiguous struct {
	out    *hdf5.File
	placed []extent
}

func (c *contiguous) add(_ context.Context, v *plan.Variable, a *plan.Array) (bool, error) {
	if a.Bytes() < minDirectBytes {
		return false, nil
	}
	d, err := c.out.CreateDataset(a.Path, a.Shape(), fillOf(v, a), hdf5.Storage{Allocate: true})
	if err != nil {
		return false, err
	}
	offset, err := d.Offset()
	c.placed = append(c.placed, extent{a, offset})
	return true, cmp.Or(err, d.Close())
}

func (*contiguous) wait() error { return nil }

// pageBytes is the largest page of a host's cache. A client of a shared file system writes
// back whole pages, so two ranks that wrote to one page would undo each other's bytes.
const pageBytes = 64 << 10

// shareStart returns the offset in the file at which a rank's share begins, and so where
// the share before it ends. It is the start of a page. The arrays are in the file's order.
func shareStart(arrays []extent, rank, ranks int) int64 {
	if rank == ranks {
		return math.MaxInt64
	}
	var total int
	for _, a := range arrays {
		total += int(a.Bytes())
	}
	before, _ := partition.Split(total, ranks, rank)
	for _, a := range arrays {
		if int64(before) < a.Bytes() {
			return (a.Offset + int64(before)) / pageBytes * pageBytes
		}
		before -= int(a.Bytes())
	}
	return math.MaxInt64
}

// fill writes one rank's share of the arrays. Each share is a run of the file, so
// that ranks on a parallel file system do not contend for its stripes.
func fill(ctx context.Context, in *reader.File, file *storage.File, arrays []extent, rank, ranks int, m *progress) error {
	arrays = slices.SortedFunc(slices.Values(arrays), func(a, b extent) int { return cmp.Compare(a.Offset, b.Offset) })
	shareFrom, shareTo := shareStart(arrays, rank, ranks), shareStart(arrays, rank+1, ranks)
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(workers())
	buffers := newFreeList[[]byte]()
	for _, a := range arrays {
		first, end := max(shareFrom-a.Offset, 0), min(shareTo-a.Offset, a.Bytes())
		if first >= end {
			continue
		}
		if err := file.Allocate(a.Offset+first, end-first); err != nil {
			return cmp.Or(err, group.Wait())
		}
		for s := range slabsWithin(a.Array, first, end) {
			if working.Err() != nil {
				return cmp.Or(group.Wait(), context.Cause(ctx))
			}
			group.Go(func() error {
				buffer := buffers.get()
				defer buffers.put(buffer)
				*buffer = resize(*buffer, int(s.end-s.start))
				if err := a.Read(working, in, *buffer, s.row, s.box); err != nil {
					return err
				}
				// A slab in which two shares meet is read by both ranks, and each writes its own part.
				from, to := max(s.start, first), min(s.end, end)
				_, err := file.WriteAt((*buffer)[from-s.start:to-s.start], a.Offset+from)
				m.add(to - from)
				return err
			})
		}
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}

// A slab is a box of one row of a dataset, and the dataset's bytes from start up to end.
type slab struct {
	row        int
	box        partition.Box
	start, end int64
}

// slabsWithin yields the slabs that have some of a dataset's bytes from first up to end.
func slabsWithin(a *plan.Array, first, end int64) iter.Seq[slab] {
	return func(yield func(slab) bool) {
		for row := int(first / a.StepBytes()); row < len(a.Steps); row++ {
			at := int64(row) * a.StepBytes()
			for box := range a.Slabs() {
				s := slab{row, box, at, at + int64(box.Cells()*a.Cell)}
				if s.start >= end || s.end > first && !yield(s) {
					return
				}
				at = s.end
			}
		}
	}
}
