package bpcopy

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/export/plan/mesh"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/reader"
)

// A choice is all that a copy will hold. The copy numbers its steps from 0, so its step n is the source's Steps[n].
type choice struct {
	*plan.Plan
	variables []*variable
	// attributes has the values that are set with each step of the copy, and after those the ones for its close.
	attributes map[int][]attribute
	leftOut    []string
	report     func(leftOut string)
}

type variable struct {
	*plan.Variable
	definition bpindex.Definition
	// skipped has, for some steps of the source, how many blocks at their start are not copied.
	skipped map[int]int
	// markers are the values that rounding must keep.
	markers []any
}

// choose applies the options to the source. All ranks get the same result.
func choose(ctx context.Context, in *reader.File, opts *Options) (*choice, error) {
	p, err := plan.New(in, plan.Options{Variables: opts.Variables, Steps: opts.Steps, Box: opts.Box})
	if err != nil {
		return nil, err
	} else if len(p.Steps) == 0 && opts.Steps != "" {
		return nil, fmt.Errorf("the range %s has none of its %d steps", opts.Steps, in.Steps())
	}
	if len(opts.Variables) > 0 || opts.Steps != "" {
		if err := addCompanions(ctx, p); err != nil {
			return nil, err
		}
	}
	if opts.Box != "" {
		if err := mesh.CheckBox(ctx, p); err != nil {
			return nil, err
		}
	}
	if err := p.ApplyBounds(opts.Bounds); err != nil {
		return nil, err
	}
	c := &choice{Plan: p, attributes: map[int][]attribute{}, report: opts.LeftOut}
	if err := errors.Join(in.Stranded(), c.checkUnreadable(opts.Variables)); err != nil {
		return nil, err
	}
	dropped := map[*plan.Variable]bool{}
	for _, v := range p.Variables {
		switch unfit, err := storable(v); {
		case err != nil:
			return nil, err
		case unfit != nil && slices.Contains(opts.Variables, v.Name()):
			return nil, fmt.Errorf("variable %q: %w", v.Name(), unfit)
		case unfit != nil:
			dropped[v] = true
			c.leaveOut(fmt.Sprintf("variable %q: %v", v.Name(), unfit))
		default:
			skipped, err := c.skipLeadingZeros(v)
			if err != nil {
				return nil, err
			}
			c.variables = append(c.variables, &variable{Variable: v, definition: define(v.Variable), skipped: skipped})
		}
	}
	return c, c.chooseAttributes(dropped)
}

// addCompanions chooses what gives the chosen variables their meshes, coordinates and times.
func addCompanions(ctx context.Context, p *plan.Plan) error {
	needs, err := mesh.Needs(ctx, p.Source, p.Steps, func(v *reader.Variable) bool { return p.Describe(v).ChosenSteps != nil })
	if err != nil {
		return err
	}
	for _, v := range p.Source.Variables() {
		if steps := needs[v.Name()]; steps != nil {
			if err := p.Bring(p.Describe(v), steps); err != nil {
				return err
			}
		}
	}
	return p.BringAxes()
}

// checkUnreadable notes what the masks take of that which the source cannot give. Damage is an error.
func (c *choice) checkUnreadable(masks []string) error {
	for _, err := range c.Source.Unreadable() {
		u, _ := errors.AsType[bpindex.Unreadable](err)
		takes := func(mask string) bool { return selection.Glob(mask).Among([]string{u.Name})(u.Name) }
		owned := u.Attribute && c.Chosen(strings.Trim(plan.Parent(u.Name), "/")) != nil
		if len(masks) > 0 && !slices.ContainsFunc(masks, takes) && !owned {
			continue
		} else if errors.Is(err, reader.ErrDamaged) {
			return fmt.Errorf("%w; name the variables that are to be copied without it", err)
		}
		c.leftOut = append(c.leftOut, err.Error())
	}
	return nil
}

