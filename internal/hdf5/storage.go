package hdf5

import (
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
)

// MaxAxes is the most axes that a dataset can have.
const MaxAxes = 32

// MaxComment is the longest comment, in bytes.
const MaxComment = 60_000

// A Style is what holds for a whole file. The zero value is the format of HDF5 1.8.
type Style struct {
	// FS takes the bytes that do not pass through the library.
	FS storage.FS
	// Earliest is the oldest format that will do, as h5py writes by default. An
	// attribute is then limited to 64 KiB, which a variable-length string never is.
	Earliest bool
	// Virtual allows virtual datasets, which need the format of 1.10.
	Virtual bool
	// NetCDF keeps netCDF-4's conventions: attributes stay in order, one string is
	// text of a fixed length, and the root says what the file is.
	NetCDF bool
	// TypePrefix, if set, has each complex type that is used stored under that path
	// and its Go name. netCDF passes over data of a compound type that has no name.
	TypePrefix string
}

// A Storage says where a dataset's cells are. At most one way is set. The zero value
// is contiguous space, in which the caller must write every cell.
type Storage struct {
	// Allocate takes that space at once, for [Dataset.Offset].
	Allocate bool
	// Blank takes none: every cell has the fill value.
	Blank bool
	// Chunk is the shape of the chunks, which go through Filters.
	Chunk   []int
	Filters Filters
	// External is the pieces of other files that make up the cells.
	External []Segment
	// Virtual is the parts that are other datasets'. The rest has the fill value.
	Virtual []Mapping
}

// A Segment is bytes of another file.
type Segment struct {
	File         string
	Offset, Size int64
}

// A Mapping shows the box From of a dataset of the same file, which has that Shape,
// in the box To. The source's path must have no percent sign.
type Mapping struct {
	Source   string
	Shape    []int
	From, To partition.Box
}

// A Scale makes the dataset at Path a dimension scale.
type Scale struct {
	Path, Label string
	Users       []Use
}

// A Use is an axis of a dataset.
type Use struct {
	Dataset string
	Axis    int
}
