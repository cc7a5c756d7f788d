package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Coordinator is a running voter.
type Coordinator struct {
	config Config
	log    *slog.Logger
	broker *broker
	voter  *voter
	counts counters

	leader  atomic.Pointer[leader] // nil unless this voter leads
	elected chan struct{}          // closed when it first does
	left    chan struct{}          // tells Drain that a client or a job has gone
	stop    context.CancelFunc
	running sync.WaitGroup
	close   func() error
}

// Start starts a voter. A lone one returns as the leader, and a new one when the
// cluster has taken it in. ctx bounds only this call.
func Start(ctx context.Context, config Config) (_ *Coordinator, err error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	c := &Coordinator{config: config, log: config.Logger, elected: make(chan struct{}), left: make(chan struct{}, 1)}
	if c.broker, c.voter, err = startParts(&config); err != nil {
		return nil, err
	}
	var lifetime context.Context
	lifetime, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.close = sync.OnceValue(c.shutDown)
	c.running.Go(func() { c.followElections(lifetime) })

	if err = c.broker.listen(c.receive); err == nil {
		err = c.takePlace(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// startParts opens the log first, because that says which ports the voter had.
func startParts(config *Config) (b *broker, v *voter, err error) {
	var d *disk
	if config.Dir != "" {
		if d, err = openDisk(config); err != nil {
			return nil, nil, err
		}
	}
	if b, err = startBroker(config); err != nil {
		return nil, nil, errors.Join(err, d.close())
	}
	if d == nil {
		v, err = startLoneVoter(b.address)
	} else {
		v, err = startClusterVoter(config, d, b.address)
	}
	if err != nil {
		b.close()
		return nil, nil, errors.Join(err, d.close())
	}
	return b, v, nil
}

func (c *Coordinator) takePlace(ctx context.Context) error {
	switch {
	case c.voter.disk != nil && !c.voter.disk.Enlisted:
		return c.enlist(ctx)
	case !c.voter.alone():
		return nil // the others may be down, and the cluster needs this one to come back
	}
	select {
	case <-c.elected:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Address returns where workers reach this voter. Those of all voters, with commas
// between them, are the value for SHEAF_COORDINATOR.
func (c *Coordinator) Address() string { return c.broker.address }

// Secret returns the value for SHEAF_SECRET.
func (c *Coordinator) Secret() string { return c.config.Secret }

// Drain waits until every rank that this voter serves has heard how its job
// ended, or has been taken for dead.
func (c *Coordinator) Drain(ctx context.Context) error {
	var reminder launcher.Reminder
	began := time.Now()
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		l := c.leader.Load()
		if l == nil || l.idle() {
			return nil
		}
		if reminder.Due(time.Since(began)) {
			l.mentionUnanswered(ctx, began)
		}
		select {
		case <-c.left:
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// wakeDrain spares Drain its pause, which in an idle process lasts a millisecond at least.
func (c *Coordinator) wakeDrain() {
	select {
	case c.left <- struct{}{}:
	default:
	}
}

// Close stops the voter. Unfinished jobs are left as a crash would leave them:
// readable, and open to another leader or to an append.
func (c *Coordinator) Close() error { return c.close() }

func (c *Coordinator) shutDown() error {
	c.voter.handOver()
	c.stop()
	err := c.voter.close()
	c.running.Wait()
	c.broker.close()
	return err
}

// followElections runs a leader for each term that this voter wins.
func (c *Coordinator) followElections(ctx context.Context) {
	announce := sync.OnceFunc(func() { close(c.elected) })
	for {
		var won bool
		select {
		case won = <-c.voter.raft.LeaderCh():
		case <-ctx.Done():
		}
		// The old leader's goroutines may be stuck in a system call. They are not
		// waited for, since they are fenced like those of any other process.
		if old := c.leader.Swap(nil); old != nil {
			old.resign()
			if ctx.Err() == nil {
				c.log.Info("no longer the leader", "term", old.term)
			}
		}
		if ctx.Err() != nil {
			return
		}
		if !won {
			continue
		}
		if l, err := c.lead(ctx); err == nil {
			c.leader.Store(l)
			announce()
		}
	}
}

// receive is called with the requests of each message, and must not block.
func (c *Coordinator) receive(requests []*wire.Request) {
	switch l := c.leader.Load(); {
	case len(requests) == 0:
	case requests[0].Version != wire.Version:
		c.broker.replyToAll(wire.Reply{Err: wire.Errorf(wire.Aborted,
			"this program speaks version %d of Sheaf's protocol, and the coordinator %d", requests[0].Version, wire.Version)}, requests...)
	case l != nil:
		l.receive(requests)
		if slices.ContainsFunc(requests, func(r *wire.Request) bool { return r.Beat != nil && r.Beat.Last }) {
			c.wakeDrain()
		}
	case len(c.config.NATS) == 0: // on a site's servers the leader has heard it too
		c.broker.replyToAll(wire.Reply{NotLeader: true, Leader: c.voter.leaderName()}, requests...)
	}
}
