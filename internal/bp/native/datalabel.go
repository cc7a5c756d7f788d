package native

import (
	"io"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/storage"
)

// DataLabel returns the bytes with which a new data file begins.
func DataLabel(id bpindex.Identity, file uint32) []byte {
	return Series{}.DataLabel(id, file)
}

// Creator returns the job that created the data file at path, and the file's number.
func Creator(fsys storage.FS, path string) (id bpindex.Identity, file uint32, err error) {
	f, err := fsys.OpenToRead(path)
	if err != nil {
		return id, 0, err
	}
	defer f.Close()
	l, err := label.Read(f, 0, label.Data)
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

// A Series says that a job wrote its output as one of the last so many of a name. It is in
// the labels of the job's data files, so that a rotation can tell c.1.bp from a stranger.
// The zero value is that of a job that keeps none.
type Series struct {
	Keep int
	// Name is a checksum of the output's name, without its folder.
	Name uint32
}

// NewSeries returns the series of a job that keeps the last so many outputs at path.
func NewSeries(path string, keep int) Series {
	if keep < 2 {
		return Series{}
	}
	return Series{keep, checksum.Plain([]byte(filepath.Base(path)))}
}

// DataLabel is [DataLabel] for a job of the series.
func (s Series) DataLabel(id bpindex.Identity, file uint32) []byte {
	return label.Label{Identity: id, Kind: label.Data, Fields: [3]uint64{uint64(file), uint64(s.Keep), uint64(s.Name)}}.Encode()
}

// SeriesOf returns the series in the label of a data file, or the zero value if it cannot be read.
func SeriesOf(fsys storage.FS, path string) Series {
	file, err := fsys.OpenToRead(path)
	if err != nil {
		return Series{}
	}
	defer file.Close()
	l, _ := label.Read(file, 0, label.Data)
	return Series{int(l.Fields[1]), uint32(l.Fields[2])}
}
