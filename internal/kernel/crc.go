package kernel

import "hash/crc32"

// Page is the bytes under each checksum of [SumPages].
const Page = 4096

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// SumPages continues four CRC32Cs, each over one of four pages. It has the pages after
// them fetched meanwhile, so that on data in memory it takes no longer than reading.
func SumPages(sums *[4]uint32, pages *[4 * Page]byte) { sumPages(sums, pages) }

// SumAndStream continues one CRC32C for each page, of which the last may be short, and
// fills dst from pages[skip:]. Where it can, it writes past the caches. That spares
// fetching dst from memory, and suits an array that is too large to stay in them.
func SumAndStream(sums []uint32, pages, dst []byte, skip int) {
	src := pages[skip:len(pages):len(pages)][:len(dst)]
	sumAndStream(sums[:(len(pages)+Page-1)/Page], pages, dst, src)
}

func sumPagesPlain(sums []uint32, pages []byte) {
	for i := range sums {
		sums[i] = crc32.Update(sums[i], castagnoli, pages[i*Page:min((i+1)*Page, len(pages))])
	}
}
