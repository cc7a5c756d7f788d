package audata

import (
	"context"
	"io"

	"github.com/sheaf/sheaf/layouts/internal/rows"
	"github.com/sheaf/sheaf/layouts/table"
)

// A Format says how [Print] and [Save] spell a table. The zero value is CSV, with times in UTC.
// JSON gives an object on a line for each row, Zone is that of times, and KeepNaN writes NaN
// as a value. Tabs gives TSV, and Parquet that format, where no name says otherwise.
type Format = rows.Format

// Print writes a table as text that [Import] reads back: times as RFC 3339, durations
// as seconds, and what is missing as an empty cell.
func Print(ctx context.Context, w io.Writer, t *table.Table, format Format, opts table.Options) error {
	return rows.Print(w, t.Columns, format, opts, func(w *rows.Writer) error { return w.Copy(ctx, t) })
}

// Save writes a table to a file, which appears all at once, in the format that its name says:
// .csv, .tsv or .jsonl, each also with .gz, or .parquet.
func Save(ctx context.Context, target string, t *table.Table, format Format, opts table.Options) error {
	return rows.Save(ctx, target, t.Columns, format, opts, func(w *rows.Writer) error { return w.Copy(ctx, t) })
}
