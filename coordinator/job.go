package coordinator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/text"
)

// A job is the goroutine that performs the actions of one job's controller.
type job struct {
	leader     *leader
	controller *machine.Controller // guarded by leader.mu
	log        *slog.Logger
	path       string
	woken      chan struct{}
	// exporting ends when there is no time left for an export.
	exporting    context.Context
	cancelExport context.CancelCauseFunc

	// The rest belongs to the goroutine.
	state       *machine.Job
	store       store
	ticks       <-chan time.Time
	commitBegan time.Time // zero unless a step is being committed
}

// start runs a job's goroutine. It is called with leader.mu held.
func (l *leader) start(controller *machine.Controller) {
	state := controller.Job()
	j := &job{
		leader: l, controller: controller, log: l.log.With("output", state.Path, "job", state.ID), path: state.Path,
		woken: make(chan struct{}, 1), state: state, store: store{fsys: l.config.FS, path: state.Path}, ticks: time.Tick(controller.Interval()),
	}
	j.exporting, j.cancelExport = context.WithCancelCause(l.ctx)
	l.jobs[controller] = j
	l.running.Go(func() { j.run(l.ctx) })
}

func (j *job) run(ctx context.Context) {
	defer j.leader.wakeDrain()
	defer j.store.close()
	defer j.cancelExport(nil)
	j.store.fsys = paths.FS(j.store.fsys, j.path)
	var result machine.Result
	for ctx.Err() == nil {
		j.leader.mu.Lock()
		action := j.controller.Step(result)
		j.leader.mu.Unlock()
		if action.Op == machine.Exit {
			break
		}
		result = machine.Result{}
		result.Err = j.perform(ctx, &action, &result)
	}
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	delete(j.leader.jobs, j.controller)
}

// wake ends the job's wait, and its export if there is no time left for that. It is called with
// leader.mu held.
func (j *job) wake() {
	if cause := j.controller.Interruption(); cause != nil {
		j.cancelExport(cause)
	}
	select {
	case j.woken <- struct{}{}:
	default:
	}
}

// perform runs without leader.mu, so that heartbeats are answered however long it takes.
func (j *job) perform(ctx context.Context, a *machine.Action, result *machine.Result) (err error) {
	switch a.Op {
	case machine.Send:
		j.leader.emit(j.log, &a.Output)
		if len(a.Messages) > 0 && !j.commitBegan.IsZero() {
			j.leader.broker.outbox.flush() // so that the time includes the answers to relays
			j.leader.counts.time(j.commitBegan)
			j.commitBegan = time.Time{}
		}
	case machine.Wait:
		select {
		case <-ctx.Done():
		case <-j.woken:
		case <-j.ticks:
			result.Tick = true
		}
	case machine.Probe:
		survey := j.leader.broker.survey()
		for _, peer := range a.Peers {
			result.Presences = append(result.Presences, survey.presence(peer))
		}
	case machine.Propose:
		if result.Job, err = j.leader.voter.apply(a.Command); err == nil {
			j.state = result.Job
			j.leader.counts.count(a, j.state)
		}
	case machine.ClaimOutput:
		a.Command.Claim.Generation, err = j.claim(ctx)
	case machine.Resume:
		result.Indexed, err = j.resume(ctx)
	case machine.Announce:
		j.leader.announce(j.controller, a.Announcement)
		err = j.store.out.Announce(a.Announcement)
	case machine.PrepareOutput:
		err = j.store.open(a.Command.Open, j.state.Settings)
	case machine.AppendSteps:
		j.commitBegan = a.Received
		err = j.appendSteps(a.Fragments, result)
	case machine.Mark:
		err = j.store.mark(j.state)
	case machine.AddSubfile:
		err = j.store.addSubfile(j.state)
	case machine.AppendAttributes:
		result.Warnings = j.warnOfUnused(a.Unused)
		err = j.appendAttributes(a.Fragments, result)
	case machine.MeasureIndex:
		err = j.store.measureIndex(j.state, a.Command.Seal)
	case machine.WriteIndex:
		err = j.indexError(j.store.writeIndex(j.state, a.OldIndex))
	case machine.RemoveJournal:
		err = j.removeJournal(ctx)
	case machine.Export:
		if err := j.export(); err != nil {
			return fmt.Errorf("the output is complete, but its export failed: %w", err)
		}
	case machine.Release:
		if err := j.store.release(a.Undo); err != nil {
			j.log.Warn("the next job will have to wait out the lease", "error", err)
		}
	case machine.CleanUp:
		j.cleanUp()
	}
	return err
}

// tell has a rank show a notice to the user, in the middle of an action.
func (j *job) tell(notice string) {
	var out machine.Output
	j.leader.mu.Lock()
	j.controller.Tell(&out, notice)
	j.leader.mu.Unlock()
	j.leader.emit(j.log, &out)
}

// appendSteps journals steps up to the first that is refused, or that must be the last of its group.
func (j *job) appendSteps(fragments [][]byte, result *machine.Result) (err error) {
	journal := j.store.journal
	journal.ExactNames = j.state.Settings.ExactNames
	for step := range slices.Chunk(fragments, j.state.Size) {
		more, refusal := journal.Stage(step, j.state.Settings.AllowOverlap)
		if refusal != nil {
			result.Refusal = refusal
			break
		}
		result.Steps++
		if !more {
			break
		}
	}
	result.Crowded, err = journal.AppendStaged()
	result.Journal = journal.Position()
	return err
}

// warnOfUnused returns a warning for each name that has a setting, and that no variable has.
func (j *job) warnOfUnused(names []string) (warnings []string) {
	const most = 8
	if len(names) == 0 || j.state.Steps == 0 {
		return nil
	}
	catalog := j.store.journal.Catalog()
	names = slices.DeleteFunc(names, func(name string) bool {
		return catalog.Variable(name) != nil || !j.state.Settings.ExactNames && len(catalog.Spellings(name)) > 0
	})
	var known []string
	for _, v := range catalog.ByID() {
		known = append(known, v.Name)
	}
	for _, name := range names[:min(len(names), most)] {
		warnings = append(warnings, fmt.Sprintf("no rank has put %q, so the compression or fill value that was set for it had no effect%s", name, text.Nearest(name, known)))
	}
	if len(names) > most {
		warnings = append(warnings, "the same goes for "+text.Counted(len(names)-most, "other name"))
	}
	return warnings
}

// appendAttributes journals the attributes that came with the close.
func (j *job) appendAttributes(fragments [][]byte, result *machine.Result) error {
	decoded := make([]*bpindex.Step, len(fragments))
	for rank, fragment := range fragments {
		if fragment == nil {
			continue
		}
		decoded[rank] = new(bpindex.Step)
		if err := decoded[rank].UnmarshalBinary(fragment); err != nil {
			return fmt.Errorf("rank %d's index of step %d: %w", rank, j.state.Steps, err)
		}
	}
	attributes, clash := bpindex.MergeAttributes(decoded)
	if clash != nil {
		clash = fmt.Errorf("it has the lower rank's value of an attribute on which they disagree: %w", clash)
	}
	attributes, late := j.store.journal.AdmitMarkers(attributes)
	result.Refusal = errors.Join(clash, late)
	if len(attributes) == 0 {
		return nil
	}
	j.store.journal.ExactNames = j.state.Settings.ExactNames
	return j.store.journal.AppendAttributes(attributes)
}
