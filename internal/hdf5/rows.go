package hdf5

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
)

// ErrAccess means that a path leads to no regular file that can be opened. It adds nothing to a message.
var ErrAccess = errors.New("the file cannot be opened")

// An Array is a dataset that is read and written by rows. It is safe for concurrent
// use, and is closed with its file.
type Array struct {
	Plan
	// Direct means that it is stored just as its Plan says. Only then can it be written.
	Direct bool
	// External means that its cells are in other files, from which they are not read.
	External bool

	file    *File
	path    string
	id      int64
	offset  int64                       // of contiguous cells
	recent  [16]atomic.Pointer[decoded] // see slot
	located atomic.Pointer[located]
	enough  atomic.Int64 // how many bytes of a stored chunk ReadMember last had to inflate
}

// ReadAt implements io.ReaderAt over the cells of an array that has no texts or lists.
func (a *Array) ReadAt(p []byte, at int64) (int, error) {
	size := int64(a.RowSize())
	if err := a.within(len(p), at); err != nil || len(p) == 0 {
		return 0, err
	} else if a.Type.variableLength() || a.Type.Class == Record && !a.Direct {
		return 0, fmt.Errorf("hdf5: read %s: it has %v, not numbers", a.path, a.Type)
	}
	if a.Direct && a.Chunk == 0 {
		n, err := a.file.direct.ReadAt(p, a.offset+at)
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("hdf5: read %s: the file is cut off", a.path)
		}
		return n, err
	}
	if !a.Direct {
		first := at / size
		cells, err := a.Read(int(first), int((at+int64(len(p))-1)/size-first+1))
		if err != nil {
			return 0, err
		}
		return copy(p, cells[0].Data[at-first*size:]), nil
	}
	size *= int64(a.Chunk)
	for n := 0; n < len(p); {
		chunk, err := a.chunk(int((at + int64(n)) / size))
		if err != nil {
			return n, err
		}
		n += copy(p[n:], chunk[(at+int64(n))%size:])
	}
	return len(p), nil
}

func (a *Array) within(length int, at int64) error {
	if size := int64(a.Rows()) * int64(a.RowSize()); at < 0 || int64(length) > size-at {
		return fmt.Errorf("hdf5: %s has %d bytes, and not %d from %d", a.path, size, length, at)
	}
	return nil
}

// WriteAt implements io.WriterAt over the cells of a contiguous array. Texts and
// lists are the references that [File.Store] gave.
func (a *Array) WriteAt(p []byte, at int64) (int, error) {
	if err := a.within(len(p), at); err != nil || len(p) == 0 {
		return 0, err
	} else if !a.Direct || a.Chunk > 0 {
		return 0, fmt.Errorf("hdf5: write %s: it is not contiguous", a.path)
	}
	return a.file.direct.WriteAt(p, a.offset+at)
}

// Offset returns where in the file the cells of a contiguous array are, so that they can be
// written after it is closed.
func (a *Array) Offset() int64 { return a.offset }

// Preallocate sets aside the disk space of a contiguous array, where that makes writing faster.
func (a *Array) Preallocate() error {
	if size := int64(a.Rows()) * int64(a.RowSize()); a.Direct && a.Chunk == 0 && size >= 1<<20 {
		return a.file.direct.Allocate(a.offset, size)
	}
	return nil
}

// A Writer fills an array in order, and has its chunks filtered on all cores.
//
// It keeps its own queue of goroutines, so that the caller goes on producing cells meanwhile. Passing
// batches of chunks to parallel.Ordered is about 15% slower in BenchmarkWriter. With errgroup the chunks
// would reach the file in an order that differs from run to run.
type Writer struct {
	array   *Array
	at      int64
	filling *chunkJob
	busy    []*chunkJob // in order
	err     error

	references []byte // for WriteCells
}

type chunkJob struct {
	number int
	cells  []byte
	chunk
	done chan struct{}
}

// NewWriter starts at a row, which must be the first of a chunk if there are any.
func (a *Array) NewWriter(row int) *Writer {
	w := &Writer{array: a, at: int64(row) * int64(a.RowSize())}
	if !a.Direct || a.Chunk > 0 && row%a.Chunk != 0 {
		w.err = fmt.Errorf("hdf5: write %s: it cannot be written from row %d", a.path, row)
	}
	for i := range a.recent {
		a.recent[i].Store(nil)
	}
	return w
}

// Write takes the next bytes of cells, as for [Array.WriteAt].
func (w *Writer) Write(p []byte) (n int, _ error) {
	a := w.array
	if w.err = cmp.Or(w.err, a.within(len(p), w.at)); w.err == nil && a.Chunk == 0 {
		n, w.err = a.WriteAt(p, w.at)
		w.at += int64(n)
	}
	size := a.Chunk * a.RowSize()
	for n < len(p) && w.err == nil {
		if w.filling == nil {
			w.filling = w.idleJob(size)
			w.filling.number, w.filling.cells = int(w.at/int64(size)), w.filling.cells[:0]
		}
		more := p[n:min(len(p), n+size-len(w.filling.cells))]
		w.filling.cells, n, w.at = append(w.filling.cells, more...), n+len(more), w.at+int64(len(more))
		if len(w.filling.cells) == size {
			w.start()
		}
	}
	return n, w.err
}

// WriteCells is Write for cells that may be texts or lists, which it first puts in the heap.
func (w *Writer) WriteCells(cells Cells) error {
	if t := w.array.Type; t.variableLength() && w.err == nil {
		size := ReferenceSize * len(cells.Ends)
		w.references = slices.Grow(w.references[:0], size)[:size]
		w.err, cells.Data = w.array.file.Store(t, cells, w.references, ReferenceSize), w.references
	}
	_, err := w.Write(cells.Data)
	return err
}

// idleJob returns a new job. Once enough are running, it finishes the oldest and returns that for reuse.
func (w *Writer) idleJob(size int) *chunkJob {
	if len(w.busy) < max(1, min(2*runtime.GOMAXPROCS(0), 32<<20/size)) {
		return &chunkJob{cells: make([]byte, 0, size)}
	}
	return w.finish()
}

func (w *Writer) start() {
	job := w.filling
	job.done = make(chan struct{})
	w.filling, w.busy = nil, append(w.busy, job)
	go func() {
		defer close(job.done)
		job.encode(w.array.Filters, job.cells, w.array.Type.Stored())
	}()
}

func (w *Writer) finish() *chunkJob {
	job := w.busy[0]
	<-job.done
	w.busy = w.busy[1:]
	if w.err == nil {
		w.err = w.array.putChunk(job)
	}
	return job
}

// Close writes the rest. It is an error if that does not reach the array's end.
func (w *Writer) Close() error {
	if w.filling != nil && w.err == nil {
		cells := w.filling.cells
		w.filling.cells = cells[:cap(cells)]
		clear(w.filling.cells[len(cells):])
		w.start()
	}
	for len(w.busy) > 0 {
		w.finish()
	}
	if a := w.array; w.err == nil && w.at != int64(a.Rows())*int64(a.RowSize()) {
		w.err = fmt.Errorf("hdf5: write %s: only %d of %d rows were given", a.path, w.at/int64(a.RowSize()), a.Rows())
	}
	return w.err
}

// WriteArray makes an array and fills it with cells, which are not records with texts or lists.
func (f *File) WriteArray(path string, plan Plan, cells Cells) error {
	a, err := f.NewArray(path, plan)
	if err != nil {
		return err
	}
	w := a.NewWriter(0)
	return cmp.Or(w.WriteCells(cells), w.Close(), a.Close())
}
