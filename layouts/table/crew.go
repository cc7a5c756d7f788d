package table

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"math"

	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/worker"
)

// A Crew is the goroutines, on all ranks, that share a source's first pass. Every rank
// runs the source, and must make the same calls of [Fold]. The zero value works alone.
type Crew struct {
	Options
	team *worker.Team // nil for a process that works alone
}

func (c *Crew) rankAndSize() (rank, size int) {
	if c.team == nil {
		return 0, 1
	}
	return c.team.Rank(), c.team.Size()
}

// A partialResult is the sum of the parts that one rank or goroutine has done.
type partialResult[A any] struct {
	Sum A
	// Failed is the first part that had an error, and Failure its text.
	Failed  int
	Failure string
	err     error
}

func (f *partialResult[A]) combine(other *partialResult[A], merge func(into, from *A)) {
	if other.Failed < f.Failed {
		f.Failed, f.Failure, f.err = other.Failed, other.Failure, other.err
	}
	if f.Failed == math.MaxInt {
		merge(&f.Sum, &other.Sum)
	}
}

// Fold reduces the parts 0 to parts-1 to one sum. Each goroutine starts from A's zero value and adds its
// parts, in rising order; then all sums are merged, in any order, into another zero value. Every rank gets
// the result, or the error of the lowest part that failed. Only A's exported fields pass between ranks, as
// in package gob, so unexported fields can hold buffers.
func Fold[A any](ctx context.Context, c *Crew, parts int, add func(sum *A, part int) error, merge func(into, from *A)) (A, error) {
	rank, size := c.rankAndSize()
	own := make([]partialResult[A], max(1, min(c.workers(), (parts+size-1)/size)))
	for i := range own {
		own[i].Failed = math.MaxInt
	}
	// Errors travel in the partial results, where they are compared with those of other ranks.
	_ = parallel.Ordered(ctx, (parts-rank+size-1)/size, len(own), func(worker, i int) error {
		f, part := &own[worker], rank+size*i
		if f.err = add(&f.Sum, part); f.err != nil {
			f.Failed, f.Failure = part, f.err.Error()
		}
		return f.err
	}, nil)
	all := &partialResult[A]{Failed: math.MaxInt}
	for i := range own {
		all.combine(&own[i], merge)
	}
	err := context.Cause(ctx)
	if err == nil && size > 1 {
		all, err = allreduce(ctx, c.team, all, merge)
	}
	if err != nil {
		return *new(A), err
	}
	return all.Sum, all.err
}

// allreduce merges the partial results of all ranks.
func allreduce[A any](ctx context.Context, team *worker.Team, own *partialResult[A], merge func(into, from *A)) (*partialResult[A], error) {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(own); err != nil {
		return nil, err
	}
	all, received := &partialResult[A]{Failed: math.MaxInt}, 0
	err := team.Allgather(ctx, encoded.Bytes(), func(rank int, data []byte) error {
		var other partialResult[A]
		if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&other); err != nil {
			return err
		}
		if rank == team.Rank() {
			other.err = own.err
		} else if other.Failed < math.MaxInt {
			other.err = errors.New(other.Failure)
		}
		all.combine(&other, merge)
		received++
		return nil
	})
	// A faster rank may already have ended the job over what was found, and that finding is the
	// better error to give. Any other failure shows at the next use of the team or the writer.
	if received == team.Size() {
		return all, nil
	}
	return nil, err
}
