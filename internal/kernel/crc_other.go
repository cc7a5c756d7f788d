//go:build !amd64 || purego

package kernel

func sumPages(sums *[4]uint32, pages *[4 * Page]byte) { sumPagesPlain(sums[:], pages[:]) }

// CanStream reports whether [SumAndStream] is any faster than a checksum and a copy.
func CanStream() bool { return false }

func sumAndStream(sums []uint32, pages, dst, src []byte) {
	sumPagesPlain(sums, pages)
	copy(dst, src)
}
