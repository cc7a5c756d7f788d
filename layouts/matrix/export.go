package matrix

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/internal/anndata"
	"github.com/sheaf/sheaf/internal/csvfile"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/paths"
	"github.com/sheaf/sheaf/internal/publish"
	"github.com/sheaf/sheaf/internal/raw"
	"github.com/sheaf/sheaf/internal/vfs"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/partition"
)

// bandEntries is about how many an export holds at a time.
const bandEntries = 1 << 21

// Export writes the matrix in a format: tsv, csv or mtx, as [Import] reads them, or h5ad.
// With none it goes by the target's extension. Entries are in row-major order.
func (m *Matrix[T]) Export(ctx context.Context, target, format string, opts table.Options) error {
	format = cmp.Or(format, strings.TrimPrefix(strings.ToLower(filepath.Ext(target)), "."), "tsv")
	if err := choose("format", &format, "tsv", "csv", "mtx", "h5ad"); err != nil {
		return fmt.Errorf("%s: %w", target, err)
	} else if paths.PartOf(m.path, target) {
		return fmt.Errorf("%s is the matrix itself", target)
	}
	return publish.File(ctx, target, publish.Options{Replace: opts.Replace, NoSync: opts.NoSync}, func(temporary string) error {
		if format == "h5ad" {
			f, err := hdf5.Create(temporary, hdf5.Style{Earliest: true})
			if err != nil {
				return err
			}
			return cmp.Or(m.writeH5AD(ctx, f, opts), f.Close())
		}
		f, err := vfs.Open(temporary)
		if err != nil {
			return err
		}
		return cmp.Or(m.WriteText(ctx, io.NewOffsetWriter(f, 0), format, opts), f.Close())
	})
}

// inOrder visits all entries in row-major order, a band of rows at a time. Their ids are this view's.
func (m *Matrix[T]) inOrder(ctx context.Context, counts []int, opts table.Options, visit func([]entry) error) error {
	var s sorter
	var band []entry
	var done int64
	for first, end := 0, 0; first < len(counts); first = end {
		for n := 0; end < len(counts) && n < bandEntries; end++ {
			n += counts[end]
		}
		band = band[:0]
		err := m.scan(ctx, m.stored(choice{first: first, end: end}, m.Cols().all()), func(e entry) {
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
		if done += int64(len(band)); opts.Progress != nil {
			opts.Progress(done, m.nnz)
		}
	}
	return nil
}

// count returns the entries in each row, and the number of labels that have none.
func (m *Matrix[T]) count(ctx context.Context) (counts []int, unused int, err error) {
	counts = make([]int, m.Rows().Len())
	used, total := make([]bool, m.Cols().Len()), int64(0)
	unused = len(counts) + len(used)
	err = m.scan(ctx, m.everything(), func(e entry) {
		if counts[e.id[m.down]]++; counts[e.id[m.down]] == 1 {
			unused--
		}
		if total++; !used[e.id[1-m.down]] {
			used[e.id[1-m.down]], unused = true, unused-1
		}
	})
	if err == nil && total != m.nnz {
		err = m.damaged("it has %d entries, and claims %d", total, m.nnz)
	}
	return counts, unused, err
}

// AppendValue appends the fewest digits that give a value back in the matrix's dtype.
func (m *Matrix[T]) AppendValue(b []byte, value T) []byte {
	if n, integer := any(value).(int64); integer {
		return strconv.AppendInt(b, n, 10)
	}
	x, form, bits, exact := float64(value), byte('f'), 64, float64(1<<53)
	if m.settings.DType == "float32" && float64(float32(x)) == x {
		bits, exact = 32, 1<<24
	}
	// Zeros that only fill a large number up would pass for its digits.
	if size := max(x, -x); size != 0 && size < 1e-6 || size > exact {
		form = 'e'
	}
	return strconv.AppendFloat(b, x, form, -1, bits)
}

// WriteText is Export to a stream, for the formats of text.
func (m *Matrix[T]) WriteText(ctx context.Context, w io.Writer, format string, opts table.Options) error {
	if err := choose("format", &format, "tsv", "csv", "mtx"); err != nil {
		return err
	}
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
		begin = func(row, col int) { b = csvfile.AppendText(csvfile.AppendText(b, rows.at(row)), cols.at(col)) }
	case "mtx":
		field := map[bool]string{true: "integer", false: "real"}[m.dtype.integer()]
		b = fmt.Appendf(nil, "%s matrix coordinate %s general\n%d %d %d\n", marketBanner, field, rows.len(), cols.len(), m.nnz)
		begin = func(row, col int) {
			b = append(strconv.AppendInt(append(strconv.AppendInt(b, int64(row+1), 10), ' '), int64(col+1), 10), ' ')
		}
		if !rows.areNumbers() || !cols.areNumbers() {
			opts.Remarkf("Matrix Market has no labels: rows and columns are numbered from 1, in their order")
		}
	default:
		if bytes.ContainsAny(rows.text, "\t\r\n") || bytes.ContainsAny(cols.text, "\t\r\n") {
			return fmt.Errorf("%s: a label has a tab or a line break, which TSV cannot hold: export to CSV", m.path)
		}
	}
	if unused > 0 && format != "mtx" {
		opts.Remarkf("triples leave out the labels that have no entry, of which there are %d", unused)
	}
	exact := Matrix[int64]{source: m.source}
	err = m.inOrder(ctx, counts, opts, func(entries []entry) error {
		for _, e := range entries {
			if begin(int(e.id[byRow]), int(e.id[byCol])); m.dtype.integer() {
				b = append(exact.AppendValue(b, int64(e.value)), '\n')
			} else {
				b = append(m.AppendValue(b, numberOf[T](m.dtype, e.value)), '\n')
			}
		}
		_, err := w.Write(b)
		b = b[:0]
		return err
	})
	if err == nil {
		_, err = w.Write(b) // the header of an empty matrix
	}
	return err
}

func (l *labels) areNumbers() bool {
	for id := range l.len() {
		if string(l.at(id)) != strconv.Itoa(id+1) {
			return false
		}
	}
	return true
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
		w.Strings(frame+"/_index", hdf5.Cells{Data: a.labels.text, Ends: raw.View[int64](raw.Bytes(a.labels.offsets[1:]))})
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
	pointers, sum := out.newColumn("/X/indptr", index, len(counts)+1), 0
	pointers.next(index.Size)
	for _, n := range counts {
		sum += n
		putUnsigned(pointers.next(index.Size), uint64(sum))
	}
	indices, data := out.newColumn("/X/indices", index, sum), out.newColumn("/X/data", m.dtype.stored(), sum)
	err = m.inOrder(ctx, counts, opts, func(entries []entry) error {
		for _, e := range entries {
			putUnsigned(indices.next(index.Size), uint64(e.id[byCol]))
			m.dtype.put(data.next(m.dtype.size()), e.value)
		}
		return cmp.Or(indices.err, data.err)
	})
	return cmp.Or(err, pointers.close(), indices.close(), data.close())
}
