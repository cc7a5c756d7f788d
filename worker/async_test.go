package worker_test

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func onEachRank(job *jobtest.Job, do func(w *worker.Writer) error) []error {
	errs := make([]error, len(job.Writers))
	var wg sync.WaitGroup
	for rank, w := range job.Writers {
		wg.Go(func() { errs[rank] = do(w) })
	}
	wg.Wait()
	return errs
}

// leave closes, without waiting, a step in which T has the rank's n cells of value.
func leave(ctx context.Context, w *worker.Writer, n, value int) (*worker.Pending, error) {
	s := w.BeginStep()
	if err := worker.Put(s, "T", ramp[float64](value+w.Rank()*n, n), line(w.Size()*n, w.Rank()*n, n)); err != nil {
		return nil, err
	}
	return s.CloseAsync(ctx)
}

// However each rank closes its steps, the output is that of waiting for every one.
func TestAsyncStepsGiveWhatWaitingWould(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		const cells = 100
		dir := t.TempDir()
		ranks := rapid.IntRange(1, 3).Draw(rt, "ranks")
		opts := worker.Options{
			Files:  rapid.IntRange(0, 2).Draw(rt, "files"),
			Buffer: rapid.SampledFrom([]int64{1, 900, 2000, 10000, 0}).Draw(rt, "buffer"),
		}
		type plan struct{ Refused, Waits, Flushes, Attribute int }
		plans := rapid.SliceOfN(rapid.Custom(func(rt *rapid.T) plan {
			die := rapid.IntRange(0, 9)
			return plan{die.Draw(rt, "refused"), die.Draw(rt, "waits"), die.Draw(rt, "flushes"), die.Draw(rt, "attribute")}
		}), 1, 40).Draw(rt, "steps")
		job := jobtest.Create(rt, dir+"/out.bp", ranks, opts)

		must(rt, onEachRank(job, func(w *worker.Writer) error {
			rank, outcomes := w.Rank(), make([]func() error, len(plans))
			field, ghosted := make([]float64, cells), make([]int32, 4*4)
			for n, p := range plans {
				copy(field, ramp[float64](1000*n+rank*cells, cells))
				copy(ghosted, ramp[int32](n, len(ghosted)))
				s, place := w.BeginStep(), line(ranks*cells, rank*cells, cells)
				if p.Refused == 9 {
					place = line(ranks*cells-1, rank*cells, cells)
				}
				err := worker.Put(s, "T", field, place)
				if p.Flushes == 9-rank {
					err = errors.Join(err, s.Flush(t.Context()))
				}
				if p.Attribute > 6 && rank == 0 {
					err = errors.Join(err, w.SetAttribute("latest", int64(n)))
				}
				err = errors.Join(err, worker.PutScalar(s, "n", int64(n)),
					worker.Put(s, "inner", ghosted, worker.Joined([]int{2, 2}).Inside([]int{4, 4}, []int{1, 1})))
				if err != nil {
					return err
				}
				if p.Waits == 9-rank {
					err := s.Close(t.Context())
					outcomes[n] = func() error { return err }
					continue
				}
				pending, err := s.CloseAsync(t.Context())
				if err != nil {
					return err
				}
				outcomes[n] = func() error { return pending.Wait(t.Context()) }
				clear(field)
				clear(ghosted)
			}
			for n, outcome := range outcomes {
				if err := outcome(); errors.Is(err, worker.ErrRefused) != (plans[n].Refused == 9) || err != nil && plans[n].Refused != 9 {
					return errors.Join(errors.New("a step had the wrong outcome"), err)
				}
			}
			return w.Close(t.Context())
		})...)

		f, err := reader.Open(job.Path)
		must(rt, err)
		defer f.Close()
		step, latest := 0, any(nil)
		for n, p := range plans {
			if p.Attribute > 6 {
				latest = int64(n)
			}
			if p.Refused == 9 {
				continue
			}
			equal(rt, "n", read[int64](t, f, "n", reader.Step(step)), []int64{int64(n)})
			equal(rt, "T", read[float64](t, f, "T", reader.Step(step)), ramp[float64](1000*n, ranks*cells))
			equal(rt, "inner", read[int32](t, f, "inner", reader.Step(step))[4*ranks-4:], []int32{int32(n + 5), int32(n + 6), int32(n + 9), int32(n + 10)})
			step++
		}
		equal(rt, "steps", f.Steps(), step)
		var got any
		for _, a := range f.Attributes() {
			got = a.Value
		}
		equal(rt, "the attribute", got, latest)
	})
}

