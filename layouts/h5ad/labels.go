package h5ad

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5ad/internal/vibframe"
	"github.com/sheaf/sheaf/layouts/table"
)

// A labelTable is a Parquet file of labels, whose keys have been checked.
type labelTable struct {
	*vibframe.Table
	source, path string
	// snapshots has the id of each row's.
	snapshots []string
}

// labelTypes are those whose cells mean what they seem to. A decimal, for one, would lose its scale.
var labelTypes = []string{"bool", "int32", "int64", "timestamp", "float32", "float64", "string", "null", "nested"}

func readLabels(source, path string, data []byte, raw RawImportSettings, opts table.Options) (*labelTable, error) {
	parsed, err := vibframe.ParseTable(path, data, raw.options())
	if err != nil {
		return nil, fromSource(fmt.Errorf("%s: %s: %w", source, path, err))
	}
	t := &labelTable{Table: parsed, source: source, path: path}
	machine, time := t.column("machine_id"), t.column("snap_t")
	if machine < 0 || time < 0 {
		return nil, errorf(ErrContract, "%s: %s: labels need the columns machine_id and snap_t", source, path)
	}
	for i, c := range t.Columns {
		if !slices.Contains(labelTypes, c.Type) {
			opts.Remarkf("%s: column %s is %s, and is left out of the labels", text.Line(path), text.Line(c.Name), c.Type)
			t.Columns[i].Name = ""
		}
	}
	for row, cells := range t.Rows {
		id, err := t.key(row, "machine_id", true)
		if err != nil {
			return nil, err
		}
		micros, _ := cells[time].(int64) // as ParseTable has made it
		t.snapshots = append(t.snapshots, source+"/"+*id+"/"+strconv.FormatInt(micros, 10))
	}
	return t, nil
}

func (t *labelTable) column(name string) int {
	return slices.IndexFunc(t.Columns, func(c vibframe.Column) bool { return c.Name == name })
}

func (t *labelTable) errorf(row int, format string, args ...any) error {
	return errorf(ErrContract, "%s: %s: row %d: %s", t.source, t.path, row, fmt.Sprintf(format, args...))
}

// key returns a row's text in the column of that name, or nil if it gives none.
func (t *labelTable) key(row int, name string, needed bool) (*string, error) {
	var cell any
	column := t.column(name)
	if column >= 0 {
		cell = t.Rows[row][column]
	}
	switch text, ok := cell.(string); {
	case ok:
		return &text, nil
	case cell != nil:
		return nil, t.errorf(row, "%s is %s, and must be string", name, t.Columns[column].Type)
	case needed:
		return nil, t.errorf(row, "%s is null or missing", name)
	}
	return nil, nil
}

// encodable returns a cell with null in place of the numbers that JSON lacks.
func encodable(cell any) any {
	switch v := cell.(type) {
	case float32:
		return encodable(float64(v))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
	case []any:
		for i := range v {
			v[i] = encodable(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = encodable(v[key])
		}
	}
	return cell
}

// snapshotLabels gathers the columns of obsm/ground_truth.
type snapshotLabels struct {
	*snapshotRows
	columns []Column
	// labelled has every id that a table has given, whether or not the file has that snapshot.
	labelled map[string]bool
	sources  map[string]bool
}

func (s *snapshotLabels) add(t *labelTable) error {
	s.sources[t.source] = true
	for row, id := range t.snapshots {
		if s.labelled[id] {
			return t.errorf(row, "snapshot %s has a label already", id)
		}
		s.labelled[id] = true
	}
	for i, from := range t.Columns {
		if from.Name == "" || from.Name == "machine_id" || from.Name == "snap_t" {
			continue
		} else if strings.ContainsAny(from.Name, "/\x00") || from.Name == "." || from.Name == "_index" || !utf8.ValidString(from.Name) {
			return errorf(ErrContract, "%s: %s: AnnData cannot have a column called %q", t.source, t.path, from.Name)
		}
		at := slices.IndexFunc(s.columns, func(c Column) bool { return c.Name == from.Name })
		if at < 0 {
			at, s.columns = len(s.columns), append(s.columns, Column{Name: from.Name, Missing: slices.Repeat([]bool{true}, len(s.ids))})
		}
		for row, cells := range t.Rows {
			if to, present := s.row(t.snapshots[row]); present && cells[i] != nil {
				if err := setCell(&s.columns[at], to, cells[i]); err != nil {
					return t.errorf(row, "%s %v", from.Name, err)
				}
			}
		}
	}
	return nil
}

// setCell gives a column the type of its first value. Whole numbers give way to floats.
func setCell(c *Column, row int, cell any) error {
	switch v := cell.(type) {
	case bool:
		return setTyped(c, row, v)
	case int64:
		if _, floats := c.Values.([]float64); floats && !fitsFloat(v) {
			return fmt.Errorf("is %d, which float64, its type in another file, would round", v)
		} else if floats {
			return setTyped(c, row, float64(v))
		}
		return setTyped(c, row, v)
	case float64:
		if whole, ok := c.Values.([]int64); ok {
			floats := make([]float64, len(whole))
			for i, n := range whole {
				if !fitsFloat(n) {
					return fmt.Errorf("is float64, which would round the %d that it is in another file", n)
				}
				floats[i] = float64(n)
			}
			c.Values = floats
		}
		return setTyped(c, row, v)
	case string:
		if !utf8.ValidString(v) || strings.Contains(v, "\x00") {
			return fmt.Errorf("is not text: %.40q", v)
		}
		return setTyped(c, row, v)
	}
	text, err := json.Marshal(encodable(cell))
	if err != nil {
		return err
	}
	return setTyped(c, row, string(text))
}

func fitsFloat(n int64) bool { return float64(n) < 1<<63 && int64(float64(n)) == n }

func setTyped[T any](c *Column, row int, value T) error {
	if c.Values == nil {
		c.Values = make([]T, len(c.Missing))
	}
	values, ok := c.Values.([]T)
	if !ok {
		return fmt.Errorf("is %T, and in another file %s", value, strings.TrimPrefix(fmt.Sprintf("%T", c.Values), "[]"))
	}
	values[row], c.Missing[row] = value, false
	return nil
}

// frame returns the labels, and how many snapshots have none. Those are an error if strict
// says so of their source.
func (s *snapshotLabels) frame(strict func(source string) bool) (_ *Frame, unresolved int, _ error) {
	marks := make([]bool, len(s.ids))
	for row, id := range s.ids {
		marks[row] = !s.labelled[id]
		if marks[row] && strict(s.sourceOf(id)) {
			return nil, 0, errorf(ErrContract, "snapshot %s has no label%s", id, ignoreHint)
		} else if marks[row] {
			unresolved++
		}
	}
	frame := &Frame{Index: s.ids, Columns: s.columns}
	for i := range frame.Columns {
		if c := &frame.Columns[i]; c.Values == nil {
			c.Values = make([]float64, len(s.ids))
		}
	}
	if name := unresolvedStatus; unresolved > 0 {
		for frame.Column(name) != nil {
			name += "_"
		}
		frame.Columns = append(frame.Columns, Column{Name: name, Values: marks})
	}
	return frame, unresolved, nil
}
