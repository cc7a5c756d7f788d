package bpindex

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// checkGroups checks the process groups of a merged step, and puts them in order.
func (mg *Merger) checkGroups(m *mergedStep) error {
	if mg.nextStep() >= math.MaxInt32 {
		return errors.New("the output has as many steps as BP readers can count")
	}
	if len(m.step.Groups) == 0 {
		return errors.New("no rank wrote a process group")
	}
	// bpdump wants process groups listed in the order in which they lie.
	slices.SortFunc(m.step.Groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Offset, b.Offset))
	})
	return nil
}

// checkVariables checks the variables of a merged step. It reports whether the step is routine,
// which means that the next step can be checked before this one has been added to the catalog.
func (mg *Merger) checkVariables(m *mergedStep, allowOverlap bool) (routine bool, err error) {
	routine = true
	for i := range m.step.Variables {
		v := &m.step.Variables[i]
		known := mg.catalog.Lookup(v.Name, i)
		m.irregular = m.irregular || v.Kind == Joined
		if err := mg.checkVariable(v, &m.step.reader, known, m.firstRanks[i].rank, allowOverlap); err != nil {
			return false, fmt.Errorf("%s: %w", v.Name, err)
		}
		m.sets += v.sets
		routine = routine && known != nil && known.Total().Bytes < mg.MaxEntry/4 && !bringsFirstBlock(v, known)
	}
	return routine, nil
}

// checkVariable checks a merged variable against itself and the earlier steps, and tallies its
// blocks. rank is the lowest that has it.
func (mg *Merger) checkVariable(v *EncodedVariable, r *BlockReader, known *Summary, rank int, allowOverlap bool) error {
	if v.Kind == Joined {
		if err := mg.stack(v, r); err != nil {
			return err
		}
	}
	size := mg.indexes.EntryHeaderSize(v.Name)
	if known != nil {
		if !known.sameForm(&v.Definition) {
			return fmt.Errorf("rank %d has a %v, and earlier steps have a %v", rank, v.Definition, known.Definition)
		}
		if v.Fill != "" && v.Fill != cmp.Or(known.Fill, strings.Repeat("\x00", len(v.Fill))) {
			return fmt.Errorf("the fill value is %v, and earlier steps have %v", v.fill(), known.fill())
		}
		size += known.Total().Bytes
	}
	if err := mg.checkBlocks(v, r, bringsFirstBlock(v, known)); err != nil {
		return err
	}
	if size+v.sets > mg.MaxEntry {
		return fmt.Errorf("its index would pass the %d bytes that BP allows one variable: go on in a new output, or write fewer blocks", mg.MaxEntry)
	}
	if allowOverlap || mg.order.holds() {
		return nil
	}
	return mg.overlaps.check(v, r)
}

// checkBlocks checks and tallies each block, and leaves in mg.order whether they are those of a grid.
// first means that no earlier step has a block of the variable.
func (mg *Merger) checkBlocks(v *EncodedVariable, r *BlockReader, first bool) error {
	mg.order.reset()
	for r.Reset(v); r.Next(); first = false {
		block := &r.Block
		// The size of the shape has been checked, so a plain block inside it needs no more.
		if v.Kind != Global || block.Stored != 0 || !block.Box.Within(v.Shape) {
			if err := v.checkBlock(v.Shape, block); err != nil {
				return fmt.Errorf("%w%s", err, v.orderNote())
			}
		}
		// ADIOS2 takes a variable's kind from its first block, and knows a local array only by a count.
		if first && v.Kind == Local && onlyZeros(block.Box.Count) {
			return fmt.Errorf("the first block of this local array, from rank %d, has the count %v, and ADIOS2 would take that for a scalar in BP3",
				block.Rank, block.Box.Count)
		}
		if v.Kind == Global {
			mg.order.add(&block.Box)
		}
		v.tally(block)
	}
	return r.Err()
}

// bringsFirstBlock reports whether a variable has a block in this step, and in no earlier one.
func bringsFirstBlock(v *EncodedVariable, known *Summary) bool {
	return v.Len() > 0 && (known == nil || known.Total().Blocks == 0)
}

// stack puts a joined variable's blocks one after another along the first axis, and makes it global.
func (mg *Merger) stack(v *EncodedVariable, r *BlockReader) error {
	global := Definition{Type: v.Type, Kind: Global}
	var start [MaxDims]int
	mg.stacked = mg.stacked[:0]
	for r.Reset(v); r.Next(); {
		block := r.Block
		block.Box.Start = start[:v.Dims]
		mg.stacked = appendBlock(mg.stacked, &global, &block)
		start[0] += min(block.Box.Count[0], math.MaxInt-start[0])
	}
	if r.Err() != nil {
		return r.Err()
	}
	v.blocks.pieces, v.blocks.tail = nil, append(v.blocks.tail[:0], mg.stacked...)
	v.Kind, v.Shape[0] = Global, start[0]
	if _, ok := sizeOf(v.Shape, v.Type); !ok {
		return fmt.Errorf("the joined shape %v is too large", v.Shape)
	}
	return nil
}
