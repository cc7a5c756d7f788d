package bpcopy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/readcache"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// Options say what is copied, and how. The zero value takes everything, in one process.
type Options struct {
	// Variables, Steps and Box are as for an export.
	Variables  []string
	Steps, Box string
	// Compression, Files, Replace and NoSync are as for a writer. Without NoSync, the copy is on storage when Copy returns.
	Compression, Files int
	Replace, NoSync    bool
	// Job is this rank's place among those that make the copy together.
	Job worker.Job

	// The callbacks may be nil, and only rank 0 calls them. Opened is given the source, with what
	// it cannot read. LeftOut is told what else is not copied, and Progress the bytes of the rank's share.
	Opened   func(*reader.File)
	LeftOut  func(string)
	Progress func(done, total int64)
}

// A Result sums up a copy.
type Result struct {
	Steps, Variables int
	// LeftOut has the name and the reason for each chosen variable and attribute that is not in the copy.
	LeftOut []string
}

// Copy is called by every rank. The target appears whole or not at all, and one that
// is to be replaced stays as it is until then.
func Copy(ctx context.Context, source, target string, opts Options) (Result, error) {
	opts.Job.Size = max(opts.Job.Size, 1)
	if opts.Job.Rank > 0 {
		opts.Opened, opts.LeftOut, opts.Progress = nil, nil, nil
	}
	cache := new(readcache.Cache)
	in, err := worker.Open(ctx, source, worker.Options{Job: &opts.Job, FS: cache.FS()})
	if err != nil {
		return Result{}, err
	}
	defer in.Close()
	cache.Start()
	if opts.Opened != nil {
		opts.Opened(in.File)
	}
	agree := func(_ context.Context, failure error) error { return failure }
	if opts.Job.Size > 1 {
		team, err := worker.JoinTeam(ctx, target, opts.Job)
		if err != nil {
			return Result{}, err
		}
		defer team.Leave(ctx)
		agree = team.Barrier
	}
	var chosen *choice
	resolved, err := checkTarget(source, target, opts.Replace)
	if err == nil {
		if chosen, err = choose(ctx, in.File, &opts); err != nil {
			err = fmt.Errorf("cannot copy %s: %w", source, err)
		}
	}
	if err := agree(ctx, err); err != nil {
		return Result{}, err
	}
	if err := write(ctx, chosen, paths.Copying(resolved), &opts); err != nil {
		return Result{}, err
	}
	if opts.Job.Rank == 0 {
		err = worker.Move(ctx, paths.Copying(resolved), resolved, worker.Options{Replace: opts.Replace})
	}
	if err != nil {
		err = fmt.Errorf("%v; the copy is whole, and sheaf mv can still give it its name", err)
	}
	return Result{Steps: len(chosen.Steps), Variables: len(chosen.variables), LeftOut: chosen.leftOut}, agree(ctx, err)
}

// checkTarget finds, before any work is done, why the copy could not have its name. It returns that name without links.
func checkTarget(source, target string, replace bool) (resolved string, err error) {
	if resolved, err = paths.Resolve(storage.OS, target); err != nil {
		return "", err
	}
	for _, name := range []string{target, resolved} {
		if err := publish.CheckFormat(name, publish.BP); err != nil {
			return "", err
		}
	}
	if info, err := storage.OS.Stat(resolved); err == nil && info.IsDir() {
		return "", fmt.Errorf("%s is a folder, which a copy does not replace: give the copy a name of its own", target)
	}
	for _, name := range []string{resolved, paths.Copying(resolved)} {
		if paths.PartOf(storage.OS, source, name) || paths.PartOf(storage.OS, name, source) {
			return "", fmt.Errorf("the copy would overwrite its source, %s: give it another name, and then use sheaf mv", source)
		}
	}
	switch err := fence.Preflight(storage.OS, resolved, wire.Settings{Replace: replace}); {
	case errors.Is(err, fs.ErrExist):
		return "", fmt.Errorf("%s already exists%.0w", target, fs.ErrExist)
	case err != nil:
		return "", fmt.Errorf("%s: %w", target, err)
	}
	return resolved, nil
}

// write makes the copy at path, in place of what a killed copy may have left there. It leaves nothing if it fails.
func write(ctx context.Context, chosen *choice, path string, opts *Options) error {
	settings := worker.Options{
		Job: &opts.Job, Files: opts.Files, Compression: opts.Compression, Durable: !opts.NoSync, NoSync: opts.NoSync,
		Replace: true, Scratch: true, AllowOverlap: true, ExactNames: true, OnLoss: worker.Abort, Buffer: writerBuffer,
	}
	if group := chosen.Source.Group(); bpindex.CheckName(group) == nil {
		settings.Group = group
	}
	out, err := worker.Create(ctx, path, settings)
	if err != nil {
		return err
	}
	c := &copier{choice: chosen, out: out, progress: opts.Progress}
	if err = c.copySteps(ctx); err == nil {
		err = out.Close(ctx)
	}
	if err == nil {
		return nil
	}
	err = c.cause(err)
	out.Abort(context.WithoutCancel(ctx), err)
	if opts.Job.Rank == 0 {
		if left := worker.Remove(context.WithoutCancel(ctx), path, worker.Options{}); left != nil && !errors.Is(left, fs.ErrNotExist) {
			return fmt.Errorf("%w; %v", err, left)
		}
	}
	return err
}
