package anndata

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
)

// Encoding returns what an element says that it is, or "".
func Encoding(f *hdf5.File, path string) string {
	value, _ := f.AttributeNamed(path, "encoding-type")
	encoding, _ := value.(string)
	return encoding
}

// Expect fails unless there is an element of that encoding at path.
func Expect(f *hdf5.File, path, encoding string) error {
	if found := Encoding(f, path); found == encoding {
		return nil
	} else if f.Has(path) {
		return fmt.Errorf("%s has the encoding %.40q, not %q", path, found, encoding)
	}
	return fmt.Errorf("%s is missing", path)
}

// OpenArray opens an array that must have so many axes.
func OpenArray(f *hdf5.File, path string, axes int) (*hdf5.Array, error) {
	a, err := f.OpenArray(path)
	switch {
	case err != nil && !f.Has(path):
		return nil, fmt.Errorf("%s is missing", path)
	case err != nil:
	case len(a.Shape) != axes:
		err = fmt.Errorf("%s has the shape %v, and should have %d axes", path, a.Shape, axes)
	case a.External || a.Stack != nil:
		err = fmt.Errorf("%s has its values in another file", path)
	default:
		if err = a.CheckStored(); err == nil {
			return a, nil
		}
	}
	_ = a.Close()
	return nil, err
}

// Shape returns that of an element which has rows: an array, a column, a dataframe,
// a ragged array or a sparse matrix.
func Shape(f *hdf5.File, path string) ([]int, error) {
	if Encoding(f, path) == "dataframe" {
		index, _, err := FrameKeys(f, path)
		if err != nil {
			return nil, err
		}
		path += "/" + index
	}
	switch Encoding(f, path) {
	case "categorical":
		path += "/codes"
	case "nullable-string-array", "nullable-integer", "nullable-boolean":
		path += "/values"
	case "awkward-array":
		value, _ := f.AttributeNamed(path, "length")
		if length, ok := value.(int64); ok && length >= 0 {
			return []int{int(length)}, nil
		}
		return nil, fmt.Errorf("%s has no length", path)
	case "csr_matrix", "csc_matrix":
		value, _ := f.AttributeNamed(path, "shape")
		if shape, _ := value.([]int64); len(shape) == 2 {
			return []int{int(shape[0]), int(shape[1])}, nil
		}
		return nil, fmt.Errorf("%s has no shape", path)
	}
	if !f.Has(path) {
		return nil, fmt.Errorf("%s is missing", path)
	}
	a, err := f.OpenArray(path)
	if err == nil {
		err = a.CheckStored()
	}
	return a.Shape, cmp.Or(err, a.Close())
}

// Rows returns the first length of an element's [Shape].
func Rows(f *hdf5.File, path string) (int, error) {
	shape, err := Shape(f, path)
	if err != nil {
		return 0, err
	} else if len(shape) == 0 {
		return 0, fmt.Errorf("%s is a single value, and should have rows", path)
	}
	return shape[0], nil
}

// ReadText returns a single string.
func ReadText(f *hdf5.File, path string) (string, error) {
	a, err := OpenArray(f, path, 0)
	if err != nil {
		return "", err
	}
	defer a.Close()
	if a.Type.Class != hdf5.Text {
		return "", fmt.Errorf("%s has %v, not text", path, a.Type)
	}
	cells, err := a.Read(0, 1)
	if err != nil {
		return "", err
	}
	return string(cells[0].Data), nil
}

// ReadRows returns count rows from first of an array of numbers or booleans, as T. It
// uses the memory of into if that is enough.
func ReadRows[T Number](a *hdf5.Array, first, count int, into []T) ([]T, error) {
	t := a.Type
	if t.Number() == nil && t.Class != hdf5.Bool {
		return nil, fmt.Errorf("it has %v, not numbers", t)
	} else if first < 0 || count < 0 || count > a.Rows()-first {
		return nil, fmt.Errorf("it has %d rows, and %d from %d were asked for", a.Rows(), count, first)
	}
	n, at := count*a.RowSize()/t.Stored(), int64(first)*int64(a.RowSize())
	into = slices.Grow(into[:0], n)[:n]
	if own := TypeOf[T](); own.Class == t.Class && own.Size == t.Size {
		_, err := a.ReadAt(mem.Bytes(into), at)
		return into, err
	}
	data := mem.Aligned(n * t.Stored())
	if _, err := a.ReadAt(data, at); err != nil {
		return nil, err
	}
	converters := map[int]func([]T, []byte){1: convert[T, int8], 2: convert[T, int16], 4: convert[T, int32], 8: convert[T, int64]}
	switch t.Class {
	case hdf5.Unsigned:
		converters = map[int]func([]T, []byte){1: convert[T, uint8], 2: convert[T, uint16], 4: convert[T, uint32], 8: convert[T, uint64]}
	case hdf5.Float:
		converters = map[int]func([]T, []byte){4: convert[T, float32], 8: convert[T, float64]}
	}
	converters[t.Stored()](into, data)
	return into, nil
}

func convert[T, From Number](into []T, data []byte) {
	for i, v := range mem.View[From](data) {
		into[i] = T(v)
	}
}

// A Ragged is an awkward array of the type rows * var * var * number.
type Ragged struct {
	// Rows are offsets into Lists, which are offsets into Data.
	Rows, Lists, Data *hdf5.Array
	// DataPath is where Data is.
	DataPath string
}

type form struct {
	Class   string
	Key     string `json:"form_key"`
	Content *form
	Inner   []int `json:"inner_shape"`
}

// OpenRagged opens one that must have so many rows. It is closed with its file.
func OpenRagged(f *hdf5.File, path string, rows int) (r *Ragged, err error) {
	if err := Expect(f, path, "awkward-array"); err != nil {
		return nil, err
	}
	value, _ := f.AttributeNamed(path, "form")
	text, _ := value.(string)
	var outer form
	if json.Unmarshal([]byte(text), &outer) != nil || outer.Class != "ListOffsetArray" || outer.Content == nil || outer.Content.Class != outer.Class ||
		outer.Content.Content == nil || outer.Content.Content.Class != "NumpyArray" || len(outer.Content.Content.Inner) > 0 {
		return nil, fmt.Errorf("the form of %s is not that of lists of lists of numbers", path)
	}
	r = &Ragged{DataPath: path + "/" + outer.Content.Content.Key + "-data"}
	if r.Rows, err = OpenArray(f, path+"/"+outer.Key+"-offsets", 1); err != nil {
		return nil, err
	} else if r.Lists, err = OpenArray(f, path+"/"+outer.Content.Key+"-offsets", 1); err != nil {
		return nil, err
	} else if r.Data, err = OpenArray(f, r.DataPath, 1); err != nil {
		return nil, err
	}
	whole := func(a *hdf5.Array) bool { return a.Type.Class == hdf5.Signed || a.Type.Class == hdf5.Unsigned }
	switch length, err := Rows(f, path); {
	case err != nil:
		return nil, err
	case length != rows || r.Rows.Rows() != rows+1:
		return nil, fmt.Errorf("%s has the length %d and %d offsets, for %d rows", path, length, r.Rows.Rows(), rows)
	case !whole(r.Rows) || !whole(r.Lists) || r.Lists.Rows() == 0:
		return nil, fmt.Errorf("the offsets of %s are not whole numbers", path)
	case r.Data.Type.Class != hdf5.Float || r.Data.Type.Size < 4 || r.Data.Type.Size > 8:
		return nil, fmt.Errorf("%s has %v, not float32 or float64", r.DataPath, r.Data.Type)
	}
	return r, nil
}
