package hdf5

// #include <hdf5.h>
import "C"

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/sheaf/sheaf/partition"
)

// A Dataset is an array in a File.
type Dataset struct {
	id      C.hid_t
	path    string
	shape   []int
	element reflect.Type
	storage Storage
}

// CreateDataset makes a dataset whose elements have the type of fill, in a
// group that must exist. A number is recorded as the fill value.
func (f *File) CreateDataset(path string, shape []int, fill any, storage Storage) (*Dataset, error) {
	d := &Dataset{id: closed, path: path, shape: slices.Clone(shape), element: reflect.TypeOf(fill), storage: storage}
	return d, do("create dataset", path, func(c *call) {
		if fill == nil {
			c.failf("no element type")
			return
		}
		if _, ok := partition.Size(shape, int(d.element.Size())); !ok || len(shape) > MaxAxes {
			c.failf("shape %v is beyond what HDF5 can store", shape)
			return
		}
		datatype, space := c.storedType(f, d.element), c.dataspace(shape...)
		creation := c.objectProperties(f, C.H5P_CLS_DATASET_CREATE_ID_g)
		if !d.holdsStrings() { // the library insists on initialising those
			c.check(C.H5Pset_fill_value(creation, c.datatype(d.element), c.encode(fill)))
			c.arrange(creation, space, storage, int(d.element.Size()))
		}
		name, link := c.text(path), c.linkProperties()
		if c.err == nil {
			d.id = c.keep(C.H5Dcreate2(f.id, name, datatype, space, link, creation, C.H5P_DEFAULT))
		}
	})
}

func (d *Dataset) holdsStrings() bool { return d.element.Kind() == reflect.String }

// Write stores little-endian numbers, in row-major order, in box.
func (d *Dataset) Write(box partition.Box, data []byte) error {
	return do("write", d.path, func(c *call) {
		size := int(d.element.Size())
		if d.holdsStrings() || len(data)%size != 0 {
			c.failf("%d bytes are not elements of type %v", len(data), d.element)
			return
		}
		d.write(c, box, len(data)/size, unsafe.Pointer(unsafe.SliceData(data)))
	})
}

// WriteValues stores a slice of the dataset's type, in row-major order, in box.
func (d *Dataset) WriteValues(box partition.Box, values any) error {
	return do("write", d.path, func(c *call) {
		if reflect.TypeOf(values) != reflect.SliceOf(d.element) {
			c.failf("got a %T for a []%v", values, d.element)
			return
		}
		d.write(c, box, reflect.ValueOf(values).Len(), c.encode(values))
	})
}

func (d *Dataset) write(c *call, box partition.Box, cells int, data unsafe.Pointer) {
	switch {
	case !box.Within(d.shape):
		c.failf("%v is outside shape %v", box, d.shape)
	case cells != box.Cells():
		c.failf("%d values for the %d cells of %v", cells, box.Cells(), box)
	case cells > 0:
		selection := c.temp(C.H5Dget_space(d.id))
		if len(d.shape) > 0 {
			c.selectBox(selection, box)
		}
		datatype, memory := c.datatype(d.element), c.dataspace(box.Count...)
		if c.err == nil {
			c.check(C.H5Dwrite(d.id, datatype, memory, selection, C.H5P_DEFAULT, data))
		}
	}
}

// Close releases the dataset, even when it fails.
func (d *Dataset) Close() error {
	return do("close", d.path, func(c *call) {
		id := d.id
		d.id = closed
		c.check(C.H5Dclose(id))
	})
}
