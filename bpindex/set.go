package bpindex

import (
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/partition"
)

// A characteristic set describes one block or attribute in an index:
//
//	u8 number of characteristics | u32 their length | (u8 id, body)...
//
//	array      time, file, entry, payload, dimensions, min, max, and if compressed a transform
//	scalar     time, file, entry, payload, value
//	attribute  time, file, entry, payload, dimensions, value
//
// Complex arrays have no min and max: ADIOS 1 crashes on them.
const (
	idValue      = 0
	idMin        = 1
	idMax        = 2
	idEntry      = 3
	idDimensions = 4 // u8 axes, u16 length, then u64 count, size, start for each
	idPayload    = 6
	idFile       = 7
	idTime       = 8 // the step plus one
	idTransform  = 11

	setHeaderSize = 5
	placeSize     = 5 + 5 + 9 + 9 // time, file, entry and payload
)

// extentSize returns the length of an array's dimensions, min and max.
func extentSize(def *Definition) int {
	size := 4 + 24*def.Dims
	if def.Type.Ordered() {
		size += 2 * (1 + def.Type.Size())
	}
	return size
}

// appendExtent appends an array's dimensions, min and max, and counts them.
func appendExtent(b []byte, t Type, shape []int, block *Block) (_ []byte, characteristics byte) {
	b = appendDimensions(b, shape, block.Box)
	if !t.Ordered() {
		return b, 1
	}
	b = appendBound(append(b, idMin), t, block.Range.min)
	return appendBound(append(b, idMax), t, block.Range.max), 3
}

func appendDimensions(b []byte, shape []int, box partition.Box) []byte {
	b, axes := field.Extend(b, 4+24*len(box.Count))
	le.PutUint32(axes, idDimensions|uint32(len(box.Count))<<8|uint32(24*len(box.Count))<<16)
	axes = axes[4:]
	for d, count := range box.Count {
		one := axes[24*d:][:24]
		le.PutUint64(one, uint64(count))
		le.PutUint64(one[8:], uint64(axis(shape, d)))
		le.PutUint64(one[16:], uint64(axis(box.Start, d)))
	}
	// ADIOS2 takes dimensions that are all zero for those of a scalar, so the first axis gets a mark.
	if onlyZeros(box.Count) && onlyZeros(shape) {
		if len(shape) == 0 {
			le.PutUint64(axes[8:], joinedLength)
		} else {
			le.PutUint64(axes[16:], 1)
		}
	}
	return b
}

// joinedLength is ADIOS's global length for the axis of a joined array. It is the only one that
// ADIOS2 does not adopt as the shape of the local array that the block belongs to.
const joinedLength = math.MaxUint64 - 1

func onlyZeros(list []int) bool {
	return !slices.ContainsFunc(list, func(n int) bool { return n != 0 })
}

// axis returns list[d], or the zero that BP stores where there is no list.
func axis(list []int, d int) int {
	if len(list) == 0 {
		return 0
	}
	return list[d]
}

// beginSet appends a set's header, which endSet completes, and the four
// characteristics that every set has.
func beginSet(b []byte, step int, file uint32, entry, payload int64) []byte {
	b, set := field.Extend(b, setHeaderSize+placeSize)
	place := set[setHeaderSize:][:placeSize]
	place[0], place[5], place[10], place[19] = idTime, idFile, idEntry, idPayload
	le.PutUint32(place[1:], uint32(step+1))
	le.PutUint32(place[6:], file)
	le.PutUint64(place[11:], uint64(entry))
	le.PutUint64(place[20:], uint64(payload))
	return b
}

func endSet(set []byte, characteristics byte) {
	set[0] = characteristics
	le.PutUint32(set[1:], uint32(len(set)-setHeaderSize))
}

// AppendSet appends the set that describes one of v's blocks in the vars index.
func (v *EncodedVariable) AppendSet(b []byte, step int, block *Block) []byte {
	start, more := len(b), byte(1)
	b = beginSet(b, step, block.File, block.Entry, block.Payload)
	if v.Kind == Scalar {
		b = appendValue(append(b, idValue), v.Type, block.Value)
	} else {
		b, more = appendExtent(b, v.Type, v.Shape, block)
	}
	if block.Stored != 0 {
		b, more = appendTransform(b, v, block), more+1
	}
	endSet(b[start:], 4+more)
	return b
}

// GroupSetSize returns the least length of the set that precedes a payload in a process group.
func (d *Definition) GroupSetSize() int {
	if d.Kind == Scalar {
		return setHeaderSize
	}
	return setHeaderSize + extentSize(d) + 3
}

// AppendGroupSet appends that set. An array's is padded to size, by less than [Alignment].
func (v *Variable) AppendGroupSet(b []byte, block *Block, size int) []byte {
	start := len(b)
	b = field.AppendU32(append(b, 0), 0)
	if v.Kind == Scalar {
		return b
	}
	b, characteristics := appendExtent(b, v.Type, v.Shape, block)
	// The padding is written as a value, because that is the only kind that bpdump skips.
	var zeros [Alignment]byte
	b = field.AppendStr(append(b, idValue), zeros[:size-(len(b)-start)-3])
	endSet(b[start:], characteristics+1)
	return b
}

