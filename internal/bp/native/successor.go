package native

import (
	"errors"
	"syscall"

	"github.com/sheaf/sheaf/bpindex"
)

// A job may destroy the files that an open index reads. An append overwrites the base. A
// job that closes deletes its journal or replaces the main file, and on a shared file
// system an open file is then lost. In these cases the index opens the output again. That
// later state, its successor, describes the same steps.

// retryInSuccessor handles a failure to read the index. It calls use with the successor,
// if that still has the given number of x's steps. Otherwise it returns the failure.
func (x *Index) retryInSuccessor(failure error, steps int, use func(later *Index) error) error {
	deleted := errors.Is(failure, syscall.ESTALE) || errors.Is(failure, syscall.ENOENT)
	reused := errors.Is(failure, bpindex.ErrDamaged) && !x.setup.Subfiles && x.base != nil
	if !deleted && !reused || x.path == "" {
		return failure
	}
	x.successorMu.Lock()
	defer x.successorMu.Unlock()
	if x.successor == nil {
		later, err := Open(x.fsys, x.path)
		if err != nil {
			return failure
		}
		unchanged := later.id == x.id && later.end == x.end
		if later.id.Output != x.id.Output || unchanged || reused && later.id.Generation <= x.base.id.Generation {
			_ = later.Close() // it was only read
			return failure
		}
		x.successor = later
	}
	if outdated := x.successor; outdated.successor != nil {
		x.successor, outdated.successor = outdated.successor, nil
		_ = outdated.Close() // it was only read
	}
	if steps > x.successor.Steps() || x.successor.Origin(steps-1) != x.Origin(steps-1) {
		return failure
	}
	return use(x.successor)
}

// Blocks returns a variable's blocks in a step, by rank and then in the order
// written. The caller must not change them.
func (x *Index) Blocks(s *bpindex.Summary, step int) ([]bpindex.Block, error) {
	blocks, err := x.blocks(s, step)
	if err == nil {
		return blocks, nil
	}
	err = x.retryInSuccessor(err, step+1, func(later *Index) (err error) {
		blocks, err = later.Blocks(later.Variable(s.Name), step)
		return err
	})
	return blocks, err
}

// ProcessGroups visits the process groups by step, until visit returns an error.
func (x *Index) ProcessGroups(visit func(bpindex.ProcessGroup) error) error {
	var stopped error
	visited := 0
	err := x.eachGroup(stepRange{0, x.baseSteps(), x.records}, func(step int, g bpindex.Group) error {
		file := -1
		if x.setup.Subfiles {
			file = int(g.File)
		}
		visited++
		stopped = visit(bpindex.ProcessGroup{Step: step, Rank: g.Rank, Group: x.setup.Group, File: file, Offset: g.Offset})
		return stopped
	})
	if err == nil || stopped != nil {
		return err
	}
	var rest []bpindex.ProcessGroup
	err = x.retryInSuccessor(err, x.Steps(), func(later *Index) error {
		return later.ProcessGroups(func(g bpindex.ProcessGroup) error {
			visited--
			if visited < 0 && g.Step < x.Steps() {
				rest = append(rest, g)
			}
			return nil
		})
	})
	for i := 0; err == nil && i < len(rest); i++ {
		err = visit(rest[i])
	}
	return err
}
