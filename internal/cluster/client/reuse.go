package client

import (
	"context"
	"errors"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// Rest tells the leader that the client has left its job, and stays connected, so that a
// [Rendezvous] can use the link for another. It closes a link that cannot serve so, and
// reports false.
func (l *Link) Rest() bool {
	l.mu.Lock()
	reusable := l.contact.HostedByRank0 && l.timing.Group == "" && l.stop == "" && l.alive.Err() == nil
	if reusable {
		l.member, l.timing.Warn = false, nil
		l.send(&wire.Request{Beat: &wire.Beat{Last: true}})
	}
	l.mu.Unlock()
	if !reusable {
		l.Close()
	}
	return reusable
}

// reuse returns the rested link, if that leads to the coordinator of a contact.
func (r *Rendezvous) reuse(contact Contact) *Link {
	l := r.Rested
	if l == nil || l.contact.Secret != contact.Secret || l.alive.Err() != nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.epoch, l.timing.Warn = contact.Epoch, r.Warn
	r.Rested = nil
	return l
}

// pause waits between two looks at the board. It spends that time asking the rested link's
// coordinator for the announcement, and returns a link as soon as it has that. This output may
// have another rank 0, so no answer means nothing.
func (r *Rendezvous) pause(ctx context.Context, length time.Duration) *Link {
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	if board, isOutput := r.Board.(*outputBoard); isOutput && r.Rested != nil {
		seek := &wire.Seek{Path: board.join.Path, Token: board.join.Token}
		var a Announcement
		if reply, err := r.Rested.Call(ctx, wire.Request{Seek: seek}); err == nil && wire.Decode([]byte(reply.Broadcast), &a) == nil {
			if l := r.reuse(a.Contact); l != nil {
				return l
			}
		}
	}
	<-ctx.Done()
	return nil
}

var errOutdated = errors.New("the address beside the output is that of an earlier job")

// Outdated closes a link whose Join has been answered with [wire.Outdated]. The next Connect
// passes over the announcement that led to it.
func (r *Rendezvous) Outdated(l *Link) {
	r.outdated = Contact{Secret: l.contact.Secret, Epoch: l.epoch}
	l.Close()
}
