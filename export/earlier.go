package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/stamp"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// checkEarlier returns nil if the existing file target is an export of in. The file's stamp
// decides that. A file without a stamp must hold only in's variables, with the same values.
func checkEarlier(ctx context.Context, fsys storage.FS, in *reader.File, source, target string, netCDF bool) error {
	var why error
	if s, stamped := stamp.Read(fsys, target); !stamped {
		why = compare(ctx, in, target, netCDF)
	} else if !s.IsFrom(fsys, source, in.OutputID()) {
		why = errors.New("it was made from another")
	}
	if why == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%s is not an earlier export of this output (%v)%.0w", target, why, fs.ErrExist)
}

// A comparison checks that an HDF5 file equals the export of the first steps of an output.
type comparison struct {
	*plan.Plan
	// plain is the plan before FindCoordinates, in which every variable has its steps and its own shapes.
	plain  *plan.Plan
	old    *hdf5.File
	buffer []byte
	// known has the paths of the output's variables, and says which of them the file has.
	known map[string]bool
	// steps is one more than the last step that the file names.
	steps int
}

func compare(ctx context.Context, in *reader.File, target string, netCDF bool) error {
	old, err := hdf5.Open(target)
	if err != nil {
		return errors.New("it cannot be read as HDF5")
	}
	defer old.Close()
	c := &comparison{old: old, known: map[string]bool{}}
	if c.Plan, err = plan.New(in, plan.Options{NetCDF: netCDF}); err != nil {
		return err
	}
	for _, v := range c.Variables {
		c.known[v.Path] = false
	}
	if err := c.scan("/"); err != nil {
		return err
	}
	opts := plan.Options{NetCDF: netCDF}
	if c.steps > in.Steps() {
		return fmt.Errorf("it has %d steps, and the output has %d", c.steps, in.Steps())
	} else if c.steps > 0 {
		opts.Steps = fmt.Sprint(":", c.steps)
	}
	if c.plain, err = plan.New(in, opts); err != nil {
		return err
	}
	if c.Plan, err = plan.New(in, opts); err != nil {
		return err
	}
	if err := c.FindCoordinates(ctx); err != nil {
		return err
	}
	return c.compareVariables(ctx)
}

// scan notes the variables and steps below a group, and reports any other dataset.
func (c *comparison) scan(group string) error {
	entries, err := c.old.List(group)
	for i := 0; i < len(entries) && err == nil; i++ {
		at := path.Join(group, entries[i].Name)
		_, isVariable := c.known[at]
		switch {
		case isVariable:
			c.known[at] = true
			c.noteSteps(at)
		case at == ranksGroup, at == linksGroup, !entries[i].Array && strings.HasPrefix(at, "/"+plan.Reserved+"complex"):
		case entries[i].Group:
			err = c.scan(at)
		case c.noteSteps(at): // the times of a variable that is written less often
		case group == "/" && c.attribute(at, "CLASS") == "DIMENSION_SCALE":
			err = c.scanScale(at)
		default:
			err = fmt.Errorf("the output has no %s", at[1:])
		}
	}
	return err
}

// noteSteps reports whether a dataset is a coordinate of times, and if so counts its steps.
func (c *comparison) noteSteps(at string) bool {
	switch steps := c.attribute(at, plan.StepsAttribute).(type) {
	case int64:
		c.steps = max(c.steps, int(steps)+1)
	case []int64:
		c.steps = max(c.steps, int(slices.Max(append(steps, -1)))+1)
	default:
		return false
	}
	return true
}

// scanScale checks a scale that the layout has added. If it has values, they are step numbers.
func (c *comparison) scanScale(at string) error {
	if label, _ := c.attribute(at, "NAME").(string); strings.HasPrefix(label, noValues) {
		return nil
	}
	shape, err := c.shapeOf(at)
	if err != nil || len(shape) != 1 || shape[0] == 0 {
		return err
	}
	last := make([]int64, 1)
	err = c.old.Read(at, partition.Box{Start: []int{shape[0] - 1}, Count: []int{1}}, last)
	c.steps = max(c.steps, int(last[0])+1)
	return err
}

func (c *comparison) compareVariables(ctx context.Context) error {
	compared := 0
	for _, v := range c.Variables {
		if !c.known[v.Path] {
			continue
		}
		if err := c.inAnyForm(ctx, v); err != nil {
			return fmt.Errorf("%s: %w", v.Name(), err)
		}
		c.known[v.Path] = false
		compared++
	}
	for at, left := range c.known {
		if left {
			return fmt.Errorf("those steps of the output have no %s", at[1:])
		}
	}
	if compared == 0 && !c.old.Has(plan.StepsScale) {
		return errors.New("it has none of the variables")
	}
	return nil
}

