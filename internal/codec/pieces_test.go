package codec

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sheaf/sheaf/internal/bp/checksum"
)

// pack returns the header, frames and table of an array, and the length of the first two.
func pack(array []byte, element, level int) (b []byte, stored int) {
	var e Encoder
	var table []byte
	b = AppendHeader(nil, int64(len(array)))
	for piece := range slices.Chunk(array, PieceSize) {
		table = le.AppendUint64(table, uint64(len(b)))
		b = append(b, e.Encode(piece, element, level)...)
	}
	return append(b, table[8:]...), len(b)
}

// guard gives any bytes good checksums.
func guard(b []byte, stored, size int) Pieces {
	file := checksum.Seed(1).Append(bytes.Clone(b), 0, b)
	span := checksum.Span{File: bytes.NewReader(file), Seed: 1, Length: int64(len(b)), Sums: int64(len(b))}
	return Pieces{Span: span, Stored: int64(stored), Size: int64(size)}
}

func someBytes(random *rand.Rand, n, distinct int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(random.IntN(distinct))
	}
	return b
}

func TestPiecesReadBackWithinTheirBound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, element := range []int{1, 2, 4, 8, 16} {
		for i, cells := range []int{1, 7, 9, 1023, 1024, 1025, PieceSize/element - 1, PieceSize / element, 2*PieceSize/element + 1} {
			for _, distinct := range []int{1, 3, 256} {
				array := someBytes(random, cells*element, distinct)
				b, stored := pack(array, element, 1+i)
				if size := int64(len(array)); !Plausible(int64(stored), size) || int64(len(b)-stored) != TableSize(size) {
					t.Fatalf("%d bytes take %d and a table of %d", size, stored, len(b)-stored)
				}
				for _, at := range []int{0, random.IntN(len(array))} {
					got := make([]byte, len(array)-at)
					if err := new(Cache).ReadPieces(guard(b, stored, len(array)), got, int64(at)); err != nil || !bytes.Equal(got, array[at:]) {
						t.Fatalf("%d cells of %d bytes, from %d: wrong values (%v)", cells, element, at, err)
					}
				}
			}
		}
	}
}

// readsOrBlames reports whether it read. Any error must be the file's fault.
func readsOrBlames(t *testing.T, a Pieces) bool {
	err := new(Cache).ReadPieces(a, make([]byte, a.Size), 0)
	if err != nil && !errors.Is(err, checksum.ErrDamaged) && !errors.Is(err, errors.ErrUnsupported) {
		t.Fatalf("an error of no known kind: %v", err)
	}
	return err == nil
}

// Checksums vouch only for what was written, and a faulty writer has them too.
func TestFaultyFramesWithGoodChecksums(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	array := bytes.Repeat(someBytes(random, 64, 9), PieceSize/64+200)
	b, stored := pack(array, 8, 1)
	for at := range b {
		changed := bytes.Clone(b)
		changed[at] ^= byte(1 + random.IntN(255))
		if readsOrBlames(t, guard(changed, stored, len(array))) && (at < HeaderSize || at >= stored) {
			t.Errorf("a change of byte %d of %d goes unnoticed", at, stored)
		}
	}
	for _, size := range []int{len(array) - 8, len(array) + 8} {
		if changed := append(AppendHeader(nil, int64(size)), b[HeaderSize:]...); readsOrBlames(t, guard(changed, stored, size)) {
			t.Errorf("%d bytes read as %d", len(array), size)
		}
	}
}

func FuzzPiece(f *testing.F) {
	const size = 16 << 10
	b, _ := pack(bytes.Repeat([]byte("0123456789abcdef"), size/16), 8, 1)
	f.Add(b)
	f.Fuzz(func(t *testing.T, b []byte) { readsOrBlames(t, guard(b, len(b), size)) })
}

func TestTheLastBitsBelowNoiseTakeOnlyTheirOwnSpace(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, cells := range []int{minSplitElements, 4097, PieceSize / 4} {
		for kept := 1; kept <= 3; kept++ {
			array := make([]byte, 4*cells)
			for i := range cells {
				le.PutUint32(array[4*i:], 0x42000000|random.Uint32N(256<<kept)<<(16-kept))
			}
			array[4*random.IntN(cells)+1] = 0x77 // as an extreme, which is not rounded, has
			b, stored := pack(array, 4, 1)
			if most := cells*(8+kept)/8 + cells/16 + 128; stored > most {
				t.Errorf("%d cells of 8 + %d bits take %d bytes, want at most %d", cells, kept, stored, most)
			}
			got := make([]byte, len(array))
			if err := new(Cache).ReadPieces(guard(b, stored, len(array)), got, 0); err != nil || !bytes.Equal(got, array) {
				t.Fatalf("%d cells of 8 + %d bits: wrong values (%v)", cells, kept, err)
			}
		}
	}
}
