package export

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// A sink writes a plan as an HDF5 file, which is also how netCDF-4 is stored.
type sink struct {
	*plan.Plan
	progress *progress
	// hardLinks is nil unless the export is a link.
	hardLinks *hardLinks

	out        *hdf5.File
	store      store
	groups     map[string]bool // those that exist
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
	if err := s.FindCoordinates(ctx); err != nil {
		return nil, err
	}
	total, err := s.size(ctx)
	if err == nil && opts.Gzip == 0 && !opts.Link {
		err = storage.CheckRoom(path, total)
	}
	if err != nil {
		return nil, err
	}
	s.progress.start(total)
	if s.out, err = hdf5.Create(path, hdf5.Style{Virtual: opts.Link, NetCDF: s.NetCDF, TypePrefix: "/" + plan.Reserved}); err != nil {
		return nil, err
	}
	space := &contiguous{out: s.out}
	s.store = space
	switch {
	case opts.Gzip > 0:
		s.store = newCompressor(ctx, s, opts.Gzip)
	case opts.Link:
		s.store = &linker{sink: s, contiguous: space}
	}
	// After a failure, the later errors would only repeat the cause.
	err = cmp.Or(s.write(ctx), s.store.wait(), s.out.Close())
	return space.placed, err
}

// size returns how many bytes of arrays there are.
func (s *sink) size(ctx context.Context) (total int64, err error) {
	for i := 0; i < len(s.Variables) && err == nil; i++ {
		err = s.Variables[i].Arrays(ctx, func(a *plan.Array) error {
			total = min(total, 1<<62-1) + a.Bytes()
			return nil
		})
	}
	return total, err
}

func (s *sink) write(ctx context.Context) error {
	s.groups = map[string]bool{"/": true}
	s.dimensions, s.users = s.NewDimensions(), map[*plan.Dimension][]hdf5.Use{}
	for _, v := range s.Variables {
		if err := s.writeVariable(ctx, v); err != nil {
			return err
		}
	}
	for _, a := range s.Attributes() {
		if err := cmp.Or(context.Cause(ctx), s.writeAttribute(a)); err != nil {
			return err
		}
	}
	return cmp.Or(s.writeCaveats(), s.writeScales(ctx))
}

// writeCaveats adds two attributes, if they apply. One lists the steps that were committed without
// some rank, whose cells hold fill values. The other lists what the export lacks.
func (s *sink) writeCaveats() (err error) {
	var partial []int64
	for _, step := range s.Steps {
		if len(s.Source.Missing(step)) > 0 {
			partial = append(partial, int64(step))
		}
	}
	if partial != nil {
		err = s.out.SetAttribute("/", partialAttribute, partial)
	}
	var leftOut []string
	for _, cause := range s.Source.Unreadable() {
		leftOut = append(leftOut, cause.Error())
	}
	if values := s.Superseded(); values != "" {
		leftOut = append(leftOut, values)
	}
	if leftOut != nil {
		err = cmp.Or(err, s.out.SetAttribute("/", leftOutAttribute, storable(leftOut)))
	}
	return err
}

func (s *sink) writeVariable(ctx context.Context, v *plan.Variable) error {
	at := v.Path
	err := cmp.Or(context.Cause(ctx), s.makeGroups(plan.Parent(at)))
	switch {
	case err != nil:
	case v.Kind() == bpindex.Scalar:
		err = s.writeScalar(ctx, v, at)
	case !v.Stacked():
		err = s.makeSteps(v, at)
	}
	if err == nil {
		err = v.Arrays(ctx, func(a *plan.Array) error { return s.writeArray(ctx, v, a) })
	}
	if err == nil && v.ColumnMajor() && v.Kind() != bpindex.Scalar {
		err = s.out.SetAttribute(at, orderAttribute, "column-major")
	}
	if err == nil && (strings.Contains(at, plan.ShortPrefix) || v.TreeName != strings.TrimLeft(v.Name(), "/")) {
		err = s.out.SetAttribute(at, nameAttribute, storable(v.Name()))
	}
	return err
}

// makeSteps makes the group of a variable, and for a local array one for each step.
func (s *sink) makeSteps(v *plan.Variable, at string) error {
	err := cmp.Or(s.out.CreateGroup(at), s.out.SetAttribute(at, kindAttribute, v.Kind().String()))
	for i := 0; i < len(v.ChosenSteps) && err == nil && v.Kind() == bpindex.Local; i++ {
		err = s.out.CreateGroup(plan.Member(at, v.ChosenSteps[i]))
	}
	return err
}

// smallArray is the size up to which an array gains nothing from a store.
const smallArray = 2 << 10

