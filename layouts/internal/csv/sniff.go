package csv

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/internal/text"
)

// The delimiter and the header are detected from a sample of this size at the start of a file.
const (
	sampleRows  = 200
	sampleBytes = 64 << 10
)

// A guess is what the beginning of a file looks like in one dialect.
type guess struct {
	dialect
	// rows begin with the header, and title counts the records above that.
	rows    []record
	title   int
	misfits int
	fit     int
	// misquoted counts the misfits between tabs or bars whose quotes may be text.
	misquoted int
	// doubt is why the header cannot be trusted.
	doubt error
}

// How well a dialect fits, from worst to best.
const (
	oneColumn = iota
	dividesOnlyRows
	oneColumnOfValues
	dividesHeader
	dividesAll
)

// sniff detects the dialect and the columns, and returns where the data begins.
func (f *File) sniff(r *io.SectionReader) (part, error) {
	start, delimiter, err := f.skipPreamble(r)
	if err != nil {
		return start, err
	}
	// In a tie the comma comes last, since it is also a decimal mark and punctuation.
	candidates := []byte("\t;|, ")
	if delimiter == ' ' {
		candidates = []byte("  ") // single spaces, and then runs of them
	} else if delimiter != 0 {
		candidates = []byte{delimiter}
	}
	var best *guess
	for i, c := range candidates {
		f.delimiter, f.aligned = c, c == ' ' && i > 0
		f.guarded = (c == ',' || c == '\t') && !f.opts.KeepApostrophes
		g, err := f.guess(r, start)
		if err != nil {
			return start, err
		} else if g != nil && (best == nil || g.beats(best, delimiter == 0)) {
			best = g
		}
	}
	switch {
	case best == nil && f.plain:
		f.name(make([][]byte, f.width))
		return part{offset: r.Size()}, nil
	case best == nil && f.opts.HeaderLine > 0:
		return start, fmt.Errorf("it has nothing from line %d on, which --header-line names", f.opts.HeaderLine)
	case best == nil:
		return start, errors.New("it is empty")
	}
	if last := best.rows[len(best.rows)-1]; delimiter == 0 && best.aligned && (last.values() == 0 || last.values()+last.width < 4) {
		return start, errors.New("its spaces could divide columns or be part of one column: say which with --delimiter space or --delimiter comma")
	}
	return f.applyGuess(r, best)
}

// guess tries the file's present dialect. It returns nil if there are no rows.
func (f *File) guess(r *io.SectionReader, start part) (_ *guess, err error) {
	if f.opts.NoHeader {
		if start, err = f.skipRows(r, start); err != nil {
			return nil, err
		}
	}
	records, all, err := f.sample(r, start, sampleRows)
	if err != nil || len(records) == 0 {
		return nil, err
	} else if all && f.opts.FooterRows != nil {
		records = records[:max(len(records)-*f.opts.FooterRows, 1)]
	} else if all {
		records = withoutNotes(records)
	}
	// R's write.table quotes the names of columns and rows, and has no name above those of the rows.
	if top := &records[0]; !f.opts.NoHeader && top.width > 1 && len(records) > 1 &&
		(top.quoted && records[1].quoted || f.opts.HeaderLine > 0 && f.delimiter == '\t') && len(records[1].cells) == top.width+1 && !namesValues(records[1:]) {
		top.cells, top.width = slices.Insert(top.cells, 0, nil), top.width+1
	}
	// NumPy's savetxt writes the header as a comment.
	if top := &records[0]; f.opts.HeaderLine > 0 && f.delimiter == ' ' && top.comment && len(top.cells) > 1 && len(records) > 1 && top.width == records[1].width+1 {
		top.cells, top.width = top.cells[1:], top.width-1
	}
	g := &guess{dialect: f.dialect}
	if f.opts.HeaderLine == 0 && !f.opts.NoHeader {
		g.title, g.doubt = findHeader(records)
	}
	g.rows = records[g.title:]
	header := g.rows[0]
	for _, rec := range g.rows {
		if rec.err != nil || rec.width < len(header.cells) || len(rec.cells) > header.width {
			g.misfits++
		}
		if (f.delimiter == '\t' || f.delimiter == '|') && (errors.Is(rec.err, errAfterQuote) || errors.Is(rec.err, errOpenQuote)) {
			g.misquoted++
		}
	}
	switch {
	case header.width == 2 && g.title > 0 && beginsWithData(g.rows):
		g.fit = dividesOnlyRows // as a comma does in one column of numbers like 1,5
	case header.width > 1 && g.misfits == 0:
		g.fit = dividesAll
	case header.width > 1 || errors.Is(header.err, errManyColumns):
		g.fit = dividesHeader
	case g.misfits == 0 && namesValues(g.rows) && !bytes.ContainsRune(header.first(), ','):
		g.fit = oneColumnOfValues
	}
	return g, nil
}

// beats reports whether a guess is better than an earlier one.
func (g *guess) beats(other *guess, detecting bool) bool {
	last, others := g.rows[len(g.rows)-1], other.rows[len(other.rows)-1]
	if g.aligned && detecting {
		// Any text has spaces, and so do times.
		var s timestamp
		shown := 2*g.misfits < len(g.rows) && (namesValues(g.rows) || last.values() > 1) || g.misfits == 0 && g.title == 0
		divided := other.fit >= dividesHeader && 2*(other.misfits-other.misquoted) < len(other.rows)
		better := g.fit > other.fit && !divided || g.fit >= other.fit && last.values() >= min(len(g.rows), 2) && other.rows[len(other.rows)/2].values() == 0
		return shown && better && last.width > 1 && !s.parse(bytes.Join(last.cells, []byte{' '}))
	} else if g.fit != other.fit || g.fit < dividesHeader {
		return g.fit > other.fit || g.fit == other.fit && g.delimiter == ','
	}
	return cmp.Or(len(g.rows)-g.misfits-len(other.rows)+other.misfits, last.values()-others.values()) > 0
}

