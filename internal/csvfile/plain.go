package csvfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
)

// These let a file of known columns, written by a program, do without a survey.

// CountRows returns the rows that [File.ReadPart] would give, or its error. For a plain
// file with no empty line it only counts the lines. The block lends its memory.
func (f *File) CountRows(part int, b *Block) (int, error) {
	p := f.parts[part]
	b.data = slices.Grow(b.data[:0], p.size)[:p.size]
	err := f.readBytes(p, b.data)
	if err == nil && f.plain && f.delimiter < ' ' && p.size > 0 && bytes.IndexByte(b.data, '\r') < 0 && !mayHaveEmptyRow(b.data) {
		return f.count(b.data[:p.size-1]) + 1, nil
	}
	err = f.ReadPart(part, b)
	return b.Rows(), err
}

// mayHaveEmptyRow looks, eight bytes at a time, for a line that begins with a space or a control code.
func mayHaveEmptyRow(data []byte) bool {
	const ones = 0x0101010101010101
	found := data[0] <= ' '
	for ; len(data) > 8 && !found; data = data[8:] {
		ends, next := binary.LittleEndian.Uint64(data)^'\n'*ones, binary.LittleEndian.Uint64(data[1:])
		found = ((ends-ones)&^ends)&((next-'!'*ones)&^next)&(0x80*ones) != 0
	}
	for i := 1; i < len(data) && !found; i++ {
		found = data[i-1] == '\n' && data[i] <= ' '
	}
	return found
}

// AppendNumber appends a cell as an element of a type, which must keep its value. The
// decimal mark is a point, and thousands are not separated.
func AppendNumber(data, cell []byte, t bpindex.Type) ([]byte, error) {
	if len(cell) == 0 {
		return data, errors.New("the cell is empty")
	} else if x, fraction, ok := parseShort(cell, '.'); ok && t == bpindex.Float64 {
		return binary.LittleEndian.AppendUint64(data, math.Float64bits(x)), nil
	} else if ok && !fraction && t == bpindex.Float32 {
		return binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(x))), nil
	}
	var n number
	if !n.parse(cell, '.') || n.grouped {
		return data, fmt.Errorf("%.40q is not a number with a decimal point", cell)
	} else if t == bpindex.Float64 && n.rounds() {
		return data, fmt.Errorf("%.40q has more digits than float64 keeps", cell)
	}
	data, err := n.appendAs(data, t)
	if err != nil {
		err = fmt.Errorf("%.40q %w", cell, err)
	}
	return data, err
}
