//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"math"
	"slices"
	"unsafe"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/worker"
)

// need returns a pointer that must not be null.
func need[T any](p *T, what string) *T {
	if p == nil {
		refuse("%s is null", what)
	}
	return p
}

// give stores a result for which the caller may not have asked.
func give[T any](p *T, value T) {
	if p != nil {
		*p = value
	}
}

func text(p *C.const_char, what string) string { return C.GoString(need(p, what)) }

// span returns n items of the caller's memory.
func span[T any](p *T, n int, what string) []T {
	var item T
	if _, fits := partition.Size([]int{n}, int(unsafe.Sizeof(item))); !fits || n > math.MaxInt>>16 {
		refuse("%s cannot have %d elements", what, n)
	} else if n == 0 {
		return nil
	}
	return unsafe.Slice(need(p, what), n)
}

func checkAxes(axes C.int) int {
	if axes < 0 || axes > C.SHEAF_MAX_AXES {
		refuse("an array has 0 to %d axes, not %d", C.SHEAF_MAX_AXES, axes)
	}
	return int(axes)
}

// numbers copies a list that has a number for each axis.
func numbers(p *C.const_int64, axes C.int, what string) []int {
	return slices.Clone(borrowNumbers(p, axes, what))
}

// borrowNumbers is numbers without the copy, for a list that is neither changed nor kept.
func borrowNumbers(p *C.const_int64, axes C.int, what string) []int {
	return span((*int)(unsafe.Pointer(p)), checkAxes(axes), what)
}

// giveList stores as many numbers as fit, and how many there are.
func giveList(list []int, to *C.int64_t, capacity C.int64_t, count *C.int64_t) {
	copy(span((*int)(unsafe.Pointer(to)), int(capacity), "the list"), list)
	give(count, C.int64_t(len(list)))
}

func giveText(s string, buffer *C.char, capacity C.int64_t, length *C.int64_t) {
	if to := span((*byte)(unsafe.Pointer(buffer)), int(capacity), "the buffer"); len(to) > 0 {
		to[copy(to[:len(to)-1], s)] = 0
	}
	give(length, C.int64_t(len(s)))
}

func flag(b bool) C.int32_t {
	if b {
		return 1
	}
	return 0
}

// An element is the generic functions, for one type.
type element struct {
	bpindex.Type
	put     func(s *worker.Step, name string, data []byte, l worker.Layout) error
	scalar  func(s *worker.Step, name string, data []byte) error
	setFill func(w *worker.Writer, name string, data []byte) error
	number  func(data []byte) any
	slice   func(data []byte) any
	// bytes returns those of a number or a slice, or nil for anything else.
	bytes func(value any) []byte
}

func elementFor[T bpindex.Element]() element {
	return element{
		Type: bpindex.TypeOf[T](),
		put: func(s *worker.Step, name string, data []byte, l worker.Layout) error {
			return worker.Put(s, name, mem.View[T](data), l)
		},
		scalar: func(s *worker.Step, name string, data []byte) error {
			return worker.PutScalar(s, name, mem.Load[T](data))
		},
		setFill: func(w *worker.Writer, name string, data []byte) error {
			return worker.SetFill(w, name, mem.Load[T](data))
		},
		number: func(data []byte) any { return mem.Load[T](data) },
		slice:  func(data []byte) any { return mem.View[T](data) },
		bytes: func(value any) []byte {
			if one, ok := value.(T); ok {
				return mem.Append(nil, one)
			}
			many, _ := value.([]T)
			return mem.Bytes(many)
		},
	}
}

var elements = []element{
	elementFor[float64](), elementFor[float32](), elementFor[complex128](), elementFor[complex64](),
	elementFor[int64](), elementFor[int32](), elementFor[int16](), elementFor[int8](),
	elementFor[uint64](), elementFor[uint32](), elementFor[uint16](), elementFor[uint8](),
}

func elementOf(code C.int) *element {
	i := slices.IndexFunc(elements, func(e element) bool { return C.int(e.Type) == code })
	if i < 0 {
		refuse("%d is not a numeric type", code)
	}
	return &elements[i]
}

// view returns the caller's array of that shape.
func (e *element) view(data unsafe.Pointer, shape ...int) []byte {
	size, fits := partition.Size(shape, e.Size())
	if !fits {
		refuse("no array has the shape %v", shape)
	}
	// Go takes a fault in the first page for a bug of its own.
	if size > 0 && data != nil && uintptr(data) < 4096 {
		refuse("the data is at %#x: is it a member of a structure at a null pointer?", uintptr(data))
	}
	return span((*byte)(data), size, "the data")
}

// value returns a number of type t as C has it. Anything else is zero.
func value(t bpindex.Type, number any) (v C.sheaf_value) {
	if t.Size() > 0 {
		copy(v[:], elementOf(C.int(t)).bytes(number))
	}
	return v
}

// partSize is the size of a number, or of one part of a complex one.
func (e *element) partSize() int {
	if e.Type == bpindex.Complex64 || e.Type == bpindex.Complex128 {
		return e.Size() / 2
	}
	return e.Size()
}
