package storage

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func TestAFillerLeavesOnlyWhatWasWritten(t *testing.T) {
	for seed := range uint64(8) {
		random, path := rand.New(rand.NewPCG(seed, 0)), filepath.Join(t.TempDir(), "data")
		want := []byte("a label")
		if err := os.WriteFile(path, want, 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := FS{}.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		filler := NewFiller(file, int64(len(want)))
		for i := range 200 {
			// Most writes append. Some leave a gap, some go back, and some are long.
			offset, length := len(want)+random.IntN(64), 1+random.IntN(20<<10)
			switch random.IntN(50) {
			case 0, 1, 2:
				offset = random.IntN(len(want))
			case 3:
				length += fillSize
			}
			data := bytes.Repeat([]byte{byte(i + 1)}, length)
			want = append(want, make([]byte, max(0, offset+length-len(want)))...)
			copy(want[offset:], data)
			if _, err := filler.WriteAt(data, int64(offset)); err != nil {
				t.Fatal(err)
			}
		}
		if filler.filled == 0 {
			t.Errorf("seed %d: nothing was filled", seed)
		}
		if err := filler.Trim(); err != nil {
			t.Fatal(err)
		}
		file.Close()
		if got, err := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("seed %d: the file has %d bytes (%v), which are not the %d that were written", seed, len(got), err, len(want))
		}
	}
}
