package bpindex

import (
	"encoding/binary"
	"math"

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
	b = field.AppendNum(b, len(s.Groups))
	for _, g := range s.Groups {
		b = field.AppendNum(field.AppendNum(field.AppendNum(b, g.Rank), g.File), g.Offset)
	}
	b = field.AppendNums(field.AppendNum(b, len(s.Missing)), s.Missing)
	b = field.AppendNum(b, len(s.Variables))
	for i := range s.Variables {
		b = appendVariable(b, &s.Variables[i])
	}
	b = field.AppendNum(b, len(s.Attributes))
	for i := range s.Attributes {
		b = appendAttributeValue(field.AppendStr(b, s.Attributes[i].Name), &s.Attributes[i])
	}
	return appendStored(b, s), nil
}

// UnmarshalBinary is the inverse of AppendBinary. The step refers to data.
func (s *Step) UnmarshalBinary(data []byte) error {
	*s = Step{}
	return new(StepDecoder).Decode(s, data)
}

var le = binary.LittleEndian

// A decoder decodes the parts of the model.
type decoder struct{ field.Decoder }

func newDecoder(b []byte) decoder { return decoder{field.Decoder{Rest: b}} }

// A StepDecoder decodes one step after another. Once the steps are alike it allocates nothing.
type StepDecoder struct{ d decoder }

// Reset takes back the memory of the shapes and boxes of all steps decoded so far.
func (sd *StepDecoder) Reset() { sd.d.Recycle() }

// Decode is [Step.UnmarshalBinary] that reuses the memory of s.
func (sd *StepDecoder) Decode(s *Step, data []byte) error {
	d := &sd.d
	d.Rest, d.Err = data, nil
	s.Groups = field.Resize(s.Groups, d.Count(3))
	for i := range s.Groups {
		s.Groups[i] = Group{Rank: int(d.Num32()), File: d.Num32(), Offset: d.Offset()}
	}
	s.Missing = d.Nums(d.Count(1))
	s.Variables = field.Resize(s.Variables, d.Count(9))
	for i := range s.Variables {
		d.variable(&s.Variables[i])
	}
	s.Attributes = field.Resize(s.Attributes, d.Count(8))
	for i := range s.Attributes {
		s.Attributes[i].Name = d.name()
		d.attribute(&s.Attributes[i])
	}
	d.stored(s)
	return d.Finish()
}

func appendVariable(b []byte, v *Variable) []byte {
	b = field.AppendNums(appendDefinition(b, v.Definition), v.Shape)
	b = field.AppendNum(b, len(v.Blocks))
	for i := range v.Blocks {
		block := &v.Blocks[i]
		b = field.AppendNum(field.AppendNum(b, block.Rank), block.File)
		b = field.AppendNum(field.AppendNum(b, block.Entry), block.Payload-block.Entry)
		if v.Kind == Scalar {
			b = appendValue(b, v.Type, block.Value)
			continue
		}
		if v.Kind == Global {
			b = field.AppendNums(b, block.Box.Start)
		}
		b = appendRange(field.AppendNums(b, block.Box.Count), v.Type, block.Range)
	}
	return b
}

func (d *decoder) variable(v *Variable) {
	if !d.skipDefinition(&v.Definition) {
		v.Definition = d.definition()
	}
	v.Shape = d.shape(v.Definition)
	v.Blocks = field.Resize(v.Blocks, d.Count(5+v.Dims))
	clear(v.Blocks)
	for i := 0; i < len(v.Blocks) && d.Err == nil; i++ {
		b := &v.Blocks[i]
		b.Rank, b.File, b.Entry = int(d.Num32()), d.Num32(), d.Offset()
		b.Payload = b.Entry + int64(d.Num(int(min(math.MaxUint32, field.MaxOffset-b.Entry))))
		switch v.Kind {
		case Scalar:
			b.Value = d.value(v.Type)
			b.Range = v.Type.RangeOfValue(b.Value)
			continue
		case Global:
			b.Box.Start = d.Nums(v.Dims)
		default:
			b.Box.Start = d.Zeros(v.Dims)
		}
		b.Box.Count = d.Nums(v.Dims)
		b.Range = d.rangeOf(v.Type)
	}
}

// A definition is str name | u8 type | u8 kind | u8 axes | u8 column-major | str fill.
func appendDefinition(b []byte, def Definition) []byte {
	b = append(field.AppendStr(b, def.Name), byte(def.Type), byte(def.Kind), byte(def.Dims))
	return field.AppendStr(field.AppendBool(b, def.ColumnMajor), def.Fill)
}

// skipDefinition passes over a definition if it is the given one, which was decoded
// and checked before. Variables mostly come in the same order.
func (d *decoder) skipDefinition(def *Definition) bool {
	b, n, fill := d.Rest, len(def.Name), len(def.Fill)
	if n == 0 || len(b) < 2+n+6+fill || int(le.Uint16(b)) != n || string(b[2:2+n]) != def.Name {
		return false
	}
	b = b[2+n:]
	if b[0] != byte(def.Type) || b[1] != byte(def.Kind) || b[2] != byte(def.Dims) || b[3] > 1 || b[3] == 1 != def.ColumnMajor ||
		int(le.Uint16(b[4:])) != fill || string(b[6:6+fill]) != def.Fill {
		return false
	}
	d.Rest = b[6+fill:]
	return true
}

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

func (d *decoder) shape(def Definition) []int {
	if !def.Kind.shaped() {
		return nil
	}
	shape := d.Nums(def.Dims)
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
	if b := d.Rest; t.Size() == 8 && t.Ordered() && len(b) >= 17 && b[0] <= 1 {
		d.Rest = b[17:]
		return Range{nan: b[0] == 1, min: le.Uint64(b[1:]), max: le.Uint64(b[9:])}
	}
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
	return false
}

// appendStored ends a step's record with the stored lengths of the blocks of each
// variable that has a compressed one, after its position.
func appendStored(b []byte, s *Step) []byte {
	for i := range s.Variables {
		if v := &s.Variables[i]; v.compressed() {
			b = field.AppendNum(b, i)
			for j := range v.Blocks {
				b = field.AppendNum(b, v.Blocks[j].Stored)
			}
		}
	}
	return b
}

func (d *decoder) stored(s *Step) {
	for next := 0; len(d.Rest) > 0; {
		i := d.Num(len(s.Variables))
		if i < next || i == len(s.Variables) || s.Variables[i].Kind == Scalar {
			d.Fail("stored lengths of variable %d, which is not the next array", i)
			return
		}
		v := &s.Variables[i]
		for j := range v.Blocks {
			v.Blocks[j].Stored = int64(d.Num(field.MaxOffset))
		}
		next = i + 1
		if !v.compressed() {
			d.Fail("%q is listed as compressed, and is not", v.Name)
		}
	}
}