// createHooked is create for a job whose changes to files, once it has opened, go to a hook first.
func createHooked(t *testing.T, ranks int, opts worker.Options, hook func(faultfs.Op) error) *jobtest.Job {
	var opened atomic.Bool
	defer opened.Store(true)
	opts.FS = faultfs.OnChange(func(op faultfs.Op) error {
		if !opened.Load() {
			return nil
		}
		return hook(op)
	})
	return create(t, ranks, opts)
}

// The tests of faults and power loss rest on this: they would pass, and prove little, without it.
func TestAHostedCoordinatorUsesTheFilesOfItsRank(t *testing.T) {
	job := createHooked(t, 1, worker.Options{}, func(op faultfs.Op) error {
		if op.Verb == "write" && strings.HasSuffix(op.Path, ".seg") {
			return syscall.ENOSPC
		}
		return nil
	})
	pending, err := leave(t.Context(), job.Writers[0], 4, 0)
	must(t, err)
	if err := pending.Wait(t.Context()); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a step that the journal could not take gave %v", err)
	}
}

// createHeld is create for one rank, whose writes to its data file wait until release is called.
func createHeld(t *testing.T, opts worker.Options) (job *jobtest.Job, release func()) {
	gate := make(chan struct{})
	release = sync.OnceFunc(func() { close(gate) })
	job = createHooked(t, 1, opts, func(op faultfs.Op) error {
		if op.Verb == "write" && !strings.Contains(op.Path, ".journal") {
			<-gate
		}
		return nil
	})
	t.Cleanup(release)
	return job, release
}

func TestCloseAsyncBlocksOnlyWhenTheBufferIsFull(t *testing.T) {
	// Shorter blocks would leave the buffer early, to be joined into one write.
	const cells = 1 << 16
	job, release := createHeld(t, worker.Options{Buffer: 3 * 8 * cells})
	w := job.Writers[0]
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	var last *worker.Pending
	for n := range 3 {
		var err error
		last, err = leave(ended, w, cells, n)
		must(t, err)
	}
	equal(t, "steps", w.Steps(), 3)
	equal(t, "waiting for a held step", last.Wait(ended), context.Canceled)

	s := w.BeginStep()
	must(t, worker.Put(s, "T", ramp[float64](3, cells), line(cells, 0, cells)))
	if _, err := s.CloseAsync(ended); !errors.Is(err, context.Canceled) {
		t.Fatalf("a full buffer gave %v", err)
	}
	release()
	_, err := s.CloseAsync(t.Context())
	must(t, err, w.Wait(t.Context()))
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		for n := range 4 {
			equal(t, "T", read[float64](t, f, "T", reader.Step(n)), ramp[float64](n, cells))
		}
	})
}

func TestWaitingStepsAreCommittedAsOne(t *testing.T) {
	var syncs atomic.Int32
	gate := make(chan struct{})
	job := createHooked(t, 2, worker.Options{Durable: true}, func(op faultfs.Op) error {
		if op.Verb == "sync" {
			<-gate
			syncs.Add(1)
		}
		return nil
	})
	for _, w := range job.Writers {
		for n := range 100 {
			_, err := leave(t.Context(), w, 4, n)
			must(t, err)
		}
	}
	close(gate)
	must(t, onEachRank(job, func(w *worker.Writer) error { return w.Wait(t.Context()) })...)
	// Groups grow from 8 steps, and each syncs two data files, its records and its mark.
	if n := syncs.Load(); n > 5*4 {
		t.Errorf("100 steps took %d syncs", n)
	}
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		equal(t, "T", read[float64](t, f, "T", reader.Step(99)), ramp[float64](99, 8))
	})
}

func TestARefusalThatNobodyWaitedForIsReported(t *testing.T) {
	job, release := createHeld(t, worker.Options{})
	w := job.Writers[0]
	for n := range 4 {
		s := w.BeginStep()
		must(t, worker.Put(s, "T", []float64{float64(n)}, line(1, n%2, 1)))
		_, err := s.CloseAsync(t.Context())
		must(t, err)
	}
	release()
	err := w.Close(t.Context())
	wantRefusal(t, []error{err}, "step 1: T", "step 3: T", "outside the shape")

	f, err := reader.Open(job.Path)
	must(t, err)
	defer f.Close()
	equal(t, "steps", f.Steps(), 2)
	equal(t, "T", read[float64](t, f, "T", reader.Step(1)), []float64{2})

	// The third process group was written as step 2, and bpdump must see step 1.
	data, err := os.ReadFile(job.Path)
	must(t, err)
	headers := strings.Split(string(data), "n\x05\x00sheaf\x00\x00\x00\x00\x00\x00")
	equal(t, "time index", binary.LittleEndian.Uint32([]byte(headers[3])), uint32(2))
}

