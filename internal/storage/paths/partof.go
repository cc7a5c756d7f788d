package paths

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/sheaf/sheaf/internal/storage"
)

// PartOf reports whether target is the output source, one of its folders or a
// name inside them, however either path is spelt.
func PartOf(fsys storage.FS, source, target string) bool {
	parts := []string{source}
	// A source that cannot be resolved cannot be opened either.
	if output, err := Resolve(fsys, source); err == nil {
		dir := SubfileDir(output)
		parts = append(parts, output, dir, AliasDir(output), Journal(output))
		// A subfile may be a link to another disk.
		subfiles, _ := fsys.ReadDir(dir)
		for _, subfile := range subfiles {
			parts = append(parts, filepath.Join(dir, subfile.Name()))
		}
	}
	lineage := withAncestors(fsys, target)
	return slices.ContainsFunc(parts, func(part string) bool {
		info, err := fsys.Peek(part)
		if err != nil {
			return sameName(fsys, part, target)
		}
		return slices.ContainsFunc(lineage, func(other os.FileInfo) bool { return os.SameFile(info, other) })
	})
}

// withAncestors describes path, if it exists, and every folder above it.
func withAncestors(fsys storage.FS, path string) (lineage []os.FileInfo) {
	if info, err := fsys.Peek(path); err == nil {
		lineage = append(lineage, info)
	}
	// Each ".." is left to the kernel, which knows where links lead.
	var below os.FileInfo
	for dir, _ := filepath.Split(path); ; dir += "../" {
		info, err := fsys.Peek(cmp.Or(dir, "."))
		if err != nil || os.SameFile(info, below) {
			return lineage
		}
		lineage, below = append(lineage, info), info
	}
}

// sameName reports whether two paths, which need not exist, are one name in one folder.
func sameName(fsys storage.FS, a, b string) bool {
	dirA, nameA := filepath.Split(a)
	dirB, nameB := filepath.Split(b)
	infoA, _ := fsys.Peek(cmp.Or(dirA, "."))
	infoB, _ := fsys.Peek(cmp.Or(dirB, "."))
	return nameA == nameB && os.SameFile(infoA, infoB)
}
