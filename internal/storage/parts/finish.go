package parts

import (
	"errors"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/adios"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// WriteIndex writes an index at offset into the single file of that name, or else to a
// new main file for its subfiles. It returns the file, for [Held.InstallMain].
func (h *Held) WriteIndex(index *native.Index, single string, offset int64) (path string, err error) {
	var main *storage.File
	if index.Setup().Subfiles {
		path = h.Scratch("index")
		main, err = h.Access().Create(path)
		// A short index is not worth the call. A failure can wait for the writes to report it.
		if size := index.Size(); err == nil && size >= 1<<20 {
			_ = main.Allocate(offset, size)
		}
	} else {
		path = single
		main, err = openSingleFile(h.FS, path, index)
	}
	if err != nil {
		return "", err
	}
	return path, errors.Join(index.Write(h.Context(), h.File(main), offset), main.Close())
}

func openSingleFile(fsys storage.FS, path string, index *native.Index) (*storage.File, error) {
	file, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	if _, err := native.CheckDataLabel(file, index.Identity().Output, 0); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// InstallMain makes a file the main file, in place of any other.
func (h *Held) InstallMain(path string) error {
	if path != h.Output {
		if err := h.Rename(path, h.Output); err != nil {
			return err
		}
	}
	return h.SyncDirs(h.Folder())
}

// InstallPlaceholder puts a mere label in the place of a main file whose index no longer
// holds. ADIOS then fails to read the output, and a script still finds that it exists.
func (h *Held) InstallPlaceholder(job bpindex.Identity) error {
	path := h.Scratch("placeholder-" + uuid.NewString())
	file, err := h.Access().Create(path)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(native.DataLabel(job, 0, native.Series{}), 0)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return h.InstallMain(path)
}

// finalize leaves the output with no journal but the held generation, which is empty. One
// that crashed gets its footer, so that it is whole in its main file and subfiles alone.
func (h *Held) finalize() error {
	if !hasSegment(h.FS, h.Output) {
		return h.SyncDirs(paths.Journal(h.Output), h.Folder()) // or its last job's journal could come back
	}
	if err := h.DiscardAbandoned(); err != nil {
		return err
	}
	crashed := func(index *native.Index) bool { return !index.Finished() && index.Stranded() == nil }
	index, err := h.OpenToChange(crashed)
	switch {
	case err == nil:
		defer index.Close()
	case errors.Is(err, adios.ErrReadOnly):
		err = nil // the journal is that of a job that never got to replace the output
	default:
		return err
	}
	if index != nil && crashed(index) {
		err = h.finish(index)
	} else if h.Sync {
		// The job that wrote the footer may have been killed before its sync.
		err = errors.Join(h.FS.SyncFile(h.Output), h.SyncDirs(h.Folder()))
	}
	if err != nil {
		return err
	}
	return h.discardSegments()
}

// finish does what a job that appends no step would do.
func (h *Held) finish(index *native.Index) error {
	allocated, err := h.Allocated(index)
	if err != nil {
		return err
	}
	var offset int64
	index.SetFailure("its job ended without closing it")
	if !index.Setup().Subfiles {
		page := max(1, h.FS.Page(h.Folder()))
		offset = (max(allocated.HighWater, label.Size) + page - 1) / page * page
		allocated.HighWater = offset + index.Size()
	}
	if h.Sync {
		if err := h.SyncHistory(index); err != nil {
			return err
		}
	}
	_, segment, err := h.StartSegment(index, NewSalt(), index.Setup().Durable, allocated)
	if err != nil {
		return err
	}
	if err := errors.Join(segment.Close(), h.Check()); err != nil {
		return err
	}
	main, err := h.WriteIndex(index, h.Output, offset)
	if err != nil {
		return err
	}
	return h.InstallMain(main)
}
