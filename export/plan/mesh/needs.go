package mesh

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/reader"
)

// Needs returns what a copy of some variables in some steps must also have for their meshes to stay whole:
// by the name of a variable, the steps in which its values were written. A description that makes no sense needs nothing.
func Needs(ctx context.Context, in *reader.File, steps []int, chosen func(*reader.Variable) bool) (map[string][]int, error) {
	needs := map[string][]int{}
	need := func(v *reader.Variable, step int) {
		if at, found := slices.BinarySearch(needs[v.Name()], step); !found {
			needs[v.Name()] = slices.Insert(needs[v.Name()], at, step)
		}
	}
	return needs, eachDescription(ctx, in, steps, func(d *Description, step int) error {
		d.needs(in, step, chosen, need)
		return nil
	})
}

// CheckBox returns an error if a plan's box would break a mesh in a copy: one of points or cells, whose arrays
// refer to each other's rows, or a curvilinear grid of which it cuts only some arrays.
func CheckBox(ctx context.Context, p *plan.Plan) error {
	return eachDescription(ctx, p.Source, p.Steps, func(d *Description, _ int) error {
		for _, m := range d.Meshes {
			var cut, whole string
			for s := range m.sources() {
				if v := p.Describe(s.Variable); v.ChosenSteps != nil && v.Cut != nil {
					cut = v.Name()
				} else if v.ChosenSteps != nil {
					whole = v.Name()
				}
			}
			if cut != "" && m.Parts[0].Grid == nil {
				return fmt.Errorf("a box cannot cut %q, which belongs to particles or an unstructured mesh: leave out the box, or name other variables", cut)
			} else if cut != "" && whole != "" && m.Parts[0].Curvilinear() {
				return fmt.Errorf("the box cuts %q but not %q, which belongs to the same grid", cut, whole)
			}
		}
		return nil
	})
}

// eachDescription visits the steps whose description makes sense.
func eachDescription(ctx context.Context, in *reader.File, steps []int, visit func(d *Description, step int) error) error {
	describers := newDescribers(in)
	for _, step := range steps {
		d, err := describers.describe(ctx, step)
		if ctx.Err() != nil || errors.Is(err, reader.ErrDamaged) {
			return errors.Join(err, context.Cause(ctx))
		}
		if err != nil {
			continue
		}
		if err := visit(&d, step); err != nil {
			return err
		}
	}
	return nil
}

// needs visits the geometry of the meshes that have a chosen variable, and what the description
// needs outside any mesh, such as a count of cells.
func (d *Description) needs(in *reader.File, step int, chosen func(*reader.Variable) bool, need func(*reader.Variable, int)) {
	inMesh, anyUsed := map[string]bool{}, false
	for _, m := range d.Meshes {
		used := false
		for s := range m.sources() {
			inMesh[s.Variable.Name()], used = true, used || chosen(s.Variable)
		}
		if used {
			anyUsed = true
			for s := range m.bare().sources() {
				need(s.Variable, s.Step)
			}
		}
	}
	for _, name := range d.Claimed {
		if v, err := in.Variable(name); err == nil && anyUsed && !inMesh[name] && (v.In(step) || v.Constant()) {
			need(v, v.StepNear(step))
		}
	}
}

// bare returns the mesh with no fields but the flags of its ghosts.
func (m *Mesh) bare() *Mesh {
	bare := &Mesh{Parts: slices.Clone(m.Parts)}
	for i := range bare.Parts {
		for _, fields := range [...]*[]Field{&bare.Parts[i].PointData, &bare.Parts[i].CellData} {
			*fields = slices.DeleteFunc(slices.Clone(*fields), func(f Field) bool { return f.Name != GhostField })
		}
	}
	return bare
}
