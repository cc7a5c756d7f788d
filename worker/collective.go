package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// maxMessage is the longest broadcast that the coordinator carries. It sends each rank a copy.
const maxMessage = 16 << 10

// Barrier waits for all ranks. If any of them passes a failure, all get an error: their own
// failure, or else that of the lowest rank that has one.
func (t *Team) Barrier(ctx context.Context, failure error) error {
	_, err := t.round(ctx, "", nil, failure)
	return err
}

// Broadcast is a Barrier that returns rank 0's message. A message of up to 16 KiB needs no
// right to write files.
func (t *Team) Broadcast(ctx context.Context, message string, failure error) (string, error) {
	message, _, err := t.Meet(ctx, message, nil, failure)
	return message, err
}

// Meet is a Broadcast and an allreduce in one round: it also returns the sums of the ranks'
// counts. It is what an export asks of its team.
func (t *Team) Meet(ctx context.Context, message string, counts []int64, failure error) (broadcast string, sums []int64, err error) {
	// A first count tells the other ranks whether the message follows in a file.
	short, inFile := message, int64(0)
	if t.Rank() != 0 {
		short = ""
	} else if len(message) > maxMessage {
		short, inFile = "", 1
	}
	reply, err := t.round(ctx, short, slices.Concat([]int64{inFile}, counts), failure)
	switch {
	case err != nil:
		return "", nil, err
	case len(reply.Sums) <= len(counts):
		return "", nil, errors.New("the coordinator's answer is not one to a barrier")
	case reply.Sums[0] == 0:
		return reply.Broadcast, reply.Sums[1:], nil
	}
	err = t.exchange(ctx, 1, []byte(message), func(_ int, data []byte) error {
		broadcast = string(data)
		return nil
	})
	return broadcast, reply.Sums[1:], err
}

// Allgather calls receive with the data of every rank, this one included, in the order of the
// ranks. It returns when all ranks have received everything.
func (t *Team) Allgather(ctx context.Context, data []byte, receive func(rank int, data []byte) error) error {
	return t.exchange(ctx, t.Size(), data, receive)
}

// exchange passes the data of the first so many ranks to all. Each goes through a new file, which is
// closed before a barrier and opened after it. Only then must a shared file system show one
// host what another has written.
func (t *Team) exchange(ctx context.Context, senders int, data []byte, receive func(rank int, data []byte) error) (err error) {
	if err := t.makeFolder(ctx); err != nil {
		return err
	}
	round := t.rounds
	pathOf := func(rank int) string { return fmt.Sprintf("%s/%d.%d", t.folder, round, rank) }
	if t.Rank() < senders {
		err = t.fsys.WriteNew(pathOf(t.Rank()), data, 0o666, false)
	}
	if err := t.Barrier(ctx, err); err != nil {
		return err
	}
	for rank := 0; rank < senders && err == nil; rank++ {
		if data, err = t.fsys.ReadFile(pathOf(rank)); err == nil {
			err = receive(rank, data)
		}
	}
	// Rank 0 must not leave, and remove the folder, while others still read.
	return t.Barrier(ctx, err)
}

// makeFolder gives the team an empty folder the first time that it needs one.
func (t *Team) makeFolder(ctx context.Context) (err error) {
	if t.hasFolder {
		return nil
	}
	t.hasFolder = true
	if t.Rank() == 0 {
		err = cmp.Or(t.fsys.RemoveAll(t.folder), t.fsys.Mkdir(t.folder))
	}
	return t.Barrier(ctx, err)
}

// round is one barrier at the coordinator.
func (t *Team) round(ctx context.Context, message string, counts []int64, failure error) (wire.Reply, error) {
	t.rounds++
	ctx, stop := t.watch(ctx)
	defer stop()
	arrival := &wire.Barrier{
		Topic: t.topic, Round: t.rounds, Token: t.place.Job, Output: t.output, Rank: t.Rank(), Size: t.Size(),
		Broadcast: message, Counts: counts, Failure: wire.Pack(failure), Lease: t.timeouts.Lease, Patience: t.timeouts.Patience,
	}
	if t.rounds == 1 {
		arrival.Timeout = t.timeouts.JoinTimeout
	}
	reply, err := t.link.Call(ctx, wire.Request{Barrier: arrival})
	t.failed = err != nil
	if t.failed && t.job != nil {
		err = cmp.Or(context.Cause(t.job), err) // the team's own link may know only that rank 0 has gone
	}
	// All ranks have found the address by now. One that goes on to another team on the same
	// path must not find it again.
	t.board.Withdraw()
	return reply, cmp.Or(failure, err)
}
