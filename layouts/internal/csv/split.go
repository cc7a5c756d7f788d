package csv

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/sheaf/sheaf/internal/kernel"
)

const partBytes = 1 << 20

// A dialect is how rows and cells are written.
type dialect struct {
	delimiter byte
	eol       byte // LF, or CR if the file has only that
	crlf      bool
	plain     bool
	width     int
}

func (d *dialect) count(data []byte) int { return bytes.Count(data, []byte{d.eol}) }

// blank reports whether c is space around a cell.
func (d *dialect) blank(c byte) bool {
	return (c == ' ' || c == '\t' || c == '\r') && c != d.delimiter && c != d.eol
}

// split finds the parts from the first row of data on, and checks that they are text.
func (f *File) split(r *io.SectionReader, next part) error {
	f.parts = nil
	var data []byte
	for want := int64(partBytes); next.offset < r.Size(); {
		size := int(min(want, r.Size()-next.offset))
		data = slices.Grow(data[:0], size)[:size]
		if _, err := r.ReadAt(data, next.offset); err != nil {
			return err
		}
		end, quote := f.wholeRows(data, want > partBytes)
		if end == 0 && size > maxLine {
			if quote >= 0 && f.count(data) > 0 {
				return fmt.Errorf("line %d: a quote opens and does not close within the limit of %d MiB", next.line+f.count(data[:quote]), maxLine>>20)
			}
			return fmt.Errorf("line %d: %w", next.line, errLongLine)
		} else if next.offset+int64(size) == r.Size() && (end == 0 || want == partBytes) {
			end = size
		} else if end == 0 {
			want = min(2*want, maxLine+1)
			continue
		}
		census := kernel.TakeCensus(data[:end], f.eol)
		if census.Unusual {
			if err := f.checkText(data[:end], next.line); err != nil {
				return err
			}
		}
		// Each line is a row, if it cannot be blank or go on within quotes.
		next.size, next.rows = end, 0
		if f.plain && f.delimiter < ' ' && !census.Indented {
			next.rows = census.Ends
			if data[end-1] != f.eol {
				next.rows++
			}
		}
		f.parts = append(f.parts, next)
		next.offset, next.line, want = next.offset+int64(end), next.line+census.Ends, partBytes
	}
	f.lines = next.line
	return nil
}

// wholeRows returns where the last whole row in data ends, or the first if only one is
// wanted, and where a quote opens that does not close, or -1. It goes from quote to
// quote, and agrees with the scanner on which of them open a cell.
func (d *dialect) wholeRows(data []byte, one bool) (end, open int) {
	for at := 0; ; {
		quote := len(data)
		if !d.plain {
			if i := bytes.IndexByte(data[at:], '"'); i >= 0 {
				quote = at + i
			}
		}
		if i := bytes.LastIndexByte(data[at:quote], d.eol); i >= 0 && one {
			return at + bytes.IndexByte(data[at:], d.eol) + 1, -1
		} else if i >= 0 {
			end = at + i + 1
		}
		if quote == len(data) {
			return end, -1
		}
		before := quote - 1
		for before >= 0 && d.blank(data[before]) {
			before--
		}
		at = quote + 1
		if before >= 0 && data[before] != d.delimiter && data[before] != d.eol {
			continue // as in: a 5" disk
		}
		at = closingQuote(data, at) + 1
		if at == 0 {
			return end, quote
		}
	}
}

// closingQuote returns the position of the next quote that is not doubled, or -1.
func closingQuote(data []byte, at int) int {
	for {
		i := bytes.IndexByte(data[at:], '"')
		if i < 0 {
			return -1
		}
		at += i
		if at+1 == len(data) || data[at+1] != '"' {
			return at
		}
		at += 2
	}
}
