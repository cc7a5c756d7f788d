package hdf5

/*
#include <hdf5.h>

extern size_t sheafFilterLZF(unsigned, size_t, unsigned *, size_t, size_t *, void **);
*/
import "C"

import (
	"math"
	"unsafe"

	"github.com/sheaf/sheaf/internal/codec"
)

// registerLZF lets the library read what h5py compressed with its own filter.
func registerLZF() {
	C.H5Zregister(unsafe.Pointer(&C.H5Z_class2_t{
		version: C.H5Z_CLASS_T_VERS, id: lzfFilter, encoder_present: 1, decoder_present: 1,
		name: C.CString("lzf"), filter: C.H5Z_func_t(C.sheafFilterLZF),
	}))
}

// sheafFilterLZF only decodes. The filter is optional, so the library can do without.
//
//export sheafFilterLZF
func sheafFilterLZF(flags C.uint, count C.size_t, values *C.uint, length C.size_t, room *C.size_t, buffer *unsafe.Pointer) C.size_t {
	if flags&C.H5Z_FLAG_REVERSE == 0 {
		return 0
	}
	limit := math.MaxInt32
	if count >= 3 && unsafe.Slice(values, 3)[2] > 0 {
		// h5py notes the size in memory, where a text takes half of what it does in the file.
		limit = 2 * int(unsafe.Slice(values, 3)[2])
	}
	data, err := codec.DecodeLZF(nil, unsafe.Slice((*byte)(*buffer), length), limit)
	if err != nil || len(data) == 0 {
		return 0
	}
	out := C.H5allocate_memory(C.size_t(len(data)), false)
	if out == nil {
		return 0
	}
	copy(unsafe.Slice((*byte)(out), len(data)), data)
	C.H5free_memory(*buffer)
	*buffer, *room = out, C.size_t(len(data))
	return *room
}
