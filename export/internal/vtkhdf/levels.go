package vtkhdf

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan/mesh"
)

// A hierarchy is the lattices on which the blocks of a refined grid lie in all frames.
type hierarchy struct {
	origin  [3]float64
	spacing [][3]float64 // of each level
}

// findHierarchy returns nil if the blocks do not fit what VTK reads: three axes, one origin, and one spacing for each level.
func (b *block) findHierarchy(ctx context.Context) (*hierarchy, error) {
	h, spacings := &hierarchy{origin: [3]float64{math.Inf(1), math.Inf(1), math.Inf(1)}}, map[int][3]float64{}
	even, err := b.allFit(ctx, func(p mesh.Part) bool {
		if p.Grid == nil || p.Curvilinear() || !inOrder(p.Grid) {
			return false
		}
		var spacing [3]float64
		for i, a := range indexAxes(p.Grid) {
			if a.Positions != nil || a.Spacing <= 0 || a.Points < 2 {
				return false
			}
			spacing[i] = a.Spacing
			if p.Grid.Level == 0 {
				h.origin[i] = min(h.origin[i], a.Origin)
			}
		}
		known, seen := spacings[p.Grid.Level]
		spacings[p.Grid.Level] = spacing
		return !seen || known == spacing
	})
	if !even {
		return nil, err
	}
	for level := range max(1, len(spacings)) {
		spacing, ok := spacings[level]
		if !ok {
			return nil, nil
		}
		h.spacing = append(h.spacing, spacing)
	}
	if aligned, err := b.allFit(ctx, func(p mesh.Part) bool { return h.box(p.Grid) != nil }); !aligned {
		return nil, err
	}
	return h, nil
}

// allFit reports whether all parts of all frames pass a test.
func (b *block) allFit(ctx context.Context, fits func(mesh.Part) bool) (bool, error) {
	for _, m := range b.meshes {
		parts, err := m.AllParts(ctx)
		if err != nil || slices.ContainsFunc(parts, func(p mesh.Part) bool { return !fits(p) }) {
			return false, err
		}
	}
	return true, nil
}

// box returns the first and last cell of a block along x, y and z, or nil if it is off its level's lattice.
func (h *hierarchy) box(g *mesh.Grid) (box []int32) {
	for i, a := range indexAxes(g) {
		at := (a.Origin - h.origin[i]) / a.Spacing
		first := math.Round(at)
		if math.Abs(at-first) > 1e-6 || math.Abs(first)+float64(a.Points) > math.MaxInt32 {
			return nil
		}
		box = append(box, int32(first), int32(first)+int32(a.Points)-2)
	}
	return box
}

// addLevels adds a refined grid as VTK's overlapping AMR.
func (b *block) addLevels(ctx context.Context, h *hierarchy) error {
	fields, err := b.fields(nil)
	b.setType(b.at, "OverlappingAMR")
	b.set(b.at, "Origin", h.origin[:])
	for level, spacing := range h.spacing {
		b.set(fmt.Sprint(b.at, "/Level", level), "Spacing", spacing[:])
	}
	for frame := 0; frame < len(b.meshes) && err == nil; frame++ {
		var parts []mesh.Part
		parts, err = b.meshes[frame].AllParts(ctx)
		for level := 0; level < len(h.spacing) && err == nil; level++ {
			err = b.addLevel(ctx, fields, frame, parts, level)
		}
	}
	return err
}

// addLevel adds the boxes and the fields of one level in a frame.
func (b *block) addLevel(ctx context.Context, fields []*field, frame int, parts []mesh.Part, level int) error {
	name := fmt.Sprint("Level", level)
	boxes := b.dataset(b.at+"/"+name+"/AMRBox", bpindex.Int32, 6)
	first := boxes.rows
	err := b.addFrom(ctx, frame, parts, func(_ context.Context, parts []mesh.Part, into []*dataset) error {
		var corners []int32
		for _, p := range parts {
			if p.Grid.Level == level {
				corners = append(corners, b.levels.box(p.Grid)...)
			}
		}
		addValues(into[0], corners...)
		return nil
	}, boxes)
	if err != nil {
		return err
	}
	b.addStep(name+"/NumberOfAMRBoxes", boxes.rows-first)
	b.addStep(name+"/AMRBoxOffsets", first)
	for _, f := range fields {
		d := b.fieldDataset(b.at+"/"+name, f)
		row, err := b.addField(ctx, d, f, frame, parts, level)
		if err != nil {
			return err
		}
		if boxes.rows-first == 1 {
			// VTK 9.7.0 drops the values of a level's only block if they lie where it has just read.
			clear(d.stored)
		}
		b.addStep(name+"/"+f.offsetsName(), row)
	}
	return nil
}

// hiddenCell is the flag of vtkGhostType for a cell that is not to be shown.
const hiddenCell = 32

// A cellRange is the cells of a grid from first up to end along each of its axes.
type cellRange struct{ first, end [3]int }

// covered returns the cells of a block whose centres lie in blocks of finer levels.
func covered(g *mesh.Grid, parts []mesh.Part) (ranges []cellRange) {
	for i := range parts {
		finer := parts[i].Grid
		if finer == nil || finer.Level <= g.Level || len(finer.Axes) != len(g.Axes) {
			continue
		}
		r, overlaps := cellRange{end: [3]int{1, 1, 1}}, true
		for d := 0; d < len(g.Axes) && overlaps; d++ {
			a, f := g.Axes[d], finer.Axes[d]
			if a.Points == 1 {
				continue
			}
			from, to := (f.Origin-a.Origin)/a.Spacing, (f.Origin+f.Spacing*float64(f.Points-1)-a.Origin)/a.Spacing
			r.first[d], r.end[d] = max(0, int(math.Round(from))), min(a.Cells(), int(math.Round(to)))
			overlaps = r.first[d] < r.end[d] && a.Positions == nil && f.Positions == nil
		}
		if overlaps {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

// hide fills dst with the flags of a block's cells from first on.
func hide(g *mesh.Grid, ranges []cellRange, dst []byte, first int) {
	clear(dst)
	last := len(g.Axes) - 1
	for len(dst) > 0 {
		var index [3]int
		for d, rest := last, first; d >= 0; d-- {
			index[d], rest = rest%g.Axes[d].Cells(), rest/g.Axes[d].Cells()
		}
		n := min(len(dst), g.Axes[last].Cells()-index[last])
		for _, r := range ranges {
			inside := true
			for d := range last {
				inside = inside && index[d] >= r.first[d] && index[d] < r.end[d]
			}
			for i := max(0, r.first[last]-index[last]); inside && i < min(n, r.end[last]-index[last]); i++ {
				dst[i] = hiddenCell
			}
		}
		dst, first = dst[n:], first+n
	}
}
