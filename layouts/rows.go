package layouts

import (
	"context"

	"github.com/sheaf/sheaf/layouts/internal/rows"
	"github.com/sheaf/sheaf/layouts/table"
)

// A RowFormat says how [SaveRows] spells rows, as [audata.Format] does. The zero value works.
type RowFormat = rows.Format

// CheckRows reports, before any work is done, a target that [SaveRows] would refuse.
func CheckRows(target string, format RowFormat, opts table.Options) error {
	return rows.Check(target, format, opts)
}

// SaveRows writes rows, given one Values for each column, to a file that appears all at once, in the
// format that its name says: .csv, .tsv or .jsonl, each also with .gz, or .parquet.
func SaveRows(ctx context.Context, target string, columns []table.Column, format RowFormat, opts table.Options, values ...table.Values) error {
	return rows.Save(ctx, target, columns, format, opts, func(w *rows.Writer) error { return w.Write(values...) })
}
