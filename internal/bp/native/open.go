package native

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/adios"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// Open reads the index of the output at path: its footer if it is finished, and
// otherwise the marked steps of its journal. It needs no repair after a crash.
// For an output that ADIOS wrote it fails with [adios.ErrReadOnly].
//
// A job that rewinds or replaces the output changes nothing that Open shows until it
// has committed a step, or has closed.
func Open(fsys storage.FS, path string) (*Index, error) {
	// A job may be between two states: it renames a generation, or writes the
	// footer and removes the journal. So a failure is retried.
	var stranded bpindex.Identity
	for attempt := 1; ; attempt++ {
		x := &Index{fsys: fsys, path: path}
		hasJournal, err := x.load()
		x, err = x.opened(err)
		if err == nil && (x.stranded == nil || x.id == stranded) {
			return x, nil
		} else if err == nil {
			// The stranded steps may be those of a job that began after the journal was listed.
			stranded = x.id
			_ = x.Close() // it was only read
			continue
		}
		if attempt >= 4 || attempt == 2 && !hasJournal || errors.Is(err, adios.ErrReadOnly) {
			return nil, err
		}
		if hasJournal {
			time.Sleep(time.Duration(attempt*attempt) * time.Millisecond)
		}
	}
}

// OpenMain is Open for the main file alone, whatever the journal says.
func OpenMain(fsys storage.FS, path string) (*Index, error) {
	x := &Index{fsys: fsys, path: path}
	return x.opened(x.loadFinished())
}

// opened completes an index that has been loaded, or closes it if that failed with err.
func (x *Index) opened(err error) (*Index, error) {
	if err != nil {
		return nil, errors.Join(err, x.Close())
	}
	x.listSubfiles()
	return x, nil
}

// OpenAt reads the journal of the output at path up to a position, marked or
// not. It is for a new leader, which knows from raft what was committed. A rewind
// that no step has followed is left pending.
func OpenAt(fsys storage.FS, path string, at journal.Position) (*Index, error) {
	x := &Index{fsys: fsys, path: path}
	generations, err := paths.Generations(fsys, path)
	if err != nil {
		return nil, err
	}
	newest, err := x.openSegmentAt(generations, at)
	if err == nil {
		err = x.replay(generations, newest)
	}
	return x.opened(err)
}

func (x *Index) load() (hasJournal bool, err error) {
	generations, err := paths.Generations(x.fsys, x.path)
	if err != nil {
		return false, err
	}
	hasJournal = len(generations) > 0
	at, hasSegment, journalErr := newestSegment(x.fsys, generations)
	footerErr := x.loadFinished()
	for {
		switch {
		case footerErr == nil && journalErr == nil && (!hasSegment || at.Generation < x.id.Generation):
			return hasJournal, nil
		case errors.Is(footerErr, errors.ErrUnsupported):
			return false, footerErr
		case journalErr != nil:
			return hasJournal, journalErr
		case !hasSegment:
			return hasJournal, footerErr
		}
		newest, err := x.openSegmentAt(generations, at)
		switch {
		case footerErr == nil && at.Generation == x.id.Generation && (err != nil || newest.Job.Output == x.id.Output):
			return true, nil // the job is removing its journal
		case err != nil:
			return true, err
		case footerErr == nil && newest.Job.Output == x.id.Output:
			return true, x.replay(generations, newest)
		case footerErr != nil:
			if err := x.replay(generations, newest); err != nil {
				return true, err
			}
			if x.inPlace() {
				return true, nil
			}
		}
		// The generation belongs to another output: one that is about to replace this one, or
		// one that crashed before this one was copied over it. An older generation may be ours.
		x.replacement = max(x.replacement, at.Generation)
		generations = slices.DeleteFunc(generations, func(g paths.Generation) bool { return g.Number >= at.Generation })
		at, hasSegment, journalErr = newestSegment(x.fsys, generations)
	}
}

// inPlace reports whether the output that the journal describes has replaced any earlier
// one, given that the main file has no footer. A single file does so when it is renamed
// into place, and an output in subfiles when it commits its first step.
func (x *Index) inPlace() bool {
	switch {
	case !x.replacing:
		return true
	case x.setup.Subfiles:
		return x.Steps() > 0
	}
	creator, _, err := Creator(x.fsys, x.path)
	return err == nil && creator.Output == x.id.Output
}

// loadFinished makes x the index that the main file's footer leads to.
func (x *Index) loadFinished() error {
	file, size, err := x.openMain()
	if err != nil {
		return err
	}
	footer, labelAt, err := readFooter(file, size)
	if err != nil {
		return err
	}
	t, err := readPrivateIndex(file, size, labelAt)
	if err != nil {
		return err
	}
	if t.layout.end+footerSize != size || !slices.Equal(footer, t.layout.encode()) {
		return field.Damaged("the footer does not match the index")
	}
	x.reset(t.id, t.Setup)
	x.finished, x.failure = true, t.failure
	return x.adopt(t)
}

func (x *Index) openMain() (*storage.File, int64, error) {
	info, err := x.fsys.Stat(x.path)
	switch {
	case err != nil:
		return nil, 0, cause(err)
	case info.IsDir():
		if adios.IsDirectory(x.fsys, x.path) {
			return nil, 0, adios.ErrReadOnly
		}
		return nil, 0, fmt.Errorf("%w: it is a directory", bpindex.ErrNotBP)
	case !info.Mode().IsRegular():
		return nil, 0, fmt.Errorf("%w: it is not a regular file", bpindex.ErrNotBP)
	}
	file, info, err := x.openFile(x.path)
	if err != nil {
		return nil, 0, cause(err)
	}
	return file, info.Size(), nil
}

// openFile opens a file that stays open until x is closed.
func (x *Index) openFile(path string) (*storage.File, fs.FileInfo, error) {
	file, err := x.fsys.OpenToRead(path)
	if err != nil {
		return nil, nil, err
	}
	x.files = append(x.files, file)
	info, err := file.Stat()
	return file, info, err
}

// cause drops the main file's name from an error, since callers put it first.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
