package matrix

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/internal/rows"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/partition"
)

// bandEntries is about how many an export holds at a time.
const bandEntries = 1 << 21

// exportFormats has what the name of an export may stand for.
var exportFormats = map[string][]publish.Format{
	"tsv": {publish.TSV, publish.Text}, "csv": {publish.CSV, publish.Text}, "mtx": {publish.MatrixMarket, publish.Text},
	"h5ad": {publish.AnnData, publish.HDF5}, "parquet": {publish.Parquet},
}

// exportFormatOf returns the format of export that a name stands for, or "".
func exportFormatOf(name string) string {
	for format, names := range exportFormats {
		if publish.StreamFormat(name) == names[0] {
			return format
		}
	}
	return ""
}

// Export writes the matrix in a format: tsv, csv, mtx or parquet, as [Import] reads them, or h5ad.
// With none it goes by the target's extension. Text is gzipped if the name ends in .gz. Entries are in
// row-major order. Unless the labels are the numbers from 1, NAME.mtx gets them in NAME_rows.txt and
// NAME_cols.txt, where Import finds them.
func (m *Matrix[T]) Export(ctx context.Context, target, format string, opts table.Options) error {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(target), ".gz"))
	format = cmp.Or(format, exportFormatOf(target), strings.TrimPrefix(extension, "."), "tsv")
	if err := choose("format", &format, "tsv", "csv", "mtx", "h5ad", "parquet"); err != nil {
		return fmt.Errorf("%s: %w", target, err)
	} else if paths.PartOf(storage.OS, m.path, target) {
		return fmt.Errorf("%s is the matrix itself", target)
	}
	check := publish.CheckStream
	if format == "h5ad" || format == "parquet" {
		check = publish.CheckFormat
	}
	if err := check(target, exportFormats[format]...); err != nil {
		return err
	}
	how := publish.Options{Replace: opts.Replace, NoSync: opts.NoSync}
	switch format {
	case "parquet":
		return m.saveParquet(ctx, target, opts)
	case "mtx":
		return m.saveMarket(ctx, target, opts)
	case "h5ad":
		return publish.File(ctx, target, how, func(temporary string) error {
			f, err := hdf5.Create(temporary, hdf5.Style{Earliest: true})
			if err != nil {
				return err
			}
			return cmp.Or(m.writeH5AD(ctx, f, opts), f.Close())
		})
	}
	return publish.Stream(ctx, target, how, func(w io.Writer) error { return m.WriteText(ctx, w, format, opts) })
}

// saveParquet writes the columns row, col and value.
func (m *Matrix[T]) saveParquet(ctx context.Context, target string, opts table.Options) error {
	columns := textTriples(bpindex.Type(m.dtype)).Columns
	return rows.Save(ctx, target, columns, rows.Format{Parquet: true, KeepNaN: true}, opts, func(w *rows.Writer) error {
		counts, unused, err := m.count(ctx)
		if err != nil {
			return err
		}
		remarkOnUnused(opts, unused)
		return m.inOrder(ctx, counts, opts, func(entries []entry) error {
			var texts [2]table.Values
			for axis, a := range []*Axis{m.Rows(), m.Cols()} {
				for _, e := range entries {
					texts[axis].Data = append(texts[axis].Data, a.labels.at(int(e.id[axis]))...)
					texts[axis].EndRow()
				}
			}
			values := make([]byte, len(entries)*m.dtype.size())
			m.dtype.putAll(values, entries)
			return w.Write(texts[byRow], texts[byCol], table.Values{Data: values})
		})
	})
}

func remarkOnUnused(opts table.Options, unused int) {
	if unused > 0 {
		opts.Remarkf("triples leave out the labels that have no entry, of which there are %d", unused)
	}
}

// inOrder visits all entries in row-major order, a band of rows at a time. Their ids are this view's.
func (m *Matrix[T]) inOrder(ctx context.Context, counts []int, opts table.Options, visit func([]entry) error) error {
	var s sorter
	var band []entry
	advance := opts.Counter(int(m.nnz))
	for first, end := 0, 0; first < len(counts); first = end {
		for n := 0; end < len(counts) && n < bandEntries; end++ {
			n += counts[end]
		}
		band = band[:0]
		err := m.scan(ctx, m.stored(idSet{first: first, end: end}, m.Cols().all()), func(e entry) {
			band = append(band, entry{[2]uint32{e.id[m.down], e.id[1-m.down]}, e.value})
		})
		if err != nil {
			return err
		}
		// Each row's entries have come in order.
		sorted := s.buffer(0, len(band))
		s.order(sorted, band, byRow, partition.Box{Start: []int{first}, Count: []int{end - first}})
		for entries := range slices.Chunk(sorted, batchEntries) {
			if err := visit(entries); err != nil {
				return err
			}
		}
		advance(len(band))
	}
	return nil
}

// count returns the entries in each row, and the number of labels that have none.
func (m *Matrix[T]) count(ctx context.Context) (counts []int, unused int, err error) {
	counts = make([]int, m.Rows().Len())
	used := make([]bool, m.Cols().Len())
	unused = len(counts) + len(used)
	err = m.scanAll(ctx, func(e entry) {
		counts[e.id[m.down]]++
		if counts[e.id[m.down]] == 1 {
			unused--
		}
		if !used[e.id[1-m.down]] {
			used[e.id[1-m.down]], unused = true, unused-1
		}
	})
	return counts, unused, err
}

