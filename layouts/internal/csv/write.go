package csv

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/table"
)

// AppendCell appends text and its comma; [EndRow] ends the row. This package's reader takes
// the guard's apostrophes off again, so that guarded text is read back exactly.
func AppendCell[T string | []byte](row []byte, cell T, guard text.Guard) []byte {
	if len(cell) == 0 {
		return AppendMissing(row)
	}
	return append(text.AppendCSVCell(row, cell, guard), ',')
}

// AppendMissing appends an empty cell.
func AppendMissing(row []byte) []byte { return append(row, ',') }

// AppendInt appends a cell.
func AppendInt(row []byte, n int64) []byte { return append(strconv.AppendInt(row, n, 10), ',') }

// AppendUint appends a cell.
func AppendUint(row []byte, n uint64) []byte { return append(strconv.AppendUint(row, n, 10), ',') }

// AppendBool appends a cell.
func AppendBool(row []byte, b bool) []byte { return append(strconv.AppendBool(row, b), ',') }

// AppendFloat appends the fewest digits that give back a float of 32 or 64 bits. A
// whole number ends in .0, so that it is read as a real. NaN is written so.
func AppendFloat(row []byte, x float64, bits int) []byte {
	if math.IsInf(x, 1) {
		return append(row, "inf,"...)
	} else if math.IsInf(x, -1) {
		return append(row, "-inf,"...)
	}
	format, start := byte('f'), len(row)
	if size := math.Abs(x); size != 0 && (size < 1e-4 || size >= 1e16) {
		format = 'e'
	}
	row = strconv.AppendFloat(row, x, format, -1, bits)
	if format == 'f' && !math.IsNaN(x) && bytes.IndexByte(row[start:], '.') < 0 {
		row = append(row, ".0"...)
	}
	return append(row, ',')
}

// AppendTime appends nanoseconds since 1970 as RFC 3339, in UTC if zone is nil, or an
// empty cell for [table.Missing].
func AppendTime(row []byte, nanoseconds int64, zone *time.Location) []byte {
	if nanoseconds == table.Missing {
		return AppendMissing(row)
	}
	t := time.Unix(0, nanoseconds).UTC()
	// RFC 3339 cannot spell the odd seconds of offsets before standard time.
	if zone != nil {
		if _, offset := t.In(zone).Zone(); offset%60 == 0 {
			t = t.In(zone)
		}
	}
	return append(t.AppendFormat(row, time.RFC3339Nano), ',')
}

// EndRow ends the row that begins at start in rows, and that has at least one cell.
func EndRow(rows []byte, start int) []byte {
	if len(bytes.TrimLeft(rows[start:], ",")) == 0 {
		// Without a quoted cell it would be skipped as an empty row.
		rows = append(rows[:len(rows)-1], `"",`...)
	}
	rows[len(rows)-1] = '\n'
	return rows
}
