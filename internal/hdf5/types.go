package hdf5

// #include <hdf5.h>
import "C"

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

var complexParts = []Member{{Name: "r"}, {Name: "i"}}

// datatype returns the HDF5 type that stands for t, both in the file and in
// the buffers of encode, so that the library never converts.
func (c *call) datatype(t reflect.Type) C.hid_t {
	numbers := [...]C.hid_t{
		reflect.Int8: C.H5T_STD_I8LE_g, reflect.Int16: C.H5T_STD_I16LE_g, reflect.Int32: C.H5T_STD_I32LE_g, reflect.Int64: C.H5T_STD_I64LE_g,
		reflect.Uint8: C.H5T_STD_U8LE_g, reflect.Uint16: C.H5T_STD_U16LE_g, reflect.Uint32: C.H5T_STD_U32LE_g, reflect.Uint64: C.H5T_STD_U64LE_g,
		reflect.Float32: C.H5T_IEEE_F32LE_g, reflect.Float64: C.H5T_IEEE_F64LE_g,
	}
	if kind := int(t.Kind()); kind < len(numbers) && numbers[kind] != 0 {
		return numbers[kind]
	}
	switch t.Kind() {
	case reflect.Bool:
		return c.boolType()
	case reflect.Complex64:
		return c.compound(complexParts, []C.hid_t{C.H5T_IEEE_F32LE_g, C.H5T_IEEE_F32LE_g})
	case reflect.Complex128:
		return c.compound(complexParts, []C.hid_t{C.H5T_IEEE_F64LE_g, C.H5T_IEEE_F64LE_g})
	case reflect.String:
		id := c.stringType(C.H5T_VARIABLE)
		c.check(C.H5Tset_cset(id, C.H5T_CSET_UTF8))
		return id
	}
	c.failf("cannot store a %v", t)
	return closed
}

// storedType is datatype for a new dataset or attribute, which may refer to a named type.
func (c *call) storedType(f *File, t reflect.Type) C.hid_t {
	datatype, kind := c.datatype(t), t.Kind()
	if f.style.TypePrefix == "" || kind != reflect.Complex64 && kind != reflect.Complex128 || c.err != nil {
		return datatype
	}
	name := c.text(f.style.TypePrefix + kind.String())
	if f.named[kind] {
		return c.temp(C.H5Topen2(f.id, name, C.H5P_DEFAULT))
	}
	f.named[kind] = true
	c.check(C.H5Tcommit2(f.id, name, datatype, C.H5P_DEFAULT, c.objectProperties(f, C.H5P_CLS_DATATYPE_CREATE_ID_g), C.H5P_DEFAULT))
	return datatype
}

func (c *call) stringType(size C.size_t) C.hid_t {
	id := c.temp(C.H5Tcopy(C.H5T_C_S1_g))
	c.check(C.H5Tset_size(id, size))
	return id
}

// dataspace returns a space of the given shape; with no axes it is a scalar.
func (c *call) dataspace(shape ...int) C.hid_t {
	return c.temp(C.H5Screate_simple(C.int(len(shape)), sizes(shape), nil))
}

func sizes(lengths []int) *C.hsize_t {
	converted := make([]C.hsize_t, len(lengths))
	for d, n := range lengths {
		converted[d] = C.hsize_t(n)
	}
	return unsafe.SliceData(converted)
}

// encode returns a buffer that holds a number, a string or a slice of either.
// It is nil for an empty slice.
func (c *call) encode(value any) unsafe.Pointer {
	switch value := value.(type) {
	case string:
		return c.encode([]string{value})
	case []string:
		var texts []*C.char
		for _, s := range value {
			texts = append(texts, c.text(s))
		}
		return unsafe.Pointer(unsafe.SliceData(texts))
	}
	numbers, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		c.failf("cannot store a %T", value)
	}
	return unsafe.Pointer(unsafe.SliceData(numbers))
}
