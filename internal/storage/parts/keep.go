package parts

import (
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// PrepareRotation settles the output that a job is to replace and keep, and reports
// what would stop the rotation. keep counts the new output too.
func (h *Held) PrepareRotation(keep int) error {
	if err := h.checkSeries(keep); err != nil {
		return fmt.Errorf("cannot keep the last %d outputs: %w", keep, err)
	}
	// A rotation that was cut short leaves its claims. Taking each over and releasing it clears them away.
	for age := 1; age < keep; age++ {
		if kept := paths.Kept(h.Output, age); h.FS.Exists(paths.Journal(kept)) && !hasSegment(h.FS, kept) {
			if err := h.with(kept, func(*Held) error { return nil }); err != nil {
				return err
			}
		}
	}
	// A damaged checkpoint must not stop the next one from being written.
	if err := h.finalize(); !Unreadable(err) {
		return err
	}
	return nil
}

// checkSeries reports a file that a rotation would one day delete, and that none has put there.
func (h *Held) checkSeries(keep int) error {
	if info, err := h.FS.Stat(h.Output); err == nil && info.Size() > 0 && !hasSegment(h.FS, h.Output) {
		if err := checkKept(h.FS, h.Output); err != nil {
			return err
		}
	}
	// reach is how many of the names the newer outputs have claimed.
	reach := h.claimOf(h.Output)
	for age := 1; age < keep; age++ {
		path := paths.Kept(h.Output, age)
		if !Occupied(h.FS, path) {
			continue
		}
		if err := checkKept(h.FS, path); err != nil {
			return err
		}
		claim := h.claimOf(path)
		if claim == 0 && age >= reach && !sameBytes(h.FS, h.Output, path) {
			return fmt.Errorf("%s was not put there by an earlier job that kept its outputs: move it away", path)
		}
		reach = max(reach, claim)
	}
	if outgoing := paths.Outgoing(h.Output); Occupied(h.FS, outgoing) {
		return checkKept(h.FS, outgoing)
	}
	return nil
}

// claimOf returns how many outputs of this name were being kept by the job that wrote the one at path.
func (h *Held) claimOf(path string) (keep int) {
	index, err := bp.Open(h.FS, path)
	if err == nil {
		defer index.Close()
	}
	subfiles, _ := paths.Numbered(h.FS, path)
	for _, file := range append(subfiles, paths.Subfile{Path: path}) {
		if err == nil && !hasLabel(h.FS, file.Path, index.Identity().Output) {
			continue // it is of an output that this one has replaced
		}
		if series := native.SeriesOf(h.FS, file.Path); series.Name == native.NewSeries(h.Output, series.Keep).Name {
			return series.Keep
		}
		break
	}
	return 0
}

// checkKept reports a file that a rotation would one day delete, and that is no output.
func checkKept(fsys storage.FS, path string) error {
	if info, err := fsys.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: move it away", path)
	}
	index, err := bp.Open(fsys, path)
	if err == nil {
		return index.Close()
	}
	if errors.Is(err, bpindex.ErrDamaged) && !hasSegment(fsys, path) {
		return nil
	}
	return fmt.Errorf("%s: %w: move it away", path, err)
}

// Rotate gives the output a second name, c.1.bp for c.bp, so that it outlasts its
// replacement by the job with the UUID newcomer. The older ones move up as far as the
// first free name. If there is none, the oldest waits aside for [Held.DiscardOutgoing].
// Whatever point an earlier call has reached, a later one goes on from there.
func (h *Held) Rotate(keep int, newcomer uuid.UUID) error {
	if keep < 2 || !h.worthKeeping(newcomer) {
		return nil
	}
	free := 1
	for free < keep && Occupied(h.FS, paths.Kept(h.Output, free)) {
		free++
	}
	for age := free; age > 1; age-- {
		to := paths.Kept(h.Output, age)
		if age == keep {
			to = paths.Outgoing(h.Output)
		}
		err := h.with(paths.Kept(h.Output, age-1), func(older *Held) error { return older.with(to, older.moveTo) })
		if err != nil {
			return err
		}
	}
	return h.with(paths.Kept(h.Output, 1), func(first *Held) error {
		return (&transfer{from: h, to: first, keepSource: true}).run(newcomer)
	})
}

// worthKeeping reports whether the main file is an old output that has not been kept yet.
// One that is empty, or whose job failed before its first step, must not push a good one out.
func (h *Held) worthKeeping(newcomer uuid.UUID) bool {
	first := paths.Kept(h.Output, 1)
	if !h.FS.Exists(h.Output) || hasLabel(h.FS, h.Output, newcomer) || hardLinked(h.FS, h.Output, first) {
		return false
	}
	index, err := bp.OpenMain(h.FS, h.Output)
	if err != nil {
		return !errors.Is(err, bpindex.ErrNotBP)
	}
	defer index.Close()
	id := index.Identity()
	empty := index.Steps() == 0 && (index.Failure() != "" || len(index.Attributes()) == 0)
	return !empty && id.Output != newcomer && !isAlsoAt(h.Context(), h.FS, index, h.Output, first)
}

// DiscardOutgoing deletes the oldest output, once a new one has taken its place.
func (h *Held) DiscardOutgoing() error {
	outgoing := paths.Outgoing(h.Output)
	if !hasParts(h.FS, outgoing) {
		return nil
	}
	return h.with(outgoing, (*Held).remove)
}
