package storage

import (
	"io/fs"
	"syscall"
)

// An Access says who may use a new file.
type Access struct {
	fsys  FS
	model fs.FileInfo // nil leaves it to the umask
}

// AccessOf returns the permissions and the group of a file, or the default ones if
// there is no such file.
func (s FS) AccessOf(path string) Access {
	info, _ := s.Stat(path)
	return Access{s, info}
}

// Create is [FS.Create] for a file with this access. Its owner can always write to it.
func (a Access) Create(path string) (*File, error) {
	if a.model == nil {
		return a.fsys.Create(path, 0o666)
	}
	file, err := a.fsys.Create(path, a.model.Mode().Perm()&0o700|0o600)
	if err == nil {
		a.grant(path, 0o600)
	}
	return file, err
}

// EnsureDir is [FS.EnsureDir] for a directory that gets this access if it is new.
func (a Access) EnsureDir(path string) error {
	isNew := !a.fsys.Exists(path)
	err := a.fsys.EnsureDir(path)
	if err == nil && isNew && a.model != nil {
		a.grant(path, 0o700)
	}
	return err
}

// grant ignores errors: not every file system has permissions, and not every user is
// in the model's group. The group's rights go only to that group.
func (a Access) grant(path string, owner fs.FileMode) {
	mode := a.model.Mode()&(fs.ModePerm|fs.ModeSetgid) | owner
	if a.fsys.Chown(path, -1, int(a.model.Sys().(*syscall.Stat_t).Gid)) != nil {
		mode = mode&^0o070 | mode&0o007<<3
	}
	_ = a.fsys.Chmod(path, mode)
}

// Links returns how many names a file has.
func Links(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }
