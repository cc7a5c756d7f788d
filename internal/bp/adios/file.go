package adios

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// ErrReadOnly refuses any change to a file that ADIOS wrote.
var ErrReadOnly = codec.Unsupported("ADIOS wrote it, and Sheaf only reads such files: they lack the checksums that Sheaf's have")

// An output is what all versions have in common. With their blocks and process groups, it is a [bpindex.Source].
type output struct {
	bpindex.Catalog
	bpindex.AttributeHistory

	version  int    // of BP
	writer   string // the library's name and release
	release  [2]int // of ADIOS2, or zeros if that is unknown
	subfiles bool   // the data lies outside the file that has the index
	active   bool   // a writer of a directory has it open, or died with it open
	failure  string

	unreadable []error

	fsys      storage.FS
	path      string
	index     io.ReaderAt
	bigEndian bool
	adios1    bool
	cache     codec.Cache
}

// A File is an open output of BP version 1 to 4.
type File struct {
	*output
	groups []group // by step
	byName map[string]*variable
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
func Open(fsys storage.FS, path string) (source bpindex.Source, err error) {
	o := &output{Catalog: bpindex.NewCatalog(uuid.Nil), fsys: fsys, path: path}
	f := &File{output: o}
	switch {
	case !IsDirectory(fsys, path):
		source, err = f, f.openFile()
	case o.isBP5():
		source, err = openBP5(o)
	default:
		source, err = f, f.openDirectory()
	}
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return source, nil
}

// isBP5 goes by md.idx alone. A directory of BP4 may have an mmd.0 from an earlier run.
func (o *output) isBP5() bool {
	list, _, err := openPart(o.fsys, filepath.Join(o.path, "md.idx"))
	if err != nil {
		return false
	}
	defer list.Close()
	version := make([]byte, 1)
	return checksum.ReadFull(list, version, 37) == nil && version[0] == 5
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

func (o *output) Format() string             { return fmt.Sprintf("BP%d, written by %s", o.version, o.writer) }
func (o *output) Identity() bpindex.Identity { return bpindex.Identity{} }
func (o *output) Finished() bool             { return !o.active }
func (o *output) Failure() string            { return o.failure }
func (o *output) Unreadable() []error        { return o.unreadable }
func (o *output) Setup() bpindex.Setup       { return bpindex.Setup{Subfiles: o.subfiles} }

// Setup gives the name of the first group, of which ADIOS 1 may write several.
func (f *File) Setup() bpindex.Setup {
	setup := f.output.Setup()
	if len(f.groups) > 0 {
		setup.Group = f.groups[0].Group
	}
	return setup
}

// Rewind forgets all but the first steps. The ranges of the variables still cover all steps.
func (o *output) Rewind(steps int) error {
	o.Catalog = o.Prefix(steps)
	o.RewindAttributes(steps)
	return nil
}

// Close closes the file that has the index.
func (o *output) Close() error {
	o.cache.Clear()
	if file, ok := o.index.(io.Closer); ok {
		if err := file.Close(); !errors.Is(err, os.ErrClosed) {
			return err
		}
	}
	return nil
}

// DataPath returns the file that holds the blocks with that file number.
func (o *output) DataPath(number uint32) string {
	if o.version >= 4 {
		return filepath.Join(o.path, "data."+strconv.FormatUint(uint64(number), 10))
	}
	return paths.Data(o.path, o.subfiles, number)
}

func (f *File) decoder() *decoder {
	d := &decoder{file: f.index, bigEndian: f.bigEndian, idSize: 4}
	if f.version == 1 {
		d.idSize = 2
	}
	return d
}

// setRelease reads the three bytes of ADIOS2's release, each of which has '0' added, or is 0.
func (o *output) setRelease(b []byte) {
	o.writer = "ADIOS2"
	if b[0] != 0 {
		o.release = [2]int{int(b[0] - '0'), int(b[1] - '0')}
		o.writer = fmt.Sprintf("ADIOS2 %d.%d.%d", b[0]-'0', b[1]-'0', b[2]-'0')
	}
}

// names keeps two variables, or two attributes, from having one name.
type names struct {
	*output
	taken map[string]bool
}

func (o *output) newNames() names { return names{o, map[string]bool{}} }

// admit reports whether a variable or attribute can be listed, and otherwise notes why it is left out.
func (n names) admit(name string, attribute bool, err error) bool {
	if err == nil && (name == "" || n.taken[name]) {
		err = field.Damaged("its name is empty or another's")
	}
	n.taken[name] = true
	if err != nil {
		n.unreadable = append(n.unreadable, bpindex.Unreadable{Name: name, Attribute: attribute, Err: err})
	}
	return err == nil
}

// keepAttributes lists those whose last value can be read.
func (o *output) keepAttributes(all []*attribute) {
	names := o.newNames()
	var values []attributeValue
	for _, a := range all {
		if !names.admit(a.Name, true, a.resolve()) {
			continue
		}
		var lost error
		values = append(append(values[:0], a.earlier...), a.attributeValue)
		for _, value := range values {
			if err := value.check(); err != nil {
				value.Attribute, lost = bpindex.Attribute{}, cmp.Or(lost, err)
			}
			value.Name = a.Name
			o.SetAttribute(value.Attribute, value.set)
		}
		if lost != nil {
			o.unreadable = append(o.unreadable, fmt.Errorf("an earlier value of attribute %q: %w", a.Name, lost))
		}
	}
}
