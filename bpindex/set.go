package bpindex

import "github.com/sheaf/sheaf/partition"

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
	if def.Type.ordered() {
		size += 2 * (1 + def.Type.Size())
	}
	return size
}

// appendExtent appends an array's dimensions, min and max, and counts them.
func appendExtent(b []byte, v *Variable, block *Block) (_ []byte, characteristics byte) {
	b = appendDimensions(b, v.Shape, block.Box)
	if !v.Type.ordered() {
		return b, 1
	}
	b = appendBound(append(b, idMin), v.Type, block.Range.min)
	return appendBound(append(b, idMax), v.Type, block.Range.max), 3
}

func appendDimensions(b []byte, shape []int, box partition.Box) []byte {
	b = appendU16(append(b, idDimensions, byte(len(box.Count))), 24*len(box.Count))
	b, axes := extend(b, 24*len(box.Count))
	for d, count := range box.Count {
		one := axes[24*d:][:24]
		le.PutUint64(one, uint64(count))
		le.PutUint64(one[8:], uint64(axis(shape, d)))
		le.PutUint64(one[16:], uint64(axis(box.Start, d)))
	}
	return b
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
	b, set := extend(b, setHeaderSize+placeSize)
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

func appendBlockSet(b []byte, step int, v *Variable, block *Block) []byte {
	start, more := len(b), byte(1)
	b = beginSet(b, step, block.File, block.Entry, block.Payload)
	if v.Kind == Scalar {
		b = appendValue(append(b, idValue), v.Type, block.Value)
	} else {
		b, more = appendExtent(b, v, block)
	}
	if block.Stored != 0 {
		b, more = appendTransform(b, v, block), more+1
	}
	endSet(b[start:], 4+more)
	return b
}

// setsSize returns the length of the sets of all of v's blocks.
func setsSize(v *Variable) int64 {
	each := setHeaderSize + placeSize
	var extra int
	switch {
	case v.Kind != Scalar:
		each += extentSize(&v.Definition)
		for i := range v.Blocks {
			if v.Blocks[i].Stored != 0 {
				extra += transformSize(v.Dims)
			}
		}
	case v.Type == String:
		each += 1 + 2
		for i := range v.Blocks {
			extra += len(v.Blocks[i].Value)
		}
	default:
		each += 1 + v.Type.Size()
	}
	return int64(each*len(v.Blocks) + extra)
}

func appendAttributeSet(b []byte, a *Attribute) []byte {
	start := len(b)
	// An attribute belongs to the output, so it claims the first step.
	b = beginSet(b, 0, a.file, a.entry, a.payload)
	b = appendDimensions(b, nil, partition.Box{Count: []int{a.count}})
	b = append(append(b, idValue), a.value...)
	endSet(b[start:], 6)
	return b
}

// set reads one set of an entry of type t, and returns its step.
func (d *decoder) set(t Type, attribute bool) (block Block, step int) {
	characteristics, length := int(d.u8()), int(d.u32())
	rest := len(d.b) - length
	for ; characteristics > 0 && d.err == nil; characteristics-- {
		switch id := d.u8(); {
		case id == idTime:
			step = int(d.u32()) - 1
		case id == idFile:
			block.File = d.u32()
		case id == idEntry:
			block.Entry = int64(d.atMost(d.fixed(8), maxOffset))
		case id == idPayload:
			block.Payload = int64(d.atMost(d.fixed(8), maxOffset))
		case id == idDimensions:
			block.Box = d.dimensions()
		case id == idMin && t.ordered():
			block.Range.min = d.fixed(t.Size())
		case id == idMax && t.ordered():
			block.Range.max = d.fixed(t.Size())
		case id == idTransform && !attribute:
			block.Stored = d.transform(t, &block)
		case id == idValue && attribute:
			block.Value = d.attributeValue(t, axis(block.Box.Count, 0))
		case id == idValue:
			block.Value = d.value(t)
			block.Range = t.rangeOfValue(block.Value)
		default:
			d.fail("the unexpected characteristic %d", id)
		}
	}
	if len(d.b) != rest {
		d.fail("a set that is not the %d bytes it claims", length)
	}
	return block, step
}

func (d *decoder) dimensions() partition.Box {
	axes := d.atMost(d.fixed(1), MaxDims)
	d.take(2)
	box := partition.Box{Start: d.zeros(axes), Count: d.zeros(axes)}
	for i := range axes {
		box.Count[i] = d.u64()
		d.u64() // the shape, which the table has too
		box.Start[i] = d.u64()
	}
	return box
}
