package xdmf

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
)

// maxAxis is the most points on an axis. At up to 25 bytes each, they stay within
// the ten million bytes that libxml2 allows a text.
const maxAxis = 400_000

// An Axis is a list of positions. Equal lists give equal values.
type Axis struct {
	length int
	text   unique.Handle[string]
}

// newAxis takes from 1 to maxAxis finite positions.
func newAxis(positions []float64) Axis {
	var text []byte
	for _, x := range positions {
		text = append(strconv.AppendFloat(text, x, 'g', -1, 64), ' ')
	}
	return Axis{len(positions), unique.Make(string(text[:len(text)-1]))}
}

// A Mesh has its axes in the order of a dataset's, so x is the last. A plane leaves
// the third unset.
//
// Even spacing is spelled out too: ParaView reads an origin and a spacing with z
// first and VisIt with x first, and ParaView would stand a plane up along y and z.
type Mesh [3]Axis

// A Field has a value at each point of a mesh, or in each cell.
type Field struct {
	Name, Dataset string
	Type          bpindex.Type
	// Shape is the dataset's, and Box the part of it that holds the values.
	Shape []int
	Box   partition.Box
	// Components is how many numbers a value has. It is a key of attributeTypes.
	Components int
	OnCells    bool
}

// attributeTypes has the kinds of value that both libraries read, by their numbers of components.
var attributeTypes = map[int]string{1: "Scalar", 2: "Vector", 3: "Vector", 9: "Tensor"}

// A Frame is a mesh and its fields at one time.
type Frame struct {
	Time   float64
	Mesh   Mesh
	Fields []Field
}

// A Series is frames in order of time. VisIt reads only a file's first.
type Series struct {
	Name   string
	Frames []Frame
}

// maxName keeps a folder, a file's name and a dataset's within the older library's
// buffers of 1024 bytes.
const maxName = 512

// CheckName says why the name of a file, a dataset or a field cannot be written, if so.
func CheckName(name string) error {
	switch at := strings.IndexAny(name, ":|"); {
	case at >= 0:
		return fmt.Errorf("XDMF takes the %q in its name for a separator", name[at])
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == 0xFFFE || r == 0xFFFF }):
		return errors.New("its name is not printable text")
	case len(name) > maxName:
		return fmt.Errorf("its name has more than %d bytes", maxName)
	}
	return nil
}

// numberTypes are what the readers convert to. They would clip a uint64 to 32 bits.
var numberTypes = map[bpindex.Type]string{
	bpindex.Int8: "Char", bpindex.Int16: "Short", bpindex.Int32: "Int", bpindex.Int64: "Int",
	bpindex.Uint8: "UChar", bpindex.Uint16: "UShort", bpindex.Uint32: "UInt", bpindex.Uint64: "Float",
	bpindex.Float32: "Float", bpindex.Float64: "Float",
}

// Write describes real datasets of the HDF5 file with that name in the same folder.
// All names must have passed [CheckName].
func Write(w io.Writer, file string, all []Series) error {
	e := &encoder{Writer: bufio.NewWriter(w), file: file, meshes: map[Mesh]string{}}
	e.line(0, `<?xml version="1.0" encoding="UTF-8"?>`)
	e.line(0, `<Xdmf Version="2.0" xmlns:xi="http://www.w3.org/2001/XInclude">`)
	e.line(1, `<Domain>`)
	for i, s := range all {
		e.line(2, `<Grid Name="%s" GridType="Collection" CollectionType="Temporal">`, escape(s.Name))
		for j, f := range s.Frames {
			e.frame(s.Name, f, fmt.Sprintf("/1/1/%d/%d", i+1, j+1))
		}
		e.line(2, `</Grid>`)
	}
	e.line(1, `</Domain>`)
	// Otherwise VisIt offers the first frame's fields in all.
	if len(all) > 0 && all[0].fieldsVary() {
		e.line(1, `<Information Name="TimeVaryingMetaData" Value="True"/>`)
	}
	e.line(0, `</Xdmf>`)
	return e.Flush()
}

