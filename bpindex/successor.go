package bpindex

import (
	"errors"
	"syscall"
)

// The files that an index reads may be taken from it. An append reuses the space of the
// base, and a job deletes its journal or replaces the main file as it closes: on a shared
// file system an open file does not outlive that. The successor is then a later state of
// the output, which describes the same steps.

// lookAgain answers a failure to read the index. use gets the successor, if that has the
// first so many steps. If not, the failure stands.
func (x *Index) lookAgain(failure error, steps int, use func(later *Index) error) error {
	deleted := errors.Is(failure, syscall.ESTALE) || errors.Is(failure, syscall.ENOENT)
	reused := errors.Is(failure, ErrDamaged) && !x.setup.Subfiles && x.base != nil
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
func (x *Index) Blocks(s *Summary, step int) ([]Block, error) {
	blocks, err := x.blocks(s, step)
	if err == nil || x.foreign != nil {
		return blocks, err
	}
	err = x.lookAgain(err, step+1, func(later *Index) (err error) {
		blocks, err = later.Blocks(later.Variable(s.Name), step)
		return err
	})
	return blocks, err
}

// ProcessGroups visits the process groups by step, until visit returns an error.
func (x *Index) ProcessGroups(visit func(ProcessGroup) error) error {
	var stopped error
	visited := 0
	err := x.processGroups(func(g ProcessGroup) error {
		visited++
		stopped = visit(g)
		return stopped
	})
	if err == nil || stopped != nil {
		return err
	}
	var rest []ProcessGroup
	err = x.lookAgain(err, x.Steps(), func(later *Index) error {
		return later.ProcessGroups(func(g ProcessGroup) error {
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
