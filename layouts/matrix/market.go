package matrix

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

const (
	marketBanner = "%%MatrixMarket"
	// labelCost is about the memory that a build needs for a label.
	labelCost = 100
)

// A market is a Matrix Market file, whose one column is its lines.
type market struct {
	*csv.File
	valueRules
	layout, field, symmetry string
	size                    [3]int // rows, columns, lines of entries
	sizeLine                int
	// firsts has, for the array format, the number of values before each part.
	firsts []int
}

// surveyMarket checks a Matrix Market file, and counts its entries.
func surveyMarket(ctx context.Context, crew *table.Crew, f *csv.File, rules valueRules) (*piece, error) {
	m := &market{File: f, valueRules: rules}
	if err := m.readHeader(); err != nil {
		return nil, err
	}
	if m.layout == "array" {
		if err := m.countValues(ctx, crew); err != nil {
			return nil, err
		}
	}
	type tally struct{ Lines, Rows int }
	found, err := table.Map(ctx, crew, f.Parts(), func(part int) (n tally, err error) {
		n.Lines, err = m.read(part, func(int, int, []byte) { n.Rows++ })
		return n, err
	})
	if err != nil {
		return nil, err
	}
	t, lines := numberedTriples(rules.valueType), 0
	for _, part := range found {
		t.Parts, lines = append(t.Parts, part.Rows), lines+part.Lines
	}
	t.Read = func(_ context.Context, part int, into []table.Values) error {
		_, err := m.read(part, appender(into, t, part))
		return err
	}
	return &piece{name: f.Name, triples: t, numbered: true, shape: [2]int(m.size[:2])}, m.checkCount(lines)
}

func (m *market) checkCount(lines int) error {
	if lines != m.size[2] {
		return fmt.Errorf("%s: line %d promises %d entries, and %d follow", m.Name, m.sizeLine, m.size[2], lines)
	}
	return nil
}

// countValues finds where each part of an array begins, since a value's place follows from its position.
func (m *market) countValues(ctx context.Context, crew *table.Crew) error {
	counts, err := table.Map(ctx, crew, m.Parts(), func(part int) (n int, err error) {
		err = m.eachLine(part, func(line int, text []byte) (bool, error) {
			if m.isEntry(line, text) {
				n++
			}
			return true, nil
		})
		return n, err
	})
	if err != nil {
		return err
	}
	m.firsts = (&table.Table{Parts: counts}).FirstRows()
	return m.checkCount(m.firsts[len(counts)])
}

func (m *market) isEntry(line int, text []byte) bool { return line > m.sizeLine && text[0] != '%' }

// top returns the first row that an array lists in a column. Arrays go down each column in turn. A
// symmetric one has only the lower triangle, and a skew-symmetric one also lacks the diagonal.
func (m *market) top(col int) int {
	switch m.symmetry {
	case "general":
		return 1
	case "skew-symmetric":
		return col + 1
	}
	return col
}

// advance returns the place of the value that comes n after the one at a place in an array.
func (m *market) advance(at [2]int, n int) [2]int {
	at[byRow] += n
	for at[byRow] > m.size[byRow] && at[byCol] < m.size[byCol] {
		at[byCol]++
		at[byRow] += m.top(at[byCol]) - 1 - m.size[byRow]
	}
	return at
}

// eachLine visits a part's lines that are not blank, until visit fails or returns false.
func (m *market) eachLine(part int, visit func(line int, text []byte) (bool, error)) error {
	b := csv.Blocks.Get().(*csv.Block)
	defer csv.Blocks.Put(b)
	if err := m.ReadPart(part, b); err != nil {
		return err
	}
	for row := range b.Rows() {
		if text := bytes.TrimSpace(b.Cell(row, 0)); len(text) == 0 {
			continue
		} else if more, err := visit(b.Line(row), text); err != nil {
			return fmt.Errorf("%s: line %d: %w", m.Name, b.Line(row), err)
		} else if !more {
			break
		}
	}
	return nil
}

func (m *market) readHeader() (err error) {
	for part := 0; part < m.Parts() && m.sizeLine == 0 && err == nil; part++ {
		err = m.eachLine(part, func(line int, text []byte) (bool, error) {
			if m.field == "" {
				return true, m.readBanner(strings.Fields(strings.ToLower(string(text))))
			} else if text[0] == '%' {
				return true, nil
			}
			m.sizeLine = line
			return false, m.readSize(strings.Fields(string(text)))
		})
	}
	if err == nil && m.sizeLine == 0 {
		err = fmt.Errorf("%s: no line gives the numbers of rows, columns and entries", m.Name)
	}
	return err
}

func (m *market) readBanner(words []string) error {
	if len(words) != 5 || !strings.EqualFold(words[0], marketBanner) || words[1] != "matrix" {
		return errors.New("it is not like " + marketBanner + " matrix coordinate real general")
	}
	m.layout, m.field, m.symmetry = words[2], words[3], words[4]
	if m.layout == "array" && m.field == "pattern" {
		return errors.New("an array cannot be a pattern")
	}
	return cmp.Or(
		choose("format", &m.layout, "coordinate", "array"),
		choose("field", &m.field, "real", "double", "integer", "unsigned-integer", "pattern"),
		choose("symmetry", &m.symmetry, "general", "symmetric", "skew-symmetric", "hermitian"))
}

