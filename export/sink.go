package export

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
)

// The groups that the HDF5 sink adds. Stored files depend on these names.
const (
	ranksGroup = "/" + plan.Reserved + "ranks"
	linksGroup = "/" + plan.Reserved + "links"
)

// A sink writes a plan as an HDF5 file, which is also how netCDF-4 is stored.
type sink struct {
	*plan.Plan
	progress *progress
	// hardLinks is nil unless the export is a link.
	hardLinks *hardLinks

	out        *hdf5.File
	store      store
	sparse     map[string]*sparseLayout // by the array's path
	groups     map[string]bool          // those that the sink has added
	dimensions *plan.Dimensions
	users      map[*plan.Dimension][]hdf5.Use
	buffer     []byte
}

// A store decides how the cells of large arrays get into the file.
type store interface {
	// add creates an array's dataset. It reports false if it does not take the array, which the
	// caller must then write through libhdf5.
	add(ctx context.Context, v *plan.Variable, a *plan.Array) (bool, error)
	// wait returns when the work that add has started is done. It is called before the file is
	// closed, also after a failure.
	wait() error
}

// build writes the whole file through libhdf5, except for the cells of the extents that it returns.
func (s *sink) build(ctx context.Context, path string, opts *Options) (unfilled []extent, err error) {
	total, stored, err := s.measure(ctx)
	if err == nil && opts.Gzip == 0 && !opts.Link {
		err = storage.CheckRoom(path, stored)
	}
	if err != nil {
		return nil, err
	}
	s.progress.start(total)
	if err := s.AvoidDefaultFills(ctx, math.MaxInt64); err != nil {
		return nil, err
	}
	if s.out, err = hdf5.Create(path, hdf5.Style{Virtual: opts.Link, NetCDF: s.NetCDF, TypePrefix: "/" + plan.Reserved}); err != nil {
		return nil, err
	}
	space := &contiguous{out: s.out}
	s.store = newChunker(ctx, s, opts.Gzip, space)
	if opts.Link {
		s.store = &linker{sink: s, copies: s.store}
	}
	// After a failure, the later errors would only repeat the cause.
	err = cmp.Or(s.write(ctx), s.store.wait(), s.out.Close())
	return space.placed, err
}

// measure finds the sparse arrays. It returns how many bytes of arrays there are to write, and the room that they need.
func (s *sink) measure(ctx context.Context) (total, stored int64, err error) {
	s.sparse = map[string]*sparseLayout{}
	for i := 0; i < len(s.Variables) && err == nil; i++ {
		err = s.Variables[i].Arrays(ctx, func(a *plan.Array) error {
			layout, err := layOutSparse(ctx, s.Source, a)
			room := a.Bytes()
			if layout != nil {
				s.sparse[a.Path], room = layout, layout.stored
			}
			total, stored = min(total, 1<<62-1)+s.bytesOf(a), min(stored, 1<<62-1)+room
			return err
		})
	}
	return total, stored, err
}

// bytesOf returns what an array counts for in the progress.
func (s *sink) bytesOf(a *plan.Array) int64 {
	if layout := s.sparse[a.Path]; layout != nil {
		return layout.written
	}
	return a.Bytes()
}

func (s *sink) write(ctx context.Context) error {
	s.groups = map[string]bool{"": true}
	s.dimensions, s.users = s.NewDimensions(), map[*plan.Dimension][]hdf5.Use{}
	if err := s.dimensions.Walk(ctx, nil, func(o *plan.Object) error { return s.writeObject(ctx, o) }); err != nil {
		return err
	}
	return s.writeScales(ctx)
}

func (s *sink) writeObject(ctx context.Context, o *plan.Object) (err error) {
	s.attach(o.Path, o.Dimensions)
	switch {
	case o.Path == "/":
	case o.Group:
		err = s.out.CreateGroup(o.Path)
	case o.Values != nil:
		values := reflect.ValueOf(o.Values)
		shape := []int{values.Len()}
		err = writeDataset(s.out, o.Path, shape, reflect.Zero(values.Type().Elem()).Interface(), func(d *hdf5.Dataset) error {
			return d.WriteValues(partition.Whole(shape), o.Values)
		})
	case o.Variable.Kind() == bpindex.Scalar:
		err = s.writeScalar(ctx, o.Variable, o.Array)
	default:
		err = s.writeArray(ctx, o.Variable, o.Array)
	}
	for i := 0; i < len(o.Attributes) && err == nil; i++ {
		err = cmp.Or(context.Cause(ctx), s.out.SetAttribute(o.Path, o.Attributes[i].Key, o.Attributes[i].Value))
	}
	return err
}

