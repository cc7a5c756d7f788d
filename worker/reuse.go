package worker

import (
	"context"
	"log/slog"

	"github.com/sheaf/sheaf/internal/cluster/idle"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
)

// A connectionKey is all that a connection was made for. A rank that closes an output keeps its
// connection for a moment, and an open with the same key goes on with it.
type connectionKey struct {
	rank, size    int
	timeouts      launcher.Timeouts
	listen, relay string
	log           *slog.Logger
	logsEvents    bool
}

// takeIdle returns the connection that an earlier writer has kept, or an empty one. It also
// decides whether this writer will keep its own.
func (w *Writer) takeIdle(join *wire.Join, opts *Options) connection {
	switch {
	case w.env[launcher.EnvCoordinator] != "", join.Size > transport.MaxUnixRanks:
		return connection{}
	case w.env[launcher.EnvPort] != "": // another process may be about to need the port
		return connection{}
	case join.Settings.Export != "", opts.FS != storage.OS: // a coordinator has one exporter, and one file system
		return connection{}
	case opts.FinishOnSignal: // a signal waits for the link to end
		return connection{}
	}
	w.key = &connectionKey{
		rank: join.Rank, size: join.Size, timeouts: timeoutsOf(join), listen: w.env[launcher.EnvListen], relay: w.env[launcher.EnvRelay],
		log: w.log, logsEvents: opts.Logger != nil,
	}
	var kept any
	kept, w.made = idle.Take(*w.key)
	c, _ := kept.(connection)
	return c
}

// keepIdle is closeLink for a writer whose job has ended well. Rank 0 waits for the others to
// leave all the same, so its process may exit at any time afterwards.
func (w *Writer) keepIdle(ctx context.Context) {
	c := w.connection
	reusable := c.link.Rest()
	if c.hosted != nil {
		reusable = c.hosted.Drain(ctx) == nil && reusable
		if reusable {
			c.contact.Epoch, reusable = c.hosted.Renew()
		}
	}
	if reusable {
		idle.Keep(*w.key, c, w.made, c.discard)
	} else {
		c.discard()
	}
}

// discard closes a connection that serves no job.
func (c connection) discard() {
	if c.link != nil {
		c.link.Close()
	}
	if c.hosted != nil {
		_ = c.hosted.Close() // it has no files of its own
	}
}