// skipPreamble finds the line ending, and skips the byte order mark, Excel's sep= line and
// what is above a given header. It returns the delimiter, if that is known.
func (f *File) skipPreamble(r *io.SectionReader) (start part, delimiter byte, err error) {
	lines := bufio.NewScanner(io.NewSectionReader(r, 0, r.Size()))
	lines.Buffer(nil, maxLine)
	f.eol, f.crlf = 0, false
	lines.Split(f.scanLines)
	start.line, delimiter = 1, f.opts.Delimiter
	for skip := f.opts.HeaderLine - 1; lines.Scan(); start.line++ {
		line := bytes.TrimLeft(lines.Bytes(), byteOrderMark) // there may be several
		start.offset += int64(len(lines.Bytes()) - len(line))
		if sep := bytes.Trim(line, "\"\r\n"); start.line == 1 && !f.plain && len(sep) == 5 && isAny(sep[:4], "sep=") && CanDelimit(sep[4]) {
			delimiter = cmp.Or(delimiter, sep[4])
		} else if start.line > skip {
			break
		}
		start.offset += int64(len(line))
	}
	f.eol = cmp.Or(f.eol, '\n')
	if err = lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		err = fmt.Errorf("line %d: %w", start.line, errLongLine)
	}
	return start, delimiter, err
}

// scanLines is a [bufio.SplitFunc]. The first line ending outside quotes becomes the file's.
func (d *dialect) scanLines(data []byte, atEOF bool) (int, []byte, error) {
	for i, quoted := 0, false; d.eol == 0 && i < len(data); i++ {
		if c := data[i]; c == '"' && !d.literal {
			quoted = !quoted && bytes.IndexByte(data[i+1:], '"') >= 0
		} else if quoted || c != '\r' && c != '\n' {
			continue
		} else if rest := bytes.TrimLeft(data[i:], "\r"); len(rest) > 0 && rest[0] == '\n' {
			d.eol, d.crlf = '\n', c == '\r'
		} else if len(rest) > 0 || atEOF {
			d.eol = '\r'
		}
	}
	if i := bytes.IndexByte(data, d.eol); d.eol != 0 && i >= 0 {
		return i + 1, data[:i+1], nil
	} else if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// applyGuess names the columns as guessed, and returns where the data begins.
func (f *File) applyGuess(r *io.SectionReader, g *guess) (part, error) {
	header := g.rows[0]
	f.dialect, f.quotedHeader = g.dialect, header.quoted
	if header.err != nil {
		return part{}, fmt.Errorf("line %d: %w", header.line, header.err)
	} else if g.doubt != nil {
		return part{}, g.doubt
	} else if cell := header.first(); f.plain && f.opts.Quoting == "" && header.width > 1 && len(cell) > 1 && cell[0] == '"' && cell[len(cell)-1] == '"' {
		return part{}, fmt.Errorf("line %d: the quotes of %.40s could enclose the cell, as R writes it, or be part of it: say which with --quoting standard or --quoting none", header.line, cell)
	} else if f.opts.NoHeader {
		f.name(make([][]byte, cmp.Or(f.width, header.width)))
		return part{offset: header.offset, line: header.line}, nil
	} else if g.title > 0 {
		f.remarkf("line %d is taken as the header, and what is above it as a title; --header-line names another", header.line)
	}
	// Sheaf quotes no name without need, so the apostrophes in such a file are not its own.
	if header.quoted && !bytes.HasPrefix(AppendCell(nil, header.first(), text.GuardFormulas), []byte{'"'}) {
		f.guarded = false
	}
	// Delimiters after the last name make columns only if there is something in them.
	width := 1
	for _, rec := range g.rows {
		width = max(width, min(len(rec.cells), header.width))
	}
	f.name(append(header.cells, make([][]byte, width-len(header.cells))...))
	stated := f.opts.HeaderLine > 0 && f.opts.FooterRows != nil
	f.distinctHeader = !stated && namesValues(g.rows)
	return f.skipRows(r, header.end)
}

// skipRows returns where the data begins after the rows that the options skip.
func (f *File) skipRows(r *io.SectionReader, start part) (part, error) {
	for skip := f.opts.SkipRows; skip > 0; {
		records, _, err := f.sample(r, start, min(skip, sampleRows))
		if err != nil || len(records) == 0 {
			return start, err
		}
		start, skip = records[len(records)-1].end, skip-len(records)
	}
	return start, nil
}

// name names the columns. Those without a name, or with another's, are named as pandas does.
func (f *File) name(cells [][]byte) {
	f.width, f.Columns, f.Header = len(cells), make([]string, len(cells)), make([]string, len(cells))
	f.unnamed, f.twice = map[int]bool{}, map[string]bool{}
	taken, repeats := map[string]bool{}, map[string]int{}
	for i, cell := range cells {
		f.Header[i] = strings.TrimSpace(string(cell))
		f.Columns[i] = f.Header[i]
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
