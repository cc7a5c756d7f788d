package coordinator

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A leader is a voter in a term that it won. It passes requests to the protocol's rules, and
// runs a goroutine for each job.
type leader struct {
	*Coordinator
	term   uint64
	ctx    context.Context
	resign context.CancelFunc

	enlisting sync.Mutex // held while the list of voters changes

	mu       sync.Mutex
	rules    *machine.Leader
	jobs     map[*machine.Controller]*job
	barriers barriers
	epoch    epoch
	out      machine.Output // about the requests that are being received
}

// lead takes up every job where the replicated state says it is.
func (c *Coordinator) lead(ctx context.Context) (*leader, error) {
	term := c.voter.raft.CurrentTerm()
	l := &leader{
		Coordinator: c, term: term,
		rules: machine.NewLeader(term, c.config.Exporter != nil, uuid.New), jobs: map[*machine.Controller]*job{},
		barriers: barriers{open: map[barrierKey]*barrier{}, participants: map[uuid.UUID]*participant{}},
		epoch:    epoch{seekers: map[uuid.UUID]*wire.Request{}},
	}
	// Once this is applied, so is everything that any earlier leader committed.
	if err := l.confirm(); err != nil {
		return nil, err
	}
	if c.voter.disk != nil {
		c.log.Info("elected", "term", l.term)
	}
	l.ctx, l.resign = context.WithCancel(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, state := range c.voter.fsm.jobs() {
		l.start(l.rules.Control(state))
	}
	return l, nil
}

// confirm fails unless a quorum still follows this leader.
func (l *leader) confirm() error {
	_, err := l.voter.apply(machine.Command{Term: l.term})
	return err
}

func (l *leader) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rules.Idle() && len(l.unanswered()) == 0
}

// emit writes the log lines and sends the messages that the rules have produced.
func (l *leader) emit(log *slog.Logger, out *machine.Output) {
	for _, line := range out.Logs {
		log.Log(l.ctx, line.Level, line.Text, line.Args...)
	}
	for i := range out.Messages {
		out.Messages[i].Reply.Term = l.term
	}
	l.broker.send(out.Messages)
}

// receive takes the requests of one message, and sends their replies together.
func (l *leader) receive(requests []*wire.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for _, r := range requests {
		l.serve(r, now)
	}
	l.emit(l.log, &l.out)
	l.out.Reset()
}

func (l *leader) serve(r *wire.Request, now time.Time) {
	if !l.screen(r) {
		return
	}
	l.barriers.note(r)
	switch {
	case r.Exited != nil:
		l.failBarriers(r.Exited)
	case r.Status:
		l.out.Reply(r, wire.Reply{Status: l.status()})
	case r.Barrier != nil:
		l.enterBarrier(r)
	case r.Enlist != nil:
		l.running.Go(func() { l.admitVoter(r) })
	}
	effects := l.rules.Receive(r, now)
	if effects.Started != nil {
		l.start(effects.Started)
	}
	for _, controller := range effects.Woken {
		if j := l.jobs[controller]; j != nil {
			j.wake()
		}
	}
	l.out.Logs = append(l.out.Logs, effects.Logs...)
	l.out.Messages = append(l.out.Messages, effects.Messages...)
}
