//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func sumPages(sums *[4]uint32, pages *[4 * Page]byte) {
	if !cpu.X86.HasSSE42 {
		sumPagesPlain(sums, pages)
		return
	}
	states := [4]uint32{^sums[0], ^sums[1], ^sums[2], ^sums[3]}
	crcPages(&states, pages)
	*sums = [4]uint32{^states[0], ^states[1], ^states[2], ^states[3]}
}
