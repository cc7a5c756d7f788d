package mesh

import (
	"context"
	"errors"
	"iter"
	"slices"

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
	// A few steps at a time bound the memory, as a mesh has a part for each block.
	for some := range slices.Chunk(steps, 256) {
		descriptions, err := describe(ctx, in, some)
		if ctx.Err() != nil || errors.Is(err, reader.ErrDamaged) {
			return nil, errors.Join(err, context.Cause(ctx))
		}
		for i, d := range descriptions {
			used := slices.DeleteFunc(d.Meshes, func(m Mesh) bool { return !m.uses(chosen) })
			for _, m := range used {
				for s := range m.geometrySources() {
					need(s.Variable, s.Step)
				}
			}
			for _, name := range d.Claimed {
				if v, err := in.Variable(name); err == nil && len(used) > 0 && (v.In(some[i]) || v.Constant()) {
					need(v, v.StepNear(some[i]))
				}
			}
		}
	}
	return needs, nil
}

func (m *Mesh) uses(chosen func(*reader.Variable) bool) bool {
	for s := range m.sources() {
		if chosen(s.Variable) {
			return true
		}
	}
	return false
}

func (m *Mesh) geometrySources() iter.Seq[*Source] {
	bare := Mesh{Parts: slices.Clone(m.Parts)}
	for i := range bare.Parts {
		bare.Parts[i].PointData, bare.Parts[i].CellData = nil, nil
	}
	return bare.sources()
}

// PerAxis returns an origin or a spacing for each stored axis, or nil if an attribute's value is none.
func PerAxis(value any, axes int, columnMajor bool) []float64 {
	return perAxis(value, axes, columnMajor)
}
