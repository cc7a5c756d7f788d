package bpcopy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/history"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/export/plan/mesh"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/reader"
)

type attribute struct {
	name  string
	value any
}

// A timeline is the values of one attribute in the steps of the copy. The last is that of the close.
type timeline struct {
	name    string
	changes []history.Change
}

// wholeMeshKeys are the attributes that would put cells in the wrong place, or join the wrong points, once a box has cut the arrays.
var wholeMeshKeys = []string{"vtk.xml", "Fides_Data_Model", "gridGlobalOffset", "gridSpacing", "mesh_blocks"}

// chooseAttributes gives each step of the copy the values that it has in the source, apart from those of dropped variables.
func (c *choice) chooseAttributes(dropped map[*plan.Variable]bool) error {
	var timelines []*timeline
	var cut bool
	owned := map[*plan.Variable]map[string]*timeline{}
	for _, v := range c.variables {
		owned[v.Variable], cut = map[string]*timeline{}, cut || v.Cut != nil
	}
	lost := func(name string) bool {
		v, err := c.Source.Variable(name)
		return err == nil && owned[c.Describe(v)] == nil
	}
	for _, a := range c.Attributes() {
		t := &timeline{a.Name, append(history.Of(c.Source, a.Name, c.Steps), history.Change{From: len(c.Steps), Value: a.Value})}
		if bpindex.StatesError(a.Name) {
			t.changes = []history.Change{{Value: a.Value}} // it is the whole error, and holds for all steps
		}
		for i := range t.changes {
			t.changes[i].Value = mesh.WithoutFields(a.Name, t.changes[i].Value, lost)
		}
		unfit := t.check()
		if cut && slices.Contains(wholeMeshKeys, plan.Base(a.Name)) {
			unfit = errors.New("it describes the mesh of the whole arrays, which the box cuts")
		}
		if unfit != nil {
			c.leaveOut(fmt.Sprintf("attribute %q: %v", a.Name, unfit))
		} else if !dropped[a.Owner] {
			timelines = append(timelines, t)
			if a.Owner != nil {
				owned[a.Owner][a.Key] = t
			}
		}
	}
	inferred := c.inferConstants()
	for _, v := range c.variables {
		placed, err := c.keepPositions(v, owned[v.Variable])
		if err != nil {
			return err
		}
		timelines = append(timelines, placed...)
		timelines = append(timelines, c.keepConstancy(v, inferred[v.Name()], owned[v.Variable][reader.ConstantAttribute])...)
	}
	for _, t := range timelines {
		for _, change := range t.changes {
			if change.Value != nil {
				c.attributes[change.From] = append(c.attributes[change.From], attribute{t.name, change.Value})
			}
		}
	}
	return nil
}

// check reports an attribute that ADIOS wrote and that Sheaf's format cannot hold.
func (t *timeline) check() error {
	for i, change := range t.changes {
		if change.Value == nil && i > 0 {
			return errors.New("it loses its value in some step")
		} else if _, err := bpindex.NewAttribute(t.name, change.Value); err != nil && change.Value != nil {
			return err
		}
	}
	return nil
}

// inferConstants returns the variables that a reader of the copy takes for constants, if no attribute says otherwise.
func (c *choice) inferConstants() map[string]bool {
	once := map[string]int{}
	for _, v := range c.variables {
		if len(c.Steps) > 1 && len(v.ChosenSteps) == 1 {
			once[v.Name()] = c.stepOf(v, 0)
		}
	}
	_, err := c.Source.Attribute("openPMD")
	return selection.Constants(once, err == nil)
}

// keepConstancy makes a variable say whether it is a constant, if the steps of the copy would make it
// seem otherwise. said is what the copy has for that so far, or nil. It returns any new attribute.
func (c *choice) keepConstancy(v *variable, seems bool, said *timeline) []*timeline {
	if said != nil {
		if constant, ok := reader.SaysConstant(said.changes[len(said.changes)-1].Value); ok {
			seems = constant
		}
	}
	if seems == v.Constant() {
		return nil
	}
	// Only the last value counts, so any that the steps have can stay.
	last := history.Change{From: len(c.Steps), Value: int32(0)}
	if v.Constant() {
		last.Value = int32(1)
	}
	if said != nil {
		said.changes[len(said.changes)-1] = last
		return nil
	}
	return []*timeline{{v.Name() + "/" + reader.ConstantAttribute, []history.Change{last}}}
}

// keepPositions changes the origin and the spacing of an array that is cut, so that its cells stay where they
// were. If it has only one of them, it returns the other. An array that has neither is indexed from 0 again.
func (c *choice) keepPositions(v *variable, own map[string]*timeline) (added []*timeline, err error) {
	given := [2]*timeline{own["origin"], own["spacing"]}
	if v.Cut == nil || given == [2]*timeline{} {
		return nil, nil
	}
	var moved [2][]history.Change
	for step := range len(c.Steps) + 1 {
		origin := mesh.PerAxis(given[0].at(step, 0), v.Axes(), v.ColumnMajor())
		spacing := mesh.PerAxis(given[1].at(step, 1), v.Axes(), v.ColumnMajor())
		if origin == nil || spacing == nil {
			return nil, nil // they mean something else
		}
		after, _ := slices.BinarySearch(v.ChosenSteps, c.Steps[min(step, len(c.Steps)-1)]+1)
		box, stride, err := v.Cut.Resolve(v.Shape(v.ChosenSteps[max(after-1, 0)]))
		if err != nil {
			return nil, err
		}
		for d := range origin {
			origin[d] += float64(spacing[d] * float64(box.Start[d]))
			spacing[d] *= float64(stride[d])
		}
		for i, value := range [...][]float64{origin, spacing} {
			if v.ColumnMajor() {
				slices.Reverse(value)
			}
			if step == 0 || !slices.Equal(value, moved[i][len(moved[i])-1].Value.([]float64)) {
				moved[i] = append(moved[i], history.Change{From: step, Value: value})
			}
		}
	}
	for i, key := range [...]string{"origin", "spacing"} {
		if given[i] == nil {
			added = append(added, &timeline{v.Name() + "/" + key, moved[i]})
		} else {
			given[i].changes = moved[i]
		}
	}
	return added, nil
}

// at returns the value in a step of the copy. A step before the first value has that value, as it has in an export.
func (t *timeline) at(step int, absent float64) any {
	if t == nil {
		return absent
	}
	i, found := slices.BinarySearchFunc(t.changes, step, func(c history.Change, step int) int { return c.From - step })
	if !found {
		i--
	}
	if t.changes[i].Value == nil {
		i++
	}
	return t.changes[i].Value
}
