package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// wantsRelay reports whether the ranks of a host should share a relay. For a small job on a
// voter's own host, one would only add a hop.
func wantsRelay(env launcher.Env, contact Contact, ranks int) (bool, error) {
	choice := env[launcher.EnvRelay]
	switch {
	case choice != "" && choice != "0" && choice != "1":
		return false, fmt.Errorf("%s=%q is neither 0 nor 1", launcher.EnvRelay, choice)
	case choice == "0", ranks < 2, process.Self() == process.ID{}: // a relay needs Linux's /proc and abstract sockets
		return false, nil
	}
	return choice == "1" || ranks > transport.MaxUnixRanks || !slices.ContainsFunc(contact.Addresses, transport.IsOwnHost), nil
}

// relays has the relays of this process, by their addresses.
var relays = struct {
	sync.Mutex
	at map[string]*relay
}{at: map[string]*relay{}}

var errNoRelay = errors.New("no relay can be had")

// useRelay connects the link through the relay of its group, and starts that if there is none.
// former is the connection to a relay that has ended or fallen silent, if any. Any error but
// errNoRelay means that this rank became the relay, and could not reach the coordinator.
func (l *Link) useRelay(ctx context.Context, former *relayConn) error {
	g := greeting{Token: l.bus.Token(), Client: l.id}
	if former != nil && former.socket != nil {
		g.Former, g.FormerProcess = former.founder, former.socket.Peer
	}
	hello := note{kind: noteHello, data: wire.Encode(&g)}
	// A relay that is stopped keeps its address, so a group has several. Each is tried twice,
	// because its relay may be just starting or just ending.
	const addresses, mostRefusals = 16, 2
	for try, refusals := 0, 0; try < 2*addresses && refusals < mostRefusals && ctx.Err() == nil; try++ {
		address := l.relayAddress(try / 2)
		r, isNew, err := l.ownRelay(address)
		var c *relayConn
		if err == nil {
			c = l.callRelay(r)
		} else if errors.Is(err, syscall.EADDRINUSE) {
			c, err = l.dialRelay(address)
		}
		switch {
		case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, transport.ErrStranger):
			time.Sleep(time.Millisecond)
			continue
		case err != nil:
			return errNoRelay
		case c.socket != nil && c.socket.Peer == g.FormerProcess && !former.isClosed():
			c.Close()
			continue
		}
		c.send(hello)
		if isNew {
			if err := r.start(ctx, l.contact); err != nil {
				return err
			}
		}
		if c.awaitWelcome(ctx) {
			return l.use(c)
		}
		if c.isRunning() {
			refusals++
		}
		go c.Close()
	}
	return errNoRelay
}

// relayAddress is the same for the ranks of a group that see each other's processes, and have the same timing.
func (l *Link) relayAddress(number int) *net.UnixAddr {
	t := l.timing
	return l.bus.LocalAddress(fmt.Sprintln(wire.Version, process.Self().Scope, strings.Join(l.contact.Addresses, ","), t.Group, t.Ranks, t.Lease, t.Patience, number))
}

// ownRelay returns this process's relay at an address. The caller must start one that is new.
func (l *Link) ownRelay(address *net.UnixAddr) (r *relay, isNew bool, err error) {
	relays.Lock()
	defer relays.Unlock()
	if r := relays.at[address.Name]; r != nil {
		return r, false, nil
	}
	listener, err := transport.ListenLocal(address)
	if err != nil {
		return nil, false, err
	}
	relays.at[address.Name] = newRelay(l, address.Name, listener)
	return relays.at[address.Name], true, nil
}

// followRelay leaves a relay that has ended or is stopped, for another or else for a connection
// of the link's own.
func (l *Link) followRelay() {
	l.mu.Lock()
	lost := l.relayConn()
	if lost != nil && lost.isLost() {
		l.conn, l.former = nil, append(l.former, lost)
	} else {
		lost = nil
	}
	if l.contact.HostedByRank0 && l.conn == nil && len(l.former) > 0 && !slices.ContainsFunc(l.former, (*relayConn).holdsTrunk) {
		l.end(errRank0Gone)
	}
	l.mu.Unlock()
	if lost != nil && l.alive.Err() == nil && l.useRelay(l.alive, lost) != nil {
		l.startSpares()
	}
}

// relayConn returns the link's connection if that is through a relay. It is called with l.mu held.
func (l *Link) relayConn() *relayConn {
	c, _ := l.conn.(*relayConn)
	return c
}

// releaseFormer closes the connections to former relays. Until the leader has heard the rank
// by another way, their trunks are all that shows that it exists. It is called with l.mu held.
func (l *Link) releaseFormer() {
	for _, c := range l.former {
		go c.Close()
	}
	l.former = nil
}
