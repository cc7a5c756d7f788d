package bpindex

import (
	"encoding/binary"
	"slices"

	"github.com/sheaf/sheaf/internal/bp/field"
)

// An EncodedStep is a [Step] whose blocks stay in their compact form. The coordinator works on
// these: a step's record has the very bytes that the ranks sent for their blocks.
type EncodedStep struct {
	Groups     []Group
	Variables  []EncodedVariable
	Attributes []Attribute
	Missing    []int

	reader BlockReader
}

// An EncodedVariable is a [Variable] whose blocks a [BlockReader] decodes.
type EncodedVariable struct {
	Definition
	Shape []int

	blocks blockList
	// The tally of the blocks: how many it covers, their range, and the bytes of their sets.
	tallied int
	span    Range
	sets    int64
}

// Len returns the number of blocks.
func (v *EncodedVariable) Len() int { return v.blocks.count }

// Decode returns the variable with all its blocks. Scalars refer to the step's data.
func (v *EncodedVariable) Decode() (Variable, error) { return v.decode(new(BlockReader)) }

func (v *EncodedVariable) decode(r *BlockReader) (Variable, error) {
	decoded := Variable{Definition: v.Definition, Shape: slices.Clone(v.Shape), Blocks: make([]Block, 0, v.Len())}
	ints := make([]int, 0, 2*v.Dims*v.Len())
	keep := func(list []int) []int {
		ints = append(ints, list...)
		return slices.Clip(ints[len(ints)-len(list):])
	}
	for r.Reset(v); r.Next(); {
		block := r.Block
		if v.Kind != Scalar {
			block.Box.Start, block.Box.Count = keep(block.Box.Start), keep(block.Box.Count)
		}
		decoded.Blocks = append(decoded.Blocks, block)
	}
	return decoded, r.Err()
}

// tally counts the next block in.
func (v *EncodedVariable) tally(block *Block) {
	if v.tallied == 0 {
		v.span, v.sets = block.Range, 0
	} else {
		v.span = v.Type.Union(v.span, block.Range)
	}
	v.sets += int64(v.setSize(block))
	v.tallied++
}

// tallyAll tallies the blocks, unless that has been done.
func (v *EncodedVariable) tallyAll(r *BlockReader) error {
	if v.tallied == v.Len() {
		return nil
	}
	v.tallied = 0
	for r.Reset(v); r.Next(); {
		v.tally(&r.Block)
	}
	return r.Err()
}

// Decode is the inverse of AppendBinary. The step refers to data. It reuses the memory of s, so
// once steps are alike it allocates nothing. Damage inside a block shows when that is read.
func (s *EncodedStep) Decode(data []byte) error {
	d := newDecoder(data)
	s.Groups = field.Resize(s.Groups, d.Count(3))
	for i := range s.Groups {
		s.Groups[i] = Group{Rank: int(d.Num32()), File: d.Num32(), Offset: d.Offset()}
	}
	s.Missing = d.Nums(d.Count(1))
	s.Variables = field.Resize(s.Variables, d.Count(9))
	for i := 0; i < len(s.Variables) && d.Err == nil; i++ {
		v := &s.Variables[i]
		if !d.skipDefinition(&v.Definition) {
			v.Definition = d.definition()
		}
		v.Shape, v.tallied, v.sets = d.shape(&v.Definition, v.Shape), 0, 0
		d.blocks(&v.Definition, &v.blocks)
	}
	s.Attributes = field.Resize(s.Attributes, d.Count(8))
	for i := range s.Attributes {
		s.Attributes[i].Name = d.name()
		d.attribute(&s.Attributes[i])
	}
	d.stored(s.Variables)
	return d.Finish()
}

// stored reads the stored lengths that end a step.
func (d *decoder) stored(variables []EncodedVariable) {
	for next := 0; len(d.Rest) > 0; {
		i := d.Num(len(variables))
		if i < next || i == len(variables) || variables[i].Kind == Scalar {
			d.Fail("stored lengths of variable %d, which is not the next array", i)
			return
		}
		v, lengths := &variables[i], d.Rest
		var total int64
		for range v.Len() {
			total |= d.Offset()
		}
		v.blocks.stored, next = lengths[:len(lengths)-len(d.Rest)], i+1
		if total == 0 {
			d.Fail("%q is listed as compressed, and is not", v.Name)
		}
	}
}

// AppendBinary appends what [Step.AppendBinary] would.
func (s *EncodedStep) AppendBinary(b []byte) ([]byte, error) {
	b = appendStepHeader(b, s.Groups, s.Missing, len(s.Variables))
	for i := range s.Variables {
		v := &s.Variables[i]
		b = v.blocks.appendBlocks(appendVariableHeader(b, &v.Definition, v.Shape, v.Len()))
	}
	b = appendAttributes(b, s.Attributes)
	for i := range s.Variables {
		if stored := s.Variables[i].blocks.stored; len(stored) > 0 {
			b = append(field.AppendNum(b, i), stored...)
		}
	}
	return b, nil
}

// SizeHint returns about how many bytes AppendBinary appends. It is seldom too few.
func (s *EncodedStep) SizeHint() int {
	size := 1<<10 + 2*binary.MaxVarintLen64*len(s.Groups)
	for i := range s.Variables {
		v := &s.Variables[i]
		size += headerSizeHint(&v.Definition) + v.blocks.size()
	}
	return size
}
