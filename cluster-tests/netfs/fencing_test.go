//go:build netfs

package netfs

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/worker"
)

// These cases pause a process between its last look at the fence and a change, and wake it while
// its client still remembers the fence's folder.

// pauseBefore starts work, and returns when it is about to change the output through client a.
// From then on its lease gets no beat, since that would renew the client's view.
func (s *site) pauseBefore(verb string, work func(worker.Options) error) (wake func() error) {
	var paused atomic.Bool
	reached, awake, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	fsys := faultfs.OnChange(func(op faultfs.Op) error {
		isOutput := strings.HasSuffix(op.Path, s.on('a', output)) || strings.HasSuffix(op.Target, s.on('a', output))
		switch {
		case op.Verb == verb && isOutput && !paused.Swap(true):
			close(reached)
			<-awake
		case paused.Load() && strings.HasSuffix(op.Path, ".lease"):
			<-awake
			time.Sleep(time.Second)
			return os.ErrClosed
		}
		return nil
	})
	go func() { done <- work(worker.Options{FS: fsys}) }()
	select {
	case <-reached:
	case err := <-done:
		s.t.Fatalf("there was no %s: %v", verb, err)
	}
	return func() error {
		close(awake)
		return <-done
	}
}

// An append that reuses the space of a large index begins by truncating the file.
func TestWakeToTruncate(t *testing.T) {
	s := newSerialSite(t, 1)
	for run := range 2 {
		w := s.begin('a', worker.Append, worker.Options{}, run, 1)
		rig.Must(t, w.SetAttribute("padding", make([]float64, 40_000)))
		rig.Must(t, w.Close(t.Context()))
	}
	wake := s.pauseBefore("truncate", func(opts worker.Options) error {
		_, err := worker.Append(t.Context(), s.on('a', output), opts)
		return err
	})
	s.takeOver("b", play.Rank{Append: true, Run: 2, More: 3}).succeed()
	if wake() == nil {
		t.Error("the paused job got no error")
	}
	s.expect(output, history{0, 1}.then(2, 3))
}

// A move is paused before it gives the output its name, and a job takes that name meanwhile.
func TestWakeToMove(t *testing.T) {
	s := newSerialSite(t, 1)
	rig.Must(t, s.begin('a', worker.Create, worker.Options{}, 1, 2).Close(t.Context()))
	s.sheaf('a', "mv", output, "source.bp")
	wake := s.pauseBefore("rename", func(opts worker.Options) error {
		return worker.Move(t.Context(), s.on('a', "source.bp"), s.on('a', output), opts)
	})
	s.takeOver("b", play.Rank{Run: 2, Steps: 3}).succeed()
	if wake() == nil {
		t.Error("the paused move got no error")
	}
	s.expect(output, stepsOf(2, 3))
	s.expect("source.bp", stepsOf(1, 2))
}
