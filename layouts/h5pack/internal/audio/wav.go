package audio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/sheaf/sheaf/internal/mem"
)

var le = binary.LittleEndian

// The format tags of a WAV file.
const (
	tagPCM        = 1
	tagFloat      = 3
	tagALaw       = 6
	tagMuLaw      = 7
	tagExtensible = 0xfffe
)

// maxChunks bounds the search for the samples in a file that is no more than padding.
const maxChunks = 10_000

// A wav is the header of a WAV file:
//
//	"RIFF" size "WAVE", then chunks: name(4) size(4) body, padded to an even length
//	"ds64"  file size(8) data size(8) ...       in RF64, where the short sizes are all ones
//	"fmt "  tag(2) channels(2) rate(4) bytes a second(4) frame size(2) bits(2)
//	        and if extensible: 22(2) valid bits(2) speakers(4) tag(2) ...
//	"data"  frames
type wav struct {
	Info
	tag    int
	width  int   // bytes a sample
	offset int64 // of the first frame
}

// plainWAV returns the header, or nil if the sound is for libsndfile to decode.
func (s *source) plainWAV() (*wav, error) {
	if s.format != WAV || string(s.head[:4]) == "RIFX" {
		return nil, nil
	}
	w := &wav{Info: Info{Format: WAV}}
	length, wideLength, neverClosed := int64(-1), int64(-1), false
	var b [40]byte
	for at, n := int64(12), 0; length < 0 || w.Channels == 0; n++ {
		if n == maxChunks {
			return nil, fmt.Errorf("no sound in the first %d chunks of the WAV file", maxChunks)
		}
		if err := s.read(b[:8], at); err != nil {
			return nil, fmt.Errorf("%w: it ends before its fmt and data chunks", err)
		}
		size := int64(le.Uint32(b[4:]))
		at += 8
		var err error
		switch string(b[:4]) {
		case "ds64":
			err = s.read(b[:16], at)
			wideLength = int64(min(le.Uint64(b[8:]), math.MaxInt64))
		case "fmt ":
			body := b[:min(size, int64(len(b)))]
			if err = s.read(body, at); err == nil {
				err = w.parseFormat(body)
			}
		case "data":
			length, err = s.dataLength(at, size, wideLength, w.width*w.Channels)
			w.offset, neverClosed, size = at, size == 0 && length > 0, length
		}
		if err != nil {
			return nil, err
		}
		at += size
		// Not every writer pads.
		if size%2 == 1 && s.read(b[:4], at) == nil && !knownChunk(string(b[:4])) {
			at++
		}
	}
	if w.width == 0 && neverClosed { // libsndfile would give no frames, and no error
		return nil, fmt.Errorf("the WAV header gives no length for its %d bytes of compressed sound: the file was never closed", length)
	} else if w.width == 0 {
		return nil, nil
	}
	w.Frames = length / int64(w.width*w.Channels)
	return w, nil
}

func knownChunk(name string) bool {
	return name == "data" || name == "fmt " || name == "LIST" || name == "fact"
}

// dataLength returns the true length of the data chunk whose body is at offset.
func (s *source) dataLength(offset, stated, wide int64, frame int) (int64, error) {
	rest, whole := s.size-offset, int64(le.Uint32(s.head[4:]))+8
	const soxUnknown = 0x7ffff000 // which SoX rounds down to whole frames
	switch {
	case stated == math.MaxUint32 && wide > 0:
		stated = wide
	case stated == math.MaxUint32,
		stated == 0 && (whole <= offset || whole > s.size),
		stated > rest && (stated == math.MaxInt32 || stated == math.MaxInt32+1 || stated == soxUnknown-soxUnknown%int64(max(frame, 1))):
		// The writer could not seek back to fill in the length.
		return rest, nil
	}
	if stated > rest {
		return 0, fmt.Errorf("%w: it has %d of its %d bytes of sound", ErrTruncated, rest, stated)
	}
	return stated, nil
}