func (s Series) fieldsVary() bool {
	return slices.ContainsFunc(s.Frames, func(f Frame) bool {
		return !slices.EqualFunc(f.Fields, s.Frames[0].Fields, func(a, b Field) bool { return a.Name == b.Name })
	})
}

type encoder struct {
	*bufio.Writer
	file   string
	meshes map[Mesh]string // where in the document each is spelled out
}

func (e *encoder) line(depth int, format string, args ...any) {
	_, _ = fmt.Fprintf(e, strings.Repeat("  ", depth)+format+"\n", args...) // Flush reports it
}

// frame is told its place as XPointer counts elements.
func (e *encoder) frame(name string, f Frame, place string) {
	axes := slices.DeleteFunc(slices.Clone(f.Mesh[:]), func(a Axis) bool { return a.length == 0 })
	var points, cells []int
	for _, a := range axes {
		points, cells = append(points, a.length), append(cells, a.length-1)
	}
	e.line(3, `<Grid Name="%s" GridType="Uniform">`, escape(name))
	e.line(4, `<Time Value="%g"/>`, f.Time)
	e.line(4, `<Topology TopologyType="%dDRectMesh" Dimensions="%s"/>`, len(axes), spaced(points))
	if earlier, ok := e.meshes[f.Mesh]; ok {
		e.line(4, `<xi:include xpointer="element(%s/3)"/>`, earlier)
	} else {
		e.meshes[f.Mesh] = place
		e.line(4, `<Geometry GeometryType="%s">`, "VXVYVZ"[:2*len(axes)])
		for _, a := range slices.Backward(axes) {
			e.line(5, `<DataItem Format="XML" NumberType="Float" Precision="8" Dimensions="%d">%s</DataItem>`, a.length, a.text.Value())
		}
		e.line(4, `</Geometry>`)
	}
	for _, field := range f.Fields {
		center, shape := "Node", points
		if field.OnCells {
			center, shape = "Cell", cells
		}
		if field.Components > 1 {
			shape = append(slices.Clip(shape), field.Components)
		}
		e.line(4, `<Attribute Name="%s" AttributeType="%s" Center="%s">`, escape(field.Name), attributeTypes[field.Components], center)
		e.values(field, shape)
		e.line(4, `</Attribute>`)
	}
	e.line(3, `</Grid>`)
}

// values says which part of a dataset it wants twice, since the libraries share no way to. The older
// takes Type for ItemType, and reads the two inner items. The newer, whose ParaView
// reader drops a field that has ItemType="HyperSlab", ignores Type and reads the text.
func (e *encoder) values(f Field, shape []int) {
	// The older library trims spaces from both ends, and all that is not ASCII with them.
	path := "./" + e.file + ":" + f.Dataset
	if last := path[len(path)-1]; last == ' ' || last >= utf8.RuneSelf {
		path += "/"
	}
	path = escape(path)
	format := fmt.Sprintf(`Format="HDF" NumberType="%s" Precision="%d"`, numberTypes[f.Type], f.Type.Size())
	if slices.Equal(f.Shape, shape) {
		e.line(5, `<DataItem %s Dimensions="%s">%s</DataItem>`, format, spaced(shape), path)
		return
	}
	start, stride, count := spaced(f.Box.Start), spaced(slices.Repeat([]int{1}, len(f.Shape))), spaced(f.Box.Count)
	e.line(5, `<DataItem Type="HyperSlab" %s Dimensions="%s">%s|%s:%s:%s:%s`, format, spaced(shape), path, start, stride, count, spaced(f.Shape))
	e.line(6, `<DataItem Format="XML" NumberType="Int" Dimensions="3 %d">%s %s %s</DataItem>`, len(f.Shape), start, stride, count)
	e.line(6, `<DataItem %s Dimensions="%s">%s</DataItem>`, format, spaced(f.Shape), path)
	e.line(5, `</DataItem>`)
}

func spaced(numbers []int) string { return strings.Trim(fmt.Sprint(numbers), "[]") }

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder cannot fail
	return escaped.String()
}
