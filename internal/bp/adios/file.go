package adios

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// ErrReadOnly refuses any change to a file that ADIOS wrote.
var ErrReadOnly = codec.Unsupported("ADIOS wrote it, and Sheaf only reads such files: they lack the checksums that Sheaf's have")

// A File is an open output. It is a [bpindex.Source].
type File struct {
	bpindex.Catalog

	version  int    // of BP
	writer   string // the library's name and release
	subfiles bool   // the data lies outside the file that has the index
	active   bool   // a writer of BP4 has it open, or died with it open
	failure  string

	groups           []group // by step
	byName           map[string]*variable
	sortedAttributes []bpindex.Attribute
	unreadable       []error

	fsys      storage.FS
	path      string
	index     io.ReaderAt
	bigEndian bool
	adios1    bool
	cache     codec.Cache
}

// Wrote reports whether ADIOS wrote the file or directory at path, without reading its index.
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
	f := &File{Catalog: bpindex.NewCatalog(uuid.Nil), fsys: fsys, path: path}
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
		return nil, 0, field.Damaged("%s is not a regular file", path)
	}
	file, err := fsys.OpenToRead(path)
	return file, info.Size(), err
}

// openPart opens a file without which the output is incomplete.
func openPart(fsys storage.FS, path string) (*storage.File, int64, error) {
	file, size, err := openRegular(fsys, path)
	if errors.Is(err, fs.ErrNotExist) {
		err = field.Damaged("%s is missing", path)
	}
	return file, size, err
}

// These methods are described at [bpindex.Source].

func (f *File) Format() string                  { return fmt.Sprintf("BP%d, written by %s", f.version, f.writer) }
func (f *File) Identity() bpindex.Identity      { return bpindex.Identity{} }
func (f *File) Finished() bool                  { return !f.active }
func (f *File) Failure() string                 { return f.failure }
func (f *File) Attributes() []bpindex.Attribute { return f.sortedAttributes }
func (f *File) Unreadable() []error             { return f.unreadable }

// Setup gives the name of the first group, of which ADIOS 1 may write several.
func (f *File) Setup() bpindex.Setup {
	setup := bpindex.Setup{Subfiles: f.subfiles}
	if len(f.groups) > 0 {
		setup.Group = f.groups[0].Group
	}
	return setup
}

// Rewind forgets all but the first steps. The ranges of the variables still cover all steps.
func (f *File) Rewind(steps int) error {
	f.Catalog = f.Prefix(steps)
	return nil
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
	if f.version == 4 {
		return filepath.Join(f.path, "data."+strconv.FormatUint(uint64(number), 10))
	}
	return paths.Data(f.path, f.subfiles, number)
}

func (f *File) decoder() *decoder {
	d := &decoder{file: f.index, bigEndian: f.bigEndian, idSize: 4}
	if f.version == 1 {
		d.idSize = 2
	}
	return d
}

// adios2Release reads the three bytes of a release, each of which has '0' added.
func adios2Release(b []byte) string {
	return fmt.Sprintf("ADIOS2 %d.%d.%d", b[0]-'0', b[1]-'0', b[2]-'0')
}
