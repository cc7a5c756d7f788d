package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/reader"
)

// maxAxes is the most axes that an HDF5 dataset can have.
const maxAxes = 32

// Options choose what is exported. The zero value takes everything.
type Options struct {
	// Variables are names or shell patterns.
	Variables []string
	// Steps is an index or a range in NumPy's notation, and Box has one for each axis.
	Steps, Box string
	// NetCDF applies netCDF's rules for names and dimensions instead of HDF5's.
	NetCDF bool
}

// A Plan is what an export takes from an output.
type Plan struct {
	Source *reader.File
	NetCDF bool
	// Steps are the numbers of the chosen steps.
	Steps []int
	// Variables are the chosen variables, sorted by tree name.
	Variables []*Variable

	names  names                      // of all variables, so that a variable's path does not depend on the choice
	byName map[string]*Variable       // by tree name
	cuts   map[string]selection.Range // by the name of the axis
	box    selection.List

	attributes []Attribute
	values     map[string]reader.Attribute // the attributes, by tree name
}

// A Variable is a chosen variable, and the part of it that is exported.
type Variable struct {
	*reader.Variable
	// TreeName is its name without the slashes at the ends, unless only those tell it from another.
	TreeName string
	// Path is where its dataset or group lies.
	Path string
	// ChosenSteps are the chosen steps that hold it. There is at least one.
	ChosenSteps []int
	// Cut is the part of a global array that is taken, or nil for all of it.
	Cut selection.List
	// AxisNames are what the writer called the axes, or nil.
	AxisNames []string
	// Coordinate means that it gives the positions along an axis, and is written only once.
	Coordinate bool

	stepName string // what the writer called the axis of the steps, if anything
}

// Check reports options that are wrong whatever the source.
func (o Options) Check() error {
	_, _, err := o.ranges()
	return err
}

// ranges parses the options that choose steps and cells. steps is nil if all are chosen.
func (o Options) ranges() (steps *selection.Range, box selection.List, err error) {
	if o.Steps != "" {
		steps = new(selection.Range)
		if *steps, err = selection.Parse(o.Steps); err != nil {
			return nil, nil, fmt.Errorf("steps: %w", err)
		}
	}
	if o.Box != "" {
		if box, err = selection.ParseList(o.Box); err != nil {
			return nil, nil, fmt.Errorf("box: %w", err)
		}
	}
	return steps, box, nil
}

// chooseVariables returns the variables that the masks take among all names, or every variable if there is no mask.
// Each mask must take one that is in a chosen step.
func (p *Plan) chooseVariables(masks, all []string, steps *selection.Range) (chosen []*reader.Variable, _ error) {
	if len(masks) == 0 {
		return p.Source.Variables(), nil
	}
	taken := map[string]bool{}
	for _, pattern := range masks {
		takes := selection.Glob(pattern).Among(all)
		matched := slices.DeleteFunc(p.Source.Variables(), func(v *reader.Variable) bool { return !takes(v.Name()) })
		switch written := slices.ContainsFunc(matched, func(v *reader.Variable) bool { return len(p.stepsOf(v)) > 0 }); {
		case len(matched) == 0:
			_, err := p.Source.Variable(pattern) // its error offers the nearest name
			return nil, err
		case !written && len(p.Steps) == 1:
			return nil, fmt.Errorf("step %d: %s: %w: it was not written in this step", p.Steps[0], matched[0].Name(), reader.ErrNotFound)
		case !written && len(p.Steps) > 1:
			return nil, fmt.Errorf("%s was written in none of the steps %v", matched[0].Name(), steps)
		}
		for _, v := range matched {
			if !taken[v.Name()] {
				taken[v.Name()] = true
				chosen = append(chosen, v)
			}
		}
	}
	return chosen, nil
}

// stepsOf returns the chosen steps that hold a variable.
func (p *Plan) stepsOf(v *reader.Variable) []int {
	steps := slices.DeleteFunc(slices.Clone(v.Steps()), func(step int) bool {
		_, chosen := slices.BinarySearch(p.Steps, step)
		return !chosen
	})
	if len(steps) == len(p.Steps) {
		return p.Steps // most variables are in every step, and there may be thousands of both
	}
	return steps
}

