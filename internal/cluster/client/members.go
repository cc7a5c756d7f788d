package client

import (
	"crypto/subtle"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// maxSockets bounds the descriptors that a relay takes from its program. Further ranks start another relay.
const maxSockets = 256

// allSockets counts the sockets of all relays in this process, which may have one for each open output.
var allSockets atomic.Int64

// hasDescriptors reports whether the relays have taken less than half of the program's limit on open files.
func hasDescriptors() bool {
	var limit syscall.Rlimit
	return syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil && uint64(allSockets.Load()) < limit.Cur/2
}

// A member is a rank as its relay knows it.
type member struct {
	id   uuid.UUID
	send func(note)
	// conn is nil for a rank in the relay's own process.
	conn     *transport.LocalConn
	unshared []*trunk // those that it does not hold yet

	beat   []byte // its latest, until that is sent
	awaits uint64 // the number of its request, until that is answered
	polled bool   // it has not answered the last poll
	absent bool   // nor the one before, so nothing waits for it
	left   bool   // it has said goodbye
}

// accept serves the ranks of other processes. Once it ends, the next rank starts another relay.
func (r *relay) accept() {
	defer r.listener.Close()
	var open atomic.Int32
	for open.Load() < maxSockets && hasDescriptors() {
		conn, err := r.listener.Accept()
		if err != nil {
			return
		}
		open.Add(1)
		allSockets.Add(1)
		go func() {
			defer allSockets.Add(-1)
			defer open.Add(-1)
			r.serve(conn)
		}()
	}
}

func (r *relay) serve(conn *transport.LocalConn) {
	defer conn.Close()
	m := &member{send: sender(conn), conn: conn}
	receiveNotes(conn, func(n note) {
		if !r.post(func() { r.hear(m, n) }) {
			conn.Close()
		}
	})
	r.post(func() { r.detach(m) })
}

func (r *relay) hear(m *member, n note) {
	if r.members[m.id] == m {
		r.forward(m, n)
	} else if (n.kind != noteHello || !r.attach(m, n.data)) && m.conn != nil {
		m.conn.Close()
	}
}

// attach reports whether it has made a rank a member. It takes none that cannot hold the trunks.
func (r *relay) attach(m *member, hello []byte) bool {
	var g greeting
	if wire.Decode(hello, &g) != nil || subtle.ConstantTimeCompare([]byte(g.Token), []byte(r.token)) != 1 || r.members[g.Client] != nil {
		return false
	}
	for t := range r.trunks {
		if m.conn != nil && !m.conn.Share(t.Trunk) && !t.IsClosed() {
			return false
		}
	}
	m.id, r.members[g.Client] = g.Client, m
	r.crowd.Add(1)
	for t := range r.trunks {
		t.carried[m.id] = t.Carry(m.id)
	}
	delete(r.watched, m.id)
	if g.Former != uuid.Nil && !slices.Contains(r.died, g.Former) {
		r.watched[g.Former] = g.FormerProcess
	}
	m.send(note{kind: noteWelcome, data: wire.Encode(&greeting{Client: r.founder})})
	return true
}

// detach forgets a member. One that has not said goodbye has either died or gone to another
// relay, and only its process shows which.
func (r *relay) detach(m *member) {
	if r.members[m.id] != m {
		return
	}
	delete(r.members, m.id)
	r.crowd.Add(-1)
	for t := range r.trunks {
		t.carried[m.id]()
		delete(t.carried, m.id)
	}
	if m.conn != nil && !m.left {
		r.watched[m.id] = m.conn.Peer
	}
}

func (r *relay) servesOwnProcess() bool {
	for _, m := range r.members {
		if m.conn == nil {
			return true
		}
	}
	return false
}

// addTrunk shows all members to a further voter.
func (r *relay) addTrunk(t *trunk) {
	r.trunks[t] = true
	for _, m := range r.members {
		t.carried[m.id] = t.Carry(m.id)
		if m.conn != nil {
			m.unshared = append(m.unshared, t)
			r.share(m)
		}
	}
}

func (r *relay) share(m *member) {
	m.unshared = slices.DeleteFunc(m.unshared, func(t *trunk) bool { return !r.trunks[t] || m.conn.Share(t.Trunk) })
}

// poll asks the members for their beats, and looks for the dead among those that do not answer.
func (r *relay) poll() {
	r.polled = time.Now()
	for _, m := range r.members {
		r.share(m)
		switch m.absent = m.polled; {
		case !m.absent:
			m.polled = true
			m.send(note{kind: notePoll, flag: r.stalled.Load()})
		case m.conn != nil && m.conn.Peer.State() == process.Gone: // a forked child holds its socket open
			m.conn.Close()
			r.detach(m)
		}
	}
	for client, id := range r.watched {
		if id.State() == process.Gone {
			delete(r.watched, client)
			r.died = append(r.died[max(0, len(r.died)-maxSockets):], client)
		}
	}
}
