package machine

import (
	"iter"
	"slices"

	"github.com/vmihailenco/msgpack/v5"
)

// A Table is a list whose copies share all that they have in common, so that a command which
// changes one rank of n costs O(log n), and earlier states of the job stay as they were. It is a
// tree, in which a change copies the nodes on the way to its item. The zero value is empty.
type Table[T any] struct {
	root   *node[T]
	length int
	shift  int // the bits of a position that lie below the root's
	// version marks the nodes that this copy of the table has made, and so may change in place.
	version uint64
}

type node[T any] struct {
	version  uint64
	children []*node[T]
	items    []T // in a leaf
}

const (
	fanOutBits = 5
	fanOut     = 1 << fanOutBits
)

// Len returns the number of items.
func (t *Table[T]) Len() int { return t.length }

// At returns the i-th item, which the caller must not change.
func (t *Table[T]) At(i int) *T {
	n := t.root
	for shift := t.shift; shift > 0; shift -= fanOutBits {
		n = n.children[i>>shift%fanOut]
	}
	return &n.items[i%fanOut]
}

// All yields the items in order, each after its position.
func (t *Table[T]) All() iter.Seq2[int, *T] {
	return func(yield func(int, *T) bool) {
		for i := range t.length {
			if !yield(i, t.At(i)) {
				return
			}
		}
	}
}

// fork makes t a table of its own, whose changes the one that it was copied from does not see.
// That one must not be changed any more.
func (t *Table[T]) fork() { t.version++ }

// edit returns the i-th item, for the caller to change.
func (t *Table[T]) edit(i int) *T { return &t.leaf(i).items[i%fanOut] }

func (t *Table[T]) append(item T) {
	if t.length == fanOut<<t.shift {
		t.root = &node[T]{version: t.version, children: []*node[T]{t.root}}
		t.shift += fanOutBits
	}
	leaf := t.leaf(t.length)
	leaf.items = append(leaf.items, item)
	t.length++
}

// leaf returns the leaf for a position up to the length, once all nodes on the way are t's own.
func (t *Table[T]) leaf(i int) *node[T] {
	n := t.own(&t.root)
	for shift := t.shift; shift > 0; shift -= fanOutBits {
		child := i >> shift % fanOut
		if child == len(n.children) {
			n.children = append(n.children, nil)
		}
		n = t.own(&n.children[child])
	}
	return n
}

func (t *Table[T]) own(link **node[T]) *node[T] {
	switch n := *link; {
	case n == nil:
		*link = &node[T]{version: t.version}
	case n.version != t.version:
		*link = &node[T]{t.version, slices.Clone(n.children), slices.Clone(n.items)}
	}
	return *link
}

// EncodeMsgpack writes the table into a snapshot, as a plain list.
func (t *Table[T]) EncodeMsgpack(e *msgpack.Encoder) error {
	err := e.EncodeArrayLen(t.length)
	for i := 0; i < t.length && err == nil; i++ {
		err = e.Encode(t.At(i))
	}
	return err
}

// DecodeMsgpack is the inverse of EncodeMsgpack.
func (t *Table[T]) DecodeMsgpack(d *msgpack.Decoder) error {
	*t = Table[T]{}
	length, err := d.DecodeArrayLen()
	for i := 0; i < length && err == nil; i++ {
		var item T
		err = d.Decode(&item)
		t.append(item)
	}
	return err
}
