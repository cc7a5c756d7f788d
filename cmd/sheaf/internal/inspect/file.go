package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
)

// A Printer is one format of a Listing or a Dump.
type Printer func(context.Context, io.Writer) error

// ToFile prints into target, which appears all at once and is never a part of the
// output source.
func (p Printer) ToFile(ctx context.Context, source, target string, opts publish.Options) error {
	if paths.PartOf(opts.FS, source, target) {
		return fmt.Errorf("%s is part of the source %s: write to another name", target, source)
	}
	return publish.File(ctx, target, opts, func(temporary string) error {
		f, err := os.OpenFile(temporary, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(p(ctx, &outputFile{ctx, f, target}), f.Close())
	})
}

// An outputFile stops when it is told to, and blames the target rather than its temporary.
type outputFile struct {
	ctx  context.Context
	file *os.File
	name string
}

func (w *outputFile) Write(p []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	n, err := w.file.Write(p)
	return n, w.blame(err)
}

func (w *outputFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	n, err := w.file.WriteAt(p, offset)
	return n, w.blame(err)
}

func (w *outputFile) blame(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		pathErr.Path = w.name
	}
	return err
}

// hasHoles reports whether the file, which must be empty, can grow without taking room.
func (w *outputFile) hasHoles() (bool, error) {
	const trial, sector = 1 << 20, 512
	var stat unix.Stat_t
	holes := w.file.Truncate(trial) == nil && unix.Fstat(int(w.file.Fd()), &stat) == nil && stat.Blocks < trial/sector
	return holes, w.blame(w.file.Truncate(0))
}
