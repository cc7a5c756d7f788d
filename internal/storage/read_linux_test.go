package storage

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAReadIsTheSameHoweverMuchIsCached(t *testing.T) {
	data, path := make([]byte, 2*mostRaw), filepath.Join(t.TempDir(), "file")
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data) // it never fails
	if err := OS.WriteNew(path, nil, 0o666, false); err != nil {
		t.Fatal(err)
	}
	file, err := OS.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	// Short writes make small folios, which the page cache can drop one by one.
	for at := 0; at < len(data) && err == nil; at += 4096 {
		_, err = file.WriteAt(data[at:][:4096], int64(at))
	}
	if err := errors.Join(err, file.Sync()); err != nil {
		t.Fatal(err)
	}
	for _, cached := range []int{len(data), leastRaw / 2, 0} {
		for _, length := range []int{leastRaw - 1, leastRaw, mostRaw, mostRaw + 1} {
			for _, offset := range []int{3, len(data) - length, len(data) - 5, len(data), 1 << 32} {
				_ = unix.Fadvise(int(file.Descriptor().Fd()), int64(cached), 0, unix.FADV_DONTNEED) // only a hint
				got, want := make([]byte, length), make([]byte, length)
				n, err := file.ReadAt(got, int64(offset))
				wantN, wantErr := bytes.NewReader(data).ReadAt(want, int64(offset))
				if n != wantN || !errors.Is(err, wantErr) || !bytes.Equal(got, want) {
					t.Errorf("%d bytes at %d, with %d cached: got %d, %v, or wrong bytes", length, offset, cached, n, err)
				}
			}
		}
	}
	if _, err := file.ReadAt(make([]byte, leastRaw), -1); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("at a negative offset: got %v", err)
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := file.ReadAt(make([]byte, leastRaw), 0); !errors.Is(err, os.ErrClosed) {
		t.Errorf("after Close: got %v", err)
	}
}