// smallArray is the size up to which an array gains nothing from a store.
const smallArray = 2 << 10

func (s *sink) writeArray(ctx context.Context, v *plan.Variable, a *plan.Array) error {
	if a.Bytes() > smallArray {
		if stored, err := s.store.add(ctx, v, a); stored || err != nil {
			return err
		}
	}
	return writeDataset(s.out, a.Path, a.Shape(), fillOf(v, a), func(d *hdf5.Dataset) error {
		for row := range a.Steps {
			for slab := range a.Slabs() {
				s.buffer = resize(s.buffer, slab.Cells()*a.Cell)
				if err := a.Read(ctx, s.Source, s.buffer, row, slab); err != nil {
					return err
				}
				if err := d.Write(a.Within(row, slab), s.buffer); err != nil {
					return err
				}
				s.progress.add(int64(len(s.buffer)))
			}
		}
		return nil
	})
}

// fillOf returns what the cells of a dataset that are not stored read as.
func fillOf(v *plan.Variable, a *plan.Array) any {
	if a.Padding != nil {
		return v.Type().Decode(a.Padding)
	}
	return v.Fill()
}

// makeGroups makes one of the sink's own groups and those above it, where they are missing.
func (s *sink) makeGroups(group string) error {
	if s.groups[group] {
		return nil
	}
	if err := s.makeGroups(plan.Parent(group)); err != nil {
		return err
	}
	s.groups[group] = true
	return s.out.CreateGroup(group)
}

// createDataset creates a dataset whose storage needs no cells to be written.
func (s *sink) createDataset(at string, shape []int, fill any, storage hdf5.Storage) error {
	d, err := s.out.CreateDataset(at, shape, fill, storage)
	if err != nil {
		return err
	}
	return d.Close()
}

// writeDataset creates a dataset with fill's type, and closes it after write.
func writeDataset(out *hdf5.File, at string, shape []int, fill any, write func(*hdf5.Dataset) error) error {
	d, err := out.CreateDataset(at, shape, fill, hdf5.Storage{})
	if err != nil {
		return err
	}
	return cmp.Or(write(d), d.Close())
}

// resize returns a buffer of n bytes, in the memory of b if that is enough.
func resize(b []byte, n int) []byte { return slices.Grow(b[:0], n)[:n] }

// noValues, followed by a length in ten columns, is the label by which netCDF
// recognises a scale that only stands for a dimension.
const noValues = "This is a netCDF dimension but not a netCDF variable."

// attach notes which dimensions a dataset has, for writeScales.
func (s *sink) attach(dataset string, axes []*plan.Dimension) {
	for axis, d := range axes {
		if d.Path != dataset {
			s.users[d] = append(s.users[d], hdf5.Use{Dataset: dataset, Axis: axis})
		}
	}
}

// writeScales stores each dimension as a dimension scale. Only those without values still lack their datasets.
func (s *sink) writeScales(ctx context.Context) error {
	scales := make([]hdf5.Scale, len(s.dimensions.All))
	for i, d := range s.dimensions.All {
		scales[i] = hdf5.Scale{Path: d.Path, Label: "step", Users: s.users[d]}
		if d.Coordinate == nil && d.Steps == nil {
			scales[i].Label = fmt.Sprintf("%s%10d", noValues, d.Length)
			if err := cmp.Or(context.Cause(ctx), s.createDataset(d.Path, []int{d.Length}, int8(0), hdf5.Storage{Blank: true})); err != nil {
				return err
			}
		} else if s.NetCDF {
			scales[i].Label = plan.Base(d.Path)
		}
	}
	return s.out.MakeScales(ctx, scales)
}
