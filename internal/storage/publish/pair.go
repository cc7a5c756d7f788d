package publish

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/sheaf/sheaf/internal/storage"
)

// Pair is [File] for a target and a companion in its folder, which describes it.
// Both are complete before either gets its name. Whatever fails, both are the old
// files, unless the error says that the new target is in place: then both are new.
func Pair(ctx context.Context, target, companion string, opts Options, write func(temporary string) error, describe func(io.Writer) error) error {
	if err := Check(opts.FS, target, opts.Replace); err != nil {
		return err
	}
	return Files([]string{companion, target}, opts, func(g *Group) (err error) {
		g.temporaries[0], err = prepare(ctx, companion, opts, func(f *storage.File, _ string) error { return describe(io.NewOffsetWriter(f, 0)) })
		if err != nil {
			return err
		}
		return g.Write(ctx, 1, write)
	})
}

// move renames a file if there is one.
func move(fsys storage.FS, from, to string) error {
	if err := fsys.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
