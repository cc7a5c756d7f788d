package hdf5

/*
#include <hdf5.h>

static unsigned read_only_flag(void) { return H5F_ACC_RDONLY; }
static herr_t link_info(hid_t file, const char *name, H5L_info_t *info) { return H5Lget_info(file, name, info, H5P_DEFAULT); }
*/
import "C"

import (
	"errors"
	"fmt"
	"path"
	"reflect"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
)

// Open opens a file for reading, with no file lock. An error that is not about its content matches [ErrAccess].
func Open(path string) (*File, error) {
	f := newFile(Style{})
	info, err := storage.OS.Stat(path)
	if err == nil && !info.Mode().IsRegular() { // opening a pipe would wait for its writer
		err = fmt.Errorf("%s is not a regular file", path)
	} else if err == nil {
		// Opening it first refreshes this host's cache, so the library finds a file that another host has just made.
		f.direct, err = storage.OS.OpenToRead(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w%.0w", err, ErrAccess)
	}
	root, err := checkRoot(f.direct, info.Size())
	if err != nil {
		return nil, errors.Join(fmt.Errorf("hdf5: open %s: %w", path, err), f.direct.Close())
	}
	err = do("open", path, func(c *call) {
		access, name := c.temp(C.H5Pcreate(C.H5P_CLS_FILE_ACCESS_ID_g)), c.text(path)
		c.check(C.H5Pset_file_locking(access, false, true))
		if c.err == nil {
			f.id = c.keep(C.H5Fopen(name, C.read_only_flag(), access))
		}
		if c.err == nil && c.hasPlainAddresses(f) {
			f.heapSize = info.Size()
		}
	})
	if err != nil {
		_ = f.Close() // which fails if the library never opened it
		return nil, err
	}
	if root != 0 && f.heapSize > 0 {
		f.validated = map[string]uint64{"/": root}
	}
	return f, nil
}

// validate checks the headers on the way to an object, once, if they have no checksums. It
// reports whether it could: a path that leads nowhere, or by a soft link, is left to the library.
func (c *call) validate(f *File, name string) bool {
	if f.validated == nil {
		return false
	} else if name = path.Clean("/" + name); f.validated[name] != 0 {
		return true
	}
	var link C.H5L_info_t
	if !c.validate(f, path.Dir(name)) || C.link_info(f.id, c.text(name), &link) < 0 || link._type != C.H5L_TYPE_HARD {
		return false
	}
	// That is an address, which newer versions call a token.
	if err := checkHeader(f.direct, f.heapSize, le.Uint64(link.u[:])); err != nil {
		c.failf("%s: %w", name, err)
		return false
	}
	f.validated[name] = le.Uint64(link.u[:])
	return true
}

// validateChunks is for an array whose chunks the library will decode.
func (c *call) validateChunks(a *Array) {
	if address := a.file.validated[path.Clean("/"+a.path)]; address != 0 && c.err == nil {
		c.err = checkChunks(a.file.direct, a.file.heapSize, address)
	}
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
		if len(box.Count) > 0 {
			c.selectBox(selection, box)
		}
		datatype, memory := c.datatype(dst.Type().Elem()), c.dataspace(box.Count...)
		if c.err == nil {
			c.check(C.H5Dread(dataset, datatype, memory, selection, C.H5P_DEFAULT, dst.UnsafePointer()))
		}
	})
}
