package csv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/internal/text"
)

// A Block is the cells of one part. The zero value is ready for [File.ReadPart], and
// its memory is used again by the next.
type Block struct {
	scanner
	file   *File
	part   int
	lines  []int
	window window
}

// Rows returns the number of rows. Empty ones have been left out.
func (b *Block) Rows() int { return len(b.lines) }

// Cell returns a cell's UTF-8, without its quotes, until the block is filled again.
func (b *Block) Cell(row, column int) []byte {
	c := b.cells[row*b.width+column]
	return b.data[c.start:c.end:c.end]
}

// Line returns the line of the file, from 1, on which a row begins.
func (b *Block) Line(row int) int { return b.lines[row] }

// Errorf returns an error that names the file, row and line, and the column unless that is negative.
func (b *Block) Errorf(row, column int, format string, args ...any) error {
	return fmt.Errorf("%s: %w", b.file.where(b.part, row, b.lines[row], column), fmt.Errorf(format, args...))
}

// ReadPart fills a block. All its rows have a cell for each column.
func (f *File) ReadPart(part int, b *Block) error {
	p := f.parts[part]
	b.file, b.part, b.lines = f, part, b.lines[:0]
	b.window = window{memory: b.window.memory}
	b.scanner = scanner{dialect: f.dialect, data: slices.Grow(b.data[:0], p.size)[:p.size], cells: b.cells[:0], line: p.line}
	// A new block would otherwise grow in many steps, which together allocate five times its size.
	b.cells = slices.Grow(b.cells, min(p.lineEnds*f.width, p.size)+f.width)
	b.lines = slices.Grow(b.lines, p.lineEnds+1)
	err := f.text.with(func(r *io.SectionReader) error {
		_, err := r.ReadAt(b.data, p.offset)
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	for b.regularRows(); b.at < len(b.data); b.regularRows() {
		line, first := b.line, len(b.cells)
		filled, err := b.row()
		if err != nil {
			return fmt.Errorf("%s: line %d: %w", f.Name, line, err)
		} else if !filled && (b.width > 1 || b.plain || b.aligned) { // in one column, it is a missing value
			b.cells = b.cells[:first]
			continue
		}
		if n := len(b.cells) - first; n != b.width {
			if n < b.width || extent(b.cells[first:]) > b.width {
				return fmt.Errorf("%s: line %d: %s", f.Name, line, f.wrongWidth(n))
			}
			b.cells = b.cells[:first+b.width]
		}
		b.lines = append(b.lines, line)
	}
	if f.distinctHeader {
		b.dropHeaders(f.Header)
	}
	return nil
}

// dropHeaders leaves out the rows that repeat a header, as files have that were joined with cat.
func (b *Block) dropHeaders(names []string) {
	cells, width, size, kept := b.cells, b.width, uint32(len(names[0])), 0
	for row, line := range b.lines {
		// Most rows are told apart by a length, without their text.
		if first := cells[row*width]; first.end-first.start == size &&
			slices.EqualFunc(cells[row*width:][:width], names, func(c span, name string) bool { return string(b.data[c.start:c.end]) == name }) {
			continue
		} else if kept < row {
			copy(cells[kept*width:], cells[row*width:][:width])
			b.lines[kept] = line
		}
		kept++
	}
	b.cells, b.lines = cells[:kept*width], b.lines[:kept]
}

func (f *File) wrongWidth(cells int) string {
	problem := fmt.Sprintf("it has %s, and the table has %s", text.Counted(cells, "cell"), text.Counted(f.width, "column"))
	if f.plain {
		return problem
	} else if cells > f.width {
		problem += fmt.Sprintf(": put quotes around a cell that holds a %q", f.delimiter)
	}
	return fmt.Sprintf("%s (if the delimiter %q, the header or a footer is mistaken, use --delimiter, --header-line or --footer-rows)", problem, f.delimiter)
}

type span struct{ start, end uint32 }

// A scanner splits text into cells, and unquotes them in place.
type scanner struct {
	dialect
	data     []byte
	at, line int
	cells    []span
}

var (
	errManyColumns = fmt.Errorf("it has more than the limit of %d columns", maxColumns)
	errOpenQuote   = errors.New("a quote opens and never closes: if quotes are text, use --quoting none")
	errAfterQuote  = errors.New(`text follows a closing quote: write a quote inside a quoted cell as "", or if quotes are text, use --quoting none`)
)

// extent returns the number of cells up to the last that is not empty.
func extent(cells []span) int {
	n := len(cells)
	for n > 0 && cells[n-1].start == cells[n-1].end {
		n--
	}
	return n
}

// row appends the cells of the next row, and reports whether it has anything but
// spaces and delimiters.
func (s *scanner) row() (filled bool, _ error) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	data, at, cells := s.data, s.at, s.cells
	delimiters, eols := ones*uint64(s.delimiter), ones*uint64(s.eol)
	for limit := len(cells) + maxColumns; len(cells) < limit; at++ {
		start := at
		// Cells are too short for IndexByte to pay, so look at eight bytes at a time.
		for ; at+8 <= len(data); at += 8 {
			word := binary.LittleEndian.Uint64(data[at:])
			x, y := word^delimiters, word^eols
			if found := ((x-ones)&^x | (y-ones)&^y) & highs; found != 0 {
				at += bits.TrailingZeros64(found) / 8
				goto ended
			}
		}
		for at < len(data) && data[at] != s.delimiter && data[at] != s.eol {
			at++
		}
	ended:
		cell, quoted := span{uint32(start), uint32(at)}, false
		if at > start {
			if ordinary[data[start]] && ordinary[data[at-1]] {
				filled = true
			} else {
				var err error
				if cell, at, quoted, err = s.trimCell(start, at); err != nil {
					return false, err
				}
				filled = filled || quoted || cell.end > cell.start && (!s.plain || len(bytes.Trim(data[cell.start:cell.end], " ")) > 0)
			}
		}
		if !s.aligned || quoted || cell.end > cell.start {
			cells = append(cells, cell)
		}
		if at == len(data) || data[at] == s.eol {
			s.at, s.cells = min(at+1, len(data)), cells
			s.line++
			return filled, nil
		}
	}
	return false, errManyColumns
}

// A cell that begins and ends with ordinary bytes is taken as it is.
var ordinary = func() (is [256]bool) {
	for c := range is {
		is[c] = c > ' ' && c != '"' && c != 0xc2 && c != 0xa0
	}
	return is
}()

const noBreakSpace = "\u00a0"

// trimCell trims or unquotes a cell that would end at stop, and returns where it does end.
func (s *scanner) trimCell(start, stop int) (_ span, next int, quoted bool, _ error) {
	data, end := s.data, stop
	if s.plain && (s.literal || data[start] != '"') {
		if data[end-1] == '\r' && (end == len(data) || data[end] == '\n') {
			end--
		}
		return span{uint32(start), uint32(end)}, stop, false, nil
	}
	for start < end && s.blank(data[start]) {
		start++
	}
	if start < end && data[start] == '"' && !s.literal {
		return s.unquote(start + 1)
	}
	for start < end {
		if s.blank(data[end-1]) {
			end--
		} else if s.blank(data[start]) {
			start++
		} else if end-start >= 2 && string(data[end-2:end]) == noBreakSpace {
			end -= 2
		} else if end-start >= 2 && string(data[start:start+2]) == noBreakSpace {
			start += 2
		} else {
			break
		}
	}
	// ="007" is how programs keep a spreadsheet from dropping zeros.
	if end-start >= 3 && string(data[start:start+2]) == `="` && bytes.IndexByte(data[start+2:end], '"') == end-start-3 {
		start, end = start+2, end-1
	}
	return span{uint32(start), uint32(end)}, stop, false, nil
}

func (s *scanner) unquote(start int) (_ span, next int, quoted bool, _ error) {
	data := s.data
	end := closingQuote(data, start)
	if end < 0 {
		return span{}, 0, true, errOpenQuote
	}
	for next = end + 1; next < len(data) && s.blank(data[next]); {
		next++
	}
	if next < len(data) && data[next] != s.delimiter && data[next] != s.eol {
		return span{}, 0, true, errAfterQuote
	}
	to := start
	for from := start; from < end; from++ {
		c := data[from]
		// Inside a cell, the file's own line ending is read as LF.
		if c == s.eol {
			s.line, c = s.line+1, '\n'
		} else if c == '"' {
			from++
		} else if c == '\r' && s.crlf && data[from+1] == '\n' {
			continue
		}
		data[to] = c
		to++
	}
	if s.guarded {
		to = start + len(text.UnguardCSV(data[start:to]))
	}
	return span{uint32(start), uint32(to)}, next, true, nil
}

// windowBytes is how much text is searched at a time, so that it stays in the cache.
const windowBytes = 16 << 10

// A window is text in which all delimiters and line endings have been found.
type window struct {
	start  int
	places []uint32 // the offsets from start of those not yet consumed
	memory []uint32
}

// regularRows is the fast path of [scanner.row]. It takes rows for as long as they have the table's width
// and no quoted or padded cell.
func (b *Block) regularRows() {
	for w := &b.window; ; {
		for len(w.places) > 0 && w.start+int(w.places[0]) < b.at {
			w.places = w.places[1:]
		}
		if len(w.places) < b.width {
			// No text is searched more than twice, however its rows are made.
			if b.at > 0 && b.at-w.start < windowBytes/2 {
				return
			}
			w.start, w.memory = b.at, slices.Grow(w.memory, windowBytes)
			w.places = kernel.Places(w.memory, b.data[b.at:min(b.at+windowBytes, len(b.data))], b.delimiter, b.eol)
		}
		first, rows := len(b.cells), len(w.places)/b.width
		b.cells = slices.Grow(b.cells, len(w.places))
		n := b.cutRegular(b.cells[first:first+rows*b.width], w.places, uint32(w.start))
		if n > 0 {
			b.cells, b.at = b.cells[:first+n*b.width], w.start+int(w.places[n*b.width-1])+1
			w.places = w.places[n*b.width:]
		}
		for line := b.line; line < b.line+n; line++ {
			b.lines = append(b.lines, line)
		}
		b.line += n
		if n == 0 || n < rows {
			return
		}
	}
}

// cutRegular fills cells with those that end at places, which count from base. It returns
// the number of rows before the first that is not regular.
func (s *scanner) cutRegular(cells []span, places []uint32, base uint32) (rows int) {
	data, start, left, filled := s.data, uint32(s.at), s.width, false
	for i, place := range places[:len(cells)] {
		end := base + place
		next := end + 1
		left--
		if (data[end] == s.eol) != (left == 0) {
			break
		} else if left == 0 && end > start && data[end-1] == '\r' {
			end--
		}
		if end > start {
			filled = true
			if !ordinary[data[start]] || !ordinary[data[end-1]] {
				break
			}
		} else if s.aligned {
			break
		}
		cells[i], start = (span{start, end}), next
		if left == 0 {
			if !filled {
				break
			}
			rows, left, filled = rows+1, s.width, false
		}
	}
	return rows
}
