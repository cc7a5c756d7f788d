package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// enlistTimeout lets the voters of a new cluster be started in any order.
const enlistTimeout = 30 * time.Second

// enlist asks the cluster to take this voter in.
func (c *Coordinator) enlist(ctx context.Context) error {
	contact := client.Contact{Addresses: c.config.Join, Secret: c.config.Secret, Env: c.config.env}
	request := wire.Request{Enlist: &wire.Enlist{ID: string(c.voter.self.ID), Address: string(c.voter.self.Address), Replace: c.config.Replace}}
	for began, tries := time.Now(), 0; ; tries++ {
		reply, err := client.Ask(ctx, contact, 2*time.Second, request)
		if err == nil {
			return c.voter.disk.markEnlisted()
		}
		if reply.Err != nil || errors.Is(err, transport.ErrDenied) || ctx.Err() != nil || time.Since(began) > enlistTimeout {
			return fmt.Errorf("cannot join the cluster: %w", err)
		}
		if tries == 0 {
			c.log.Warn("waiting for the cluster", "error", err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// admitVoter adds a voter to the cluster. If another is being added, or the lead is lost, the
// request gets no answer, and the newcomer asks again.
func (l *leader) admitVoter(r *wire.Request) {
	if !l.enlisting.TryLock() {
		return
	}
	defer l.enlisting.Unlock()
	newcomer := raft.Server{ID: raft.ServerID(r.Enlist.ID), Address: raft.ServerAddress(r.Enlist.Address)}
	members := l.voter.members()
	if err := l.vet(newcomer, r.Enlist.Replace, members); err != nil {
		l.broker.replyToAll(wire.Reply{Term: l.term, Err: wire.Pack(err)}, r)
		return
	}
	// Adding first never leaves the cluster with fewer live voters than it had.
	if l.voter.await(l.voter.raft.AddVoter(newcomer.ID, newcomer.Address, 0, 0)) != nil {
		return
	}
	l.log.Info("voter added", "voter", bare(newcomer.ID))
	for _, old := range members {
		if old.ID != newcomer.ID && (slices.Contains([]string{r.Enlist.Replace, bare(newcomer.ID)}, bare(old.ID)) || bare(old.Address) == bare(newcomer.Address)) {
			if l.voter.await(l.voter.raft.RemoveServer(old.ID, 0, 0)) != nil {
				return
			}
			l.log.Info("voter removed", "voter", bare(old.ID))
		}
	}
	l.broker.replyToAll(wire.Reply{Term: l.term}, r)
}

// vet refuses a newcomer that would cost the cluster its quorum.
func (l *leader) vet(newcomer raft.Server, replace string, members []raft.Server) error {
	if l.voter.network == nil {
		return errors.New("its coordinator keeps no log, and cannot have other voters")
	}
	if slices.Contains(members, newcomer) {
		return nil
	}
	if replace != "" && !slices.ContainsFunc(members, func(s raft.Server) bool { return bare(s.ID) == replace }) {
		return fmt.Errorf("it has no voter %s to replace: sheaf status lists their names", replace)
	}
	if transport.IsLoopback(bare(newcomer.Address)) != transport.IsLoopback(bare(l.voter.self.Address)) {
		return fmt.Errorf("voters at %s and %s: either all or none must be on loopback", bare(newcomer.Address), bare(l.voter.self.Address))
	}
	conn, err := l.voter.network.stream.Dial(newcomer.Address, time.Second)
	if err != nil {
		return fmt.Errorf("its leader cannot reach this voter at %s: %w", bare(newcomer.Address), err)
	}
	_ = conn.Close() // it was only a test
	return nil
}
