package matrix

import (
	"context"
	"sync"

	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// startsWithPlainTriples reports whether a TSV file's first part can be read without inferring its number
// format. The rest must then have the same format. Skipping the inference saves a third of a build.
func startsWithPlainTriples(f *csv.File, t *table.Table) bool {
	return f.Parts() > 0 && readPlain(f, 0, t, make([]table.Values, len(t.Columns))) == nil
}

var blocks = sync.Pool{New: func() any { return new(csv.Block) }}

// countTriples is a first pass that only counts rows. The second pass checks them.
func countTriples(ctx context.Context, crew *table.Crew, f *csv.File, t *table.Table) (err error) {
	t.Read = func(_ context.Context, part int, into []table.Values) error { return readPlain(f, part, t, into) }
	t.Parts, err = table.Map(ctx, crew, f.Parts(), func(part int) (int, error) {
		b := blocks.Get().(*csv.Block)
		defer blocks.Put(b)
		return f.CountRows(part, b)
	})
	return err
}

func readPlain(f *csv.File, part int, t *table.Table, into []table.Values) (err error) {
	b := blocks.Get().(*csv.Block)
	defer blocks.Put(b)
	if err := f.ReadPart(part, b); err != nil {
		return err
	}
	row, err := b.AppendNumbers(&into[2], 2, t.Columns[2].Type)
	if empty := min(b.AppendTexts(&into[byRow], 0), b.AppendTexts(&into[byCol], 1)); empty <= row && empty < b.Rows() {
		return b.Errorf(empty, -1, "a label is empty")
	} else if err != nil {
		return b.Errorf(row, -1, "the value: %w", err)
	}
	return nil
}
