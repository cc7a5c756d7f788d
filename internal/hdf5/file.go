package hdf5

/*
#include <hdf5.h>

#if !H5_VERSION_GE(1, 10, 7) || (H5_VERSION_GE(1, 11, 0) && !H5_VERSION_GE(1, 12, 1))
#error "Sheaf needs an HDF5 that can do without file locks: 1.10.7 or later, but not 1.12.0"
#endif

// The macro hides a function call, which cgo cannot evaluate.
static unsigned truncate_flag(void) { return H5F_ACC_TRUNC; }
static unsigned read_write_flag(void) { return H5F_ACC_RDWR; }
*/
import "C"

import (
	"cmp"
	"os"
	"reflect"

	"github.com/sheaf/sheaf/internal/storage"
)

const (
	closed C.hid_t = -1

	// The values of a large dataset start on a page, so that writing them in
	// whole pages never makes the kernel fetch one first.
	pageSize   = 4 << 10
	alignAbove = 256 << 10
)

// A File is an HDF5 file that is being written or read.
type File struct {
	id     C.hid_t
	style  Style
	named  map[reflect.Kind]bool // the types that have been stored
	arrays map[*Array]bool       // that are open
	// heapSize is the file's, if its heap can be read without the library, and otherwise 0.
	heapSize  int64
	validated map[string]uint64 // the address of each checked path, if the file's headers have no checksums
	direct    *storage.File     // the file's own descriptor, for the bytes that need not pass the library
	writable  bool
}

func newFile(style Style) *File {
	return &File{id: closed, style: style, named: map[reflect.Kind]bool{}, arrays: map[*Array]bool{}}
}

// Create makes an empty HDF5 file at path, in place of whatever is there. It
// takes no file lock, which parallel file systems often lack.
func Create(path string, style Style) (*File, error) {
	f := newFile(style)
	err := do("create", path, func(c *call) {
		access := c.writeAccess()
		// The format of 1.8 is the oldest that holds attributes over 64 KiB.
		var oldest, newest C.H5F_libver_t = C.H5F_LIBVER_V18, C.H5F_LIBVER_V18
		if style.Earliest {
			oldest = C.H5F_LIBVER_EARLIEST
		}
		if style.Virtual {
			newest = C.H5F_LIBVER_V110
		}
		c.check(C.H5Pset_libver_bounds(access, oldest, newest))
		creation, name := c.groupProperties(f, C.H5P_CLS_FILE_CREATE_ID_g), c.text(path)
		if c.err == nil {
			f.id = c.keep(C.H5Fcreate(name, C.truncate_flag(), creation, access))
		}
		if c.err == nil && style.NetCDF {
			c.fixedString(c.open(f, "/"), "_NCProperties", "version=2,sheaf=1")
		}
	})
	// ext4 takes a file that was truncated for one that is being replaced, and starts to write
	// all of it out when a descriptor is next closed. Now there is nothing to write.
	if err == nil {
		if again, err := os.Open(path); err == nil {
			_ = again.Close() // it has done nothing
		}
	}
	return f.opened(path, err)
}

// Edit opens a file in order to change it. It should be a copy: a failure leaves it damaged.
func Edit(path string) (*File, error) {
	f := newFile(Style{Earliest: true})
	err := do("open", path, func(c *call) {
		access, name := c.writeAccess(), c.text(path)
		// That is the default only before version 2.
		c.check(C.H5Pset_libver_bounds(access, C.H5F_LIBVER_EARLIEST, C.H5F_LIBVER_LATEST))
		if c.err != nil {
			return
		}
		f.id = c.keep(C.H5Fopen(name, C.read_write_flag(), access))
		var strategy C.H5F_fspace_strategy_t
		creation := c.temp(C.H5Fget_create_plist(f.id))
		c.check(C.H5Pget_file_space_strategy(creation, &strategy, nil, nil))
		if !c.hasPlainAddresses(f) || strategy == C.H5F_FSPACE_STRATEGY_PAGE {
			c.failf("it has short addresses, a user block or paged space: h5repack makes an ordinary file of it")
		}
	})
	return f.opened(path, err)
}

