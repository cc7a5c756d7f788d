package bpcopy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/readcache"
	"github.com/sheaf/sheaf/export/plan"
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
	// Bounds let some arrays of floats be rounded. Those are compressed at level 1 if Compression is 0.
	Bounds []plan.Bound
	// Job is this rank's place among those that make the copy together.
	Job worker.Job

	// The callbacks may be nil, and only rank 0 calls them. Opened is given the source, with what
	// it cannot read. LeftOut is told what else is not copied, and Progress the bytes of the rank's share.
	// Other is given the temporary name of each other copy to the same target.
	Opened   func(*reader.File)
	Other    func(path string)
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
		opts.Opened, opts.Other, opts.LeftOut, opts.Progress = nil, nil, nil, nil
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
	// agree is a barrier that gives all ranks any rank's failure, or else rank 0's message.
	agree := func(_ context.Context, message string, failure error) (string, error) { return message, failure }
	if opts.Job.Size > 1 {
		team, err := worker.JoinTeam(ctx, target, opts.Job)
		if err != nil {
			return Result{}, err
		}
		defer team.Leave(ctx)
		agree = team.Broadcast
	}
	var chosen *choice
	resolved, err := checkTarget(source, target, opts.Replace)
	if err == nil {
		if chosen, err = choose(ctx, in.File, &opts); err != nil {
			err = fmt.Errorf("cannot copy %s: %w", source, err)
		}
	}
	tag, err := agree(ctx, strings.ToLower(rand.Text()[:tagLength]), err)
	if err != nil {
		return Result{}, err
	}
	reportOthers(resolved, opts.Other)
	staged := paths.Copying(resolved, tag)
	if _, err := agree(ctx, "", write(ctx, chosen, staged, &opts)); err != nil {
		if opts.Job.Rank == 0 {
			err = discard(ctx, staged, err)
		}
		return Result{}, err
	}
	if opts.Job.Rank == 0 {
		if err = worker.Move(ctx, staged, resolved, worker.Options{Replace: opts.Replace}); err != nil {
			err = fmt.Errorf("%v; the copy is whole, and sheaf mv can still give it its name", err)
		}
	}
	_, err = agree(ctx, "", err)
	return Result{Steps: len(chosen.Steps), Variables: len(chosen.variables), LeftOut: chosen.leftOut}, err
}

// tagLength is the number of random characters that make a copy's temporary name its own.
const tagLength = 8

// reportOthers names the other copies to a target that have not been moved there. It deletes
// none, since one may be running, or be whole and wait for its user.
func reportOthers(target string, report func(path string)) {
	if report == nil {
		return
	}
	entries, _ := storage.OS.ReadDir(filepath.Dir(target)) // a folder that cannot be listed may still take the copy
	var last string
	for _, entry := range entries {
		rest, found := strings.CutPrefix(entry.Name(), paths.Copying(filepath.Base(target), ""))
		if found && len(rest) >= tagLength && rest[:tagLength] != last {
			last = rest[:tagLength]
			report(paths.Copying(target, last))
		}
	}
}

// discard removes what a failed copy has written, and returns the failure.
func discard(ctx context.Context, staged string, failure error) error {
	err := worker.Remove(context.WithoutCancel(ctx), staged, worker.Options{})
	// The copy has filled the disk, which has no room for a lease. It needs none, since no other job knows its name.
	if storage.IsFull(err) {
		err = nil
		for _, part := range []string{paths.Journal(staged), staged, paths.SubfileDir(staged), paths.AliasDir(staged)} {
			err = errors.Join(err, storage.OS.RemoveAll(part))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; %v", failure, err)
	}
	return failure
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
	if paths.PartOf(storage.OS, source, resolved) || paths.PartOf(storage.OS, resolved, source) {
		return "", fmt.Errorf(`the copy would overwrite its source: to replace that, run "sheaf copy %s NEW.bp" and then "sheaf mv --force NEW.bp %[1]s"`, source)
	}
	switch err := fence.Preflight(storage.OS, resolved, wire.Settings{Replace: replace}); {
	case errors.Is(err, fs.ErrExist):
		return "", fmt.Errorf("%s already exists%.0w", target, fs.ErrExist)
	case err != nil:
		return "", fmt.Errorf("%s: %w", target, err)
	}
	return resolved, nil
}

// write makes the copy as a new output at path.
func write(ctx context.Context, chosen *choice, path string, opts *Options) error {
	settings := worker.Options{
		Job: &opts.Job, Files: opts.Files, Compression: opts.Compression, Durable: !opts.NoSync, NoSync: opts.NoSync,
		Scratch: true, AllowOverlap: true, ExactNames: true, OnLoss: worker.Abort, Buffer: writerBuffer,
	}
	if group := chosen.Source.Group(); bpindex.CheckName(group) == nil {
		settings.Group = group
	}
	out, err := worker.Create(ctx, path, settings)
	if err != nil {
		return err
	}
	c := &copier{choice: chosen, out: out, progress: opts.Progress}
	if err = c.setBounds(max(opts.Compression, 1)); err == nil {
		err = c.copySteps(ctx)
	}
	if err == nil {
		err = out.Close(ctx)
	}
	if err == nil {
		return nil
	}
	err = c.cause(err)
	out.Abort(context.WithoutCancel(ctx), err)
	return err
}