func (s *sink) writeArray(ctx context.Context, v *plan.Variable, a *plan.Array) (err error) {
	stored := false
	if a.Bytes() > smallArray {
		stored, err = s.store.add(ctx, v, a)
	}
	if err == nil && !stored {
		err = s.copyArray(ctx, v, a)
	}
	set := func(name string, value any) {
		if err == nil {
			err = s.out.SetAttribute(a.Path, name, value)
		}
	}
	if a.Block >= 0 {
		set(rankAttribute, int64(a.Rank))
	}
	if v.Cut != nil {
		set(startAttribute, int64s(a.Box.Start))
		set(strideAttribute, int64s(a.Stride))
	}
	// netCDF's readers mask the cells that have this value, so zero must not become it.
	// xarray fails on a complex one.
	if s.NetCDF && v.Real() && !identical(v.Fill(), v.Type().Decode(nil)) {
		set(plan.FillAttribute, v.Fill())
	}
	s.attach(a.Path, s.dimensions.Of(v, a.Stacked, a.Box.Count))
	return err
}

// copyArray writes an array through the library.
func (s *sink) copyArray(ctx context.Context, v *plan.Variable, a *plan.Array) error {
	return writeDataset(s.out, a.Path, a.Shape(), v.Fill(), func(d *hdf5.Dataset) error {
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

func (s *sink) writeAttribute(a plan.Attribute) error {
	switch {
	case a.Owner == nil:
		if err := s.makeGroups(a.Object); err != nil {
			return err
		}
	case s.NetCDF && a.Key == plan.EscapePrefix+plan.FillAttribute && isFill(a.Owner, a.Attribute):
		a.Key = plan.FillAttribute
	}
	return s.out.SetAttribute(a.Object, a.Key, storable(a.Value))
}

// isFill reports whether a writer's own _FillValue is one that netCDF accepts.
func isFill(v *plan.Variable, a reader.Attribute) bool {
	value := reflect.ValueOf(a.Value)
	single := value.Kind() != reflect.Slice || value.Len() == 1
	return v.Stacked() && v.Real() && identical(v.Fill(), v.Type().Decode(nil)) && a.Type == v.Type() && single
}

// makeGroups makes a group and those above it, where they are missing.
func (s *sink) makeGroups(group string) error {
	if group == "" || s.groups[group] {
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

// storable replaces the NUL bytes that a string from ADIOS may have, and HDF5's cannot.
func storable(value any) any {
	switch value := value.(type) {
	case string:
		return strings.ReplaceAll(value, "\x00", "\u2400")
	case []string:
		list := make([]string, len(value))
		for i := range list {
			list[i] = storable(value[i]).(string)
		}
		return list
	}
	return value
}

func int64s(list []int) []int64 {
	wide := make([]int64, len(list))
	for i, n := range list {
		wide[i] = int64(n)
	}
	return wide
}

// resize returns a buffer of n bytes, in the memory of b if that is enough.
func resize(b []byte, n int) []byte { return slices.Grow(b[:0], n)[:n] }

// The groups and attributes that the HDF5 sink adds. Stored files depend on these names.
const (
	ranksGroup = "/" + plan.Reserved + "ranks"
	linksGroup = "/" + plan.Reserved + "links"

	kindAttribute    = plan.Reserved + "kind"
	orderAttribute   = plan.Reserved + "order"
	rankAttribute    = plan.Reserved + "rank"
	startAttribute   = plan.Reserved + "start"
	strideAttribute  = plan.Reserved + "stride"
	stepsAttribute   = plan.Reserved + "steps"
	nameAttribute    = plan.Reserved + "name"
	partialAttribute = plan.Reserved + "partial_steps"
	leftOutAttribute = plan.Reserved + "left_out"
)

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

// writeScales stores each dimension as a dimension scale.
func (s *sink) writeScales(ctx context.Context) error {
	scales := make([]hdf5.Scale, len(s.dimensions.All))
	for i, d := range s.dimensions.All {
		if err := cmp.Or(context.Cause(ctx), s.createScale(d)); err != nil {
			return err
		}
		scales[i] = hdf5.Scale{Path: d.Path, Label: s.label(d), Users: s.users[d]}
	}
	return s.out.MakeScales(ctx, scales)
}

func (s *sink) label(d *plan.Dimension) string {
	switch {
	case d.Coordinate == nil && d.Steps == nil:
		return fmt.Sprintf("%s%10d", noValues, d.Length)
	case s.NetCDF:
		return plan.Base(d.Path)
	}
	return "step"
}

func (s *sink) createScale(d *plan.Dimension) error {
	switch {
	case d.Coordinate != nil && d.Steps != nil:
		return s.out.SetAttribute(d.Path, stepsAttribute, int64s(d.Steps))
	case d.Coordinate != nil:
		return nil
	case d.Steps == nil:
		return s.createDataset(d.Path, []int{d.Length}, int8(0), hdf5.Storage{Blank: true})
	}
	shape := []int{d.Length}
	// Some readers mask cells that equal the fill value, so it must not be a step.
	return writeDataset(s.out, d.Path, shape, int64(-1), func(dataset *hdf5.Dataset) error {
		return dataset.WriteValues(partition.Whole(shape), int64s(d.Steps))
	})
}
