package reader

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/partition"
)

func (s *selection) read(ctx context.Context, dst []byte) error {
	if err := context.Cause(ctx); err != nil || len(dst) == 0 {
		return err
	}
	if s.Kind() == bpindex.Scalar {
		copy(dst, s.blocks[s.chosen[0]].Value)
		return nil
	}
	var (
		touched    []int
		shares     []partition.Box
		covered    int
		compressed int
	)
	for _, i := range s.chosen {
		if share, ok := s.share(s.blocks[i].Box); ok {
			touched, shares, covered = append(touched, i), append(shares, share), covered+share.Cells()
			if s.blocks[i].Stored != 0 {
				compressed++
			}
		}
	}
	if covered != s.Cells() || overlap(shares) {
		fill(dst, s.summary.Fill)
	}
	if compressed > 1 && !overlap(shares) {
		return s.readTogether(ctx, dst, touched)
	}
	for _, i := range touched {
		if err := s.readNumbered(ctx, dst, i); err != nil {
			return err
		}
	}
	return nil
}

func (s *selection) readNumbered(ctx context.Context, dst []byte, block int) error {
	if err := s.readBlock(ctx, dst, &s.blocks[block]); err != nil {
		return s.errorf(s.step, "block %d: %w", block, err)
	}
	return nil
}

func overlap(boxes []partition.Box) bool {
	_, _, found := partition.FindOverlap(boxes)
	return found
}

func fill(dst []byte, element string) {
	if element == "" {
		clear(dst)
		return
	}
	for n := copy(dst, element); n < len(dst); {
		n += copy(dst[n:], dst[:n])
	}
}

func (s *selection) readBlock(ctx context.Context, dst []byte, b *bpindex.Block) error {
	return s.file.withDataFile(b.File, func(file *dataFile) error {
		err := s.gather(ctx, dst, b, file)
		if !errors.Is(err, ErrDamaged) {
			return err
		}
		// A file that was swapped for another explains every checksum in it.
		return cmp.Or(s.file.checks.CheckDataFile(file, b.File), err)
	})
}

const (
	// windowSize bounds a read that serves several short runs.
	windowSize = 64 << 10
	// longRead is how much is read between two looks at the context.
	longRead = 16 << 20
)

var windows = sync.Pool{New: func() any { return new([windowSize]byte) }}

// gather copies a block's share of the selection into dst. Long runs are read
// straight into it. Short ones that lie within a page of each other share a read.
func (s *selection) gather(ctx context.Context, dst []byte, b *bpindex.Block, file io.ReaderAt) error {
	if b.Stored != 0 {
		return s.gatherCompressed(ctx, dst, b, file)
	}
	cell := s.Type().Size()
	payload, done := s.file.index.Payload(file, s.summary, s.step, b, int64(cell*s.end(b.Box)))
	defer done()
	read := func(p []byte, at int) error {
		for piece := range slices.Chunk(p, longRead) {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if err := payload(piece, int64(at)); err != nil {
				return err
			}
			at += len(piece)
		}
		return nil
	}
	window := windows.Get().(*[windowSize]byte)
	defer windows.Put(window)

	var near []partition.Run // in bytes
	end := 0                 // of the last of them, in the block
	flush := func() error {
		first := near[0]
		if len(near) == 1 {
			return read(dst[first.Dst:][:first.Len], first.Src)
		}
		if err := read(window[:end-first.Src], first.Src); err != nil {
			return err
		}
		for _, run := range near {
			copy(dst[run.Dst:][:run.Len], window[run.Src-first.Src:])
		}
		return nil
	}
	for run := range s.runs(b.Box) {
		run = partition.Run{Dst: run.Dst * cell, Src: run.Src * cell, Len: run.Len * cell}
		if len(near) > 0 && (run.Src-end >= checksum.Page || run.Src+run.Len-near[0].Src > windowSize) {
			if err := flush(); err != nil {
				return err
			}
			near = near[:0]
		}
		near, end = append(near, run), run.Src+run.Len
	}
	return flush()
}
