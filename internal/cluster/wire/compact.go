package wire

import (
	"encoding/binary"
	"slices"

	"github.com/google/uuid"
)

// The messages of every step and heartbeat have a compact form, which needs no reflection.
// It begins with the one byte that msgpack never uses. Numbers are varints, and bytes follow
// their length.
//
//	request  0xc1, Version, From (16 bytes), Seq, Conn, flags, and then for each flag that is set:
//	  beat     Offer
//	  relay    Requests
//	  grow     Cursor, Length
//	  page     Offset, Rounds, Data
//	  commit   Cursor, Used, the number of further steps, and the Used and Data of each
//	reply    0xc1, Seq, Term, flags, Extent.Offset, Extent.Length, Steps, and Relayed if its flag is set
const compactMark = 0xc1

const (
	hasBeat = 1 << iota
	hasRelay
	hasGrow
	hasPage
	hasCommit
	isMember
	isAhead
	isResend
)

func flag(set bool, bit int64) int64 {
	if set {
		return bit
	}
	return 0
}

func appendInts(data []byte, values ...int64) []byte {
	for _, value := range values {
		data = binary.AppendVarint(data, value)
	}
	return data
}

func appendBytes(data, value []byte) []byte {
	return append(appendInts(data, int64(len(value))), value...)
}

func (r *Request) isCompact() bool {
	rest := *r
	rest.Version, rest.From, rest.Seq, rest.Conn, rest.Beat, rest.Grow, rest.Page = 0, uuid.Nil, 0, 0, nil, nil, nil
	rest.Relay = nil
	return rest == Request{} && (r.Relay == nil || len(r.Relay.Died) == 0) && (r.Page == nil || r.Page.Close == nil) &&
		(r.Beat == nil || *r.Beat == Beat{Member: r.Beat.Member, Offer: r.Beat.Offer})
}

func (r *Request) appendCompact(data []byte) []byte {
	var commit *Commit
	if r.Page != nil {
		commit = r.Page.Commit
		data = slices.Grow(data, r.Page.Size()+64)
	}
	flags := flag(r.Beat != nil, hasBeat) | flag(r.Relay != nil, hasRelay) | flag(r.Grow != nil, hasGrow) | flag(r.Page != nil, hasPage) | flag(commit != nil, hasCommit) |
		flag(r.Beat != nil && r.Beat.Member, isMember) | flag(commit != nil && commit.Ahead, isAhead)
	data = appendInts(append(slices.Grow(data, 32), compactMark), int64(r.Version))
	data = appendInts(append(data, r.From[:]...), int64(r.Seq), int64(r.Conn), flags)
	if r.Beat != nil {
		data = appendInts(data, int64(r.Beat.Offer))
	}
	if r.Relay != nil {
		data = appendBytes(data, r.Relay.Requests)
	}
	if r.Grow != nil {
		data = appendInts(data, r.Grow.Cursor, r.Grow.Length)
	}
	if r.Page != nil {
		data = appendBytes(appendInts(data, int64(r.Page.Offset), int64(r.Page.Rounds)), r.Page.Data)
	}
	if commit != nil {
		data = appendInts(data, commit.Cursor, commit.Used, int64(len(commit.More)))
		for _, offer := range commit.More {
			data = appendBytes(appendInts(data, offer.Used), offer.Data)
		}
	}
	return data
}

func (r *Request) decodeCompact(c *cursor) {
	*r = Request{Version: int(c.int()), From: c.id(), Seq: uint64(c.int()), Conn: uint64(c.int())}
	flags := c.int()
	if flags&hasBeat != 0 {
		r.Beat = &Beat{Member: flags&isMember != 0, Offer: int(c.int())}
	}
	if flags&hasRelay != 0 {
		r.Relay = &Relay{Requests: c.bytes()}
	}
	if flags&hasGrow != 0 {
		r.Grow = &Grow{Cursor: c.int(), Length: c.int()}
	}
	if flags&hasPage == 0 {
		return
	}
	r.Page = &Page{Offset: int(c.int()), Rounds: int(c.int()), Data: c.bytes()}
	if flags&hasCommit == 0 {
		return
	}
	commit := &Commit{Cursor: c.int(), Used: c.int(), Ahead: flags&isAhead != 0}
	for more := c.int(); more > 0 && !c.failed; more-- {
		commit.More = append(commit.More, Offer{Used: c.int(), Data: c.bytes()})
	}
	r.Page.Commit = commit
}

func (r *Reply) isCompact() bool {
	return !r.NotLeader && r.Err == nil && r.Joined == nil && r.Status == nil && r.Running == 0 && r.Ended == 0 &&
		len(r.Leader)+len(r.Notice)+len(r.Warnings)+len(r.Broadcast)+len(r.Sums)+len(r.Failures)+len(r.Silent) == 0
}

func (r *Reply) appendCompact(data []byte) []byte {
	data = append(slices.Grow(data, 32+len(r.Relayed)), compactMark)
	flags := flag(r.Resend, isResend) | flag(r.Relayed != nil, hasRelay)
	data = appendInts(data, int64(r.Seq), int64(r.Term), flags, r.Extent.Offset, r.Extent.Length, int64(r.Steps))
	if r.Relayed != nil {
		data = appendBytes(data, r.Relayed)
	}
	return data
}

func (r *Reply) decodeCompact(c *cursor) {
	*r = Reply{Seq: uint64(c.int()), Term: uint64(c.int())}
	flags := c.int()
	r.Resend, r.Extent, r.Steps = flags&isResend != 0, Extent{c.int(), c.int()}, int(c.int())
	if flags&hasRelay != 0 {
		r.Relayed = c.bytes()
	}
}

// A cursor reads the compact form. Once it has failed, it returns zeros.
type cursor struct {
	rest   []byte
	failed bool
	copies bool // the bytes that it returns
}

func (c *cursor) take(n int64) []byte {
	if n < 0 || n > int64(len(c.rest)) {
		c.rest, c.failed = nil, true
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) int() int64 {
	value, n := binary.Varint(c.rest)
	if n <= 0 {
		n = -1
	}
	c.take(int64(n))
	return value
}

func (c *cursor) bytes() []byte {
	value := c.take(c.int())
	if c.copies {
		return slices.Clone(value)
	}
	return value
}

func (c *cursor) id() (id uuid.UUID) {
	copy(id[:], c.take(int64(len(id))))
	return id
}
