package matrix

import (
	"bytes"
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
	valueType       bpindex.Type
	field, symmetry string
	size            [3]int // rows, columns, entries
	sizeLine        int
}

// surveyMarket fills in a set's triples, and adds its labels.
func surveyMarket(ctx context.Context, crew *table.Crew, f *csv.File, set *table.Set) error {
	t := set.Tables[0]
	m := &market{File: f, valueType: t.Columns[2].Type}
	if err := m.readHeader(); err != nil {
		return err
	}
	type tally struct{ Lines, Rows int }
	found, err := table.Map(ctx, crew, f.Parts(), func(part int) (n tally, err error) {
		n.Lines, err = m.read(part, func(int, int, []byte) { n.Rows++ })
		return n, err
	})
	if err != nil {
		return err
	}
	lines := 0
	for _, part := range found {
		t.Parts, lines = append(t.Parts, part.Rows), lines+part.Lines
	}
	if lines != m.size[2] {
		return fmt.Errorf("%s: line %d promises %d entries, and %d follow", f.Name, m.sizeLine, m.size[2], lines)
	}
	t.Read = func(_ context.Context, part int, into []table.Values) error {
		// Lines may be so short that growing these by appending would leave more garbage than the memory limit allows.
		for i := range into {
			into[i].Data = slices.Grow(into[i].Data, t.Parts[part]*t.Columns[i].Type.Size())
		}
		_, err := m.read(part, func(row, col int, value []byte) {
			into[0].Data, into[1].Data = le.AppendUint64(into[0].Data, uint64(row)), le.AppendUint64(into[1].Data, uint64(col))
			into[2].Data = append(into[2].Data, value...)
		})
		return err
	}
	for axis, name := range axisNames {
		t.Columns[axis].Kind, t.Columns[axis].Type = table.Number, bpindex.Int64
		set.Tables = append(set.Tables, countingTable(name+"_labels", m.size[axis]))
	}
	return nil
}

// countingTable has the numbers from 1 to n.
func countingTable(name string, n int) *table.Table {
	const each = 1 << 16
	t := &table.Table{Name: name, Columns: []table.Column{{Name: "label", Kind: table.Number, Type: bpindex.Int64}}}
	for first := 0; first < n; first += each {
		t.Parts = append(t.Parts, min(each, n-first))
	}
	t.Read = func(_ context.Context, part int, into []table.Values) error {
		for i := range t.Parts[part] {
			into[0].Data = mem.Append(into[0].Data, int64(part*each+i+1))
		}
		return nil
	}
	return t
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
	} else if words[2] != "coordinate" {
		return fmt.Errorf("only the coordinate format is read, and this is %.40q", words[2])
	}
	m.field, m.symmetry = words[3], words[4]
	return errors.Join(choose("field", &m.field, "real", "double", "integer", "pattern"), choose("symmetry", &m.symmetry, "general", "symmetric", "skew-symmetric"))
}

func (m *market) readSize(words []string) error {
	for i := range m.size {
		var err error
		if len(words) == len(m.size) {
			m.size[i], err = strconv.Atoi(words[i])
		}
		if len(words) != len(m.size) || err != nil || m.size[i] < 0 {
			return errors.New("it should give the numbers of rows, columns and entries")
		}
	}
	if limit := min(maxLabels-1, mem.Total()/labelCost); m.size[0] > limit || m.size[1] > limit-m.size[0] {
		return fmt.Errorf("%d rows and %d columns are more than the %d labels that this process has memory for", m.size[0], m.size[1], limit)
	} else if m.symmetry != "general" && m.size[0] != m.size[1] {
		return fmt.Errorf("a %s matrix cannot be %d x %d", m.symmetry, m.size[0], m.size[1])
	}
	return nil
}

// read visits a part's entries, with their mirror images, and counts its lines of entries.
// A value is an element of its column, until visit returns.
func (m *market) read(part int, visit func(row, col int, value []byte)) (lines int, err error) {
	var value []byte
	add := func(row, col int, digits []byte) (err error) {
		if value, err = m.appendValue(value[:0], digits); err == nil {
			visit(row, col, value)
		}
		return err
	}
	err = m.eachLine(part, func(line int, text []byte) (bool, error) {
		if line <= m.sizeLine || text[0] == '%' {
			return true, nil
		}
		at, digits, err := m.fields(text)
		if err != nil {
			return false, err
		}
		if err = add(at[0], at[1], digits); err == nil && m.symmetry != "general" && at[0] != at[1] {
			if m.symmetry != "symmetric" {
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
	if m.field != "integer" && m.valueType == bpindex.Float64 {
		if x, err := strconv.ParseFloat(string(text), 64); err == nil {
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
