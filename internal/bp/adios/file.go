package adios

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/sheaf/sheaf/internal/storage"

	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// ErrReadOnly refuses any change to a file that ADIOS wrote.
var ErrReadOnly = codec.Unsupported("ADIOS wrote it, and Sheaf only reads such files: they lack the checksums that Sheaf's have")

// A File is an open index. Its methods are safe for concurrent use.
type File struct {
	// Version is that of BP, and Writer the library's name and release.
	Version int
	Writer  string
	// Subfiles is whether the data lies outside the file that has the index.
	Subfiles bool
	// Active is whether a writer of BP4 has it open, or died with it open.
	Active bool
	// Unlisted is whether a closed BP4 output describes steps that it does not list.
	Unlisted bool

	Steps      int
	Groups     []Group // by step
	Variables  []*Variable
	Attributes []Attribute
	Unreadable []Unreadable

	fsys      storage.FS
	path      string
	index     io.ReaderAt
	bigEndian bool
	adios1    bool
	cache     codec.Cache
}

// An Unreadable is a variable or attribute that is left out, and why.
type Unreadable struct {
	Name      string
	Attribute bool
	Err       error
}

func (u Unreadable) Unwrap() error { return u.Err }

func (u Unreadable) Error() string {
	if u.Attribute {
		return fmt.Sprintf("attribute %q: %v", u.Name, u.Err)
	}
	return fmt.Sprintf("variable %q: %v", u.Name, u.Err)
}

// Wrote reports whether ADIOS wrote the file or directory at path, at a glance.
func Wrote(fsys storage.FS, path string) bool {
	if IsDirectory(fsys, path) {
		return true
	}
	file, size, err := openRegular(fsys, path)
	if err != nil {
		return false
	}
	defer file.Close()
	return HasFooter(file, size)
}

// Open reads the index of the file or directory at path.
func Open(fsys storage.FS, path string) (*File, error) {
	f := &File{fsys: fsys, path: path}
	load := f.openFile
	if IsDirectory(fsys, path) {
		load = f.openDirectory
	}
	if err := load(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// openRegular looks before it opens, because a named pipe would wait for a writer.
func openRegular(fsys storage.FS, path string) (*storage.File, int64, error) {
	info, err := fsys.Stat(path)
	if err != nil {
		return nil, 0, err
	} else if !info.Mode().IsRegular() {
		return nil, 0, damaged("%s is not a regular file", path)
	}
	file, err := fsys.OpenToRead(path)
	return file, info.Size(), err
}

// openPart opens a file without which the output is incomplete.
func openPart(fsys storage.FS, path string) (*storage.File, int64, error) {
	file, size, err := openRegular(fsys, path)
	if errors.Is(err, fs.ErrNotExist) {
		err = damaged("%s is missing", path)
	}
	return file, size, err
}

// Close closes the file that has the index.
func (f *File) Close() error {
	f.cache.Clear()
	if file, ok := f.index.(io.Closer); ok {
		if err := file.Close(); !errors.Is(err, os.ErrClosed) {
			return err
		}
	}
	return nil
}

// DataPath returns the file that holds the blocks with that file number.
func (f *File) DataPath(number uint32) string {
	if f.Version == 4 {
		return filepath.Join(f.path, "data."+strconv.FormatUint(uint64(number), 10))
	}
	return paths.Data(f.path, f.Subfiles, number)
}

func (f *File) decoder() *decoder {
	d := &decoder{file: f.index, bigEndian: f.bigEndian, idSize: 4}
	if f.Version == 1 {
		d.idSize = 2
	}
	return d
}

// adios2Release reads the three bytes of a release, each of which has '0' added.
func adios2Release(b []byte) string {
	return fmt.Sprintf("ADIOS2 %d.%d.%d", b[0]-'0', b[1]-'0', b[2]-'0')
}
