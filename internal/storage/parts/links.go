package parts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
)

// OpenToChange opens the output's index. A single file that will be written to first becomes a
// copy of its own if it has other names, or if a paused leader may yet truncate it.
func (h *Held) OpenToChange(willWrite func(*native.Index) bool) (*native.Index, error) {
	index, err := native.Open(h.FS, h.Output)
	if err != nil || index.Setup().Subfiles || !willWrite(index) {
		return index, err
	}
	if info, _ := h.FS.Stat(h.Output); info == nil || storage.Links(info) == 1 && !h.awaitsTruncation(index) {
		return index, nil
	}
	if err := errors.Join(index.Close(), h.copyFile(h.Output, h.Output)); err != nil {
		return nil, fmt.Errorf("it has several hard links or was left in the middle of an open, and could not be copied: %w", err)
	}
	if err := h.SyncDirs(h.Folder()); err != nil {
		return nil, err
	}
	return native.Open(h.FS, h.Output)
}

// hardLinked reports whether two different names are those of one file.
func hardLinked(fsys storage.FS, a, b string) bool {
	infoA, _ := fsys.Lstat(a)
	infoB, _ := fsys.Lstat(b)
	return a != b && infoA != nil && os.SameFile(infoA, infoB) && storage.Links(infoA) > 1
}

// lacksLinks reports whether an error means that this link cannot be made here.
func lacksLinks(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.EXDEV) || errors.Is(err, syscall.EMLINK)
}

// linkFile gives a file a further name among the output's, or else puts a copy there.
func (h *Held) linkFile(from, to string) error {
	// A subfile may be a symbolic link to another disk.
	from, err := h.FS.EvalSymlinks(from)
	if err != nil {
		return err
	}
	if linked, err := h.linkThroughScratch(from, to); linked || err != nil {
		return err
	}
	// BeeGFS may allow a link only within one folder.
	if h.Check() == nil && h.FS.Link(from, to) == nil {
		return nil
	}
	return h.copyFile(from, to)
}

// linkThroughScratch is a link that replaces its target, and that the server refuses to a
// superseded leader. It does nothing where the file system cannot make that link.
func (h *Held) linkThroughScratch(from, to string) (linked bool, err error) {
	temporary := h.Scratch("link-" + uuid.NewString())
	if err = h.FS.Link(from, temporary); err == nil {
		if err = h.Rename(temporary, to); err != nil {
			_ = h.FS.Remove(temporary) // or else it goes with the scratch directory
		}
	}
	if lacksLinks(err) || storage.IsPinned(err) {
		return false, nil
	}
	return err == nil, err
}

// renameOrLink gives one of the output's names to a file that a successor may still use under
// its present one. On a shared file system, where [fence.Hold.Rename] cannot fence that, it
// makes a link. The caller then discards the old name.
func (h *Held) renameOrLink(from, to string) error {
	if h.FS.Shared(h.Folder()) {
		if linked, err := h.linkThroughScratch(from, to); linked || err != nil {
			return err
		}
	}
	return h.Rename(from, to)
}

// discardLink deletes a name if the file has it still, once its other name is durable.
func (h *Held) discardLink(name, other string) error {
	if !h.FS.Exists(name) {
		return nil
	}
	if err := h.SyncDirs(filepath.Dir(other)); err != nil {
		return err
	}
	return h.Discard(name)
}

// copyFile puts a copy of a file under one of the output's names, all at once.
func (h *Held) copyFile(from, to string) error {
	source, err := h.FS.OpenToRead(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	temporary := h.Scratch("copy-" + uuid.NewString())
	file, err := h.FS.AccessOf(from).Create(temporary)
	if err != nil {
		return err
	}
	err = file.CopyFrom(h.Context(), source, info.Size(), h.Sync)
	if err := h.syncAndClose(file, err); err != nil {
		return err
	}
	return h.Rename(temporary, to)
}
