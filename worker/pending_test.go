package worker_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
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
	job, release := createHeld(t, worker.Options{Buffer: 1024})
	w := job.Writers[0]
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
			job, release := createHeld(t, worker.Options{})
			w, text := job.Writers[0], strings.Repeat("x", c.length)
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

// An empty process group is so short that all between its step and the next one's
// could pass for padding.
func TestRenumberingEmptyStepsKeepsTheirHeaders(t *testing.T) {
	job, release := createHeld(t, worker.Options{})
	w := job.Writers[0]
	const good, refused, empty = 0, 1, -1
	for n, start := range []int{good, refused, empty, empty, good} {
		s := w.BeginStep()
		if start != empty {
			must(t, worker.Put(s, "T", []float64{float64(n)}, line(1, start, 1)))
		}
		_, err := s.CloseAsync(t.Context())
		must(t, err)
	}
	release()
	wantRefusal(t, []error{w.Close(t.Context())}, "step 1: T")

	data, err := os.ReadFile(job.Path)
	must(t, err)
	var indexes []uint32
	for _, rest := range strings.Split(string(data), "n\x05\x00sheaf\x00\x00\x00\x00\x00\x00")[1:] {
		if strings.HasPrefix(rest[4:], "\x01\x03\x00") { // the method, which the index of groups lacks
			indexes = append(indexes, binary.LittleEndian.Uint32([]byte(rest)))
		}
	}
	equal(t, "time indexes of the whole headers", indexes, []uint32{1, 2, 2, 3, 4})
}
