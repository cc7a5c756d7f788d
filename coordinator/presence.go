package coordinator

import (
	"crypto/tls"
	"maps"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/transport"
)

// A survey asks the kernel and the NATS server about clients, at one moment. It asks only once
// about a process or a connection that many share, since all ranks of a job may be quiet at once.
type survey struct {
	*broker
	states    map[process.ID]process.State
	connected map[uint64]bool
}

func (b *broker) survey() *survey {
	return &survey{b, map[process.ID]process.State{}, map[uint64]bool{}}
}

// presence does not wait.
func (s *survey) presence(c machine.Peer) machine.Presence {
	switch state := s.stateOf(c.Process); {
	case c.Left, state == process.Gone, s.deaths.has(c.ID):
		return machine.Gone
	case state == process.Stopped, c.Conn == 0 && c.EndsWithConnection: // the latter hosts this voter
		return machine.Present
	case s.server == nil:
		return s.probe(c.ID)
	}
	// A client's inbox has a subscription on each of its own connections, or on those of its relay.
	inbox := s.bus.Inbox(c.ID)
	switch subscribed := s.server.GlobalAccount().SubscriptionInterest(inbox); {
	case !subscribed && c.EndsWithConnection: // it keeps one connection until it has another
		return machine.Gone
	case subscribed && (s.isConnected(c.Conn) || slices.ContainsFunc(s.subscribersOf(inbox), s.isConnected)):
		return machine.Present
	}
	return machine.Unreachable
}

func (s *survey) stateOf(id process.ID) process.State {
	state := s.states[id]
	if state == process.Unknown { // which for a process on another host costs nothing to find
		state = id.State()
		if state != process.Unknown {
			s.states[id] = state
		}
	}
	return state
}

// isConnected reports whether the voter's own server has a connection with that number, whose host answers.
func (s *survey) isConnected(number uint64) bool {
	connected, known := s.connected[number]
	if known {
		return connected
	}
	if conn := s.server.GetClient(number); conn != nil {
		address := conn.RemoteAddress()
		connected = address != nil && s.sockets.hostAnswers(address)
	}
	s.connected[number] = connected
	return connected
}

// A census has the numbers of the connections to the voter's own server, by their subscriptions. It
// finds those on which the leader has heard nothing: a spare one, or one whose messages are
// still in the leader's queue.
type census struct {
	mu        sync.Mutex
	bySubject map[string][]uint64
	taken     time.Time
}

func (b *broker) subscribersOf(subject string) []uint64 {
	c := &b.census
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.taken) >= probeInterval {
		list, _ := b.server.Connz(&server.ConnzOptions{Limit: math.MaxInt32, Subscriptions: true}) // only bad options fail
		c.bySubject, c.taken = map[string][]uint64{}, time.Now()
		for _, conn := range list.Conns {
			for _, subject := range conn.Subs {
				c.bySubject[subject] = append(c.bySubject[subject], conn.Cid)
			}
		}
	}
	return c.bySubject[subject]
}

// sockets are the connections of the voter's own NATS server that may be from other hosts.
// The server does not expose them, but they all use TLS, so a handshake callback collects them.
type sockets struct {
	mu        sync.Mutex
	byAddress map[string]syscall.RawConn
	sweepAt   int // the number at which the closed ones are dropped
}

// adopt is a [tls.Config.GetConfigForClient] that changes nothing of the configuration.
func (s *sockets) adopt(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	conn, isTCP := hello.Conn.(*net.TCPConn)
	if !isTCP {
		return nil, nil
	}
	raw := transport.KeepAlive(conn)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byAddress) >= s.sweepAt {
		maps.DeleteFunc(s.byAddress, func(_ string, raw syscall.RawConn) bool { return raw.Control(func(uintptr) {}) != nil })
		s.sweepAt = 2*len(s.byAddress) + 64
	}
	s.byAddress[conn.RemoteAddr().String()] = raw
	return nil, nil
}

// hostAnswers is true for a connection without TLS, which is on loopback.
func (s *sockets) hostAnswers(address net.Addr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	raw := s.byAddress[address.String()]
	return raw == nil || transport.HostAnswers(raw)
}

// probes are empty messages to silent clients of a site's NATS servers, which bounce those
// that nobody subscribes to. A server drops a client that dies at once, and one that is
// stopped or on a dead host when its pings have gone unanswered.
type probes struct {
	mu       sync.Mutex
	byClient map[uuid.UUID]probe
	swept    time.Time
}

type probe struct{ sent, bounced time.Time }

const probeInterval = time.Second

func (b *broker) probe(id uuid.UUID) machine.Presence {
	b.probes.mu.Lock()
	defer b.probes.mu.Unlock()
	all, now := &b.probes, time.Now()
	if now.Sub(all.swept) > forgetAfter {
		maps.DeleteFunc(all.byClient, func(_ uuid.UUID, p probe) bool { return now.Sub(p.sent) > forgetAfter })
		all.swept = now
	}
	p := all.byClient[id]
	// The last probe that has had time to bounce is the one that counts.
	bounced := p.sent.Sub(p.bounced) < 2*probeInterval
	if now.Sub(p.sent) >= probeInterval {
		p.sent = now
		all.byClient[id] = p
		_ = b.conn.PublishRequest(b.bus.Inbox(id), b.bus.Bounces()+id.String(), nil) // another follows
	}
	if bounced {
		return machine.Unreachable
	}
	return machine.Subscribed
}

func (b *broker) hearBounce(m *nats.Msg) {
	id, err := uuid.Parse(strings.TrimPrefix(m.Subject, b.bus.Bounces()))
	b.probes.mu.Lock()
	defer b.probes.mu.Unlock()
	if p, asked := b.probes.byClient[id]; err == nil && asked {
		p.bounced = time.Now()
		b.probes.byClient[id] = p
	}
}
