package publish

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/sheaf/sheaf/internal/storage"
)

// cutGzip returns a name without its .gz, and whether it had that.
func cutGzip(name string) (string, bool) {
	if extension := filepath.Ext(name); strings.EqualFold(extension, ".gz") {
		return strings.TrimSuffix(name, extension), true
	}
	return name, false
}

// StreamFormat is [FormatOf] for the name without its .gz.
func StreamFormat(name string) Format {
	inner, _ := cutGzip(name)
	return FormatOf(inner)
}

// CheckStream is [CheckFormat] for a target of [Stream], whose name may also end in .gz.
func CheckStream(target string, content ...Format) error {
	inner, zipped := cutGzip(target)
	if err := checkPromise(target, FormatOf(inner), content); err != nil {
		return err
	} else if zipped && FormatOf(inner) == Parquet {
		return fmt.Errorf("the name %s stands for gzipped Parquet, which its readers do not open: Parquet is compressed already, so leave out the .gz", target)
	}
	return nil
}

// Stream is [File] for content that is written from start to end. It is gzipped if the name ends in .gz.
func Stream(ctx context.Context, target string, opts Options, write func(io.Writer) error) error {
	temporary, err := prepareStream(ctx, target, opts, write)
	if err != nil {
		return err
	}
	return Move(temporary, target, opts)
}

// Stream is [Group.Write] in the manner of the function [Stream].
func (g *Group) Stream(ctx context.Context, i int, write func(io.Writer) error) (err error) {
	g.temporaries[i], err = prepareStream(ctx, g.targets[i], g.opts, write)
	return err
}

func prepareStream(ctx context.Context, target string, opts Options, write func(io.Writer) error) (temporary string, _ error) {
	return prepare(ctx, target, opts, func(f *storage.File, _ string) error {
		out := bufio.NewWriterSize(&stream{ctx, io.NewOffsetWriter(f, 0), target}, 64<<10)
		if _, zipped := cutGzip(target); !zipped {
			return cmp.Or(write(out), out.Flush())
		}
		zip := gzip.NewWriter(out)
		return cmp.Or(write(zip), zip.Close(), out.Flush())
	})
}

// A stream stops when its context ends, and names the target in its errors rather than the temporary.
type stream struct {
	ctx    context.Context
	file   io.Writer
	target string
}

func (s *stream) Write(p []byte) (int, error) {
	if err := context.Cause(s.ctx); err != nil {
		return 0, err
	}
	n, err := s.file.Write(p)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = s.target
	}
	return n, err
}
