package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// connectFirst tries every address. It tries them all again while a voter may be only
// stopped, or slow, as it is when thousands of ranks arrive at once.
func (l *Link) connectFirst(ctx context.Context) error {
	if l.contact.Hosted {
		if conn := l.bus.DialInProcess(l.id); conn != nil {
			return l.use(conn)
		}
	}
	if l.timing.Group != "" {
		if err := l.useRelay(ctx, nil); !errors.Is(err, errNoRelay) {
			return err
		}
	}
	began := time.Now()
	for since := began; ; {
		var failures []error
		paused := false
		for _, address := range l.contact.Addresses {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			deadline := time.Now().Add(l.dialTimeout())
			err := l.connect(ctx, address)
			if err == nil {
				return nil
			}
			paused = paused || time.Since(deadline) > time.Second // only a stopped process overshoots so far
			failures = append(failures, fmt.Errorf("%s: %w", address, err))
		}
		denied := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, transport.ErrDenied) })
		if denied >= 0 {
			return fmt.Errorf("the coordinator at %w", failures[denied])
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		// A rendezvous retries by itself, and may then find another address for rank 0.
		if l.isPatient() && !l.contact.HostedByRank0 && time.Since(began) < l.timing.Patience && (paused || l.isStalled()) {
			since = time.Now()
			l.remind(time.Since(began))
		} else if !slices.ContainsFunc(failures, isOverloaded) || time.Since(since) > l.timing.Lease+l.queueTime() {
			return fmt.Errorf("cannot reach the coordinator at %s", strings.ReplaceAll(errors.Join(failures...).Error(), "\n", "; "))
		}
	}
}

func (l *Link) queueTime() time.Duration { return wire.QueueTime(l.timing.Ranks) }

// handshakeTime is queueTime for the connections that the job really has. A relay takes each
// host to have as many ranks as its own.
func (l *Link) handshakeTime() time.Duration {
	if l.serves == nil {
		return l.queueTime()
	}
	return wire.QueueTime(l.timing.Ranks / max(1, int(l.serves.crowd.Load())))
}

// isOverloaded reports a timeout, or the ping that a server sends in the middle of a slow
// handshake. The library has no error value for the second.
func isOverloaded(err error) bool {
	return isTimeout(err) || strings.Contains(err.Error(), "got 'PING'")
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}

// connect replaces the connection by one to address.
func (l *Link) connect(ctx context.Context, address string) error {
	hadSpare := l.switchTo(address)
	if hadSpare {
		return nil
	}
	conn, err := l.dialWith(ctx, l.dialer, address, l.dialTimeout())
	if isTimeout(err) {
		l.timeouts++
	}
	if err != nil {
		return err
	}
	return l.use(conn)
}

func (l *Link) dialWith(ctx context.Context, dialer *transport.Dialer, address string, timeout time.Duration) (transport.Conn, error) {
	conn, err := dialer.Dial(ctx, address, timeout)
	if err != nil || l.serves == nil {
		return conn, err
	}
	return &trunk{Trunk: transport.AsTrunk(conn), relay: l.serves, uplink: l.alive, carried: map[uuid.UUID]func(){}}, nil
}

// use makes conn the link's connection, and sends the pending request on it.
func (l *Link) use(conn transport.Conn) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.listen(conn); err != nil {
		go conn.Close()
		return err
	}
	l.conn = conn
	l.setSpare(l.address, nil)
	// A new link's first request is about to follow. An uplink has none, and a relay may have polled already.
	if l.pending == nil && (l.seq > 0 || l.serves != nil || l.relayConn() != nil) {
		l.sendBeat()
	}
	l.resend()
	return nil
}

func (l *Link) listen(conn transport.Conn) error {
	return conn.Receive(func(reply wire.Reply) { l.receive(conn, reply) }, func() { l.broken(conn) })
}

// dialTimeout is long for the only voter, since there is no other to try. With several
// voters it starts short, and grows with each round of timeouts.
func (l *Link) dialTimeout() time.Duration {
	voters := len(l.contact.Addresses)
	if voters == 1 {
		return l.timing.Lease
	}
	return min(l.timing.Lease, max(3*l.timing.Beat/2, 100*time.Millisecond, l.queueTime())*time.Duration(1+l.timeouts/voters))
}

var errRank0Gone = wire.Errorf(wire.Aborted, "rank 0, which hosts the coordinator, has gone")

func (l *Link) broken(conn transport.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != conn {
		return
	}
	l.conn = nil
	if l.contact.HostedByRank0 {
		l.end(errRank0Gone)
	}
	l.wake()
}

// nextAddress returns where to connect, or "" to stay.
func (l *Link) nextAddress() (address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.leaderless == 0 {
		l.timeouts = 0
	}
	address, l.redirect = l.redirect, ""
	if address != "" {
		return address
	}
	all := l.contact.Addresses
	// The fault may lie with the connection and not the voter. So the link reconnects even to
	// the only voter, after half a lease, unless that voter's host answers on this connection.
	unanswered := l.unanswered
	if joined := l.member || l.serves != nil && l.serves.joined.Load(); len(all) == 1 || !joined || !l.answered {
		unanswered -= int(l.handshakeTime() / l.timing.Beat) // reconnecting would only lengthen the voter's queue
	}
	silent := unanswered > maxUnanswered && (len(all) > 1 || time.Duration(unanswered)*l.timing.Beat > l.timing.Lease/2 && !l.isConnectionStalled())
	if l.alive.Err() != nil || l.conn != nil && (!silent || l.contact.HostedByRank0 || l.relayConn() != nil) {
		return ""
	}
	l.turn++
	if all[l.turn%len(all)] == l.address {
		l.turn++
	}
	return all[l.turn%len(all)]
}
