package machine

import (
	"encoding/binary"
	"math"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// An entry of the raft log is a command in msgpack, unless the command lists ranks. Those are
// packed, since the ranks of a job mostly say the same. With n for a varint:
//
//	u8 0xC1, which msgpack never uses | u8 kind | n term | job
//	'C'  n earlier steps | n generation | n term | n end | list of usages | the refusal, if any, in msgpack
//	'G'  list of growths
//	'O'  n hosts, each: n length, name | list of arrivals | each one's worker | the rest of the Open, in msgpack
//
// A list is n items, and then a column for each field. A column has the differences between
// neighbours, as runs: n length | the difference, as a signed varint. Ranks and offsets rise
// evenly and the rest repeats, so a step takes a few runs for each data file.
const (
	packedEntry = 0xC1

	commitEntry = 'C'
	growEntry   = 'G'
	openEntry   = 'O'
)

// A row is the fields of one item of a list.
type row [4]int64

// Encode returns the command as it is in the log.
func (c *Command) Encode() []byte {
	begin := func(kind byte) []byte {
		return append(field.AppendNum(append(make([]byte, 0, 96), packedEntry, kind), c.Term), c.Job[:]...)
	}
	switch {
	case c.Commit != nil:
		return c.Commit.appendTo(begin(commitEntry))
	case c.Grow != nil:
		return appendList(begin(growEntry), c.Grow, func(g *Growth) row { return row{int64(g.Rank), int64(g.Seq), g.Cursor, g.Length} })
	case c.Open != nil:
		return c.Open.appendTo(begin(openEntry))
	}
	return wire.Encode(c)
}

// DecodeCommand is the inverse of Encode. It also takes the entries of a log of version 1, which are all in msgpack.
func DecodeCommand(entry []byte) (Command, error) {
	if len(entry) == 0 || entry[0] != packedEntry {
		var c Command
		err := wire.Decode(entry, &c)
		return c, err
	}
	d := field.Decoder{Rest: entry[1:]}
	kind := d.U8()
	c := Command{Term: uint64(d.Num(math.MaxInt))}
	copy(c.Job[:], d.Take(len(c.Job)))
	switch kind {
	case commitEntry:
		c.Commit = decodeCommit(&d)
	case growEntry:
		c.Grow = decodeList(&d, func(g *Growth, r row) { g.Rank, g.Seq, g.Cursor, g.Length = int(r[0]), uint64(r[1]), r[2], r[3] })
	case openEntry:
		c.Open = decodeOpen(&d)
	default:
		d.Fail("an entry of the unknown kind %q", kind)
	}
	return c, d.Finish()
}

func (c *Commit) appendTo(b []byte) []byte {
	b = field.AppendNum(field.AppendNum(b, c.Earlier), c.Journal.Generation)
	b = field.AppendNum(field.AppendNum(b, c.Journal.Term), c.Journal.End)
	b = appendList(b, c.Ranks, func(u *Usage) row { return row{int64(u.Rank), int64(u.Seq), u.Cursor, u.Used} })
	if c.Refusal != nil {
		b = append(b, wire.Encode(c.Refusal)...)
	}
	return b
}

func decodeCommit(d *field.Decoder) *Commit {
	c := &Commit{Earlier: d.Num(math.MaxInt32)}
	c.Journal.Generation, c.Journal.Term, c.Journal.End = d.Num32(), uint64(d.Num(math.MaxInt)), d.Offset()
	c.Ranks = decodeList(d, func(u *Usage, r row) { u.Rank, u.Seq, u.Cursor, u.Used = int(r[0]), uint64(r[1]), r[2], r[3] })
	if len(d.Rest) > 0 {
		c.Refusal = new(wire.Error)
		decodeRest(d, c.Refusal)
	}
	return c
}

func (o *Open) appendTo(b []byte) []byte {
	var names []byte
	hosts := map[string]int64{}
	for _, a := range o.Ranks {
		if _, seen := hosts[a.Host]; !seen {
			hosts[a.Host] = int64(len(hosts))
			names = append(field.AppendNum(names, len(a.Host)), a.Host...)
		}
	}
	b = append(field.AppendNum(b, len(hosts)), names...)
	b = appendList(b, o.Ranks, func(a *Arrival) row { return row{int64(a.Rank), int64(a.Seq), int64(a.Attempt), hosts[a.Host]} })
	for _, a := range o.Ranks {
		b = append(b, a.Worker[:]...)
	}
	rest := *o
	rest.Ranks = nil
	return append(b, wire.Encode(&rest)...)
}

func decodeOpen(d *field.Decoder) *Open {
	hosts := make([]string, d.Count(1))
	for i := range hosts {
		hosts[i] = string(d.Take(d.Count(1)))
	}
	ranks := decodeList(d, func(a *Arrival, r row) {
		if uint64(r[3]) >= uint64(len(hosts)) {
			d.Fail("rank %d is on host %d of %d", r[0], r[3], len(hosts))
			return
		}
		a.Rank, a.Seq, a.Attempt, a.Host = int(r[0]), uint64(r[1]), int(r[2]), hosts[r[3]]
	})
	for i := range ranks {
		copy(ranks[i].Worker[:], d.Take(len(uuid.Nil)))
	}
	o := new(Open)
	decodeRest(d, o)
	o.Ranks = ranks
	return o
}

// decodeRest decodes the msgpack that ends an entry.
func decodeRest(d *field.Decoder, v any) {
	if err := wire.Decode(d.Take(len(d.Rest)), v); err != nil {
		d.Fail("%v", err)
	}
}

func appendList[T any](b []byte, items []T, fields func(*T) row) []byte {
	b = field.AppendNum(b, len(items))
	for column := range len(row{}) {
		var last, difference int64
		run := 0
		for i := range items {
			value := fields(&items[i])[column]
			if run > 0 && value-last != difference {
				b, run = binary.AppendVarint(field.AppendNum(b, run), difference), 0
			}
			last, difference = value, value-last
			run++
		}
		if run > 0 {
			b = binary.AppendVarint(field.AppendNum(b, run), difference)
		}
	}
	return b
}

func decodeList[T any](d *field.Decoder, set func(*T, row)) []T {
	rows := make([]row, d.Num(launcher.MaxSize))
	for column := range len(row{}) {
		var value int64
		for i := 0; i < len(rows) && d.Err == nil; {
			run := d.Num(len(rows) - i)
			difference, n := binary.Varint(d.Rest)
			if n <= 0 {
				d.Fail("a number is cut short")
			}
			d.Take(n)
			for range run {
				value += difference
				rows[i][column] = value
				i++
			}
		}
	}
	items := make([]T, len(rows))
	for i, r := range rows {
		set(&items[i], r)
	}
	return items
}
