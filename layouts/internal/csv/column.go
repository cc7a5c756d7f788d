package csv

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/category"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/table"
)

// A column says how one column of a table is made from the file's cells.
type column struct {
	table.Column
	file       *File
	hint       Hint
	tried      readings
	mostLabels int
	format     string // of its times, if one was given
	sentinels  [withComma + 1][]sentinel
	bareNA     *cellRef // the first, if such cells are missing

	stats   *columnStats
	rows    int
	facts   Facts
	remark  string
	recount bool // its distinct values need another pass

	reading reading
	codes   *category.Dictionary[string]
	// second has the lines where times of a repeated hour begin, and cease, to be of its second round.
	second []int
	// unit and origin are in nanoseconds, for numbers that count time.
	unit, origin int64
}

var readingsOf = map[table.Kind]readings{
	"": asNumbers | asTimes | 1<<asBool | 1<<asDuration, table.Number: asNumbers, table.Time: asTimes,
	table.Duration: 1 << asDuration, table.Bool: 1 << asBool, table.List: 1 << asList,
}

func newColumn(f *File, h Hint, format string) (*column, error) {
	if h.Column < 0 || h.Column >= f.width {
		return nil, fmt.Errorf("it has no column %d", h.Column)
	}
	if h.Kind == "" && h.Levels != nil {
		h.Kind = table.Category
	} else if h.Kind == "" && h.Typed {
		h.Kind = table.Number
	}
	h.Typed = (h.Typed || h.Type != 0) && (h.Kind == table.Number || h.Kind == table.List)
	if h.Typed && (h.Type.Size() == 0 || h.Type == bpindex.Complex64 || h.Type == bpindex.Complex128) {
		return nil, fmt.Errorf("column %s: cells cannot be read as %v", f.Columns[h.Column], h.Type)
	}
	c := &column{file: f, hint: h, format: format}
	c.Name, c.tried = cmp.Or(h.Name, f.Columns[h.Column]), readingsOf[h.Kind]
	for r := withPoint; r <= withComma; r++ {
		c.sentinels[r] = sentinelsOf(f.opts.Missing, r)
	}
	switch h.Kind {
	case "":
		// A Category has a tenth as many levels as rows at most.
		c.mostLabels = min(max(f.lines/10, 1024), maxInferredLevels)
		if h.TimesAsText {
			c.tried = asNumbers | 1<<asBool
		}
		if h.OrList {
			c.tried |= 1 << asList
		}
	case table.Number:
		if h.Guessed {
			c.mostLabels = 1024
		}
	case table.Category:
		c.mostLabels = maxLevels
		if h.Levels != nil {
			c.mostLabels, c.Levels = 0, slices.Clone(h.Levels)
			c.codes = category.Of(c.Levels)
			if c.codes.HasDuplicates() {
				return nil, fmt.Errorf("column %s is given a level twice", f.Columns[h.Column])
			}
		}
	}
	if h.OrNumbers && format == "" && (h.Kind == table.Time || h.Kind == table.Duration) {
		c.tried |= asNumbers
	}
	if order, given := orders[f.opts.DateOrder]; given {
		c.tried &^= asTimes &^ (1 << order)
	}
	switch f.opts.Decimal {
	case '.':
		c.tried &^= 1 << withComma
	case ',':
		c.tried &^= 1 << withPoint
	}
	return c, nil
}

func (c *column) isEmpty(cell []byte) bool {
	return len(cell) == 0 || len(c.file.opts.Missing) > 0 && slices.Contains(c.file.opts.Missing, view(cell))
}

// isWord reports whether a cell that is not empty is missing, unless the column is text.
func (c *column) isWord(cell []byte) bool {
	return !isDigit(cell[len(cell)-1]) && isMissingWord(cell) && (!c.hint.Required || c.hint.Kind != table.Number || !isAny(cell, "nan"))
}

// parseNumber takes true and false for 1 and 0 where numbers were asked for.
func (c *column) parseNumber(n *number, cell []byte, r reading) bool {
	if n.parse(cell, r.mark()) {
		return true
	}
	value, ok := parseBool(cell, false)
	if ok = ok && c.hint.Kind == table.Number; ok && value {
		return n.parse([]byte{'1'}, '.')
	}
	return ok && n.parse([]byte{'0'}, '.')
}

func (c *column) parseTime(s *timestamp, cell []byte) bool {
	if c.format != "" {
		return s.parseFormat(cell, c.format)
	}
	return s.parse(cell)
}

var errNotList = errors.New("is not a flat list of numbers such as [1, 2]")

// eachElement goes through a list, whose decimal mark is always a point.
func eachElement(cell []byte, use func(*number) error) (length int64, _ error) {
	cell = bytes.TrimSpace(cell)
	if len(cell) < 2 || cell[0] != '[' || cell[len(cell)-1] != ']' {
		return 0, errNotList
	}
	var n number
	for rest := bytes.TrimSpace(cell[1 : len(cell)-1]); len(rest) > 0; length++ {
		var element []byte
		element, rest, _ = bytes.Cut(rest, []byte{','})
		element = bytes.TrimSpace(element)
		if !n.parse(element, '.') || n.grouped {
			return 0, errNotList
		} else if err := use(&n); err != nil {
			return 0, fmt.Errorf("has the element %.40s, which %w", element, err)
		}
	}
	return length, nil
}

