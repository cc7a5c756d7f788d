package mem

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Pool lends pieces of one mapping of Limit bytes. That lies outside Go's heap,
// which would grow by as much again before a collection. Pieces come from as low as
// they fit, so only as much is resident as was ever in use at once.
type Pool struct {
	Limit int

	memory []byte
	lent   []Span // by offset
}

// A Span is a piece of a pool.
type Span struct {
	Bytes  []byte
	offset int
}

// Take returns a piece if there is room. Sizes that are all multiples of a power of
// two, up to a page, give pieces that are so aligned.
func (p *Pool) Take(size int) (_ Span, ok bool, err error) {
	if size == 0 {
		return Span{}, true, nil
	}
	if p.memory == nil {
		p.memory, err = unix.Mmap(-1, 0, p.Limit, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
		if err != nil {
			return Span{}, false, fmt.Errorf("mapping a buffer of %d bytes: %w", p.Limit, err)
		}
		AdviseHugePages(p.memory)
	}
	i, offset := 0, 0
	for ; i < len(p.lent) && p.lent[i].offset-offset < size; i++ {
		offset = p.lent[i].offset + len(p.lent[i].Bytes)
	}
	if size > p.Limit-offset {
		return Span{}, false, nil
	}
	span := Span{p.memory[offset:][:size:size], offset}
	p.lent = slices.Insert(p.lent, i, span)
	return span, true, nil
}

// Give takes a piece back and empties it. An empty one is left alone.
func (p *Pool) Give(span *Span) {
	i, found := slices.BinarySearchFunc(p.lent, span.offset, func(s Span, offset int) int { return cmp.Compare(s.offset, offset) })
	if found && span.Bytes != nil {
		p.lent = slices.Delete(p.lent, i, i+1)
	}
	*span = Span{}
}

// Holds reports whether b begins in the pool's memory.
func (p *Pool) Holds(b []byte) bool {
	return len(b) > 0 && uintptr(unsafe.Pointer(&b[0]))-uintptr(unsafe.Pointer(unsafe.SliceData(p.memory))) < uintptr(len(p.memory))
}

// Close frees the memory. No piece may be in use.
func (p *Pool) Close() {
	if p.memory != nil {
		_ = unix.Munmap(p.memory) // which fails only for what is not a mapping
	}
	p.memory, p.lent = nil, nil
}
