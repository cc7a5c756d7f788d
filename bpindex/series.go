package bpindex

import (
	"path/filepath"

	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/storage"
)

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
func (s Series) DataLabel(id Identity, file uint32) []byte {
	return label{Identity: id, kind: dataLabel, fields: [3]uint64{uint64(file), uint64(s.Keep), uint64(s.Name)}}.encode()
}

// SeriesOf returns the series in the label of a data file, or the zero value if it cannot be read.
func SeriesOf(fsys storage.FS, path string) Series {
	file, err := fsys.OpenToRead(path)
	if err != nil {
		return Series{}
	}
	defer file.Close()
	l, _ := readLabel(file, 0, dataLabel)
	return Series{int(l.fields[1]), uint32(l.fields[2])}
}
