package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/rounding"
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
	// Unpadded keeps a dataset for each step of an array whose shape changes, also in netCDF.
	Unpadded bool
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
	all    map[string]*Variable       // chosen or not, by tree name
	byName map[string]*Variable       // the chosen ones, by tree name
	cuts   map[string]selection.Range // by the name of the axis
	box    selection.List
	// boxIsForBounds means that no other chosen array has as many axes as the box.
	boxIsForBounds bool
	unpadded       bool
	// unwritten are the names of the wanted variables that no chosen step holds.
	unwritten []string

	lastValues bool // the attributes have their last values, and not those of the last chosen step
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
	// ChosenSteps are the chosen steps that hold it. For a constant they are the steps that hold
	// the values which it has in the chosen ones. A chosen variable has at least one.
	ChosenSteps []int
	// Cut is the part of a global array that is taken, or nil for all of it.
	Cut selection.List
	// AxisNames are what the writer called the axes, or nil.
	AxisNames []string
	// Coordinates are the variables that its attribute "coordinates" names, as in the CF conventions.
	Coordinates []*Variable
	// Bounds is the array that its attribute "bounds" names, or nil.
	Bounds *Variable
	// Bound is how far its values may be rounded, and Rounding, unless it is nil, does that. [Plan.ApplyBounds] sets them.
	Bound    bpindex.Bound
	Rounding *rounding.Rule

	// Coordinate means that it gives the positions along an axis. [Plan.FindCoordinates] sets it.
	Coordinate bool
	// Timeless means that it has the same values in all chosen steps, and that netCDF gets
	// them once, with no step axis. [Plan.FindCoordinates] sets it.
	Timeless bool

	stepName string // what the writer called the axis of the steps, if anything

	isAuxiliary, isBounds bool
	// host is the variable whose axes a coordinate or bounds lie along. hostAxes has the
	// host's axis for each of theirs, but for the last of bounds.
	host     *Variable
	hostAxes []int

	padded bool // its shape changes, and it is one dataset even so
	spare  any  // a value that no cell has, for netCDF's fill value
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
			return nil, fmt.Errorf("step %d: %s: %w: it was not written in this step, but in step %d",
				p.Steps[0], matched[0].Name(), reader.ErrNotFound, matched[0].StepNear(p.Steps[0]))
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

// stepsOf returns the steps that hold the values which a variable has in the chosen steps.
func (p *Plan) stepsOf(v *reader.Variable) []int {
	if v.Constant() {
		return stepsNear(v, p.Steps)
	}
	steps := slices.DeleteFunc(slices.Clone(v.Steps()), func(step int) bool {
		_, chosen := slices.BinarySearch(p.Steps, step)
		return !chosen
	})
	if len(steps) == len(p.Steps) {
		return p.Steps // most variables are in every step, and there may be thousands of both
	}
	return steps
}

// stepsNear returns the results of [reader.Variable.StepNear] for some steps, in order and each once.
func stepsNear(v *reader.Variable, steps []int) (near []int) {
	written := v.Steps()
	for i, step := range written {
		// A write holds until the next one, and the first also holds before it.
		at, _ := slices.BinarySearch(steps, step)
		if i == 0 {
			at = 0
		}
		if at < len(steps) && (i == len(written)-1 || steps[at] < written[i+1]) {
			near = append(near, step)
		}
	}
	return near
}

// New applies the options to an output. It reads no arrays.
func New(in *reader.File, opts Options) (*Plan, error) {
	steps, box, err := opts.ranges()
	if err != nil {
		return nil, err
	}
	p := &Plan{Source: in, NetCDF: opts.NetCDF, unpadded: opts.Unpadded, box: box, byName: map[string]*Variable{}, cuts: map[string]selection.Range{}}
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
	p.describeAll()
	for _, c := range chosen {
		held := p.stepsOf(c)
		if len(held) == 0 {
			p.unwritten = append(p.unwritten, c.Name())
		}
		p.add(p.Describe(c), held)
	}
	for i := 0; i < len(p.Variables); i++ {
		p.addCompanions(p.Variables[i])
	}
	p.sort()
	return p, p.applyBox()
}

// Chosen returns the variable of that tree name, or nil if it is not exported.
func (p *Plan) Chosen(name string) *Variable { return p.byName[name] }

// add chooses a variable in some steps, unless there are none or it is chosen already.
func (p *Plan) add(v *Variable, steps []int) {
	if len(steps) > 0 && p.byName[v.TreeName] == nil {
		v.ChosenSteps = steps
		p.Variables, p.byName[v.TreeName] = append(p.Variables, v), v
	}
}

func (p *Plan) sort() {
	slices.SortFunc(p.Variables, func(a, b *Variable) int { return strings.Compare(a.TreeName, b.TreeName) })
}

// Stacked reports whether a variable is one dataset. Unless it is timeless, its steps lie along the first axis.
func (v *Variable) Stacked() bool {
	return v.Timeless || v.padded || v.Kind() == bpindex.Scalar || v.Kind() == bpindex.Global && !v.ShapeChanges() && v.Axes() < maxAxes
}

// Real reports whether a variable holds numbers that are not complex.
func (v *Variable) Real() bool {
	return v.Type().Size() > 0 && v.Type() != bpindex.Complex64 && v.Type() != bpindex.Complex128
}
