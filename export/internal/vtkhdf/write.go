package vtkhdf

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/export/plan/mesh"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/rounding"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
)

const (
	// slabBytes is the most that a worker produces at once, and the size of a compressed chunk.
	slabBytes = 512 << 10
	// smallBytes is the size up to which a dataset gains nothing from compression.
	smallBytes = 2 << 10
	// copyBytes is the size from which a piece that is a plain copy is left to the caller.
	copyBytes = 256 << 10
)

// Options say how a layout is written.
type Options struct {
	FS storage.FS
	// Gzip is the level of compression, or 0.
	Gzip    int
	Workers int
	// Roundings are applied to the variables that they name. Errors, by the attribute's whole name, state what that changes.
	Roundings map[string]*rounding.Rule
	Errors    map[string]float64
	// Done is told of each number of bytes that has been written. It is called concurrently.
	Done func(bytes int64)
	// Copy is given each large array whose bytes belong at an offset of the file just as they are.
	// The caller must put them there once Write has returned.
	Copy func(a *plan.Array, offset int64)
}

// Bytes returns the size of all datasets.
func (l *Layout) Bytes() (total int64) {
	for _, d := range l.datasets {
		total = min(total, 1<<62-1) + int64(min(float64(d.rows)*float64(d.rowBytes()), 1<<62))
	}
	return total
}

// A writer holds the state of one call of Write.
type writer struct {
	Options
	out    *hdf5.File
	direct *storage.File
	groups map[string]bool

	tasks   *errgroup.Group
	working context.Context // ends at the first failure of a task
	idle    chan *worker
}

// Write creates the file.
func (l *Layout) Write(ctx context.Context, name string, opts Options) (err error) {
	w := &writer{Options: opts, groups: map[string]bool{"/": true}, idle: make(chan *worker, opts.Workers)}
	for range opts.Workers {
		w.idle <- &worker{Reader: mesh.Reader{File: l.worker.File, Roundings: opts.Roundings}}
	}
	w.tasks, w.working = errgroup.WithContext(ctx)
	if w.out, err = hdf5.Create(name, hdf5.Style{}); err != nil {
		return err
	}
	if w.direct, err = opts.FS.Open(name); err != nil {
		return cmp.Or(err, w.out.Close())
	}
	err = w.write(l)
	// A task's failure stops the writing, and so is the cause of any other.
	return cmp.Or(w.tasks.Wait(), err, w.out.Close(), w.direct.Close())
}

func (w *writer) write(l *Layout) error {
	for _, a := range l.attributes {
		err := w.makeGroups(a.group)
		if text, ok := a.value.(string); ok {
			err = cmp.Or(err, w.out.SetASCIIAttribute(a.group, a.name, text))
		} else {
			err = cmp.Or(err, w.out.SetAttribute(a.group, a.name, a.value))
		}
		if err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.Errors)) {
		if err := w.out.SetAttribute("/", name, w.Errors[name]); err != nil {
			return err
		}
	}
	for _, link := range l.links {
		if err := cmp.Or(w.makeGroups(path.Dir(link[0])), w.out.CreateSoftLink(link[0], link[1])); err != nil {
			return err
		}
	}
	for _, d := range l.datasets {
		group, _ := path.Split(d.path)
		err := w.makeGroups(path.Clean(group))
		switch {
		case err != nil:
		case w.Gzip > 0 && d.bytes() > smallBytes:
			err = w.writeChunks(d)
		default:
			err = w.writeContiguous(d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) makeGroups(group string) error {
	if w.groups[group] {
		return nil
	}
	w.groups[group] = true
	return cmp.Or(w.makeGroups(path.Dir(group)), w.out.CreateGroup(group))
}

// produce has an idle worker read rows of a dataset, and pass them to put in a buffer of size bytes.
func (w *writer) produce(d *dataset, first, rows, size int, put func([]byte) error) error {
	var own *worker
	select {
	case own = <-w.idle:
	case <-w.working.Done():
		return context.Cause(w.working)
	}
	w.tasks.Go(func() error {
		defer func() { w.idle <- own }()
		if len(own.buffer) < size {
			own.buffer = mem.Aligned(max(size, slabBytes))
		}
		n := rows * d.rowBytes()
		if err := cmp.Or(context.Cause(w.working), d.read(w.working, own, own.buffer[:n], first)); err != nil {
			return err
		}
		clear(own.buffer[n:size])
		if err := put(own.buffer[:size]); err != nil {
			return err
		}
		w.Done(int64(n))
		return nil
	})
	return nil
}

func (w *writer) create(d *dataset, how hdf5.Storage) (*hdf5.Dataset, error) {
	return w.out.CreateDataset(d.path, d.withComponents(d.rowShape(), d.width), d.typ.Decode(nil), how)
}

// writeContiguous has the library set space aside, and fills it without the library.
func (w *writer) writeContiguous(d *dataset) error {
	stored, err := w.create(d, hdf5.Storage{Allocate: true})
	if err != nil || d.rows == 0 {
		return err
	}
	start, err := stored.Offset()
	if err = cmp.Or(err, stored.Close()); err != nil {
		return err
	}
	row, most := 0, slabBytes/d.rowBytes()
	writeUpTo := func(end int) (err error) {
		for ; row < end && err == nil; row = min(row+most, end) {
			rows, at := min(most, end-row), start+int64(row*d.rowBytes())
			err = w.produce(d, row, rows, rows*d.rowBytes(), func(b []byte) error {
				_, err := w.direct.WriteAt(b, at)
				return err
			})
		}
		return err
	}
	for _, p := range d.pieces {
		if p.source == nil || p.rows*d.rowBytes() < copyBytes {
			continue
		}
		if err := writeUpTo(p.start); err != nil {
			return err
		}
		s, box := p.source, partition.Whole(p.source.Shape)
		copy(box.Start, s.Start)
		w.Copy(&plan.Array{Variable: s.Variable.Name(), Steps: []int{s.Step}, Block: s.Block, Box: box, Stride: s.Stride, Cell: d.typ.Size()}, start+int64(p.start*d.rowBytes()))
		row += p.rows
	}
	return writeUpTo(d.rows)
}

// writeChunks makes each chunk a run of rows, which is how VTK reads them.
func (w *writer) writeChunks(d *dataset) error {
	shape := d.rowShape()
	chunk, room := slices.Repeat([]int{1}, len(shape)), slabBytes/d.rowBytes()
	for i := len(shape) - 1; i >= 0 && room > 0; i-- {
		chunk[i], room = min(shape[i], room), room/shape[i]
	}
	stored, err := w.create(d, hdf5.Storage{Chunk: d.withComponents(chunk, d.width), Filters: hdf5.Filters{Shuffle: true, Gzip: w.Gzip}})
	size := partition.Whole(chunk).Cells() * d.rowBytes()
	for row := 0; row < d.rows && err == nil; {
		start, rows := make([]int, len(shape)), 1
		for i, rest := len(shape)-1, row; i >= 0; i-- {
			start[i], rest = rest%shape[i], rest/shape[i]
			rows *= min(chunk[i], shape[i]-start[i])
		}
		err = w.produce(d, row, rows, size, func(b []byte) error { return stored.WriteChunk(d.withComponents(start, 0), b) })
		row += rows
	}
	return err
}
