package audio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var (
	// ErrTruncated means that a file holds less sound than its header says.
	ErrTruncated = errors.New("the file is truncated")
	// ErrNoLibrary means that the format needs libsndfile, which cannot be used.
	ErrNoLibrary = errors.New("audio other than plain WAV needs libsndfile")
)

// A Sample is a type that sound is decoded to.
type Sample interface{ int16 | float32 | float64 }

// A Format is a kind of file.
type Format string

// The formats that are read.
const (
	WAV  Format = "WAV"
	FLAC Format = "FLAC"
	AIFF Format = "AIFF"
	Ogg  Format = "Ogg"
	MP3  Format = "MP3"
)

// Extensions are the endings of sound files' names.
var Extensions = []string{".wav", ".wave", ".flac", ".aif", ".aiff", ".ogg", ".mp3"}

// HasExtension reports whether a name ends in one of [Extensions], in any case.
func HasExtension(name string) bool {
	return slices.Contains(Extensions, strings.ToLower(filepath.Ext(name)))
}

// Info describes a sound.
type Info struct {
	Format   Format
	Rate     int // frames a second
	Channels int
	Frames   int64 // samples in each channel
	Bits     int   // of a decoded sample: 16 for mu-law, 32 for MP3
	Float    bool  // decoded samples are floats, as MP3's and Vorbis's are
}

// Samples is the length of the decoded sound.
func (i Info) Samples() int64 { return i.Frames * int64(i.Channels) }

// FitsBits reports whether integers of that many bits hold every sample exactly.
func (i Info) FitsBits(bits int) bool { return !i.Float && i.Bits <= bits }

// Holds reports whether T holds every sample of such a sound exactly.
func Holds[T Sample](i Info) bool {
	switch any(T(0)).(type) {
	case int16:
		return i.FitsBits(16)
	case float32:
		return i.FitsBits(24) || i.Float && i.Bits == 32
	}
	return true
}

// Probe describes the file. It reads only the header of a WAV or AIFF file, and
// the last frame of a FLAC file. An MP3 file is decoded, since nothing else
// gives its length.
func Probe(path string) (info Info, err error) {
	err = withFile(path, func(s *source) error {
		info, err = s.probe()
		return err
	})
	return info, err
}

// Decode appends the file's samples to dst, one channel after another.
func Decode[T Sample](dst []T, path string) (_ []T, info Info, err error) {
	err = withFile(path, func(s *source) error {
		dst, info, err = decode(dst, s)
		return err
	})
	return dst, info, err
}

// A source is a sound's bytes, in a file or in memory.
type source struct {
	file   *os.File // nil if head is everything
	size   int64
	head   []byte // the first bytes, which spare most headers a second read
	format Format
}

func withFile(path string, use func(*source) error) error {
	err := func() error {
		// Opening a named pipe must not wait for its writer.
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		stat, err := file.Stat()
		if err != nil {
			return err
		}
		if !stat.Mode().IsRegular() {
			return errors.New("not a regular file")
		}
		s := &source{file: file, size: stat.Size()}
		head := make([]byte, min(s.size, 256))
		if err := s.read(head, 0); err != nil {
			return err
		}
		s.head = head
		if s.format, err = s.sniff(); err != nil {
			return err
		}
		return use(s)
	}()
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// read fills p, or fails.
func (s *source) read(p []byte, offset int64) error {
	end := offset + int64(len(p))
	switch {
	case end > s.size:
		return ErrTruncated
	case end <= int64(len(s.head)):
		copy(p, s.head[offset:])
		return nil
	}
	_, err := s.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return ErrTruncated
	}
	return err
}

func (s *source) sniff() (Format, error) {
	if s.size == 0 {
		return "", errors.New("the file is empty")
	}
	var b [12]byte
	copy(b[:], s.head)
	switch magic, kind := string(b[:4]), string(b[8:]); {
	case kind == "WAVE" && slices.Contains([]string{"RIFF", "RIFX", "RF64", "BW64"}, magic):
		return WAV, nil
	case magic == "FORM" && (kind == "AIFF" || kind == "AIFC"):
		return AIFF, nil
	case magic == "fLaC":
		return FLAC, nil
	case magic == "OggS":
		return Ogg, nil
	case bytes.HasPrefix(b[:], []byte("ID3")):
		// Some programs put this tag before FLAC too.
		if s.read(b[:4], s.afterTag()) == nil && string(b[:4]) == "fLaC" {
			return FLAC, nil
		}
		return MP3, nil
	case b[0] == 0xff && b[1]&0xe0 == 0xe0:
		return MP3, nil
	}
	return "", errors.New("not a WAV, FLAC, AIFF, Ogg or MP3 file")
}

func (s *source) probe() (Info, error) {
	if w, err := s.plainWAV(); err != nil {
		return Info{}, err
	} else if w != nil {
		return w.Info, nil
	}
	return probeForeign(s)
}

func decode[T Sample](dst []T, s *source) ([]T, Info, error) {
	w, err := s.plainWAV()
	if err != nil {
		return dst, Info{}, err
	}
	if w == nil {
		return decodeForeign(dst, s)
	}
	dst, err = decodeWAV(dst, s, w)
	return dst, w.Info, err
}
