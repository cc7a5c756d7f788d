package transport

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// An inProcess joins a voter to the rank that hosts it, as both the [Listener] and the
// [Conn]. Through NATS, each of their messages would be encoded and pass five goroutines,
// which takes longer than a small step.
type inProcess struct {
	bus     *Bus
	serve   func(*wire.Request)
	client  atomic.Pointer[uuid.UUID]
	replies chan wire.Reply
	closed  chan struct{}
	close   func()

	// These belong to the goroutine that polls.
	held     *wire.Request
	awaiting bool
}

// undialed has, by their secrets, the voters in this process that have no direct client yet.
var undialed sync.Map

// InProcessListener returns a listener for one client in this process.
func (b *Bus) InProcessListener() Listener {
	p := &inProcess{bus: b, replies: make(chan wire.Reply, 16), closed: make(chan struct{})}
	p.close = sync.OnceFunc(func() { close(p.closed) })
	return p
}

// DialInProcess returns the connection to a voter in this process, or nil if there is no
// such voter or another client has the connection.
func (b *Bus) DialInProcess(client uuid.UUID) Conn {
	found, ok := undialed.LoadAndDelete(b.secret)
	if !ok {
		return nil
	}
	p := found.(*inProcess)
	p.client.Store(&client)
	return p
}

func (p *inProcess) Listen(serve func(*wire.Request)) error {
	p.serve = serve
	undialed.Store(p.bus.secret, p)
	return nil
}

// Reply drops the reply if the client is far behind, since the voter must not wait.
func (p *inProcess) Reply(client uuid.UUID, reply *wire.Reply) bool {
	if own := p.client.Load(); own == nil || *own != client {
		return false
	}
	select {
	case p.replies <- *reply:
	default:
	}
	return true
}

// Receive delivers from a goroutine, since the voter may reply while the client is still in Send.
func (p *inProcess) Receive(deliver func(wire.Reply), _ func()) error {
	go func() {
		for {
			select {
			case reply := <-p.replies:
				deliver(reply)
			case <-p.closed:
				return
			}
		}
	}()
	return nil
}

// Post holds the request back until the other ranks' are there too. Each time that the voter's
// goroutine is woken, Go also wakes an idle thread, which takes a core from a rank.
func (p *inProcess) Post(request *wire.Request) { p.held = cloneRequest(request) }

// Poll reports whether another rank has yet to send its page.
func (p *inProcess) Poll() bool {
	p.awaiting = p.bus.unix != nil && p.bus.unix.poll()
	return p.awaiting
}

// EndPolling serves all the pages. The caller then blocks, and Go runs the commit on the thread that it leaves.
func (p *inProcess) EndPolling() {
	if p.bus.unix != nil {
		p.bus.unix.collect(!p.awaiting)
	}
	p.serve(p.held)
	p.held = nil
}

func (p *inProcess) VoterExists() bool { return true }

func (p *inProcess) Close() {
	undialed.CompareAndDelete(p.bus.secret, p)
	p.close()
}

func (p *inProcess) Send(request *wire.Request) {
	if request.Page != nil && p.bus.unix != nil {
		p.bus.unix.collect(false)
	}
	p.serve(cloneRequest(request))
}

// cloneRequest copies whatever the client may change afterwards.
func cloneRequest(original *wire.Request) *wire.Request {
	request := *original
	if request.Join != nil {
		request.Join = new(*request.Join)
	}
	if request.Barrier != nil {
		request.Barrier = new(*request.Barrier)
		request.Barrier.Counts = slices.Clone(request.Barrier.Counts)
	}
	if request.Page != nil {
		request.Page = clonePage(*request.Page)
	}
	return &request
}

func clonePage(page wire.Page) *wire.Page {
	page.Data = slices.Clone(page.Data)
	if page.Commit != nil {
		page.Commit = new(*page.Commit)
		more := slices.Clone(page.Commit.More)
		for i := range more {
			more[i].Data = slices.Clone(more[i].Data)
		}
		page.Commit.More = more
	}
	return &page
}
