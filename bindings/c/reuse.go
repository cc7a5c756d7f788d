//go:build cgo

package main

// #include "internal.h"
import "C"

import "unsafe"

// These types keep memory from one step to the next, so that a put allocates nothing.

const (
	arenaBytes = 4 << 20
	mostNames  = 4096
)

// An arena holds copies of small blocks, until their step is written or copied.
type arena struct{ memory []byte }

func (a *arena) reset() { a.memory = a.memory[:0] }

// take returns size bytes, which are aligned for any element.
func (a *arena) take(size int) []byte {
	used, padded := len(a.memory), (size+15)&^15
	if padded > cap(a.memory)-used {
		if cap(a.memory) >= arenaBytes {
			return make([]byte, size, padded)
		}
		// The earlier copies keep the old memory alive.
		used, a.memory = 0, make([]byte, 0, max(2*cap(a.memory), copiedBelow))
	}
	a.memory = a.memory[:used+padded]
	return a.memory[used:][:size]
}

// A nameList has the names of a step's puts in order, since the next step mostly repeats them.
type nameList struct {
	names []string
	next  int
}

// text is the function of that name, for the name of the next put.
func (l *nameList) text(p *C.const_char) string {
	if l.next == mostNames {
		return text(p, "the name")
	}
	if l.next == len(l.names) {
		l.names = append(l.names, "")
	}
	name := &l.names[l.next]
	if !equalsText(need(p, "the name"), *name) {
		*name = text(p, "the name")
	}
	l.next++
	return *name
}

// equalsText reads no byte beyond the end of either text.
func equalsText(p *C.const_char, s string) bool {
	for i := range len(s) {
		if *(*byte)(unsafe.Add(unsafe.Pointer(p), i)) != s[i] {
			return false
		}
	}
	return *(*byte)(unsafe.Add(unsafe.Pointer(p), len(s))) == 0
}
