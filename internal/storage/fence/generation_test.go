package fence

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

const lease = 10 * time.Second

func leading() error { return nil }

func begin(ctx context.Context, output string, job uuid.UUID, term uint64) (*Hold, error) {
	g, err := Claim(ctx, storage.OS, output, job, Lease{Duration: lease}, leading)
	if err != nil {
		return nil, err
	}
	return Take(ctx, storage.OS, g, job, term, Lease{Duration: lease}, leading)
}

func mustBegin(t *testing.T, output string, job uuid.UUID, term uint64) *Hold {
	t.Helper()
	h, err := begin(t.Context(), output, job, term)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// inBubble runs a test on a clock that moves only when everything waits for it.
func inBubble(t *testing.T, test func(t *testing.T, output string)) {
	output := filepath.Join(t.TempDir(), "out.bp")
	synctest.Test(t, func(t *testing.T) { test(t, output) })
}

// checkFenced proves that a superseded holder can neither acknowledge, nor
// replace or delete the output.
func checkFenced(t *testing.T, zombie *Hold, output string) {
	t.Helper()
	if err := os.WriteFile(output, []byte("the successor's"), 0o666); err != nil {
		t.Fatal(err)
	}
	for action, err := range map[string]error{
		"Check": zombie.Check(), "Install": zombie.Install("index", output), "Discard": zombie.Discard(output),
	} {
		if !errors.Is(err, ErrLost) {
			t.Errorf("%s gave %v", action, err)
		}
	}
	if err := zombie.Release(true); err != nil {
		t.Error(err)
	}
	if data, _ := os.ReadFile(output); string(data) != "the successor's" {
		t.Errorf("the output holds %q", data)
	}
}

func prepareIndex(t *testing.T, h *Hold) {
	t.Helper()
	if err := os.WriteFile(h.Scratch("index"), []byte("the zombie's"), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestALiveJobKeepsItsOutput(t *testing.T) {
	inBubble(t, func(t *testing.T, output string) {
		first := mustBegin(t, output, uuid.New(), 1)
		time.Sleep(100 * lease)
		began := time.Now()
		if _, err := begin(t.Context(), output, uuid.New(), 1); !errors.Is(err, wire.Busy) {
			t.Fatalf("the second job got %v", err)
		}
		if waited := time.Since(began); waited > lease/10 {
			t.Errorf("the refusal waited for %v of the fake clock", waited)
		}
		if err := errors.Join(first.Check(), first.Release(true)); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(paths.Journal(output)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the journal is still there: %v", err)
		}
	})
}

func TestASilentJobIsTakenOverAfterItsLease(t *testing.T) {
	inBubble(t, func(t *testing.T, output string) {
		zombie := mustBegin(t, output, uuid.New(), 1)
		prepareIndex(t, zombie)
		zombie.Stop()
		began := time.Now()
		// The holder's lease counts, however impatient the newcomer is.
		job := uuid.New()
		g, err := Claim(t.Context(), storage.OS, output, job, Lease{Duration: time.Second}, leading)
		if err != nil || g.Number != 2 || time.Since(began) < lease {
			t.Fatalf("got generation %d after %v: %v", g.Number, time.Since(began), err)
		}
		successor := mustBegin(t, output, job, 1)
		checkFenced(t, zombie, output)
		if err := successor.Check(); err != nil {
			t.Error(err)
		}
	})
}

func TestAReleasedGenerationIsNotWaitedFor(t *testing.T) {
	inBubble(t, func(t *testing.T, output string) {
		if err := mustBegin(t, output, uuid.New(), 1).Release(false); err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		if next := mustBegin(t, output, uuid.New(), 1); next.Number != 2 || time.Since(began) != 0 {
			t.Errorf("got generation %d after %v", next.Number, time.Since(began))
		}
	})
}

func TestANewLeaderFencesTheOld(t *testing.T) {
	inBubble(t, func(t *testing.T, output string) {
		job := uuid.New()
		deposed := mustBegin(t, output, job, 4)
		prepareIndex(t, deposed)
		successor := mustBegin(t, output, job, 5)
		if successor.Number != deposed.Number {
			t.Fatalf("the job moved from generation %d to %d", deposed.Number, successor.Number)
		}
		checkFenced(t, deposed, output)
		if err := successor.Check(); err != nil {
			t.Error(err)
		}
	})
}

func TestAJobWhoseFilesWereDeletedLeavesTheNextAlone(t *testing.T) {
	inBubble(t, func(t *testing.T, output string) {
		zombie := mustBegin(t, output, uuid.New(), 1)
		if err := os.RemoveAll(paths.Journal(output)); err != nil {
			t.Fatal(err)
		}
		successor := mustBegin(t, output, uuid.New(), 1)
		checkFenced(t, zombie, output)
		if err := successor.Check(); err != nil {
			t.Error(err)
		}
	})
}

// pauseAt runs a superseded leader's action, and meanwhile when that is about to
// make its n-th change. It reports whether there was such a change.
func pauseAt(n int, action func(storage.FS), meanwhile func()) bool {
	action(faultfs.OnChange(func(faultfs.Op) error {
		n--
		if n == -1 {
			meanwhile()
		}
		return nil
	}))
	return n < 0
}

func TestALeaderThatSleptInItsClaimLeavesItsSuccessorAlone(t *testing.T) {
	for n, paused := 0, true; paused; n++ {
		inBubble(t, func(t *testing.T, output string) {
			job := uuid.New()
			var successor *Hold
			paused = pauseAt(n, func(fsys storage.FS) { _, _ = Claim(t.Context(), fsys, output, job, Lease{Duration: lease}, leading) }, func() {
				began := time.Now()
				successor = mustBegin(t, output, job, 2)
				if time.Since(began) > lease/10 {
					t.Errorf("change %d: the successor waited for %v of the fake clock", n, time.Since(began))
				}
			})
			if paused && (successor.Check() != nil || !belongs(storage.OS, successor.Generation, job)) {
				t.Errorf("change %d: the successor has lost its generation", n)
			}
		})
	}
}

func TestALeaderThatSleptInItsReleaseLeavesTheNextJobAlone(t *testing.T) {
	for n, paused := 0, true; paused; n++ {
		inBubble(t, func(t *testing.T, output string) {
			zombie := mustBegin(t, output, uuid.New(), 1)
			var successor *Hold
			paused = pauseAt(n, func(fsys storage.FS) {
				zombie.FS = fsys
				_ = zombie.Release(true)
			}, func() {
				_ = os.RemoveAll(paths.Journal(output))
				successor = mustBegin(t, output, uuid.New(), 1)
			})
			if paused && successor.Check() != nil {
				t.Errorf("change %d: the next job has lost its generation", n)
			}
		})
	}
}

func TestOneOfManyRivalsWins(t *testing.T) {
	for range 30 {
		inBubble(t, func(t *testing.T, output string) {
			mustBegin(t, output, uuid.New(), 1).Stop()
			var wg sync.WaitGroup
			errs := make([]error, 6)
			for i := range errs {
				wg.Go(func() { _, errs[i] = begin(t.Context(), output, uuid.New(), 1) })
			}
			wg.Wait()
			winners := 0
			for _, err := range errs {
				if err == nil {
					winners++
				} else if !errors.Is(err, wire.Busy) {
					t.Error(err)
				}
			}
			if winners != 1 {
				t.Errorf("%d winners: %v", winners, errs)
			}
		})
	}
}

func TestOnlyTheOwnerCanReadTheContact(t *testing.T) {
	inBubble(t, func(t *testing.T, output string) {
		h := mustBegin(t, output, uuid.New(), 1)
		if err := h.Announce([]byte("secret")); err != nil {
			t.Fatal(err)
		}
		data, _ := Contact(storage.OS, h.Generation)
		info, err := os.Stat(filepath.Join(h.Dir(), contactName))
		if err != nil || info.Mode().Perm() != 0o600 || string(data) != "secret" {
			t.Errorf("got %q, %v, %v", data, info, err)
		}
	})
}
