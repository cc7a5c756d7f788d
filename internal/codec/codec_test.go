package codec

import (
	"bytes"
	"compress/zlib"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/mem"
)

// Package adios tests the real libraries' output. These are the cases that they do not write.

// A counter is a file that counts the bytes read from it.
type counter struct {
	b    []byte
	read atomic.Int64
}

func (c *counter) ReadAt(p []byte, at int64) (int, error) {
	c.read.Add(int64(len(p)))
	return bytes.NewReader(c.b).ReadAt(p, at)
}

func stream(m Method, stored []byte, size int) Stream {
	return Stream{Method: m, File: &counter{b: stored}, Stored: int64(len(stored)), Size: int64(size)}
}

// passes returns how many times over a stream has been read.
func passes(s Stream) float64 { return float64(s.File.(*counter).read.Load()) / float64(s.Stored) }

func pattern(n int) []byte {
	period, random := make([]byte, 251), rand.NewChaCha8([32]byte{})
	_, _ = random.Read(period) // it cannot fail
	return bytes.Repeat(period, n/251+1)[:n]
}

// Writes to memory cannot fail, so the encoders' errors are dropped.

func asZlib(b []byte) []byte {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write(b)
	_ = w.Close()
	return out.Bytes()
}

func asLZ4(b []byte) []byte {
	out := make([]byte, lz4.CompressBlockBound(len(b)))
	n, _ := lz4.CompressBlock(b, out, nil)
	return out[:n]
}

func asZstd(b []byte) []byte { return zstd.EncodeTo(nil, b) }

func header(version, flags, element byte, size, blockSize, stored int) []byte {
	return append([]byte{version, 1, flags, element}, mem.Bytes([]uint32{uint32(size), uint32(blockSize), uint32(stored)})...)
}

// asBlosc returns a frame of Blosc 1 with those blocks, neither shuffled nor split.
func asBlosc(codec byte, size, blockSize int, blocks ...[]byte) []byte {
	var starts, body []byte
	for _, b := range blocks {
		starts = le.AppendUint32(starts, uint32(16+4*len(blocks)+len(body)))
		body = append(le.AppendUint32(body, uint32(len(b))), b...)
	}
	return append(append(header(2, codec<<5|flagUnsplit, 1, size, blockSize, 16+len(starts)+len(body)), starts...), body...)
}

// constant returns a frame of Blosc 2 that has no blocks.
func constant(special byte, size int, value ...byte) []byte {
	b := append(header(5, flagsBlosc2, 4, size, size, 32+len(value)), make([]byte, 15)...)
	return append(append(b, special<<4), value...)
}

// thousandZeros is bzip2's output for them.
const thousandZeros = "\x42\x5a\x68\x31\x31\x41\x59\x26\x53\x59\x01\xe8\xd0\x60\x00\x00\x01\xc0\x01\xc0\x00\x00\x80" +
	"\x00\x08\x20\x00\x20\xaa\x6d\x41\x98\xba\x83\xc5\xdc\x91\x4e\x14\x24\x00\x7a\x34\x18\x00"

func TestDataMustBeAsLongAsTheIndexSays(t *testing.T) {
	zeros := make([]byte, 1000)
	for _, size := range []int{999, 1000, 1001, 1 << 28} {
		for name, s := range map[string]Stream{
			"raw":           stream(Raw, zeros, size),
			"zlib":          stream(Zlib, asZlib(zeros), size),
			"bzip2":         stream(Bzip2, []byte(thousandZeros), size),
			"lz4":           stream(LZ4, asLZ4(zeros), size),
			"blosc frame":   stream(Blosc, asBlosc(1, 1000, 1000, asLZ4(zeros)), size),
			"blosc blosclz": stream(Blosc, asBlosc(0, size, size, []byte{0, 0, 7 << 5, 255, 255, 255, 224, 0, 0, 0}), size),
			"blosc lz4":     stream(Blosc, asBlosc(1, size, size, asLZ4(zeros)), size),
			"blosc zlib":    stream(Blosc, asBlosc(3, size, size, asZlib(zeros)), size),
			"blosc zstd":    stream(Blosc, asBlosc(4, size, size, asZstd(zeros)), size),
		} {
			if err := new(Cache).Read(s, make([]byte, 1), 5); (size == 1000) != (err == nil) || err != nil && !errors.Is(err, checksum.ErrDamaged) {
				t.Errorf("%s as %d bytes: got %v", name, size, err)
			}
		}
	}
}