// opened completes the opening of a file for writing, or undoes it after an error.
func (f *File) opened(path string, err error) (*File, error) {
	if err == nil {
		f.writable = true
		f.direct, err = f.style.FS.Open(path)
	}
	if err != nil {
		_ = f.Close() // which fails if it never opened
		return nil, err
	}
	return f, nil
}

func (c *call) writeAccess() C.hid_t {
	access := c.temp(C.H5Pcreate(C.H5P_CLS_FILE_ACCESS_ID_g))
	c.check(C.H5Pset_file_locking(access, false, true))
	c.check(C.H5Pset_alignment(access, alignAbove, pageSize))
	// The sieve buffer reads around each small write, and puts off its errors.
	c.check(C.H5Pset_sieve_buf_size(access, 0))
	return access
}

// reserve takes bytes at the end of the file, which the library will leave alone.
func (f *File) reserve(size int) (address int64, err error) {
	err = do("grow", "file", func(c *call) {
		var end C.haddr_t
		c.check(C.H5Fincrement_filesize(f.id, C.hsize_t(size)))
		c.check(C.H5Fget_eoa(f.id, &end))
		address = int64(end) - int64(size)
	})
	return address, err
}

// CreateGroup makes a group, whose parent must exist.
func (f *File) CreateGroup(path string) error {
	return do("create group", path, func(c *call) {
		creation := c.groupProperties(f, C.H5P_CLS_GROUP_CREATE_ID_g)
		name, link := c.text(path), c.linkProperties()
		if c.err == nil {
			c.temp(C.H5Gcreate2(f.id, name, link, creation, C.H5P_DEFAULT))
		}
	})
}

// CreateSoftLink makes path another name for target, in a group that must exist.
func (f *File) CreateSoftLink(path, target string) error {
	return do("create link", path, func(c *call) {
		name, to, link := c.text(path), c.text(target), c.linkProperties()
		if c.err == nil {
			c.check(C.H5Lcreate_soft(to, f.id, name, link, C.H5P_DEFAULT))
		}
	})
}

// Close writes out what is buffered, without syncing it. After an error the file is good only for removal.
func (f *File) Close() error {
	err := do("close", "file", func(c *call) {
		for a := range f.arrays {
			c.closeArray(a)
		}
		// A handle whose close failed must never be used again.
		id := f.id
		f.id = closed
		c.check(C.H5Fclose(id))
	})
	if f.direct != nil {
		err = cmp.Or(err, f.direct.Close())
	}
	return err
}

// objectProperties leaves out time stamps, so that equal content gives equal bytes.
func (c *call) objectProperties(f *File, class C.hid_t) C.hid_t {
	list := c.temp(C.H5Pcreate(class))
	c.check(C.H5Pset_obj_track_times(list, false))
	if f.style.NetCDF {
		c.check(C.H5Pset_attr_creation_order(list, C.H5P_CRT_ORDER_TRACKED|C.H5P_CRT_ORDER_INDEXED))
	}
	return list
}

// groupProperties records the order in which members are made, so that a
// reader can list "9" before "10".
func (c *call) groupProperties(f *File, class C.hid_t) C.hid_t {
	list := c.objectProperties(f, class)
	if !f.style.Earliest {
		c.check(C.H5Pset_link_creation_order(list, C.H5P_CRT_ORDER_TRACKED|C.H5P_CRT_ORDER_INDEXED))
	}
	return list
}

func (c *call) linkProperties() C.hid_t {
	list := c.temp(C.H5Pcreate(C.H5P_CLS_LINK_CREATE_ID_g))
	c.check(C.H5Pset_char_encoding(list, C.H5T_CSET_UTF8))
	return list
}
