package audio

import (
	"errors"
	"fmt"
)

// MaxFLACChannels is the most channels that a FLAC file has.
const MaxFLACChannels = 8

// EncodeFLAC appends to dst a whole FLAC file of 16 or 24 bits with the sound at
// path, and describes that sound. It encodes a FLAC file anew too.
func EncodeFLAC(dst []byte, path string, bits int) ([]byte, Info, error) {
	samples, info, err := Decode[float64](nil, path)
	if err != nil {
		return dst, info, err
	}
	if dst, err = appendFLAC(dst, samples, info, bits); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return dst, info, err
}

// AppendFLAC is [EncodeFLAC] for samples, which hold one channel after another.
func AppendFLAC[T Sample](dst []byte, samples []T, rate, channels, bits int) ([]byte, error) {
	if err := checkShape(len(samples), rate, channels); err != nil {
		return dst, err
	}
	return appendFLAC(dst, samples, Info{Rate: rate, Channels: channels, Frames: int64(len(samples) / channels), Float: true}, bits)
}

func appendFLAC[T Sample](dst []byte, samples []T, info Info, bits int) ([]byte, error) {
	if bits != 16 && bits != 24 {
		return dst, fmt.Errorf("FLAC is written with 16 or 24 bits, not %d", bits)
	} else if info.Channels > MaxFLACChannels {
		return dst, fmt.Errorf("it has %d channels, and FLAC holds at most %d", info.Channels, MaxFLACChannels)
	}
	mixed, frames, scale := make([]int32, len(samples)), int(info.Frames), unit[T]()
	for c := range info.Channels {
		for i, v := range samples[c*frames:][:frames] {
			mixed[i*info.Channels+c] = quantize(float64(v)*scale, bits, info.Float) << (32 - bits)
		}
	}
	dst, err := encodeStream(dst, mixed, info, bits)
	if err != nil {
		err = fmt.Errorf("encoding FLAC at %d Hz: %w", info.Rate, err)
	}
	return dst, err
}

// DecodeFLAC is [Decode] for a FLAC file in memory.
func DecodeFLAC[T Sample](dst []T, file []byte) ([]T, Info, error) {
	s := &source{size: int64(len(file)), head: file, format: FLAC}
	if format, _ := s.sniff(); format != FLAC {
		return dst, Info{}, errors.New("not a FLAC file")
	}
	return decodeForeign(dst, s)
}
