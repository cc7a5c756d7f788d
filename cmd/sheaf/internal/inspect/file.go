package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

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
		return errors.Join(p(ctx, namedWriter{ctx, f, target}), f.Close())
	})
}

// A namedWriter stops when it is told to, and blames the target rather than its temporary.
type namedWriter struct {
	ctx  context.Context
	file *os.File
	name string
}

func (w namedWriter) Write(p []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	n, err := w.file.Write(p)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		pathErr.Path = w.name
	}
	return n, err
}
