package h5pack

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/text"
)

// Packing again into fewer partitions replaces only some of the old ones. The rest
// look like more of the same data set, and joining them would repeat rows.

var partitionName = regexp.MustCompile(`(?s)^(.+)\.pt[0-9]+\.h5$`)

// wholeOf returns the base name of the data set that a partition is of, or "" for another file.
func wholeOf(path string) string {
	if m := partitionName.FindStringSubmatch(filepath.Base(path)); m != nil {
		return m[1] + ".h5"
	}
	return ""
}

// remarkOnLeftovers tells of the files of an earlier pack that this one has not replaced.
func (w *packWriter) remarkOnLeftovers() {
	for _, name := range []string{w.whole, w.sums} {
		if storage.OS.Exists(name) && !slices.Contains(w.all, name) {
			w.opts.Remarkf("%s is from before, and does not describe the new files", name)
		}
	}
	entries, _ := storage.OS.ReadDir(folderOf(w.whole)) // a folder may allow only writing
	var old []string
	for _, entry := range entries {
		path := namedFrom(w.whole, entry.Name())
		if _, own := slices.BinarySearch(w.partitions, path); !own && wholeOf(path) == filepath.Base(w.whole) {
			old = append(old, path)
		}
	}
	if len(old) > 0 {
		w.opts.Remarkf("an earlier pack has left %s of the same name, from %s on: remove them, or they will pass for more rows",
			text.Counted(len(old), "partition"), old[0])
	}
}

// checkOnePack fails if the checksums beside a data set list only some of its partitions among files.
func checkOnePack(files []string) error {
	sets := map[string][]string{}
	var wholes []string
	for _, path := range files {
		if wholeOf(path) == "" {
			continue
		}
		whole := namedFrom(path, wholeOf(path))
		sets[whole] = append(sets[whole], path)
		if len(sets[whole]) == 1 {
			wholes = append(wholes, whole)
		}
	}
	for _, whole := range wholes {
		list, listed := listedSums(whole)
		unlisted := slices.DeleteFunc(slices.Clone(sets[whole]), func(path string) bool { return listed[path] != "" })
		if len(unlisted) > 0 && len(unlisted) < len(sets[whole]) {
			return fmt.Errorf("%s is not in %s, as other partitions are, so it is from another pack: remove it, or name the files to join", unlisted[0], list)
		}
	}
	return nil
}
