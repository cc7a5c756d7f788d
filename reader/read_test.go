package reader_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func wantValues(t *testing.T, f *reader.File, name string, want []int32, selectors ...reader.Selector) {
	t.Helper()
	if got, err := reader.Read[int32](t.Context(), f, name, selectors...); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s: got %v and %v, want %v", name, got, err, want)
	}
}

func TestBadRequestsSayWhatIsWrong(t *testing.T) {
	job := create(t, 2, 1)
	addStep(t, job)
	job.Step(func(s *worker.Step, rank int) error {
		return worker.Put(s, "local", []int32{int32(rank)}, worker.Local([]int{1}))
	})
	job.Close()
	f, ctx := open(t, job.Path), t.Context()
	read := func(name string, selectors ...reader.Selector) error {
		_, err := reader.Read[int32](ctx, f, name, selectors...)
		return err
	}
	_, asFloat := reader.Read[float32](ctx, f, "T")
	_, asString := reader.ReadString(ctx, f, "T")
	for want, err := range map[string]error{
		`variable "U" not found`:                         read("U"),
		"step 2 not found: the output has 2 steps":       read("T", reader.Step(2)),
		"step -1 not found":                              read("T", reader.Step(-1)),
		"step 1: T: not found: it was not written":       read("T", reader.Step(1)),
		"block 2 not found: there are 2":                 read("T", reader.Block(2)),
		"block -1 not found":                             read("T", reader.Block(-1)),
		"step 1: local: it is a local array of 2 blocks": read("local"),
		"the box [3:5] lies outside the shape [4]":       read("T", reader.Box([]int{3}, []int{2})),
		"the box [-1:0] lies outside":                    read("T", reader.Box([]int{-1}, []int{1})),
		"the box [1:0] lies outside":                     read("T", reader.Box([]int{1}, []int{-1})),
		"the box [0:1, 0:1] lies outside":                read("T", reader.Box([]int{0, 0}, []int{1, 1})),
		"the box start [], count [1] lies outside":       read("T", reader.Box(nil, []int{1})),
		"the box [2:3] lies outside the shape [2]":       read("T", reader.Block(1), reader.Box([]int{2}, []int{1})),
		"its type is int32, not float32":                 asFloat,
		"its type is int32, not string":                  asString,
		"its type is string, not int32":                  read("s"),
		"its type is string, not a number":               f.ReadBytes(ctx, nil, "s"),
		"or 16 bytes, and the buffer has 17 bytes":       f.ReadBytes(ctx, make([]byte, 17), "T"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, reader.ErrNotFound) != strings.Contains(want, "not found") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	wantValues(t, f, "/local", []int32{1}, reader.Selector{}, reader.Block(1))

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := reader.Read[int32](cancelled, f, "T"); !errors.Is(err, context.Canceled) {
		t.Errorf("with a context that has ended: got %v", err)
	}
	must(t, f.Close())
	if err := read("T"); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("after Close: got %v", err)
	}
}

func TestOpenSaysWhatAFileIs(t *testing.T) {
	job := create(t, 2, 2)
	job.Close()
	t.Chdir(t.TempDir())
	oldFooter := "\x10\x00\x00\x00\x00\x00\x00\x00\x30\x00\x00\x00\x00\x00\x00\x00\x50\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01"
	for name, content := range map[string]string{
		"empty": "", "short": "text", "text": strings.Repeat("text", 100), "hdf5": "\x89HDF\r\n\x1a\n" + strings.Repeat("\x00", 100),
		"bp3": strings.Repeat("\x00", 100) + "ADIOS-BP v1.13.1" + strings.Repeat("\x00", 39) + "\x03",
		"bp1": strings.Repeat("\x00", 100) + oldFooter, "bp4/md.idx": "", "folder/file": "",
	} {
		must(t, os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o666))
	}
	for _, test := range []struct {
		path, phrase string
		want         error
	}{
		{"missing", "no such file", fs.ErrNotExist},
		{"empty", "it is empty", reader.ErrNotBP},
		{"short", "does not end in a BP footer", reader.ErrNotBP},
		{"text", "does not end in a BP footer", reader.ErrNotBP},
		{"hdf5", "it is an HDF5 file", reader.ErrNotBP},
		{"folder", "it is a directory", reader.ErrNotBP},
		{"bp1", "index, at offset", reader.ErrDamaged},
		{"bp3", "the footer does not lead to the index", reader.ErrDamaged},
		{"bp4", "md.idx has no header", reader.ErrDamaged},
		{paths.Data(job.Path, true, 0), "is a subfile", reader.ErrDamaged},
	} {
		_, err := reader.Open(test.path)
		if !errors.Is(err, test.want) || !strings.HasPrefix(err.Error(), test.path+": ") || !strings.Contains(err.Error(), test.phrase) {
			t.Errorf("%s: got %v, want %q", test.path, err, test.phrase)
		}
	}
}

func TestAFileStaysAsItWasOpened(t *testing.T) {
	for _, files := range []int{1, 2} {
		job := create(t, 2, files)
		addStep(t, job)
		live := open(t, job.Path)
		addStep(t, job)
		job.Close()
		finished := open(t, job.Path)
		job = jobtest.Rewind(t, job.Path, 3, 1, worker.Options{})
		addStep(t, job)
		wantValues(t, finished, "T", []int32{100, 101, 102, 103}, reader.Step(1))
		job.Close()

		if live.Steps() != 1 || finished.Steps() != 2 {
			t.Errorf("they have %d and %d steps", live.Steps(), finished.Steps())
		}
		wantValues(t, live, "T", []int32{0, 1, 2, 3})
		wantValues(t, finished, "T", []int32{0, 1, 2, 3}, reader.Step(0))
		wantValues(t, open(t, job.Path), "T", []int32{100, 101, 102, 103, 104, 105}, reader.Step(1))
		// The close has given the space of the rewound step back.
		_, err := reader.Read[int32](t.Context(), finished, "T", reader.Step(1))
		if !errors.Is(err, reader.ErrNotFound) || !strings.Contains(err.Error(), "rewound") {
			t.Error(err)
		}
	}
}

// There are more subfiles than the reader keeps open.
func TestConcurrentReadsOfManySubfiles(t *testing.T) {
	const ranks = 140
	job := create(t, ranks, ranks)
	addStep(t, job)
	live := open(t, job.Path)
	job.Close()
	want := make([]int32, 2*ranks)
	for i := range want {
		want[i] = int32(i)
	}
	var wg sync.WaitGroup
	for _, f := range slices.Repeat([]*reader.File{live, open(t, job.Path)}, 4) {
		wg.Go(func() {
			for range 3 {
				wantValues(t, f, "T", want)
			}
		})
	}
	wg.Wait()
}
