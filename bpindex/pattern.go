package bpindex

import (
	"bytes"
	"slices"

	"github.com/sheaf/sheaf/internal/bp/field"
)

// A pattern is what the fragments of a step have in common with those of a step like it: every
// byte but the process groups, the attributes, and the place and range of each block. Most steps of
// most jobs are like the one before. Fragments that match the pattern of a step which has passed
// its checks pass them too, so they are merged by comparing and copying bytes.
type pattern struct {
	variables []patternVariable
	missing   []int
	// The fragments of all ranks, one after another, are the literal bytes with holes in them.
	literal []byte
	holes   []hole

	allowOverlap, exactNames bool // as the step was checked
	matched                  bool // by any step so far
}

type patternVariable struct {
	EncodedVariable // as merged, without the bytes of its blocks
	known           *Summary
	rangeSize       int // of each block, or the size of a scalar's value
}

// A hole is a block: literal bytes before it, its place, literal bytes for its box, and its range.
type hole struct {
	before   int32
	box      int32
	variable int32 // a position in the merged step, or one of the constants below
}

const (
	endOfVariables = -1 // only the attributes follow the literal bytes
	missingRank    = -2
)

// maxPatternPause is the most steps for which a job whose steps differ is spared the making of a pattern.
const maxPatternPause = 64

// stageLike merges fragments into m, if they match the pattern and leave the step routine.
func (mg *Merger) stageLike(m *mergedStep, fragments [][]byte, allowOverlap bool) bool {
	p := mg.pattern
	if p == nil {
		return false
	}
	if p.allowOverlap == allowOverlap && p.exactNames == mg.ExactNames && p.hasRoom(mg.MaxEntry/4) && p.merge(m, fragments) {
		p.matched = true
		return true
	}
	if p.matched {
		mg.patternPause = 0
	}
	mg.pattern, mg.patternPause = nil, min(2*mg.patternPause+1, maxPatternPause)
	mg.patternDue = mg.nextStep() + mg.patternPause
	return false
}

// learn makes the pattern of a routine step that has passed its checks, if it can have one.
func (mg *Merger) learn(m *mergedStep, fragments [][]byte, allowOverlap bool) {
	if mg.nextStep() < mg.patternDue || m.irregular {
		return
	}
	p := &pattern{missing: slices.Clone(m.step.Missing), allowOverlap: allowOverlap, exactNames: mg.ExactNames}
	for i := range m.step.Variables {
		v := &m.step.Variables[i]
		// The lengths of strings and compressed blocks vary, and large lists of blocks are better not copied.
		if v.Type == String || len(v.blocks.stored) > 0 || len(v.blocks.pieces) > 0 {
			return
		}
		_, rangeSize := v.blockForm()
		kept := EncodedVariable{Definition: v.Definition, Shape: slices.Clone(v.Shape), blocks: blockList{count: v.Len()}, sets: v.sets}
		p.variables = append(p.variables, patternVariable{kept, mg.catalog.Lookup(v.Name, i), rangeSize})
	}
	// Append would grow these in small steps, and a large job would leave five times their size as garbage.
	size, holes := 0, len(fragments)
	for _, data := range fragments {
		size += len(data)
	}
	for i := range p.variables {
		holes += p.variables[i].Len()
	}
	p.literal, p.holes = make([]byte, 0, size), make([]hole, 0, holes)
	for _, data := range fragments {
		if mg.fragment.Decode(data) != nil { // only a missing rank's, since the others have been merged
			p.holes = append(p.holes, hole{variable: missingRank})
			continue
		}
		p.add(&mg.fragment, m.positions)
	}
	mg.pattern = p
}

// add appends the fragment of the next rank.
func (p *pattern) add(fragment *EncodedStep, positions map[string]int) {
	b, r := p.literal, &fragment.reader
	done := len(b)
	b = field.AppendNum(field.AppendNums(field.AppendNum(b, len(fragment.Missing)), fragment.Missing), len(fragment.Variables))
	for i := range fragment.Variables {
		v := &fragment.Variables[i]
		b = appendVariableHeader(b, &v.Definition, v.Shape, v.Len())
		position := positions[v.Name]
		for r.Reset(v); r.Next(); done = len(b) {
			box := len(b)
			b = appendBox(b, v.Kind, &r.Block.Box)
			p.holes = append(p.holes, hole{int32(box - done), int32(len(b) - box), int32(position)})
		}
	}
	p.literal, p.holes = b, append(p.holes, hole{before: int32(len(b) - done), variable: endOfVariables})
}

// hasRoom reports whether one more step leaves the index entry of each variable under limit.
func (p *pattern) hasRoom(limit int64) bool {
	for i := range p.variables {
		if v := &p.variables[i]; v.known.Total().Bytes+v.sets >= limit {
			return false
		}
	}
	return true
}

// prepare makes m a step that has the pattern's variables, and none of their blocks yet.
func (p *pattern) prepare(m *mergedStep) {
	s := &m.step
	if m.pattern != p {
		m.reset()
		for i := range p.variables {
			v := &p.variables[i].EncodedVariable
			m.begin(0, v)
			s.Variables[i].sets = v.sets
			m.sets += v.sets
		}
		m.pattern, s.Missing = p, p.missing
	}
	s.Groups, m.attributes = s.Groups[:0], attributeMerger{}
	for i := range s.Variables {
		v := &s.Variables[i]
		v.blocks.tail, v.tallied = v.blocks.tail[:0], 0
	}
}

// merge makes m the step of the fragments, and reports whether they match. Damage counts as a
// mismatch, so that the ordinary merge, which comes next, can name it.
func (p *pattern) merge(m *mergedStep, fragments [][]byte) bool {
	p.prepare(m)
	literal, holes := p.literal, p.holes
	for rank, data := range fragments {
		if len(holes) == 0 || (data == nil) != (holes[0].variable == missingRank) {
			return false
		}
		if data == nil {
			holes = holes[1:]
			continue
		}
		d := newDecoder(data)
		m.step.Groups = d.appendGroups(m.step.Groups)
		for ; holes[0].variable != endOfVariables; holes = holes[1:] {
			h := holes[0]
			before, box := literal[:h.before], literal[h.before:h.before+h.box]
			literal = literal[h.before+h.box:]
			if !bytes.HasPrefix(d.Rest, before) {
				return false
			}
			block := d.Rest[len(before):]
			length := m.step.Variables[h.variable].takeBlock(block, box, p.variables[h.variable].rangeSize)
			if length == 0 {
				return false
			}
			d.Rest = block[length:]
		}
		if !bytes.Equal(d.Take(int(holes[0].before)), literal[:holes[0].before]) {
			return false
		}
		literal, holes = literal[holes[0].before:], holes[1:]
		attributes := d.attributes(nil)
		if d.Finish() != nil {
			return false
		}
		m.attributes.add(rank, attributes)
	}
	return len(holes) == 0
}

// takeBlock adds and tallies the block at the start of b, and returns its length. It returns 0
// unless that block is sound and has the given box.
func (v *EncodedVariable) takeBlock(b, box []byte, rangeSize int) int {
	var place [placeNums]int
	at, fit := decodeNums(place[:], b)
	end := at + len(box) + rangeSize
	if !fit || !isPlace(&place) || end > len(b) || string(b[at:at+len(box)]) != string(box) {
		return 0
	}
	switch last := b[end-rangeSize : end]; {
	case v.Kind == Scalar:
		v.cover(v.Type.RangeOfValue(last))
	case last[0] > 1:
		return 0
	default:
		v.cover(decodeRange(last))
	}
	v.blocks.tail = append(v.blocks.tail, b[:end]...)
	return end
}
