package fence

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// claimAttempts take some three seconds, and so outlast a client's memory of a folder that is gone.
const claimAttempts = 80

var errRaced = errors.New("another job got there first")

// Claim returns a generation of the output that belongs to job: the one it has
// already, or a new one. It fails with wire.Busy if another job lives. stillLeader
// must confirm the lead with a quorum.
func Claim(ctx context.Context, fsys storage.FS, output string, job uuid.UUID, lease Lease, stillLeader func() error) (g paths.Generation, err error) {
	for attempt := 1; ; attempt++ {
		g, err = tryClaim(ctx, fsys, output, job, lease, stillLeader)
		// The journal of a job that is finishing may vanish at any moment.
		if raced := errors.Is(err, errRaced) || storage.IsGone(err); !raced || attempt == claimAttempts {
			break
		}
		if err = sleep(ctx, rand.N(time.Duration(attempt)*2*time.Millisecond)); err != nil {
			break
		}
	}
	if err != nil {
		fsys.RemoveIfEmpty(paths.Journal(output))
	}
	return g, err
}

func tryClaim(ctx context.Context, fsys storage.FS, output string, job uuid.UUID, lease Lease, stillLeader func() error) (paths.Generation, error) {
	generations, err := paths.Generations(fsys, output)
	if err != nil {
		return paths.Generation{}, err
	}
	for _, g := range generations {
		if g.Ended {
			continue
		}
		if belongs(fsys, g, job) {
			return g, nil
		}
		if err := awaitDeath(ctx, fsys, g, lease.Waiting); belongs(fsys, g, job) {
			return g, nil // a deposed leader of this job has just completed its claim
		} else if err != nil {
			return g, err
		}
		if err := retire(fsys, g, generations); err != nil {
			return g, err
		}
	}

	mine := paths.Generation{Output: output, Number: newest(fsys, output, generations) + 1}
	if err := fsys.EnsureDir(paths.Journal(output)); err != nil {
		return mine, err
	}
	if err := fsys.Mkdir(mine.Dir()); errors.Is(err, fs.ErrExist) {
		return mine, errRaced
	} else if err != nil {
		return mine, err
	}
	// The lease gets its name only when the claim is confirmed, since the job's
	// next leader will trust it.
	bid := filepath.Join(mine.Dir(), uuid.NewString()+".bid")
	if err = fsys.WriteNew(bid, lease.record().text(), 0o666, false); err == nil {
		err = confirm(fsys, mine)
	}
	if err == nil {
		err = stillLeader() // or the job may be over, with nobody to release the generation
	}
	if err == nil {
		err = fsys.Rename(bid, leasePath(mine, job))
	}
	if err != nil {
		_ = fsys.Remove(bid) // what stays is soon taken over
		fsys.RemoveIfEmpty(mine.Dir())
	}
	return mine, err
}

func belongs(fsys storage.FS, g paths.Generation, job uuid.UUID) bool {
	_, err := fsys.Stat(leasePath(g, job))
	return err == nil
}

// confirm looks again after the mkdir. Whole jobs may have come and gone since
// the first look, and freed the number again.
func confirm(fsys storage.FS, mine paths.Generation) error {
	generations, err := paths.Generations(fsys, mine.Output)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(generations, func(g paths.Generation) bool { return g == mine })
	if slices.ContainsFunc(others, func(g paths.Generation) bool { return !g.Ended }) || newest(fsys, mine.Output, others) >= mine.Number {
		return errRaced
	}
	return nil
}

// newest returns the highest generation in the journal or, if that holds no
// segment, in the footer.
func newest(fsys storage.FS, output string, generations []paths.Generation) (number uint32) {
	if len(generations) > 0 {
		number = generations[len(generations)-1].Number
	}
	// Open would look again and again for a main file that is not there.
	if _, err := fsys.Stat(output); err != nil || HasSegment(fsys, generations) {
		return number
	}
	if index, err := native.Open(fsys, output); err == nil {
		number = max(number, index.Identity().Generation)
		_ = index.Close() // it was only read
	}
	return number
}

// HasSegment reports whether any of the generations has a journal segment.
func HasSegment(fsys storage.FS, generations []paths.Generation) bool {
	return slices.ContainsFunc(generations, func(g paths.Generation) bool {
		terms, _ := g.Terms(fsys)
		return len(terms) > 0
	})
}

// retire renames a generation away from the job that held it.
func retire(fsys storage.FS, g paths.Generation, all []paths.Generation) error {
	ended := g
	ended.Ended = true
	if slices.Contains(all, ended) {
		// Only a claim that died before confirm can share its number.
		return fsys.RemoveAll(g.Dir())
	}
	return fsys.Rename(g.Dir(), ended.Dir())
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
