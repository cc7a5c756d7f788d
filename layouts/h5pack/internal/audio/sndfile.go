//go:build cgo

package audio

/*
#cgo linux LDFLAGS: -ldl -lpthread
#include <stdlib.h>
#include "sound.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
)

// Library returns nil if libsndfile can be used, and otherwise what to do about it.
func Library() error { return load() }

var load = sync.OnceValue(func() error {
	name := launcher.Environ()["SHEAF_SNDFILE"]
	switch {
	case name != "":
	case runtime.GOOS == "darwin":
		name = "libsndfile.1.dylib"
	default:
		name = "libsndfile.so.1"
	}
	library := C.CString(name)
	defer C.free(unsafe.Pointer(library))
	var why [512]C.char
	if C.sound_load(library, &why[0], C.int(len(why))) != nil {
		return fmt.Errorf("%w: install it (on Debian: sudo apt-get install libsndfile1), or set SHEAF_SNDFILE to its path (%s)",
			ErrNoLibrary, C.GoString(&why[0]))
	}
	return nil
})

// libsndfile's numbers for FLAC, and for the codecs in the low half of a format.
const (
	formatFLAC = 0x170000
	codecPCM16 = 0x02
	codecPCM24 = 0x03
)

// describeCodec says what a codec's samples are.
func describeCodec(codec int) Info {
	switch codec {
	case 0x01, 0x05: // signed and unsigned bytes
		return Info{Bits: 8}
	case codecPCM16, 0x10, 0x11, 0x40, 0x41: // and mu-law, A-law, DWVW
		return Info{Bits: 16}
	case codecPCM24, 0x42:
		return Info{Bits: 24}
	case 0x04, 0x43:
		return Info{Bits: 32}
	case 0x06:
		return Info{Bits: 32, Float: true}
	case 0x07:
		return Info{Bits: 64, Float: true}
	case 0x12, 0x13, 0x20, 0x21, 0x22, 0x23, 0x24, 0x30, 0x31, 0x32: // GSM and the kinds of ADPCM
		return Info{Bits: 16}
	}
	return Info{Bits: 32, Float: true} // Vorbis, Opus, MPEG
}

// A stream is an open sound. It lives in C's memory, since the library keeps its address.
type stream struct {
	c        *C.sound
	channels int
}

func newStream() *stream {
	c := (*C.sound)(C.malloc(C.sizeof_sound))
	*c = C.sound{fd: -1}
	return &stream{c: c}
}

func (st *stream) open(mode C.int, info *C.sound_info) error {
	if err := Library(); err != nil {
		return err
	}
	var why [256]C.char
	if C.sound_open(st.c, mode, info, &why[0], C.int(len(why))) != nil {
		return libraryError(&why[0])
	}
	st.channels = int(info.channels)
	return nil
}

func libraryError(why *C.char) error {
	return errors.New("libsndfile: " + strings.TrimRight(strings.TrimPrefix(C.GoString(why), "Error : "), ". "))
}

func openStream(s *source) (*stream, Info, error) {
	st := newStream()
	st.c.size = C.int64_t(s.size)
	if s.file != nil {
		st.c.fd = C.int(s.file.Fd())
	} else {
		st.c.bytes = (*C.char)(C.CBytes(s.head))
	}
	var c C.sound_info
	if err := st.open(C.sound_reading, &c); err != nil {
		st.close()
		return nil, Info{}, err
	}
	info := describeCodec(int(c.format) & 0xffff)
	info.Rate, info.Channels, info.Frames = int(c.rate), int(c.channels), int64(c.frames)
	if info.Frames == math.MaxInt64 {
		info.Frames = unknownFrames
	}
	return st, info, nil
}

// read fills values with interleaved frames, and returns how many.
func (st *stream) read(values []float64) int {
	return int(C.sound_read(st.c, (*C.double)(&values[0]), C.int64_t(len(values)/st.channels)))
}

func (st *stream) seek(frame int64) bool { return int64(C.sound_seek(st.c, C.int64_t(frame))) == frame }

// err is why the last call failed.
func (st *stream) err() error {
	if why := C.sound_error(st.c); why != nil {
		return libraryError(why)
	}
	return nil
}

func (st *stream) close() {
	C.sound_close(st.c)
	C.free(unsafe.Pointer(st.c.bytes))
	C.free(unsafe.Pointer(st.c))
}

// encodeStream appends a FLAC file of interleaved samples, which fill 32 bits from the top.
func encodeStream(dst []byte, samples []int32, info Info, bits int) ([]byte, error) {
	st := newStream()
	defer st.close()
	c := C.sound_info{rate: C.int(info.Rate), channels: C.int(info.Channels), format: formatFLAC | codecPCM16}
	if bits == 24 {
		c.format = formatFLAC | codecPCM24
	}
	if err := st.open(C.sound_writing, &c); err != nil {
		return dst, err
	}
	written := int64(C.sound_write(st.c, (*C.int)(unsafe.SliceData(samples)), C.int64_t(info.Frames)))
	if err := st.err(); err != nil {
		return dst, err
	}
	if C.sound_close(st.c) != 0 || written != info.Frames {
		return dst, errors.New("libsndfile did not finish the file")
	}
	return append(dst, unsafe.Slice((*byte)(unsafe.Pointer(st.c.bytes)), st.c.size)...), nil
}
