package bench

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// eachFile visits the index and the data files of an output.
func eachFile(output string, visit func(path string) error) error {
	for _, root := range []string{output, output + ".dir"} {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return visit(path)
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// cacheFile reads a file into the page cache. A virtual machine may drop from there
// what has been idle for some seconds, and then the disk would be what is measured.
func cacheFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}
