package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/secret"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// handshakeTimeout is long because thousands of ranks arrive at once.
const handshakeTimeout = 30 * time.Second

// A broker is a voter's end of the transports. Its NATS server is its own, or the site's.
type broker struct {
	server  *server.Server
	conn    *nats.Conn
	bus     *transport.Bus
	address string
	// listeners has the fastest first. The last is nats, which reaches every client.
	listeners []transport.Listener
	nats      *transport.NATSListener
	outbox    outbox
	deaths    deaths
	sockets   sockets
	census    census
	probes    probes
	log       *slog.Logger
}

func startBroker(config *Config) (_ *broker, err error) {
	site := len(config.NATS) > 0
	b := &broker{bus: transport.New(config.Secret, site), log: config.Logger}
	b.sockets.byAddress, b.probes.byClient = map[string]syscall.RawConn{}, map[uuid.UUID]probe{}
	b.outbox.deliver, b.deaths.reported = b.deliver, map[uuid.UUID]time.Time{}
	if site {
		err = b.connect(config)
	} else {
		err = b.serve(config)
	}
	if err != nil {
		b.conn.Close()
		b.close()
		return nil, err
	}
	if config.Dir == "" { // only a lone voter is sure to be the leader for the clients near it
		b.listeners = []transport.Listener{b.bus.InProcessListener(), b.bus.UnixListener(b.conn.ConnectedServerId())}
	}
	b.nats = b.bus.NATSListener(b.conn, b.log)
	b.listeners = append(b.listeners, b.nats)
	return b, nil
}

func (b *broker) serve(config *Config) (err error) {
	host, port, _ := splitAddress(config.Listen)
	options := &server.Options{
		Host: host, Port: cmp.Or(port, server.RANDOM_PORT), Authorization: b.bus.Token(),
		AuthTimeout: handshakeTimeout.Seconds(), TLSTimeout: handshakeTimeout.Seconds(),
		NoSigs: true, NoLog: true, NoSystemAccount: true,
		// When many ranks connect, the first ping would come in the middle of the handshake, and fail it.
		DisableShortFirstPing: true,
		// The leader decides which clients are dead. The server would drop one that is only stopped.
		MaxPingsOut: math.MaxInt32, WriteDeadline: wire.MaxLease,
		// Only the limit on open files bounds the connections.
		MaxConn: math.MaxInt32, MaxPending: int64(transport.MaxPending),
	}
	if !transport.IsLoopback(config.Listen) {
		options.TLSConfig, options.TLSVerify = secret.TLS(config.Secret), true
		options.TLSConfig.GetConfigForClient = b.sockets.adopt
	}
	if b.server, err = server.NewServer(options); err != nil {
		return err
	}
	// Start returns once the listener is up, or has failed. ReadyForConnections
	// would sleep 25 ms between looks.
	b.server.Start()
	if b.server.Addr() == nil {
		return whyNotListen(config.Listen)
	}
	b.address = advertise(config.Listen, b.server.Addr())
	b.conn, err = nats.Connect("", nats.InProcessServer(b.server), nats.Token(b.bus.Token()), nats.Timeout(handshakeTimeout),
		nats.FlusherTimeout(0), nats.ErrorHandler(b.logError))
	return err
}

// whyNotListen repeats what the server tried, since the server does not report the cause.
func whyNotListen(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	// Whoever had the port has just given it up.
	return errors.Join(fmt.Errorf("cannot listen on %s: %w", address, syscall.EADDRINUSE), listener.Close())
}

func (b *broker) connect(config *Config) (err error) {
	b.address = strings.Join(config.NATS, ",")
	b.conn, err = b.bus.Connect(config.env, config.NATS,
		nats.Name("sheaf"), nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectJitter(50*time.Millisecond, 50*time.Millisecond),
		nats.PingInterval(250*time.Millisecond), nats.MaxPingsOutstanding(3),
		nats.ReconnectBufSize(-1), // a late reply is no use: the client has asked again
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				b.log.Warn("lost the NATS server", "error", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) { b.log.Info("reconnected to NATS", "server", conn.ConnectedAddr()) }))
	if err != nil {
		return fmt.Errorf("NATS at %s: %w", b.address, err)
	}
	b.conn.SetErrorHandler(b.logError)
	_, err = b.conn.Subscribe(b.bus.Bounces()+"*", b.hearBounce)
	return err
}

func (b *broker) logError(_ *nats.Conn, _ *nats.Subscription, err error) {
	b.log.Warn("trouble with NATS", "error", err)
}

// listen has receive called with the requests of each message, which all have the same version.
func (b *broker) listen(receive func([]*wire.Request)) error {
	for _, listener := range b.listeners {
		if err := listener.Listen(func(r *wire.Request) { receive(b.unpack(r)) }); err != nil {
			return err
		}
	}
	return nil
}

func (b *broker) dropped() uint64 {
	n := uint64(b.nats.Dropped())
	if b.server != nil {
		n += uint64(b.server.NumSlowConsumers())
	}
	return n
}

// send may lose a message, as the network may. The client then asks again.
func (b *broker) send(messages []machine.Message) {
	someDeferred := false
	for i := range messages {
		m := &messages[i]
		if m.Reply.Notice == "" && (m.Request.Beat == nil || m.Reply.Resend) {
			m.Reply.Seq = m.Request.Seq
		}
		someDeferred = someDeferred || isDeferred(m)
	}
	if someDeferred {
		b.outbox.post(messages)
	}
	for i := range messages {
		if m := &messages[i]; !isDeferred(m) {
			b.deliver(m.Request.From, &m.Reply)
		}
	}
}

// replyToAll sends the same reply to each request.
func (b *broker) replyToAll(reply wire.Reply, requests ...*wire.Request) {
	var out machine.Output
	for _, r := range requests {
		out.Reply(r, reply)
	}
	b.send(out.Messages)
}

func (b *broker) deliver(client uuid.UUID, reply *wire.Reply) {
	for _, listener := range b.listeners {
		if listener.Reply(client, reply) {
			return
		}
	}
}

func (b *broker) close() {
	b.outbox.flush()
	for _, listener := range b.listeners {
		listener.Close()
	}
	if b.server != nil {
		b.server.Shutdown()
	}
}
