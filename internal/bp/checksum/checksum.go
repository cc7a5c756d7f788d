// Package checksum guards stored bytes with one CRC32C for each 4 KiB page, so
// that a thin slice of a large block can be checked without reading the rest.
package checksum

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/sheaf/sheaf/internal/kernel"
)

// Page is the number of bytes under one checksum. Pages count from the start
// of the guarded bytes, and the last may be short. It is part of the format, and has
// nothing to do with the page size of the host, which storage.FS.Page gives.
const Page = kernel.Page

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Plain returns the ordinary CRC32C of p.
func Plain(p []byte) uint32 { return crc32.Checksum(p, castagnoli) }

// A Seed ties checksums to one file of one job of one output, so that no index
// can vouch for another job's data in the same place.
type Seed uint32

// NewSeed returns the seed of a file.
func NewSeed(output [16]byte, generation uint32, file uint64) Seed {
	b := binary.LittleEndian.AppendUint32(output[:], generation)
	return Seed(Plain(binary.LittleEndian.AppendUint64(b, file)))
}

// Sum returns the checksum of p as stored at offset.
func (s Seed) Sum(offset int64, p []byte) uint32 {
	return crc32.Update(s.at(offset), castagnoli, p)
}

func (s Seed) at(offset int64) uint32 {
	// The multiplier, 2⁶⁴ over the golden ratio, folds all 64 bits into the top 32.
	return uint32(s) ^ uint32(uint64(offset)*0x9e3779b97f4a7c15>>32)
}

// Append appends the checksum of each page of p, as stored at offset.
func (s Seed) Append(sums []byte, offset int64, p []byte) []byte {
	pages := s.Pages(offset)
	return pages.Finish(pages.Add(sums, p))
}

// Pages is Append for bytes that come in pieces of any length.
type Pages struct {
	seed   Seed
	offset int64 // of the current page
	filled int
	sum    uint32
}

// Pages begins the bytes that are stored at offset.
func (s Seed) Pages(offset int64) Pages { return Pages{seed: s, offset: offset} }

// Add takes the next bytes, and appends the checksums of the pages they complete.
func (g *Pages) Add(sums, p []byte) []byte {
	for len(p) > 0 {
		if g.filled == 0 && len(p) >= 4*Page {
			four := [4]uint32{g.seed.at(g.offset), g.seed.at(g.offset + Page), g.seed.at(g.offset + 2*Page), g.seed.at(g.offset + 3*Page)}
			kernel.SumPages(&four, (*[4 * Page]byte)(p))
			for _, sum := range four {
				sums = binary.LittleEndian.AppendUint32(sums, sum)
			}
			p, g.offset = p[4*Page:], g.offset+4*Page
			continue
		}
		n := min(Page-g.filled, len(p))
		if g.filled == 0 {
			g.sum = g.seed.Sum(g.offset, p[:n])
		} else {
			g.sum = crc32.Update(g.sum, castagnoli, p[:n])
		}
		p, g.filled = p[n:], g.filled+n
		if g.filled == Page {
			sums = g.Finish(sums)
			g.offset, g.filled = g.offset+Page, 0
		}
	}
	return sums
}

// Finish appends the checksum of the last page, if it is a short one.
func (g *Pages) Finish(sums []byte) []byte {
	if g.filled == 0 {
		return sums
	}
	return binary.LittleEndian.AppendUint32(sums, g.sum)
}

// Size returns the length of the checksums of n bytes.
func Size(n int64) int64 { return 4 * ((n + Page - 1) / Page) }
