package bpindex

import "fmt"

// Stage is [Journal.Merge] for fragments as they travel, and keeps the step for
// [Journal.AppendStaged]. The fragments must stay as they are until then. One that
// does not decode gives ErrDamaged. Once steps are alike it allocates nothing.
//
// It reports whether the next step may be staged too. That one waits if this step
// brings a new variable or one's index is getting large, since steps are checked
// against the index and not against each other.
func (j *Journal) Stage(fragments [][]byte, allowOverlap bool) (more bool, err error) {
	if len(j.mergers) == len(j.staged) {
		j.mergers = append(j.mergers, new(merger))
	}
	m := j.mergers[len(j.staged)]
	m.reset()
	for rank, data := range fragments {
		var fragment *Step
		if data != nil {
			fragment = &j.fragment
			if err := m.lists.decode(fragment, data); err != nil {
				return false, fmt.Errorf("rank %d's index of step %d: %w", rank, j.index.Steps()+len(j.staged), err)
			}
		}
		if err := m.add(rank, fragment); err != nil {
			return false, err
		}
	}
	routine, err := j.settle(m, allowOverlap)
	if err != nil {
		return false, err
	}
	j.staged, j.stagedSets = append(j.staged, &m.step), j.stagedSets+m.sets
	return routine && j.stagedSets < j.maxEntry/4, nil
}

// AppendStaged is [Journal.Append] for all staged steps, with one write and one
// sync. If it fails it has appended none. It returns what [Journal.Crowded] would.
func (j *Journal) AppendStaged() (crowded []string, err error) {
	steps := j.staged
	if j.staged, j.stagedSets = j.staged[:0], 0; len(steps) == 0 {
		return nil, nil
	}
	if err := j.append(stepRecord, steps...); err != nil {
		return nil, err
	}
	// The steps before the last were routine, and left every entry under half full.
	return j.Crowded(steps[len(steps)-1]), nil
}
