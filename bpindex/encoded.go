package bpindex

import (
	"bytes"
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

	header []byte // the bytes from which Decode took the above, and the number of blocks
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
	v.cover(block.Range)
	v.sets += int64(v.setSize(block))
}

// cover is tally for a block whose set has been counted.
func (v *EncodedVariable) cover(r Range) {
	if v.tallied > 0 {
		r = v.Type.Union(v.span, r)
	}
	v.span = r
	v.tallied++
}

// tallyAll tallies the blocks, unless that has been done.
func (v *EncodedVariable) tallyAll(r *BlockReader) error {
	if v.tallied == v.Len() {
		return nil
	}
	v.tallied, v.sets = 0, 0
	for r.Reset(v); r.Next(); {
		v.tally(&r.Block)
	}
	return r.Err()
}

// Decode is the inverse of AppendBinary. The step refers to data. It reuses the memory of s,
// whose variables must not have been changed, so once steps are alike it allocates nothing. Damage
// inside a block shows when that is read.
func (s *EncodedStep) Decode(data []byte) error {
	d := newDecoder(data)
	s.Groups = d.appendGroups(s.Groups[:0])
	s.Missing = d.Nums(d.Count(1))
	s.Variables = field.Resize(s.Variables, d.Count(9))
	for i := 0; i < len(s.Variables) && d.Err == nil; i++ {
		v := &s.Variables[i]
		d.variableHeader(v)
		d.blocks(&v.Definition, &v.blocks)
		v.tallied, v.sets = 0, 0
	}
	s.Attributes = d.attributes(s.Attributes)
	d.stored(s.Variables)
	return d.Finish()
}

func (d *decoder) appendGroups(groups []Group) []Group {
	for n := d.Count(3); n > 0; n-- {
		groups = append(groups, Group{Rank: int(d.Num32()), File: d.Num32(), Offset: d.Offset()})
	}
	return groups
}

// variableHeader reads all that precedes a variable's blocks. It passes over what v has from an
// earlier step or rank, which was checked then. Variables mostly come in the same order.
func (d *decoder) variableHeader(v *EncodedVariable) {
	if len(v.header) > 0 && bytes.HasPrefix(d.Rest, v.header) {
		d.Rest = d.Rest[len(v.header):]
		return
	}
	header := d.Rest
	if n := v.definitionSize(); len(v.header) > 0 && bytes.HasPrefix(d.Rest, v.header[:n]) {
		d.Rest = d.Rest[n:]
	} else {
		v.Definition = d.definition()
	}
	v.Shape = d.shape(&v.Definition, v.Shape)
	v.blocks.count = d.Count(5 + v.Dims)
	v.header = v.header[:0]
	if d.Err == nil {
		v.header = append(v.header, header[:len(header)-len(d.Rest)]...)
	}
}

// attributes reads a list of attributes, into the memory of old if that is large enough.
func (d *decoder) attributes(old []Attribute) []Attribute {
	list := field.Resize(old, d.Count(8))
	for i := range list {
		list[i].Name = d.name()
		d.attribute(&list[i])
	}
	return list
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
