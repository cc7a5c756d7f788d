package checksum

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(b) // it never fails
	return b
}

// slowSum is the checksum as docs/internals/format.md defines it, a bit at a time.
func slowSum(before uint32, p []byte) uint32 {
	crc := ^before
	for _, b := range p {
		crc ^= uint32(b)
		for range 8 {
			crc = crc>>1 ^ 0x82f63b78*(crc&1)
		}
	}
	return ^crc
}

func TestSumsFollowTheirDefinition(t *testing.T) {
	if got := Plain([]byte("123456789")); got != 0xe3069283 {
		t.Errorf("CRC32C's check value is %#x", got)
	}
	seed := NewSeed([16]byte([]byte("0123456789abcdef")), 3, 1<<32|5)
	if want := slowSum(0, []byte("0123456789abcdef\x03\x00\x00\x00\x05\x00\x00\x00\x01\x00\x00\x00")); uint32(seed) != want {
		t.Errorf("the seed is %#x, want %#x", seed, want)
	}
	for offset, place := range map[int64]uint32{0: 0, 1: 0x9e3779b9, 64: 0x8dde6e5f, 1 << 32: 0x7f4a7c15} {
		if got, want := seed.Sum(offset, noise(100)), slowSum(uint32(seed)^place, noise(100)); got != want {
			t.Errorf("at %d the sum is %#x, want %#x", offset, got, want)
		}
	}
}

// The lengths cover what is left before, between and after two calls of the kernel. Each has another alignment.
func TestSumsOfAnyLengthAreThoseOfTheStandardLibrary(t *testing.T) {
	const seed, offset = Seed(0xfeedbeef), 192
	data := noise(9*Page + 67)
	for length := range 9 * Page {
		p := data[length%67:][:length]
		var want []byte
		for at := 0; at < length; at += Page {
			sum := crc32.Update(seed.at(offset+int64(at)), castagnoli, p[at:min(at+Page, length)])
			want = binary.LittleEndian.AppendUint32(want, sum)
		}
		if got := seed.Append(nil, offset, p); !bytes.Equal(got, want) {
			t.Fatalf("%d bytes: got %x, want %x", length, got, want)
		}
	}
}

func TestTheSameBytesElsewhereHaveAnotherSum(t *testing.T) {
	seen := map[uint32]bool{0: true} // a hole must not vouch for itself
	for _, output := range [][16]byte{{}, {15: 1}} {
		for _, generation := range []uint32{1, 2} {
			for _, file := range []uint64{0, 1, 1 << 32, 1 << 63} {
				for _, offset := range []int64{0, 64, Page, 1 << 32, 1 << 61} {
					sum := NewSeed(output, generation, file).Sum(offset, make([]byte, Page))
					if seen[sum] {
						t.Errorf("output %x, generation %d, file %d, offset %d repeats a sum", output, generation, file, offset)
					}
					seen[sum] = true
				}
			}
		}
	}
}

func TestPagesDoNotDependOnThePieces(t *testing.T) {
	const seed, offset = Seed(7), 192
	for _, length := range []int{0, 1, Page - 1, Page, Page + 1, 3 * Page, 3*Page + 100} {
		data, want := noise(length), []byte("kept")
		for at := 0; at < length; at += Page {
			want = binary.LittleEndian.AppendUint32(want, seed.Sum(offset+int64(at), data[at:min(at+Page, length)]))
		}
		if got := seed.Append([]byte("kept"), offset, data); !bytes.Equal(got, want) || Size(int64(length)) != int64(len(want)-4) {
			t.Errorf("%d bytes: got %x of size %d, want %x", length, got, Size(int64(length)), want)
		}
		for _, size := range []int{1, 1000, Page, Page + 1} {
			pages, got := seed.Pages(offset), []byte("kept")
			for piece := range slices.Chunk(data, size) {
				got = pages.Add(pages.Add(got, piece), nil)
			}
			if got = pages.Finish(got); !bytes.Equal(got, want) {
				t.Errorf("%d bytes in pieces of %d: got %x, want %x", length, size, got, want)
			}
		}
	}
}

// guard returns a file that holds data at offset 100 and then its checksums.
func guard(data []byte) (file []byte, span Span) {
	file = Seed(7).Append(append(make([]byte, 100), data...), 100, data)
	return file, Span{File: bytes.NewReader(file), Seed: 7, Offset: 100, Length: int64(len(data)), Sums: 100 + int64(len(data))}
}

