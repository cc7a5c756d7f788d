package client

import (
	"encoding/binary"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A note is a message between a rank and its relay. In a Unix socket it is a frame:
//
//	kind (1 byte), flag (1), seq (8), sent (8), data
type note struct {
	kind noteKind
	// flag says of a request that the rank is in a job, and of a poll that a voter is stalled.
	flag bool
	// seq is the number of the request that the rank now waits for, and sent is the host's time in nanoseconds.
	seq  uint64
	sent int64
	data []byte
}

type noteKind byte

const (
	// A rank sends these. All but the first have an encoded request.
	noteHello      noteKind = iota // with a greeting
	noteBeat                       // waits for the other ranks' beats
	noteCollective                 // cannot be answered before all ranks have sent one, and so waits for those
	noteUrgent                     // waits only briefly
	noteLast                       // the rank is leaving

	// A relay sends these.
	noteWelcome // with a greeting
	noteReply
	notePoll // asks for a beat
	noteEnd  // with the error that has ended the relay's link
)

const noteHead = 18

// A greeting names its sender.
type greeting struct {
	Token  string
	Client uuid.UUID
	// Former is the rank that relayed for the sender until now, and FormerProcess is where it ran.
	Former        uuid.UUID
	FormerProcess process.ID
}

// kindOf returns how a request waits in the relay, in a job of so many ranks.
func kindOf(r *wire.Request, ranks int) noteKind {
	switch {
	case r.Beat != nil && r.Beat.Last:
		return noteLast
	case r.Beat != nil && r.Beat.Offer == 0 && r.Beat.Stop == "":
		return noteBeat
	case r.Page != nil && r.Page.Size() > wire.Unasked(ranks): // it has a turn, for which other hosts wait
		return noteUrgent
	case r.Barrier != nil, r.Page != nil && (r.Page.Commit != nil || r.Page.Close != nil):
		return noteCollective
	}
	return noteUrgent
}

// sender returns the function that sends notes through a socket.
func sender(conn *transport.LocalConn) func(note) {
	return func(n note) {
		head := [noteHead]byte{byte(n.kind)}
		if n.flag {
			head[1] = 1
		}
		binary.LittleEndian.PutUint64(head[2:], n.seq)
		binary.LittleEndian.PutUint64(head[10:], uint64(n.sent))
		conn.Send(head[:], n.data)
	}
}

// receiveNotes passes on the notes that come through a socket, until it closes.
func receiveNotes(conn *transport.LocalConn, deliver func(note)) {
	conn.Receive(func(frame []byte) {
		if len(frame) >= noteHead {
			seq, sent := binary.LittleEndian.Uint64(frame[2:]), binary.LittleEndian.Uint64(frame[10:])
			deliver(note{kind: noteKind(frame[0]), flag: frame[1] != 0, seq: seq, sent: int64(sent), data: frame[noteHead:]})
		}
	})
}
