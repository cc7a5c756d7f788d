package native

import (
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
)

// Rewind keeps only the first steps, and the values that attributes got up to then. Nothing is
// written: the head of the next journal segment records it.
func (x *Index) Rewind(steps int) error {
	if steps < 0 || steps > x.Steps() {
		return fmt.Errorf("cannot keep %d steps: it has %d", steps, x.Steps())
	}
	x.rewinding = false
	if steps == x.Steps() {
		return nil
	}
	x.RewindAttributes(steps)
	inBase := min(steps, x.baseSteps())
	kept := x.records[:steps-inBase]
	x.dropped = append(x.dropped, stepRange{inBase, x.baseSteps(), x.records[len(kept):]})
	x.Catalog, x.records, x.cached = bpindex.NewCatalog(x.id.Output), nil, nil
	if x.base != nil {
		var err error
		if x.Catalog, err = x.base.firstSteps(inBase); err != nil {
			return err
		}
	}
	for _, record := range kept {
		step, err := record.Read()
		if err != nil {
			return err
		}
		step.Attributes = nil // the history has them
		if err := x.apply(step, record); err != nil {
			return err
		}
	}
	return nil
}

// Pending reports a job that has opened the output to rewind or replace it, and has
// committed nothing yet. Once it commits, only the first keep of the present steps will stay.
func (x *Index) Pending() (generation uint32, keep int, pending bool) {
	if x.replacement != 0 {
		return x.replacement, 0, true
	}
	return x.id.Generation, x.keep, x.rewinding
}

// ApplyPending carries out a rewind that is pending.
func (x *Index) ApplyPending() error {
	if !x.rewinding {
		return nil
	}
	return x.Rewind(x.keep)
}

// Replacing reports whether the journal says that the output began as a replacement.
func (x *Index) Replacing() bool { return x.replacing }

// A Gap is a part of a data file that holds no step. An End of math.MaxInt64 is the
// end of the file, and the gap of a subfile that has no step left begins at 0.
type Gap struct{ Offset, End int64 }

// Gaps returns where the steps lie that the journal's jobs have rewound, by data file.
// Each gap runs from a dropped process group to the next one that is kept.
func (x *Index) Gaps() (map[uint32][]Gap, error) {
	dropped := map[uint32][]int64{}
	for _, steps := range x.dropped {
		err := x.eachGroup(steps, func(_ int, g bpindex.Group) error {
			dropped[g.File] = append(dropped[g.File], g.Offset)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if len(dropped) == 0 {
		return nil, nil
	}
	kept := map[uint32][]int64{}
	err := x.ProcessGroups(func(g bpindex.ProcessGroup) error {
		if file := uint32(max(g.File, 0)); dropped[file] != nil {
			kept[file] = append(kept[file], g.Offset)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	gaps := map[uint32][]Gap{}
	for file, offsets := range dropped {
		if kept[file] == nil && x.setup.Subfiles {
			gaps[file] = []Gap{{0, math.MaxInt64}}
			continue
		}
		bounds := append(kept[file], math.MaxInt64)
		slices.Sort(bounds)
		slices.Sort(offsets)
		var end int64
		for _, offset := range offsets {
			if offset >= end {
				next, _ := slices.BinarySearch(bounds, offset)
				end = bounds[next]
				gaps[file] = append(gaps[file], Gap{offset, end})
			}
		}
	}
	return gaps, nil
}
