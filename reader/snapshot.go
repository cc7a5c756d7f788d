package reader

import (
	"errors"
	"fmt"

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
// with [ErrNotFound] if they are not there. The attributes, and whether the output
// is finished, are those of now.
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
		err = f.index.Limit(steps)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return f, nil
}
