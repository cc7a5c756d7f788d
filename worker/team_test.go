package worker_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/worker"
)

// inParallel runs a goroutine for each rank, and returns their errors.
func inParallel(ranks int, body func(rank int) error) []error {
	errs := make([]error, ranks)
	var running sync.WaitGroup
	for rank := range ranks {
		running.Go(func() { errs[rank] = body(rank) })
	}
	running.Wait()
	return errs
}

// passMessages uses every operation, with a message that is short and one that NATS could not carry.
func passMessages(ctx context.Context, team *worker.Team) error {
	for _, length := range []int{0, 3, 1 << 20} {
		messageOf := func(rank int) []byte { return bytes.Repeat([]byte{0xff, byte(rank)}, length) }
		message, sums, err := team.Meet(ctx, string(messageOf(team.Rank())), []int64{1, int64(team.Rank())}, nil)
		if err != nil || message != string(messageOf(0)) || !slices.Equal(sums, []int64{3, 3}) {
			return fmt.Errorf("a broadcast gave %d bytes, the sums %v and %w", len(message), sums, err)
		}
		var heard []int
		err = team.Allgather(ctx, messageOf(team.Rank()), func(rank int, data []byte) error {
			if bytes.Equal(data, messageOf(rank)) {
				heard = append(heard, rank)
			}
			return nil
		})
		if err != nil || !slices.Equal(heard, []int{0, 1, 2}) {
			return fmt.Errorf("an allgather gave the data of %v, and %w", heard, err)
		}
	}
	return team.Barrier(ctx, nil)
}

func TestATeamPassesMessagesOfAnyLengthAndLeavesNoFile(t *testing.T) {
	dir, id := t.TempDir(), rand.Text()
	rig.Must(t, errors.Join(inParallel(3, func(rank int) error {
		team, err := worker.JoinTeam(t.Context(), filepath.Join(dir, "out.h5"), worker.Job{Rank: rank, Size: 3, ID: id})
		if err != nil {
			return err
		}
		defer team.Leave(t.Context())
		return passMessages(t.Context(), team)
	})...))
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the team has left %v", left)
	}
}

func TestTheTeamOfAWriterOutwaitsTheJoinTimeoutAndReplacesACrashedJobsFolder(t *testing.T) {
	const timeout = 2 * time.Second
	path := filepath.Join(t.TempDir(), "out.bp")
	// A job whose folder cannot be removed leaves it as a crash would.
	stuck := faultfs.OnChange(func(op faultfs.Op) error {
		if _, err := os.Stat(op.Path); err == nil && strings.HasSuffix(op.Path, ".team") {
			return os.ErrPermission
		}
		return nil
	})
	crashed := jobtest.Create(t, path, 1, worker.Options{FS: stuck})
	team, err := crashed.Writers[0].Team(t.Context())
	rig.Must(t, err)
	rig.Must(t, team.Allgather(t.Context(), nil, func(int, []byte) error { return nil }), crashed.Writers[0].Close(t.Context()))
	folders := func() []string {
		found, _ := filepath.Glob(filepath.Join(filepath.Dir(path), ".*.team"))
		return found
	}
	if len(folders()) != 1 {
		t.Fatalf("the first job has left %v", folders())
	}
	rig.Must(t, os.WriteFile(path+".team", nil, 0o666))
	job := jobtest.Create(t, path, 3, worker.Options{JoinTimeout: timeout, Replace: true})
	rig.Must(t, errors.Join(inParallel(3, func(rank int) error {
		team, err := job.Writers[rank].Team(t.Context())
		if err != nil {
			return err
		}
		if rank == 1 {
			time.Sleep(timeout * 3 / 2)
		}
		err = team.Allgather(t.Context(), nil, func(int, []byte) error { return nil })
		return errors.Join(err, passMessages(t.Context(), team), job.Writers[rank].Close(t.Context()))
	})...))
	if left := folders(); len(left) > 0 {
		t.Errorf("the team has left %v", left)
	}
	if _, err := os.Stat(path + ".team"); err != nil {
		t.Errorf("a file of the user's gives %v", err)
	}
}

func TestAJobThatOutlivesALostRankHasNoTeam(t *testing.T) {
	for _, policy := range []worker.Policy{worker.Wait, worker.Continue} {
		job := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 2, worker.Options{OnLoss: policy})
		if _, err := job.Writers[0].Team(t.Context()); !strings.Contains(fmt.Sprint(err), "needs the policy abort") {
			t.Errorf("the policy %s gives %v", policy, err)
		}
	}
}

func TestTheTeamOfAWriterHearsWhyARankHasAborted(t *testing.T) {
	for _, aborting := range []int{0, 2} {
		aborted := make(chan struct{})
		job := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 3, worker.Options{})
		errs := inParallel(3, func(rank int) error {
			w := job.Writers[rank]
			team, err := w.Team(t.Context())
			if err == nil {
				err = team.Barrier(t.Context(), nil)
			}
			if rank == aborting {
				err = errors.New("the input is bad")
				defer close(aborted)
			} else if err == nil {
				if rank == 1 { // it is still at work when the job ends, and with rank 0 the coordinator
					<-aborted
					time.Sleep(100 * time.Millisecond)
				}
				err = team.Barrier(t.Context(), nil)
			}
			w.Abort(t.Context(), err)
			return err
		})
		for rank, err := range errs {
			if !strings.Contains(fmt.Sprint(err), "the input is bad") {
				t.Errorf("after rank %d aborted, rank %d got %v", aborting, rank, err)
			}
		}
	}
}

func TestARankThatSkipsACollectiveCallIsNamed(t *testing.T) {
	for cause, instead := range map[string]func(*worker.Writer) error{
		"has closed the output": func(w *worker.Writer) error { return w.Close(t.Context()) },
		"has ended a step":      func(w *worker.Writer) error { return w.BeginStep().Close(t.Context()) },
	} {
		// Rank 0 skips the only barrier, and rank 1 the second of two.
		for skipping := range 2 {
			job := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 2, worker.Options{})
			errs := inParallel(2, func(rank int) (err error) {
				w, calls := job.Writers[rank], skipping+1
				defer func() { w.Abort(t.Context(), err) }()
				if rank == skipping {
					calls--
				}
				for range calls {
					team, err := w.Team(t.Context())
					if err == nil {
						err = team.Barrier(t.Context(), nil)
					}
					if err != nil {
						return err
					}
				}
				return instead(w)
			})
			for _, err := range errs {
				rig.Contains(t, fmt.Sprint(err), fmt.Sprint("rank ", skipping, " of 2 ", cause), "the same collective calls")
			}
		}
	}
}

func TestARankThatLeavesItsTeamEarlyIsNamed(t *testing.T) {
	for leaving := range 2 {
		path, id := filepath.Join(t.TempDir(), "out.h5"), rand.Text()
		errs := inParallel(2, func(rank int) error {
			team, err := worker.JoinTeam(t.Context(), path, worker.Job{Rank: rank, Size: 2, ID: id})
			if err != nil {
				return err
			}
			defer team.Leave(t.Context())
			if err := team.Barrier(t.Context(), nil); err != nil || rank == leaving {
				return err
			}
			return team.Barrier(t.Context(), nil)
		})
		rig.Must(t, errs[leaving])
		rig.Contains(t, fmt.Sprint(errs[1-leaving]), fmt.Sprint("rank ", leaving, " of 2 has left the team"))
	}
}
