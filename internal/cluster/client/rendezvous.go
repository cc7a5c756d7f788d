package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/collective"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/secret"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Rendezvous connects one rank to its job's coordinator. That is the one that the
// environment names. If it names none, rank 0 starts one and posts the address on a
// [Board], where the other ranks wait for it.
type Rendezvous struct {
	Env      launcher.Env
	Place    launcher.Place
	Timeouts launcher.Timeouts
	Board    Board
	// Host starts a coordinator in this process. spread says that the ranks are on several hosts.
	Host func(ctx context.Context, spread bool) (Contact, error)
	// Warn is told what the rank is waiting for.
	Warn func(text string)
	// ExportFromEnv means that the environment asks for an export, and the program does not.
	ExportFromEnv bool
	// Rested, if set, is a link with the same timing that an earlier job has left: see [Link.Rest].
	// It becomes nil if it is reused.
	Rested *Link

	// extension is added to the join timeout while rank 0 may be waiting out an earlier job's lease.
	extension time.Duration
	// trouble is what was wrong with the last address that looked right.
	trouble error
	// outdated has the secret and epoch of an announcement that a finished job has left behind.
	outdated Contact
}

// Connect returns the rank's link to the coordinator.
func (r *Rendezvous) Connect(ctx context.Context) (*Link, error) {
	if _, err := wantsRelay(r.Env, Contact{}, 1); err != nil { // or seek would try again and again
		return nil, err
	}
	if r.Place.Rank != 0 && r.Env[launcher.EnvCoordinator] == "" {
		return r.seek(ctx)
	}
	contact, err := r.provide(ctx, r.Env.Spread())
	if err != nil {
		return nil, err
	}
	return r.dial(ctx, contact)
}

// Introduce is Connect for writers that have a communicator. Rank 0 draws the job's token,
// and broadcasts it with the coordinator's address. The link may be returned with an error,
// if another rank has failed.
func (r *Rendezvous) Introduce(ctx context.Context, exchange *collective.Exchange, join *wire.Join) (l *Link, err error) {
	spread, err := exchange.Survey(ctx, "write", join.Path)
	if err != nil {
		return nil, err
	}
	// The environment's export is for the launch's first output, and only some ranks may have opened that.
	taken, err := exchange.Any(ctx, r.ExportFromEnv && join.Settings.Export == "")
	if err != nil {
		return nil, err
	}
	if taken && r.ExportFromEnv {
		join.Settings.Export, join.Settings.ReplaceExport = "", join.Settings.Replace
	}
	join.Collective = true
	var contact Contact
	var a Announcement
	if join.Rank == 0 {
		join.Token = rand.Text()
		if contact, err = r.provide(ctx, spread); err != nil {
			return nil, err
		}
		a = Announcement{Token: join.Token, Host: join.Host}
		if contact.Hosted { // a standing cluster's secret is never sent
			a.Contact = contact
		}
	}
	message, err := exchange.Broadcast(ctx, wire.Encode(&a))
	if err == nil && join.Rank != 0 {
		contact, err = r.follow(message, join)
	}
	if err == nil {
		l, err = r.dial(ctx, contact)
	}
	// The coordinator would wait long for a rank that cannot reach it.
	return l, exchange.Agree(ctx, err)
}

// follow takes the job's token from rank 0's broadcast, and returns how to reach the coordinator.
func (r *Rendezvous) follow(message []byte, join *wire.Join) (Contact, error) {
	var a Announcement
	if err := wire.Decode(message, &a); err != nil {
		return Contact{}, err
	}
	join.Token = a.Token
	switch {
	case len(a.Contact.Addresses) > 0:
		contact, err := a.From(r.Env)
		if err != nil {
			return contact, fmt.Errorf("%w: leave %s unset for a job on several", err, launcher.EnvListen)
		}
		return contact, nil
	case r.Env[launcher.EnvCoordinator] == "":
		return Contact{}, fmt.Errorf("%s is set on rank 0, and not on rank %d: have the launcher pass it on", launcher.EnvCoordinator, join.Rank)
	}
	return r.namedContact()
}

