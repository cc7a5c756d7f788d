package csv

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
)

// These let a file of known columns, written by a program, do without a survey.

// CountRows returns the number of rows that [File.ReadPart] would give, or its error. A plain file with no
// blank or indented line is not read again.
func (f *File) CountRows(part int) (int, error) {
	if rows := f.parts[part].rows; rows > 0 {
		return rows, nil
	}
	b := Blocks.Get().(*Block)
	defer Blocks.Put(b)
	err := f.ReadPart(part, b)
	return b.Rows(), err
}

// AppendTexts appends a column's cells. It returns the first row in which that is empty,
// or else the number of rows.
func (b *Block) AppendTexts(to *table.Values, column int) (empty int) {
	// Most cells are short, and copying a fixed length is quicker than copying theirs.
	const short = 16
	text, cells, width, at := b.data, b.cells, b.width, len(to.Data)
	data, empty := to.Data[:cap(to.Data)], b.Rows()
	to.Ends = slices.Grow(to.Ends, b.Rows())[:len(to.Ends)+b.Rows()]
	ends := to.Ends[len(to.Ends)-b.Rows():]
	for row := range ends {
		c := cells[row*width+column]
		start, n := int(c.start), int(c.end-c.start)
		if uint(n-1) < short && start+short <= len(text) && at+short <= len(data) {
			piece := [short]byte(text[start : start+short])
			*(*[short]byte)(data[at : at+short]) = piece
		} else if n == 0 {
			empty = min(empty, row)
		} else {
			data = append(data[:at], text[start:c.end]...)
			data = data[:cap(data)]
		}
		at += n
		ends[row] = int64(at)
	}
	to.Data = data[:at]
	return empty
}

// AppendNumbers appends a column's cells as [AppendNumber] does. It returns the first row
// that has an error, or else the number of rows.
func (b *Block) AppendNumbers(to *table.Values, column int, t bpindex.Type) (row int, err error) {
	data := slices.Grow(to.Data, b.Rows()*t.Size())
	for ; row < b.Rows(); row++ {
		cell := b.Cell(row, column)
		switch n, small := ParseCount(cell); {
		case small && t == bpindex.Float64:
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(float64(n)))
		case small && t == bpindex.Float32:
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(n)))
		case small && t == bpindex.Int64:
			data = binary.LittleEndian.AppendUint64(data, uint64(n))
		case small && t == bpindex.Int32:
			data = binary.LittleEndian.AppendUint32(data, uint32(n))
		default:
			if data, err = AppendNumber(data, cell, t); err != nil {
				to.Data = data
				return row, err
			}
		}
	}
	to.Data = data
	return row, nil
}

// ParseCount reads one to seven digits, which even a float32 holds exactly.
func ParseCount(cell []byte) (n int, ok bool) {
	if len(cell) == 0 || len(cell) > 7 {
		return 0, false
	}
	for _, c := range cell {
		n = n*10 + int(c-'0')
		if !isDigit(c) {
			return 0, false
		}
	}
	return n, true
}

// AppendNumber appends a cell as an element of a type, which must keep its value. The
// decimal mark is a point, and thousands are not separated.
func AppendNumber(data, cell []byte, t bpindex.Type) ([]byte, error) {
	if len(cell) == 0 {
		return data, errors.New("the cell is empty")
	} else if x, _, ok := parseShort(cell, '.'); ok && t == bpindex.Float64 {
		return binary.LittleEndian.AppendUint64(data, math.Float64bits(x)), nil
	} else if ok && t == bpindex.Float32 && float64(float32(x)) == x {
		return binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(x))), nil
	}
	var n number
	if !n.parse(cell, '.') || n.grouped {
		return data, fmt.Errorf("%.40q is not a number with a decimal point", cell)
	}
	data, err := n.appendAs(data, t)
	if err != nil {
		err = fmt.Errorf("%.40q %w", cell, err)
	}
	return data, err
}
