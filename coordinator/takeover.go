package coordinator

import (
	"errors"
	"fmt"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// A job that replaces or rewinds an output leaves the old steps alone until it has
// something to put in their place: its first step, or else a clean close. The takeover
// happens around the mark that commits that step, and before it is acknowledged.
//
// Even a job that does not sync its steps syncs this one, since a loss of power must not
// take the old steps and the new. A new leader can do each part again.

// takeoverIsDue reports whether the next mark is the one that displaces old steps.
func (s *store) takeoverIsDue(state *machine.Job) bool {
	return !s.tookOver && state.Displaces() && !state.Idle()
}

// beforeTakeover makes the first step durable, and hides rewound steps from ADIOS.
func (s *store) beforeTakeover(state *machine.Job) error {
	// A job that is not durable is on this host, so its ranks' writes are in this kernel.
	for i := 0; s.out.Sync && !s.durable && i < state.Files.Len(); i++ {
		if err := s.fsys.SyncFile(s.dataFile(state, state.Files.At(i).Number)); err != nil {
			return err
		}
	}
	// In a single file the new step lies after the footer, so ADIOS no longer finds that.
	if state.Effect != machine.Rewind || !state.Setup.Subfiles || !s.index.BaseIsStale() {
		return nil
	}
	if err := s.out.SaveBase(s.index); err != nil {
		return err
	}
	return s.out.InstallPlaceholder(state.Identity)
}

// afterTakeover gives a replacement the output's name.
func (s *store) afterTakeover(state *machine.Job) error {
	if state.Effect == machine.Replace {
		if err := s.displace(state); err != nil {
			return err
		}
		_ = s.clearReplaced(state) // this is tried again at the end, and reported then
	}
	s.tookOver = true
	s.chooseSync(state)
	return nil
}

// displace gives the output's name to the new output. With Keep, the old one is first rotated
// to another name. An output in subfiles has no main file yet, and gets a placeholder.
func (s *store) displace(state *machine.Job) error {
	if err := s.rotate(state); err != nil {
		return err
	}
	if state.Setup.Subfiles {
		return s.out.InstallPlaceholder(state.Identity)
	}
	return s.out.InstallMain(s.dataFile(state, 0))
}

func (s *store) rotate(state *machine.Job) error {
	if err := s.out.Rotate(state.Settings.Keep, state.Identity.Output); err != nil {
		return fmt.Errorf("keeping the last %d outputs: %w", state.Settings.Keep, err)
	}
	return nil
}

// clearReplaced deletes what is left of the old output, once the new one has its name.
func (s *store) clearReplaced(state *machine.Job) error {
	if s.cleared || state.Effect != machine.Replace {
		return nil
	}
	err := errors.Join(s.out.DiscardReplaced(state.Identity.Output), s.out.DiscardOlder())
	if !state.Setup.Subfiles {
		s.out.RemoveEmptyDirs()
	}
	if state.Settings.Keep > 1 {
		err = errors.Join(err, s.out.DiscardOutgoing())
	}
	s.cleared = err == nil
	return err
}

// dataFile returns the present name of one of the job's data files.
func (s *store) dataFile(state *machine.Job, number uint32) string {
	staged := paths.Staged(s.path, state.Identity.Salt)
	if state.Effect == machine.Replace && !state.Setup.Subfiles && s.fsys.Exists(staged) {
		return staged
	}
	return paths.Data(s.path, state.Setup.Subfiles, number)
}
