package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
)

// An Object is a group or a dataset of the exported file.
type Object struct {
	Path  string
	Group bool
	// Variable is what the object is, or is a part of. It is nil for a plain group, and for a dataset that has Values.
	Variable *Variable
	// Array says where a dataset's cells are in the source. That of a scalar has no axes.
	Array *Array
	// Values is a slice, for a dataset that the plan makes: the numbers or the times of some steps.
	Values     any
	Dimensions []*Dimension
	Attributes []Property
}

// Walk visits the objects of the file, each after its group. The HDF5 sink and the xarray engine both take
// the file from here, so they cannot disagree. It is called after [Plan.FindCoordinates].
//
// If members is not nil, it says whether to visit what is inside a variable that is a group.
func (p *Plan) Walk(ctx context.Context, members func(*Variable) bool, visit func(*Object) error) error {
	return p.NewDimensions().Walk(ctx, members, visit)
}

// Walk is [Plan.Walk] for a sink, which afterwards needs all the dimensions. It is called once.
func (d *Dimensions) Walk(ctx context.Context, members func(*Variable) bool, visit func(*Object) error) error {
	w := &walker{Plan: d.plan, dimensions: d, visited: map[string]bool{"": true}, given: map[string][]Property{}, auxiliary: map[string][]string{}}
	w.visit = func(o *Object) error {
		for i := range o.Attributes {
			o.Attributes[i].Value = Storable(o.Attributes[i].Value)
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		return visit(o)
	}
	groups := w.gather()
	err := w.visit(&Object{Path: "/", Group: true, Attributes: append(w.groupAttributes("/"), w.caveats()...)})
	for i := 0; i < len(w.Variables) && err == nil; i++ {
		v := w.Variables[i]
		err = w.variable(ctx, v, members == nil || v.Stacked() || members(v))
	}
	for i := 0; i < len(groups) && err == nil; i++ {
		err = w.group(groups[i])
	}
	for i := 0; i < len(d.All) && err == nil; i++ {
		err = w.steps(ctx, d.All[i])
	}
	return err
}

// A walker holds the state of one walk.
type walker struct {
	*Plan
	dimensions *Dimensions
	visit      func(*Object) error
	visited    map[string]bool       // the plain groups
	given      map[string][]Property // the writer's attributes, by the path of their object
	auxiliary  map[string][]string   // the names of the CF coordinates and bounds, by the path of their group
}

// gather sorts attributes and coordinates by their places. It returns the groups below the root that have attributes.
func (w *walker) gather() []string {
	groups := map[string]bool{}
	for _, a := range w.Attributes() {
		w.given[a.Object] = append(w.given[a.Object], Property{a.Key, a.Value})
		if a.Owner == nil && a.Object != "/" {
			groups[a.Object] = true
		}
	}
	for _, v := range w.Variables {
		if w.NetCDF && v.Auxiliary() && v.Stacked() && isWord(Base(v.Path)) {
			group := cmp.Or(Parent(v.Path), "/")
			w.auxiliary[group] = append(w.auxiliary[group], Base(v.Path))
		}
	}
	return slices.Sorted(maps.Keys(groups))
}

// group visits a plain group and those above it, unless they have been visited.
func (w *walker) group(path string) error {
	if w.visited[path] {
		return nil
	}
	w.visited[path] = true
	if err := w.group(Parent(path)); err != nil {
		return err
	}
	return w.visit(&Object{Path: path, Group: true, Attributes: w.groupAttributes(path)})
}

func (w *walker) variable(ctx context.Context, v *Variable, members bool) error {
	if err := w.group(Parent(v.Path)); err != nil {
		return err
	}
	if v.Stacked() {
		o := w.dataset(v, v.Dataset())
		o.Attributes = append(o.Attributes, w.variableAttributes(v)...)
		if len(o.Dimensions) > 0 && o.Dimensions[0].Coordinate == v && o.Dimensions[0].Steps != nil {
			o.Attributes = append(o.Attributes, Property{StepsAttribute, int64s(v.ChosenSteps)})
		}
		return w.visit(o)
	}
	attributes := append([]Property{{KindAttribute, v.Kind().String()}}, w.variableAttributes(v)...)
	err := w.visit(&Object{Path: v.Path, Group: true, Variable: v, Attributes: attributes})
	for i := 0; i < len(v.ChosenSteps) && err == nil && members && v.Kind() == bpindex.Local; i++ {
		err = w.visit(&Object{Path: Member(v.Path, v.ChosenSteps[i]), Group: true, Variable: v})
	}
	// Named axes take their names even if their datasets are not visited.
	if err != nil || !members && v.AxisNames == nil && v.host == nil {
		return err
	}
	return v.Arrays(ctx, func(a *Array) error {
		if o := w.dataset(v, a); members {
			return w.visit(o)
		}
		return nil
	})
}

func (w *walker) dataset(v *Variable, a *Array) *Object {
	o := &Object{Path: a.Path, Variable: v, Array: a, Dimensions: w.dimensions.of(v, a.Stacked, a.Box.Count)}
	if a.Block >= 0 {
		o.Attributes = append(o.Attributes, Property{rankAttribute, int64(a.Rank)})
	}
	starts, shapes := a.Box.Start, []int{}
	if slices.ContainsFunc(a.Boxes, func(b partition.Box) bool { return !slices.Equal(b.Start, starts) }) {
		starts = nil
		for _, box := range a.Boxes {
			starts = append(starts, box.Start...)
		}
	}
	if v.Cut != nil {
		o.Attributes = append(o.Attributes, Property{startAttribute, int64s(starts)}, Property{strideAttribute, int64s(a.Stride)})
	}
	if a.Padding != nil {
		for _, box := range a.Boxes {
			shapes = append(shapes, box.Count...)
		}
		o.Attributes = append(o.Attributes, Property{shapesAttribute, int64s(shapes)})
	}
	if w.NetCDF {
		o.Attributes = append(o.Attributes, w.missingAttributes(v)...)
	}
	return o
}

// steps visits the dataset of a dimension of steps, unless a variable is that dataset.
func (w *walker) steps(ctx context.Context, d *Dimension) (err error) {
	if d.Steps == nil || d.Coordinate != nil {
		return nil
	}
	o := &Object{Path: d.Path, Values: int64s(d.Steps), Dimensions: []*Dimension{d}}
	if c := d.Clock; c != nil {
		if o.Values, err = c.scalarsAt(ctx, d.Steps); err != nil {
			return err
		}
		// These name variables that lie along the clock's own dimension.
		own := slices.DeleteFunc(w.writersAttributes(c), func(a Property) bool {
			return a.Key == boundsAttribute || a.Key == coordinatesAttribute || slices.Contains(axisAttributes, a.Key)
		})
		o.Attributes = slices.Concat(w.missingAttributes(c), own, []Property{{StepsAttribute, int64s(d.Steps)}})
	}
	return w.visit(o)
}
