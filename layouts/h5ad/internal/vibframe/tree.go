package vibframe

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A tree is a folder or a zip file. Names have slashes.
type tree interface {
	// folders returns those at the root.
	folders() ([]string, error)
	// files returns the regular files in the root and in the folders that enter accepts.
	// Links are left out.
	files(enter func(folder string) bool) ([]Sidecar, error)
	// under returns everything below a folder that is not itself a folder, and any folder there that
	// cannot be listed. Links below it are not followed.
	under(folder string) []string
	// stream is for reading a file from start to end, and open for reading it anywhere.
	stream(name string) (io.ReadCloser, int64, error)
	open(name string) (*file, error)
	Close() error
}

type file struct {
	io.ReaderAt
	size  int64
	close func() error
}

type folder string

func (f folder) Close() error { return nil }

func (f folder) folders() (names []string, err error) {
	entries, err := os.ReadDir(string(f))
	for _, e := range entries {
		// A link that leads nowhere is listed too, so that a machine is not lost in silence.
		if info, err := os.Stat(filepath.Join(string(f), e.Name())); err != nil || info.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, err
}

func (f folder) files(enter func(string) bool) (found []Sidecar, err error) {
	err = fs.WalkDir(os.DirFS(string(f)), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() && name != "." && !enter(name) {
			return fs.SkipDir
		} else if err != nil || !e.Type().IsRegular() {
			return err
		}
		info, err := e.Info()
		if err == nil {
			found = append(found, Sidecar{name, info.Size()})
		}
		return err
	})
	return found, err
}

func (f folder) under(root string) (names []string) {
	_ = fs.WalkDir(os.DirFS(string(f)), root, func(name string, e fs.DirEntry, err error) error { // which returns no error
		if name != root && (err != nil || !e.IsDir()) {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func (f folder) regular(name string) (*os.File, int64, error) {
	path := filepath.Join(string(f), filepath.FromSlash(name))
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		// Some files are optional, and one that was meant to be there must not pass for absent.
		if to, err := os.Readlink(path); err == nil {
			return nil, 0, fmt.Errorf("it is a link to %s, which is not there", to)
		}
	}
	if err != nil {
		return nil, 0, errors.Unwrap(err) // the caller gives the name
	} else if !info.Mode().IsRegular() {
		return nil, 0, errIrregular
	}
	opened, err := os.Open(path)
	return opened, info.Size(), errors.Unwrap(err)
}

var errIrregular = errors.New("it is not a regular file")

func (f folder) stream(name string) (io.ReadCloser, int64, error) { return f.regular(name) }

func (f folder) open(name string) (*file, error) {
	opened, size, err := f.regular(name)
	if err != nil {
		return nil, err
	}
	return &file{opened, size, opened.Close}, nil
}
