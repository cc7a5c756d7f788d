//go:build !amd64 || purego

package kernel

func sumPages(sums *[4]uint32, pages *[4 * Page]byte) { sumPagesPlain(sums, pages) }
