package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/internal/storage"
)

// A network is a model of a shared file system that gives no more than close-to-open
// consistency. Each open file, and each use of a name, is that of a client of its own.
//
//   - A name is found as it was when the model began, unless its folder has just been opened.
//   - A read gives zeros for what another had not synced or closed before this file was opened.
//   - A write must not be to a page that another has written since then, or has yet to sync.
//   - A deleted file that is open either keeps a hidden name that cannot be deleted, as on its
//     own NFS client, or can no longer be read, as on any other.
//   - BeeGFS neither renames an open file into another folder nor links one there.
type network struct {
	rules
	mu      sync.Mutex
	time    int
	opened  map[string]int  // by folder, the opens that no look has used yet
	changed map[string]bool // names
	files   map[storage.Handle]*openFile
	writes  map[uint64][]*stored // by inode
	faults  []error
}

type rules struct {
	beeGFS bool
	// hides chooses the first fate of a deleted file.
	hides bool
	// ignore is a verb of which the model takes no notice, to test the model.
	ignore string
}

type openFile struct {
	inode  uint64
	since  int
	hidden string // its name once it has been deleted
}

// stored is the bytes of one write.
type stored struct {
	by          *openFile
	offset, end int64
	flushed     int // when, or 0
}

// unseenBy reports whether the client that has f open may not know of the write.
func (w *stored) unseenBy(f *openFile) bool {
	return w.by != f && (w.flushed == 0 || w.flushed > f.since)
}

// mounts are the models at work, by folder.
var mounts sync.Map

// clientAt returns the hook of the model that a path is in, or nil.
func clientAt(path string) func(faultfs.Op) error {
	for dir := filepath.Clean(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if n, found := mounts.Load(dir); found {
			return n.(*network).observe
		}
	}
	return nil
}

// mount has dir behave as a shared file system. unmount returns the rules that were broken.
func mount(dir string, r rules) (unmount func() error) {
	n := &network{rules: r, opened: map[string]int{}, changed: map[string]bool{}, files: map[storage.Handle]*openFile{}, writes: map[uint64][]*stored{}}
	mounts.Store(dir, n)
	return func() error {
		mounts.Delete(dir)
		n.mu.Lock()
		defer n.mu.Unlock()
		for file := range n.files {
			n.close(file)
		}
		return errors.Join(n.faults...)
	}
}

func inodeOf(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

func (n *network) observe(op faultfs.Op) error {
	if op.Verb == n.ignore {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.time++
	path, target := filepath.Clean(op.Path), filepath.Clean(op.Target)
	switch op.Verb {
	case "reach":
		n.opened[path]++
	case "look":
		return n.look(path)
	case "create", "mkdir", "symlink":
		n.changed[path] = true
	case "link":
		if n.beeGFS && filepath.Dir(path) != filepath.Dir(target) {
			return syscall.EPERM
		}
		n.changed[target] = true
	case "rename":
		if isHidden(path) || n.beeGFS && filepath.Dir(path) != filepath.Dir(target) && n.holder(path) != nil {
			return syscall.EBUSY
		}
		n.changed[target] = true
		return n.unlink(target)
	case "remove":
		return n.unlink(path)
	case "removeall":
		return n.removeAll(path)
	case "open":
		info, err := op.File.Stat()
		if err != nil {
			return err
		}
		n.files[op.File] = &openFile{inode: inodeOf(info), since: n.time}
	case "read", "write":
		return n.transfer(op)
	case "sync":
		n.flush(n.files[op.File])
	case "close":
		n.close(op.File)
	}
	return nil
}

func (n *network) look(path string) error {
	if dir := filepath.Dir(path); n.opened[dir] > 0 {
		n.opened[dir]--
	} else if n.changed[path] {
		return syscall.ENOENT
	}
	return nil
}

func (n *network) transfer(op faultfs.Op) error {
	f := n.files[op.File]
	if f == nil || strings.HasSuffix(op.Path, ".lease") { // a lease is written whole, between an open and a close
		return nil
	}
	if info, err := op.File.Stat(); err == nil && storage.Links(info) == 0 && !n.hides && !n.beeGFS {
		return syscall.ESTALE
	}
	page, end := int64(os.Getpagesize()), op.Offset+int64(len(op.Data))
	for _, w := range n.writes[f.inode] {
		switch {
		case !w.unseenBy(f):
		case op.Verb == "read" && w.offset < end && op.Offset < w.end:
			clear(op.Data[max(w.offset, op.Offset)-op.Offset : min(w.end, end)-op.Offset])
		case op.Verb == "write" && w.offset/page <= (end-1)/page && op.Offset/page <= (w.end-1)/page:
			n.faults = append(n.faults, fmt.Errorf("two clients write to a page of %s, at %d and at %d", op.Path, w.offset, op.Offset))
		}
	}
	if op.Verb == "write" && end > op.Offset {
		n.writes[f.inode] = append(n.writes[f.inode], &stored{by: f, offset: op.Offset, end: end})
	}
	return nil
}

func (n *network) flush(f *openFile) {
	if f == nil {
		return
	}
	for _, w := range n.writes[f.inode] {
		if w.by == f && w.flushed == 0 {
			w.flushed = n.time
		}
	}
}

func (n *network) close(file storage.Handle) {
	f := n.files[file]
	n.flush(f)
	delete(n.files, file)
	if f != nil && f.hidden != "" {
		_ = os.Remove(f.hidden) // its folder may have been renamed, and then it stays
	}
}

// holder returns an open file that has that name, or nil.
func (n *network) holder(path string) *openFile {
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	for _, f := range n.files {
		if f.inode == inodeOf(info) {
			return f
		}
	}
	return nil
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".nfs") }

func (n *network) unlink(path string) error {
	if isHidden(path) {
		return syscall.EBUSY
	}
	if f := n.holder(path); f != nil && n.hides && f.hidden == "" {
		f.hidden = filepath.Join(filepath.Dir(path), fmt.Sprint(".nfs", n.time))
		return os.WriteFile(f.hidden, nil, 0o666)
	}
	return nil
}

func (n *network) removeAll(path string) error {
	var below []string
	_ = filepath.WalkDir(path, func(file string, _ fs.DirEntry, _ error) error { // the real call reports what is wrong
		below = append(below, file)
		return nil
	})
	if n.hides && len(below) > 1 && slices.ContainsFunc(below, func(file string) bool { return isHidden(file) || n.holder(file) != nil }) {
		return syscall.EBUSY
	}
	return n.unlink(path)
}