// New applies the options to an output. It reads no arrays.
func New(in *reader.File, opts Options) (*Plan, error) {
	steps, box, err := opts.ranges()
	if err != nil {
		return nil, err
	}
	p := &Plan{Source: in, NetCDF: opts.NetCDF, box: box, byName: map[string]*Variable{}, cuts: map[string]selection.Range{}}
	var all []string
	for _, v := range in.Variables() {
		all = append(all, v.Name())
	}
	leftOut := selection.LeftOut(in.Unreadable(), false)
	p.names = newNames(all, leftOut, opts.NetCDF)
	if p.Steps, err = steps.Steps(in.Steps()); err != nil {
		return nil, err
	}
	chosen, err := p.chooseVariables(opts.Variables, append(all, leftOut...), steps)
	if err != nil {
		return nil, err
	}
	if err := p.takeAttributes(steps == nil); err != nil {
		return nil, err
	}
	fits := box == nil
	for _, c := range chosen {
		v := p.describe(c, p.stepsOf(c))
		if len(v.ChosenSteps) == 0 {
			continue
		}
		p.add(v)
		if v.Kind() == bpindex.Global && v.Axes() == len(box) {
			fits = true
			for d, name := range v.AxisNames {
				if other, cut := p.cuts[name]; cut && other.String() != box[d].String() {
					return nil, fmt.Errorf("the box would cut the axis %s to %v in %s, and to %v in another array: export them one at a time", name, box[d], v.Name(), other)
				}
				p.cuts[name] = box[d]
			}
		}
	}
	if !fits {
		return nil, fmt.Errorf("the box %v has %d axes, and no global array that is exported has as many", box, len(box))
	}
	for _, v := range p.Variables {
		if err := p.narrow(v); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Chosen returns the variable of that tree name, or nil if it is not exported.
func (p *Plan) Chosen(name string) *Variable { return p.byName[name] }

func (p *Plan) add(v *Variable) {
	at, _ := slices.BinarySearchFunc(p.Variables, v.TreeName, func(v *Variable, name string) int { return strings.Compare(v.TreeName, name) })
	p.Variables, p.byName[v.TreeName] = slices.Insert(p.Variables, at, v), v
}

// axisAttributes are those in which a writer may name a variable's axes.
var axisAttributes = []string{"dimensions", "dims", "_ARRAY_DIMENSIONS"}

// describe reads the names of a variable's axes from its attributes.
func (p *Plan) describe(source *reader.Variable, steps []int) *Variable {
	treeName, _ := p.names.treeNames.Exact(source.Name())
	v := &Variable{Variable: source, TreeName: treeName, Path: p.names.variable(treeName), ChosenSteps: steps}
	for _, key := range axisAttributes {
		names, _ := p.attribute(v, key).([]string)
		if text, ok := p.attribute(v, key).(string); ok {
			names = strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,()[]", r) })
		}
		names = slices.Clone(names)
		if v.ColumnMajor() {
			slices.Reverse(names)
		}
		distinct := len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
		if !distinct || slices.ContainsFunc(names, func(name string) bool { return name == "" || strings.Contains(name, "/") }) {
			continue
		}
		switch len(names) {
		case 0:
		case v.Axes() + 1:
			v.stepName, v.AxisNames = names[0], names[1:]
			return v
		case v.Axes():
			v.AxisNames = names
			return v
		}
	}
	return v
}

// narrow applies the box to a global array that has as many axes. Any other global array is cut
// along the named axes that it shares with such an array, so that coordinates still fit their fields.
func (p *Plan) narrow(v *Variable) error {
	names := v.AxisNames
	if names == nil && v.Axes() == 1 {
		names = []string{Base(v.TreeName)}
	}
	switch {
	case v.Kind() != bpindex.Global:
	case v.Axes() == len(p.box):
		v.Cut = p.box
	case slices.ContainsFunc(names, func(name string) bool { return p.cuts[name].Every > 0 }):
		for _, name := range names {
			r := p.cuts[name]
			r.Every = max(1, r.Every)
			v.Cut = append(v.Cut, r)
		}
	}
	for i := 0; v.Cut != nil && i < len(v.ChosenSteps); i++ {
		if _, _, err := v.Cut.Resolve(v.Shape(v.ChosenSteps[i])); err != nil {
			return fmt.Errorf("step %d: %s: %w", v.ChosenSteps[i], v.Name(), err)
		}
	}
	return nil
}

// Stacked reports whether a variable is one dataset, with its steps along the first axis.
func (v *Variable) Stacked() bool {
	return v.Kind() == bpindex.Scalar || v.Kind() == bpindex.Global && !v.ShapeChanges() && v.Axes() < maxAxes
}

// Real reports whether a variable holds numbers that are not complex.
func (v *Variable) Real() bool {
	return v.Type().Size() > 0 && v.Type() != bpindex.Complex64 && v.Type() != bpindex.Complex128
}
