package bpindex

import (
	"maps"
	"math"
	"slices"

	"github.com/sheaf/sheaf/internal/bp/field"
)

// AppendDirectory appends the catalog as Sheaf's private index stores it. With n for a varint:
//
//	n steps | n process groups
//	n generations, each: n first step | n generation | u32 salt
//	n partial steps, each: n step | n missing ranks, and the list
//	n variables, each: definition | range | n runs, each:
//	    n first step | n steps | n blocks a step | n bytes of sets a step | shape, if any
func (c *Catalog) AppendDirectory(b []byte) []byte {
	b = field.AppendNum(field.AppendNum(field.AppendNum(b, c.StepCount), c.GroupCount), len(c.generations))
	for _, g := range c.generations {
		b = field.AppendU32(field.AppendNum(field.AppendNum(b, g.first), g.generation), g.salt)
	}
	b = field.AppendNum(b, len(c.missing))
	for _, step := range slices.Sorted(maps.Keys(c.missing)) {
		b = field.AppendNums(field.AppendNum(field.AppendNum(b, step), len(c.missing[step])), c.missing[step])
	}
	b = field.AppendNum(b, len(c.variables))
	for _, s := range c.variables {
		b = field.AppendNum(appendRange(appendDefinition(b, s.Definition), s.Type, s.Range), len(s.runs))
		for _, r := range s.runs {
			b = field.AppendNum(field.AppendNum(b, r.first), r.steps)
			b = field.AppendNums(field.AppendNum(field.AppendNum(b, r.each.Blocks), r.each.Bytes), r.shape)
		}
	}
	return b
}

// DecodeDirectory fills an empty catalog from the start of b, and returns the rest of b.
// A legacy directory, from before format version 3, has no salts.
func (c *Catalog) DecodeDirectory(b []byte, maxGroups int, legacy bool) (rest []byte, err error) {
	d := newDecoder(b)
	c.StepCount, c.GroupCount = d.Num(math.MaxInt32), d.Num(maxGroups)
	c.generations = make([]generationRun, d.Count(2))
	for i := range c.generations {
		c.generations[i] = generationRun{first: d.Num(c.StepCount), generation: d.Num32()}
		if !legacy {
			c.generations[i].salt = d.U32()
		}
		if first := c.generations[i].first; i == 0 && first != 0 || i > 0 && first <= c.generations[i-1].first {
			d.Fail("generations are out of order")
		}
	}
	if c.StepCount > c.GroupCount || c.StepCount > 0 && len(c.generations) == 0 {
		d.Fail("%d steps have %d process groups and %d generations", c.StepCount, c.GroupCount, len(c.generations))
	}
	for range d.Count(2) {
		c.setMissing(d.Num(c.StepCount), d.Nums(d.Count(1)))
	}
	for n := d.Count(11); n > 0 && d.Err == nil; n-- {
		def := d.definition()
		if c.byName[def.Name] != nil || def.Kind == Joined {
			d.Fail("%q is defined twice or left unresolved", def.Name)
		}
		d.runs(c.Define(def, d.rangeOf(def.Type)), c.StepCount)
	}
	return d.Rest, d.Err
}

func (d *decoder) runs(s *Summary, steps int) {
	next := 0
	for n := d.Count(4); n > 0 && d.Err == nil; n-- {
		r := run{first: d.Num(steps), before: s.Total()}
		r.steps = d.Num(steps - r.first)
		r.each = Amount{d.Num(maxEntry), int64(d.Num(maxEntry))}
		r.shape = d.shape(s.Definition)
		sized := int64(r.each.Blocks) <= r.each.Bytes/(setHeaderSize+placeSize) && (r.each.Blocks == 0) == (r.each.Bytes == 0)
		if r.first < next || r.steps == 0 || !sized || r.upTo(r.steps).Bytes > maxEntry {
			d.Fail("the steps of %q do not add up", s.Name)
		}
		s.runs, next = append(s.runs, r), r.first+r.steps
	}
	if len(s.runs) == 0 {
		d.Fail("%q is in no step", s.Name)
	}
}
