package reader

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"syscall"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
)

// maxOpen is how many data files stay open between reads. An output may have
// more subfiles than a process has descriptors.
var maxOpen = sync.OnceValue(func() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 32
	}
	return int(min(128, limit.Cur/4))
})

func outOfFiles(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// dataFiles opens an output's data files on demand.
type dataFiles struct {
	fsys     storage.FS
	path     func(number uint32) string
	subfiles bool

	mu     sync.Mutex
	open   map[uint32]*dataFile
	closed bool
}

type dataFile struct {
	*storage.File
	users int
	// outdated means that it is to be closed when its last user releases it.
	outdated bool
}

// withDataFile reads from a data file. On a shared file system, a file that was opened
// before a step was written may show that step as zeros or as cut off. So the file is
// reopened once before damage is reported.
func (f *File) withDataFile(number uint32, use func(*dataFile) error) error {
	for again := false; ; again = true {
		file, err := f.data.acquire(number)
		if err != nil {
			return err
		}
		err = use(file)
		stale := !again && (errors.Is(err, ErrDamaged) || storage.IsGone(err)) && f.fsys.Shared(file.Name())
		if stale {
			f.data.forget(number, file)
		}
		f.data.release(file)
		switch {
		case stale:
		case f.data.subfiles && errors.Is(err, ErrDamaged):
			return fmt.Errorf("%s: %w", file.Name(), err)
		default:
			return err
		}
	}
}

// forget drops the file's cached pages, and makes the next user open it again.
func (d *dataFiles) forget(number uint32, file *dataFile) {
	file.DropCache()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open[number] == file {
		delete(d.open, number)
		file.outdated = true
	}
}

func (d *dataFiles) acquire(number uint32) (*dataFile, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil, fs.ErrClosed
	}
	file := d.open[number]
	if file == nil {
		d.makeRoom(maxOpen())
		path := d.path(number)
		opened, err := d.fsys.OpenToRead(path)
		if outOfFiles(err) {
			d.makeRoom(0)
			opened, err = d.fsys.OpenToRead(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w: %s is missing", ErrDamaged, path)
		} else if err != nil {
			return nil, err
		}
		file = &dataFile{File: opened}
		d.open[number] = file
	}
	file.users++
	return file, nil
}

// makeRoom closes idle files at random, which serves a sweep over more files
// than fit better than closing the least recently used would.
func (d *dataFiles) makeRoom(most int) {
	if d.open == nil {
		d.open = map[uint32]*dataFile{}
	}
	for number, file := range d.open {
		if len(d.open) < most {
			return
		}
		if file.users == 0 {
			_ = file.Close() // it was only read
			delete(d.open, number)
		}
	}
}

func (d *dataFiles) release(file *dataFile) {
	d.mu.Lock()
	defer d.mu.Unlock()
	file.users--
	if file.outdated && file.users == 0 {
		_ = file.Close() // it was only read
	}
}

func (d *dataFiles) close() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, file := range d.open {
		err = errors.Join(err, file.Close())
	}
	d.open, d.closed = nil, true
	return err
}

// A Place is where a block's elements are stored: dense, row-major and little-endian.
// Whoever reads them there does so without checksums.
type Place struct {
	Box partition.Box
	// Path is absolute. It is empty if the block is stored otherwise, as when compressed.
	Path   string
	Offset int64
}

// Locate returns the places of the blocks that a read of one step would touch, in
// their order. It makes sure that each file is the output's, and long enough.
func (v *Variable) Locate(ctx context.Context, selectors ...Selector) (places []Place, err error) {
	p, err := v.file.plan(v.Name(), selectors)
	if err != nil {
		return nil, err
	} else if len(p.steps) != 1 || v.Kind() == bpindex.Scalar {
		return nil, p.errorf("only one step of an array can be located")
	}
	s, index := p.first, v.file.index
	for _, i := range s.chosen {
		b := &s.blocks[i]
		if _, touched := s.share(b.Box); !touched {
			continue
		}
		place := Place{Box: partition.Box{Start: slices.Clone(b.Box.Start), Count: slices.Clone(b.Box.Count)}}
		if index.Plain(b) {
			place.Path, place.Offset = index.DataPath(b.File), b.Payload
			if err := v.file.checkLength(b.File, b.Payload+int64(b.Box.Cells()*v.Type().Size())); err != nil {
				return nil, v.errorf(s.step, "block %d: %w", i, err)
			}
		}
		places = append(places, place)
	}
	return places, context.Cause(ctx)
}

// checkLength reports a data file that is not the output's, or ends before an offset.
func (f *File) checkLength(number uint32, end int64) error {
	if known, ok := f.lengths.Load(number); ok && known.(int64) >= end {
		return nil
	}
	return f.withDataFile(number, func(file *dataFile) error {
		info, err := file.Stat()
		if err == nil {
			err = f.checks.CheckDataFile(file, number)
		}
		if err != nil {
			return err
		}
		f.lengths.Store(number, info.Size())
		if info.Size() < end {
			return fmt.Errorf("%w: the file is cut off before offset %d", ErrDamaged, end)
		}
		return nil
	})
}
