package storage

import "syscall"

const (
	// fillSize is how much zeros a Filler writes at once. It is a large folio that fits the core's own cache.
	fillSize = 256 << 10
	// fillAfter is the number of short writes in a row from which more are expected.
	fillAfter = 16
	// allocateSize is how much of the file is allocated at once, for the zeros to come.
	allocateSize = 8 * fillSize
)

var zeros [fillSize]byte

// A Filler speeds up a long series of short appends to a local file that has no other writer. It
// writes zeros ahead of them, which the page cache takes in large folios. Overwriting
// those costs a third of what it costs to add a few pages with each append.
type Filler struct {
	File *File

	streak    int   // of short writes
	cramped   bool  // there has been no room for zeros, so none are tried again
	reached   int64 // the end of the furthest write
	filled    int64 // the end of the zeros
	allocated int64 // the end of the space for zeros
}

// NewFiller returns a Filler for a file that is size bytes long.
func NewFiller(file *File, size int64) *Filler { return &Filler{File: file, reached: size} }

// WriteAt implements io.WriterAt, but not for concurrent use.
func (f *Filler) WriteAt(p []byte, offset int64) (int, error) {
	end := offset + int64(len(p))
	f.streak++
	if len(p) >= fillSize/2 {
		f.streak = 0
	}
	if f.streak >= fillAfter && !f.cramped && end > max(f.filled, f.reached) {
		f.fill(end)
	}
	f.reached = max(f.reached, end)
	return f.File.WriteAt(p, offset)
}

// fill writes zeros in the window of the file that has the byte before end. It is only a hint: if
// the disk is full, the write that follows says whether the data still fits.
func (f *Filler) fill(end int64) {
	f.filled = (end + fillSize - 1) / fillSize * fillSize
	from := max(f.filled-fillSize, f.reached)
	if f.filled > f.allocated && !f.allocate(from) {
		f.cramped = true
		_ = f.Trim() // the journal and other ranks need what little space is left
		return
	}
	_, _ = f.File.WriteAt(zeros[:f.filled-from], from)
}

func (f *Filler) allocate(from int64) bool {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit) != nil || uint64(from+allocateSize) > limit.Cur {
		return false // passing the limit would raise a signal
	}
	f.allocated = from + allocateSize // even a failure may have allocated some
	return f.File.Allocate(from, allocateSize) == nil
}

// Trim cuts off the zeros that were not overwritten.
func (f *Filler) Trim() error {
	if f.allocated <= f.reached {
		return nil
	}
	f.filled, f.allocated = f.reached, f.reached
	return f.File.Truncate(f.reached)
}
