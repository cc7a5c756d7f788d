package fence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

const (
	scratchSuffix = ".scratch"
	trashSuffix   = ".trash"
	contactName   = "contact"
)

// ErrLost means that the generation, or the lead in it, has gone to another.
var ErrLost = errors.New("its journal was removed, or another job took it over")

// A Hold is one leader's exclusive right to a generation.
type Hold struct {
	paths.Generation
	FS      storage.FS
	job     uuid.UUID
	term    uint64
	scratch string
	shared  bool // the file system is
	stop    func()

	// These let the leader take further outputs.
	ctx         context.Context
	lease       Lease
	stillLeader func() error
}

// Take gives job's leader in a raft term the hold on g, and renews the lease
// until ctx or the hold ends. stillLeader must confirm the lead with a quorum.
func Take(ctx context.Context, fsys storage.FS, g paths.Generation, job uuid.UUID, term uint64, lease Lease, stillLeader func() error) (*Hold, error) {
	stop, err := lease.beat(ctx, fsys, leasePath(g, job), term)
	if err != nil {
		return nil, err
	}
	h := &Hold{Generation: g, FS: fsys, job: job, term: term, stop: stop, ctx: ctx, lease: lease, stillLeader: stillLeader}
	h.shared = fsys.Shared(g.Dir())
	h.scratch = filepath.Join(g.Dir(), fmt.Sprintf("%s.%d%s", job, term, scratchSuffix))

	// Whoever leads later was elected after the confirmation, so it will find
	// this scratch directory and remove it.
	err = fsys.EnsureDir(h.scratch)
	if err == nil {
		err = stillLeader()
	}
	if err == nil {
		err = h.fence()
	}
	return h, err
}

// Acquire claims and takes an output, for work that is no job's and has one process.
func Acquire(ctx context.Context, fsys storage.FS, output string, lease Lease) (*Hold, error) {
	alone := Hold{FS: fsys, job: uuid.New(), term: 1, ctx: ctx, lease: lease, stillLeader: func() error { return nil }}
	return alone.Also(output)
}

// Also claims and takes a further output for the same leader.
func (h *Hold) Also(output string) (*Hold, error) {
	g, err := Claim(h.ctx, h.FS, output, h.job, h.lease, h.stillLeader)
	if err != nil {
		return nil, err
	}
	other, err := Take(h.ctx, h.FS, g, h.job, h.term, h.lease, h.stillLeader)
	if err != nil && other != nil {
		other.Stop()
	}
	return other, err
}

// Context ends when the leader should stop its work.
func (h *Hold) Context() context.Context { return h.ctx }

// Term returns the raft term of the hold.
func (h *Hold) Term() uint64 { return h.term }

// fence deletes the scratch directories of earlier jobs, and of this job's earlier leaders.
// Renaming their generation is not enough, since a client may go on finding it under its old
// name. But no client can open, or rename anything into, a directory that the server has deleted.
func (h *Hold) fence() error {
	generations, err := paths.Generations(h.FS, h.Output)
	// A job that retired this generation before the scratch directory was made has not deleted that.
	if err == nil && !slices.Contains(generations, h.Generation) {
		return ErrLost
	}
	for _, g := range generations {
		if g.Number > h.Number {
			continue
		}
		entries, listErr := h.FS.ReadDir(g.Dir())
		if !storage.IsGone(listErr) {
			err = errors.Join(err, listErr)
		}
		for _, entry := range entries {
			if h.supersedes(g, entry.Name()) {
				err = errors.Join(err, h.Discard(filepath.Join(g.Dir(), entry.Name())))
			}
		}
	}
	return err
}

// supersedes reports whether an entry of g is the scratch directory of an earlier leader.
func (h *Hold) supersedes(g paths.Generation, name string) bool {
	if g != h.Generation {
		return g.Number < h.Number && strings.HasSuffix(name, scratchSuffix)
	}
	var term uint64
	rest, ours := strings.CutPrefix(name, h.job.String())
	_, err := fmt.Sscanf(rest, ".%d"+scratchSuffix, &term)
	return ours && err == nil && term < h.term
}

// Check confirms that no successor has fenced this leader off. What was synced
// to the journal before a successful Check is seen by every successor.
func (h *Hold) Check() error {
	err := h.FS.Reach(h.scratch)
	if err == nil && h.shared {
		_, err = h.FS.ReadDir(h.scratch) // BeeGFS trusts a folder's name for a second, but never its contents
	}
	if storage.IsGone(err) {
		return ErrLost
	}
	return err
}