func TestFramesFollowEachOther(t *testing.T) {
	nan := mem.Append(nil, float32(math.NaN()))
	frames := bytes.Join([][]byte{constant(1, 4), constant(2, 4), constant(3, 8, 1, 2, 3, 4), asBlosc(1, 3, 2, []byte{5, 6}, []byte{7})}, nil)
	want := bytes.Join([][]byte{{0, 0, 0, 0}, nan, {1, 2, 3, 4, 1, 2, 3, 4, 5, 6, 7}}, nil)
	for from := range want {
		for to := from; to <= len(want); to++ {
			got := make([]byte, to-from)
			if err := new(Cache).Read(stream(Blosc, frames, len(want)), got, int64(from)); err != nil || !bytes.Equal(got, want[from:to]) {
				t.Fatalf("%d to %d: got %v, %v", from, to, got, err)
			}
		}
	}
}

func TestOnlyTheNeededBloscBlocksAreDecoded(t *testing.T) {
	block, got := pattern(1000), make([]byte, 10)
	s := stream(Blosc, asBlosc(4, 3000, 1000, []byte("damaged"), asZstd(block), []byte("damaged")), 3000)
	if err := new(Cache).Read(s, got, 1500); err != nil || !bytes.Equal(got, block[500:510]) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestLargeBlocksAreNotDecodedForEachPiece(t *testing.T) {
	want := pattern(cacheSize + 1)
	stored := asLZ4(want)
	sweep := func(c *Cache, streams ...Stream) {
		got := make([]byte, 100)
		for at := len(want) - 100; at > 0; at -= 1 << 20 {
			for _, s := range streams {
				if err := c.Read(s, got, int64(at)); err != nil || !bytes.Equal(got, want[at:][:100]) {
					t.Errorf("at %d: got %v, %v", at, got, err)
				}
			}
		}
	}
	var cache Cache
	var readers sync.WaitGroup
	alone := stream(LZ4, stored, len(want))
	for range 4 {
		readers.Go(func() { sweep(&cache, alone) })
	}
	readers.Wait()
	if passes(alone) > 1.5 {
		t.Errorf("one block was read %.1f times", passes(alone))
	}

	left, right := stream(LZ4, stored, len(want)), stream(LZ4, stored, len(want))
	right.Number = 1
	sweep(new(Cache), left, right)
	if passes(left) > 3.5 || passes(right) > 3.5 {
		t.Errorf("two blocks in turn were read %.1f and %.1f times", passes(left), passes(right))
	}
}

func TestWholeReadsDoNotGrowTheCache(t *testing.T) {
	var cache Cache
	whole := pattern(cacheSize / 8)
	s := stream(LZ4, asLZ4(whole), len(whole))
	for i := range uint32(24) {
		s.Number = i % 12
		if err := cache.Read(s, whole, 0); err != nil || cache.held > cacheSize {
			t.Fatalf("it holds %d bytes: %v", cache.held, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	b := pattern(1000)
	f.Add(byte(Zlib), asZlib(b), uint16(1000))
	f.Add(byte(LZ4), asLZ4(b), uint16(1000))
	f.Add(byte(Bzip2), []byte(thousandZeros), uint16(1000))
	f.Add(byte(Blosc), asBlosc(4, 1500, 1000, asZstd(b), asZstd(b[:500])), uint16(1500))
	f.Add(byte(Blosc), append(constant(3, 8, 1, 2, 3, 4), asBlosc(0, 8, 8, []byte{1, 1, 2, 3 << 5, 1, 0, 9})...), uint16(16))
	f.Fuzz(func(t *testing.T, method byte, stored []byte, size uint16) {
		s := stream(Method(method)%(Blosc+1), stored, int(size))
		whole, part := make([]byte, size), make([]byte, size/3)
		if err := new(Cache).Read(s, whole, 0); errors.Is(err, checksum.ErrDamaged) || errors.Is(err, errors.ErrUnsupported) {
			return
		} else if err != nil {
			t.Fatalf("an error of no known kind: %v", err)
		}
		if err := new(Cache).Read(s, part, int64(size/2)); err != nil || !bytes.HasPrefix(whole[size/2:], part) {
			t.Fatalf("a part differs from the whole: %v", err)
		}
	})
}

func TestUnshuffleOfEverySize(t *testing.T) {
	for element := 1; element <= 25; element++ {
		for length := range 20 * element {
			want := make([]byte, length)
			for i := range want {
				want[i] = byte(i%251 + 1)
			}
			shuffled, got, n := slices.Clone(want), make([]byte, length), length/element
			for i, b := range want[:n*element] {
				shuffled[i%element*n+i/element] = b
			}
			Unshuffle(got, shuffled, element)
			if !bytes.Equal(got, want) {
				t.Fatalf("%d bytes in elements of %d came back as %v", length, element, got)
			}
		}
	}
}
