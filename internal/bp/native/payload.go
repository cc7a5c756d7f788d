package native

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/codec"
)

// Payload reads the elements of an array block, and checks each page that it touches.
func (x *Index) Payload(data io.ReaderAt, s *bpindex.Summary, step int, b *bpindex.Block, until int64) (read func(p []byte, at int64) error, done func()) {
	span := x.spanOf(data, s, step, b)
	if b.Stored != 0 {
		size := span.Length
		span.Length = b.Stored + codec.TableSize(size)
		span.Sums = b.Payload + span.Length
		pieces := codec.Pieces{Span: span, Number: b.File, Stored: b.Stored, Size: size}
		return func(p []byte, at int64) error { return x.decoded.ReadPieces(pieces, p, at) }, func() {}
	}
	cursor := span.Cursor(until)
	return cursor.Read, cursor.Release
}

// StreamPayload is Payload for an uncompressed block, whose elements go to an array that is too large for the processor's caches.
func (x *Index) StreamPayload(data io.ReaderAt, s *bpindex.Summary, step int, b *bpindex.Block, until int64) (read func(p []byte, at int64) error, done func()) {
	cursor := x.spanOf(data, s, step, b).Cursor(until)
	return cursor.Stream, cursor.Release
}

// spanOf returns where an array block's elements and their checksums are, if it is uncompressed.
func (x *Index) spanOf(data io.ReaderAt, s *bpindex.Summary, step int, b *bpindex.Block) checksum.Span {
	size := int64(b.Box.Cells() * s.Type.Size())
	return checksum.Span{File: data, Seed: label.Seed(x.Origin(step), uint64(b.File)), Offset: b.Payload, Length: size, Sums: b.Payload + size}
}

// Plain reports whether an array block's elements are stored as they are read.
func (x *Index) Plain(b *bpindex.Block) bool { return b.Stored == 0 }

// CheckPages reads all of a finished index and calls found for each bad page. Open checks
// only the pages that it needs, though all records of a journal. Only ctx makes it fail.
func (x *Index) CheckPages(ctx context.Context, found func(error)) error {
	if x.base == nil {
		return nil
	}
	span := x.base.span
	buf := make([]byte, min(tileSize, span.Length))
	for at := int64(0); at < span.Length; at += tileSize {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		tile := buf[:min(tileSize, span.Length-at)]
		err := span.Read(tile, at)
		if err == nil {
			continue
		}
		superseded := false
		err = x.retryInSuccessor(err, x.baseSteps(), func(later *Index) error {
			superseded = true
			return later.CheckPages(ctx, found)
		})
		if superseded {
			return err
		}
		for i := 0; i < len(tile); i += checksum.Page {
			if err := span.Read(tile[i:min(i+checksum.Page, len(tile))], at+int64(i)); err != nil {
				found(fmt.Errorf("index: %w", err))
			}
		}
	}
	return nil
}

// CheckScalar compares a scalar's copy in its process group, which has no
// checksum, with the index's. data is the block's data file.
func (x *Index) CheckScalar(data io.ReaderAt, b *bpindex.Block) error {
	stored := make([]byte, len(b.Value))
	if err := checksum.ReadFull(data, stored, b.Payload); err != nil {
		return err
	}
	if !bytes.Equal(stored, b.Value) {
		return field.Damaged("the value at offset %d differs from the index's", b.Payload)
	}
	return nil
}
