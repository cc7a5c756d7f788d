package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/parts"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// Move renames an output with all its parts, so that ADIOS reads it under the new name
// too. One that crashed gets its footer. It is a call for one process, not for every rank.
//
// It fails with [ErrBusy] while a job is writing either output, and with fs.ErrExist if
// the name is taken and opts.Replace is not set. Of the other options it uses Lease and
// Logger. If it is cut short, the output is whole under one of the names, and the same
// call completes the move.
func Move(ctx context.Context, from, to string, opts Options) error {
	source, lease, err := opts.target(from)
	if err != nil {
		return err
	}
	target, err := resolveOwnName(opts.FS, to)
	if err != nil {
		return err
	}
	if err := parts.Move(ctx, opts.FS, source, target, opts.Replace, lease); err != nil {
		return fmt.Errorf("cannot move %s: %w", from, err)
	}
	return nil
}

// Remove deletes an output with all its parts, or the parts that are left of one. It is
// a call for one process, not for every rank.
//
// It fails with [ErrBusy] while a job is writing the output, and refuses a file that is
// not Sheaf's. Of the options it uses Lease and Logger. If it is cut short, the output is
// whole or gone, and the same call deletes the rest.
func Remove(ctx context.Context, path string, opts Options) error {
	resolved, lease, err := opts.target(path)
	if err != nil {
		return err
	}
	if err := parts.Remove(ctx, opts.FS, resolved, lease); storage.IsFull(err) {
		return fmt.Errorf("cannot remove %s: there is no room for the lease that keeps jobs out meanwhile: %w; "+
			"free a little space, or if no job is writing it, delete it and its folders .dir and .journal with rm -r", path, err)
	} else if err != nil {
		return fmt.Errorf("cannot remove %s: %w", path, err)
	}
	return nil
}

// target returns an output's resolved path, and the terms on which to hold it without a job.
func (o *Options) target(path string) (resolved string, lease fence.Lease, err error) {
	timeouts, err := launcher.Environ().Timeouts(o.Lease, o.JoinTimeout)
	if err != nil {
		return "", lease, err
	}
	log := cmp.Or(o.Logger, slog.Default())
	lease = fence.Lease{Duration: timeouts.Lease, Waiting: func(why string) { log.Warn(why, "output", path) }}
	resolved, err = resolveOwnName(o.FS, path)
	return resolved, lease, err
}

// resolveOwnName refuses a symbolic link. The shell's mv and rm would take the link, and
// whoever expects that must not lose the output that it leads to.
func resolveOwnName(fsys storage.FS, path string) (string, error) {
	if target, err := fsys.Readlink(path); err == nil {
		return "", fmt.Errorf("%s is a symbolic link: name the output itself, %s", path, target)
	}
	return paths.Resolve(fsys, path)
}
