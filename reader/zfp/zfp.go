//go:build cgo

package zfp

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The functions of zfp.h that decompression needs. Its structs stay opaque.
static struct {
	void *(*field)(void);
	int (*set_type)(void *, int);
	void (*set_pointer)(void *, void *);
	void (*set_size[4])(void *, size_t, size_t, size_t, size_t);
	void (*free_field)(void *);
	void *(*open)(void *);
	double (*set_accuracy)(void *, double);
	double (*set_rate)(void *, double, int, unsigned, int);
	unsigned (*set_precision)(void *, unsigned);
	size_t (*maximum_size)(void *, void *);
	void (*set_bits)(void *, void *);
	size_t (*decompress)(void *, void *);
	void (*close)(void *);
	void *(*open_bits)(void *, size_t);
	void (*close_bits)(void *);
} zfp;

// load returns 0, or else puts the reason in why. That is the thread's own, so Go cannot ask for it later.
static int load(const char *name, char *why, size_t room) {
	void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
#define FIND(member, symbol) (*(void **)&zfp.member = dlsym(library, symbol))
	if (library && FIND(field, "zfp_field_alloc") && FIND(set_type, "zfp_field_set_type") &&
	    FIND(set_pointer, "zfp_field_set_pointer") && FIND(set_size[0], "zfp_field_set_size_1d") &&
	    FIND(set_size[1], "zfp_field_set_size_2d") && FIND(set_size[2], "zfp_field_set_size_3d") &&
	    FIND(set_size[3], "zfp_field_set_size_4d") && FIND(free_field, "zfp_field_free") &&
	    FIND(open, "zfp_stream_open") && FIND(set_accuracy, "zfp_stream_set_accuracy") &&
	    FIND(set_rate, "zfp_stream_set_rate") && FIND(set_precision, "zfp_stream_set_precision") &&
	    FIND(maximum_size, "zfp_stream_maximum_size") && FIND(set_bits, "zfp_stream_set_bit_stream") &&
	    FIND(decompress, "zfp_decompress") && FIND(close, "zfp_stream_close") &&
	    FIND(open_bits, "stream_open") && FIND(close_bits, "stream_close"))
		return 0;
	snprintf(why, room, "%s", dlerror());
	return 1;
}

// decode returns how many bytes zfp has read, or 0. mode is the first letter of the parameter.
static size_t decode(void *dst, const void *src, size_t stored, int type, int axes, const size_t *n, char mode, double value, size_t limit) {
	void *field = zfp.field(), *stream = zfp.open(NULL);
	size_t used = 0;
	if (field && stream) {
		zfp.set_type(field, type);
		zfp.set_pointer(field, dst);
		zfp.set_size[axes - 1](field, n[0], n[1], n[2], n[3]);
		if (mode == 'a') zfp.set_accuracy(stream, value);
		if (mode == 'r') zfp.set_rate(stream, value, type, axes, 0);
		if (mode == 'p') zfp.set_precision(stream, value);
		// zfp does not stop at the end of its input, so it gets all the room that damage could make it read.
		size_t room = zfp.maximum_size(stream, field) + stored + 64;
		void *padded = room <= limit ? calloc(room, 1) : NULL;
		void *bits = padded ? zfp.open_bits(memcpy(padded, src, stored), room) : NULL;
		if (bits) {
			zfp.set_bits(stream, bits);
			used = zfp.decompress(stream, field);
			zfp.close_bits(bits);
		}
		free(padded);
	}
	if (stream) zfp.close(stream);
	if (field) zfp.free_field(field);
	return used;
}
*/
import "C"

import (
	"cmp"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/adios"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/mem"
)

func init() { adios.RegisterZfp(adios.ZfpDecoder{Available: Available, Decode: decode}) }

// Available returns nil if libzfp can be used, and otherwise what to do about it.
func Available() error { return load() }

var load = sync.OnceValue(func() error {
	usual := "libzfp.so.1"
	if runtime.GOOS == "darwin" {
		usual = "libzfp.1.dylib"
	}
	name := C.CString(cmp.Or(launcher.Environ()["SHEAF_ZFP"], usual))
	defer C.free(unsafe.Pointer(name))
	var why [512]C.char
	if C.load(name, &why[0], C.size_t(len(why))) != 0 {
		return codec.Unsupported(`it is compressed with "zfp", which needs libzfp: install it (on Debian: sudo apt-get install libzfp1), `+
			"or set SHEAF_ZFP to its path (%s)", C.GoString(&why[0]))
	}
	return nil
})

// scalars are zfp's codes for the types, or for the parts of a complex one.
var scalars = map[bpindex.Type]C.int{
	bpindex.Int32: 1, bpindex.Int64: 2, bpindex.Float32: 3, bpindex.Float64: 4, bpindex.Complex64: 3, bpindex.Complex128: 4,
}

// maxBits is more than any rate or precision that can gain anything.
const maxBits = 256

// numbers match the start of each parameter's text, which is all that ADIOS2 reads of it.
// Fortran, for one, puts blanks around a number.
var numbers = map[string]*regexp.Regexp{"accuracy": decimal, "rate": decimal, "precision": regexp.MustCompile(`^\s*\+?\d+`)}

var decimal = regexp.MustCompile(`^\s*\+?(0[xX][[:xdigit:].]+([pP][-+]?\d+)?|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)`)

// decode fills dst from a stream that has no header. shape has one to four axes, in the order
// in which the writer gave them to zfp, and its cells must fill dst. Of the parameters,
// accuracy, rate or precision applies.
func decode(dst, src []byte, t bpindex.Type, shape []int, parameters map[string]string) error {
	var mode byte
	var value float64
	for key, number := range numbers {
		text, given := parameters[key]
		if !given {
			continue
		}
		x, err := strconv.ParseFloat(strings.TrimSpace(number.FindString(text)), 64)
		if inRange := key == "accuracy" || x <= maxBits; err != nil || !inRange || mode != 0 {
			return field.Damaged("a zfp block has the %s %q", key, text)
		}
		mode, value = key[0], x
	}
	if scalars[t] == 0 || len(src) == 0 {
		return field.Damaged("a zfp block of %s has %d bytes", t, len(src))
	}
	var n [4]C.size_t
	for d, length := range shape {
		n[d] = C.size_t(length)
	}
	used := int(C.decode(unsafe.Pointer(&dst[0]), unsafe.Pointer(&src[0]), C.size_t(len(src)), scalars[t], C.int(len(shape)), &n[0],
		C.char(mode), C.double(value), C.size_t(mem.Total()/2)))
	// Builds of zfp pad a stream to a byte or to a word.
	if used == 0 || (used+7)/8 != (len(src)+7)/8 {
		return field.Damaged("the zfp data does not decompress: %d of its %d bytes were used", used, len(src))
	}
	return nil
}
