package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/collective"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// hasJoined is set once this process has begun to open an output.
var hasJoined atomic.Bool

// join finds the coordinator, waits for the other ranks, and opens the data file.
func (w *Writer) join(ctx context.Context, join *wire.Join, opts *Options, exchange *collective.Exchange) (err error) {
	join.Host, _ = os.Hostname()
	join.Page = w.fsys.Page(filepath.Dir(join.Path))
	join.Attempt, _ = strconv.Atoi(w.env[launcher.EnvAttempt])
	join.First = !hasJoined.Swap(true)
	if exchange == nil && join.Settings.OnLoss != wire.Wait { // or a rank that has exited may be started again
		var stop func()
		ctx, stop = w.env.WatchSiblings(ctx, w.place)
		defer stop()
	}
	if exchange == nil {
		defer w.env.Explain(w.place, w.warner())()
		w.link, err = w.dial(ctx, join, opts)
	} else {
		err = w.introduce(ctx, join, opts, exchange)
	}
	if err != nil {
		return err
	}
	reply, err := w.link.Call(ctx, wire.Request{Join: join})
	if err != nil {
		return err
	}
	joined := reply.Joined
	if joined == nil {
		return errors.New("the coordinator's answer is not one to a join")
	}
	w.adopt(reply)
	w.queue.committed = w.steps
	if joined.Finished {
		w.closed, w.redundant = true, true
		w.disconnect(ctx)
		return nil
	}
	w.compression = compression{level: opts.Compression}
	if w.file, err = openDataFile(w.fsys, join.Path, joined); err != nil {
		return err
	}
	w.out.Out, w.durable = w.file, joined.Setup.Durable
	w.groups = bpindex.NewGroupWriter(&w.out, joined.Identity, joined.Setup.Group, join.Rank, joined.File)
	if opts.FinishOnSignal {
		guard(w.link)
	}
	return nil
}

// warner returns a function that does not refer to the writer, which could otherwise never be
// collected while its link lives.
func (w *Writer) warner() func(text string) {
	log, name := w.log, w.name
	return func(text string) { log.Warn(name + ": " + text) }
}

func (w *Writer) timing(join *wire.Join) client.Timing {
	return client.ForPlace(w.place, launcher.Timeouts{Lease: join.Settings.Lease, Patience: join.Settings.Patience}, w.warner())
}

// dial connects to the coordinator that the environment names, or else to rank 0's.
func (w *Writer) dial(ctx context.Context, join *wire.Join, opts *Options) (*client.Link, error) {
	contact, given, err := client.FromEnv(w.env)
	if join.Rank == 0 {
		contact, err = w.provide(ctx, join, opts, w.env.Spread())
	} else if !given {
		return seek(ctx, w.fsys, join, client.Search{Env: w.env, Place: w.place, Timing: w.timing(join), Timeout: join.Settings.JoinTimeout})
	}
	if err != nil {
		return nil, err
	}
	return client.Dial(ctx, contact, w.timing(join))
}

// provide returns the coordinator that rank 0's environment names, or else starts one.
func (w *Writer) provide(ctx context.Context, join *wire.Join, opts *Options, spread bool) (client.Contact, error) {
	contact, given, err := client.FromEnv(w.env)
	if !given {
		if err = fence.Preflight(w.fsys, join.Path, join.Settings); err == nil {
			w.hosted, contact, err = hostCoordinator(ctx, w.env, join.Size, spread, coordinator.Config{FS: w.fsys, Exporter: opts.Exporter, Logger: opts.Logger})
		}
	}
	// sheaf run's secret is for one job too. That of a standing cluster is not left lying.
	if !given || w.env[launcher.EnvAnnounce] == "1" {
		join.Announce = wire.Encode(&client.Announcement{Token: join.Token, Host: join.Host, Contact: contact})
	}
	return contact, err
}

