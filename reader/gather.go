package reader

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/parallel"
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
		touched    = make([]int, 0, len(s.chosen))
		shares     = make([]partition.Box, 0, 8)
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
	_, _, overlap := partition.FindOverlap(shares)
	if covered != s.Cells() || overlap {
		s.fill(dst)
	}
	parts := min(len(touched), covered*s.Type().Size()/leastPart, parallel.MostBrief)
	if parts > 1 {
		parts = min(parts, runtime.GOMAXPROCS(0)) // which takes a lock that all threads share
	}
	switch {
	case !overlap && compressed > 1:
		return s.readTogether(ctx, dst, touched)
	case !overlap && parts > 1:
		return s.readInParts(ctx, dst, touched, parts)
	}
	return s.readInOrder(ctx, dst, touched)
}

// leastPart is the fewest bytes that are worth waking another core for.
const leastPart = 128 << 10

// readInParts divides blocks that do not overlap among goroutines. Its error is that of
// the first block that fails, as when they are read in order.
func (s *selection) readInParts(ctx context.Context, dst []byte, blocks []int, parts int) error {
	read := func(i int) error {
		return s.readInOrder(ctx, dst, blocks[i*len(blocks)/parts:(i+1)*len(blocks)/parts])
	}
	if len(dst) < largeArray {
		return parallel.Brief(parts, read)
	}
	// Beside such long parts a thread wakes quickly enough, and polling would take the cores of other ranks.
	return parallel.Ordered(ctx, parts, parts, func(_, i int) error { return read(i) }, nil)
}

func (s *selection) readInOrder(ctx context.Context, dst []byte, blocks []int) error {
	for _, i := range blocks {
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
		err := mem.CatchFault(func() error {
			if b.Stored != 0 {
				return s.gatherCompressed(ctx, dst, b, file)
			} else if place := s.placeOf(dst, b); place != nil {
				return s.readWhole(ctx, place, b, file)
			}
			return s.gather(ctx, dst, b, file)
		})
		if !errors.Is(err, ErrDamaged) {
			return err
		}
		// If the whole file is the wrong one, that is the more useful error.
		return cmp.Or(s.file.checks.CheckDataFile(file, b.File), err)
	})
}

// placeOf returns the part of dst that a small block is, if all of it is selected and its cells
// are consecutive there. Such a block takes less time to read than to schedule.
func (s *selection) placeOf(dst []byte, b *bpindex.Block) []byte {
	size := b.Box.Cells() * s.Type().Size()
	if size > windowSize || s.stride != nil || s.ghosts != nil || len(s.Count) == 0 ||
		!s.Contains(b.Box) || !slices.Equal(s.Count[1:], b.Box.Count[1:]) {
		return nil
	}
	plane := size / b.Box.Count[0]
	return dst[(b.Box.Start[0]-s.Start[0])*plane:][:size]
}

// readWhole fills place with all of an uncompressed block.
func (s *selection) readWhole(ctx context.Context, place []byte, b *bpindex.Block, file io.ReaderAt) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	read, done := s.file.index.Payload(file, s.summary, s.step, b, int64(len(place)))
	defer done()
	return read(place, 0)
}

// readRuns copies runs of bytes from a block into dst, with one read. Several runs go
// through window, which must be long enough to span them.
func (s *selection) readRuns(dst []byte, runs []partition.Run, window []byte, read func(p []byte, at int64) error) error {
	if s.ghosts != nil {
		return s.readInside(dst, runs, window, read)
	}
	first, last := runs[0], runs[len(runs)-1]
	if len(runs) == 1 {
		return read(dst[first.Dst:][:first.Len], int64(first.Src))
	}
	if err := read(window[:last.Src+last.Len-first.Src], int64(first.Src)); err != nil {
		return err
	}
	for _, run := range runs {
		copy(dst[run.Dst:][:run.Len], window[run.Src-first.Src:])
	}
	return nil
}

// decoders counts the goroutines that decompress, for all reads together.
var decoders atomic.Int32

// spawn starts a task in group. If the process already has enough decoders to fill its
// cores, it runs the task itself and returns its error. A limit on each group would not
// bound the memory, because reads are concurrent and their tasks spawn further ones.
func spawn(group *errgroup.Group, task func() error) error {
	if int(decoders.Add(1)) > 2*runtime.GOMAXPROCS(0) {
		decoders.Add(-1)
		return mem.CatchFault(task)
	}
	group.Go(func() error {
		defer decoders.Add(-1)
		return mem.CatchFault(task)
	})
	return nil
}

// readTogether reads blocks that do not overlap, several at a time.
func (s *selection) readTogether(ctx context.Context, dst []byte, blocks []int) (err error) {
	var group errgroup.Group
	for i := 0; i < len(blocks) && err == nil; i++ {
		block := blocks[i]
		err = spawn(&group, func() error { return s.readNumbered(ctx, dst, block) })
	}
	return cmp.Or(group.Wait(), err)
}

var pieceBuffers = sync.Pool{New: func() any { return new([codec.PieceSize]byte) }}

// gatherCompressed is gather for a compressed block. Each piece that the selection
// touches is a task.
func (s *selection) gatherCompressed(ctx context.Context, dst []byte, b *bpindex.Block, file io.ReaderAt) error {
	read, done := s.file.index.Payload(file, s.summary, s.step, b, 0)
	defer done()
	decode := func(runs []partition.Run) error {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if len(runs) == 1 && s.ghosts == nil {
			return s.readRuns(dst, runs, nil, read)
		}
		window := pieceBuffers.Get().(*[codec.PieceSize]byte)
		defer pieceBuffers.Put(window)
		return s.readRuns(dst, runs, window[:], read)
	}
	var group errgroup.Group
	var runs []partition.Run // in bytes, and in one piece
	cell := s.Type().Size()
	for run := range s.runs(b.Box) {
		for to, from, left := run.Dst*cell, run.Src*cell, run.Len*cell; left > 0; {
			if full := runs; len(full) > 0 && from/codec.PieceSize != full[0].Src/codec.PieceSize {
				runs = make([]partition.Run, 0, len(full))
				if err := spawn(&group, func() error { return decode(full) }); err != nil {
					return cmp.Or(group.Wait(), err)
				}
			}
			n := min(left, codec.PieceSize-from%codec.PieceSize)
			runs = append(runs, partition.Run{Dst: to, Src: from, Len: n})
			to, from, left = to+n, from+n, left-n
		}
	}
	err := mem.CatchFault(func() error { return decode(runs) })
	return cmp.Or(group.Wait(), err)
}
