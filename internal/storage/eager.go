package storage

// eagerRun is how much is handed to the disk at a time. Less costs system calls,
// and more leaves the disk idle at the start.
const eagerRun = 4 << 20

// An Eager writer is for a file that is about to be synced. It has the disk start on
// long runs of bytes while the next are being written, so the sync finds little to do.
type Eager struct {
	File       *File
	start, end int64 // of the run that has not been handed over
}

// WriteAt implements io.WriterAt, but not for concurrent use.
func (e *Eager) WriteAt(p []byte, offset int64) (int, error) {
	n, err := e.File.WriteAt(p, offset)
	if offset > e.end+eagerRun {
		e.start = offset
	}
	// What goes back to fill in a header is left to the sync.
	if e.end = max(e.end, offset+int64(n)); e.end-e.start >= eagerRun {
		until := e.end &^ (1<<20 - 1) // the last page may be written again
		startWriteback(e.File.Descriptor(), e.start, until-e.start)
		e.start = until
	}
	return n, err
}
