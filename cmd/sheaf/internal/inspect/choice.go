package inspect

import (
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// A Request is what was asked for. The zero value takes all of every variable.
type Request struct {
	// Masks are names or shell patterns, or with Regexp, regular expressions.
	Masks  []string
	Regexp bool
	// WithAttributes has the masks take attributes too, and OnlyAttributes nothing else.
	WithAttributes, OnlyAttributes bool

	// Steps goes by the output's numbers.
	Steps *selection.Range
	// Blocks implies ByBlock.
	Blocks *selection.Range
	// Box is the part of each global array, or with ByBlock, of each block.
	Box selection.List
	// KeepScalars takes scalars whole in spite of Box, which otherwise rules them out.
	KeepScalars bool
	// Components lets a mask that matches nothing name a component, such as "position[0]".
	Components bool
	// Spread takes a vector as its components, if it is chosen beside arrays that have fewer axes.
	Spread bool
	// Start and Count take the place of Box, as in bpls. Without ByStep, their first
	// axis runs over the steps that hold a variable, if there are several.
	Start, Count []int

	// ByStep goes through the steps, and in each through the variables.
	ByStep bool
	// ByBlock takes each block on its own, as is always done for local arrays.
	ByBlock bool

	// Remark, if set, is told what is left out, and what a format has no room for.
	Remark func(string)
}

// A Choice is a request as it applies to one output.
type Choice struct {
	Request
	File *reader.File
	// Variables are in the order of the masks, and those of one mask by name.
	Variables []*Variable
	// Attributes have their values in the last step that Steps takes or, without Steps, their last values.
	Attributes []reader.Attribute

	steps         []int              // the numbers that Steps takes
	allAttributes []reader.Attribute // as for Attributes, whatever the masks
}

// A Variable is one that was chosen.
type Variable struct {
	reader.Component
	// Chosen are the steps, in order. There may be none. Variables share the slice. For a constant
	// they are the steps that wrote the values which it has in those of the request.
	Chosen []int
	// shown has, for each of Chosen, the step of the request under which it is listed.
	shown   []int
	choice  *Choice
	several bool // more than one step holds it
	named   bool // a mask took it alone
	extra   bool // see [Choice.markExtras]
}

// Choose applies r to an output. It does not look at the boxes: see [Choice.Check].
func (r Request) Choose(f *reader.File) (*Choice, error) {
	steps, err := r.Steps.Steps(f.Steps())
	if err != nil {
		return nil, err
	}
	r.ByBlock = r.ByBlock || r.Blocks != nil
	c := &Choice{Request: r, File: f, steps: steps}
	if c.allAttributes, err = c.attributeValues(); err != nil {
		return nil, err
	}
	if len(r.Masks) == 0 {
		return c, c.takeAll()
	}
	taken, takenAttributes := map[string]*Variable{}, map[string]bool{}
	for _, mask := range r.Masks {
		variables, attributes, err := c.match(mask)
		if err != nil {
			return nil, err
		}
		applicable, err := c.applicable(variables)
		if len(applicable)+len(attributes) == 0 {
			return nil, err
		}
		for _, v := range applicable {
			if taken[v.Name()] == nil {
				taken[v.Name()], c.Variables = v, append(c.Variables, v)
			}
			if len(variables) == 1 {
				taken[v.Name()].named = true
			}
		}
		for _, a := range attributes {
			if !takenAttributes[a.Name] {
				takenAttributes[a.Name], c.Attributes = true, append(c.Attributes, a)
			}
		}
	}
	return c, c.finish()
}

func (c *Choice) takeAll() (err error) {
	variables, attributes := c.candidates(c.File, c.allAttributes)
	c.Attributes = attributes
	c.Variables, err = c.applicable(wholes(variables))
	// A step may hold nothing, but a block that no variable has is a mistake.
	if len(c.Variables) == 0 && c.Blocks != nil && err != nil {
		return err
	}
	return c.finish()
}

func (c *Choice) finish() error {
	c.markExtras()
	if err := c.narrowSteps(); err != nil || !c.Spread {
		return err
	}
	return c.spread()
}

// applicable leaves out the variables to which the steps, blocks or box cannot
// apply, and returns the reason for the first of those.
func (c *Choice) applicable(variables []reader.Component) (kept []*Variable, reason error) {
	for _, candidate := range variables {
		v := &Variable{Component: candidate, choice: c}
		v.chooseSteps()
		// Most variables have the same steps, and there may be thousands of both.
		if n := len(kept); n > 0 && slices.Equal(v.Chosen, kept[n-1].Chosen) && slices.Equal(v.shown, kept[n-1].shown) {
			v.Chosen, v.shown = kept[n-1].Chosen, kept[n-1].shown
		}
		if err := v.checkApplies(); err == nil {
			kept = append(kept, v)
		} else if reason == nil {
			reason = err
		}
	}
	return kept, reason
}

func (v *Variable) chooseSteps() {
	c, steps := v.choice, slices.Clone(v.Steps())
	v.several = len(steps) > 1
	if !v.Constant() {
		v.Chosen = slices.DeleteFunc(steps, func(step int) bool { return !c.Takes(step) })
		v.shown = v.Chosen
		return
	}
	for _, step := range c.steps {
		written, _ := v.StepFor(step) // a constant has values in every step
		if n := len(v.Chosen); n == 0 || v.Chosen[n-1] != written {
			v.Chosen, v.shown = append(v.Chosen, written), append(v.shown, step)
		} else if written == step {
			v.shown[n-1] = step
		}
	}
}

// spread replaces each vector by its components, as [Request.Spread] says.
func (c *Choice) spread() error {
	fewest := math.MaxInt
	for _, v := range c.Variables {
		if v.Axes() > 0 && !v.extra {
			fewest = min(fewest, v.Axes())
		}
	}
	var all []*Variable
	taken := map[string]bool{}
	for _, v := range c.Variables {
		components, err := v.Spread(fewest)
		if err != nil {
			return err
		}
		for _, component := range components {
			one := *v
			one.Component = component
			if !taken[one.Name()] {
				taken[one.Name()], all = true, append(all, &one)
			}
		}
	}
	c.Variables = all
	return nil
}

func wholes(variables []*reader.Variable) (components []reader.Component) {
	for _, v := range variables {
		components = append(components, reader.Component{Variable: v})
	}
	return components
}

func (v *Variable) checkApplies() error {
	c := v.choice
	switch {
	case len(v.Chosen) == 0 && len(c.steps) == 1:
		return v.errorf(c.steps[0], "%w: it was not written in this step", reader.ErrNotFound)
	case len(v.Chosen) == 0 && len(c.steps) > 1:
		return fmt.Errorf("%s was written in none of the steps %v", v.Name(), c.Steps)
	case c.Box != nil && v.Kind() == bpindex.Scalar && !c.KeepScalars:
		return fmt.Errorf("%s is not a global array, so a box does not apply to it", v.Name())
	case c.Box != nil && v.Kind() == bpindex.Local && !c.ByBlock:
		return fmt.Errorf("%s is not a global array, so a box applies to it only with --block or -D", v.Name())
	case c.Blocks == nil:
		return nil
	}
	var absent error
	for _, step := range v.Chosen {
		blocks, err := v.Blocks(step)
		if err != nil {
			return nil // damage is no reason to pass over it: Check will report it
		}
		if _, absent = v.chosenBlocks(step, len(blocks)); absent == nil {
			break
		}
	}
	return absent
}

// narrowSteps applies the first axis of Start and Count.
func (c *Choice) narrowSteps() error {
	for _, v := range c.Variables {
		if v.stepAxes() == 0 {
			continue
		}
		start, count, ok := c.span(0, len(v.Chosen))
		if !ok {
			return fmt.Errorf("%s: %s lie outside its %s, which are the first axis", v.Name(), c.corner(), text.Counted(len(v.Chosen), "step"))
		}
		v.Chosen, v.shown = v.Chosen[start:][:count], v.shown[start:][:count]
	}
	return nil
}

// Takes reports whether a step is among those of Steps.
func (c *Choice) Takes(step int) bool {
	if c.Steps == nil {
		return true
	}
	_, found := slices.BinarySearch(c.steps, step)
	return found
}

// AllSteps returns the steps that were chosen of any variable, in order.
func (c *Choice) AllSteps() []int {
	return slices.DeleteFunc(slices.Clone(c.steps), func(step int) bool { return !c.holdsAny(step) })
}

// holdsAny reports whether a step was chosen of any variable.
func (c *Choice) holdsAny(step int) bool {
	return slices.ContainsFunc(c.Variables, func(v *Variable) bool {
		_, shown := v.ShownIn(step)
		return shown
	})
}

// ShownIn returns the one of the chosen steps that is listed under a step of the request. That is
// the same step, but for a constant which was written in another.
func (v *Variable) ShownIn(step int) (written int, ok bool) {
	if i, found := slices.BinarySearch(v.shown, step); found {
		return v.Chosen[i], true
	}
	return 0, false
}

// Has reports whether a step is among the chosen ones.
func (v *Variable) Has(step int) bool {
	_, found := slices.BinarySearch(v.Chosen, step)
	return found
}

// FirstStep returns the first chosen step, or if there is none, the variable's first.
func (v *Variable) FirstStep() int {
	if len(v.Chosen) == 0 {
		return v.Steps()[0]
	}
	return v.Chosen[0]
}

func (v *Variable) errorf(step int, format string, args ...any) error {
	return fmt.Errorf("step %d: %s: %w", step, v.Name(), fmt.Errorf(format, args...))
}
