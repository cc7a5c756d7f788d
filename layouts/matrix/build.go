package matrix

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/partition"
)

// A builder numbers labels as they first appear and collects the entries. It then puts the labels in their
// final order, and distributes the entries to the top blocks, which are built independently.
type builder struct {
	Settings
	opts  table.Options
	dtype dtype
	store store

	known   [2]dictionary
	knownMu sync.RWMutex // guards known
	taken   entryList

	sorters []sorter // one for each goroutine
	labels  [2]labels
	merged  atomic.Int64 // entries that were combined with an earlier one of their cell
	file    *hdf5.File
}

// fixedMemory is set aside from the memory limit for the program, libhdf5 and input batches.
// Slabs and sort buffers get their shares of the rest. What remains is for labels and garbage.
const (
	fixedMemory  = 96 << 20
	slabsShare   = 0.37
	buffersShare = 0.18
)

// The memory that one worker needs while building, and during the first pass over a file.
const (
	builderMemory  = 64 << 20
	surveyorMemory = 32 << 20
)

// workers returns the requested number of workers, or fewer if the memory limit cannot give each its
// bytes.
func (s *Settings) workers(opts table.Options, each int64) int {
	return min(cmp.Or(max(opts.Workers, 0), parallel.Default()), int(cmp.Or(s.Memory, defaultMemory)/each))
}

// checkName refuses a name that stands for another format, and gives the command that writes that format.
func checkName(target string) error {
	err := publish.CheckFormat(target, publish.HDF5)
	if err != nil && exportFormatOf(target) != "" {
		return fmt.Errorf("%w, as in m.h5, and then run: sheaf matrix export m.h5 %s", err, target)
	}
	return err
}

func newBuilder(ctx context.Context, target string, s Settings, opts table.Options) (*builder, error) {
	if err := cmp.Or(s.complete(), hdf5.Available(), checkName(target), publish.Check(opts.FS, target, opts.Replace)); err != nil {
		return nil, err
	}
	b := &builder{Settings: s, opts: opts, dtype: dtype(valueTypes[s.DType])}
	b.opts.Workers = s.workers(opts, builderMemory)
	b.known[byRow].clear(0)
	b.known[byCol].clear(0)
	b.budgetMemory(ctx, target, float64(s.Memory-fixedMemory)/entrySize)
	return b, nil
}

// budgetMemory divides room for the given number of entries between the store and the sorters.
func (b *builder) budgetMemory(ctx context.Context, target string, entries float64) {
	slab := min(1<<19, 1+int(entries/64))
	b.store.fsys = b.opts.FS
	b.store.beside, b.store.slabEntries, b.store.room = target, slab, int(entries*slabsShare)/slab
	each := sorter{ctx: ctx, store: &b.store, capacity: min(1<<30, 1+int(entries*buffersShare)/2/b.opts.Workers)}
	b.sorters = slices.Repeat([]sorter{each}, b.opts.Workers)
}

// forEach calls work for n items in parallel, each with its goroutine's sorter. It returns
// the error of the lowest item that fails.
func (b *builder) forEach(ctx context.Context, n int, work func(s *sorter, i int) error) error {
	return parallel.Ordered(ctx, n, len(b.sorters), func(worker, i int) error { return work(&b.sorters[worker], i) }, nil)
}

func (b *builder) whole() partition.Box {
	return partition.Whole([]int{b.labels[byRow].len(), b.labels[byCol].len()})
}

// finish orders the labels and writes the collected entries to target.
func (b *builder) finish(ctx context.Context, target string) error {
	b.labels, b.known = [2]labels{b.known[byRow].labels, b.known[byCol].labels}, [2]dictionary{}
	var order [2][]uint32
	if b.Order != "input" {
		mem.Collect()
		err := b.forEach(ctx, len(order), func(_ *sorter, axis int) error {
			order[axis] = b.labels[axis].sorted()
			return nil
		})
		if err != nil {
			return err
		}
	}
	blocks, err := b.distribute(ctx, b.taken, order)
	if err == nil && b.Order == "degree" {
		blocks, err = b.byDegree(ctx, blocks)
	}
	if err != nil {
		return err
	}
	err = publish.File(ctx, target, publish.Options{FS: b.opts.FS, Replace: b.opts.Replace, NoSync: b.opts.NoSync}, func(temporary string) (err error) {
		if b.file, err = hdf5.Create(temporary, hdf5.Style{FS: b.opts.FS}); err != nil {
			return err
		}
		return cmp.Or(b.write(ctx, blocks), b.file.Close())
	})
	if merged := b.merged.Load(); err == nil && merged > 0 {
		b.opts.Remarkf("merged %s by the policy %s; --duplicates chooses another", text.Counted(merged, "duplicate"), b.Duplicates)
	}
	return err
}
