package hdf5

// #include <hdf5.h>
import "C"

import (
	"math"
	"reflect"
	"unsafe"
)

// The format gives an attribute's name, with its NUL, a 16-bit length. The
// library does not check, and writes a file that it cannot read.
const maxAttributeName = math.MaxUint16 - 1

// SetAttribute gives the object at path a new attribute. A number, bool or string is
// stored as a scalar, a slice of them with one axis, and a slice of arrays of numbers with two.
func (f *File) SetAttribute(path, name string, value any) error {
	return do("set attribute "+name+" of", path, func(c *call) {
		if value == nil {
			c.failf("no value")
			return
		}
		if text, ok := value.(string); ok && f.style.NetCDF {
			c.characters(c.open(f, path), name, text)
			return
		}
		element, shape := reflect.TypeOf(value), []int(nil)
		if element.Kind() == reflect.Slice {
			element, shape = element.Elem(), []int{reflect.ValueOf(value).Len()}
		}
		if element.Kind() == reflect.Array {
			element, shape = element.Elem(), append(shape, element.Len())
		}
		c.attribute(c.open(f, path), name, c.storedType(f, element), c.dataspace(shape...), c.encode(value))
	})
}

// SetASCIIAttribute is [File.SetAttribute] for a text that is stored with exactly its length, as older versions of VTK need.
func (f *File) SetASCIIAttribute(path, name, text string) error {
	return do("set attribute "+name+" of", path, func(c *call) {
		datatype := c.stringType(C.size_t(len(text)))
		c.check(C.H5Tset_strpad(datatype, C.H5T_STR_NULLPAD))
		c.attribute(c.open(f, path), name, datatype, c.dataspace(), unsafe.Pointer(c.text(text)))
	})
}

// characters writes netCDF's text attribute, which more of its tools read than a string.
func (c *call) characters(object C.hid_t, name, text string) {
	datatype := c.stringType(C.size_t(max(1, len(text))))
	c.check(C.H5Tset_cset(datatype, C.H5T_CSET_UTF8))
	if text == "" {
		c.attribute(object, name, datatype, c.temp(C.H5Screate(C.H5S_NULL)), nil)
		return
	}
	c.attribute(object, name, datatype, c.dataspace(), unsafe.Pointer(c.text(text)))
}

func (c *call) open(f *File, path string) C.hid_t {
	c.validate(f, path)
	if c.err != nil {
		return closed
	}
	return c.temp(C.H5Oopen(f.id, c.text(path), C.H5P_DEFAULT))
}

// attribute creates an attribute and writes data, which is nil if space is empty.
func (c *call) attribute(object C.hid_t, name string, datatype, space C.hid_t, data unsafe.Pointer) {
	if len(name) > maxAttributeName {
		c.failf("the name has %d bytes, and HDF5 allows %d", len(name), maxAttributeName)
	}
	creation, text := c.temp(C.H5Pcreate(C.H5P_CLS_ATTRIBUTE_CREATE_ID_g)), c.text(name)
	c.check(C.H5Pset_char_encoding(creation, C.H5T_CSET_UTF8))
	if c.err != nil {
		return
	}
	id := c.temp(C.H5Acreate2(object, text, datatype, space, creation, C.H5P_DEFAULT))
	if data != nil {
		c.check(C.H5Awrite(id, datatype, data))
	}
}
