package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/text"
)

var errOtherCopy = field.Damaged("it belongs to another copy of this output, which a different job appended to")

// listSubfiles notes the subfiles that have unusual names, and any that are stranded.
func (x *Index) listSubfiles() {
	if !x.setup.Subfiles {
		return
	}
	// A folder that cannot be listed may still let its files be opened.
	all, _ := paths.Numbered(x.fsys, x.path)
	if x.finished {
		x.stranded = x.findStranded(all)
	}
	for _, subfile := range all {
		if !subfile.Standard {
			if x.renamed == nil {
				x.renamed = map[uint32][]string{}
			}
			x.renamed[subfile.Number] = append(x.renamed[subfile.Number], subfile.Path)
		}
	}
}

// findStranded reports the output's subfiles that hold data and are newer than any that x
// knows of. They are stranded: no journal describes their steps.
func (x *Index) findStranded(all []paths.Subfile) error {
	var stranded []string
	for _, subfile := range all {
		if subfile.Number < x.allocated.NextFile || subfile.Temporary {
			continue
		}
		creator, _, err := Creator(x.fsys, subfile.Path)
		if err != nil || creator.Output != x.id.Output {
			continue
		}
		if info, err := x.fsys.Stat(subfile.Path); err == nil && info.Size() > label.Size {
			stranded = append(stranded, subfile.Path)
		}
	}
	if stranded == nil {
		return nil
	}
	return field.Damaged("a later job wrote steps to %s, and its journal is missing: bring back %s, or move those files away to give up their steps",
		firstFew(stranded), paths.Journal(x.path))
}

func firstFew(names []string) string {
	const shown = 4
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// Stranded reports steps that a later job left in the subfiles of a finished output,
// with no journal to describe them. The steps of x can be read all the same.
func (x *Index) Stranded() error { return x.stranded }

// DataPath returns the data file that holds the blocks with that file number. The
// subfiles of an output that was renamed are recognised by their labels.
func (x *Index) DataPath(file uint32) string {
	standard := paths.Data(x.path, x.setup.Subfiles, file)
	if x.renamed[file] == nil {
		return standard
	}
	for _, path := range append([]string{paths.Temporary(x.path, x.id.Salt, file), standard}, x.renamed[file]...) {
		if creator, number, err := Creator(x.fsys, path); err == nil && number == file && x.Wrote(creator) {
			return path
		}
	}
	return standard
}

// CheckDataFile reports whether r is the data file of that number, which holds steps of x.
func (x *Index) CheckDataFile(r io.ReaderAt, file uint32) error {
	creator, err := CheckDataLabel(r, x.id.Output, file)
	if err == nil && x.setup.Subfiles && !x.Wrote(creator) {
		return errOtherCopy
	}
	return err
}

// CheckSubfiles reports subfiles that hold steps and are missing, and those that are
// stranded. It opens none of them, since there may be thousands.
func (x *Index) CheckSubfiles(ctx context.Context) error {
	_, err := x.findSubfiles(ctx)
	return cmp.Or(err, x.stranded)
}

// findSubfiles returns the numbers of the subfiles that hold steps, if they are all there.
func (x *Index) findSubfiles(ctx context.Context) ([]uint32, error) {
	if !x.setup.Subfiles {
		return nil, nil
	}
	used, err := bpindex.DataFiles(ctx, x)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	all, _ := paths.Numbered(x.fsys, x.path) // each is looked up if the folder cannot be listed
	for _, subfile := range all {
		listed[subfile.Path] = true
	}
	numbers := slices.Sorted(maps.Keys(used))
	var missing []string
	for _, number := range numbers {
		if path := x.DataPath(number); !listed[path] {
			if _, err := x.fsys.Stat(path); errors.Is(err, fs.ErrNotExist) {
				missing = append(missing, path)
			}
		}
	}
	if missing != nil {
		return nil, field.Damaged("it lacks %d of its %s: %s", len(missing), text.Counted(len(used), "subfile"), firstFew(missing))
	}
	return numbers, nil
}

// CheckAppendable is CheckSubfiles for a job that holds the output. It checks each label
// too, and finds stranded subfiles whether or not the output is finished.
func (x *Index) CheckAppendable(ctx context.Context) error {
	numbers, err := x.findSubfiles(ctx)
	if err != nil || !x.setup.Subfiles {
		return err
	}
	for _, number := range numbers {
		if err := x.checkLabel(number); err != nil {
			return fmt.Errorf("%s: %w", x.DataPath(number), err)
		}
	}
	all, err := paths.Numbered(x.fsys, x.path)
	if err != nil {
		return err
	}
	return x.findStranded(all)
}

func (x *Index) checkLabel(file uint32) error {
	f, err := x.fsys.OpenToRead(x.DataPath(file))
	if err != nil {
		return cause(err)
	}
	defer f.Close()
	return x.CheckDataFile(f, file)
}

// DataLabel returns the bytes with which a new data file begins.
func DataLabel(id bpindex.Identity, file uint32, s Series) []byte {
	return label.Label{Identity: id, Kind: label.Data, Fields: [3]uint64{uint64(file), uint64(s.Keep), uint64(s.Name)}}.Encode()
}

func readDataLabel(fsys storage.FS, path string) (label.Label, error) {
	file, err := fsys.OpenToRead(path)
	if err != nil {
		return label.Label{}, err
	}
	defer file.Close()
	return label.Read(file, 0, label.Data)
}

// Creator returns the job that created the data file at path, and the file's number.
func Creator(fsys storage.FS, path string) (id bpindex.Identity, file uint32, err error) {
	l, err := readDataLabel(fsys, path)
	return l.Identity, uint32(l.Fields[0]), err
}

// CheckDataLabel reports whether r is the given data file of an output, and returns the job that created it.
func CheckDataLabel(r io.ReaderAt, output uuid.UUID, file uint32) (creator bpindex.Identity, err error) {
	l, err := label.Read(r, 0, label.Data)
	switch {
	case err != nil:
	case l.Output != output:
		err = field.Damaged("it belongs to another output")
	case l.Fields[0] != uint64(file):
		err = field.Damaged("it was written as subfile %d", l.Fields[0])
	}
	return l.Identity, err
}

// A Series records that a job keeps the last few outputs of a name. It is stored in the
// labels of the job's data files, so that a rotation can tell its own c.1.bp from an
// unrelated file of that name. It is zero for a job that keeps no earlier output.
type Series struct {
	Keep int
	// Name is a checksum of the output's name, without its folder.
	Name uint32
}

// NewSeries returns the series of a job that keeps the last few outputs at path.
func NewSeries(path string, keep int) Series {
	if keep < 2 {
		return Series{}
	}
	return Series{keep, checksum.Plain([]byte(filepath.Base(path)))}
}

// SeriesOf returns the series in the label of a data file, or the zero value if it cannot be read.
func SeriesOf(fsys storage.FS, path string) Series {
	l, _ := readDataLabel(fsys, path)
	return Series{int(l.Fields[1]), uint32(l.Fields[2])}
}
