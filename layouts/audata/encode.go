package audata

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/table"
)

// An encoder puts the values of a column in the records of a table.
type encoder struct {
	field
	from           *table.Column
	source         int // the column's place in a batch
	offset, stride int // in the records
	origin         time.Time
	// shift is added to times that come as seconds.
	shift float64
	// codes has the file's code for each of the column's levels.
	codes []int32
	// lossy lets times lose nanoseconds, and rounded notes that one has.
	lossy   bool
	rounded atomic.Bool
}

// A rowWriter encodes the rows of one table as the records of an array.
type rowWriter struct {
	table    *table.Table
	encoders []*encoder
	// stored says that the rows come from the table that is being widened.
	stored bool
}

// newRowWriter matches columns to fields by name. Factors must already have all the levels.
func newRowWriter(t *table.Table, fields []field, origin time.Time, shift float64) (*rowWriter, error) {
	places := map[string]int{}
	for i, c := range t.Columns {
		places[c.Name] = i
	}
	fill, offset, stride := &rowWriter{table: t}, 0, recordOf(fields).Stored()
	for _, f := range fields {
		i, ok := places[f.Name]
		if !ok {
			return nil, fmt.Errorf("the new rows lack the column %s", f.Name)
		}
		e := &encoder{field: f, from: &t.Columns[i], source: i, offset: offset, stride: stride, origin: origin, shift: shift, lossy: t.Meta[lossyKey] == "true"}
		if !e.takes() {
			return nil, fmt.Errorf("column %s is of the type %s, and cannot take a %s column", f.Name, f.kind, e.from.Kind)
		} else if f.kind == kindFactor {
			e.codes = codesOf(&f, e.from.Levels)
		}
		delete(places, f.Name)
		fill.encoders, offset = append(fill.encoders, e), offset+f.Stored()
	}
	for _, c := range t.Columns {
		if _, left := places[c.Name]; left {
			return nil, fmt.Errorf("the new rows have a column %s, which the table lacks: --type %[1]s=skip leaves it out", c.Name)
		}
	}
	return fill, nil
}

func recordOf(fields []field) hdf5.Type {
	record := hdf5.Type{Class: hdf5.Record}
	for _, f := range fields {
		record.Members = append(record.Members, f.Member)
	}
	return record
}

func (e *encoder) takes() bool {
	own := e.column()
	switch e.kind {
	case kindTime, kindTimedelta, kindReal, kindInteger:
		if e.from.Kind == table.Number {
			return numberTypes[e.from.Type].Class != hdf5.Record
		} else if e.kind == kindTime && e.from.Kind == table.Duration {
			return e.from.Meta["type"] == kindTime
		}
	case kindComplex, kindList:
		return e.from.Kind == own.Kind && e.from.Type == own.Type
	}
	return e.from.Kind == own.Kind
}

// encode makes the records of a batch, but for their variable-length cells.
func (fill *rowWriter) encode(records *[]byte, b *table.Batch) error {
	size := b.Rows * fill.encoders[0].stride
	*records = slices.Grow((*records)[:0], size)[:size]
	if b.Rows == 0 {
		return nil
	}
	for _, e := range fill.encoders {
		row, err := e.encode((*records)[e.offset:], &b.Columns[e.source])
		if err != nil && fill.stored {
			return fmt.Errorf("column %s cannot be widened for the new rows, since it holds a value that would change: %w", e.Name, err)
		} else if err != nil {
			return fmt.Errorf("row %d, column %s: %w", b.First+row+1, e.Name, err)
		}
	}
	return nil
}

// run writes all rows, and passes each batch of encoded records to seen.
func (fill *rowWriter) run(ctx context.Context, f *hdf5.File, w *hdf5.Writer, seen func(records []byte), opts table.Options) error {
	stride := fill.encoders[0].stride
	err := table.Scan(ctx, fill.table, opts, fill.encode, func(records *[]byte, b *table.Batch) error {
		// Variable-length values are stored in row order, so that neighbours share a global heap collection.
		for _, e := range fill.encoders {
			if v := &b.Columns[e.source]; len(v.Ends) > 0 {
				if err := f.Store(e.Type, hdf5.Cells{Data: v.Data, Ends: v.Ends}, (*records)[e.offset:], stride); err != nil {
					return err
				}
			}
		}
		seen(*records)
		_, err := w.Write(*records)
		return err
	})
	for _, e := range fill.encoders {
		if err == nil && e.rounded.Load() {
			opts.Remarkf("%s, column %s: nanoseconds were rounded, since audata's seconds hold them only up to 48 days", fill.table.Name, e.Name)
		}
	}
	return err
}

