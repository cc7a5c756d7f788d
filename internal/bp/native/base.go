package native

import (
	"io"

	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// The base of an index is the private index of the finished output that its journal continues.
// It stays in the main file, unless a job wants to write over it. That job first saves a
// copy in the journal.

// loadBase begins x with the base that the first segment of a chain continues.
func (x *Index) loadBase(generations []paths.Generation, first *journal.Segment) error {
	file, size, saved, err := x.openBase(generations, first.Job.Generation)
	if err != nil {
		return err
	}
	t, err := readPrivateIndex(file, size, first.Head.Previous.IndexLabel)
	if err != nil {
		return err
	}
	if err := checkPredecessor(t.id, x.id.Output, first.Head.Salt); err != nil {
		return err
	}
	t.saved = saved
	return x.adopt(t)
}

// openBase opens the index that a generation from first on has saved, or else the main file.
func (x *Index) openBase(generations []paths.Generation, first uint32) (_ io.ReaderAt, size int64, saved bool, _ error) {
	for _, g := range generations {
		if g.Number < first {
			continue
		}
		if offset, found, err := g.SavedOffset(x.fsys); err != nil {
			return nil, 0, false, err
		} else if found {
			file, size, err := x.openSaved(g.SavedIndex(offset), offset)
			return file, size, true, err
		}
	}
	file, size, err := x.openMain()
	return file, size, false, err
}

// openSaved returns a saved index with the offsets and size of the file that it came from.
func (x *Index) openSaved(path string, offset int64) (io.ReaderAt, int64, error) {
	file, info, err := x.openFile(path)
	if err != nil {
		return nil, 0, err
	}
	return tail{file, offset}, offset + info.Size(), nil
}

// A tail is a copy of the end of a file, from offset on.
type tail struct {
	file   io.ReaderAt
	offset int64
}

func (t tail) ReadAt(p []byte, offset int64) (int, error) {
	if offset < t.offset {
		return 0, io.EOF
	}
	return t.file.ReadAt(p, offset-t.offset)
}

// Base returns the bytes of the main file that the base takes, footer and all, and
// their offset. They are nil if there is no base, or if the journal has it.
func (x *Index) Base() (bytes *io.SectionReader, offset int64) {
	if x.base == nil || x.base.saved {
		return nil, 0
	}
	l := &x.base.layout
	return io.NewSectionReader(x.base.span.File, l.sums(), l.end+footerSize-l.sums()), l.sums()
}

// Rebase makes x read its base from a copy of the bytes that Base returned.
func (x *Index) Rebase(path string) error {
	file, _, err := x.openSaved(path, x.base.layout.sums())
	if err == nil {
		x.base.span.File, x.base.saved = file, true
	}
	return err
}

// BaseIsSaved reports whether the base is read from its copy in the journal.
func (x *Index) BaseIsSaved() bool { return x.base != nil && x.base.saved }

// BaseIsStale reports whether the base has steps that were rewound.
func (x *Index) BaseIsStale() bool { return x.base != nil && x.baseSteps() < x.base.catalog.Steps() }
