package reader

import (
	"errors"
	"fmt"
	"io/fs"
	"sort"
	"sync"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp"
	"github.com/sheaf/sheaf/internal/storage"
)

// Snapshot names the steps that f has, in a short line of text. Processes that
// pass it to [OpenSnapshot] see the same steps of an output that is still growing.
func (f *File) Snapshot() string { return f.snapshotOf(f.Steps()) }

func (f *File) snapshotOf(steps int) string {
	origin := f.index.Origin(steps - 1)
	return fmt.Sprintf("%d/%d/%x/%s", steps, origin.Generation, origin.Salt, origin.Output)
}

// OpenSnapshot opens an output with just the steps of a [File.Snapshot]. It fails
// with [ErrNotFound] if they are not there. The attributes have the values of those steps
// and of a close that followed them. Whether the output is finished is as of now.
func OpenSnapshot(path, snapshot string) (*File, error) {
	return OpenSnapshotIn(storage.OS, path, snapshot)
}

// OpenSnapshotIn is [OpenSnapshot] on a given file system.
func OpenSnapshotIn(fsys storage.FS, path, snapshot string) (*File, error) {
	var steps int
	if _, err := fmt.Sscanf(snapshot, "%d/", &steps); err != nil || steps < 0 {
		return nil, fmt.Errorf("%s: %q is not a snapshot", path, snapshot)
	}
	f, err := OpenIn(fsys, path)
	if err != nil {
		return nil, err
	}
	if steps > f.Steps() || f.snapshotOf(steps) != snapshot {
		err = fmt.Errorf("the %d steps of the snapshot were %w: it has %d, and may have been rewound or replaced", steps, ErrNotFound, f.Steps())
	} else {
		err = f.index.Rewind(steps)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return f, nil
}

// keptSteps remembers how many of a file's steps the output still has, so that a run of
// failed reads does not open the index for each.
type keptSteps struct {
	mu      sync.Mutex
	steps   int
	counted time.Time
}

// explain turns apparent damage into ErrNotFound if the step has been rewound or replaced since
// the file was opened.
func (f *File) explain(step int, err error) error {
	if !errors.Is(err, ErrDamaged) && !storage.IsGone(err) || !f.Checksummed() {
		return err
	}
	s := &f.keptSteps
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.counted) > time.Second {
		s.steps, s.counted = f.countKeptSteps(), time.Now()
	}
	if step < s.steps {
		return err
	}
	return fmt.Errorf("%w any more: the output was rewound, replaced, moved or removed after it was opened", ErrNotFound)
}

func (f *File) countKeptSteps() int {
	now, err := bp.Open(f.fsys, f.path)
	if errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrDamaged) {
		return 0
	} else if err != nil {
		return f.Steps()
	}
	defer now.Close()
	return commonSteps(f.index, now)
}

// commonSteps returns how many steps two states of an output share.
func commonSteps(a, b bpindex.Source) int {
	return sort.Search(min(a.Steps(), b.Steps()), func(step int) bool { return a.Origin(step) != b.Origin(step) })
}
