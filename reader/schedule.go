package reader

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/partition"
)

const (
	// windowSize bounds a read that serves several short runs.
	windowSize = 64 << 10
	// longRead is how much is read between two checks of the context.
	longRead = 16 << 20
	// largeArray is the size from which the caller's array is not expected to stay in the processor's caches.
	largeArray = 16 << 20
	// queuedReads and queuedRuns bound how far a schedule looks ahead.
	queuedReads, queuedRuns = 256, 4096
	// slowRead is more than a window takes from the page cache, and less than most storage takes to answer.
	slowRead = 30 * time.Microsecond
)

// A streamer is a source that has a faster Payload for filling a large array.
type streamer interface {
	StreamPayload(data io.ReaderAt, s *bpindex.Summary, step int, b *bpindex.Block, until int64) (read func(p []byte, at int64) error, done func())
}

// A schedule is the next reads from an uncompressed block. Each read serves a long run,
// or short ones that lie within a page of each other.
type schedule struct {
	window [windowSize]byte
	runs   []partition.Run // in bytes
	firsts []int           // the first run of each read
}

var schedules = sync.Pool{New: func() any { return new(schedule) }}

// joins reports whether the last read can serve a further run.
func (q *schedule) joins(run partition.Run) bool {
	if len(q.firsts) == 0 {
		return false
	}
	from, to := extent(q.runs[q.firsts[len(q.firsts)-1]:])
	return run.Src-to < checksum.Page && run.Src+run.Len-from <= windowSize
}

func (q *schedule) full() bool { return len(q.firsts) >= queuedReads || len(q.runs) >= queuedRuns }

func (q *schedule) clear() { q.runs, q.firsts = q.runs[:0], q.firsts[:0] }

// runsOf returns the runs that a read serves.
func (q *schedule) runsOf(read int) []partition.Run {
	if read+1 == len(q.firsts) {
		return q.runs[q.firsts[read]:]
	}
	return q.runs[q.firsts[read]:q.firsts[read+1]]
}

// extent returns where in their block some runs start and end.
func extent(runs []partition.Run) (from, to int) {
	last := runs[len(runs)-1]
	return runs[0].Src, last.Src + last.Len
}

// announce tells willRead the pages of the short, scattered reads after a given one, so that
// storage works on all of them at once. Long or consecutive reads are left to the kernel's
// readahead, which is about twice as fast for them.
func (q *schedule) announce(after int, willRead func(at, length int64)) {
	_, end := extent(q.runsOf(after))
	for read := after + 1; read < len(q.firsts); read++ {
		from, to := extent(q.runsOf(read))
		if from-end >= checksum.Page && to-from <= windowSize {
			start := from / checksum.Page * checksum.Page
			willRead(int64(start), int64(divideUp(to, checksum.Page)*checksum.Page-start))
		}
		end = to
	}
}

// perform makes all reads. Once one has waited for storage, it announces the rest. To
// announce them always would nearly double the system calls on a file that is cached.
func (q *schedule) perform(read func(runs []partition.Run) error, willRead func(at, length int64)) error {
	defer q.clear()
	began, elapsed, announced := time.Now(), time.Duration(0), false
	for i := range q.firsts {
		if err := read(q.runsOf(i)); err != nil {
			return err
		}
		before := elapsed
		elapsed = time.Since(began)
		if !announced && elapsed-before > slowRead {
			q.announce(i, willRead)
			announced = true
		}
	}
	return nil
}

// gather copies an uncompressed block's share of the selection into dst.
func (s *selection) gather(ctx context.Context, dst []byte, b *bpindex.Block, file *dataFile) error {
	index, cell := s.file.index, s.Type().Size()
	open := index.Payload
	if source, ok := index.(streamer); ok && len(dst) >= largeArray {
		open = source.StreamPayload
	}
	payload, done := open(file, s.summary, s.step, b, int64(cell*s.end(b.Box)))
	defer done()
	readBytes := func(p []byte, at int64) error {
		for piece := range slices.Chunk(p, longRead) {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if err := payload(piece, at); err != nil {
				return err
			}
			at += int64(len(piece))
		}
		return nil
	}
	q := schedules.Get().(*schedule)
	defer schedules.Put(q)
	read := func(runs []partition.Run) error { return s.readRuns(dst, runs, q.window[:], readBytes) }
	willRead := func(at, length int64) {
		if index.Plain(b) {
			file.WillRead(b.Payload+at, length)
		}
	}

	for run := range s.runs(b.Box) {
		run = partition.Run{Dst: run.Dst * cell, Src: run.Src * cell, Len: run.Len * cell}
		if !q.joins(run) {
			if q.full() {
				if err := q.perform(read, willRead); err != nil {
					return err
				}
			}
			q.firsts = append(q.firsts, len(q.runs))
		}
		q.runs = append(q.runs, run)
	}
	return q.perform(read, willRead)
}
