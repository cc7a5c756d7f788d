// Package anndata writes and reads the elements of an H5AD file: HDF5 objects whose
// attributes encoding-type and encoding-version tell anndata what they are.
package anndata

import (
	"fmt"
	"reflect"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/table"
)

// A Writer adds elements to a file. After its first error it does nothing.
type Writer struct {
	File *hdf5.File
	Err  error
}

// NewWriter returns one for a file that was created or is being edited.
func NewWriter(f *hdf5.File) *Writer { return &Writer{File: f} }

func (w *Writer) do(step func() error) {
	if w.Err == nil {
		w.Err = step()
	}
}

// Attribute sets one of an object's.
func (w *Writer) Attribute(path, name string, value any) {
	w.do(func() error { return w.File.SetAttribute(path, name, value) })
}

// tag says what an object is.
func (w *Writer) tag(path, encoding, version string) {
	w.Attribute(path, "encoding-type", encoding)
	w.Attribute(path, "encoding-version", version)
}

// Root makes a new file an AnnData, with its empty mappings. It still needs obs and var.
func (w *Writer) Root() {
	w.tag("/", "anndata", "0.1.0")
	for _, name := range []string{"layers", "obsm", "obsp", "uns", "varm", "varp"} {
		w.Dict("/" + name)
	}
}

// Group makes an element that is a group.
func (w *Writer) Group(path, encoding, version string) {
	w.do(func() error { return w.File.CreateGroup(path) })
	w.tag(path, encoding, version)
}

// Dict makes an empty mapping.
func (w *Writer) Dict(path string) { w.Group(path, "dict", "0.1.0") }

// Frame makes a dataframe. The caller adds its index and its columns, under these names.
func (w *Writer) Frame(path, index string, columns []string) {
	w.Group(path, "dataframe", "0.2.0")
	w.Attribute(path, "_index", index)
	w.Attribute(path, "column-order", append([]string{}, columns...))
}

func (w *Writer) array(path, encoding string, t hdf5.Type, v table.Values, shape ...int) {
	w.do(func() error {
		return w.File.WriteArray(path, hdf5.Plan{Type: t, Shape: shape}, hdf5.Cells{Data: v.Data, Ends: v.Ends})
	})
	w.tag(path, encoding, "0.2.0")
}

// Texts writes an array of texts.
func (w *Writer) Texts(path string, texts table.Values) {
	w.array(path, "string-array", hdf5.Type{Class: hdf5.Text}, texts, len(texts.Ends))
}

// A Number is a type of cell that is read with conversion.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// TypeOf returns how cells of type T are stored.
func TypeOf[T Number | bool]() hdf5.Type {
	t := reflect.TypeFor[T]()
	class := hdf5.Bool
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		class = hdf5.Signed
	case zero.CanUint():
		class = hdf5.Unsigned
	case zero.CanFloat():
		class = hdf5.Float
	}
	return hdf5.Type{Class: class, Size: int(t.Size())}
}

// Put writes an array of numbers or booleans. With no shape it has one axis.
func Put[T Number | bool](w *Writer, path string, values []T, shape ...int) {
	if shape == nil {
		shape = []int{len(values)}
	}
	w.array(path, "array", TypeOf[T](), table.Values{Data: mem.Bytes(values)}, shape...)
}

// Reserve makes an array that the caller fills. It is nil after an error.
func (w *Writer) Reserve(path string, plan hdf5.Plan) (a *hdf5.Array) {
	w.do(func() (err error) {
		a, err = w.File.NewArray(path, plan)
		return err
	})
	encoding := "array"
	if plan.Type.Class == hdf5.Text {
		encoding = "string-array"
	}
	w.tag(path, encoding, "0.2.0")
	if w.Err != nil {
		return nil
	}
	return a
}

// Remove deletes an element, if it is there.
func (w *Writer) Remove(path string) {
	if w.Err == nil && w.File.Has(path) {
		w.Err = w.File.Delete(path)
	}
}

// Text writes a single string.
func (w *Writer) Text(path, text string) {
	w.array(path, "string", hdf5.Type{Class: hdf5.Text}, table.Texts([]string{text}))
}

// Categorical makes one whose categories are like the Values of a [Column]. The caller adds the array path/codes.
func (w *Writer) Categorical(path string, categories any, ordered bool) {
	w.Group(path, "categorical", "0.2.0")
	w.Attribute(path, "ordered", ordered)
	w.Column(path+"/categories", Column{Values: categories})
}

// The buffers of a ragged array, below its path.
const (
	RowOffsets  = "/node0-offsets"
	ListOffsets = "/node1-offsets"
	RaggedData  = "/node2-data"
)

// Ragged makes an awkward array of the type rows * var * var * element. The caller adds
// the arrays [RowOffsets], [ListOffsets] and [RaggedData].
func (w *Writer) Ragged(path string, rows int, element hdf5.Type) {
	const list = `{"class":"ListOffsetArray","offsets":"i64","form_key":"node%d","content":`
	w.Group(path, "awkward-array", "0.1.0")
	w.Attribute(path, "form", fmt.Sprintf(list+list+`{"class":"NumpyArray","primitive":"%v","form_key":"node2"}}}`, 0, 1, element))
	w.Attribute(path, "length", int64(rows))
}