// parseFormat leaves the width 0 for a codec that is not decoded here.
func (w *wav) parseFormat(b []byte) error {
	if len(b) < 16 {
		return errors.New("the WAV file's fmt chunk is too short")
	}
	w.tag, w.Channels, w.Rate, w.Bits = int(le.Uint16(b)), int(le.Uint16(b[2:])), int(le.Uint32(b[4:])), int(le.Uint16(b[14:]))
	if w.Channels == 0 || w.Rate <= 0 {
		return fmt.Errorf("the WAV header gives %d channels at %d Hz", w.Channels, w.Rate)
	}
	frame, width := int(le.Uint16(b[12:])), (w.Bits+7)/8
	if frame%w.Channels == 0 {
		width = max(width, frame/w.Channels)
	}
	if w.tag == tagExtensible {
		if len(b) < 26 {
			return errors.New("the WAV file's extensible fmt chunk is too short")
		}
		w.tag = int(le.Uint16(b[24:]))
		if valid := int(le.Uint16(b[18:])); valid > 0 && valid < w.Bits {
			w.Bits = valid
		}
	} else if w.Bits > 0 && width > (w.Bits+7)/8 {
		// Nothing says which bytes are the spare ones: arecord's S24_LE fills the low three.
		w.Bits = 8 * width
	}
	var ok bool
	switch w.tag {
	case tagPCM:
		ok = w.Bits > 0 && width <= 4
	case tagFloat:
		ok, w.Float, w.Bits = width == 4 || width == 8, true, 8*width
	case tagALaw, tagMuLaw:
		ok, w.Bits = width == 1, 16
	default:
		return nil
	}
	if !ok {
		return fmt.Errorf("the WAV header gives samples of %d bits in %d bytes, which format %d does not have", w.Bits, width, w.tag)
	}
	w.width = width
	return nil
}

func decodeWAV[T Sample](dst []T, s *source, w *wav) ([]T, error) {
	frames, n := int(w.Frames), int(w.Samples())
	grown := slices.Grow(dst, n)[:len(dst)+n]
	out := grown[len(dst):]
	if w.Channels == 1 && w.width == int(unsafe.Sizeof(T(0))) && w.Float != isInteger[T]() {
		// The file's bytes are the result.
		if err := s.read(mem.Bytes(out), w.offset); err != nil {
			return dst, err
		}
		return grown, nil
	}
	frame := w.width * w.Channels
	step := min(frames, max(1, blockSamples/w.Channels))
	raw, values := make([]byte, step*frame), make([]float64, step*w.Channels)
	for at := 0; at < frames; at += step {
		count := min(step, frames-at)
		if err := s.read(raw[:count*frame], w.offset+int64(at)*int64(frame)); err != nil {
			return dst, err
		}
		block := values[:count*w.Channels]
		w.expand(block, raw)
		scatter(out, at, block, w.Info)
	}
	return grown, nil
}

// expand fills out with the samples in raw, scaled to ±1.
func (w *wav) expand(out []float64, raw []byte) {
	switch {
	case w.tag == tagMuLaw:
		for i := range out {
			out[i] = float64(muLaw(raw[i])) / (1 << 15)
		}
	case w.tag == tagALaw:
		for i := range out {
			out[i] = float64(aLaw(raw[i])) / (1 << 15)
		}
	case w.Float && w.width == 4:
		for i := range out {
			out[i] = float64(math.Float32frombits(le.Uint32(raw[4*i:])))
		}
	case w.Float:
		for i := range out {
			out[i] = math.Float64frombits(le.Uint64(raw[8*i:]))
		}
	case w.width == 1:
		for i := range out {
			out[i] = float64(int(raw[i])-128) / (1 << 7)
		}
	case w.width == 2:
		for i := range out {
			out[i] = float64(int16(le.Uint16(raw[2*i:]))) / (1 << 15)
		}
	case w.width == 3:
		for i := range out {
			out[i] = float64(int32(le.Uint16(raw[3*i:]))|int32(int8(raw[3*i+2]))<<16) / (1 << 23)
		}
	default:
		for i := range out {
			out[i] = float64(int32(le.Uint32(raw[4*i:]))) / (1 << 31)
		}
	}
}

// muLaw expands a G.711 byte: a sign, three bits of exponent and four of mantissa, all inverted.
func muLaw(b byte) int {
	b = ^b
	v := (int(b&15)<<3+132)<<(b>>4&7) - 132
	if b&0x80 != 0 {
		return -v
	}
	return v
}

// aLaw expands the other G.711 byte, in which every second bit is inverted.
func aLaw(b byte) int {
	b ^= 0x55
	v := int(b&15)<<4 + 8
	if exponent := b >> 4 & 7; exponent > 0 {
		v = (v + 256) << (exponent - 1)
	}
	if b&0x80 == 0 {
		return -v
	}
	return v
}
