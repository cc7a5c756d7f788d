package h5ad

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
)

// A Frame is a dataframe: its Index, a []string, and its Columns. Its methods Column and
// Texts find one by name, and return nil if there is none.
type Frame = anndata.Frame

// A Column of a [Frame] has a Name and Values, which are a []string, []int64, []uint64,
// []float64 or []bool. Missing is nil, or true for each row that has no value.
type Column = anndata.Column

// A File is open for reading. It is safe for concurrent use.
type File struct {
	// Rows is the number of snapshots, and Columns that of features.
	Rows, Columns int
	Provenance

	path string // for messages
	hdf  *hdf5.File
	x    *hdf5.Array // nil if there are no features and no X
	raw  map[Family]*rawStore
}

// Open reads a file's metadata, and none of its captures.
func Open(path string) (*File, error) { return openAs(path, path) }

// openAs is Open for a file that messages know by another name.
func openAs(path, name string) (*File, error) {
	if err := hdf5.Available(); err != nil {
		return nil, withKind(ErrConfiguration, err)
	}
	hdf, err := hdf5.Open(path)
	if errors.Is(err, hdf5.ErrAccess) {
		return nil, withKind(ErrSourceAccess, err)
	} else if err != nil {
		return nil, errorf(ErrContract, "%s is not an H5AD file, or is damaged: %w", name, err)
	}
	f := &File{path: name, hdf: hdf, raw: map[Family]*rawStore{}}
	if err := f.load(); err != nil {
		_ = hdf.Close()
		return nil, f.broken(err)
	}
	return f, nil
}

// broken returns nil, or an error about the file's content.
func (f *File) broken(err error) error {
	if err == nil {
		return nil
	}
	return withKind(ErrContract, fmt.Errorf("%s: %w", f.path, err))
}

func (f *File) load() (err error) {
	if anndata.Encoding(f.hdf, "/") != "anndata" {
		return errorf(ErrContract, "it is HDF5, but not AnnData")
	} else if f.Provenance, err = readProvenance(f.hdf); err != nil {
		return err
	} else if f.Rows, err = anndata.Rows(f.hdf, "/obs"); err != nil {
		return err
	} else if f.Columns, err = anndata.Rows(f.hdf, "/var"); err != nil {
		return err
	}
	switch encoding := anndata.Encoding(f.hdf, "/X"); {
	case encoding == "csr_matrix" || encoding == "csc_matrix":
		return errorf(ErrContract, "X is sparse, and must be dense")
	case f.Columns > 0 || encoding == "array":
		if f.x, err = anndata.OpenArray(f.hdf, "/X", 2); err != nil {
			return err
		} else if !slices.Equal(f.x.Shape, []int{f.Rows, f.Columns}) {
			return fmt.Errorf("X has the shape %v, but obs has %d rows and var %d", f.x.Shape, f.Rows, f.Columns)
		} else if f.x.Type.Class != hdf5.Float {
			return fmt.Errorf("X has %v, not float32 or float64", f.x.Type)
		}
	}
	for _, family := range families {
		if channels, imported := f.Channels[family]; imported {
			if f.raw[family], err = openRaw(f, family, channels); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close releases the file.
func (f *File) Close() error { return f.hdf.Close() }

// Obs returns the table of snapshots: all columns, or those of the given names that it has.
func (f *File) Obs(columns ...string) (*Frame, error) { return f.frame("/obs", columns...) }

// Var returns the table of features. Its index has their ids.
func (f *File) Var() (*Frame, error) { return f.frame("/var") }

func (f *File) frame(path string, columns ...string) (*Frame, error) {
	frame, err := anndata.ReadFrame(f.hdf, path, columns...)
	return frame, f.broken(err)
}

// X returns the features of count snapshots from first, row by row.
func (f *File) X(first, count int) ([]float64, error) {
	if first < 0 || count < 0 || count > f.Rows-first {
		return nil, errorf(ErrConfiguration, "%s has %s, and %d from %d were asked for", f.path, text.Counted(f.Rows, "snapshot"), count, first)
	} else if f.Columns == 0 {
		return nil, nil
	}
	values, err := anndata.ReadRows[float64](f.x, first, count, nil)
	return values, f.broken(err)
}

func (f *File) checkRow(row int) error {
	if row < 0 || row >= f.Rows {
		return errorf(ErrConfiguration, "%s has %s, and no row %d", f.path, text.Counted(f.Rows, "snapshot"), row)
	}
	return nil
}

// A Capture is one waveform or spectrum.
type Capture struct {
	// Samples are exactly those stored, whether as float32 or as float64.
	Samples []float64
	// SpeedHz is the shaft's speed, or NaN.
	SpeedHz float64
	// Time is in microseconds since 1970 UTC. Unless TimeKnown, it is the snapshot's.
	Time      int64
	TimeKnown bool
	// TachoRising and TachoFalling are a waveform's edges, if it has any.
	TachoRising, TachoFalling []float64
}

// Capture reads what a snapshot has of the channel with that id. If it has nothing, the
// error matches [ErrMissingSignal].
func (f *File) Capture(family Family, row int, channel string) (*Capture, error) {
	ids := make([]string, len(f.Channels[family]))
	for i, c := range f.Channels[family] {
		ids[i] = c.ID
	}
	column := slices.Index(ids, channel)
	if column < 0 {
		return nil, errorf(ErrConfiguration, "%s: its %s have no channel %q%s", f.path, family, channel, text.Nearest(channel, ids))
	} else if err := f.checkRow(row); err != nil {
		return nil, err
	}
	store := f.raw[family]
	var index rawIndex
	if err := store.index(row, 1, &index); err != nil {
		return nil, err
	}
	start, end, present := index.span(0, column)
	if !present {
		return nil, errorf(ErrMissingSignal, "%s: row %d has no capture of %s", f.path, row, channel)
	}
	c := &Capture{SpeedHz: index.speed(0, column), Time: math.MinInt64}
	var err error
	if c.Samples, err = anndata.ReadRows[float64](store.Data, int(start), int(end-start), nil); err == nil {
		err = store.describe(c, row, column, int(index.positions[column]))
	}
	if err != nil {
		return nil, f.broken(err)
	}
	return c, nil
}

// describe adds a capture's time and edges.
func (s *rawStore) describe(c *Capture, row, column, position int) error {
	if s.times != nil {
		times, err := anndata.ReadRows[int64](s.times, row, 1, nil)
		if err != nil {
			return err
		}
		known, err := anndata.ReadRows[int8](s.known, row, 1, nil)
		if err != nil {
			return err
		}
		c.Time, c.TimeKnown = times[column], known[column] != 0
	}
	for i, into := range []*[]float64{&c.TachoRising, &c.TachoFalling} {
		if s.tacho[i] == nil {
			continue
		}
		var o offsets
		err := o.read(s.tacho[i], row, 1)
		if err == nil && position < len(o.lists)-1 {
			*into, err = anndata.ReadRows[float64](s.tacho[i].Data, int(o.lists[position]), int(o.lists[position+1]-o.lists[position]), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