// setSize returns the length of a block's set in the vars index.
func (d *Definition) setSize(block *Block) int {
	const fixed = setHeaderSize + placeSize
	switch {
	case d.Type == String:
		return fixed + 1 + 2 + len(block.Value)
	case d.Kind == Scalar:
		return fixed + 1 + d.Type.Size()
	case block.Stored != 0:
		return fixed + extentSize(d) + d.TransformSize()
	}
	return fixed + extentSize(d)
}

func appendAttributeSet(b []byte, a *Attribute) []byte {
	start := len(b)
	// An attribute belongs to the output, so it claims the first step.
	b = beginSet(b, 0, a.File, a.Entry, a.Payload)
	b = appendDimensions(b, nil, partition.Box{Count: []int{a.Count}})
	b = append(append(b, idValue), a.Data...)
	endSet(b[start:], 6)
	return b
}

// DecodeSets decodes and checks the variable's sets in a step that holds it. BP has no
// field for the rank of a block or for whether it has a NaN, so note supplies those.
func (s *Summary) DecodeSets(step int, sets []byte, note func(block int) (rank int, nan bool)) ([]Block, error) {
	r, d := s.find(step), newDecoder(sets)
	v := Variable{Definition: s.Definition, Shape: r.shape, Blocks: make([]Block, r.each.Blocks)}
	for i := range v.Blocks {
		block, itsStep := d.set(s.Type, false)
		if itsStep != step {
			d.Fail("a block of step %d lies among those of step %d", itsStep, step)
		}
		block.Rank, block.Range.nan = note(i)
		v.Blocks[i] = block
	}
	if err := d.Finish(); err != nil {
		return nil, fmt.Errorf("index: %w", err)
	}
	if err := v.CheckBlocks(); err != nil {
		return nil, field.Damaged("index: %v", err)
	}
	return v.Blocks, nil
}

// set reads one set of an entry of type t, and returns its step.
func (d *decoder) set(t Type, attribute bool) (block Block, step int) {
	characteristics, length := int(d.U8()), int(d.U32())
	rest := len(d.Rest) - length
	for ; characteristics > 0 && d.Err == nil; characteristics-- {
		switch id := d.U8(); {
		case id == idTime:
			step = int(d.U32()) - 1
		case id == idFile:
			block.File = d.U32()
		case id == idEntry:
			block.Entry = int64(d.AtMost(d.Fixed(8), field.MaxOffset))
		case id == idPayload:
			block.Payload = int64(d.AtMost(d.Fixed(8), field.MaxOffset))
		case id == idDimensions:
			block.Box = d.dimensions()
		case id == idMin && t.Ordered():
			block.Range.min = d.Fixed(t.Size())
		case id == idMax && t.Ordered():
			block.Range.max = d.Fixed(t.Size())
		case id == idTransform && !attribute:
			block.Stored = d.transform(t, &block)
		case id == idValue && attribute:
			block.Value = d.attributeValue(t, axis(block.Box.Count, 0))
		case id == idValue:
			block.Value = d.value(t)
			block.Range = t.RangeOfValue(block.Value)
		default:
			d.Fail("the unexpected characteristic %d", id)
		}
	}
	if len(d.Rest) != rest {
		d.Fail("a set that is not the %d bytes it claims", length)
	}
	return block, step
}

func (d *decoder) dimensions() partition.Box {
	axes := d.AtMost(d.Fixed(1), MaxDims)
	d.Take(2)
	box := partition.Box{Start: d.Zeros(axes), Count: d.Zeros(axes)}
	for i := range axes {
		box.Count[i] = d.U64()
		length := d.Fixed(8) // of the shape, which the catalog has too
		box.Start[i] = d.U64()
		if length == 0 && box.Count[i] == 0 {
			box.Start[i] = 0 // without the mark that appendDimensions may have made
		}
	}
	return box
}

// Compression adds one fact to a block: its stored length. In a set it is part of
//
//	u8 11 | u8 5 | "blosc" | u8 type | dimensions | u16 16 | u64 size | u64 stored length
const transformName = "\x05blosc"

// TransformSize returns the bytes that compression adds to the set of a block.
func (d *Definition) TransformSize() int { return 1 + len(transformName) + 1 + 3 + 24*d.Dims + 2 + 16 }

func appendTransform(b []byte, v *EncodedVariable, block *Block) []byte {
	b = append(append(b, idTransform), transformName...)
	start := len(b)
	b = appendDimensions(b, v.Shape, block.Box)
	b[start] = byte(v.Type) // in the place of the dimensions' id
	return field.AppendU64(field.AppendU64(field.AppendU16(b, 16), block.Box.Cells()*v.Type.Size()), block.Stored)
}

// transform returns the stored length of a block whose dimensions have been read.
func (d *decoder) transform(t Type, block *Block) int64 {
	known := string(d.Take(len(transformName))) == transformName && Type(d.U8()) == t && d.dimensions().Equal(block.Box) && d.Fixed(2) == 16
	size, _ := sizeOf(block.Box.Count, t)
	known = known && int64(d.U64()) == size
	stored := int64(d.U64())
	if !known || stored == 0 {
		d.Fail("a block's compression is not described as Sheaf does it")
	}
	return stored
}