// encode fills this column's cell in each record. With an error it returns the row that caused it.
func (e *encoder) encode(records []byte, v *table.Values) (row int, err error) {
	switch e.kind {
	case kindString:
		if at := bytes.IndexByte(v.Data, 0); at >= 0 {
			row, _ = slices.BinarySearch(v.Ends, int64(at)+1)
			return row, errors.New("the text holds a NUL byte, at which HDF5 would cut it")
		}
	case kindList:
	case kindFactor:
		e.encodeCodes(records, mem.View[int32](v.Data))
	case kindTime, kindTimedelta:
		return e.encodeSeconds(records, v.Data)
	case kindReal, kindInteger:
		if from := numberTypes[e.from.Type]; from.Class != e.Class || from.Size != e.Size {
			return e.convert(records, v.Data, &from)
		}
		fallthrough
	default:
		scatter(records, v.Data, e.Stored(), e.stride)
	}
	return 0, nil
}

func scatter(records, cells []byte, size, stride int) {
	if size == 8 {
		for i, cell := range mem.View[uint64](cells) {
			le.PutUint64(records[i*stride:], cell)
		}
		return
	}
	for i := range len(cells) / size {
		copy(records[i*stride:], cells[i*size:][:size])
	}
}

func (e *encoder) convert(records, cells []byte, from *hdf5.Type) (int, error) {
	for i := range len(cells) / from.Size {
		if n := load(from, cells[i*from.Size:]); !store(n, &e.Type, records[i*e.stride:]) {
			return i, fmt.Errorf("%v does not fit the column's type, %v", n, e.Type)
		}
	}
	return 0, nil
}

func (e *encoder) encodeCodes(records []byte, codes []int32) {
	for i, code := range codes {
		if code >= 0 {
			code = e.codes[code]
		}
		for k := range e.Size {
			records[i*e.stride+k] = byte(int64(code) >> (8 * k))
		}
	}
}

var errNoDuration = errors.New("it is missing, and audata cannot read a timedelta that is: store the column as real or as string")

func (e *encoder) roundingError(ns int64) error {
	if e.from.Kind != table.Time {
		return fmt.Errorf("%v would be rounded, since audata's seconds hold nanoseconds only up to 48 days: --lossy allows that", time.Duration(ns))
	}
	at := time.Unix(0, ns).UTC()
	return fmt.Errorf("%s would be rounded, since audata's seconds hold nanoseconds only within 48 days of the origin, %s: import with a nearer one, as in --origin %s, or allow rounding with --lossy",
		at.Format(time.RFC3339Nano), e.origin.Format(time.RFC3339), at.Format(time.DateOnly))
}

func (e *encoder) encodeSeconds(records, cells []byte) (int, error) {
	from, origin, shift := numberTypes[e.from.Element()], e.origin, e.shift
	if e.kind == kindTimedelta {
		origin, shift = unixEpoch, 0
	}
	since := origin
	switch e.from.Kind {
	case table.Duration:
		since = unixEpoch
	case table.Time:
		shift = 0
	}
	counted, isTime := e.from.Kind != table.Number, e.kind == kindTime
	least, most := float64(-maxSeconds-origin.Unix()), float64(maxSeconds-origin.Unix())
	for i := range len(cells) / from.Size {
		n, seconds := load(&from, cells[i*from.Size:]), math.NaN()
		if ns := int64(n.Bits); !counted {
			seconds = n.Float()
		} else if ns != table.Missing {
			seconds = secondsSince(since, ns)
			if size := math.Abs(seconds); size >= exactBelow && ns%1e3 != 0 || size >= microsecondsBelow {
				if back, ok := instant(since, seconds); ok && back != ns {
					if !e.lossy {
						return i, e.roundingError(ns)
					}
					e.rounded.Store(true)
				}
			}
		}
		if shift != 0 {
			seconds += shift
		}
		switch cell := records[i*e.stride:]; {
		case !isTime && math.IsNaN(seconds):
			return i, errNoDuration
		case seconds < least || seconds > most:
			return i, fmt.Errorf("%g seconds are beyond what audata can read, the years 1678 to 2261", seconds)
		case e.Class == hdf5.Float && e.Size == 8:
			le.PutUint64(cell, math.Float64bits(seconds))
		case !store(fit.FromFloat(seconds), &e.Type, cell) || cmp.Compare(load(&e.Type, cell).Float(), seconds) != 0:
			return i, fmt.Errorf("%v seconds do not fit the column's type, %v", seconds, e.Type)
		}
	}
	return 0, nil
}
