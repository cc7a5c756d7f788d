package stamp

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// NewLinksName returns a name, never used before, for the folder of an export's hard links.
func NewLinksName(fsys storage.FS, target string) string {
	return keyOf(fsys, target) + rand.Text()[:16]
}

// keyOf hashes the export's path, which tells the export from a copy that shares its links.
func keyOf(fsys storage.FS, target string) string {
	// The target itself may be a symbolic link, which the export replaces.
	dir, name := filepath.Split(target)
	dir, _ = paths.Resolve(fsys, cmp.Or(dir, ".")) // without its folder there is no target
	return fmt.Sprintf("%.4x-", sha256.Sum256([]byte(filepath.Join(dir, name))))
}

// DropLinks removes the stamp's hard links if they were made for target, and the file
// that has that name now does not read through them.
func (s Stamp) DropLinks(fsys storage.FS, target string) {
	if !strings.HasPrefix(filepath.Base(s.Links), keyOf(fsys, target)) {
		return
	}
	if current, _ := Read(fsys, target); current.Links != s.Links {
		RemoveLinks(fsys, s.Links)
	}
}

// RemoveLinks removes a folder of hard links, which are named by numbers, and its parent
// if that is then empty. It ignores failures: what stays takes room, and does no other harm.
func RemoveLinks(fsys storage.FS, folder string) {
	entries, _ := fsys.ReadDir(folder)
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err == nil {
			_ = fsys.Remove(filepath.Join(folder, entry.Name()))
		}
	}
	fsys.RemoveIfEmpty(folder)
	fsys.RemoveIfEmpty(filepath.Dir(folder))
}
