package anndata

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/layouts/internal/category"
	"github.com/sheaf/sheaf/layouts/table"
)

// A Frame is a dataframe in memory.
type Frame struct {
	Index   []string
	Columns []Column

	indexName string // as it was read, to be written again
}

// A Column is one of a [Frame].
type Column struct {
	Name string
	// Values is a []string, []int64, []uint64, []float64 or []bool. A categorical is given by its values.
	Values any
	// Missing is nil, or true for each row that has no value.
	Missing []bool

	// A categorical that was read has these, to be written as it was.
	categories any
	ordered    bool
}

// Take returns a column of the rows at these positions. Position -1 gives a missing value.
func (c Column) Take(rows []int64) Column {
	from := reflect.ValueOf(c.Values)
	values, missing := reflect.MakeSlice(from.Type(), len(rows), len(rows)), make([]bool, len(rows))
	for i, row := range rows {
		missing[i] = row < 0 || c.Missing != nil && c.Missing[row]
		if row >= 0 {
			values.Index(i).Set(from.Index(int(row)))
		}
	}
	c.Values, c.Missing = values.Interface(), nil
	if slices.Contains(missing, true) {
		c.Missing = missing
	}
	return c
}

// Column returns the column of that name, or nil.
func (f *Frame) Column(name string) *Column {
	if i := slices.IndexFunc(f.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return &f.Columns[i]
	}
	return nil
}

// Texts returns the column of that name, or nil if there is none or it is not text.
func (f *Frame) Texts(name string) (texts []string) {
	if c := f.Column(name); c != nil {
		texts, _ = c.Values.([]string)
	}
	return texts
}

// WriteFrame writes a whole dataframe.
func (w *Writer) WriteFrame(path string, frame *Frame) {
	names := make([]string, len(frame.Columns))
	for i, c := range frame.Columns {
		names[i] = c.Name
	}
	index := cmp.Or(frame.indexName, "_index")
	if slices.Contains(names, index) { // its values may no longer be those of the index
		index = "_index"
	}
	w.Frame(path, index, names)
	w.Texts(path+"/"+index, table.Texts(frame.Index))
	for _, c := range frame.Columns {
		w.Column(path+"/"+c.Name, c)
	}
}

// Column writes one of a dataframe. Text with gaps becomes a categorical, which every
// version of anndata reads and saves, and a float's gaps become NaN.
func (w *Writer) Column(path string, c Column) {
	gaps := slices.Contains(c.Missing, true)
	if _, text := c.Values.([]string); c.categories != nil || text && gaps {
		w.categorical(path, c)
		return
	}
	nullable := func(encoding string) string {
		if !gaps {
			return path
		}
		w.Group(path, encoding, "0.1.0")
		Put(w, path+"/mask", c.Missing)
		return path + "/values"
	}
	switch values := c.Values.(type) {
	case []int64:
		Put(w, nullable("nullable-integer"), values)
	case []uint64:
		Put(w, nullable("nullable-integer"), values)
	case []bool:
		Put(w, nullable("nullable-boolean"), values)
	case []float64:
		values = slices.Clone(values)
		for i, missing := range c.Missing {
			if missing {
				values[i] = math.NaN()
			}
		}
		Put(w, path, values)
	case []string:
		w.Texts(path, table.Texts(values))
	default:
		w.do(func() error { return fmt.Errorf("%s cannot be a column of %T", path, c.Values) })
	}
}

func (w *Writer) categorical(path string, c Column) {
	var categories any
	var codes []int32
	switch values := c.Values.(type) {
	case []string:
		categories, codes = encode(values, c)
	case []int64:
		categories, codes = encode(values, c)
	case []uint64:
		categories, codes = encode(values, c)
	case []float64:
		categories, codes = encode(values, c)
	case []bool:
		categories, codes = encode(values, c)
	}
	w.Categorical(path, categories, c.ordered)
	Put(w, path+"/codes", codes)
}

// encode keeps the column's categories, used or not, and adds other values after them.
func encode[T comparable](values []T, c Column) (categories []T, codes []int32) {
	categories, _ = c.categories.([]T)
	dictionary := category.Of(categories)
	codes = make([]int32, len(values))
	for i, value := range values {
		if c.Missing != nil && c.Missing[i] {
			codes[i] = -1
		} else {
			codes[i] = dictionary.Add(value)
		}
	}
	return dictionary.Levels, codes
}

// FrameKeys returns the names of a dataframe's index and columns.
func FrameKeys(f *hdf5.File, path string) (index string, columns []string, err error) {
	if err := Expect(f, path, "dataframe"); err != nil {
		return "", nil, err
	}
	name, _ := f.AttributeNamed(path, "_index")
	index, _ = name.(string)
	if index == "" {
		return "", nil, fmt.Errorf("%s does not name its index", path)
	}
	order, err := f.AttributeNamed(path, "column-order")
	switch order := order.(type) { // pandas 3 leaves an empty one as float64
	case []string:
		columns = order
	case string:
		columns = []string{order}
	}
	return index, columns, err
}

// ReadFrame returns a dataframe: all columns, or those of the given names that it has.
func ReadFrame(f *hdf5.File, path string, only ...string) (*Frame, error) {
	index, names, err := FrameKeys(f, path)
	if err != nil {
		return nil, err
	}
	frame := &Frame{indexName: index}
	if frame.Index, err = ReadTexts(f, path+"/"+index); err != nil {
		return nil, err
	}
	for _, name := range names {
		if only != nil && !slices.Contains(only, name) {
			continue
		}
		if rows, err := Rows(f, path+"/"+name); err != nil {
			return nil, err
		} else if rows != len(frame.Index) {
			return nil, fmt.Errorf("%s/%s has %d rows, and its index %d", path, name, rows, len(frame.Index))
		}
		c, err := ReadColumn(f, path+"/"+name, 0, len(frame.Index))
		if err != nil {
			return nil, err
		}
		c.Name = name
		frame.Columns = append(frame.Columns, c)
	}
	return frame, nil
}

// ReadTexts returns all of a column of text, in whichever encoding. A missing value is "".
func ReadTexts(f *hdf5.File, path string) ([]string, error) {
	rows, err := Rows(f, path)
	if err != nil || rows == 0 {
		return nil, err
	}
	c, err := ReadColumn(f, path, 0, rows)
	if numbers, ok := c.Values.([]int64); ok { // a range index
		texts := make([]string, len(numbers))
		for i, n := range numbers {
			texts[i] = strconv.FormatInt(n, 10)
		}
		return texts, nil
	}
	texts, ok := c.Values.([]string)
	if err == nil && !ok {
		err = fmt.Errorf("%s does not hold text", path)
	}
	return texts, err
}

// ReadColumn returns count rows of a column, from first.
func ReadColumn(f *hdf5.File, path string, first, count int) (c Column, err error) {
	switch Encoding(f, path) {
	case "categorical":
		return readCategorical(f, path, first, count)
	case "nullable-string-array", "nullable-integer", "nullable-boolean":
		mask, err := readPlain(f, path+"/mask", first, count)
		if err != nil {
			return c, err
		}
		c.Missing, _ = mask.([]bool)
		if len(c.Missing) != count {
			return c, fmt.Errorf("%s/mask is not boolean", path)
		}
		path += "/values"
	}
	c.Values, err = readPlain(f, path, first, count)
	return c, err
}

func readCategorical(f *hdf5.File, path string, first, count int) (c Column, err error) {
	from := path + "/categories"
	if f.Has(from + "/values") {
		from += "/values"
	}
	levels, err := Rows(f, from)
	if err != nil {
		return c, err
	}
	categories, err := readPlain(f, from, 0, levels)
	if err != nil {
		return c, err
	}
	values, err := readPlain(f, path+"/codes", first, count)
	if err != nil {
		return c, err
	}
	codes, ok := values.([]int64)
	if !ok || slices.ContainsFunc(codes, func(code int64) bool { return code < -1 || code >= int64(levels) }) {
		return c, fmt.Errorf("%s has codes that are not those of its %d categories", path, levels)
	}
	ordered, _ := f.AttributeNamed(path, "ordered")
	return Column{Values: categories, categories: categories, ordered: ordered == true}.Take(codes), nil
}

func readPlain(f *hdf5.File, path string, first, count int) (any, error) {
	a, err := OpenArray(f, path, 1)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	switch {
	case a.Type.Class == hdf5.Text:
		cells, err := a.Read(first, count)
		if err != nil {
			return nil, err
		}
		return cells[0].Texts(), nil
	case a.Type.Class == hdf5.Float:
		return ReadRows[float64](a, first, count, nil)
	case a.Type.Class == hdf5.Unsigned && a.Type.Size == 8:
		return ReadRows[uint64](a, first, count, nil)
	}
	numbers, err := ReadRows[int64](a, first, count, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	} else if a.Type.Class != hdf5.Bool {
		return numbers, nil
	}
	flags := make([]bool, len(numbers))
	for i, n := range numbers {
		flags[i] = n != 0
	}
	return flags, nil
}