func (m *market) readSize(words []string) error {
	given, wanted := m.size[:], "rows, columns and entries"
	if m.layout == "array" {
		given, wanted = m.size[:2], "rows and columns"
	}
	for i := range given {
		var err error
		if len(words) == len(given) {
			m.size[i], err = strconv.Atoi(words[i])
		}
		if len(words) != len(given) || err != nil || m.size[i] < 0 {
			return errors.New("it should give the numbers of " + wanted)
		}
	}
	if limit := min(maxLabels-1, mem.Total()/labelCost); m.size[0] > limit || m.size[1] > limit-m.size[0] {
		return fmt.Errorf("%d rows and %d columns are more than the %d labels that this process has memory for", m.size[0], m.size[1], limit)
	} else if m.symmetry != "general" && m.size[0] != m.size[1] {
		return fmt.Errorf("a %s matrix cannot be %d x %d", m.symmetry, m.size[0], m.size[1])
	}
	if m.layout == "array" {
		// The columns' lengths are an arithmetic series.
		first, last := m.size[byRow]+1-m.top(1), m.size[byRow]+1-m.top(m.size[byCol])
		m.size[2] = (first + last) * m.size[byCol] / 2
	}
	return nil
}

// read visits a part's entries, with their mirror images, and counts its lines of entries.
// A value is an element of its column, until visit returns.
func (m *market) read(part int, visit func(row, col int, value []byte)) (lines int, err error) {
	var value []byte
	add := func(row, col int, digits []byte) (err error) {
		value, err = m.appendValue(value[:0], digits)
		if err == nil && (m.layout != "array" || m.isListed(value)) {
			visit(row, col, value)
		}
		return err
	}
	split := m.fields
	if m.layout == "array" {
		next := m.advance([2]int{m.top(1), 1}, m.firsts[part])
		split = func(text []byte) (at [2]int, _ []byte, _ error) {
			if _, rest := cutField(text); len(rest) > 0 {
				return at, nil, errors.New("an array has one value on each line")
			}
			at, next = next, m.advance(next, 1)
			return at, text, nil
		}
	}
	err = m.eachLine(part, func(line int, text []byte) (bool, error) {
		if !m.isEntry(line, text) {
			return true, nil
		}
		at, digits, err := split(text)
		if err != nil {
			return false, err
		}
		if err = add(at[0], at[1], digits); err == nil && m.symmetry != "general" && at[0] != at[1] {
			if m.symmetry == "skew-symmetric" {
				digits = negated(digits)
			}
			err = add(at[1], at[0], digits)
		}
		lines++
		return true, err
	})
	return lines, err
}

func (m *market) fields(text []byte) (at [2]int, value []byte, err error) {
	n := 0
	for ; len(text) > 0; n++ {
		var field []byte
		field, text = cutField(text)
		if n >= 2 {
			value = field
		} else if at[n] = indexOf(field); at[n] < 1 || at[n] > m.size[n] {
			return at, nil, fmt.Errorf("the %s %.40q is not from 1 to %d", axisNouns[n], field, m.size[n])
		}
	}
	if m.field == "pattern" && n == 2 {
		return at, []byte("1"), nil
	} else if m.field == "pattern" || n != 3 {
		return at, nil, fmt.Errorf("%d fields are not an entry of a matrix whose field is %s", n, m.field)
	}
	return at, value, nil
}

// cutField returns what is before the first space of any kind, and what follows the spaces.
func cutField(text []byte) (field, rest []byte) {
	for i, c := range text {
		if c == ' ' && i+1 < len(text) && isGraphic(text[i+1]) {
			return text[:i], text[i+1:]
		} else if !isGraphic(c) {
			if end := bytes.IndexFunc(text[i:], unicode.IsSpace); end >= 0 {
				return text[:i+end], bytes.TrimSpace(text[i+end:])
			}
			break
		}
	}
	return text, nil
}

func isGraphic(c byte) bool { return '!' <= c && c <= '~' }

// indexOf returns the number of a row or column, or 0 if it is none.
func indexOf(field []byte) int {
	n, ok := csv.ParseCount(field)
	if !ok {
		n, _ = strconv.Atoi(string(field)) // one that is too large stays so
	}
	return n
}

// appendValue applies the rules of TSV to a value, so that no integer is rounded unnoticed. In a file of
// reals, a value without a point may be rounded, since writers pad the shortest digits with zeros.
func (m *market) appendValue(data, text []byte) ([]byte, error) {
	if !strings.HasSuffix(m.field, "integer") && m.valueType == bpindex.Float64 {
		if x, err := strconv.ParseFloat(string(text), 64); err == nil && x != 0 { // a zero may be an underflow
			return mem.Append(data, x), nil
		}
	}
	if i := slices.IndexFunc(text, func(c byte) bool { return c|0x20 == 'd' }); i > 0 { // Fortran's exponent
		if more, err := csv.AppendNumber(data, slices.Concat(text[:i], []byte("e"), text[i+1:]), m.valueType); err == nil {
			return more, nil
		}
	}
	return csv.AppendNumber(data, text, m.valueType)
}

func negated(number []byte) []byte {
	if rest, negative := bytes.CutPrefix(number, []byte("-")); negative {
		return rest
	}
	return append([]byte("-"), bytes.TrimPrefix(number, []byte("+"))...)
}
