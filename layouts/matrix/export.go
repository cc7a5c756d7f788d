package matrix

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/partition"
)

// bandEntries is about how many an export holds at a time.
const bandEntries = 1 << 21

// exportFormats has what the name of an export may stand for.
var exportFormats = map[string][]publish.Format{
	"tsv": {publish.TSV, publish.Text}, "csv": {publish.CSV, publish.Text}, "mtx": {publish.MatrixMarket, publish.Text},
	"h5ad": {publish.AnnData, publish.HDF5},
}

// Export writes the matrix in a format: tsv, csv or mtx, as [Import] reads them, or h5ad.
// With none it goes by the target's extension. Entries are in row-major order.
func (m *Matrix[T]) Export(ctx context.Context, target, format string, opts table.Options) error {
	format = cmp.Or(format, strings.TrimPrefix(strings.ToLower(filepath.Ext(target)), "."), "tsv")
	if err := choose("format", &format, "tsv", "csv", "mtx", "h5ad"); err != nil {
		return fmt.Errorf("%s: %w", target, err)
	} else if paths.PartOf(storage.OS, m.path, target) {
		return fmt.Errorf("%s is the matrix itself", target)
	}
	if err := publish.CheckFormat(target, exportFormats[format]...); err != nil {
		return err
	}
	return publish.File(ctx, target, publish.Options{Replace: opts.Replace, NoSync: opts.NoSync}, func(temporary string) error {
		if format == "h5ad" {
			f, err := hdf5.Create(temporary, hdf5.Style{Earliest: true})
			if err != nil {
				return err
			}
			return cmp.Or(m.writeH5AD(ctx, f, opts), f.Close())
		}
		f, err := storage.OS.Open(temporary)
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
		done += int64(len(band))
		if opts.Progress != nil {
			opts.Progress(done, m.nnz)
		}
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
