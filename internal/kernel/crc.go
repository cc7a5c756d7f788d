package kernel

import "hash/crc32"

// Page is the bytes under each checksum of [SumPages].
const Page = 4096

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// SumPages continues four CRC32Cs, each over one of four pages. It has the pages after
// them fetched meanwhile, so that on data in memory it takes no longer than reading.
func SumPages(sums *[4]uint32, pages *[4 * Page]byte) { sumPages(sums, pages) }

func sumPagesPlain(sums *[4]uint32, pages *[4 * Page]byte) {
	for i := range sums {
		sums[i] = crc32.Update(sums[i], castagnoli, pages[i*Page:][:Page])
	}
}
