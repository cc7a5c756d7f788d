package kernel

import "unsafe"

// Prefetch has some elements of a list brought into the cache, all at once. Reading them
// one by one, among other work, would wait for each in turn.
func Prefetch[T any](list []T, indices []int) {
	prefetch((*byte)(unsafe.Pointer(unsafe.SliceData(list))), int(unsafe.Sizeof(list[0])), indices)
}
