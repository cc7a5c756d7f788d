package rows

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/internal/parquet"
	"github.com/sheaf/sheaf/layouts/table"
)

// A Format says how rows are spelled. The zero value is CSV with a header, and times in UTC.
type Format struct {
	// JSON prints an object on a line for each row, with null for what is missing or not finite.
	JSON bool
	// Zone is that in which times are shown.
	Zone *time.Location
	// Tabs separate the cells instead of commas, unless a file's name says otherwise.
	Tabs bool
	// Parquet is the format of a file whose name promises none. It is not for streams.
	Parquet bool
	// KeepNaN writes NaN as a value. Otherwise it is missing: an empty cell, or Parquet's null.
	KeepNaN bool
}

// Check reports a target that [Save] would refuse: one whose name promises a format that rows
// cannot be written in, or that exists and may not be replaced.
func Check(target string, format Format, opts table.Options) error {
	formats := []publish.Format{publish.CSV, publish.TSV, publish.Parquet, publish.JSONLines, publish.Text}
	if format.JSON {
		formats = []publish.Format{publish.JSONLines, publish.JSON, publish.Text}
	} else if format.Parquet {
		formats = []publish.Format{publish.Parquet}
	}
	return cmp.Or(publish.CheckStream(target, formats...), publish.Check(opts.FS, target, opts.Replace))
}

// Save publishes as target the rows that fill writes.
func Save(ctx context.Context, target string, columns []table.Column, format Format, opts table.Options, fill func(*Writer) error) error {
	if err := Check(target, format, opts); err != nil {
		return err
	}
	promised := publish.StreamFormat(target)
	format.JSON = format.JSON || promised == publish.JSONLines
	format.Tabs = promised == publish.TSV || format.Tabs && promised != publish.CSV
	return publish.Stream(ctx, target, publish.Options{FS: opts.FS, Replace: opts.Replace, NoSync: opts.NoSync}, func(out io.Writer) error {
		if promised != publish.Parquet && !format.Parquet {
			return Print(out, columns, format, opts, fill)
		}
		w, err := newWriter(out, columns, opts)
		if err != nil {
			return err
		}
		if w.parquet, err = parquet.NewWriter(out, columns, format.Zone, format.KeepNaN); err != nil {
			return err
		}
		if err := fill(w); err != nil {
			return err
		}
		return w.parquet.Close()
	})
}

// Print writes to out, as text, the rows that fill writes. Times are RFC 3339, durations are
// seconds, and what is missing is an empty cell.
func Print(out io.Writer, columns []table.Column, format Format, opts table.Options, fill func(*Writer) error) error {
	w, err := newWriter(out, columns, opts)
	if err != nil {
		return err
	}
	w.text = newPrinter(columns, format, text.GuardFormulas.Unless(opts.NoGuard))
	if _, err := out.Write(w.text.header()); err != nil {
		return err
	}
	return fill(w)
}

// A Writer takes the rows of one file. It is not safe for concurrent use.
type Writer struct {
	out     io.Writer
	schema  table.Table
	opts    table.Options
	text    *printer // or else parquet is set
	parquet *parquet.Writer
	buffer  []byte
}

func newWriter(out io.Writer, columns []table.Column, opts table.Options) (*Writer, error) {
	w := &Writer{out: out, schema: table.Table{Name: "rows", Columns: columns}, opts: opts}
	_, err := w.schema.Check(make([]table.Values, len(columns))...)
	return w, err
}

// Write adds rows, given one Values for each column. It does not keep them.
func (w *Writer) Write(values ...table.Values) error {
	rows, err := w.schema.Check(values...)
	if err != nil {
		return err
	}
	batch := &table.Batch{Rows: rows, Columns: values}
	return cmp.Or(w.prepare(&w.buffer, batch), w.emit(&w.buffer, batch))
}

// Copy adds all the rows of a table that has the writer's columns, on several goroutines.
func (w *Writer) Copy(ctx context.Context, t *table.Table) error {
	return table.Scan(ctx, t, w.opts, w.prepare, w.emit)
}

func (w *Writer) prepare(buffer *[]byte, b *table.Batch) error {
	if w.text != nil {
		*buffer = w.text.appendRows((*buffer)[:0], b)
	}
	return nil
}

func (w *Writer) emit(buffer *[]byte, b *table.Batch) error {
	if w.text == nil {
		return w.parquet.Write(b)
	}
	_, err := w.out.Write(*buffer)
	return err
}
