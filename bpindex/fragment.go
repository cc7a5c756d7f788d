package bpindex

import (
	"encoding/binary"
	"slices"

	"github.com/sheaf/sheaf/internal/bp/field"
)

// AppendBinary appends the compact form in which a fragment travels to the
// coordinator and a step is kept in the journal. With n for a varint:
//
//	step       n groups, n missing ranks, n variables, n attributes, each count before its list
//	group      n rank | n file | n offset
//	variable   definition | shape, if any | n blocks, and the list
//	block      n rank | n file | n entry | n payload - entry |
//	           scalar: value.  array: start, if global | count | range
//	attribute  str name | u8 type | n count, or 0 for a list of one number | value | n file | n entry | n payload
//
// The stored lengths of compressed blocks follow.
func (s *Step) AppendBinary(b []byte) ([]byte, error) {
	b = appendStepHeader(slices.Grow(b, s.packedSize()), s.Groups, s.Missing, len(s.Variables))
	compressed := false
	for i := range s.Variables {
		v := &s.Variables[i]
		if v.packed == nil {
			b = appendVariableHeader(b, &v.Definition, v.Shape, len(v.Blocks))
		} else {
			b = v.packed.appendBlocks(appendVariableHeader(b, &v.Definition, v.Shape, v.packed.count+len(v.Blocks)))
		}
		b, compressed = v.appendBlocks(b), compressed || v.compressed()
	}
	b = appendAttributes(b, s.Attributes)
	for i := 0; compressed && i < len(s.Variables); i++ {
		if v := &s.Variables[i]; v.compressed() {
			b = field.AppendNum(b, i)
			if v.packed != nil {
				b = v.packed.appendStored(b)
			}
			b = v.appendStored(b)
		}
	}
	return b, nil
}

// UnmarshalBinary is the inverse of AppendBinary. The step refers to data.
func (s *Step) UnmarshalBinary(data []byte) error {
	var e EncodedStep
	err := e.Decode(data)
	*s = Step{Groups: e.Groups, Variables: make([]Variable, len(e.Variables)), Attributes: e.Attributes, Missing: e.Missing}
	for i := 0; i < len(e.Variables) && err == nil; i++ {
		s.Variables[i], err = e.Variables[i].decode(&e.reader)
	}
	return err
}

// Pack moves v's blocks out of Blocks and into their compact form, where only [Step.AppendBinary]
// finds them. It keeps small the fragment of a rank that writes very many blocks.
func (v *Variable) Pack() {
	if v.packed == nil {
		v.packed = new(blockList)
	}
	more := blockList{count: len(v.Blocks), tail: slices.Clone(v.appendBlocks(nil))}
	if v.compressed() {
		more.stored = v.appendStored(nil)
	}
	v.packed.extend(&more)
	v.Blocks = v.Blocks[:0]
}

// packedSize returns room for a step most of whose blocks are packed, and 0 for one that has none such.
func (s *Step) packedSize() (size int) {
	for i := range s.Variables {
		if v := &s.Variables[i]; v.packed != nil {
			packed := v.packed.size()
			size += 1<<10 + headerSizeHint(&v.Definition) + packed + 2*len(v.Blocks)*packed/max(1, v.packed.count)
		}
	}
	return size + size/64 // for the process groups
}

var le = binary.LittleEndian

// A decoder decodes the parts of the model.
type decoder struct{ field.Decoder }

func newDecoder(b []byte) decoder { return decoder{field.Decoder{Rest: b}} }

// appendStepHeader appends all that precedes a step's first variable.
func appendStepHeader(b []byte, groups []Group, missing []int, variables int) []byte {
	b = field.AppendNum(b, len(groups))
	for _, g := range groups {
		b = field.AppendNum(field.AppendNum(field.AppendNum(b, g.Rank), g.File), g.Offset)
	}
	return field.AppendNum(field.AppendNums(field.AppendNum(b, len(missing)), missing), variables)
}