// introduce is dial for ranks that have a communicator. Rank 0 names the job, and tells the
// others how to reach the coordinator.
func (w *Writer) introduce(ctx context.Context, join *wire.Join, opts *Options, exchange *collective.Exchange) error {
	spread, err := exchange.Survey(ctx, "write", join.Path)
	if err != nil {
		return err
	}
	join.Collective = true
	var contact client.Contact
	var a client.Announcement
	if join.Rank == 0 {
		join.Token = rand.Text()
		if contact, err = w.provide(ctx, join, opts, spread); err != nil {
			return err
		}
		a = client.Announcement{Token: join.Token, Host: join.Host}
		if contact.Hosted { // a standing cluster's secret is never sent
			a.Contact = contact
		}
	}
	message, err := exchange.Broadcast(ctx, wire.Encode(&a))
	if err == nil && join.Rank != 0 {
		contact, err = follow(w.env, message, join)
	}
	if err == nil {
		w.link, err = client.Dial(ctx, contact, w.timing(join))
	}
	// The coordinator would wait long for a rank that cannot reach it.
	return exchange.Agree(ctx, err)
}

// follow takes the job's name from rank 0's announcement, and returns how to reach the coordinator.
func follow(env launcher.Env, message []byte, join *wire.Join) (client.Contact, error) {
	var a client.Announcement
	if err := wire.Decode(message, &a); err != nil {
		return client.Contact{}, err
	}
	join.Token = a.Token
	if len(a.Contact.Addresses) > 0 {
		contact, err := a.From(env, join.Host)
		if err != nil {
			return contact, fmt.Errorf("%w: leave %s unset for a job on several", err, launcher.EnvListen)
		}
		return contact, nil
	}
	contact, given, err := client.FromEnv(env)
	if !given {
		return contact, fmt.Errorf("%s is set on rank 0, and not on rank %d: have the launcher pass it on", launcher.EnvCoordinator, join.Rank)
	}
	return contact, err
}

// seek waits for rank 0's announcement. It looks for the reasons why none would
// come, so that this rank fails as quickly as rank 0 and for the same cause.
func seek(ctx context.Context, fsys storage.FS, join *wire.Join, search client.Search) (*client.Link, error) {
	s := contactSearch{fsys: fsys, Search: search, join: join, leases: map[uint32]fence.LeaseState{}}
	return s.Run(ctx, func() (*client.Link, error) { return s.look(ctx) })
}

type contactSearch struct {
	fsys storage.FS
	client.Search
	join   *wire.Join
	leases map[uint32]fence.LeaseState // of the other jobs' generations
}

func (s *contactSearch) look(ctx context.Context) (*client.Link, error) {
	generations, err := paths.Generations(s.fsys, s.join.Path)
	if err != nil {
		return nil, err
	}
	for _, g := range generations {
		if g.Ended {
			continue
		}
		lease, leaseErr := fence.ReadLease(s.fsys, g)
		state := lease.Job(s.fsys, g)
		if state == process.Gone {
			continue
		}
		// Segments come after the last join, so one proves that the job is not ours.
		terms, _ := g.Terms(s.fsys)
		var obstacle error // if the generation's job proves to be alive
		if len(terms) > 0 {
			obstacle = wire.Busy
		}
		if a, ok := client.Announced(s.fsys, g); ok {
			if a.Token != s.join.Token {
				obstacle = wire.Busy
			} else if contact, err := a.From(s.Env, s.join.Host); err != nil {
				obstacle = cmp.Or(obstacle, fmt.Errorf("%w: set %s=0.0.0.0 for a job on several", err, launcher.EnvListen))
			} else if l, err := client.Dial(ctx, contact, s.Timing); err == nil {
				return l, nil
			} else {
				s.Trouble = err
			}
		}
		if obstacle != nil && state == process.Stopped {
			return nil, lease.Busy()
		}
		if before, seen := s.leases[g.Number]; leaseErr == nil && obstacle != nil && seen && before != "" && lease != before {
			return nil, obstacle
		}
		if lease == s.leases[g.Number] {
			s.Excuse = max(s.Excuse, lease.Lease())
		}
		s.leases[g.Number] = lease
	}
	return nil, fence.Preflight(s.fsys, s.join.Path, s.join.Settings)
}
