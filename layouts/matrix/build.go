package matrix

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sheaf/sheaf/internal/cores"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/publish"
	"github.com/sheaf/sheaf/internal/sysmem"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/partition"
)

// A builder takes in entries with ids in the order of first sight. It then fixes the
// labels' order, and deals the entries out to the top blocks, each of which is built alone.
type builder struct {
	Settings
	opts  table.Options
	dtype dtype
	store store

	known   [2]dictionary
	looking sync.RWMutex // guards those
	taken   pile

	sorters []sorter // one for each goroutine
	labels  [2]labels
	file    *hdf5.File
}

// Of the limit on memory, so much is for the program, libhdf5 and the batches of the input.
// What the shares leave of the rest is for the labels and for garbage.
const (
	fixedMemory  = 96 << 20
	slabsShare   = 0.37
	buffersShare = 0.18
)

func newBuilder(ctx context.Context, target string, s Settings, opts table.Options) (*builder, error) {
	if err := cmp.Or(s.complete(), hdf5.Available(), publish.Check(target, opts.Replace)); err != nil {
		return nil, err
	}
	b := &builder{Settings: s, opts: opts, dtype: dtype(valueTypes[s.DType])}
	b.opts.Workers = min(cmp.Or(max(opts.Workers, 0), cores.Default()), int(s.Memory/(64<<20)))
	b.known[byRow].index(0)
	b.known[byCol].index(0)
	b.allot(ctx, target, float64(s.Memory-fixedMemory)/entrySize)
	return b, nil
}

// allot shares out memory for so many entries.
func (b *builder) allot(ctx context.Context, target string, entries float64) {
	slab := min(1<<19, 1+int(entries/64))
	b.store.beside, b.store.slabEntries, b.store.room = target, slab, int(entries*slabsShare)/slab
	each := sorter{ctx: ctx, store: &b.store, capacity: min(1<<30, 1+int(entries*buffersShare)/2/b.opts.Workers)}
	b.sorters = slices.Repeat([]sorter{each}, b.opts.Workers)
}

// share calls work for n items, and returns the error of the first that has one.
func (b *builder) share(n int, work func(s *sorter, i int) error) error {
	var next atomic.Int64
	var failed atomic.Bool
	var running sync.WaitGroup
	errs := make([]error, n)
	for k := range b.sorters {
		running.Go(func() {
			for !failed.Load() {
				i := int(next.Add(1) - 1)
				if i >= n {
					return
				} else if errs[i] = work(&b.sorters[k], i); errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	running.Wait()
	return cmp.Or(errs...)
}

func (b *builder) whole() partition.Box {
	return partition.Whole([]int{b.labels[byRow].len(), b.labels[byCol].len()})
}

// finish writes what has been taken in.
func (b *builder) finish(ctx context.Context, target string) error {
	b.labels, b.known = [2]labels{b.known[byRow].labels, b.known[byCol].labels}, [2]dictionary{}
	var order [2][]uint32
	if b.Order != "input" {
		_ = b.share(2, func(_ *sorter, axis int) error { order[axis] = b.labels[axis].sorted(); return nil })
	}
	blocks, err := b.deal(b.taken, order)
	if err == nil && b.Order == "degree" {
		blocks, err = b.dealByDegree(blocks)
	}
	if err != nil {
		return err
	}
	return publish.File(ctx, target, publish.Options{Replace: b.opts.Replace, NoSync: b.opts.NoSync}, func(temporary string) (err error) {
		if b.file, err = hdf5.Create(temporary, hdf5.Style{}); err != nil {
			return err
		}
		return cmp.Or(b.write(blocks), b.file.Close())
	})
}

// deal puts the labels in an order, if one is given, and returns the top blocks' entries.
func (b *builder) deal(all pile, order [2][]uint32) ([]pile, error) {
	defer sysmem.Tidy()
	var rename *[2][]uint32
	if order[byRow] != nil {
		rename = new([2][]uint32)
		for axis, ids := range order {
			b.labels[axis], rename[axis] = b.labels[axis].permuted(ids), make([]uint32, len(ids))
			for to, from := range ids {
				rename[axis][from] = uint32(to)
			}
		}
	}
	shares, dealt := make([]pile, len(b.sorters)), make([][]pile, len(b.sorters))
	for i := range shares {
		all.move(&shares[i], all.n/(len(shares)-i))
	}
	err := b.share(len(shares), func(s *sorter, i int) (err error) {
		dealt[i], err = s.split(shares[i], b.whole(), b.nest()[0], rename)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, more := range dealt[1:] {
		for i := range more {
			dealt[0][i].add(more[i])
		}
	}
	return dealt[0], nil
}

// dealByDegree deals again, once duplicates and zeros no longer count.
func (b *builder) dealByDegree(blocks []pile) ([]pile, error) {
	err := b.share(len(blocks), func(s *sorter, i int) (err error) {
		blocks[i], err = b.combine(s, blocks[i], b.block(b.whole(), 0, i).Box)
		return err
	})
	var all pile
	for _, block := range blocks {
		all.add(block)
	}
	degrees := [2][]uint32{make([]uint32, b.labels[byRow].len()), make([]uint32, b.labels[byCol].len())}
	err = cmp.Or(err, b.sorters[0].each(all, batchEntries, false, func(entries []entry) error {
		for _, e := range entries {
			degrees[byRow][e.id[byRow]]++
			degrees[byCol][e.id[byCol]]++
		}
		return nil
	}))
	if err != nil {
		return nil, err
	}
	var order [2][]uint32
	for axis, degree := range degrees {
		order[axis] = make([]uint32, len(degree))
		for id := range degree {
			order[axis][id] = uint32(id)
		}
		slices.SortFunc(order[axis], func(x, y uint32) int { return cmp.Or(cmp.Compare(degree[y], degree[x]), cmp.Compare(x, y)) })
	}
	return b.deal(all, order)
}

// combine uses up a pile, for one in row-major order that has no cell twice and no zero.
func (b *builder) combine(s *sorter, p pile, box partition.Box) (unique pile, err error) {
	if p.n == 0 {
		return p, nil
	}
	merge := b.dtype.combiner(b.Duplicates)
	var last entry // which may go on in the next batch
	begun, fits := false, true
	end := func(to []entry) []entry {
		if last.value, fits = b.dtype.fit(last.value); begun && !b.dtype.isZero(last.value) {
			return append(to, last)
		}
		return to
	}
	err = s.sort(p, box, []int{byRow, byCol}, func(entries []entry) error {
		out := entries[:0]
		for _, e := range entries {
			if begun && e.id == last.id {
				if last.value, fits = merge(last.value, e.value); !fits {
					return b.cellError(last)
				}
				continue
			}
			if out = end(out); !fits {
				return b.cellError(last)
			}
			last, begun = e, true
		}
		return b.store.keep(&unique, out)
	})
	if out := end(nil); err == nil && !fits {
		err = b.cellError(last)
	} else if err == nil {
		err = b.store.keep(&unique, out)
	}
	return unique, err
}

func (b *builder) cellError(e entry) error {
	cell := fmt.Sprintf("row %.100q, column %.100q", b.labels[byRow].at(int(e.id[byRow])), b.labels[byCol].at(int(e.id[byCol])))
	if b.Duplicates == "error" {
		return fmt.Errorf("%s: the cell has more than one entry", cell)
	}
	return fmt.Errorf("%s: the sum of its entries does not fit %v", cell, b.dtype)
}
