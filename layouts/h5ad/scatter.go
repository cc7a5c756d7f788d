package h5ad

import (
	"cmp"
	"context"
	"slices"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/internal/scratch"
	"github.com/sheaf/sheaf/layouts/table"
)

const (
	// chunkSamples is small, because reading one capture decodes every chunk that it touches.
	chunkSamples = 1 << 16
	gatherBytes  = 1 << 20
)

// writeLists writes a family's samples and then its edges, and lets go of its slots.
func (im *importer) writeLists(ctx context.Context, r *rawPlan) error {
	opts, before, all := im.withoutProgress(), im.done, int64(0)
	for _, other := range im.raws {
		all += int64(other.captures.Rows())
	}
	im.done += int64(len(r.slots))
	if im.opts.Progress != nil {
		opts.Progress = func(done, _ int64) { im.opts.Progress(before+done, all) }
	}
	err := im.writeRagged(ctx, r, r.family.path(), r.samples, im.filters(), opts)
	for i := 0; i < len(r.tacho) && r.family == Waveforms && err == nil; i++ {
		if err = r.measure(ctx, r.tacho[i], im.withoutProgress()); err == nil {
			err = im.writeRagged(ctx, r, r.family.path()+tachoTables[i], r.tacho[i], hdf5.Filters{}, im.withoutProgress())
		}
	}
	r.slots, r.order = nil, nil
	return err
}

func (im *importer) filters() hdf5.Filters {
	switch output := im.settings.Output; output.RawCompression {
	case "gzip":
		return hdf5.Filters{Shuffle: true, Gzip: output.RawCompressionLevel}
	case "lzf":
		return hdf5.Filters{Shuffle: true, LZF: true}
	}
	return hdf5.Filters{}
}

// measure gives the slots the lengths of a table's lists. With no table those are empty.
func (r *rawPlan) measure(ctx context.Context, lists *table.Table, opts table.Options) error {
	if lists == nil {
		for i := range r.slots {
			r.slots[i].length = 0
		}
		return nil
	}
	return withKind(ErrSourceAccess, table.Scan(ctx, lists, opts, func(_ *struct{}, b *table.Batch) error {
		for i := range b.Rows {
			r.slots[b.First+i].length = int32(len(b.Columns[0].Row(i)) / 4)
		}
		return nil
	}, nil))
}

func (im *importer) writeRagged(ctx context.Context, r *rawPlan, path string, lists *table.Table, filters hdf5.Filters, opts table.Options) error {
	w, total := im.out, int64(0)
	plan := hdf5.Plan{Type: anndata.TypeOf[float32]()}
	w.Ragged(path, im.rows, plan.Type)
	stream(ctx, w, path+anndata.RowOffsets, []int{im.rows + 1}, func(row int, cell []int64) { cell[0] = int64(r.starts[row]) })
	stream(ctx, w, path+anndata.ListOffsets, []int{len(r.order) + 1}, func(k int, cell []int64) {
		cell[0] = total
		if k < len(r.order) {
			s := &r.slots[r.order[k]]
			s.at, total = total, total+int64(s.length)
		}
	})
	plan.Shape = []int{int(total)}
	if total > 0 && filters != (hdf5.Filters{}) {
		plan.Chunk, plan.Filters = int(min(total, chunkSamples)), filters
	}
	a := w.Reserve(path+anndata.RaggedData, plan)
	if a == nil || total == 0 {
		return w.Err
	}
	opts.Workers = im.workersFor(lists)
	if plan.Chunk > 0 {
		return im.compress(ctx, r, lists, a, opts)
	} else if err := a.Preallocate(); err != nil {
		return err
	}
	return im.scatter(ctx, r, lists, a, opts)
}

// workersFor returns how many workers can each hold a part within block_size_mib.
func (im *importer) workersFor(lists *table.Table) int {
	part := 1 + 4*lists.Columns[0].Total/int64(len(lists.Parts))
	room := int64(im.settings.BlockSizeMiB) << 20 / part
	// A scan has one part more under way than it has workers.
	return int(max(1, min(room-1, int64(cmp.Or(im.opts.Workers, parallel.Default())))))
}

