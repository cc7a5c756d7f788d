package matrix

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/maphash"
	"iter"
	"slices"
	"unicode/utf8"
)

// A Leaf is one stored block. In a transposed view its origin, shape and entries are
// transposed too, and its formats are still those in the file.
type Leaf[T Number] struct {
	Path          string
	Origin, Shape [2]int
	NNZ           int64
	// Formats is "dense", or one or both of CSR or COOR, and CSC or COOC.
	Formats []string

	matrix *Matrix[T]
	leaf   *leaf
}

// Scan visits the leaf's entries. Leaves may be scanned at the same time.
func (l Leaf[T]) Scan(visit func(Entry[T])) error {
	return l.leaf.scan(l.leaf.whole(), func(e entry) { visit(l.matrix.entryOf(e)) })
}

func (l *leaf) whole() (chosen [2]choice) {
	for axis := range chosen {
		chosen[axis] = choice{first: l.box.Start[axis], end: l.box.Start[axis] + l.box.Count[axis]}
	}
	return chosen
}

// Leaves yields them all, block by block in row-major order, or up to an error.
func (m *Matrix[T]) Leaves() iter.Seq2[Leaf[T], error] {
	return func(yield func(Leaf[T], error) bool) {
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		err := m.root.walk(ctx, m.everything(), func(n *node, c content, _ [2]choice) (err error) {
			if c.leaf == nil {
				return nil
			}
			down, across := m.down, 1-m.down
			l := Leaf[T]{Path: c.leaf.path, Origin: [2]int{n.Start[down], n.Start[across]}, Shape: [2]int{n.Count[down], n.Count[across]}, matrix: m, leaf: c.leaf}
			if l.NNZ, err = m.claimed(n); err == nil {
				l.Formats, err = c.leaf.formats()
			}
			if err == nil && !yield(l, nil) {
				stop()
			}
			return err
		})
		if err != nil && ctx.Err() == nil {
			yield(Leaf[T]{}, err)
		}
	}
}

// claimed checks a partition's attributes, and returns its nnz.
func (s *source) claimed(n *node) (int64, error) {
	if n == s.root {
		return s.nnz, nil
	}
	a, err := s.attributes(n.path)
	if err != nil {
		return 0, err
	} else if !slices.Equal(a.numbers("origin"), n.Start) || !slices.Equal(a.numbers("shape"), n.Count) || len(a.numbers("nnz")) != 1 {
		return 0, s.damaged("the origin, shape or nnz of %s is missing or does not fit its name", n.path)
	}
	return int64(a.numbers("nnz")[0]), nil
}

func (l *leaf) storedSides() (sides []*side, err error) {
	_, err = l.side(byRow)
	for axis := 0; axis < 2 && err == nil; axis++ {
		var s *side
		if s, err = l.sides[axis](); s != nil {
			sides = append(sides, s)
		}
	}
	return sides, err
}

func (l *leaf) formats() (names []string, _ error) {
	if l.dense != nil {
		return []string{"dense"}, nil
	}
	sides, err := l.storedSides()
	for _, s := range sides {
		names = append(names, formatName(s.axis, s.compressed))
	}
	return names, err
}

// Validate reads everything, and returns [ErrDamaged] for the first thing that is not as
// the layout says. A changed value shows only where there are two directions to compare.
func (m *Matrix[T]) Validate(ctx context.Context) error {
	for axis := range m.axes {
		a := &m.axes[axis]
		if _, err := a.dictionary(); err != nil {
			return err
		} else if m.settings.Order == "label" && !a.sorted {
			return m.damaged("its %s labels are not in the order that it claims", a.noun)
		}
		for id := range a.Len() {
			if !utf8.Valid(a.labels.at(id)) {
				return m.damaged("the %s label %.100q is not UTF-8", a.noun, a.labels.at(id))
			}
		}
	}
	if m.root.Empty() && m.nnz > 0 {
		return m.damaged("it has no cells, and claims %d entries", m.nnz)
	}
	return m.root.walk(ctx, m.everything(), func(n *node, c content, _ [2]choice) error {
		nnz, err := m.claimed(n)
		if err != nil {
			return err
		} else if c.leaf != nil {
			return c.leaf.validate(nnz)
		}
		var sum int64
		for _, child := range c.children {
			more, other := m.claimed(child)
			sum, err = sum+more, cmp.Or(err, other)
		}
		if err == nil && sum != nnz {
			err = m.damaged("%s/ claims %d entries, and its partitions %d", n.path, nnz, sum)
		}
		return err
	})
}

// A digest sums up entries, in any order.
type digest struct {
	n   int64
	sum uint64
}

func (d *digest) add(e entry) { d.n, d.sum = d.n+1, d.sum+maphash.Comparable(seed, e) }

func (l *leaf) validate(nnz int64) error {
	a, err := l.attributes(l.path)
	if err != nil {
		return err
	} else if kind := a.text("kind"); kind != "dense" && l.dense != nil || kind != "sparse" && l.dense == nil {
		return l.damaged("%s is not of the kind %q", l.path, kind)
	}
	digests := make([]digest, 1)
	if l.dense != nil {
		err = l.scan(l.whole(), digests[0].add)
	} else {
		var sides []*side
		sides, err = l.storedSides()
		digests = make([]digest, len(sides))
		for i := 0; i < len(sides) && err == nil; i++ {
			err = sides[i].validate(nnz, &digests[i])
		}
	}
	switch {
	case err != nil:
		return err
	case digests[0].n != nnz:
		return l.damaged("%s has %d entries that are not zero, and claims %d", l.path, digests[0].n, nnz)
	case digests[0] != digests[len(digests)-1]:
		return l.damaged("%s has other entries by row than by column", l.path)
	}
	return nil
}

func (s *side) validate(nnz int64, d *digest) error {
	a, err := s.attributes(s.path)
	if err != nil {
		return err
	}
	var described struct {
		Binsparse struct {
			Format string
			Shape  []int
			Stored int64 `json:"number_of_stored_values"`
		}
	}
	if b := &described.Binsparse; json.Unmarshal([]byte(a.text("binsparse")), &described) != nil ||
		b.Format != formatName(s.axis, s.compressed) || !slices.Equal(b.Shape, s.box.Count) || b.Stored != nnz || int64(s.values.Rows()) != nnz {
		return s.damaged("%s is not as its binsparse attribute and its partition say", s.path)
	}
	whole := s.whole()
	return s.scan(new(reading), whole[s.axis].first, whole[s.axis].end, whole, d.add)
}
