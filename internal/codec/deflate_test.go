package codec

import (
	"bytes"
	"compress/zlib"
	"io"
	"math/rand/v2"
	"testing"
)

// Each byte of an element is constant, slow, periodic or noise, so that planes of
// every kind follow each other. The standard library is the judge.
func TestAStreamInflatesToTheShuffledElements(t *testing.T) {
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(seed, 0))
		e := NewDeflater(1 + r.IntN(9))
		for range 2 {
			size, n := 1<<r.IntN(5), []int{0, 1, 7, 100, 4096, 9001, 70001}[r.IntN(7)]
			elements, want, noisy := make([]byte, size*n), make([]byte, size*n), 0
			for j := range size {
				kind, plane := r.IntN(4), want[j*n:][:n]
				for i := range plane {
					plane[i] = []byte{7, byte(i / 50), byte(r.Uint32()), byte(r.Uint32())}[kind]
					if kind == 2 && i >= 999 {
						plane[i] = plane[i-999]
					}
					elements[i*size+j] = plane[i]
				}
				noisy += kind / 3
			}
			stream := e.Encode(elements, size)
			inflater, err := zlib.NewReader(bytes.NewReader(stream))
			if err != nil {
				t.Fatal(seed, err)
			}
			if got, err := io.ReadAll(inflater); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("seed %d: %d elements of %d bytes do not come back: %v", seed, n, size, err)
			}
			if n > 9000 && len(stream) > noisy*n+size*n/5 {
				t.Errorf("seed %d: %d planes of %d bytes, %d of them noise, take %d", seed, size, n, noisy, len(stream))
			}
		}
	}
}

func TestTheStartOfAStreamIsRightWhateverTheGuess(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	want := make([]byte, 100_000)
	for i := range want {
		want[i] = byte(r.IntN(1 + i/500))
	}
	stream := NewDeflater(4).Encode(want, 1)
	for range 200 {
		got, guess := make([]byte, 1+r.IntN(len(want))), r.IntN(len(stream))>>r.IntN(12)
		if _, err := DecodeZlibStart(got, stream, guess); err != nil || !bytes.Equal(got, want[:len(got)]) {
			t.Fatalf("%d bytes with the guess %d do not come back: %v", len(got), guess, err)
		}
	}
	if _, err := DecodeZlibStart(make([]byte, len(want)), stream[:len(stream)/2], 0); err == nil {
		t.Error("half of the stream gave all the bytes")
	}
}