// compress first puts the samples in order in a scratch file, since a chunk is written once and whole.
func (im *importer) compress(ctx context.Context, r *rawPlan, lists *table.Table, a *hdf5.Array, opts table.Options) error {
	ordered, err := scratch.New(storage.OS, im.folder)
	if err != nil {
		return err
	}
	defer ordered.Close()
	if err := im.scatter(ctx, r, lists, ordered, opts); err != nil {
		return err
	}
	out := a.NewWriter(0)
	size, buffer := 4*int64(a.Rows()), make([]byte, 4*a.Chunk)
	for at := int64(0); at < size && err == nil; at += int64(len(buffer)) {
		chunk := buffer[:min(int64(len(buffer)), size-at)]
		if _, err = ordered.ReadAt(chunk, at); err == nil {
			_, err = out.Write(chunk)
		}
		err = cmp.Or(err, context.Cause(ctx))
	}
	return cmp.Or(err, out.Close())
}

// A gatherBuffer is one worker's memory.
type gatherBuffer struct {
	rows   []int
	joined []byte
}

// scatter writes each list to its place.
func (im *importer) scatter(ctx context.Context, r *rawPlan, lists *table.Table, to target, opts table.Options) error {
	half := int64(im.settings.BlockSizeMiB) << 19
	b := r.newBins(lists, to, binBytes, half)
	if b != nil { // a worker then holds a bin twice
		opts.Workers = max(1, min(opts.Workers, int(half/(2*binBytes))))
	}
	return r.scatterBy(ctx, lists, to, b, opts)
}

// scatterBy uses the bins, if there are any. Otherwise the lists of a part that are neighbours in the target go in one write.
func (r *rawPlan) scatterBy(ctx context.Context, lists *table.Table, to target, through *bins, opts table.Options) error {
	return withKind(ErrSourceAccess, table.Scan(ctx, lists, opts, func(g *gatherBuffer, b *table.Batch) error {
		slots, values := r.slots[b.First:][:b.Rows], &b.Columns[0]
		g.rows = g.rows[:0]
		for i, s := range slots {
			if n := len(values.Row(i)) / 4; n != int(s.length) {
				return errorf(ErrContract, "row %d of the table %s has %d values, and should have %d", b.First+i, lists.Name, n, s.length)
			} else if s.row >= 0 && n > 0 {
				g.rows = append(g.rows, i)
			}
		}
		if through != nil {
			for _, i := range g.rows {
				if err := through.put(g, b.First+i, values.Row(i)); err != nil {
					return withKind(ErrSerialization, err)
				}
			}
			return nil
		}
		slices.SortFunc(g.rows, func(a, b int) int { return cmp.Compare(slots[a].at, slots[b].at) })
		for rows := g.rows; len(rows) > 0; {
			data, n := g.join(slots, values, rows)
			if _, err := to.WriteAt(data, 4*slots[rows[0]].at); err != nil {
				return withKind(ErrSerialization, err)
			}
			rows = rows[n:]
		}
		return nil
	}, nil))
}

// join returns the bytes of the first n rows, where n is the number that are contiguous in the file. It
// copies them only if they are not contiguous in the part too.
func (g *gatherBuffer) join(slots []slot, values *table.Values, rows []int) (data []byte, n int) {
	size, straight := len(values.Row(rows[0])), true
	for n = 1; n < len(rows) && slots[rows[n]].at == slots[rows[0]].at+int64(size/4); n++ {
		next, more := rows[n] == rows[n-1]+1, len(values.Row(rows[n]))
		if (!straight || !next) && size+more > gatherBytes {
			break
		}
		size, straight = size+more, straight && next
	}
	if straight {
		end := values.Ends[rows[n-1]]
		return values.Data[end-int64(size) : end], n
	}
	g.joined = g.joined[:0]
	for _, row := range rows[:n] {
		g.joined = append(g.joined, values.Row(row)...)
	}
	return g.joined, n
}
