package adios

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/adios/ffs"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
)

// An attribute has the last value that was written for it, and those of earlier steps.
type attribute struct {
	attributeValue
	earlier []attributeValue
	member  member
	target  *variable // of a reference
}

type attributeValue struct {
	bpindex.Attribute
	set bpindex.Moment
	err error
}

// replace gives the attribute a new value. It keeps the present one if that is from an earlier step.
func (a *attribute) replace(value attributeValue) {
	if a.set != value.set {
		a.earlier = append(a.earlier, a.attributeValue)
	}
	a.attributeValue = value
}

// readAttribute reads an entry of the attributes index. Only BP4 has an index for each step.
func (s *scan) readAttribute(e entry) {
	value := attributeValue{Attribute: bpindex.Attribute{Type: e.typ}}
	if s.version == 4 {
		value.set = bpindex.InStep(s.StepCount - 1)
	}
	a := s.attributes[e.member]
	if a == nil {
		a = &attribute{attributeValue: value, member: e.member}
		s.attributes[e.member], s.attributeList = a, append(s.attributeList, a)
	}
	a.replace(value)
	if e.typ != typeReference && e.typ != typeLongDouble {
		a.err = checkType(e.typ)
	}
	if a.err != nil {
		return
	}
	var latest uint32
	before := s.d.err
	a.err = s.eachSet(e, true, func(int64) error {
		set := &s.set
		// Each append numbers the variables anew, and the index keeps the first number.
		if a.target == nil && e.typ == typeReference {
			a.target = s.byID[memberID{e.group, set.variable}]
		}
		if set.time >= latest && set.typ == e.typ {
			latest = set.time
			a.Count, a.Data = int(set.count), append(a.Data[:0], set.value...)
		}
		return nil
	})
	if e.typ != typeLongDouble {
		return
	}
	// The index does not say how long a long double is, so one that has not 16 bytes looks like damage.
	if before == nil && errors.Is(s.d.err, bpindex.ErrDamaged) {
		s.d.err, a.err = nil, checkType(typeLongDouble)
	}
	if a.err == nil {
		a.err = a.round(s.bigEndian)
	}
}

// readAttributes reads those that a rank has set or changed in a step of BP5.
func (s *scan5) readAttributes(rec *record) {
	if rec.format == nil {
		return
	}
	r, outer := rec.format.Reader(rec.bytes), &rec.format.Structs[0]
	for _, kind := range [...]struct{ count, list, length string }{{"PrimAttrCount", "PrimAttrs", "TotalElementSize"}, {"StrAttrCount", "StrAttrs", "ElementCount"}} {
		count, list := outer.Field(kind.count), outer.Field(kind.list)
		if count == nil || list == nil {
			s.loseAttributes(codec.Unsupported("ADIOS2 wrote them with UseOneTimeAttributes off, in a form that Sheaf cannot read"))
			return
		}
		each := rec.format.Struct(list.Type)
		name, length, values := each.Field("name"), each.Field(kind.length), each.Field("Values")
		if name == nil || length == nil || values == nil {
			s.loseAttributes(field.Damaged("their record has an unknown format"))
			return
		}
		all := r.List(0, list, r.Count(0, count), each.Size)
		for i := 0; i < all.Len && r.Err == nil; i++ {
			at := all.At(i)
			s.setAttribute(&r, string(r.String(at+name.Offset)), r.List(at, values, r.Count(at, length), values.Size), values.Type == "string")
		}
	}
	if r.Err != nil {
		s.loseAttributes(r.Err)
	}
}

// loseAttributes notes, once, that some attributes cannot even be named.
func (s *scan5) loseAttributes(why error) {
	if !s.lostAttributes {
		s.lostAttributes, s.unreadable = true, append(s.unreadable, fmt.Errorf("attributes of step %d: %w", s.StepCount-1, why))
	}
}

// setAttribute takes a list of bytes or of strings. The name begins with '0' plus the
// type's code, and plus 18 for an array.
func (s *scan5) setAttribute(r *ffs.Reader, name string, values ffs.List, isText bool) {
	const arrayCodes = 18
	if name == "" {
		r.Err = cmp.Or(r.Err, field.Damaged("one has no name"))
		return
	}
	code, value := int(name[0])-'0', attributeValue{Attribute: bpindex.Attribute{Name: name[1:]}, set: bpindex.InStep(s.StepCount - 1)}
	isArray := code > arrayCodes
	if isArray {
		code -= arrayCodes
	}
	value.Type, value.err = type5(code)
	switch size := elementSize(value.Type); {
	case value.err != nil || values.Len == 0:
	case isText != (value.Type == bpindex.String) || !isText && values.Len%size != 0 && value.Type != typeLongDouble:
		value.err = field.Damaged("its value does not fit its type")
	case isText:
		for i := range values.Len {
			value.Texts = append(value.Texts, string(r.String(values.At(i))))
		}
		value.Count = values.Len
		if isArray {
			value.Type = bpindex.StringArray
		}
	case values.Len%size != 0:
		value.err = checkType(typeLongDouble)
	default:
		value.Count, value.Data = values.Len/size, bytes.Clone(s.littleEndian(r.Bytes(values.At(0), values.Len), value.Type))
		value.List = isArray && value.Count == 1
		if value.Type == typeLongDouble && r.Err == nil {
			value.err = value.round(s.bigEndian)
		}
	}
	if r.Err != nil {
		return
	}
	a := s.attributes[value.Name]
	if a == nil {
		a = &attribute{attributeValue: value}
		s.attributes[value.Name], s.attributeList = a, append(s.attributeList, a)
	}
	a.replace(value)
}

// check reports a value that cannot be read.
func (a *attributeValue) check() error {
	if a.err == nil && (a.Count == 0 || a.Type == typeReference) {
		return codec.Unsupported("it has no value")
	}
	return a.err
}

// resolve gives a reference the last value of its variable, as ADIOS 1 does, and
// returns an error if the attribute has no value.
func (a *attribute) resolve() error {
	if a.err != nil || a.Type != typeReference {
		return a.check()
	}
	v := a.target
	if v == nil || v.err != nil || v.written.Kind != bpindex.Scalar {
		return codec.Unsupported("it refers to a variable that is not a scalar in the file")
	}
	a.Type, a.Count, a.Data = v.Type, 1, v.last
	if v.Type == bpindex.String {
		a.Data = append(binary.LittleEndian.AppendUint16(nil, uint16(len(v.last))), v.last...)
	}
	return nil
}