// appendVariableHeader appends all that precedes a variable's first block.
func appendVariableHeader(b []byte, def *Definition, shape []int, blocks int) []byte {
	return field.AppendNum(field.AppendNums(appendDefinition(b, def), shape), blocks)
}

// headerSizeHint returns about how many bytes appendVariableHeader appends.
func headerSizeHint(def *Definition) int { return def.definitionSize() + 8 + 4*def.Dims }

func appendAttributes(b []byte, attributes []Attribute) []byte {
	b = field.AppendNum(b, len(attributes))
	for i := range attributes {
		b = appendAttributeValue(field.AppendStr(b, attributes[i].Name), &attributes[i])
	}
	return b
}

func (v *Variable) appendBlocks(b []byte) []byte {
	for i := range v.Blocks {
		b = appendBlock(b, &v.Definition, &v.Blocks[i])
	}
	return b
}

func (v *Variable) appendStored(b []byte) []byte {
	for i := range v.Blocks {
		b = field.AppendNum(b, v.Blocks[i].Stored)
	}
	return b
}

// A definition is str name | u8 type | u8 kind | u8 axes | u8 column-major | str fill.
func appendDefinition(b []byte, def *Definition) []byte {
	b = append(field.AppendStr(b, def.Name), byte(def.Type), byte(def.Kind), byte(def.Dims))
	return field.AppendStr(field.AppendBool(b, def.ColumnMajor), def.Fill)
}

// definitionSize returns the length of what appendDefinition appends.
func (d *Definition) definitionSize() int { return 2 + len(d.Name) + 4 + 2 + len(d.Fill) }

func (d *decoder) definition() Definition {
	def := Definition{
		Name: d.name(), Type: Type(d.U8()), Kind: Kind(d.U8()), Dims: int(d.U8()),
		ColumnMajor: d.Bool(), Fill: string(d.Str()),
	}
	typeFits := def.Type.Size() > 0 || def.Type == String && def.Kind == Scalar
	kindFits := def.Kind <= Joined && (def.Kind == Scalar) == (def.Dims == 0) && def.Dims <= MaxDims
	if d.Err != nil || !typeFits || !kindFits || def.Fill != "" && len(def.Fill) != def.Type.Size() {
		d.Fail("%q is defined as %v", def.Name, def)
		return Definition{}
	}
	return def
}

func (d *decoder) name() string {
	name := string(d.Str())
	if err := CheckName(name); err != nil {
		d.Fail("%v", err)
	}
	return name
}

// shape reads the shape of a variable that has one, into the memory of old if that is large enough.
func (d *decoder) shape(def *Definition, old []int) []int {
	if !def.Kind.shaped() {
		return nil
	}
	shape := field.Resize(old, def.Dims)
	d.Fill(shape)
	if _, ok := sizeOf(shape, def.Type); !ok {
		d.Fail("%q has the impossible shape %v", def.Name, shape)
	}
	return shape
}

// A value is one element, or a str.
func appendValue(b []byte, t Type, value []byte) []byte {
	if t == String {
		return field.AppendStr(b, value)
	}
	return append(b, value...)
}

func (d *decoder) value(t Type) []byte {
	if t == String {
		return d.Str()
	}
	return d.Take(t.Size())
}

// A range is u8 NaN, then min and max if the type is ordered.
func appendRange(b []byte, t Type, r Range) []byte {
	b = field.AppendBool(b, r.nan)
	if !t.Ordered() {
		return b
	}
	return appendBound(appendBound(b, t, r.min), t, r.max)
}

func appendBound(b []byte, t Type, bound uint64) []byte {
	return le.AppendUint64(b, bound)[:len(b)+t.Size()]
}

func (d *decoder) rangeOf(t Type) Range {
	r := Range{nan: d.Bool()}
	if t.Ordered() {
		r.min, r.max = d.Fixed(t.Size()), d.Fixed(t.Size())
	}
	return r
}

// compressed reports whether any of v's blocks is.
func (v *Variable) compressed() bool {
	for i := range v.Blocks {
		if v.Blocks[i].Stored != 0 {
			return true
		}
	}
	return v.packed != nil && len(v.packed.stored) > 0
}