// CountTime makes a Number column a Time or a Duration, whose cells count so many of a
// unit from an origin in nanoseconds since 1970 (0 for a Duration). They are read from
// their digits, to the nearest nanosecond. It must come before any Read.
func (t *Table) CountTime(column int, kind table.Kind, unit time.Duration, origin int64) error {
	c, facts := t.columns[column], &t.Facts[column]
	if c.Kind != table.Number || unit <= 0 || kind != table.Time && kind != table.Duration {
		return fmt.Errorf("%s: column %s: a %s cannot count a %s in units of %v", t.File.Name, c.Name, c.Kind, kind, unit)
	}
	if facts.Min <= facts.Max {
		for _, x := range []float64{facts.Min, facts.Max} {
			if span := x * float64(unit); math.Abs(span) > 9.22e18 || math.Abs(span+float64(origin)) > 9.22e18 {
				return fmt.Errorf("%s: column %s: %g times %v is out of range, which is 292 years around 1970: is the unit a smaller one?", t.File.Name, c.Name, x, unit)
			}
		}
	}
	c.Kind, c.unit, c.origin = kind, int64(unit), origin
	t.Columns[column].Kind, t.Columns[column].Type = kind, 0
	return nil
}

// Blocks is a pool of *Block, whose memory later parts use again.
var Blocks = sync.Pool{New: func() any { return new(Block) }}

// read is the second pass.
func (t *Table) read(_ context.Context, part int, into []table.Values) error {
	b := Blocks.Get().(*Block)
	defer Blocks.Put(b)
	if err := t.readPart(part, b); err != nil {
		return err
	}
	for i, c := range t.columns {
		if row, err := c.read(b, &into[i]); err != nil {
			return b.Errorf(row, c.hint.Column, "%.60q %w", b.Cell(row, c.hint.Column), err)
		}
	}
	return nil
}

var errChanged = errors.New("was not there when the file was first read")

func (c *column) read(b *Block, v *table.Values) (row int, err error) {
	z := newCalendar(&c.file.opts)
	text := c.reading == asText && c.codes == nil
	if text && len(c.file.opts.Missing) == 0 {
		b.AppendTexts(v, c.hint.Column)
		return 0, nil
	} else if c.Kind == table.Text || c.Kind == table.List {
		v.Ends = slices.Grow(v.Ends, b.Rows())
	} else {
		v.Data = slices.Grow(v.Data, b.Rows()*c.Element().Size()+8)
	}
	short := c.Kind == table.Number && (c.Type == bpindex.Float64 || c.Type == bpindex.Int64) && len(c.file.opts.Missing) == 0
	for ; row < b.Rows(); row++ {
		if short {
			if row = c.readShort(b, v, row); row == b.Rows() {
				break
			}
		}
		cell := b.Cell(row, c.hint.Column)
		if text && !c.isEmpty(cell) {
			v.Data = append(v.Data, cell...)
			v.EndRow()
		} else if c.isEmpty(cell) || c.reading != asText && (c.isWord(cell) || c.spellsSentinel(cell)) {
			err = c.appendMissing(v)
		} else {
			err = c.append(v, cell, b.Line(row), &z)
		}
		if err != nil {
			return row, err
		}
	}
	return 0, nil
}

// readShort is the fast path for a run of short numbers from a row on. It returns the row that follows them.
func (c *column) readShort(b *Block, v *table.Values, row int) int {
	data, mark, whole := v.Data, c.reading.mark(), c.Type == bpindex.Int64
	for at := row*b.width + c.hint.Column; at < len(b.cells) && b.cells[at].end > b.cells[at].start; at += b.width {
		x, decimals, ok := parseShort(b.data[b.cells[at].start:b.cells[at].end], mark)
		if !ok || whole && decimals > 0 {
			break
		}
		bits := math.Float64bits(x)
		if whole {
			bits = uint64(int64(x))
		}
		data = binary.LittleEndian.AppendUint64(data, bits)
		row++
	}
	v.Data = data
	return row
}

func (c *column) appendMissing(v *table.Values) error {
	switch {
	case c.Kind == table.Text || c.Kind == table.List:
		v.EndRow()
	case c.Kind == table.Category:
		v.Data = mem.Append(v.Data, int32(-1))
	case c.Kind == table.Time || c.Kind == table.Duration:
		v.Data = mem.Append(v.Data, table.Missing)
	case fit.IsFloat(c.Type):
		v.Data, _ = fit.NaN.AppendAs(v.Data, c.Type) // every float holds it
	default:
		return errChanged
	}
	return nil
}

func (c *column) append(v *table.Values, cell []byte, line int, z *calendar) (err error) {
	ok := true
	switch c.reading {
	case asText:
		code := c.codes.Code(view(cell))
		ok = code >= 0
		v.Data = binary.LittleEndian.AppendUint32(v.Data, uint32(code))
	case withPoint, withComma:
		var n number
		if ok = c.parseNumber(&n, cell, c.reading); ok && c.unit == 0 {
			v.Data, err = n.appendAs(v.Data, c.Type)
		} else if ok {
			var count int64
			count, ok = n.nanoseconds(c.unit)
			v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(c.origin+count))
		}
	case asBool:
		var value bool
		value, ok = parseBool(cell, true)
		v.Data = mem.Append(v.Data, value)
	case asDuration:
		var d int64
		d, ok = parseDuration(cell, true)
		v.Data = mem.Append(v.Data, d)
	case asList:
		_, err = eachElement(cell, func(n *number) (err error) {
			v.Data, err = n.appendAs(v.Data, c.Type)
			return err
		})
		v.EndRow()
	default:
		var s timestamp
		var at int64
		if ok = c.parseTime(&s, cell); ok {
			at, err = z.instant(&s, c.reading)
		}
		if err != nil && errors.Is(err, errRepeated) {
			at, err = at+z.gap*int64(sort.SearchInts(c.second, line+1)%2), nil
		}
		v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(at))
	}
	if !ok {
		return errChanged
	}
	return err
}
