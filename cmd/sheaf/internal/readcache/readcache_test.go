package readcache

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func TestReadsGiveWhatTheFileHas(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "file"), make([]byte, (maxChunks+9)*chunkSize+77)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it cannot fail
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
	var cache Cache
	f, err := cache.FS().OpenToRead(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	cache.Start()
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 8000 {
		at, got := r.IntN(len(content)), make([]byte, 1+r.IntN(chunkSize))
		if i%10 == 0 {
			at = len(content) - r.IntN(chunkSize)
		}
		want := content[at:min(at+len(got), len(content))]
		if n, err := f.ReadAt(got, int64(at)); !bytes.Equal(got[:n], want) || (err == nil) != (n == len(got)) {
			t.Fatalf("%d bytes at %d: got %d (%v)", len(got), at, n, err)
		}
	}
	if len(cache.chunks) == 0 || len(cache.chunks) > maxChunks {
		t.Errorf("it holds %d chunks", len(cache.chunks))
	}
}
