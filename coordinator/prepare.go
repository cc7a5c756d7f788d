package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/parts"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

const defaultGroup = "sheaf"

// open readies the output for the ranks in o, and fills in the rest of o. A new leader
// can do it all again.
//
// The segment comes before any data file is made, so that a crash at any point leaves
// an output that an append can go on with. No old step is touched: see takeover.go.
func (s *store) open(o *machine.Open, settings wire.Settings) (err error) {
	o.Page = max(o.Page, s.fsys.Page(filepath.Dir(s.path)))
	if here, _ := os.Hostname(); slices.ContainsFunc(o.Ranks, func(a machine.Arrival) bool { return a.Host != here }) {
		o.Page = max(o.Page, int64(os.Getpagesize()))
	}
	// Other hosts see only what has been synced, and a reader or the next leader may be on one.
	shared := o.Page > 0
	exists := fence.Preflight(s.fsys, s.path, wire.Settings{}) != nil
	s.out.Sync = settings.Durable || !settings.NoSync && (shared || exists)
	if exists && settings.Append {
		if exists, err = s.out.HasOutput(); err != nil {
			return fmt.Errorf("cannot append: %w", err)
		}
	}
	setup := bpindex.Setup{Group: cmp.Or(settings.Group, defaultGroup), Subfiles: machine.WantsSubfiles(settings.Files, len(o.Ranks))}
	switch {
	case exists && settings.Append:
		o.Effect, err = s.load(settings)
	case exists:
		s.index, o.Effect = native.NewReplacement(uuid.New(), setup), machine.Replace
		err = s.prepareReplace()
	case settings.Append && settings.KeepSteps > 0:
		err = fmt.Errorf("cannot keep %d steps: %w", settings.KeepSteps, fs.ErrNotExist)
	default:
		s.index = native.NewIndex(uuid.New(), setup)
	}
	if err == nil && settings.Keep > 1 {
		s.series = native.NewSeries(s.path, settings.Keep)
		err = s.out.PrepareRotation(settings.Keep)
	}
	if err != nil {
		return err
	}
	s.durable = settings.Durable || !settings.NoSync && (shared || s.index.Setup().Durable)
	o.Salt = parts.NewSalt()
	if exists && settings.Append {
		err = s.continueJournal(o)
	} else {
		err = s.startSegment(o.Salt, journal.AllocatedSpace{})
	}
	if err != nil {
		return err
	}
	o.Output, o.Setup, o.Steps = s.index.Identity().Output, s.index.Setup(), s.index.Steps()
	o.Journal, o.Granted = s.journal.Position(), s.index.Allocated()
	if !o.Setup.Subfiles {
		return s.createSingleFile(o.Effect)
	}
	return s.createSubfiles(o, settings.Files)
}

// load reads the output that a job appends to, and checks that it is all there.
func (s *store) load(settings wire.Settings) (_ machine.Effect, err error) {
	s.index, err = s.out.OpenToChange(func(*native.Index) bool { return true })
	if err == nil {
		err = s.index.CheckAppendable(s.out.Context())
	}
	if err != nil {
		return "", fmt.Errorf("cannot append: %w", err)
	}
	switch setup, id := s.index.Setup(), s.index.Identity(); {
	case settings.Group != "" && settings.Group != setup.Group:
		return "", fmt.Errorf("cannot append as group %q: its group is %q", settings.Group, setup.Group)
	case id.Generation > s.out.Number, s.index.Finished() && id.Generation == s.out.Number:
		return "", fmt.Errorf("cannot append: %s belongs to another output, and must be removed", paths.Journal(s.path))
	}
	before := s.index.Steps()
	if settings.KeepSteps >= 0 {
		if err := s.index.Rewind(settings.KeepSteps); err != nil {
			return "", err
		}
	}
	effect := machine.Append
	if s.index.Steps() < before || s.index.BaseIsStale() {
		effect = machine.Rewind
	}
	return effect, s.tidy()
}

// tidy finishes the clean-up of earlier jobs, and renames the subfiles of an output that was moved by hand.
func (s *store) tidy() error {
	err := s.out.DiscardAbandoned()
	if err == nil && s.index.Replacing() {
		err = s.out.DiscardReplaced(s.index.Identity().Output)
	}
	if err == nil && s.index.Setup().Subfiles {
		err = s.out.RestoreNames(s.index)
	}
	return err
}

// prepareReplace deletes the files of abandoned jobs, which hold no step. The old output stays whole.
func (s *store) prepareReplace() error {
	if err := s.out.DiscardAbandoned(); err != nil {
		return err
	}
	return s.out.ClaimRenamed()
}