func (c *choice) leaveOut(what string) {
	c.leftOut = append(c.leftOut, what)
	if c.report != nil {
		c.report(what)
	}
}

// storable returns why Sheaf's format cannot hold a variable that ADIOS wrote, if it cannot.
func storable(v *plan.Variable) (unfit, err error) {
	if unfit := bpindex.CheckName(v.Name()); unfit != nil || v.Type() != bpindex.String {
		return unfit, nil
	} else if v.Kind() != bpindex.Scalar {
		return errors.New("it is an array of strings"), nil
	}
	for _, step := range v.ChosenSteps {
		blocks, err := v.Blocks(step)
		if err != nil {
			return nil, err
		}
		for _, b := range blocks {
			if unfit := bpindex.CheckText(b.Value.(string)); unfit != nil {
				return fmt.Errorf("its string in step %d %w", step, unfit), nil
			}
		}
	}
	return nil, nil
}

// skipLeadingZeros finds the blocks with a count of only zeros that a local array begins with.
// ADIOS2 would take the copy's variable for a scalar if one of them came first.
func (c *choice) skipLeadingZeros(v *plan.Variable) (skipped map[int]int, err error) {
	if v.Kind() != bpindex.Local {
		return nil, nil
	}
	skipped = map[int]int{}
	for _, step := range v.ChosenSteps {
		blocks, err := v.AllBlocks(step)
		if err != nil {
			return nil, err
		}
		first := slices.IndexFunc(blocks, func(b reader.BlockInfo) bool { return slices.Max(b.Box.Count) > 0 })
		if first < 0 {
			skipped[step] = len(blocks)
			continue
		} else if first > 0 {
			skipped[step] = first
			c.leaveOut(fmt.Sprintf("variable %q: the empty blocks before block %d of step %d, since ADIOS2 would take it for a scalar", v.Name(), first, step))
		}
		break
	}
	return skipped, nil
}

func define(v *reader.Variable) bpindex.Definition {
	def := bpindex.Definition{Name: v.Name(), Type: v.Type(), Kind: v.Kind(), Dims: v.Axes(), ColumnMajor: v.ColumnMajor()}
	if fill := string(encode(v.Fill())); strings.Trim(fill, "\x00") != "" {
		def.Fill = fill
	}
	return def
}

// encode returns a number or a string as it is stored.
func encode(value any) []byte {
	if text, ok := value.(string); ok {
		return []byte(text)
	}
	stored, _ := binary.Append(nil, binary.LittleEndian, value) // a number cannot fail
	return stored
}

// stepOf returns the step of the copy that gets a variable's i-th chosen step. That of a constant or a
// coordinate may not be among the plan's. It then goes to the next step that is, or else to the first.
func (c *choice) stepOf(v *variable, i int) int {
	step, _ := slices.BinarySearch(c.Steps, v.ChosenSteps[i])
	if i == 0 && len(v.ChosenSteps) > 1 && step < len(c.Steps) && v.ChosenSteps[1] <= c.Steps[step] {
		return 0 // the next step has a later value, so this one was chosen for the steps before it
	}
	return step % len(c.Steps)
}

// A part is one variable in one step of the copy. It has the values of the variable's i-th chosen step.
type part struct {
	*variable
	i int
}

// eachStep yields the steps of the copy with their variables. Its cost is that of the
// pairs, however many names the other steps have.
func (c *choice) eachStep() iter.Seq2[int, []part] {
	return func(yield func(int, []part) bool) {
		due := map[int][]part{}
		for _, v := range c.variables {
			first := c.stepOf(v, 0)
			due[first] = append(due[first], part{v, 0})
		}
		for step := range c.Steps {
			parts := due[step]
			delete(due, step)
			for _, p := range parts {
				if p.i++; p.i < len(p.ChosenSteps) {
					next := c.stepOf(p.variable, p.i)
					due[next] = append(due[next], p)
				}
			}
			if !yield(step, parts) {
				return
			}
		}
	}
}
