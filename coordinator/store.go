package coordinator

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/parts"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// A store is one leader's work on the files of one job.
type store struct {
	fsys storage.FS
	path string
	// durable means that every step is synced.
	durable bool
	// tookOver means that the old steps have been displaced, and cleared that they are deleted.
	tookOver, cleared bool

	series native.Series
	// out has a Hold only while this leader holds the generation.
	out     parts.Held
	index   *native.Index
	journal *native.Journal
	segment *storage.File
}

// chooseSync decides whether the coming changes are synced. A durable job syncs them all. Any
// other job syncs those on which the steps of an earlier job depend.
func (s *store) chooseSync(state *machine.Job) {
	endangers := state.Displaces() && !s.tookOver || state.Effect != machine.Create && state.Phase != machine.Writing
	s.durable = state.Setup.Durable
	s.out.Sync = s.durable || endangers && !state.Settings.NoSync
}

func (s *store) startSegment(salt uint32, allocated journal.AllocatedSpace) (err error) {
	s.journal, s.segment, err = s.out.StartSegment(s.index, salt, s.durable, allocated)
	return err
}

// resume carries on from the last record that raft committed.
func (s *store) resume(state *machine.Job) (err error) {
	s.closeFiles()
	s.chooseSync(state)
	if s.index, err = native.OpenAt(s.fsys, s.path, state.Journal); err != nil {
		return err
	}
	if !state.Withdraws() {
		if err := s.index.ApplyPending(); err != nil {
			return err
		}
		if s.index.Steps() != state.Steps {
			return fmt.Errorf("%w: the journal has %d steps, and %d were committed", bpindex.ErrDamaged, s.index.Steps(), state.Steps)
		}
	}
	return s.commit(state, func() error {
		// The steps of earlier jobs will be found only by way of this segment.
		if !s.durable && state.Effect != machine.Create && !state.Settings.NoSync {
			s.out.Sync = true
			if err := s.out.SyncJournal(); err != nil {
				return err
			}
		}
		return s.startSegment(state.Identity.Salt, state.Granted())
	})
}

// mark shows readers what raft has committed, and tells a later job what has been
// granted. Nothing may be acknowledged before it has succeeded.
func (s *store) mark(state *machine.Job) error {
	return s.commit(state, func() error { return s.journal.Mark(state.Granted()) })
}

// commit writes a mark, with the takeover around it if that is due.
func (s *store) commit(state *machine.Job, writeMark func() error) error {
	s.chooseSync(state)
	due := s.takeoverIsDue(state)
	if due {
		if err := s.beforeTakeover(state); err != nil {
			return err
		}
	}
	if err := writeMark(); err != nil {
		return err
	}
	if err := s.out.Check(); err != nil || !due {
		return err
	}
	return s.afterTakeover(state)
}

// restoreRewound undoes a rewind that no step has followed, by loading the index of all the old
// steps. The journal keeps the rewound index, but will only write marks.
func (s *store) restoreRewound() error {
	whole, err := native.OpenAt(s.fsys, s.path, s.journal.Position())
	if err != nil {
		return err
	}
	_ = s.index.Close() // it was only read
	s.index = whole
	return nil
}

// measureIndex fills in where the journal ends, and how large the index is.
func (s *store) measureIndex(state *machine.Job, seal *machine.Seal) error {
	if state.Phase == machine.Writing {
		if state.Withdraws() {
			if err := s.restoreRewound(); err != nil {
				return err
			}
		}
		// If a mark has failed, the index does not know all the space that has been granted.
		if err := s.mark(state); err != nil {
			return err
		}
	}
	s.index.SetFailure(seal.Ending)
	seal.Journal, seal.IndexSize = s.journal.Position(), s.index.Size()
	return nil
}

// writeIndex finishes the main file. old is where an earlier leader meant to write the index, if any did.
func (s *store) writeIndex(state *machine.Job, old wire.Extent) error {
	s.index.SetFailure(state.Ending)
	if size := s.index.Size(); size != state.Index.Length {
		return fmt.Errorf("it is %d bytes, and %d were set aside for it", size, state.Index.Length)
	}
	// The journal must record the index's space as granted before that is written to.
	if err := s.mark(state); err != nil {
		return err
	}
	main, err := s.out.WriteIndex(s.index, s.dataFile(state, 0), state.Index.Offset)
	if err != nil {
		return err
	}
	if state.Effect == machine.Replace && !s.tookOver {
		if err := s.rotate(state); err != nil {
			return err
		}
	}
	if err := s.out.InstallMain(main); err != nil || old.Length != state.Index.Length {
		return err
	}
	// The old leader's place gets the bytes that it would write, so that it changes nothing if it wakes.
	_, err = s.out.WriteIndex(s.index, s.path, old.Offset)
	return err
}

// adoptFooter reports whether an earlier leader got as far as the footer.
func (s *store) adoptFooter(state *machine.Job) (bool, error) {
	index, err := native.OpenMain(s.fsys, s.path)
	if parts.Unreadable(err) || errors.Is(err, errors.ErrUnsupported) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	finished := index.Identity() == state.Identity
	s.chooseSync(state)
	if err := index.Close(); err != nil || !finished || !s.out.Sync {
		return finished, err
	}
	return true, errors.Join(s.fsys.SyncFile(s.path), s.fsys.SyncDir(filepath.Dir(s.path)))
}

// removeJournal deletes all that the finished output does not need.
func (s *store) removeJournal(state *machine.Job) error {
	s.chooseSync(state)
	tidying := s.clearReplaced(state)
	if s.index != nil {
		tidying = errors.Join(tidying, s.out.Reclaim(s.index, state.Index.Offset))
	}
	s.closeFiles()
	out := s.giveUp()
	// The newest generation goes last: the next job counts on from the journal's.
	err := out.DiscardOlder()
	if err == nil {
		err = out.SyncDirs(paths.Journal(s.path))
	}
	return errors.Join(tidying, err, out.Release(err == nil))
}

// release gives up the generation of a job that cannot finish its output. With undo the
// job has committed nothing, and leaves the output as it found it.
func (s *store) release(undo bool) (err error) {
	s.closeFiles()
	if s.out.Hold == nil {
		return nil
	}
	out := s.giveUp()
	// Once the index has left the main file, the old steps need this generation.
	if _, saved, err := out.SavedOffset(s.fsys); saved || err != nil {
		undo = false
	}
	if terms, _ := out.Terms(s.fsys); undo && len(terms) > 0 {
		err = out.DiscardOwn()
		out.RemoveEmptyDirs()
		err = errors.Join(err, out.SyncDirs(paths.SubfileDir(s.path), out.Folder()))
	}
	// Data files with no segment could be neither read nor appended to.
	return errors.Join(err, out.Release(undo && err == nil))
}

// giveUp hands the hold to the caller, who must release it. close then leaves it alone.
func (s *store) giveUp() *parts.Held {
	out := s.out
	s.out.Hold = nil
	return &out
}

// close leaves the files as they are, for a successor.
func (s *store) close() {
	s.closeFiles()
	if s.out.Hold != nil {
		s.out.Stop()
	}
}

// closeFiles ignores errors, since all that was committed has been written, and synced if need be.
func (s *store) closeFiles() {
	if s.index != nil {
		_ = s.index.Close()
	}
	if s.segment != nil {
		_ = s.segment.Close()
	}
	s.index, s.journal, s.segment = nil, nil, nil
}
