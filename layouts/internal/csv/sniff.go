package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// The delimiter and the header are detected from a sample of this size at the start of a file.
const (
	sampleRows  = 200
	sampleBytes = 64 << 10
)

// A record is a row of the sample that is not empty.
type record struct {
	cells      [][]byte // up to the last that is not empty
	width      int
	line       int
	start, end part
	afterGap   bool
	escaped    bool // it has text that was kept from being a formula, so it is data
	err        error
}

// sniff detects the dialect and the columns, and returns where the data begins.
func (f *File) sniff(r *io.SectionReader) (part, error) {
	start, err := f.skipPreamble(r)
	if err != nil {
		return start, err
	}
	candidates := []byte{f.delimiter}
	if f.delimiter == 0 {
		// In a tie the comma comes last, since it is also a decimal mark and punctuation.
		candidates = []byte("\t;|,")
	}
	var best *guess
	for _, delimiter := range candidates {
		f.delimiter = delimiter
		records, err := f.sample(r, start)
		if err != nil {
			return start, err
		} else if len(records) == 0 {
			continue
		}
		g := &guess{delimiter: delimiter, records: records}
		g.evaluate(f.opts.HeaderLine > 0 || f.opts.NoHeader)
		if best == nil || g.score > best.score || g.score == 0 && best.score == 0 {
			best = g
		}
	}
	if best == nil && f.plain {
		f.name(make([][]byte, f.width))
		return start, nil
	} else if best == nil && f.opts.HeaderLine > 0 {
		return start, fmt.Errorf("it has nothing from line %d on, which --header-line names", f.opts.HeaderLine)
	} else if best == nil {
		return start, errors.New("it is empty")
	}
	f.delimiter = best.delimiter
	if f.opts.Delimiter == 0 && best.decimalCommasOnly() && !f.opts.NoHeader && f.opts.Decimal != '.' {
		f.delimiter, best.header, best.doubt = ';', 0, nil
	}
	return f.applyGuess(r, best)
}

// skipPreamble finds the line ending, and skips the byte order mark, Excel's sep= line and
// what is above a given header.
func (f *File) skipPreamble(r *io.SectionReader) (start part, err error) {
	var head []byte
	for size := int64(sampleBytes); ; size *= 4 {
		if head, err = readSome(r, 0, min(size, maxLine+2)); err != nil {
			return start, err
		} else if i := bytes.IndexAny(head, "\r\n"); i >= 0 && i+1 < len(head) || int64(len(head)) == r.Size() {
			break
		} else if len(head) > maxLine {
			return start, fmt.Errorf("line 1: %w", errLongLine)
		}
	}
	f.eol = '\n'
	for i, quoted := 0, false; i < len(head); i++ {
		if c := head[i]; c == '"' && !f.plain {
			quoted = !quoted
		} else if c == '\n' && !quoted {
			break
		} else if c == '\r' && !quoted {
			if f.crlf = bytes.HasPrefix(bytes.TrimLeft(head[i:], "\r"), []byte{'\n'}); !f.crlf {
				f.eol = '\r'
			}
			break
		}
	}
	for start.line = 1; bytes.HasPrefix(head[start.offset:], []byte(byteOrderMark)); {
		start.offset += int64(len(byteOrderMark))
	}
	first, _, _ := bytes.Cut(head[start.offset:], []byte{f.eol})
	skip := f.opts.HeaderLine - 1
	if line := bytes.Trim(first, "\"\r"); !f.plain && len(line) == 5 && bytes.EqualFold(line[:4], []byte("sep=")) && CanDelimit(line[4]) {
		skip = max(skip, 1)
		if f.delimiter == 0 {
			f.delimiter = line[4]
		}
	}
	for start.line <= skip && start.offset < r.Size() {
		if head, err = readSome(r, start.offset, 4096); err != nil {
			return start, err
		}
		line, _, found := bytes.Cut(head, []byte{f.eol})
		start.offset += int64(len(line))
		if found {
			start.offset, start.line = start.offset+1, start.line+1
		}
	}
	return start, nil
}

func readSome(r *io.SectionReader, offset, most int64) ([]byte, error) {
	data := make([]byte, min(most, r.Size()-offset))
	if len(data) == 0 {
		return nil, nil
	}
	_, err := r.ReadAt(data, offset)
	return data, err
}