// A read fails exactly when it touches the page that has changed.
func TestSpanReadsAnyRangeAndChecksItsPages(t *testing.T) {
	t.Run("Read", func(t *testing.T) { readAnyRange(t, 2*tile+bounce+1234, Span.Read) })
	t.Run("Stream", func(t *testing.T) { readAnyRange(t, 2*tile+bounce+1234, stream) })
	for _, length := range []int{50, Page, Page + 1, short, short + 1} {
		t.Run(strconv.Itoa(length), func(t *testing.T) { readAnyRange(t, length, Span.Read) })
	}
}

// A counter counts the reads of a file.
type counter struct {
	io.ReaderAt
	reads int
}

func (c *counter) ReadAt(p []byte, offset int64) (int, error) {
	c.reads++
	return c.ReaderAt.ReadAt(p, offset)
}

func TestAShortSpanTakesOneRead(t *testing.T) {
	for _, length := range []int{1, Page, Page + 1, short} {
		_, span := guard(noise(length))
		file := &counter{ReaderAt: span.File}
		span.File = file
		if err := span.Read(make([]byte, length), 0); err != nil || file.reads != 1 {
			t.Errorf("%d bytes took %d reads: %v", length, file.reads, err)
		}
	}
}

func stream(s Span, p []byte, at int64) error {
	c := s.Cursor(at + int64(len(p)))
	defer c.Release()
	return c.Stream(p, at)
}

func readAnyRange(t *testing.T, length int, read func(Span, []byte, int64) error) {
	data := noise(length)
	file, span := guard(data)
	edges := []int{0, 1, Page - 1, Page, Page + 1, bounce, bounce + 1, bounce + Page - 1, tile, tile + 1, tile + Page + 7, len(data) - 1, len(data)}
	edges = slices.DeleteFunc(edges, func(edge int) bool { return edge > length })
	slices.Sort(edges)
	for _, changed := range []int{-1, 0, Page, bounce + 5, tile - 1, tile, len(data) - 1} {
		changed = min(changed, length-1)
		for _, inFile := range []int{100 + changed, int(span.Sums) + changed/Page*4 + 3} {
			if changed >= 0 {
				file[inFile] ^= 1
			}
			for i, from := range edges {
				for _, to := range edges[i:] {
					got := make([]byte, to-from)
					err := read(span, got, int64(from))
					if touches := changed >= 0 && from < to && from/Page <= changed/Page && changed/Page <= (to-1)/Page; touches {
						if !errors.Is(err, ErrDamaged) {
							t.Fatalf("[%d:%d] with file byte %d changed: got %v", from, to, inFile, err)
						}
					} else if err != nil || !bytes.Equal(got, data[from:to]) {
						t.Fatalf("[%d:%d] with byte %d changed: wrong bytes, or %v", from, to, changed, err)
					}
				}
			}
			if changed >= 0 {
				file[inFile] ^= 1
			}
		}
	}
}

func TestSpanRefusesWhatIsNotThere(t *testing.T) {
	file, span := guard(noise(50))
	for _, at := range []int64{-1, 41, 51, 1 << 62} {
		if err := span.Read(make([]byte, 10), at); !errors.Is(err, ErrDamaged) {
			t.Errorf("10 bytes at %d of 50: got %v", at, err)
		}
	}
	for length := range file {
		span.File = bytes.NewReader(file[:length])
		if err := span.Read(make([]byte, 1), 0); !errors.Is(err, ErrDamaged) {
			t.Errorf("a file cut at %d: got %v", length, err)
		}
	}
}

func TestStreamRefusesWhatIsNotThere(t *testing.T) {
	file, span := guard(noise(tile))
	for _, at := range []int64{-1, 1, 1 << 62} {
		if err := stream(span, make([]byte, tile), at); !errors.Is(err, ErrDamaged) {
			t.Errorf("a tile at %d of one tile: got %v", at, err)
		}
	}
	for _, length := range []int{0, tile / 2, int(span.Sums), len(file) - 1} {
		span.File = bytes.NewReader(file[:length])
		if err := stream(span, make([]byte, tile), 0); !errors.Is(err, ErrDamaged) {
			t.Errorf("a file cut at %d: got %v", length, err)
		}
	}
}

type failing struct{}

func (failing) ReadAt([]byte, int64) (int, error) { return 0, io.ErrClosedPipe }

func TestAFailedReadIsNotCalledDamage(t *testing.T) {
	err := Span{File: failing{}, Length: 1}.Read(make([]byte, 1), 0)
	if !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
