// Package collective opens an output over a program's own communicator, with allreduces alone.
package collective

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"slices"

	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Communicator is the program's own tie between its ranks. Package worker documents it.
type Communicator struct {
	Rank, Size  int
	AllreduceOr func(ctx context.Context, data []byte) error
}

// Check reports a communicator that cannot be used.
func (c Communicator) Check() error {
	if c.AllreduceOr == nil {
		return errors.New("the communicator has no function for its allreduce")
	}
	return launcher.Place{Rank: c.Rank, Size: c.Size}.Check()
}

// An Exchange is what ranks tell each other through a communicator to open one output.
//
// Each of its methods begins with a round, which is an allreduce of
//
//	| flags (1 byte) | payload (64 bytes) |
//
// All rounds are alike, so a rank that has failed calls Agree in place of whichever method the
// others call next. That round is the last, and gives every rank an error.
type Exchange struct {
	Communicator
	over bool
}

// The shape of a round, which libsheaf's C part knows too.
const (
	RoundBytes = 1 + 4*hashBytes
	hashBytes  = 16

	// flagFailed comes from a rank that goes on to say why it has failed.
	flagFailed = 1
	// FlagUnable comes from a rank that can do no more than this round.
	FlagUnable = 2
)

// NewExchange returns nil if there are no other ranks, or no way to reach them.
func NewExchange(c Communicator) *Exchange {
	if c.Size == 1 || c.Check() != nil {
		return nil
	}
	return &Exchange{Communicator: c}
}

// Agree returns this rank's failure, or else that of the lowest rank that has one. On a nil
// Exchange, or one that has returned an error, it only returns the failure.
func (x *Exchange) Agree(ctx context.Context, failure error) error {
	if x == nil || x.over {
		return failure
	}
	_, err := x.round(ctx, nil, failure)
	return err
}

// Survey checks that all ranks are about to do the same to one path, and reports whether they
// are on several hosts.
func (x *Exchange) Survey(ctx context.Context, verb, path string) (spread bool, err error) {
	// Containers share a kernel and may share a name, and two machines may share a name too.
	name, _ := os.Hostname()
	network, _ := os.Readlink("/proc/self/ns/net")
	host := fmt.Sprint(name, " ", network, " ", process.Self().Scope)
	votes, err := x.round(ctx, slices.Concat(vote(verb+" "+path), vote(host)), nil)
	if err != nil {
		return false, err
	}
	if !isUnanimous(votes[:2*hashBytes]) {
		x.over = true
		return false, fmt.Errorf("the communicator's ranks differ in what they open: rank %d would %s %s", x.Rank, verb, path)
	}
	return !isUnanimous(votes[2*hashBytes:]), nil
}

// vote returns a hash and its complement. After an OR they share a bit only if votes differed.
func vote(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	for i := range hashBytes {
		sum[hashBytes+i] = ^sum[i]
	}
	return sum[:]
}

func isUnanimous(votes []byte) bool {
	for i := range hashBytes {
		if votes[i]&votes[hashBytes+i] != 0 {
			return false
		}
	}
	return true
}

// Any reports whether a condition holds on any rank.
func (x *Exchange) Any(ctx context.Context, holds bool) (bool, error) {
	sum, err := x.round(ctx, field.AppendBool(nil, holds), nil)
	return sum[0] != 0, err
}

// Broadcast returns rank 0's message, which is not empty.
func (x *Exchange) Broadcast(ctx context.Context, message []byte) ([]byte, error) {
	if x.Rank != 0 {
		message = nil
	}
	length, err := x.round(ctx, lengthOf(message), nil)
	if err != nil {
		return nil, err
	}
	return x.deliver(ctx, length, message)
}

func lengthOf(message []byte) []byte {
	return binary.LittleEndian.AppendUint64(nil, uint64(len(message)))
}

const maxMessage = 64 << 20

// deliver gives all ranks the message that only one has, once they know its length.
func (x *Exchange) deliver(ctx context.Context, length, message []byte) ([]byte, error) {
	n := binary.LittleEndian.Uint64(length)
	if n == 0 || n > maxMessage {
		x.over = true
		return nil, errGarbled
	}
	data := make([]byte, n)
	copy(data, message)
	return data, x.allreduce(ctx, data)
}

var errGarbled = errors.New("the communicator's allreduce did not give the bitwise OR of what all ranks passed to it")

// round returns the OR of the ranks' payloads.
func (x *Exchange) round(ctx context.Context, payload []byte, failure error) ([]byte, error) {
	data := make([]byte, RoundBytes)
	copy(data[1:], payload)
	if failure != nil {
		data[0] = flagFailed
	}
	err := x.allreduce(ctx, data)
	switch {
	case err != nil:
	case data[0]&FlagUnable != 0:
		err = fmt.Errorf("another rank cannot use Sheaf, and its own error says why%.0w", wire.Aborted)
	case data[0] != 0:
		err = x.shareFailure(ctx, failure)
	}
	if failure != nil {
		err = failure
	}
	x.over = err != nil
	return data[1:], err
}

// shareFailure returns the failure of the lowest rank that has one.
func (x *Exchange) shareFailure(ctx context.Context, own error) error {
	failed := make([]byte, (x.Size+7)/8)
	if own != nil {
		failed[x.Rank/8] = 1 << (x.Rank % 8)
	}
	if err := x.allreduce(ctx, failed); err != nil {
		return err
	}
	at := slices.IndexFunc(failed, func(b byte) bool { return b != 0 })
	if at < 0 {
		return errGarbled
	}
	rank := 8*at + bits.TrailingZeros8(failed[at])
	var message []byte
	if rank == x.Rank {
		message = wire.Encode(wire.Pack(own))
	}
	length := lengthOf(message)
	if err := x.allreduce(ctx, length); err != nil {
		return err
	}
	message, err := x.deliver(ctx, length, message)
	if err != nil {
		return err
	}
	var cause wire.Error
	if wire.Decode(message, &cause) != nil {
		return errGarbled
	}
	// It is not a wire.Error, which would be taken for news from the coordinator.
	kinds := cause.Unwrap()
	if len(kinds) == 0 {
		kinds = []error{wire.Aborted}
	}
	return fmt.Errorf("rank %d failed: %s%.0w", rank, cause.Text, errors.Join(kinds...))
}

func (x *Exchange) allreduce(ctx context.Context, data []byte) error {
	if err := x.AllreduceOr(ctx, data); err != nil {
		x.over = true
		return fmt.Errorf("the communicator failed: %w", err)
	}
	return nil
}