func TestAFailureInTheBackgroundReachesEveryRank(t *testing.T) {
	var full atomic.Bool
	job := createHooked(t, 2, worker.Options{}, func(op faultfs.Op) error {
		if full.Load() && op.Verb == "write" && strings.HasSuffix(op.Path, ".bp.1") {
			return syscall.ENOSPC
		}
		return nil
	})
	must(t, onEachRank(job, func(w *worker.Writer) error {
		_, err := leave(t.Context(), w, 4, 0)
		return errors.Join(err, w.Wait(t.Context()))
	})...)
	full.Store(true)
	for rank, err := range onEachRank(job, func(w *worker.Writer) error {
		pending, err := leave(t.Context(), w, 4, 1)
		if err != nil {
			return nil
		}
		if !errors.Is(pending.Wait(t.Context()), syscall.ENOSPC) {
			return nil
		}
		_, err = leave(t.Context(), w, 4, 2)
		return err
	}) {
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("rank %d: the handle and the next step should both say that the disk is full, got %v", rank, err)
		}
	}
	f, err := reader.Open(job.Path)
	must(t, err)
	defer f.Close()
	equal(t, "finished with one step", []any{f.Finished(), f.Steps()}, []any{true, 1})
}

func TestAbortKeepsThePendingSteps(t *testing.T) {
	job := create(t, 1, worker.Options{})
	for n := range 20 {
		_, err := leave(t.Context(), job.Writers[0], 4, n)
		must(t, err)
	}
	job.Writers[0].Abort(t.Context(), errors.New("diverged"))
	f, err := reader.Open(job.Path)
	must(t, err)
	defer f.Close()
	equal(t, "steps", f.Steps(), 20)
}

func TestABadBufferIsNamed(t *testing.T) {
	_, err := worker.Create(t.Context(), t.TempDir()+"/out.bp", worker.Options{Buffer: -1})
	wantError(t, err, "buffer cannot have -1 bytes")
	t.Setenv("SHEAF_BUFFER", "plenty")
	_, err = worker.Create(t.Context(), t.TempDir()+"/out.bp", worker.Options{})
	wantError(t, err, `SHEAF_BUFFER="plenty" is not a size`)
}

// The count is of the whole process: the rank, NATS, raft and the coordinator. Heartbeats
// add to it by the clock, so the median step is taken, and no other job is left open.
func TestASteadyJobAllocatesNothingForABlock(t *testing.T) {
	for _, async := range []bool{false, true} {
		perStep := func(variables int) float64 {
			job := create(t, 1, worker.Options{})
			defer job.Close()
			w := job.Writers[0]
			names, data := make([]string, variables), ramp[float64](0, 8)
			for i := range names {
				names[i] = strings.Repeat("v", 1+i%10) + string(rune('一'+i))
			}
			first, second := line(16, 0, 8), line(16, 8, 8)
			var before, after runtime.MemStats
			const steps = 50
			var counts []uint64
			for range 5 + steps {
				runtime.ReadMemStats(&before)
				s, err := w.BeginStep(), error(nil)
				for i := 0; i < len(names) && err == nil; i++ {
					if err = worker.Put(s, names[i], data, first); err == nil {
						err = worker.Put(s, names[i], data, second)
					}
				}
				if async {
					_, closing := s.CloseAsync(t.Context())
					must(t, err, closing, w.Wait(t.Context()))
				} else {
					must(t, err, s.Close(t.Context()))
				}
				runtime.ReadMemStats(&after)
				counts = append(counts, after.Mallocs-before.Mallocs)
			}
			return float64(slices.Sorted(slices.Values(counts[5:]))[steps/2])
		}
		if few, many := perStep(1), perStep(501); many-few > 25 {
			t.Errorf("async %v: a step of 2 blocks allocates %.0f times, and one of 1,002 blocks %.0f times", async, few, many)
		}
	}
}
