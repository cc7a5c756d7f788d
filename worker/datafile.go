package worker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// A dataFile is the file that a rank writes its process groups to.
type dataFile struct {
	*storage.File
	fsys storage.FS
	// names are those that it may have, from the present one on. A single file that
	// replaces an output gets the last with the job's first step.
	names []string
	info  fs.FileInfo
	out   io.WriterAt
	// checked is a sample of what was there at the last check, and latest of the last write.
	checked, latest sample
}

// A sample is some bytes that a file must still have, unless it was cut off or written over.
type sample struct {
	offset int64
	length int
	bytes  [label.Size]byte
}

// WriteAt implements io.WriterAt, but not for concurrent use.
func (d *dataFile) WriteAt(p []byte, offset int64) (int, error) {
	end := offset + int64(len(p))
	for _, s := range [...]*sample{&d.checked, &d.latest} {
		if offset < s.offset+int64(s.length) && s.offset < end {
			s.length = 0
		}
	}
	if end > d.latest.offset {
		d.latest.length = copy(d.latest.bytes[:], p[max(0, len(p)-len(d.latest.bytes)):])
		d.latest.offset = end - int64(d.latest.length)
	}
	return d.out.WriteAt(p, offset)
}

// openDataFile opens the file that a join has named. A private file has no other writer.
func openDataFile(fsys storage.FS, output string, joined *wire.Joined, private bool) (_ *dataFile, err error) {
	d := &dataFile{fsys: fsys, names: []string{paths.Data(output, joined.Setup.Subfiles, joined.File)}}
	if !joined.Setup.Subfiles {
		d.names = []string{paths.Staged(output, joined.Identity.Salt), output}
	}
	d.File, err = fsys.Open(d.names[0])
	if errors.Is(err, fs.ErrNotExist) && d.nextName() {
		d.File, err = fsys.Open(d.names[0])
	}
	if err != nil {
		return nil, err
	}
	if err := d.identify(joined); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", d.names[0], err), d.Close())
	}
	switch {
	case joined.Setup.Durable:
		d.out = &storage.Eager{File: d.File}
	case private && !fsys.Shared(d.names[0]):
		d.out = storage.NewFiller(d.File, d.info.Size())
	default:
		d.out = d.File
	}
	return d, nil
}

// finish checks and closes a file that has all its steps.
func (d *dataFile) finish() error {
	err := d.check()
	if filler, ok := d.out.(*storage.Filler); ok && err == nil {
		err = filler.Trim()
	}
	return errors.Join(err, d.Close()) // NFS reports some write errors only here
}

// abandon closes the file of a writer that has failed. That failure is the error that counts.
func (d *dataFile) abandon() {
	if filler, ok := d.out.(*storage.Filler); ok && d.check() == nil {
		_ = filler.Trim()
	}
	_ = d.Close()
}

// identify keeps a rank that slept through the end of its job from writing to a later job's file.
func (d *dataFile) identify(joined *wire.Joined) error {
	creator, err := native.CheckDataLabel(d, joined.Identity.Output, joined.File)
	if err != nil {
		return err
	}
	if d.checked.length, err = d.ReadAt(d.checked.bytes[:], 0); err != nil {
		return err
	}
	d.latest = d.checked
	if joined.Setup.Subfiles && creator != joined.Identity {
		return errors.New("it belongs to a later job")
	}
	d.info, err = d.Stat()
	return err
}

func (d *dataFile) nextName() bool {
	if len(d.names) == 1 {
		return false
	}
	d.names = d.names[1:]
	if d.File != nil {
		d.Renamed(d.names[0])
	}
	return true
}

// followRename notes that a replacement has been given the output's name.
func (d *dataFile) followRename() {
	if len(d.names) == 1 {
		return
	}
	if final, err := d.fsys.Stat(d.names[1]); err == nil && os.SameFile(final, d.info) {
		d.nextName()
	}
}

// check confirms that readers will find what has been written. Writes go on succeeding
// in a file that was deleted, swapped for another or written over.
func (d *dataFile) check() error {
	if err := d.checkName(); err != nil {
		return err
	}
	found := make([]byte, d.checked.length)
	n, err := d.ReadAt(found, d.checked.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.Equal(found[:n], d.checked.bytes[:d.checked.length]) {
		return d.lost("was written over or cut off")
	}
	d.checked = d.latest
	return nil
}

func (d *dataFile) checkName() error {
	if d.fsys.StillNames(d.names[0], d.info) {
		return nil
	}
	info, err := d.fsys.StatOften(d.names[0])
	if errors.Is(err, fs.ErrNotExist) {
		d.followRename()
		info, err = d.fsys.Stat(d.names[0])
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return d.lost("was deleted or moved")
	case err != nil:
		return err
	case !os.SameFile(info, d.info):
		return d.lost("was replaced by another file")
	}
	return nil
}

var errDataFileLost = errors.New("while the job was writing to it")

func (d *dataFile) lost(how string) error {
	return fmt.Errorf("the data file %s %s %w", d.names[0], how, errDataFileLost)
}