// WriteText is Export to a stream, for the formats of text.
func (m *Matrix[T]) WriteText(ctx context.Context, w io.Writer, format string, opts table.Options) error {
	if err := choose("format", &format, "tsv", "csv", "mtx"); err != nil {
		return err
	} else if format == "mtx" && m.needsLabelFiles() {
		opts.Remarkf("the labels are left out, and rows and columns are numbered from 1: an export to a file writes the labels beside it")
	}
	return m.writeText(ctx, w, format, opts)
}

func (m *Matrix[T]) writeText(ctx context.Context, w io.Writer, format string, opts table.Options) error {
	counts, unused, err := m.count(ctx)
	if err != nil {
		return err
	}
	rows, cols := &m.Rows().labels, &m.Cols().labels
	var b []byte
	begin := func(row, col int) {
		b = append(append(append(append(b, rows.at(row)...), '\t'), cols.at(col)...), '\t')
	}
	switch format {
	case "csv":
		b = []byte("row,col,value\n")
		guard := text.GuardFormulas.Unless(opts.NoGuard)
		begin = func(row, col int) { b = csv.AppendCell(csv.AppendCell(b, rows.at(row), guard), cols.at(col), guard) }
	case "mtx":
		field := map[bool]string{true: "integer", false: "real"}[m.dtype.integer()]
		b = fmt.Appendf(nil, "%s matrix coordinate %s general\n%d %d %d\n", marketBanner, field, rows.len(), cols.len(), m.nnz)
		begin = func(row, col int) {
			b = append(strconv.AppendInt(append(strconv.AppendInt(b, int64(row+1), 10), ' '), int64(col+1), 10), ' ')
		}
	default:
		if bytes.ContainsAny(rows.text, "\t\r\n") || bytes.ContainsAny(cols.text, "\t\r\n") {
			return fmt.Errorf("%s: a label has a tab or a line break, which TSV cannot hold: export to CSV", m.path)
		}
	}
	if format != "mtx" {
		remarkOnUnused(opts, unused)
	}
	err = m.inOrder(ctx, counts, opts, func(entries []entry) error {
		for _, e := range entries {
			begin(int(e.id[byRow]), int(e.id[byCol]))
			if m.dtype.integer() {
				b = strconv.AppendInt(b, int64(e.value), 10)
			} else if x := math.Float64frombits(e.value); math.IsInf(x, 1) && format == "mtx" {
				b = append(b, "Inf"...) // SciPy refuses a plus sign
			} else {
				b = text.AppendFloat(b, x, 8*m.dtype.size())
			}
			// This goes by bytes and not by entries, since each repeats labels of any length.
			b = append(b, '\n')
			if len(b) >= columnBytes {
				if _, err := w.Write(b); err != nil || ctx.Err() != nil {
					return cmp.Or(err, context.Cause(ctx))
				}
				b = b[:0]
			}
		}
		return nil
	})
	if err == nil {
		_, err = w.Write(b)
	}
	return err
}

// writeH5AD writes X as CSR, with the labels as the names of obs and var.
func (m *Matrix[T]) writeH5AD(ctx context.Context, f *hdf5.File, opts table.Options) error {
	counts, _, err := m.count(ctx)
	if err != nil {
		return err
	}
	w := anndata.NewWriter(f)
	w.Root()
	for i, a := range []*Axis{m.Rows(), m.Cols()} {
		frame := [2]string{"/obs", "/var"}[i]
		w.Frame(frame, "_index", nil)
		w.Texts(frame+"/_index", table.Values{Data: a.labels.text, Ends: mem.View[int64](mem.Bytes(a.labels.offsets[1:]))})
	}
	w.Group("/X", "csr_matrix", "0.1.0")
	if err := cmp.Or(w.Err, f.SetAttribute("/X", "shape", []int64{int64(m.Rows().Len()), int64(m.Cols().Len())})); err != nil {
		return err
	}
	index := hdf5.Type{Class: hdf5.Signed, Size: 4}
	if max(m.nnz, int64(m.Rows().Len()), int64(m.Cols().Len())) >= 1<<31 {
		index.Size = 8
	}
	out := builder{file: f}
	pointers, sum := out.newArrayWriter("/X/indptr", index, len(counts)+1), 0
	putUnsigned(pointers.next(index.Size), 0)
	for _, n := range counts {
		sum += n
		putUnsigned(pointers.next(index.Size), uint64(sum))
	}
	indices, data := out.newArrayWriter("/X/indices", index, sum), out.newArrayWriter("/X/data", m.dtype.stored(), sum)
	err = m.inOrder(ctx, counts, opts, func(entries []entry) error {
		for _, e := range entries {
			putUnsigned(indices.next(index.Size), uint64(e.id[byCol]))
		}
		m.dtype.putAll(data.next(m.dtype.size()*len(entries)), entries)
		return cmp.Or(indices.err, data.err)
	})
	return cmp.Or(err, pointers.close(), indices.close(), data.close())
}
