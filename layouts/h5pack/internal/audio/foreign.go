package audio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// unknownFrames is the length of a sound whose header gives none.
const unknownFrames = -1

// openForeign opens a sound with libsndfile, which takes most truncated files for shorter ones.
func openForeign(s *source) (*stream, Info, error) {
	if err := s.checkEnd(); err != nil {
		return nil, Info{}, err
	}
	st, info, err := openStream(s)
	if err != nil {
		return nil, Info{}, err
	}
	info.Format = s.format
	if s.format == MP3 && s.lengthHeader() == nil {
		info.Frames = unknownFrames // libsndfile guesses it from the file's size
	}
	return st, info, nil
}

func probeForeign(s *source) (Info, error) {
	st, info, err := openForeign(s)
	if err != nil {
		return Info{}, err
	}
	defer st.close()
	switch {
	case info.Frames == unknownFrames || s.format == MP3:
		info.Frames, err = st.each(info, func([]float64) {})
	case s.format == FLAC && info.Frames > 0:
		if !st.seek(info.Frames-1) || st.read(make([]float64, info.Channels)) != 1 {
			err = fmt.Errorf("%w or damaged: the last of its %d frames cannot be read", ErrTruncated, info.Frames)
		}
	}
	return info, err
}

func decodeForeign[T Sample](dst []T, s *source) ([]T, Info, error) {
	st, info, err := openForeign(s)
	if err != nil {
		return dst, Info{}, err
	}
	defer st.close()
	// The buffer grows with what is decoded, since a damaged header may claim any length.
	out, block := dst, Info{Channels: 1, Float: info.Float}
	info.Frames, err = st.each(info, func(values []float64) {
		out = slices.Grow(out, len(values))[:len(out)+len(values)]
		scatter(out[len(out)-len(values):], 0, values, block)
	})
	if err != nil {
		return dst, Info{}, err
	}
	if info.Channels > 1 {
		mixed, frames := slices.Clone(out[len(dst):]), int(info.Frames)
		for c := range info.Channels {
			channel := out[len(dst)+c*frames:][:frames]
			for i := range channel {
				channel[i] = mixed[i*info.Channels+c]
			}
		}
	}
	return out, info, nil
}

// each passes on the whole sound in interleaved blocks, and returns its frames.
func (st *stream) each(info Info, use func([]float64)) (int64, error) {
	block := make([]float64, max(1, blockSamples/info.Channels)*info.Channels)
	var frames int64
	for {
		n := st.read(block)
		if err := st.err(); err != nil {
			return 0, fmt.Errorf("%w or damaged after %d frames: %v", ErrTruncated, frames+int64(n), err)
		}
		if n <= 0 {
			break
		}
		use(block[:n*info.Channels])
		frames += int64(n)
	}
	if frames < info.Frames {
		return 0, fmt.Errorf("%w: it has %d of its %d frames", ErrTruncated, frames, info.Frames)
	}
	return frames, nil
}

// checkEnd fails unless the file ends where its container says.
func (s *source) checkEnd() error {
	switch s.format {
	case AIFF, WAV:
		// A little-endian WAV file has been checked with its header. The last padding byte may be missing.
		stated := int64(binary.BigEndian.Uint32(s.head[4:])) + 8
		if (s.format == AIFF || s.head[3] == 'X') && stated > s.size+stated%2 {
			return fmt.Errorf("%w: it has %d of its %d bytes", ErrTruncated, s.size, stated)
		}
	case Ogg:
		const header, serial, maxPage, endOfStream = 27, 14, 65307, 4
		tail := make([]byte, min(s.size, 2*maxPage))
		if err := s.read(tail, s.size-int64(len(tail))); err != nil {
			return err
		}
		for at := len(tail); ; {
			at = bytes.LastIndex(tail[:at], []byte("OggS\x00"))
			if at < 0 {
				return fmt.Errorf("%w: its last Ogg page is missing", ErrTruncated)
			}
			page := tail[at:]
			if len(page) < header || page[5]&endOfStream == 0 || len(page) < header+int(page[26]) {
				continue
			}
			size := header + int(page[26])
			for _, segment := range page[header:size] {
				size += int(segment)
			}
			if size > len(page) {
				continue
			} else if !bytes.HasPrefix(s.head[min(serial, len(s.head)):], page[serial:serial+4]) {
				return errJoined
			}
			return nil
		}
	case MP3:
		if s.moreFrames() {
			return errJoined
		}
	}
	return nil
}

// errJoined is for a file of which libsndfile would give only the first part, and no error.
var errJoined = errors.New("it is several streams in one file, of which only the first can be read: convert it to WAV or FLAC")

// moreFrames reports whether an MP3 file goes on past the bytes that its first frame states.
func (s *source) moreFrames() bool {
	const framesAndBytes, oldTag, longestFrame = 3, 128, 2881
	header := s.lengthHeader()
	if len(header) < 16 || header[7]&framesAndBytes != framesAndBytes {
		return false
	}
	at := s.afterTag() + int64(binary.BigEndian.Uint32(header[12:]))
	// Some encoders leave that frame out of the count.
	for next := (source{head: make([]byte, 10)}); s.size-at > longestFrame && s.read(next.head, at) == nil; {
		switch {
		case bytes.HasPrefix(next.head, []byte("TAG")):
			at += oldTag
		case next.afterTag() > 0:
			at += next.afterTag()
		default:
			return next.head[0] == 0xff && next.head[1]&0xe0 == 0xe0
		}
	}
	return false
}

// afterTag is the offset of what follows an ID3 tag, whose size has seven bits a byte.
func (s *source) afterTag() int64 {
	if len(s.head) < 10 || string(s.head[:3]) != "ID3" {
		return 0
	}
	var size int64
	for _, b := range s.head[6:10] {
		size = size<<7 | int64(b&0x7f)
	}
	return 10 + size
}

// lengthHeader returns the start of the header by which an MP3 file's first frame may give the length:
//
//	"Xing" or "Info", flags(4) frames(4) bytes(4)
func (s *source) lengthHeader() []byte {
	b := make([]byte, 56)
	if s.read(b, s.afterTag()) != nil {
		return nil
	} else if at := max(bytes.Index(b[:48], []byte("Xing")), bytes.Index(b[:48], []byte("Info"))); at >= 0 {
		return b[at:]
	}
	return nil
}
