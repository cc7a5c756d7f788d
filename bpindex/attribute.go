package bpindex

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/sheaf/sheaf/internal/bp/field"
)

// maxAttribute is the most bytes in an attribute. Attributes live in the index,
// which every reader loads; more than this belongs in a variable.
const maxAttribute = 16 << 20

// An Attribute is a name and one of its values. The attributes of a variable T are called "T/name".
type Attribute struct {
	Name string
	Type Type

	Count int
	// List marks a list of one number, which BP's own indexes do not tell from that number.
	List bool
	// ChangedAt is set by an [AttributeHistory]: the step from which this value replaces another, or 0.
	ChangedAt int
	// Data is the value as an index stores it: the elements, or strings each after its u16 length.
	Data []byte
	// Texts takes the place of Data in a format whose strings may be too long for that.
	Texts []string
	// Rounded means that the value was stored as a long double, and is given as the nearest float64.
	Rounded bool
	// File, Entry and Payload are as for a [Block]. An attribute that was set after the
	// last step is in no process group, and has offsets of zero.
	File           uint32
	Entry, Payload int64
}

// NewAttribute makes an attribute from a number, a string or a slice of either.
func NewAttribute(name string, value any) (Attribute, error) {
	if err := CheckName(name); err != nil {
		return Attribute{}, err
	}
	v := reflect.ValueOf(value)
	if !v.IsValid() {
		return Attribute{}, errors.New("the value is nil")
	}
	a := Attribute{Name: name, Type: StringArray}
	isList := v.Kind() == reflect.Slice
	if !isList {
		a.Type = String
		v = reflect.Append(reflect.Zero(reflect.SliceOf(v.Type())), v)
	}
	if a.Count = v.Len(); a.Count == 0 {
		return Attribute{}, errors.New("the value has no elements, which BP cannot store")
	}
	kind := v.Type().Elem().Kind()
	if t, ok := typeOfKind(kind); ok {
		a.Type, a.Data = t, unsafe.Slice((*byte)(v.UnsafePointer()), a.Count*t.Size())
		a.List = isList && a.Count == 1
	} else if kind != reflect.String {
		return Attribute{}, fmt.Errorf("the value is a %T, not a number, a string or a slice of either", value)
	}
	for i := 0; kind == reflect.String && i < a.Count && len(a.Data) <= maxAttribute; i++ {
		s := v.Index(i).String()
		if err := CheckText(s); err != nil {
			return Attribute{}, fmt.Errorf("the string %w", err)
		}
		a.Data = field.AppendStr(a.Data, s)
	}
	if len(a.Data) > maxAttribute {
		return Attribute{}, fmt.Errorf("the value is larger than %d MiB: write it as a variable", maxAttribute>>20)
	}
	a.Data = bytes.Clone(a.Data)
	return a, nil
}

// Value returns a number, a string or a slice of either.
func (a Attribute) Value() any {
	switch {
	case a.Type == String:
		return a.strings()[0]
	case a.Type == StringArray:
		return a.strings()
	case a.Count == 1 && !a.List:
		return types[a.Type].one(a.Data)
	}
	return types[a.Type].many(a.Data)
}

func (a Attribute) strings() []string {
	if a.Texts != nil {
		return slices.Clone(a.Texts)
	}
	d := newDecoder(a.Data)
	list := make([]string, a.Count)
	for i := range list {
		list[i] = string(d.Str())
	}
	return list
}

func (a Attribute) sameValue(b Attribute) bool {
	return a.Type == b.Type && a.List == b.List && a.Rounded == b.Rounded && bytes.Equal(a.Data, b.Data) && slices.Equal(a.Texts, b.Texts)
}

// appendAttributeValue appends all of an attribute but its name. With n for a varint:
//
//	u8 type | n count, or 0 for a list of one number | value | n file | n entry | n payload
func appendAttributeValue(b []byte, a *Attribute) []byte {
	count := a.Count
	if a.List {
		count = 0
	}
	b = append(field.AppendNum(append(b, byte(a.Type)), count), a.Data...)
	return field.AppendNum(field.AppendNum(field.AppendNum(b, a.File), a.Entry), a.Payload)
}

// attribute is the inverse of appendAttributeValue.
func (d *decoder) attribute(a *Attribute) {
	a.Type, a.Count = Type(d.U8()), d.Num(math.MaxInt)
	a.List = a.Count == 0 && a.Type.Size() > 0
	if a.List {
		a.Count = 1
	}
	a.Data = d.attributeValue(a.Type, a.Count)
	a.File, a.Entry, a.Payload = d.Num32(), d.Offset(), d.Offset()
}

// attributeValue reads count elements of type t and returns their bytes.
func (d *decoder) attributeValue(t Type, count int) []byte {
	if !t.known() || count < 1 || count > len(d.Rest) || t == String && count != 1 {
		d.Fail("an attribute of %d elements of %s", count, t)
		return nil
	}
	if t.Size() > 0 {
		return d.Take(count * t.Size())
	}
	start := d.Rest
	for range count {
		d.Str()
	}
	return start[:len(start)-len(d.Rest)]
}
