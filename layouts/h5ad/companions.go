package h5ad

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/table"
)

// About so much of an array is held at a time: bytes of numbers, or cells of text.
const (
	streamBytes = 1 << 19
	streamCells = 1 << 15
)

// stream writes an array of the given shape in blocks. It calls fill for each row, in order.
func stream[T anndata.Number | bool](ctx context.Context, w *anndata.Writer, path string, shape []int, fill func(row int, cells []T)) {
	width := 1
	if len(shape) > 1 {
		width = shape[1]
	}
	a := w.Reserve(path, hdf5.Plan{Type: anndata.TypeOf[T](), Shape: shape})
	if a == nil {
		return
	}
	w.Err = cmp.Or(w.Err, a.Preallocate())
	step := 1 + streamBytes/a.Type.Stored()/max(width, 1)
	block, out := make([]T, min(step, shape[0])*width), a.NewWriter(0)
	for first := 0; first < shape[0] && width > 0 && w.Err == nil; first += step {
		n := min(step, shape[0]-first)
		for i := range n {
			fill(first+i, block[i*width:][:width])
		}
		_, err := out.Write(mem.Bytes(block[:n*width]))
		w.Err = cmp.Or(err, context.Cause(ctx))
	}
	w.Err = cmp.Or(w.Err, a.Close())
}

// eachSnapshot returns a function that gives the machine and the time of rising rows.
func (im *importer) eachSnapshot() func(row int) (*machineRows, int64) {
	machines := im.machines
	return func(row int) (*machineRows, int64) {
		for row >= machines[0].first+len(machines[0].times) {
			machines = machines[1:]
		}
		return machines[0], machines[0].times[row-machines[0].first]
	}
}

func (im *importer) writeObs(ctx context.Context) {
	w, shape := im.out, []int{im.rows}
	w.Frame("/obs", "_index", im.settings.Obs.Include)
	for _, name := range append([]string{"_index"}, im.settings.Obs.Include...) {
		path, next := "/obs/"+name, im.eachSnapshot()
		switch name {
		case "_index", "snapshot_id":
			im.writeTexts(ctx, path, (*machineRows).appendID)
		case "timestamp":
			im.writeTexts(ctx, path, func(_ *machineRows, to []byte, t int64) []byte { return appendTimestamp(to, t) })
		case "source":
			im.writeCategories(ctx, path, func(m *machineRows) string { return m.source })
		case "machine":
			im.writeCategories(ctx, path, func(m *machineRows) string { return m.id })
		case "snap_t":
			stream(ctx, w, path, shape, func(row int, cell []int64) { _, cell[0] = next(row) })
		case "has_waveform", "has_spectrum":
			i := slices.IndexFunc(im.raws, func(r *rawPlan) bool { return (r.family == Waveforms) == (name == "has_waveform") })
			stream(ctx, w, path, shape, func(row int, cell []bool) { cell[0] = i >= 0 && len(im.raws[i].inRow(row)) > 0 })
		}
	}
}

func appendTimestamp(to []byte, micros int64) []byte {
	return time.UnixMicro(micros).UTC().AppendFormat(to, "2006-01-02T15:04:05.000000Z")
}

func (im *importer) writeTexts(ctx context.Context, path string, text func(m *machineRows, to []byte, t int64) []byte) {
	w := im.out
	a := w.Reserve(path, hdf5.Plan{Type: hdf5.Type{Class: hdf5.Text}, Shape: []int{im.rows}})
	if a == nil {
		return
	}
	var texts hdf5.Cells
	next, out := im.eachSnapshot(), a.NewWriter(0)
	for first := 0; first < im.rows && w.Err == nil; first += streamCells {
		texts.Data, texts.Ends = texts.Data[:0], texts.Ends[:0]
		for row := first; row < min(im.rows, first+streamCells); row++ {
			m, t := next(row)
			texts.Data = text(m, texts.Data, t)
			texts.Ends = append(texts.Ends, int64(len(texts.Data)))
		}
		w.Err = cmp.Or(out.WriteCells(texts), context.Cause(ctx))
	}
	w.Err = cmp.Or(w.Err, a.Close())
}

func (im *importer) writeCategories(ctx context.Context, path string, label func(*machineRows) string) {
	var categories []string
	for _, m := range im.machines {
		if len(m.times) > 0 {
			categories = append(categories, label(m))
		}
	}
	slices.Sort(categories)
	categories = slices.Compact(categories)
	im.out.Categorical(path, categories, false)
	next, code := im.eachSnapshot(), 0
	stream(ctx, im.out, path+"/codes", []int{im.rows}, func(row int, cell []int32) {
		if m, _ := next(row); row == m.first {
			code, _ = slices.BinarySearch(categories, label(m))
		}
		cell[0] = int32(code)
	})
}

// writeCompanions writes the arrays that describe each capture. It must run before the lists are placed,
// which overwrites the times in the slots.
func (r *rawPlan) writeCompanions(ctx context.Context, w *anndata.Writer) {
	companion(ctx, w, r, "_lengths", 0, func(i int32, _ int) int32 { return r.slots[i].length })
	companion(ctx, w, r, "_positions", -1, func(_ int32, position int) int32 { return int32(position) })
	if r.wideSpeeds {
		writeSpeeds[float64](ctx, w, r)
	} else {
		writeSpeeds[float32](ctx, w, r)
	}
	companion(ctx, w, r, "_capture_t_known", false, func(i int32, _ int) bool { return r.slots[i].t != table.Missing })
	companion(ctx, w, r, "_capture_t", math.MinInt64, func(i int32, _ int) int64 {
		if r.slots[i].t == table.Missing {
			return r.slots[i].at
		}
		return r.slots[i].t
	})
}

func writeSpeeds[T float32 | float64](ctx context.Context, w *anndata.Writer, r *rawPlan) {
	speeds := mem.View[T](r.speeds)
	companion(ctx, w, r, "_speed_hz", T(math.NaN()), func(i int32, _ int) T { return speeds[i] })
}

// companion writes one array. value takes the index of a capture's slot, and its position in its snapshot.
func companion[T anndata.Number | bool](ctx context.Context, w *anndata.Writer, r *rawPlan, suffix string, absent T, value func(i int32, position int) T) {
	blank := slices.Repeat([]T{absent}, len(r.channels))
	stream(ctx, w, r.family.path()+suffix, []int{len(r.starts) - 1, len(r.channels)}, func(row int, cells []T) {
		copy(cells, blank)
		for position, i := range r.inRow(row) {
			cells[r.slots[i].channel] = value(i, position)
		}
	})
}
