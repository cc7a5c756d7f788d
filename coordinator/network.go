package coordinator

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/sheaf/sheaf/internal/cluster/secret"
)

// A network is raft's transport between voters: TCP of its own, so that elections
// depend on no broker, and always TLS.
type network struct {
	*raft.NetworkTransport
	stream *stream
	log    *slog.Logger
	raft   atomic.Pointer[raft.Raft]
	hangUp context.CancelFunc
	down   sync.Map // the IDs of the voters that did not answer their last heartbeat

	lease      time.Duration // raft's, of a leader
	slack      atomic.Int64  // the time that large jobs add to that
	heartbeats sync.Map      // the raftHeartbeat on its way to each voter
}

func listenForVoters(config *Config, nonce string, logger hclog.Logger) (*network, error) {
	listener, err := net.Listen("tcp", config.Raft)
	if err != nil {
		return nil, err
	}
	s := &stream{tls: secret.TLS(config.Secret), address: streamAddress(nonce + "@" + advertise(config.Raft, listener.Addr()))}
	s.Listener = tls.NewListener(listener, s.configFor(nonce))
	n := &network{stream: s, log: config.Logger, lease: config.ElectionTimeout}
	s.ctx, n.hangUp = context.WithCancel(context.Background())
	n.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: s, Logger: logger, MaxPool: 3, Timeout: max(2*time.Second, 4*config.ElectionTimeout), MsgpackUseNewTimeFormat: true,
		// No pipelining: the library's deadlocks if a request is refused while two more
		// are on their way, as those of a leader that wakes up deposed are.
		MaxRPCsInFlight: 1,
	})
	return n, nil
}

// AppendEntries keeps trying to replicate for as long as that makes sense. Left to
// itself the library backs off for up to ten seconds, in which a voter that has
// come back is of no use to the quorum.
func (n *network) AppendEntries(id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	if request.PrevLogEntry == 0 && len(request.Entries) == 0 {
		return n.heartbeat(id, target, request, response)
	}
	for {
		err := n.NetworkTransport.AppendEntries(id, target, request, response)
		if err == nil || !n.stillWanted(id, request.Term) {
			return err
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-n.stream.ctx.Done():
			return err
		}
	}
}

func (n *network) stillWanted(id raft.ServerID, term uint64) bool {
	r := n.raft.Load()
	return r != nil && r.State() == raft.Leader && r.CurrentTerm() == term &&
		slices.ContainsFunc(r.GetConfiguration().Configuration().Servers, func(s raft.Server) bool { return s.ID == id })
}

func (n *network) note(id raft.ServerID, err error) {
	if err == nil {
		if _, was := n.down.LoadAndDelete(id); was {
			n.log.Info("voter is back", "voter", bare(id))
		}
	} else if _, was := n.down.Swap(id, true); !was && n.stream.ctx.Err() == nil {
		n.log.Info("voter is unreachable", "voter", bare(id), "error", err)
	}
}

// A stream makes the connections. The caller names the nonce that it expects as the
// TLS application protocol, so a new log at an old address cannot be taken for the old.
// It names the log's version too: a voter of another version would acknowledge entries
// that it cannot apply, and would later lead with a state that lacks them.
type stream struct {
	net.Listener
	address streamAddress
	tls     *tls.Config
	ctx     context.Context
}

type streamAddress string

func (streamAddress) Network() string  { return "tcp" }
func (a streamAddress) String() string { return string(a) }

func (s *stream) Addr() net.Addr { return s.address }

func (s *stream) configFor(nonce string) *tls.Config {
	config := s.tls.Clone()
	config.NextProtos = []string{fmt.Sprintf("sheaf-raft-%d/%s", logVersion, nonce)}
	return config
}

// Accept bounds the handshake, which the first read would wait for without end.
func (s *stream) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err == nil {
		go func() {
			ctx, cancel := context.WithTimeout(s.ctx, handshakeTimeout)
			defer cancel()
			_ = conn.(*tls.Conn).HandshakeContext(ctx) // a read gets the same error
		}()
	}
	return conn, err
}

func (s *stream) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	nonce, hostPort, _ := strings.Cut(string(address), "@")
	conn, err := (&tls.Dialer{Config: s.configFor(nonce)}).DialContext(ctx, "tcp", hostPort)
	// Package tls has no exported type for an alert from the peer.
	if err != nil && strings.Contains(err.Error(), "no application protocol") {
		err = fmt.Errorf("it runs another release of Sheaf, or has lost its log: %w", err)
	}
	return conn, err
}
