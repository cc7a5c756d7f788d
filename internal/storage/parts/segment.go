package parts

import (
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// NewSalt draws the salt of a job. It is never 0, which stands for an old format.
func NewSalt() uint32 { return 1 + rand.Uint32N(math.MaxUint32) }

// StartSegment continues index in a segment, which gets its name all at once. The
// caller closes the file.
func (h *Held) StartSegment(index *native.Index, salt uint32, durable bool, allocated journal.AllocatedSpace) (*native.Journal, *storage.File, error) {
	// A try that failed may have left its file.
	file, err := h.Access().Create(h.Scratch("segment-" + uuid.NewString()))
	if err != nil {
		return nil, nil, err
	}
	leader := native.LeaderTerm{Generation: h.Number, Salt: salt, Term: h.Term(), Durable: durable}
	started, err := native.StartJournal(h.File(file), index, leader, allocated)
	if err == nil {
		err = h.Explain(file.Rename(h.Segment(h.Term())))
	}
	if err == nil {
		err = h.SyncDirs(h.Dir(), paths.Journal(h.Output), h.Folder())
	}
	if err != nil {
		_ = file.Close() // it is of no use
		return nil, nil, err
	}
	return started, file, nil
}

// Allocated returns the space that a new job must keep clear of. In a single file that
// includes whatever lies beyond all that the index knows of, and the place where a
// deposed leader of the last job may still write an index.
func (h *Held) Allocated(index *native.Index) (journal.AllocatedSpace, error) {
	allocated := index.Allocated()
	if index.Setup().Subfiles {
		return allocated, nil
	}
	if info, err := h.FS.Stat(h.Output); err == nil {
		allocated.HighWater = max(allocated.HighWater, info.Size())
	}
	traces, err := native.Traces(h.FS, h.Output)
	allocated.HighWater = max(allocated.HighWater, traces[index.Identity()].HighWater)
	return allocated, err
}

// SyncJournal makes durable the segments that a new one will refer to. The job before may
// have been killed between a write and its sync, or may never have synced.
func (h *Held) SyncJournal() error {
	generations, err := paths.Generations(h.FS, h.Output)
	for _, g := range generations {
		terms, listErr := g.Terms(h.FS)
		for _, term := range terms {
			err = errors.Join(err, h.FS.SyncFile(g.Segment(term)))
		}
		if offset, saved, _ := g.SavedOffset(h.FS); saved {
			err = errors.Join(err, h.FS.SyncFile(g.SavedIndex(offset)))
		}
		err = errors.Join(err, listErr, h.FS.SyncDir(g.Dir()))
	}
	return err
}

// SyncHistory is SyncJournal with the data files too.
func (h *Held) SyncHistory(index *native.Index) error {
	err := h.SyncJournal()
	if mainErr := h.FS.SyncFile(h.Output); !errors.Is(mainErr, fs.ErrNotExist) {
		err = errors.Join(err, mainErr)
	}
	if index.Setup().Durable {
		return err
	}
	subfiles, listErr := paths.Subfiles(h.FS, h.Output)
	for _, path := range subfiles {
		err = errors.Join(err, h.FS.SyncFile(path))
	}
	return errors.Join(err, listErr)
}
