package h5pack

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/internal/storage"
)

// A Search says which files [Search.Find] takes. The zero value takes all that are named.
type Search struct {
	Recursive bool
	// Select keeps only the files that match a pattern, and Exclude leaves them out.
	// It is tried on the path and on the base name, and its * matches slashes too.
	Select, Exclude string
	// Partitions passes over the virtual files in folders, which would repeat rows, and
	// refuses a folder in which an earlier pack has left partitions.
	Partitions bool
}

// Find returns the files among inputs, in order, with each folder's .h5 files sorted by path.
func (s Search) Find(inputs []string) (files []string, _ error) {
	selected, err := globMatcher(s.Select)
	if err != nil {
		return nil, err
	}
	excluded, err := globMatcher(s.Exclude)
	if err != nil {
		return nil, err
	}
	unwanted := func(path string) bool { return s.Select != "" && !selected(path) || excluded(path) }
	for _, input := range inputs {
		stat, err := storage.OS.Stat(input)
		if err != nil {
			return nil, err
		}
		found := []string{input}
		if stat.IsDir() {
			if found, err = s.inFolder(input); err != nil {
				return nil, err
			}
		}
		found = slices.DeleteFunc(found, unwanted)
		if s.Partitions {
			if err := checkOnePack(found); err != nil {
				return nil, err
			}
		}
		for _, path := range found {
			if s.Partitions && stat.IsDir() {
				if shard, err := inspectShard(path); err != nil {
					return nil, err
				} else if shard.virtual() {
					continue
				}
			}
			files = append(files, path)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no .h5 file was found or selected in %s", strings.Join(inputs, ", "))
	}
	return files, nil
}

func (s Search) inFolder(folder string) (files []string, _ error) {
	root := folder + string(filepath.Separator) // so that a link to a folder is entered
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && !s.Recursive:
			return filepath.SkipDir
		case !entry.IsDir() && strings.EqualFold(filepath.Ext(path), ".h5") && !strings.HasPrefix(entry.Name(), "."):
			files = append(files, path)
		}
		return nil
	})
	slices.Sort(files)
	return files, err
}

// globMatcher follows Python's fnmatch, in which a slash or a backslash is a character like any other.
func globMatcher(pattern string) (func(path string) bool, error) {
	re, err := selection.Pattern(strings.ReplaceAll(pattern, `\`, `\\`))
	if err != nil {
		return nil, fmt.Errorf("%q is not a pattern for names", pattern)
	}
	return func(path string) bool { return re.MatchString(path) || re.MatchString(filepath.Base(path)) }, nil
}
