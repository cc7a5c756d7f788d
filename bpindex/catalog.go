package bpindex

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/spelling"
)

// A Catalog sums up the steps of an output. It grows with the number of names and of
// changes, and not with the number of blocks.
type Catalog struct {
	StepCount, GroupCount int

	output      uuid.UUID
	variables   []*Summary // in order of first appearance
	byName      spelling.Map[*Summary]
	generations []generationRun
	missing     map[int][]int // by step
}

// A generationRun says which generation wrote the steps from first on.
type generationRun struct {
	first      int
	generation uint32
	salt       uint32
}

// NewCatalog returns the catalog of an output that has no steps.
func NewCatalog(output uuid.UUID) Catalog {
	return Catalog{output: output, missing: map[int][]int{}}
}

// Steps returns the number of steps.
func (c *Catalog) Steps() int { return c.StepCount }

// Missing returns the ranks without which a step was committed.
func (c *Catalog) Missing(step int) []int { return slices.Clone(c.missing[step]) }

// Variables returns the variables, sorted by name.
func (c *Catalog) Variables() []*Summary {
	return slices.SortedFunc(slices.Values(c.variables), func(a, b *Summary) int { return strings.Compare(a.Name, b.Name) })
}

// ByID returns the variables in order of first appearance. The caller must not change the list.
func (c *Catalog) ByID() []*Summary { return c.variables }

// Variable returns the variable that has exactly that name, or nil.
func (c *Catalog) Variable(name string) *Summary {
	s, _ := c.byName.Exact(name)
	return s
}

// Spellings returns the variables' names that differ from name at most in the slashes at their ends.
func (c *Catalog) Spellings(name string) []string { return c.byName.Spellings(name) }

// Lookup is Variable for one that has the given position in a step, which is usually its ID.
func (c *Catalog) Lookup(name string, position int) *Summary {
	if position < len(c.variables) && c.variables[position].Name == name {
		return c.variables[position]
	}
	return c.Variable(name)
}

// Define adds a variable that is in no step yet.
func (c *Catalog) Define(def Definition, r Range) *Summary {
	return c.Enter(&Summary{Definition: def, Range: r})
}

// Enter adds a variable whose summary the caller has made, and gives it its ID.
func (c *Catalog) Enter(s *Summary) *Summary {
	s.ID = len(c.variables)
	c.variables = append(c.variables, s)
	c.byName.Set(s.Name, s)
	return s
}

// Add appends a step that a job wrote.
func (c *Catalog) Add(step *EncodedStep, job Identity) error {
	if len(step.Groups) == 0 {
		return field.Damaged("step %d has no process group", c.StepCount)
	}
	for i := range step.Variables {
		v := &step.Variables[i]
		s := c.Lookup(v.Name, i)
		if s == nil {
			s = c.Define(v.Definition, v.Type.RangeOf(nil))
		}
		if v.Kind == Joined || !s.sameForm(&v.Definition) || s.find(c.StepCount) != nil {
			return field.Damaged("step %d redefines %q", c.StepCount, v.Name)
		}
		if err := v.tallyAll(&step.reader); err != nil {
			return err
		}
		if v.Len() > 0 {
			s.Range = s.Type.Union(s.Range, v.span)
		}
		s.AddStep(c.StepCount, v.Shape, Amount{v.Len(), v.sets})
	}
	if n := len(c.generations); n == 0 || c.generations[n-1].generation != job.Generation {
		c.generations = append(c.generations, generationRun{c.StepCount, job.Generation, job.Salt})
	}
	if len(step.Missing) > 0 {
		c.missing[c.StepCount] = slices.Clone(step.Missing)
	}
	c.StepCount++
	c.GroupCount += len(step.Groups)
	return nil
}

// Origin returns the job that wrote a step. Two catalogs that agree on the origin of a
// step have the same steps up to that one.
func (c *Catalog) Origin(step int) Identity {
	after := sort.Search(len(c.generations), func(i int) bool { return c.generations[i].first > step })
	if after == 0 {
		return Identity{Output: c.output}
	}
	return Identity{Output: c.output, Generation: c.generations[after-1].generation, Salt: c.generations[after-1].salt}
}

// Wrote reports whether a job wrote any of the steps.
func (c *Catalog) Wrote(job Identity) bool {
	return job.Output == c.output && slices.ContainsFunc(c.generations, func(run generationRun) bool {
		return run.generation == job.Generation && run.salt == job.Salt
	})
}

// Prefix returns a copy that has only the first steps. Its GroupCount and its ranges
// still cover all steps, because narrowing them takes reading the index.
func (c *Catalog) Prefix(steps int) Catalog {
	p := NewCatalog(c.output)
	p.StepCount, p.GroupCount, p.missing = steps, c.GroupCount, maps.Clone(c.missing)
	for _, s := range c.variables {
		if s.FirstStep() >= steps {
			continue
		}
		kept := p.Define(s.Definition, s.Range)
		for _, r := range s.runs {
			if r.steps = min(r.steps, steps-r.first); r.steps > 0 {
				kept.runs = append(kept.runs, r)
			}
		}
	}
	p.generations = slices.DeleteFunc(slices.Clone(c.generations), func(g generationRun) bool { return g.first >= steps })
	maps.DeleteFunc(p.missing, func(step int, _ []int) bool { return step >= steps })
	return p
}

// ByStep yields each step with each variable that it holds, step by step. Its
// cost is that of the pairs, however many names the other steps have.
func (c *Catalog) ByStep() iter.Seq2[int, *Summary] {
	type interval struct {
		*Summary
		first, end int
	}
	return func(yield func(int, *Summary) bool) {
		var coming, present []interval
		for _, s := range c.variables {
			for _, r := range s.runs {
				coming = append(coming, interval{s, r.first, r.first + r.steps})
			}
		}
		slices.SortStableFunc(coming, func(a, b interval) int { return cmp.Compare(a.first, b.first) })
		for step := range c.StepCount {
			present = slices.DeleteFunc(present, func(s interval) bool { return s.end == step })
			for ; len(coming) > 0 && coming[0].first == step; coming = coming[1:] {
				present = append(present, coming[0])
			}
			for _, s := range present {
				if !yield(step, s.Summary) {
					return
				}
			}
		}
	}
}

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
		b = field.AppendNum(appendRange(appendDefinition(b, &s.Definition), s.Type, s.Range), len(s.runs))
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
		c.missing[d.Num(c.StepCount)] = d.Nums(d.Count(1))
	}
	for n := d.Count(11); n > 0 && d.Err == nil; n-- {
		def := d.definition()
		if c.Variable(def.Name) != nil || def.Kind == Joined {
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
		r.shape = d.shape(&s.Definition, nil)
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