// continueJournal starts the segment of a job that appends.
func (s *store) continueJournal(o *machine.Open) error {
	allocated, err := s.out.Allocated(s.index)
	if err == nil && s.durable {
		s.out.Sync = true
		err = s.out.SyncHistory(s.index)
	} else if err == nil && s.out.Sync {
		err = s.out.SyncJournal()
	}
	if err != nil {
		return err
	}
	if o.Effect == machine.Rewind || !parts.ShouldReuse(s.index, allocated) {
		return s.startSegment(o.Salt, allocated)
	}
	// The job writes where the index was, so the file grows only by its own steps.
	_, allocated.HighWater = s.index.Base()
	if err := s.out.SaveBase(s.index); err != nil {
		return err
	}
	if err := s.startSegment(o.Salt, allocated); err != nil {
		return err
	}
	return s.out.Truncate(allocated.HighWater)
}

func (s *store) createSingleFile(effect machine.Effect) error {
	path := s.path
	switch effect {
	case machine.Replace:
		path = paths.Staged(s.path, s.index.Identity().Salt)
	case machine.Append, machine.Rewind:
		// Only a crash at open leaves a single file without its label.
		err := s.checkMain()
		if err == nil || effect == machine.Rewind || s.index.Steps() > 0 || !errors.Is(err, bpindex.ErrDamaged) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := s.out.Discard(path); err != nil {
			return err
		}
	}
	if err := s.createDataFile(s.out.Access(), path, 0); err != nil {
		return err
	}
	return s.out.SyncDirs(s.out.Folder())
}

func (s *store) checkMain() error {
	file, err := s.fsys.OpenToRead(s.path)
	if err != nil {
		return err
	}
	_, err = native.CheckDataLabel(file, s.index.Identity().Output, 0)
	return errors.Join(err, file.Close())
}

// createSubfiles gives the job numbers that no file has, since those of the output that it
// replaces are still there. A new output begins at 0 where it can.
func (s *store) createSubfiles(o *machine.Open, wanted int) error {
	taken, err := s.out.TakenNumbers()
	if err != nil {
		return err
	}
	files, _ := machine.PlanFiles(o, wanted)
	if len(taken) > 0 {
		o.NextFile = slices.Max(taken) + 1
		if o.Granted.NextFile > 0 || int(taken[0]) < len(files) {
			o.Granted.NextFile = max(o.Granted.NextFile, o.NextFile)
		}
	}
	return s.addSubfiles(o.Granted.NextFile, len(files))
}

// addSubfile makes the file that the next rank to rejoin will be given.
func (s *store) addSubfile(state *machine.Job) error {
	number := state.Granted().NextFile
	// An earlier leader may have made the file before it lost the lead.
	path := paths.Data(s.path, true, number)
	if creator, _, err := native.Creator(s.fsys, path); creator == state.Identity || errors.Is(err, bpindex.ErrDamaged) {
		if err := s.out.Discard(path); err != nil {
			return err
		}
	}
	return s.addSubfiles(number, 1)
}

func (s *store) addSubfiles(first uint32, count int) error {
	if err := s.fsys.EnsureDir(paths.SubfileDir(s.path)); err != nil {
		return err
	}
	access, numbers := s.out.Access(), make([]uint32, count)
	// Each file waits for the file server or a sync, so a job on many hosts makes several at a time.
	group, running := errgroup.WithContext(context.Background())
	group.SetLimit(min(1+count/32, 32))
	for i := range numbers {
		numbers[i] = first + uint32(i)
		group.Go(func() error {
			if running.Err() != nil {
				return nil // Wait returns the cause
			}
			return s.createDataFile(access, paths.Data(s.path, true, numbers[i]), numbers[i])
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := s.out.AddAliases(numbers...); err != nil {
		return err
	}
	return s.out.SyncDirs(paths.SubfileDir(s.path), s.out.Folder())
}

// createDataFile makes a file that holds only its label.
func (s *store) createDataFile(access storage.Access, path string, number uint32) error {
	file, err := access.Create(path)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(native.DataLabel(s.index.Identity(), number, s.series), 0)
	if err == nil && s.durable {
		err = file.Sync()
	}
	if errors.Is(s.out.Check(), fence.ErrLost) {
		return errors.Join(fence.ErrLost, s.retract(file), file.Close())
	}
	if err := errors.Join(err, file.Close()); err != nil {
		// A file without its label could never be shown to be safe to delete, so it goes now.
		return errors.Join(err, s.out.Discard(path))
	}
	return nil
}

// retract removes a data file that this leader created after it was deposed, since its successor
// may have finished already and would not. It spares a name that now leads to another file, and
// the main file, which the successor may have adopted.
func (s *store) retract(file *storage.File) error {
	own, err := file.Stat()
	if named, _ := s.fsys.Lstat(file.Name()); err != nil || file.Name() == s.path || !os.SameFile(own, named) {
		return err
	}
	return s.fsys.Remove(file.Name())
}
