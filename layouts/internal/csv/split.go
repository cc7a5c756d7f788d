package csv

import (
	"bytes"
	"errors"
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
	plain     bool // there is no header, and spaces are text
	literal   bool // quotes are text
	aligned   bool // a run of spaces is one delimiter
	guarded   bool // quoted cells may have the apostrophes that Sheaf adds
	width     int
}

func (d *dialect) count(data []byte) int { return bytes.Count(data, []byte{d.eol}) }

// blank reports whether c is space around a cell.
func (d *dialect) blank(c byte) bool {
	return (c == ' ' || c == '\t' || c == '\r') && c != d.delimiter && c != d.eol
}

// split finds the parts from the first row of data on, and checks that they are text.
func (f *File) split(r *io.SectionReader, next part) (doubt error) {
	f.parts = nil
	var data []byte
	for want := int64(partBytes); next.offset < r.Size(); {
		size := int(min(want, r.Size()-next.offset))
		data = slices.Grow(data[:0], size)[:size]
		if _, err := r.ReadAt(data, next.offset); err != nil {
			return err
		}
		end, q := f.wholeRows(data, want > partBytes)
		last := next.offset+int64(size) == r.Size()
		if f.delimiter == '\t' && f.opts.Quoting == "" && !f.quotedHeader {
			if q.stray || q.open && (last || size > maxLine) {
				return errLiteralQuotes
			} else if q.spanning > 0 && doubt == nil {
				doubt = fmt.Errorf("line %d: a quote could open a cell with tabs and line breaks in it, or be text: say which with --quoting standard or --quoting none", next.line+f.count(data[:q.spanning]))
			}
		}
		if end == 0 && size > maxLine {
			if q.open && f.count(data) > 0 {
				return fmt.Errorf("line %d: a quote opens and does not close within the limit of %d MiB", next.line, maxLine>>20)
			}
			return fmt.Errorf("line %d: %w", next.line, errLongLine)
		} else if last && (end == 0 || want == partBytes) {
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
		next.size, next.rows, next.lineEnds = end, 0, census.Ends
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
	return doubt
}

// errLiteralQuotes says that a file with tabs was written by a program that does not quote cells.
var errLiteralQuotes = errors.New("its quotes are text")

// quotes are what is odd about those in some text.
type quotes struct {
	open     bool // the last does not close
	stray    bool // one is in the middle of a cell
	spanning int  // where the first cell begins that has a delimiter and a line ending in it, or 0
}

// wholeRows returns where the last whole row in data ends, or the first if only one is
// wanted. It goes from quote to quote, and agrees with the scanner on which of them open a cell.
func (d *dialect) wholeRows(data []byte, one bool) (end int, q quotes) {
	for at := 0; ; {
		quote := len(data)
		if !d.literal {
			if i := bytes.IndexByte(data[at:], '"'); i >= 0 {
				quote = at + i
			}
		}
		if i := bytes.LastIndexByte(data[at:quote], d.eol); i >= 0 && one {
			return at + bytes.IndexByte(data[at:], d.eol) + 1, q
		} else if i >= 0 {
			end = at + i + 1
		}
		if quote == len(data) {
			return end, q
		}
		before := quote - 1
		for before >= 0 && d.blank(data[before]) {
			before--
		}
		at = quote + 1
		if before >= 0 && data[before] != d.delimiter && data[before] != d.eol {
			q.stray = true // as in: a 5" disk
			continue
		}
		at = closingQuote(data, at) + 1
		if q.open = at == 0; q.open {
			return end, q
		} else if cell := data[quote:at]; d.delimiter == '\t' {
			after := bytes.TrimLeft(data[at:], " ")
			q.stray = q.stray || len(after) > 0 && after[0] != '\t' && after[0] != '\r' && after[0] != '\n'
			if q.spanning == 0 && bytes.IndexByte(cell, d.eol) >= 0 && bytes.IndexByte(cell, '\t') >= 0 {
				q.spanning = quote + 1
			}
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
