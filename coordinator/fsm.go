package coordinator

import (
	"errors"
	"io"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// fsm adapts the state machine to raft.FSM.
type fsm struct {
	mu    sync.Mutex
	state machine.State
}

type outcome struct {
	job *machine.Job
	err error
}

func (f *fsm) Apply(entry *raft.Log) any {
	command, err := machine.DecodeCommand(entry.Data)
	if err != nil {
		return outcome{err: err}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	job, err := f.state.Apply(entry.Term, command)
	return outcome{job, err}
}

func (f *fsm) jobs() []*machine.Job {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state.Jobs()
}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) { return &snapshot{f.jobs()}, nil }

func (f *fsm) Restore(r io.ReadCloser) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	var s snapshot
	if err := wire.Decode(data, &s); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state.Restore(s.Jobs)
	return nil
}

type snapshot struct {
	Jobs []*machine.Job
}

func (s *snapshot) Persist(sink raft.SnapshotSink) error {
	if _, err := sink.Write(wire.Encode(s)); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (*snapshot) Release() {}
