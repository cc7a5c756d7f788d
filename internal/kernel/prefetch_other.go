//go:build !amd64 || purego

package kernel

import "unsafe"

// prefetch reads a byte of each, in a loop so short that the reads overlap. The result
// keeps the compiler from leaving them out.
//
//go:noinline
func prefetch(base *byte, size int, indices []int) (sum byte) {
	for _, i := range indices {
		sum += *(*byte)(unsafe.Add(unsafe.Pointer(base), i*size))
	}
	return sum
}
