package audio

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/sheaf/sheaf/internal/mem"
)

// An Encoding is how a WAV or AIFF file stores a sample.
type Encoding struct {
	Bits  int
	Float bool
}

// The encodings that are written.
var (
	PCM16   = Encoding{Bits: 16}
	PCM24   = Encoding{Bits: 24}
	PCM32   = Encoding{Bits: 32}
	Float32 = Encoding{Bits: 32, Float: true}
	Float64 = Encoding{Bits: 64, Float: true}
)

// Narrowest returns the smallest encoding from which [Decode] gives the samples
// back bit for bit, and says that T [Holds] them.
func Narrowest[T Sample](samples []T) Encoding {
	if isInteger[T]() {
		return PCM16
	}
	var used int32 // every bit that some sample has, as a 32-bit integer
	integers, singles := true, true
	for _, sample := range samples {
		v := float64(sample)
		n := quantize(v, 32, true)
		used |= n
		integers = integers && math.Float64bits(float64(n)/(1<<31)) == math.Float64bits(v)
		singles = singles && math.Float64bits(float64(float32(v))) == math.Float64bits(v)
	}
	switch {
	case integers && used&0xffff == 0:
		return PCM16
	case integers && used&0xff == 0:
		return PCM24
	case singles:
		return Float32
	case integers:
		return PCM32
	}
	return Float64
}

// WriteWAV writes samples, which hold one channel after another, as a WAV file.
// Past 4 GiB the file is RF64.
func WriteWAV[T Sample](w io.Writer, samples []T, rate, channels int, e Encoding) error {
	width := e.Bits / 8
	if err := cmp.Or(e.check(), checkShape(len(samples), rate, channels)); err != nil {
		return err
	}
	frames := len(samples) / channels
	b := wavHeader(uint64(frames), rate, channels, e)
	if channels == 1 && len(mem.Bytes(samples)) == width*frames && e.Float != isInteger[T]() {
		if _, err := w.Write(b); err != nil {
			return err
		}
		_, err := w.Write(mem.Bytes(samples))
		return err
	}
	return writeFrames(w, b, samples, channels, e, false)
}

func (e Encoding) check() error {
	if !slices.Contains([]Encoding{PCM16, PCM24, PCM32, Float32, Float64}, e) {
		return fmt.Errorf("there is no encoding %+v", e)
	}
	return nil
}

func checkShape(samples, rate, channels int) error {
	if channels < 1 || channels > math.MaxUint16/8 || rate < 1 || rate > math.MaxInt32 {
		return fmt.Errorf("a sound file cannot hold %d channels at %d Hz", channels, rate)
	} else if samples%channels != 0 {
		return fmt.Errorf("%d samples cannot be shared among %d channels", samples, channels)
	}
	return nil
}

// writeFrames writes the header in b, then the samples interleaved and padded to an even length.
func writeFrames[T Sample](w io.Writer, b []byte, samples []T, channels int, e Encoding, bigEndian bool) error {
	frames, width := len(samples)/channels, e.Bits/8
	scale := unit[T]()
	for i := range frames {
		for c := range channels {
			switch v := float64(samples[c*frames+i]) * scale; e {
			case Float64:
				b = le.AppendUint64(b, math.Float64bits(v))
			case Float32:
				b = le.AppendUint32(b, math.Float32bits(float32(v)))
			default:
				b = le.AppendUint32(b, uint32(quantize(v, e.Bits, true)))[:len(b)+width]
			}
			if bigEndian {
				slices.Reverse(b[len(b)-width:])
			}
		}
		if len(b) >= 64<<10 {
			if _, err := w.Write(b); err != nil {
				return err
			}
			b = b[:0]
		}
	}
	if len(samples)*width%2 == 1 {
		b = append(b, 0)
	}
	_, err := w.Write(b)
	return err
}

func wavHeader(frames uint64, rate, channels int, e Encoding) []byte {
	frame := uint64(channels * e.Bits / 8)
	length := frames * frame
	short := func(n uint64) uint32 { return uint32(min(n, math.MaxUint32)) }
	chunk := func(b []byte, name string, body []byte) []byte {
		return append(le.AppendUint32(append(b, name...), uint32(len(body))), body...)
	}

	tag := uint16(tagPCM)
	if e.Float {
		tag = tagFloat
	}
	format := le.AppendUint16(le.AppendUint16(nil, tag), uint16(channels))
	format = le.AppendUint32(le.AppendUint32(format, uint32(rate)), short(uint64(rate)*frame))
	format = le.AppendUint16(le.AppendUint16(format, uint16(frame)), uint16(e.Bits))
	chunks := chunk(nil, "fmt ", format)
	if e.Float {
		// Every format but PCM states the size of its extension, and its frames.
		chunks = chunk(chunk(nil, "fmt ", le.AppendUint16(format, 0)), "fact", le.AppendUint32(nil, short(frames)))
	}

	whole := uint64(4+len(chunks)+8) + length + length%2
	b := append(le.AppendUint32([]byte("RIFF"), short(whole)), "WAVE"...)
	if whole >= math.MaxUint32 {
		copy(b, "RF64")
		sizes := le.AppendUint64(le.AppendUint64(le.AppendUint64(nil, whole+36), length), frames)
		b, length = chunk(b, "ds64", le.AppendUint32(sizes, 0)), math.MaxUint32
	}
	return le.AppendUint32(append(append(b, chunks...), "data"...), uint32(length))
}

// WriteAIFF is [WriteWAV] for AIFF, which holds at most 2 GiB. Floats make it AIFF-C.
func WriteAIFF[T Sample](w io.Writer, samples []T, rate, channels int, e Encoding) error {
	if err := cmp.Or(e.check(), checkShape(len(samples), rate, channels)); err != nil {
		return err
	}
	be, length := binary.BigEndian, len(samples)*e.Bits/8
	if length > math.MaxInt32-256 {
		return fmt.Errorf("AIFF cannot hold %d bytes of sound", length)
	}
	common := be.AppendUint16(be.AppendUint32(be.AppendUint16(nil, uint16(channels)), uint32(len(samples)/channels)), uint16(e.Bits))
	// The rate is an 80-bit float, whose mantissa keeps its leading one.
	shift := bits.LeadingZeros64(uint64(rate))
	common = be.AppendUint64(be.AppendUint16(common, uint16(16383+63-shift)), uint64(rate)<<shift)
	body := []byte("AIFF")
	if e.Float {
		const version = 0xa2805140
		body = be.AppendUint32(be.AppendUint32([]byte("AIFCFVER"), 4), version)
		common = fmt.Appendf(common, "fl%d\x00\x00", e.Bits)
	}
	body = append(be.AppendUint32(append(body, "COMM"...), uint32(len(common))), common...)
	body = be.AppendUint64(be.AppendUint32(append(body, "SSND"...), uint32(8+length)), 0)
	header := append(be.AppendUint32([]byte("FORM"), uint32(len(body)+length+length%2)), body...)
	return writeFrames(w, header, samples, channels, e, true)
}
