// Package mem views numbers as bytes, catches bad addresses, says how much memory the process
// may use, and keeps garbage from taking much of it.
package mem

import "sync"

// Total returns the bytes of memory and swap that the machine has and the process's cgroup
// allows, or 1 TiB where that is not known.
var Total = sync.OnceValue(func() int {
	if n := total(); n > 0 {
		return n
	}
	return 1 << 40
})

// Huge makes a slice that will be used all over, in huge pages if it is large and the
// system allows. That saves most of its page faults and TLB misses.
func Huge[T any](n int) []T {
	list := make([]T, n)
	if memory := Bytes(list); len(memory) >= 2<<20 { // Go begins those on a page
		AdviseHugePages(memory)
	}
	return list
}
