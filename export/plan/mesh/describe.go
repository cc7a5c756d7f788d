package mesh

import (
	"cmp"
	"context"
	"fmt"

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

// describers has one for each convention that an output follows.
type describers []describer

func newDescribers(in *reader.File) (all describers) {
	for _, convention := range conventions {
		if add := convention(in); add != nil {
			all = append(all, add)
		}
	}
	return all
}

// describe returns what the attributes of the output say of a step.
func (all describers) describe(ctx context.Context, step int) (Description, error) {
	d := Description{LeftOut: map[string]string{}, misfits: map[string]string{}}
	for _, add := range all {
		if err := cmp.Or(context.Cause(ctx), add(ctx, step, &d)); err != nil {
			return Description{}, fmt.Errorf("step %d: %w", step, err)
		}
	}
	return d, nil
}
