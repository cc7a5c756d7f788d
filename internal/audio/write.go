package audio

import (
	"fmt"
	"io"
	"math"
)

// An Encoding is how a WAV file stores a sample.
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
	switch {
	case e != PCM16 && e != PCM24 && e != PCM32 && e != Float32 && e != Float64:
		return fmt.Errorf("WAV has no encoding %+v", e)
	case channels < 1 || channels > math.MaxUint16/width || rate < 1 || rate > math.MaxInt32:
		return fmt.Errorf("WAV cannot hold %d channels at %d Hz", channels, rate)
	case len(samples)%channels != 0:
		return fmt.Errorf("%d samples cannot be shared among %d channels", len(samples), channels)
	}
	frames := len(samples) / channels
	b := wavHeader(uint64(frames), rate, channels, e)
	if littleEndian && channels == 1 && len(bytesOf(samples)) == width*frames && e.Float != isInteger[T]() {
		if _, err := w.Write(b); err != nil {
			return err
		}
		_, err := w.Write(bytesOf(samples))
		return err
	}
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