// Scratch returns a name for a temporary file, which Install may then publish.
func (h *Hold) Scratch(name string) string { return filepath.Join(h.scratch, name) }

// Rename is a rename that fails once a successor has fenced this leader off, since it spells its
// target by way of the scratch directory. A client may remember that way for up to a minute. So
// on a shared file system, from should be a name that every successor deletes, or be in the
// scratch directory.
func (h *Hold) Rename(from, to string) error {
	if err := h.Check(); err != nil {
		return err
	}
	scratch, err := h.FS.EvalSymlinks(h.scratch)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrLost
	} else if err != nil {
		return err
	}
	err = h.FS.Rename(from, scratch+strings.Repeat("/..", strings.Count(scratch, "/"))+to)
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		linkErr.New = to
	}
	return err
}

// Install renames the scratch file of that name to target.
func (h *Hold) Install(name, target string) error {
	return h.Explain(h.FS.Rename(h.Scratch(name), target))
}

// Explain adds [ErrLost] to an error that comes of the loss of the scratch directory.
func (h *Hold) Explain(err error) error {
	if storage.IsGone(err) {
		return errors.Join(h.Check(), err)
	}
	return err
}

// Discard deletes a file or a tree, if it is there. A reader may have it open.
func (h *Hold) Discard(path string) error {
	trash := h.Scratch("trash-" + uuid.NewString())
	err := h.FS.Rename(path, trash)
	if storage.IsPinned(err) {
		trash, err = path, h.Check()
	}
	if storage.IsGone(err) {
		return h.Check()
	} else if err != nil {
		return err
	}
	return h.FS.Purge(trash, paths.Trash(h.Output))
}

// DiscardOlder deletes the generations before this one, and those that a job died
// in the middle of deleting.
func (h *Hold) DiscardOlder() error {
	generations, err := paths.Generations(h.FS, h.Output)
	for _, g := range generations {
		if err == nil && g.Number < h.Number {
			err = h.Discard(g.Dir())
		}
	}
	entries, _ := h.FS.ReadDir(paths.Journal(h.Output))
	for _, entry := range entries {
		if err == nil && strings.HasSuffix(entry.Name(), trashSuffix) {
			err = h.Discard(filepath.Join(paths.Journal(h.Output), entry.Name()))
		}
	}
	return err
}

// Announce leaves contact where only the output's owner can read it.
func (h *Hold) Announce(contact []byte) error {
	if err := h.FS.WriteNew(h.Scratch(contactName), contact, 0o600, false); err != nil {
		return err
	}
	return h.Install(contactName, filepath.Join(h.Dir(), contactName))
}

// Contact returns what was announced in a generation.
func Contact(fsys storage.FS, g paths.Generation) ([]byte, error) {
	return fsys.ReadFile(filepath.Join(g.Dir(), contactName))
}

// Stop ends the beats and leaves everything for a successor.
func (h *Hold) Stop() { h.stop() }

// Release gives the generation up, so that the next job need not wait out the
// lease. Its segments stay, unless discard is set: then it is deleted, with the
// journal directory if nothing else is in that.
func (h *Hold) Release(discard bool) error {
	h.Stop()
	if errors.Is(h.Check(), ErrLost) {
		return nil
	}
	ended := h.Generation
	ended.Ended = true
	target := ended.Dir()
	if discard {
		target = trashPath(h.Output, h.job)
	}
	// The way through the scratch directory is closed to a superseded leader.
	if err := h.FS.Rename(h.scratch+"/../../"+filepath.Base(h.Dir()), target); err != nil {
		if errors.Is(h.Check(), ErrLost) {
			return nil
		}
		return err
	}
	if discard {
		return Sweep(h.FS, h.Output, h.job)
	}
	return errors.Join(
		h.FS.RemoveAll(filepath.Join(ended.Dir(), filepath.Base(h.scratch))),
		h.FS.RemoveAll(filepath.Join(ended.Dir(), contactName)))
}

func trashPath(output string, job uuid.UUID) string {
	return filepath.Join(paths.Journal(output), job.String()+trashSuffix)
}

// Sweep deletes the generation that a job has discarded, and the journal directory
// if that leaves it empty.
func Sweep(fsys storage.FS, output string, job uuid.UUID) error {
	err := fsys.Purge(trashPath(output, job), paths.Trash(output))
	fsys.RemoveIfEmpty(paths.Journal(output))
	return err
}
