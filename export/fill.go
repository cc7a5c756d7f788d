package export

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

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

// tileBytes is how much is read and then written. It is a huge page, and tiles end on its
// multiples in the file, so the page cache takes each in one piece.
const tileBytes = 2 << 20

// fill writes one rank's share of the arrays. Each share is a run of the file, so
// that ranks on a parallel file system do not contend for its stripes.
func fill(ctx context.Context, in *reader.File, file *storage.File, arrays []extent, rank, ranks int, m *progress) error {
	arrays = slices.SortedFunc(slices.Values(arrays), func(a, b extent) int { return cmp.Compare(a.Offset, b.Offset) })
	shareFrom, shareTo := shareStart(arrays, rank, ranks), shareStart(arrays, rank+1, ranks)
	var parts []part
	var tiles int
	for _, a := range arrays {
		p := part{extent: a, from: max(shareFrom, a.Offset), to: min(shareTo, a.Offset+a.Bytes())}
		if p.from >= p.to {
			continue
		}
		if err := cmp.Or(context.Cause(ctx), file.Allocate(p.from, p.to-p.from)); err != nil {
			return err
		}
		tiles += int((p.to-1)/tileBytes - p.from/tileBytes + 1)
		p.endTile = tiles
		parts = append(parts, p)
	}
	buffers := make([][]byte, parallel.Default())
	return parallel.Ordered(ctx, tiles, len(buffers), func(worker, tile int) error {
		p := parts[sort.Search(len(parts), func(i int) bool { return tile < parts[i].endTile })]
		from, to := p.tile(tile)
		data, err := p.readTile(ctx, in, &buffers[worker], from-p.Offset, to-p.Offset)
		if err != nil {
			return err
		}
		_, err = file.WriteAt(data, from)
		m.add(to - from)
		return err
	}, nil)
}

// A part is what a rank's share has of one array: the file's bytes from one offset up to another.
type part struct {
	extent
	from, to int64
	endTile  int // the number of tiles in this part and those before it
}

// tile returns where in the file one of the part's tiles begins and ends.
func (p part) tile(number int) (from, to int64) {
	start := ((p.to-1)/tileBytes - int64(p.endTile-1-number)) * tileBytes
	return max(start, p.from), min(start+tileBytes, p.to)
}

// readTile returns a dataset's bytes from one position up to another, in a buffer that it may grow.
// A cell in which two tiles meet is read for both.
func (a extent) readTile(ctx context.Context, in *reader.File, buffer *[]byte, from, to int64) ([]byte, error) {
	first, end, perRow := int(from)/a.Cell, (int(to)+a.Cell-1)/a.Cell, a.Box.Cells()
	*buffer = resize(*buffer, (end-first)*a.Cell)
	rest := *buffer
	for row := first / perRow; len(rest) > 0; row++ {
		for box := range partition.Between(a.Box.Count, first-row*perRow, end-row*perRow) {
			n := box.Cells() * a.Cell
			if err := a.Read(ctx, in, rest[:n], row, box); err != nil {
				return nil, err
			}
			rest = rest[n:]
		}
	}
	return (*buffer)[int(from)%a.Cell:][:to-from], nil
}
