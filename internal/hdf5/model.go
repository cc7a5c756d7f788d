package hdf5

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A Class is a family of types.
type Class uint8

// The classes. Other is what this package cannot read.
const (
	Other Class = iota
	Signed
	Unsigned
	Float
	Bool   // h5py's: an enum over int8, FALSE and TRUE
	Text   // variable-length UTF-8. Fixed-length strings are read as this too
	List   // a variable-length sequence of numbers
	Record // a packed compound
)

// A Type describes the cells of an [Array], which are always little-endian.
type Type struct {
	Class Class
	// Size is the bytes in a number.
	Size    int
	Element *Type    // of a List
	Members []Member // of a Record
}

// A Member is a part of a record.
type Member struct {
	Name string
	Type
}

// ReferenceSize is the bytes that a text or a list takes in its array. The value
// itself is in the file's heap: see [File.Store].
const ReferenceSize = 16

// Stored returns the bytes that a cell takes in its array.
func (t Type) Stored() (size int) {
	switch t.Class {
	case Text, List:
		return ReferenceSize
	case Bool:
		return 1
	case Record:
		for _, m := range t.Members {
			size += m.Stored()
		}
		return size
	}
	return t.Size
}

var numberTypes = map[[2]int]reflect.Type{
	{int(Signed), 1}: reflect.TypeFor[int8](), {int(Unsigned), 1}: reflect.TypeFor[uint8](),
	{int(Signed), 2}: reflect.TypeFor[int16](), {int(Unsigned), 2}: reflect.TypeFor[uint16](),
	{int(Signed), 4}: reflect.TypeFor[int32](), {int(Unsigned), 4}: reflect.TypeFor[uint32](),
	{int(Signed), 8}: reflect.TypeFor[int64](), {int(Unsigned), 8}: reflect.TypeFor[uint64](),
	{int(Float), 4}: reflect.TypeFor[float32](), {int(Float), 8}: reflect.TypeFor[float64](),
}

// Number returns the Go type of an integer or a float, and nil for any other type.
func (t Type) Number() reflect.Type { return numberTypes[[2]int{int(t.Class), t.Size}] }

// variableLength reports whether any part of a cell is in the heap.
func (t Type) variableLength() bool {
	return t.Class == Text || t.Class == List || slices.ContainsFunc(t.Members, func(m Member) bool { return m.variableLength() })
}

// String names a type as NumPy would, where it can.
func (t Type) String() string {
	switch t.Class {
	case Signed, Unsigned, Float:
		return fmt.Sprint([]string{Signed: "int", Unsigned: "uint", Float: "float"}[t.Class], 8*t.Size)
	case List:
		return "list of " + t.Element.String()
	case Record:
		members := make([]string, len(t.Members))
		for i, m := range t.Members {
			members[i] = m.Name + " " + m.String()
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	return []string{Other: "an unsupported type", Bool: "bool", Text: "text"}[t.Class]
}

// A Plan is the type, shape and storage of an [Array]. Its rows are the slices along
// its first axis; with no axes it has one. Unless chunked or stacked it is contiguous.
type Plan struct {
	Type  Type
	Shape []int
	// Chunk is the rows in a chunk. Filters and Growable need one.
	Chunk int
	Filters
	Growable bool
	// Stack makes a virtual array of others, one after another along the first axis.
	Stack []Layer
}

// Filters are what a chunk goes through, in this order.
type Filters struct {
	Shuffle  bool
	Gzip     int // the level, from 1
	LZF      bool
	Fletcher bool
}

// A Layer is a whole array of another file. A relative name starts at this file's folder.
type Layer struct {
	File, Path string
	Rows       int
}

// Rows returns the length of the first axis.
func (p *Plan) Rows() int {
	if len(p.Shape) == 0 {
		return 1
	}
	return p.Shape[0]
}

// RowSize returns the bytes that a row takes in the array.
func (p *Plan) RowSize() int {
	size := p.Type.Stored()
	for i := 1; i < len(p.Shape); i++ {
		size *= p.Shape[i]
	}
	return size
}

// Cells are values that were read: numbers end to end, or texts or lists end to end.
type Cells struct {
	Data []byte
	// Ends is where each text or list ends in Data, in bytes.
	Ends []int64
}

// An Entry is a member of a group.
type Entry struct {
	Name string
	// With neither of these it is a named type, or a link that is not followed.
	Group, Array bool
}

// SetAttributes calls [File.SetAttribute] for each value that is not nil, in the order of the names.
func (f *File) SetAttributes(path string, attributes map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if attributes[name] == nil {
			continue
		}
		if err := f.SetAttribute(path, name, attributes[name]); err != nil {
			return err
		}
	}
	return nil
}

// Texts returns cells that are texts.
func (c Cells) Texts() []string {
	all, texts, start := string(c.Data), make([]string, len(c.Ends)), int64(0)
	for i, end := range c.Ends {
		texts[i], start = all[start:end], end
	}
	return texts
}
