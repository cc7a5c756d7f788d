package h5ad

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5ad/internal/feature"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/table"
)

const (
	// blockCells bounds a block's part of X and of the index. Samples are never held by the block.
	blockCells = 1 << 19
	// By default a block has blockRows snapshots, or fewer so that each worker gets blocksEach.
	blockRows, blocksEach = 512, 8
)

// numpyNaN is the NaN that NumPy writes. Unlike Go's, it keeps its bits on the way through float32.
var numpyNaN = fit.NaN.Float()

// A familyPlan is the groups of one family. Their Columns are columns of X.
type familyPlan struct {
	store    *rawStore
	channels []int
	groups   []*feature.Group // by channel
}

func (e *featureEdit) plan() (plans []familyPlan) {
	var columns []feature.Column
	var at []int
	for i, p := range e.planned {
		if p.computed != nil {
			columns, at = append(columns, *p.computed), append(at, i)
		}
	}
	for _, g := range feature.NewPlan(columns) {
		store := e.file.raw[Waveforms]
		if g.Channel.Spectrum {
			store = e.file.raw[Spectra]
		}
		if len(plans) == 0 || plans[len(plans)-1].store != store {
			plans = append(plans, familyPlan{store: store, groups: make([]*feature.Group, len(store.channels))})
		}
		for i, column := range g.Columns {
			g.Columns[i] = at[column]
		}
		p := &plans[len(plans)-1]
		p.channels, p.groups[g.Channel.Index] = append(p.channels, g.Channel.Index), &g
	}
	return plans
}

// run gives each block of X to store, in any order and from several goroutines. The error
// is always that of the first bad cell.
func (e *featureEdit) run(ctx context.Context, opts table.Options, store func(first int, b *block) error) error {
	rows, width := e.file.Rows, len(e.planned)
	e.change.Features = width
	if width == 0 {
		return nil
	}
	workers := cmp.Or(max(opts.Workers, 0), parallel.Default())
	widest := max(width, len(e.old.Index), len(e.file.Channels[Waveforms]), len(e.file.Channels[Spectra]))
	step := max(1, min(cmp.Or(e.settings.BlockRows, min(blockRows, rows/(workers*blocksEach))), blockCells/widest))
	plans := e.plan()

	blocks := make([]*block, workers)
	for i := range blocks {
		blocks[i] = &block{featureEdit: e, plans: plans}
	}
	advance := opts.Counter(rows)
	err := parallel.Ordered(ctx, (rows+step-1)/step, workers, func(worker, i int) error {
		first := i * step
		count := min(step, rows-first)
		if err := blocks[worker].fill(ctx, first, count); err != nil {
			return err
		}
		defer advance(count)
		return store(first, blocks[worker])
	}, nil)
	for _, b := range blocks {
		e.change.FailedCells += b.failed
		b.close()
	}
	if err == nil && e.change.FailedCells > 0 {
		opts.Remarkf("NaN stands in %s that could not be computed from a capture; on_error: error names the first", text.Counted(e.change.FailedCells, "cell"))
	}
	return err
}

// A block is one goroutine's rows of X, and all that it needs to fill them.
type block struct {
	*featureEdit
	plans     []familyPlan
	readers   []*captureReader // one for each plan
	workspace feature.Workspace

	cells, kept []float64
	narrowed    []float32

	failed    int64
	firstCell int // with a fault, under on_error: error
	fault     feature.Fault
}

// close frees the readers' chunks, which a File that stays open would collect with every Compute.
func (b *block) close() {
	for _, r := range b.readers {
		_ = r.data.Close() // it has only been read
	}
}

func (b *block) fill(ctx context.Context, first, count int) (err error) {
	width := len(b.planned)
	b.cells, b.fault = slices.Grow(b.cells[:0], count*width)[:count*width], 0
	for i := range b.cells {
		b.cells[i] = numpyNaN
	}
	if err = cmp.Or(context.Cause(ctx), b.keep(first, count)); err != nil {
		return err
	}
	for i, p := range b.plans {
		if i == len(b.readers) {
			reader, err := p.store.newReader()
			if err != nil {
				return err
			}
			b.readers = append(b.readers, reader)
		}
		if err = b.readers[i].load(first, count); err == nil {
			err = b.compute(ctx, &p, b.readers[i])
		}
		if err != nil {
			return err
		}
	}
	if b.settings.FeaturePolicy.OnError == "error" {
		return b.firstFault(first, count)
	}
	return nil
}

// keep copies the columns that stay.
func (b *block) keep(first, count int) (err error) {
	if !slices.ContainsFunc(b.planned, func(p plannedColumn) bool { return p.computed == nil }) {
		return nil
	} else if b.kept, err = anndata.ReadRows(b.file.x, first, count, b.kept); err != nil {
		return b.file.broken(err)
	}
	narrow := b.narrow()
	for row := range count {
		old := b.kept[row*b.file.Columns:]
		for column, p := range b.planned {
			if p.computed != nil {
				continue
			}
			value := old[p.old]
			if narrow && !math.IsInf(value, 0) && math.IsInf(float64(float32(value)), 0) {
				return errorf(ErrFeature, "%s is %g in row %d, which float32 cannot hold", p.id, value, first+row)
			}
			b.cells[row*len(b.planned)+column] = value
		}
	}
	return nil
}

func (b *block) compute(ctx context.Context, p *familyPlan, reader *captureReader) error {
	narrow := b.narrow()
	return reader.each(p.channels, func(row, channel int, s samples) error {
		g, wide := p.groups[channel], s.f64
		if s.f32 != nil {
			wide = b.workspace.Widen(s.f32)
		}
		for i, r := range b.workspace.Run(g, wide, reader.speed(row, channel)) {
			if narrow {
				r.Value = float64(float32(r.Value))
			}
			if math.IsInf(r.Value, 0) {
				r.Fault = feature.NotFinite
			}
			if cell := row*len(b.planned) + g.Columns[i]; r.Fault == 0 {
				b.cells[cell] = r.Value
			} else {
				b.note(cell, r.Fault)
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return nil
	})
}

func (b *block) note(cell int, fault feature.Fault) {
	b.failed++
	if b.fault == 0 || cell < b.firstCell {
		b.firstCell, b.fault = cell, fault
	}
}

// firstFault adds the captures that a snapshot lacks of its own machine, and returns the block's first fault.
func (b *block) firstFault(first, count int) error {
	// obs need not have the columns source and machine, but the id always begins with them.
	ids, err := b.file.texts("/obs/snapshot_id", first, count)
	if err != nil {
		return b.file.broken(err)
	}
	for i, p := range b.plans {
		for _, channel := range p.channels {
			g := p.groups[channel]
			owner := g.Channel.Source + "/" + g.Channel.Machine + "/"
			for row, id := range ids {
				if _, _, present := b.readers[i].span(row, channel); !present && id[:strings.LastIndexByte(id, '/')+1] == owner {
					b.note(row*len(b.planned)+slices.Min(g.Columns), feature.Absent)
				}
			}
		}
	}
	if b.fault == 0 {
		return nil
	}
	row, column := b.firstCell/len(b.planned), b.firstCell%len(b.planned)
	return errorf(ErrFeature, "%s cannot be computed for %s: %v (on_error: nan leaves a gap instead)", b.planned[column].id, ids[row], b.fault)
}
