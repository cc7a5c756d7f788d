package hdf5

// #include <hdf5.h>
import "C"

import "os"

// maxExpansion is more than deflate or LZF can achieve.
const maxExpansion = 1100

// CheckStored fails for an array that claims far more cells than its file can hold, so
// that a damaged shape does not decide how much memory is taken.
func (a *Array) CheckStored() error {
	return do("read", a.path, func(c *call) {
		var size C.hsize_t
		c.check(C.H5Fget_filesize(a.file.id, &size))
		claimed := int64(a.Rows()) * int64(a.RowSize())
		if a.Chunk > 0 || a.Type.Class == Text { // fixed-length strings can be shorter than a reference
			claimed /= maxExpansion
		}
		if claimed > int64(size)+int64(os.Getpagesize()) {
			c.failf("its shape %v is more than the file can hold", a.Shape)
		}
	})
}
