package export

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/stamp"
	"github.com/sheaf/sheaf/reader"
)

const linksSuffix = ".links"

// hardLinks are the hard links through which a link export reads its source's data files.
// HDF5 checks nothing about an external file, so a path in the export must always lead to the
// same bytes. That holds because a link's name is never reused, and because no job overwrites,
// truncates or punches holes in a data file that has a second name.
//
// The links lie in a new folder in SOURCE.links, so that the target can be moved. If that
// folder cannot be made, they lie in TARGET.links.
type hardLinks struct {
	fsys           storage.FS
	in             *reader.File
	source, target string
	noSync         bool

	folder string
	byFile map[string]string // "" for a data file that cannot be linked
	// linkErr is the error for the first data file that could not be linked.
	linkErr error
}

// of returns the link to a data file, which it makes on first use. It reports false if that fails.
func (h *hardLinks) of(file string) (string, bool) {
	link, tried := h.byFile[file]
	if !tried {
		var err error
		link, err = h.link(file)
		h.linkErr = cmp.Or(h.linkErr, err)
		h.byFile[file] = link
	}
	return link, link != ""
}

func (h *hardLinks) link(file string) (string, error) {
	if !h.in.Checksummed() {
		return "", errors.New("ADIOS overwrites its files in place, after which a link would give wrong values")
	}
	file, err := h.fsys.EvalSymlinks(file)
	if err != nil {
		return "", err
	}
	name := strconv.Itoa(len(h.byFile))
	if h.folder != "" {
		err = h.fsys.Link(file, filepath.Join(h.folder, name))
	} else if err = h.createDir(h.source, file, name); err != nil {
		err = h.createDir(h.target, file, name)
	}
	if err != nil {
		return "", fmt.Errorf("no hard link can be made to %s: %w", file, cmp.Or(errors.Unwrap(err), err))
	}
	return filepath.Join(h.folder, name), nil
}

// createDir makes the folder beside a path, with its first link, or leaves nothing.
func (h *hardLinks) createDir(beside, file, name string) error {
	parent, err := paths.Resolve(h.fsys, beside+linksSuffix)
	if err != nil {
		return err
	}
	folder := filepath.Join(parent, stamp.NewLinksName(h.fsys, h.target))
	err = h.fsys.EnsureDir(parent)
	if err == nil {
		err = h.fsys.Mkdir(folder)
	}
	if err == nil {
		err = h.fsys.Link(file, filepath.Join(folder, name))
	}
	if err != nil {
		stamp.RemoveLinks(h.fsys, folder)
		return err
	}
	h.folder = folder
	return nil
}

// dir returns the folder, or "" if there is none.
func (h *hardLinks) dir() string {
	if h == nil {
		return ""
	}
	return h.folder
}

// commit syncs the links, after checking that they lead to the steps that were exported. The
// source may have been replaced or rewound since it was opened.
func (h *hardLinks) commit() error {
	if h.folder == "" {
		return nil
	}
	again, err := reader.OpenSnapshotIn(h.fsys, h.source, h.in.Snapshot())
	if err != nil {
		return err
	}
	if err := again.Close(); err != nil || h.noSync {
		return err
	}
	// After a power loss, data that had not reached storage would read as zeros.
	for _, link := range h.byFile {
		if link != "" {
			err = cmp.Or(err, h.syncReadOnly(link))
		}
	}
	parent := filepath.Dir(h.folder)
	return cmp.Or(err, h.fsys.SyncDir(h.folder), h.fsys.SyncDir(parent), h.fsys.SyncDir(filepath.Dir(parent)))
}

func (h *hardLinks) syncReadOnly(path string) error {
	file, err := h.fsys.OpenToRead(path)
	if err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}
