package matrix

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"

	"github.com/sheaf/sheaf/internal/sysmem"
	"github.com/sheaf/sheaf/layouts/table"
)

// maxLabels is the most on an axis, whose ids are uint32.
const maxLabels = math.MaxUint32 - 1

// labels are those of one axis, as they are stored.
type labels struct {
	text    []byte
	offsets []uint64 // one more than there are labels
}

func (l *labels) len() int         { return max(0, len(l.offsets)-1) }
func (l *labels) at(id int) []byte { return l.text[l.offsets[id]:l.offsets[id+1]] }

func (l *labels) push(label []byte) {
	if l.offsets == nil {
		l.offsets = []uint64{0}
	}
	l.text = append(l.text, label...)
	l.offsets = append(l.offsets, uint64(len(l.text)))
}

// sorted returns the ids in the order of their labels' bytes.
func (l *labels) sorted() []uint32 {
	// Most comparisons are settled by the first bytes, without following a pointer.
	type item struct {
		head uint64
		id   uint32
	}
	items := make([]item, l.len())
	for id := range items {
		var head [8]byte
		copy(head[:], l.at(id))
		items[id] = item{binary.BigEndian.Uint64(head[:]), uint32(id)}
	}
	slices.SortFunc(items, func(a, b item) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		return bytes.Compare(l.at(int(a.id)), l.at(int(b.id)))
	})
	ids := make([]uint32, len(items))
	for i, item := range items {
		ids[i] = item.id
	}
	return ids
}

// permuted returns the labels with these ids, in this order.
func (l *labels) permuted(ids []uint32) labels {
	out := labels{make([]byte, 0, len(l.text)), make([]uint64, 1, len(ids)+1)}
	for _, id := range ids {
		out.push(l.at(int(id)))
	}
	return out
}

// A dictionary finds labels' ids. A build looks up two for each entry, and Go's map would
// take three cache misses for each; here a short label lies in its slot.
type dictionary struct {
	labels
	slots []slot // a power of two, at most half full
}

// A slot has a label of up to 11 bytes and its length, or else its hash.
type slot struct {
	low  uint64
	high uint32
	id   uint32 // plus one
}

const (
	shortLabel = 11
	hashed     = 0xff << 24
)

var (
	seed    = maphash.MakeSeed()
	scatter = maphash.String(seed, "") | 1
)

func keyOf(label []byte) slot {
	n := len(label)
	switch {
	case n > shortLabel:
		return slot{low: maphash.Bytes(seed, label), high: hashed}
	case n >= 8:
		return slot{low: le.Uint64(label), high: le.Uint32(label[n-4:])>>(8*(12-n)) | uint32(n)<<24}
	}
	key := slot{high: uint32(n) << 24}
	for i, c := range label {
		key.low |= uint64(c) << (8 * i)
	}
	return key
}

// home returns where the search for a key begins.
func (key slot) home() uint64 {
	high, low := bits.Mul64(key.low^scatter, (uint64(key.high)<<8^scatter>>1)|1<<63|1)
	return (high ^ low) * 0x9e3779b97f4a7c15 >> 20
}

// place returns the slot that has a label, or the empty one where it belongs.
func (d *dictionary) place(key slot, label []byte) *slot {
	for i := key.home(); ; i++ {
		s := &d.slots[i&uint64(len(d.slots)-1)]
		if s.id == 0 || s.low == key.low && s.high == key.high && (key.high != hashed || bytes.Equal(d.at(int(s.id-1)), label)) {
			return s
		}
	}
}

func (d *dictionary) find(label []byte) (id uint32, found bool) {
	s := d.place(keyOf(label), label)
	return s.id - 1, s.id != 0
}

// findAll sets ids along an axis for the entries from a row on, and appends
// the rows whose labels it lacks.
func (d *dictionary) findAll(texts *table.Values, entries []entry, axis, first int, unknown []int) []int {
	// All first slots are fetched before any is looked at, so that the cache misses overlap.
	var keys, found [64]slot
	for ; first < len(entries); first += len(keys) {
		n := min(len(keys), len(entries)-first)
		for i := range n {
			keys[i] = keyOf(texts.Row(first + i))
		}
		for i := range n {
			found[i] = d.slots[keys[i].home()&uint64(len(d.slots)-1)]
		}
		for i, s := range found[:n] {
			if s.low != keys[i].low || s.high != keys[i].high || s.high == hashed {
				s = *d.place(keys[i], texts.Row(first+i))
			}
			if entries[first+i].id[axis&1] = s.id - 1; s.id == 0 {
				unknown = append(unknown, first+i)
			}
		}
	}
	return unknown
}

// add returns a label's id, which is the next if it is new.
func (d *dictionary) add(label []byte) uint32 {
	if 2*(d.len()+1) > len(d.slots) {
		d.index(d.len() + 1)
	}
	key := keyOf(label)
	s := d.place(key, label)
	if s.id == 0 {
		d.push(label)
		key.id = uint32(d.len())
		*s = key
	}
	return s.id - 1
}

// index makes the slots anew, with room for so many labels. It returns a label that is there twice, if any.
func (d *dictionary) index(room int) (twice []byte) {
	d.slots = sysmem.Huge[slot](1 << bits.Len(uint(max(room, 8)*2-1)))
	for id := range d.len() {
		key := keyOf(d.at(id))
		s := d.place(key, d.at(id))
		if key.id = uint32(id + 1); s.id != 0 {
			twice = d.at(id)
		}
		*s = key
	}
	return twice
}
