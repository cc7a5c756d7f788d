package csv

import (
	"bytes"
	"errors"
	"io"
)

// A record is a row that is not empty, in a sample of a file.
type record struct {
	cells    [][]byte // up to the last that is not empty
	width    int
	line     int
	offset   int64
	end      part
	afterGap bool
	quoted   bool // its first cell is
	comment  bool
	spaced   bool // it was cut at spaces, as a sentence would be
	err      error
}

// sample reads so many records from start on, or fewer if they are long, and reports whether
// the file ends with them. One that is malformed is taken to be a line.
func (f *File) sample(r *io.SectionReader, start part, most int) (records []record, all bool, _ error) {
	for size := int64(sampleBytes); ; size *= 4 {
		data := make([]byte, min(size, r.Size()-start.offset))
		if _, err := io.ReadFull(io.NewSectionReader(r, start.offset, size), data); err != nil {
			return nil, false, err
		}
		if all = start.offset+int64(len(data)) == r.Size(); !all {
			data = data[:bytes.LastIndexByte(data, f.eol)+1]
		}
		if err := f.checkText(data, start.line); err != nil {
			return nil, false, err
		}
		records = f.records(data, start, most, all || size > maxLine)
		if all || size > maxLine || len(records) == most || size >= partBytes && len(records) > 2 {
			return records, all && len(records) < most, nil
		}
	}
}

// records cuts text into records. Unless it is final, more of it may close an open quote.
func (f *File) records(data []byte, start part, most int, final bool) (records []record) {
	s := scanner{dialect: f.dialect, data: bytes.Clone(data), line: start.line}
	for gap := false; s.at < len(data) && len(records) < most; s.cells = s.cells[:0] {
		rec := record{line: s.line, offset: start.offset + int64(s.at), afterGap: gap, spaced: s.aligned, quoted: data[s.at] == '"' && !s.literal}
		rec.comment = bytes.HasPrefix(data[s.at:], []byte("# "))
		filled, err := s.row()
		if errors.Is(err, errOpenQuote) && !final {
			break
		} else if err != nil {
			line, _, _ := bytes.Cut(data[s.at:], []byte{f.eol})
			copy(s.data[s.at:], data[s.at:]) // some cells may have been unquoted in place
			s.at, s.line = min(s.at+len(line)+1, len(data)), rec.line+1
		}
		if gap = !filled && err == nil; gap {
			continue
		}
		for _, c := range s.cells[:extent(s.cells)] {
			rec.cells = append(rec.cells, s.data[c.start:c.end])
		}
		rec.width, rec.end, rec.err = len(s.cells), part{offset: start.offset + int64(s.at), line: s.line}, err
		records = append(records, rec)
	}
	return records
}

// first returns the first cell that is not empty.
func (rec record) first() []byte {
	for _, cell := range rec.cells {
		if len(cell) > 0 {
			return cell
		}
	}
	return nil
}

// cell returns nil beyond the last that is not empty.
func (rec record) cell(i int) []byte {
	if i < len(rec.cells) {
		return rec.cells[i]
	}
	return nil
}

// word reports whether a cell is neither missing nor a value.
func (rec record) word(i int) bool {
	return i < len(rec.cells) && !IsData(rec.cells[i])
}

// IsData reports whether a cell is missing, or is a number, a time, a duration or a boolean.
func IsData(cell []byte) bool { return isMissingWord(cell) || isValue(cell) }

func (rec record) values() (n int) {
	for _, cell := range rec.cells {
		if isValue(cell) {
			n++
		}
	}
	return n
}

// isValue reports whether a cell is a number, a time, a duration or a boolean.
func isValue(cell []byte) bool {
	var n number
	var s timestamp
	if len(cell) == 0 || n.parse(cell, '.') || n.parse(cell, ',') {
		return len(cell) > 0 && !n.special
	}
	_, boolean := parseBool(cell, false)
	_, duration := parseDuration(cell, false)
	return boolean || duration || s.parse(cell)
}
