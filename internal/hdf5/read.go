package hdf5

/*
#include <hdf5.h>

static unsigned read_only_flag(void) { return H5F_ACC_RDONLY; }
*/
import "C"

import (
	"os"
	"reflect"

	"github.com/sheaf/sheaf/partition"
)

// Open opens a file for reading, with no file lock.
func Open(path string) (*File, error) {
	f := newFile(path, Style{})
	err := do("open", path, func(c *call) {
		access, name := c.temp(C.H5Pcreate(C.H5P_CLS_FILE_ACCESS_ID_g)), c.text(path)
		if c.check(C.H5Pset_file_locking(access, false, true)); c.err == nil {
			f.id = c.keep(C.H5Fopen(name, C.read_only_flag(), access))
		}
		if info, err := os.Stat(path); err == nil && c.err == nil && c.ordinary(f) {
			f.heapSize = info.Size()
		}
	})
	return f.opened(err, false)
}

// Read fills a slice of numbers from a box of the dataset at path.
func (f *File) Read(path string, box partition.Box, numbers any) error {
	return do("read", path, func(c *call) {
		dst := reflect.ValueOf(numbers)
		if dst.Kind() != reflect.Slice || dst.Type().Elem().Kind() == reflect.String || dst.Len() != box.Cells() {
			c.failf("a %T cannot take the %d cells of %v", numbers, box.Cells(), box)
			return
		}
		dataset := c.open(f, path)
		selection := c.temp(C.H5Dget_space(dataset))
		if axes := int(C.H5Sget_simple_extent_ndims(selection)); axes != len(box.Start) || axes != len(box.Count) {
			c.failf("it has %d axes, and the box is %v", axes, box)
			return
		}
		c.selectBox(selection, box)
		datatype, memory := c.datatype(dst.Type().Elem()), c.dataspace(box.Count...)
		if c.err == nil {
			c.check(C.H5Dread(dataset, datatype, memory, selection, C.H5P_DEFAULT, dst.UnsafePointer()))
		}
	})
}
