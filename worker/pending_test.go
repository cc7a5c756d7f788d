package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func endedContext() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestGivingUpOnRoomForAHugeStepKeepsThePendingOnes(t *testing.T) {
	job := create(t, 1, worker.Options{Buffer: 1024})
	w, release := job.Writers[0], holdWrites(t)
	first, err := leave(t.Context(), w, 4, 0)
	must(t, err)
	s := w.BeginStep()
	must(t, worker.Put(s, "T", ramp[float64](1, 1024), line(1024, 0, 1024)))
	if _, err := s.CloseAsync(endedContext()); !errors.Is(err, context.Canceled) {
		t.Fatalf("a full buffer gave %v", err)
	}
	release()
	second, err := s.CloseAsync(t.Context())
	must(t, err)
	must(t, first.Wait(t.Context()), second.Wait(t.Context()))
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		equal(t, "T", read[float64](t, f, "T", reader.Step(1)), ramp[float64](1, 1024))
	})
}

// Scalars and strings take none of the buffer.
func TestWhatPendingStepsHoldBesideArraysIsBounded(t *testing.T) {
	for _, c := range []struct{ count, length, admitted int }{{20_000, 1, 3}, {70_000, 1, 2}, {128, 32_000, 4}} {
		t.Run(fmt.Sprint(c.count, " strings of ", c.length), func(t *testing.T) {
			job := create(t, 1, worker.Options{})
			w, release, text := job.Writers[0], holdWrites(t), strings.Repeat("x", c.length)
			var s *worker.Step
			for err := error(nil); err == nil && w.Steps() <= c.admitted; {
				s = w.BeginStep()
				for range c.count {
					must(t, worker.PutString(s, "s", text))
				}
				_, err = s.CloseAsync(endedContext())
			}
			equal(t, "pending steps", w.Steps(), c.admitted)
			release()
			_, err := s.CloseAsync(t.Context())
			must(t, err, w.Wait(t.Context()))
			equal(t, "steps", w.Steps(), c.admitted+1)
		})
	}
}

func TestRank0ServesTheOthersAfterAbortingWithAStepPending(t *testing.T) {
	t.Parallel()
	job := create(t, 2, worker.Options{OnLoss: worker.Continue})
	pending, err := leave(t.Context(), job.Writers[0], 4, 0)
	must(t, err)
	aborted := make(chan struct{})
	go func() {
		defer close(aborted)
		job.Writers[0].Abort(t.Context(), errors.New("diverged"))
	}()
	if err := pending.Wait(t.Context()); !errors.Is(err, worker.ErrAborted) {
		t.Errorf("the pending step gave %v", err)
	}
	for n := range 3 {
		_, err := leave(t.Context(), job.Writers[1], 4, n)
		must(t, err, job.Writers[1].Wait(t.Context()))
	}
	must(t, job.Writers[1].Close(t.Context()))
	<-aborted
	wantError(t, job.Writers[0].Wait(t.Context()), "aborted before its pending steps")

	f, err := reader.Open(job.Path)
	must(t, err)
	defer f.Close()
	equal(t, "finished with three steps", []any{f.Finished(), f.Steps()}, []any{true, 3})
}
