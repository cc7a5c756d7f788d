//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"context"
	"reflect"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/sheaf/sheaf/internal/spelling"
	"github.com/sheaf/sheaf/reader"
)

// An attributeCache holds the step's attributes that were last listed, and the attribute that was
// last looked up, because C asks for names and strings one by one.
type attributeCache struct {
	listed atomic.Pointer[listedAttributes]
	found  atomic.Pointer[foundAttribute]
}

type listedAttributes struct {
	step   C.int64_t
	sorted []reader.Attribute
}

type foundAttribute struct {
	step C.int64_t
	name string // as the caller spelled it
	reader.Attribute
}

// attributesAt returns the attributes of a step, or for SHEAF_DEFAULT their last values.
func (f *listing) attributesAt(step C.int64_t) []reader.Attribute {
	if step == C.SHEAF_DEFAULT {
		return f.lastValues()
	}
	listed := f.attributes.listed.Load()
	if listed == nil || listed.step != step {
		listed = &listedAttributes{step, orRefuse(f.AttributesAt(int(step)))}
		f.attributes.listed.Store(listed)
	}
	return listed.sorted
}

// attributeAt returns one attribute of a step, or for SHEAF_DEFAULT its last value.
func (f *listing) attributeAt(name string, step C.int64_t) reader.Attribute {
	if found := f.attributes.found.Load(); found != nil && found.step == step && found.name == name {
		return found.Attribute
	}
	found := &foundAttribute{step: step, name: name}
	if step == C.SHEAF_DEFAULT {
		found.Attribute = orRefuse(f.Attribute(name))
	} else {
		found.Attribute = orRefuse(f.AttributeAt(name, int(step)))
	}
	f.attributes.found.Store(found)
	return found.Attribute
}

// orRefuse returns a value, or ends the call with its error.
func orRefuse[T any](value T, err error) T {
	if err != nil {
		panic(refusal{err})
	}
	return value
}

//export goCountAttributesAt
func goCountAttributesAt(id C.sheaf_handle, step C.int64_t, count *C.int64_t) C.int {
	return reading(id, func(_ context.Context, f *listing) error {
		*need(count, "the count's address") = C.int64_t(len(f.attributesAt(step)))
		return nil
	})
}

//export goAttributeNameAt
func goAttributeNameAt(id C.sheaf_handle, step, index C.int64_t, buffer *C.char, capacity C.int64_t, length *C.int64_t) C.int {
	return reading(id, func(_ context.Context, f *listing) error {
		giveText(item(f.attributesAt(step), index, "attribute").Name, buffer, capacity, length)
		return nil
	})
}

//export goCountVariableAttributes
func goCountVariableAttributes(id C.sheaf_handle, name *C.const_char, count *C.int64_t) C.int {
	return ofVariable(id, name, func(_ context.Context, _ *listing, v *reader.Variable) error {
		*need(count, "the count's address") = C.int64_t(len(v.Attributes()))
		return nil
	})
}

//export goVariableAttributeName
func goVariableAttributeName(id C.sheaf_handle, name *C.const_char, index C.int64_t, whole C.int, buffer *C.char, capacity C.int64_t, length *C.int64_t) C.int {
	return ofVariable(id, name, func(_ context.Context, f *listing, v *reader.Variable) error {
		key := item(v.Attributes(), index, "attribute").Name
		if whole != 0 {
			key = f.wholeName(v, key)
		}
		giveText(key, buffer, capacity, length)
		return nil
	})
}

// wholeName returns the stored name of a variable's attribute. That may spell the variable's name with other slashes.
func (f *listing) wholeName(v *reader.Variable, key string) string {
	exact, other := v.Name()+"/"+key, ""
	for _, a := range f.lastValues() {
		if a.Name == exact {
			return exact
		}
		if owner, ok := strings.CutSuffix(a.Name, "/"+key); ok && other == "" && spelling.Bare(owner) == spelling.Bare(v.Name()) {
			other = a.Name
		}
	}
	return other
}

// ofAttribute is use for a call about one attribute, which has either bytes or strings.
func ofAttribute(id C.sheaf_handle, name *C.const_char, step C.int64_t, body func(a reader.Attribute, bytes []byte, texts []string)) C.int {
	return reading(id, func(_ context.Context, f *listing) error {
		a := f.attributeAt(text(name, "the name"), step)
		switch v := a.Value.(type) {
		case string:
			body(a, nil, []string{v})
		case []string:
			body(a, nil, v)
		default:
			body(a, elementOf(C.int(a.Type)).bytes(v), nil)
		}
		return nil
	})
}

//export goInquireAttributeAt
func goInquireAttributeAt(id C.sheaf_handle, name *C.const_char, step C.int64_t, code *C.int, count *C.int64_t, isList *C.int) C.int {
	return ofAttribute(id, name, step, func(a reader.Attribute, bytes []byte, texts []string) {
		give(code, C.int(a.Type))
		give(count, C.int64_t(len(texts)+len(bytes)/max(1, a.Type.Size())))
		give(isList, C.int(flag(reflect.TypeOf(a.Value).Kind() == reflect.Slice)))
	})
}

//export goReadAttributeAt
func goReadAttributeAt(id C.sheaf_handle, name *C.const_char, step C.int64_t, code C.int, data unsafe.Pointer, elements C.int64_t) C.int {
	return ofAttribute(id, name, step, func(a reader.Attribute, bytes []byte, _ []string) {
		e := elementOf(code)
		if e.Type != a.Type {
			refuse("%s is of type %s, not %s", a.Name, a.Type, e.Type)
		} else if n := len(bytes) / e.Size(); n != int(elements) {
			refuse("%s has %d elements, not %d", a.Name, n, elements)
		}
		copy(e.view(data, int(elements)), bytes)
	})
}

//export goReadAttributeStringAt
func goReadAttributeStringAt(id C.sheaf_handle, name *C.const_char, step, index C.int64_t, buffer *C.char, capacity C.int64_t, length *C.int64_t) C.int {
	return ofAttribute(id, name, step, func(a reader.Attribute, _ []byte, texts []string) {
		if texts == nil {
			refuse("%s is of type %s, not string", a.Name, a.Type)
		}
		giveText(item(texts, index, "string"), buffer, capacity, length)
	})
}
