package mesh

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"github.com/sheaf/sheaf/reader"
)

// A Description is what the attributes of an output say of one step.
type Description struct {
	// Meshes may have several of one name, if their times differ.
	Meshes []Mesh
	// Claimed has the names of the variables that the description accounts for, besides those to
	// which its meshes refer. Such a variable is neither shown as an image nor reported as left out.
	Claimed []string
	// LeftOut has the reason, by variable name, why something that is described is in no mesh.
	LeftOut map[string]string
	// Remarks say what else is ignored.
	Remarks []string

	// misfits says, by variable name, why an array is no field of its group's mesh. It may still be a grid.
	misfits map[string]string
}

// A describer adds to a description the meshes that one convention gives to a step.
// It need not check that the lengths of arrays agree.
type describer func(ctx context.Context, step int, d *Description) error

// conventions each return a describer for an output, or nil if the output does not follow them.
var conventions = []func(in *reader.File) describer{newPlain, newForeign}

// describe returns what the attributes of an output say of some steps.
func describe(ctx context.Context, in *reader.File, steps []int) ([]Description, error) {
	all := make([]Description, len(steps))
	for i := range all {
		all[i].LeftOut, all[i].misfits = map[string]string{}, map[string]string{}
	}
	for _, convention := range conventions {
		add := convention(in)
		for i := 0; i < len(steps) && add != nil; i++ {
			if err := cmp.Or(context.Cause(ctx), add(ctx, steps[i], &all[i])); err != nil {
				return nil, fmt.Errorf("step %d: %w", steps[i], err)
			}
			if i > 0 {
				all[i].share(&all[i-1])
			}
		}
	}
	return all, nil
}

// share saves memory, by referring to the points and cells of an earlier description where they are the same.
func (d *Description) share(earlier *Description) {
	for i := range min(len(d.Meshes), len(earlier.Meshes)) {
		parts, others := d.Meshes[i].Parts, earlier.Meshes[i].Parts
		for j := range min(len(parts), len(others)) {
			if reflect.DeepEqual(parts[j].Points, others[j].Points) {
				parts[j].Points = others[j].Points
			}
			if reflect.DeepEqual(parts[j].Cells, others[j].Cells) {
				parts[j].Cells = others[j].Cells
			}
		}
	}
}
