package vibframe

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/layouts/internal/scratch"
)

// An archive is a zip file. Parquet is read out of order, so a deflated table is first
// inflated into a scratch file. That has no name, and so cannot be left behind.
type archive struct {
	ctx     context.Context
	file    *os.File
	entries map[string]*entry

	mu      sync.Mutex
	folder  string
	scratch *storage.File
	used    int64
}

type entry struct {
	*zip.File
	ready func() (io.ReaderAt, error)
}

func openArchive(ctx context.Context, name string, size int64, scratchFolder string) (*archive, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	a := &archive{ctx: ctx, file: f, entries: map[string]*entry{}, folder: scratchFolder}
	if err := a.list(size); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return a, nil
}

func (a *archive) list(size int64) error {
	z, err := zip.NewReader(a.file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return fmt.Errorf("it is neither a folder nor a whole zip file: %w", err)
	}
	z.RegisterDecompressor(zip.Deflate, flate.NewReader)
	root, left := rootOf(z.File), uint64(size)
	for _, f := range z.File {
		name := strings.TrimSuffix(strings.TrimPrefix(f.Name, "./"), "/")
		if name != "" && !safe(name) {
			return fmt.Errorf("the zip file has the unsafe path %q", f.Name)
		}
		// Entries that share their bytes would make a small file count for any size.
		if f.CompressedSize64 > left || f.UncompressedSize64 > math.MaxInt64 || f.Method == zip.Store && f.Flags&1 == 0 && f.UncompressedSize64 != f.CompressedSize64 ||
			f.Method == zip.Deflate && !codec.Zlib.CanHold(f.CompressedSize64, f.UncompressedSize64) {
			return fmt.Errorf("%s has an absurd size: %d bytes packed into %d, in a zip file of %d", f.Name, f.UncompressedSize64, f.CompressedSize64, size)
		}
		left -= f.CompressedSize64
		name, inside := strings.CutPrefix(name, root)
		if !inside || f.Mode().IsDir() {
			continue
		} else if a.entries[name] != nil {
			return fmt.Errorf("the zip file has %s twice", f.Name)
		}
		a.entries[name] = &entry{f, sync.OnceValues(func() (io.ReaderAt, error) { return a.unpack(f) })}
	}
	return nil
}

// rootOf returns the one folder that holds the data set, if that was zipped with it.
func rootOf(files []*zip.File) string {
	var roots []string
	for _, f := range files {
		if folder, name := path.Split(strings.TrimPrefix(f.Name, "./")); name == datasetFile && strings.Count(folder, "/") <= 1 {
			roots = append(roots, folder)
		}
	}
	if len(roots) != 1 {
		return ""
	}
	return roots[0]
}

// safe reports whether a name stays inside the tree, on any system.
func safe(name string) bool {
	return fs.ValidPath(name) && !strings.ContainsAny(name, "\\\x00") && (len(name) < 2 || name[1] != ':')
}

func (a *archive) Close() error {
	if a.scratch == nil {
		return a.file.Close()
	}
	return errors.Join(a.file.Close(), a.scratch.Close())
}

func (a *archive) folders() ([]string, error) {
	names := map[string]bool{}
	for name, e := range a.entries {
		// A link is listed too, so that a machine is not lost in silence.
		if first, _, ok := strings.Cut(name, "/"); ok || e.Mode()&fs.ModeSymlink != 0 {
			names[first] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

func (a *archive) files(enter func(string) bool) (found []Sidecar, _ error) {
	for name, e := range a.entries {
		if folder := path.Dir(name); e.Mode().IsRegular() && (folder == "." || enter(folder)) {
			found = append(found, Sidecar{name, int64(e.UncompressedSize64)})
		}
	}
	return found, nil
}

func (a *archive) under(folder string) (names []string) {
	prefix := folder + "/"
	for name := range a.entries {
		if folder == "." || strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	return names
}

func (a *archive) find(name string) (*entry, error) {
	e := a.entries[name]
	switch {
	case e == nil:
		return nil, fs.ErrNotExist
	case !e.Mode().IsRegular():
		return nil, errIrregular
	case e.Flags&1 != 0:
		return nil, errors.New("it is encrypted")
	case e.Method != zip.Store && e.Method != zip.Deflate:
		return nil, fmt.Errorf("it is packed by method %d, and only stored and deflated entries are read", e.Method)
	}
	return e, nil
}

func (a *archive) stream(name string) (io.ReadCloser, int64, error) {
	e, err := a.find(name)
	if err != nil {
		return nil, 0, err
	}
	r, err := e.Open()
	return r, int64(e.UncompressedSize64), err
}

func (a *archive) open(name string) (*file, error) {
	e, err := a.find(name)
	if err != nil {
		return nil, err
	}
	r, err := e.ready()
	return &file{r, int64(e.UncompressedSize64), func() error { return nil }}, err
}

// unpack checks an entry against its checksum, and returns where its bytes are.
func (a *archive) unpack(f *zip.File) (io.ReaderAt, error) {
	size, holder, to := int64(f.UncompressedSize64), io.ReaderAt(a.file), io.Discard
	at, err := f.DataOffset()
	if err == nil && f.Method != zip.Store {
		var inflated *storage.File
		inflated, at, err = a.reserve(size)
		holder, to = inflated, io.NewOffsetWriter(inflated, at)
	}
	if err != nil {
		return nil, err
	}
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	buffer := make([]byte, min(size+1, 256<<10))
	for {
		n, err := r.Read(buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("the zip file is damaged: %w", err)
		}
		if _, failure := to.Write(buffer[:n]); failure != nil || err != nil || a.ctx.Err() != nil {
			return io.NewSectionReader(holder, at, size), cmp.Or(failure, context.Cause(a.ctx))
		}
	}
}

func (a *archive) reserve(size int64) (_ *storage.File, at int64, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.scratch == nil {
		if a.scratch, err = scratch.New(storage.OS, a.folder); err != nil {
			return nil, 0, err
		}
	}
	if err := storage.CheckRoom(cmp.Or(a.folder, os.TempDir()), a.used+size); err != nil {
		return nil, 0, fmt.Errorf("inflating it: %w", err)
	}
	a.used += size
	return a.scratch, a.used - size, nil
}
