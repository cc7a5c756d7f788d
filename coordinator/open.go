package coordinator

import (
	"context"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// claim gets the job a generation of its output.
func (j *job) claim(ctx context.Context) (generation uint32, err error) {
	settings := j.state.Settings
	if err := confine(j.store.fsys, j.leader.config.Root, j.path, settings); err != nil {
		return 0, err
	}
	if err := fence.Preflight(j.store.fsys, j.path, settings); err != nil {
		return 0, err
	}
	g, err := fence.Claim(ctx, j.store.fsys, j.path, j.state.ID, j.lease(), j.leader.confirm)
	if err != nil {
		return 0, err
	}
	if j.store.out.Hold, err = fence.Take(ctx, j.store.fsys, g, j.state.ID, j.leader.term, j.lease(), j.leader.confirm); err != nil {
		return 0, err
	}
	// The check is repeated under the lease, where no other job can change the output after it.
	if err := fence.Preflight(j.store.fsys, j.path, settings); err != nil {
		return 0, err
	}
	return g.Number, j.checkExport()
}

// lease returns the terms of the job's hold. A voter with a log may be succeeded, if only by itself.
func (j *job) lease() fence.Lease {
	return fence.Lease{Duration: j.state.Settings.Lease, Movable: j.leader.voter.disk != nil, Waiting: j.tell}
}

// takeHold resumes the generation that an earlier leader of the job claimed.
func (j *job) takeHold(ctx context.Context) (err error) {
	if j.store.out.Hold == nil {
		g := paths.Generation{Output: j.path, Number: j.state.Identity.Generation}
		j.store.out.Hold, err = fence.Take(ctx, j.store.fsys, g, j.state.ID, j.leader.term, j.lease(), j.leader.confirm)
	}
	return err
}

// resume takes over the files of an earlier leader, and reports whether that one has written
// the footer.
func (j *job) resume(ctx context.Context) (indexed bool, err error) {
	if err := j.takeHold(ctx); err != nil {
		return false, err
	}
	switch j.state.Phase {
	case machine.Writing:
		return false, j.resumeJournal()
	case machine.Sealed:
		indexed, err = j.store.adoptFooter(j.state)
		if err == nil && !indexed {
			err = j.resumeJournal()
		}
	}
	return indexed, j.indexError(err)
}

// resumeJournal makes a new leader's segment, which marks every committed step.
func (j *job) resumeJournal() error {
	if j.store.journal != nil {
		return nil // a first try has failed after it made the segment
	}
	j.log.Info("job resumed", "term", j.leader.term, "steps", j.state.Steps)
	return j.store.resume(j.state)
}