// sample reads the first records from start on. One that is malformed is taken to be a line.
func (f *File) sample(r *io.SectionReader, start part) (records []record, _ error) {
	gap, began := false, start.offset
	for size := int64(sampleBytes); start.offset < r.Size() && len(records) < sampleRows; {
		if len(records) > 0 && start.offset-began > partBytes {
			break
		}
		data, err := readSome(r, start.offset, size)
		if err != nil {
			return nil, err
		}
		if start.offset+int64(len(data)) < r.Size() {
			end, _ := f.wholeRows(data, false)
			if end == 0 && size <= maxLine {
				size = min(4*size, maxLine+1)
				continue
			} else if end == 0 {
				end = bytes.IndexByte(data, f.eol) + 1
				if end == 0 {
					return nil, fmt.Errorf("line %d: %w", start.line, errLongLine)
				}
			}
			data = data[:end]
		}
		if err := f.checkText(data, start.line); err != nil {
			return nil, err
		}
		s := scanner{dialect: f.dialect, data: bytes.Clone(data), line: start.line}
		for base := start.offset; s.at < len(data) && len(records) < sampleRows; {
			s.cells = s.cells[:0]
			filled, err := s.row()
			if err != nil {
				line, _, _ := bytes.Cut(data[s.at:], []byte{f.eol})
				copy(s.data[s.at:], data[s.at:])
				s.at, s.line = min(s.at+len(line)+1, len(data)), start.line+1
			}
			rec := record{width: len(s.cells), line: start.line, start: start, afterGap: gap, err: err}
			rec.escaped = bytes.Contains(data[start.offset-base:s.at], []byte(`"'-`))
			start = part{offset: base + int64(s.at), line: s.line}
			gap = !filled && err == nil
			if gap {
				continue
			}
			for _, c := range s.cells[:s.extent(s.cells)] {
				rec.cells = append(rec.cells, s.data[c.start:c.end])
			}
			rec.end = start
			if errors.Is(err, errManyColumns) {
				return append(records, rec), nil
			}
			records = append(records, rec)
		}
	}
	return records, nil
}

// applyGuess names the columns as guessed, and returns where the data begins.
func (f *File) applyGuess(r *io.SectionReader, g *guess) (part, error) {
	header := g.records[g.header]
	if header.err != nil {
		return part{}, fmt.Errorf("line %d: %w", header.line, header.err)
	} else if g.doubt != nil && f.opts.SkipRows == 0 {
		return part{}, g.doubt
	} else if g.header > 0 {
		f.remarkf("line %d is taken as the header, and what is above it as a title; --header-line names another", header.line)
	}
	// Delimiters after the last name make columns only if there is something in them.
	width := max(len(header.cells), 1)
	for _, rec := range g.records[g.header:] {
		width = max(width, min(len(rec.cells), header.width))
	}
	names, start := header.cells, header.end
	if f.opts.NoHeader {
		names, start, width = nil, header.start, header.width
		if f.width > 0 {
			width = f.width
		}
	}
	f.name(append(names, make([][]byte, width-len(names))...))
	for skip := f.opts.SkipRows; skip > 0; {
		records, err := f.sample(r, start)
		if err != nil || len(records) == 0 {
			return start, err
		}
		n := min(skip, len(records))
		start, skip = records[n-1].end, skip-n
	}
	return start, nil
}

// name names the columns. Those without a name, or with another's, are named as pandas does.
func (f *File) name(cells [][]byte) {
	f.width, f.Columns = len(cells), make([]string, len(cells))
	f.unnamed, f.twice = map[int]bool{}, map[string]bool{}
	taken, repeats := map[string]bool{}, map[string]int{}
	for i, cell := range cells {
		f.Columns[i] = strings.TrimSpace(string(cell))
		if f.opts.NoHeader {
			f.Columns[i] = strconv.Itoa(i)
		} else if f.Columns[i] == "" {
			f.Columns[i], f.unnamed[i] = "Unnamed: "+strconv.Itoa(i), true
		}
		taken[f.Columns[i]] = true
	}
	for i, name := range slices.Clone(f.Columns) {
		if repeats[name] == 0 {
			repeats[name] = 1
			continue
		}
		for ; taken[f.Columns[i]]; repeats[name]++ {
			f.Columns[i] = name + "." + strconv.Itoa(repeats[name])
		}
		taken[f.Columns[i]] = true
		if !f.twice[name] {
			f.remarkf("two columns are called %.40q, so the second is called %.44q", name, f.Columns[i])
		}
		f.twice[name] = true
	}
}
