package reader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/spelling"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/partition"
)

// A Variable describes one variable in all its steps.
type Variable struct {
	file    *File
	summary *bpindex.Summary
}

// Name returns the variable's name, as its writer gave it.
func (v *Variable) Name() string { return v.summary.Name }

// Type returns the type of the elements.
func (v *Variable) Type() bpindex.Type { return v.summary.Type }

// Kind returns Scalar, Global or Local. A joined array reads as Global.
func (v *Variable) Kind() bpindex.Kind { return v.summary.Kind }

// Axes returns the number of axes, which is 0 for a scalar.
func (v *Variable) Axes() int { return v.summary.Dims }

// ColumnMajor reports whether the writer's axes were the reverse of those shown.
func (v *Variable) ColumnMajor() bool { return v.summary.ColumnMajor }

// Steps returns the numbers of the steps that hold the variable, in order.
func (v *Variable) Steps() []int { return v.summary.Steps() }

// In reports whether a step holds the variable.
func (v *Variable) In(step int) bool { return v.summary.In(step) }

// Shape returns the shape of a global array in a step that holds it, or nil.
func (v *Variable) Shape(step int) []int { return v.summary.Shape(step) }

// ShapeChanges reports whether the shape differs between steps.
func (v *Variable) ShapeChanges() bool { return v.summary.ShapeChanges() }

// Fill returns the value of cells that nobody wrote.
func (v *Variable) Fill() any { return v.Type().Decode([]byte(v.summary.Fill)) }

// Range returns the least and greatest value written in any step, leaving out
// NaN. They are nil for complex numbers and strings, and if there is no value.
func (v *Variable) Range() (least, greatest any) { return v.summary.Range.Bounds(v.Type()) }

// HasNaN reports whether any value written in any step is NaN.
func (v *Variable) HasNaN() bool { return v.summary.Range.HasNaN() }

// Compressed reports whether Sheaf compressed any block in any step.
func (v *Variable) Compressed() bool { return v.summary.Compressed() }

// TotalBlocks returns the number of blocks in all steps.
func (v *Variable) TotalBlocks() int { return v.summary.Total().Blocks }

// BlockInfo describes one write by one rank.
type BlockInfo struct {
	Rank int
	// Box is where the block lies. That of a local array starts at zero.
	Box partition.Box
	// Min and Max are as for [Variable.Range].
	Min, Max any
	HasNaN   bool
	// Value is that of a scalar or string.
	Value any
	// Stored is the bytes that the block takes if Sheaf compressed it, and otherwise 0.
	Stored int64
}

// Blocks lists the blocks in a step, by rank and then in the order written.
// Empty blocks are left out, so there may be none.
func (v *Variable) Blocks(step int) ([]BlockInfo, error) {
	blocks, err := v.blocks(step)
	if err != nil {
		return nil, err
	}
	return v.describe(blocks), nil
}

// AllBlocks is [Variable.Blocks] with the empty blocks of a local array in their places, which is how ADIOS2
// numbers them. The selector [Block] does not count those.
func (v *Variable) AllBlocks(step int) ([]BlockInfo, error) {
	if v.Kind() != bpindex.Local {
		return v.Blocks(step)
	}
	list, err := v.list(step)
	if err != nil {
		return nil, err
	}
	return v.describe(list.all), nil
}

func (v *Variable) describe(blocks []bpindex.Block) []BlockInfo {
	infos := make([]BlockInfo, len(blocks))
	for i, b := range blocks {
		box := partition.Box{Start: slices.Clone(b.Box.Start), Count: slices.Clone(b.Box.Count)}
		infos[i] = BlockInfo{Rank: b.Rank, Box: box, HasNaN: b.Range.HasNaN(), Stored: b.Stored}
		infos[i].Min, infos[i].Max = b.Range.Bounds(v.Type())
		if v.Kind() == bpindex.Scalar {
			infos[i].Value = v.Type().Decode(b.Value)
		}
	}
	return infos
}

func (v *Variable) blocks(step int) ([]bpindex.Block, error) {
	list, err := v.list(step)
	if err != nil {
		return nil, err
	}
	return list.blocks, nil
}

func (v *Variable) list(step int) (*blockList, error) {
	if !v.In(step) {
		if err := v.file.checkStep(step); err != nil {
			return nil, err
		}
		return nil, v.errorf(step, "%w: it was not written in this step", ErrNotFound)
	}
	list, err := v.file.lists.get(v.file.index, v.summary, step)
	if err != nil {
		return nil, v.errorf(step, "%w", err)
	}
	return list, nil
}

func (f *File) checkStep(step int) error {
	if step < 0 || step >= f.Steps() {
		return fmt.Errorf("%s: step %d %w: the output has %d steps", f.name, step, ErrNotFound, f.Steps())
	}
	return nil
}

func (v *Variable) errorf(step int, format string, args ...any) error {
	return fmt.Errorf("%s: step %d: %s: %w", v.file.name, step, v.Name(), v.file.explain(step, fmt.Errorf(format, args...)))
}

// Members lists what lies directly in a group, which is what a slash in a name
// makes: the variable "fluid/p" is in the group "fluid", and that in the group "".
// Slashes at the ends of a name do not count. Both lists are sorted, and have whole names.
func (f *File) Members(group string) (groups []string, variables []*Variable) {
	prefix := strings.TrimLeft(strings.TrimRight(group, "/")+"/", "/")
	for _, v := range f.Variables() {
		name := spelling.Bare(v.Name())
		rest, inside := strings.CutPrefix(name, prefix)
		// A doubled slash makes no group, since that would be this one again.
		rest = strings.TrimLeft(rest, "/")
		if below, _, deeper := strings.Cut(rest, "/"); inside && deeper {
			groups = append(groups, name[:len(name)-len(rest)]+below)
		} else if inside {
			variables = append(variables, v)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups), variables
}

// suggest returns the end of the message about a name that no variable has.
func (f *File) suggest(name string) string {
	if len(f.index.AttributeSpellings(name)) > 0 {
		return ": that is an attribute"
	}
	var known []string
	for _, v := range f.index.Variables() {
		known = append(known, v.Name)
	}
	return text.Nearest(name, known)
}