// provide returns the coordinator that the environment names, or else starts one. Rank 0
// then posts it.
func (r *Rendezvous) provide(ctx context.Context, spread bool) (contact Contact, err error) {
	if r.Env[launcher.EnvCoordinator] != "" {
		contact, err = r.namedContact()
	} else {
		contact, err = r.Host(ctx, spread)
	}
	if err != nil || r.Place.Rank != 0 {
		return contact, err
	}
	host, _ := os.Hostname()
	return contact, r.Board.post(r.Env, Announcement{Host: host, Contact: contact})
}

func (r *Rendezvous) namedContact() (contact Contact, err error) {
	if contact.Addresses, err = transport.Parse(r.Env[launcher.EnvCoordinator]); err != nil {
		return contact, fmt.Errorf("%s: %w", launcher.EnvCoordinator, err)
	}
	contact.Env = r.Env
	contact.Secret, err = secret.Find(r.Env, "")
	return contact, err
}

// dial connects with the timing of a rank that waits for a stopped coordinator, and says so.
func (r *Rendezvous) dial(ctx context.Context, contact Contact) (*Link, error) {
	if contact.Secret == r.outdated.Secret && contact.Epoch == r.outdated.Epoch {
		return nil, errOutdated
	}
	if l := r.reuse(contact); l != nil {
		return l, nil
	}
	timing := ForRank(r.Timeouts.Lease, r.Place.Size)
	timing.Patience, timing.Warn, timing.Speaks = r.Timeouts.Patience, r.Warn, r.Place.Speaks()
	relayed, err := wantsRelay(r.Env, contact, r.Place.Size)
	if err != nil {
		return nil, err
	}
	if relayed {
		timing.Group = fmt.Sprintln(process.Host(ctx), r.Board.name())
	}
	return Dial(ctx, contact, timing)
}

// seek looks at the board, ever less often, until that gives a link or an error.
func (r *Rendezvous) seek(ctx context.Context) (*Link, error) {
	var reminder launcher.Reminder
	var waited time.Duration
	longestPause := wire.BeatInterval(r.Timeouts.Lease, r.Place.Size)
	// All ranks together look at most 20,000 times a second, which one metadata server must bear.
	for pause := time.Duration(max(4, r.Place.Size)) * 50 * time.Microsecond; ; pause = min(pause+pause/4, longestPause) {
		began := time.Now()
		if l, err := r.Board.look(ctx, r); l != nil || err != nil {
			return l, err
		}
		if waited > r.Timeouts.JoinTimeout+r.extension {
			absent := wire.Errorf(wire.Aborted, "rank 0 of %d, which hosts the coordinator, did not join within %v: set %s to wait longer",
				r.Place.Size, r.Timeouts.JoinTimeout, launcher.EnvJoinTimeout)
			return nil, errors.Join(absent, r.trouble)
		}
		if reminder.Due(waited) && r.Place.Speaks() {
			r.Warn(r.notice(waited))
		}
		// A slow look means a busy file server, which rank 0 needs too.
		if l := r.pause(ctx, max(pause, min(2*time.Since(began), time.Second))); l != nil {
			return l, nil
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("rank 0, which hosts the coordinator, has not joined: %w", context.Cause(ctx))
		}
		waited += min(time.Since(began), 2*r.Timeouts.Lease) // any more, and this process was stopped
	}
}

func (r *Rendezvous) notice(waited time.Duration) string {
	notice := launcher.Late("rank 0", waited, r.Timeouts.JoinTimeout+r.extension)
	if waited < r.extension {
		notice += fmt.Sprintf("; it may be waiting out the lease of an earlier job, which is %v", r.extension)
	}
	if r.trouble != nil {
		notice += "; " + r.trouble.Error()
	}
	return notice
}
