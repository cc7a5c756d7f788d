package adios

import (
	"fmt"
	"io"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
)

// checkRoom keeps a damaged count from having a reader allocate far more than the
// file holds. A smaller block, or a missing file, fails only when it is read, so
// that the other blocks of the step still can be.
func (o *output) checkRoom(b *bpindex.Block, stored int64) error {
	if stored <= 16<<20 {
		return nil
	}
	path := o.DataPath(b.File)
	if info, err := o.fsys.Stat(path); err == nil && info.Size() < stored {
		return field.Damaged("a block has %d bytes, and all of %s has %d", stored, path, info.Size())
	}
	return nil
}

// Plain reports whether an array block's elements are stored just as Payload gives them.
func (o *output) Plain(b *bpindex.Block) bool {
	return b.Value == nil && b.Transform == nil && !o.bigEndian
}

// Payload reads the elements of an array block, little-endian.
func (o *output) Payload(data io.ReaderAt, s *bpindex.Summary, _ int, b *bpindex.Block, _ int64) (read func(p []byte, at int64) error, done func()) {
	return func(p []byte, at int64) error {
		if b.Value == nil {
			return o.read(data, s.Type, b, p, at)
		}
		// The block is one of ADIOS2's local values, which are in the index.
		if at < 0 || int64(len(p)) > int64(len(b.Value))-at {
			return fmt.Errorf("%d bytes at %d lie outside a value of %d", len(p), at, len(b.Value))
		}
		copy(p, b.Value[at:])
		return nil
	}, func() {}
}

func (o *output) read(data io.ReaderAt, t bpindex.Type, b *bpindex.Block, p []byte, at int64) error {
	size := int64(b.Box.Cells() * t.Size())
	s := codec.Stream{File: data, Number: b.File, Offset: b.Payload, Stored: size, Size: size}
	if b.Transform != nil {
		s.Method, s.Stored = codec.Method(b.Transform.Method), b.Transform.Stored
		if bare, ok := b.Transform.Detail.(*bareZfp); ok {
			s.Decode = bare.decode
		} else if !o.adios1 {
			if err := o.unwrap(&s, t); err != nil {
				return err
			}
		}
	}
	if !o.bigEndian || s.Method == codec.Zfp { // zfp gives numbers in the order of the machine that reads
		return o.cache.Read(s, p, at)
	}
	word := int64(wordSize(t))
	before, after := at%word, -(at+int64(len(p)))&(word-1)
	words := p
	if before > 0 || after > 0 {
		words = make([]byte, before+int64(len(p))+after)
	}
	if err := o.cache.Read(s, words, at-max(before, 0)); err != nil {
		return err
	}
	swap(words, int(word))
	if len(words) > len(p) {
		copy(p, words[before:])
	}
	return nil
}