var errDiffers = errors.New("the values differ")

// inAnyForm compares a variable in each form that the file may have it in. Whether netCDF gives
// it a step axis depends on steps that the output may have got only after the export.
func (c *comparison) inAnyForm(ctx context.Context, v *plan.Variable) error {
	err := c.variable(ctx, v, v.Path)
	plain := c.plain.Chosen(v.TreeName)
	if err == nil || !c.NetCDF || plain == nil {
		return err
	}
	if c.variable(ctx, plain, v.Path) == nil {
		return nil
	}
	if len(plain.ChosenSteps) == 1 && plain.Kind() == bpindex.Global {
		plain.Timeless = true
		return c.variable(ctx, plain, v.Path)
	}
	return err
}

func (c *comparison) variable(ctx context.Context, v *plan.Variable, at string) error {
	if v.Kind() == bpindex.Scalar {
		return c.scalar(ctx, v, at)
	}
	return v.Arrays(ctx, func(a *plan.Array) error {
		// The array's shape may have begun to change only after these steps.
		if v.Kind() == bpindex.Global && !v.Stacked() && c.attribute(at, plan.KindAttribute) == nil {
			return c.array(ctx, v, a, at, slices.Index(v.ChosenSteps, a.Steps[0]))
		}
		return c.array(ctx, v, a, a.Path, -1)
	})
}

// array compares a with the dataset at a path or, if only is not negative, with that row of it.
func (c *comparison) array(ctx context.Context, v *plan.Variable, a *plan.Array, at string, only int) error {
	want, stacked := a.Shape(), *a
	if only >= 0 {
		stacked.Stacked = true
		want = stacked.WithStep(len(v.ChosenSteps), a.Box.Count)
	}
	if shape, err := c.shapeOf(at); err != nil || !slices.Equal(shape, want) {
		return cmp.Or(err, errDiffers)
	}
	for row := range a.Steps {
		// Of a step that is mostly unwritten, only the written cells are compared.
		regions, _, err := a.Regions(c.Source, row)
		if err != nil {
			return err
		}
		for slab := range a.SlabsOf(regions) {
			c.buffer = resize(c.buffer, slab.Cells()*a.Cell)
			if err := a.Read(ctx, c.Source, c.buffer, row, slab); err != nil {
				return err
			}
			stored, err := c.read(v, at, stacked.Within(max(row, only), slab))
			if err != nil {
				return err
			}
			if !bytes.Equal(stored, c.buffer) {
				return errDiffers
			}
		}
	}
	return nil
}

// read returns the bytes of a box of a dataset that has v's type.
func (c *comparison) read(v *plan.Variable, at string, box partition.Box) ([]byte, error) {
	cells := reflect.MakeSlice(reflect.SliceOf(reflect.TypeOf(v.Fill())), box.Cells(), box.Cells())
	err := c.old.Read(at, box, cells.Interface())
	return unsafe.Slice((*byte)(cells.UnsafePointer()), box.Cells()*v.Type().Size()), err
}

func (c *comparison) scalar(ctx context.Context, v *plan.Variable, at string) error {
	dataset, err := c.old.OpenArray(at)
	if err != nil {
		return err
	}
	defer dataset.Close()
	a := v.Dataset()
	if !slices.Equal(dataset.Shape, a.Shape()) {
		return errDiffers
	}
	for row, step := range a.Steps {
		want, err := v.ScalarAt(step)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		var stored any
		if _, text := want.(string); text {
			var cells []hdf5.Cells
			if cells, err = dataset.Read(row, 1); err == nil {
				stored = string(cells[0].Data)
			}
		} else {
			var cell []byte
			if cell, err = c.read(v, at, a.Within(row, a.Box)); err == nil {
				stored = v.Type().Decode(cell)
			}
		}
		if err != nil || !plan.Identical(stored, want) {
			return cmp.Or(err, errDiffers)
		}
	}
	return nil
}

// attribute returns the value of an attribute of the old file, or nil if it is missing.
func (c *comparison) attribute(at, name string) any {
	value, _ := c.old.AttributeNamed(at, name)
	return value
}

func (c *comparison) shapeOf(at string) ([]int, error) {
	dataset, err := c.old.OpenArray(at)
	if err != nil {
		return nil, err
	}
	return dataset.Shape, dataset.Close()
}
