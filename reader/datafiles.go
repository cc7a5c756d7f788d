package reader

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"syscall"

	"github.com/sheaf/sheaf/internal/storage"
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
	// outdated means that it is to be closed when its last user has done.
	outdated bool
}

// withDataFile reads from a data file. On a shared file system, one that was opened before
// a step was written may show that as zeros or cut off. So it is opened again, before
// anything is called damaged.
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

// forget has the next user open the file anew, with nothing of it in the cache.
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
