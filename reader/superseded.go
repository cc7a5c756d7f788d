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

// survivors remembers how many of a file's steps the output still has, so that a run of
// failed reads does not open the index for each.
type survivors struct {
	mu      sync.Mutex
	steps   int
	counted time.Time
}

// explain tells damage from a step whose space was given back after the file was opened.
func (f *File) explain(step int, err error) error {
	if !errors.Is(err, ErrDamaged) && !storage.IsGone(err) || !f.Checksummed() {
		return err
	}
	s := &f.survivors
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.counted) > time.Second {
		s.steps, s.counted = f.countSurvivors(), time.Now()
	}
	if step < s.steps {
		return err
	}
	return fmt.Errorf("%w any more: the output was rewound, replaced, moved or removed after it was opened", ErrNotFound)
}

func (f *File) countSurvivors() int {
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
