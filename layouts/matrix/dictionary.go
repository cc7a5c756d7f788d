package matrix

import (
	"bytes"
	"hash/maphash"
	"math"
	"math/bits"

	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/table"
)

// A dictionary is an open-addressing hash table from labels to ids. A build looks up two labels for each
// entry, and Go's map would take three cache misses for each. Here a short label is stored in its slot.
type dictionary struct {
	labels
	slots []slot // a power of two, at most half full
	shift uint   // a hash shifted right by this is its first slot
}

// A slot holds a label of up to 11 bytes with its length, or the hash of a longer label.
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

// shortKey is keyOf for the first n bytes. It has no branch, since lengths vary at random.
func shortKey(text *[12]byte, n int) slot {
	mask := &keyMasks[n]
	return slot{low: le.Uint64(text[:]) & mask.low, high: le.Uint32(text[8:])&mask.high | uint32(n)<<24}
}

var keyMasks = func() (masks [shortLabel + 1]slot) {
	for n := range masks {
		masks[n] = slot{low: 1<<(8*n) - 1, high: 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// home returns where the search for a key begins.
func (d *dictionary) home(key slot) int {
	high, low := bits.Mul64(key.low^scatter, (uint64(key.high)<<8^scatter>>1)|1<<63|1)
	return int((high ^ low) * 0x9e3779b97f4a7c15 >> (d.shift & 63))
}

// place returns the slot that has a label, or the empty one where it belongs.
func (d *dictionary) place(key slot, label []byte) *slot {
	for i := d.home(key); ; i++ {
		s := &d.slots[i&(len(d.slots)-1)]
		if s.id == 0 || s.low == key.low && s.high == key.high && (key.high != hashed || bytes.Equal(d.at(int(s.id-1)), label)) {
			return s
		}
	}
}

func (d *dictionary) find(label []byte) (id uint32, found bool) {
	s := d.place(keyOf(label), label)
	return s.id - 1, s.id != 0
}

// add returns a label's id, which is the next if it is new.
func (d *dictionary) add(label []byte) uint32 {
	if 2*(d.len()+1) > len(d.slots) {
		d.grow()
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

func (d *dictionary) clear(room int) {
	size := bits.Len(uint(max(room, 8)*2 - 1))
	d.slots, d.shift = mem.Huge[slot](1<<size), uint(64-size)
}

// grow doubles the table. Keys keep their relative order, so both tables are accessed sequentially.
func (d *dictionary) grow() {
	old := d.slots
	d.clear(len(old))
	for _, key := range old {
		if key.id != 0 {
			i := d.home(key)
			for d.slots[i].id != 0 {
				i = (i + 1) & (len(d.slots) - 1)
			}
			d.slots[i] = key
		}
	}
}

// index builds the table for labels that were read from a file. It returns a duplicate label, if there is
// one.
func (d *dictionary) index() (twice []byte) {
	d.clear(d.len())
	for id := range d.len() {
		key := keyOf(d.at(id))
		s := d.place(key, d.at(id))
		key.id = uint32(id + 1)
		if s.id != 0 {
			twice = d.at(id)
		}
		*s = key
	}
	return twice
}

const (
	searchRows = 32
	noID       = math.MaxUint32
)

// A search looks up the labels of a few rows together. Each stage prefetches what the next will read, so
// that the cache misses overlap.
type search struct {
	first, rows int
	long        bool // some label is too long for a slot, so its key is a hash
	keys        [searchRows]slot
	places      [searchRows]int
}

// findAll sets the entries' ids along an axis, from the row first on. It appends to unknown the rows whose
// labels are not in the dictionary.
func (d *dictionary) findAll(texts *table.Values, entries []entry, axis, first int, unknown []int) []int {
	var ids [searchRows]uint32
	now, next := new(search), new(search)
	for now.begin(d, texts, first, len(entries)); now.rows > 0; now, next = next, now {
		next.begin(d, texts, now.first+now.rows, len(entries))
		now.match(d.slots, &ids)
		if now.long {
			now.confirm(d, texts, &ids)
		}
		for i, id := range ids[:now.rows] {
			entries[now.first+i].id[axis&1] = id
			if id == noID {
				unknown = append(unknown, now.first+i)
			}
		}
	}
	return unknown
}

// begin takes the next rows between first and end, and prefetches their slots.
func (s *search) begin(d *dictionary, texts *table.Values, first, end int) {
	s.first, s.rows, s.long = first, min(searchRows, end-first), false
	data, start := texts.Data, 0
	if first > 0 {
		start = int(texts.Ends[first-1])
	}
	for i, end := range texts.Ends[first:][:s.rows] {
		if n := int(end) - start; n <= shortLabel && start+12 <= len(data) {
			s.keys[i] = shortKey((*[12]byte)(data[start:start+12]), n)
		} else {
			s.keys[i], s.long = keyOf(data[start:end]), s.long || n > shortLabel
		}
		start = int(end)
	}
	for i, key := range s.keys[:s.rows] {
		s.places[i] = d.home(key)
	}
	kernel.Prefetch(d.slots, s.places[:s.rows])
}

// match finds the id of each key, or noID.
func (s *search) match(slots []slot, ids *[searchRows]uint32) {
	for i, at := range s.places[:s.rows] {
		key, found := &s.keys[i], &slots[at]
		for (found.low != key.low || found.high != key.high) && found.id != 0 {
			at = (at + 1) & (len(slots) - 1)
			found = &slots[at]
		}
		ids[i] = found.id - 1
	}
}

// confirm compares the long labels, since two may have one hash.
func (s *search) confirm(d *dictionary, texts *table.Values, ids *[searchRows]uint32) {
	rows, places := make([]int, 0, searchRows), s.places[:0]
	for i, id := range ids[:s.rows] {
		if id != noID && s.keys[i].high == hashed {
			rows, places = append(rows, i), append(places, int(id))
		}
	}
	kernel.Prefetch(d.offsets, places)
	for k, id := range places {
		places[k] = int(d.offsets[id])
	}
	kernel.Prefetch(d.text, places)
	for _, i := range rows {
		if label := texts.Row(s.first + i); !bytes.Equal(label, d.at(int(ids[i]))) {
			ids[i] = d.place(s.keys[i], label).id - 1
		}
	}
}
