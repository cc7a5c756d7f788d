package worker

import (
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/partition"
)

// A Replica is a block of another output, as a reader describes it: its axes are row-major
// whatever order its writer had. It is for Sheaf's own copy, and may change in any release.
type Replica struct {
	bpindex.Definition
	// Shape is that of a global array.
	Shape []int
	// Box has no axes for an array that a step holds without any block. A box without cells is stored as an empty block.
	Box partition.Box
	// Rank is what readers will give as the block's rank. It does not affect the order of the blocks.
	Rank int
	// Missing has the values that mark missing data, which are kept if the block is rounded.
	Missing []any
	// Data holds the elements, or the text of a string.
	Data []byte
	// Read, if set, takes the place of an array's Data, so that a block need not fit in memory. It
	// fills p with whole elements from byte at of the block. It is called from several goroutines
	// until the step is acknowledged, and an error from it ends the writer.
	Read func(p []byte, at int64) error
}

// PutReplica is [Put] or [PutScalar] for a block of another output.
func (s *Step) PutReplica(r Replica) error {
	return s.put(r.Name, func(name string) error {
		isNegative := func(n int) bool { return n < 0 }
		if slices.ContainsFunc(r.Box.Start, isNegative) || slices.ContainsFunc(r.Box.Count, isNegative) {
			return fmt.Errorf("the block %v has a negative start or count", r.Box)
		}
		d := s.w.buffered
		p := native.Payload{Data: r.Data, Origin: &native.Origin{Rank: r.Rank, Read: r.Read}}
		var shape []int
		if r.Kind == bpindex.Scalar {
			p.Data = slices.Clone(r.Data)
		} else {
			p.Box = partition.Box{Start: d.axes(r.Box.Start, r.Dims, false), Count: d.axes(r.Box.Count, r.Dims, false)}
		}
		if r.Kind == bpindex.Global {
			shape = d.axes(r.Shape, r.Dims, false)
		}
		var err error
		if p.Level, p.Rounding, err = s.w.compressionOf(&r.Definition); err != nil {
			return err
		}
		if p.Rounding != nil {
			if err := p.Rounding.Markers().Add(r.Missing); err != nil {
				return err
			}
		}
		if p.Variable, err = d.variable(&s.w.names, r.Definition, shape); err == nil && len(r.Box.Count) == r.Dims {
			s.w.addPayload(&p)
		}
		return err
	})
}

// SetMissing marks the copy of a partial step with the ranks that the original lacks. One rank calls it.
func (s *Step) SetMissing(ranks []int) error {
	err := s.usable()
	if err == nil {
		s.w.buffered.fragment.Missing = slices.Clone(ranks)
	}
	return err
}
