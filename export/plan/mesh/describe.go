package mesh

import (
	"context"

	"github.com/sheaf/sheaf/reader"
)

// A Description is what the attributes of an output say of one step.
type Description struct {
	Meshes []Mesh
	// Claimed has the names of the variables that the description accounts for, besides those to
	// which its meshes refer. Such a variable is neither shown as an image nor reported as left out.
	Claimed []string
	// LeftOut has the reason, by variable name, why something that is described is in no mesh.
	LeftOut map[string]string
}

// A describer adds to a description the meshes that one convention gives to a step. It adds nothing
// if the output does not follow that convention. It need not check that the lengths of arrays agree.
type describer func(ctx context.Context, in *reader.File, step int, d *Description) error

// describers has one for each convention.
var describers = []describer{}

// Describe returns the meshes that an output's attributes give to a step.
func Describe(ctx context.Context, in *reader.File, step int) (*Description, error) {
	d := &Description{LeftOut: map[string]string{}}
	for _, describe := range describers {
		if err := describe(ctx, in, step, d); err != nil {
			return nil, err
		}
	}
	return d, nil
}
