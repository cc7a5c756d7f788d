package publish

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/sheaf/sheaf/internal/vfs"
)

// Pair is [File] for a target and a companion in its folder, which describes it.
// Both are complete before either gets its name. Whatever fails, both are the old
// files, unless the error says that the new target is in place: then both are new.
func Pair(ctx context.Context, target, companion string, opts Options, write func(temporary string) error, describe func(io.Writer) error) error {
	if err := Check(target, opts.Replace); err != nil {
		return err
	}
	small, err := prepare(ctx, companion, opts, func(f *vfs.File, _ string) error { return describe(io.NewOffsetWriter(f, 0)) })
	if err != nil {
		return err
	}
	large, err := prepare(ctx, target, opts, func(_ *vfs.File, temporary string) error { return write(temporary) })
	if err != nil {
		return errors.Join(err, remove(small))
	}

	// The companion goes first, and its old self aside, so that the one step that
	// cannot be taken back is the last.
	old := beside(companion)
	if opts.Replace {
		if err = Check(companion, true); err == nil {
			err = move(companion, old)
		}
	}
	if err != nil {
		return errors.Join(err, remove(small, large))
	}
	if err = install(small, companion, opts.Replace); err == nil {
		if err = install(large, target, opts.Replace); err == nil {
			return settle(target, opts, small, large, old)
		}
		err = errors.Join(err, remove(companion))
	}
	return errors.Join(err, move(old, companion), remove(small, large))
}

// move renames a file if there is one.
func move(from, to string) error {
	if err := vfs.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
