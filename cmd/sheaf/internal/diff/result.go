package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
)

// A Result is all that a comparison found.
type Result struct {
	// Steps are the numbers of steps that were chosen in each output. They are compared in pairs, from the first.
	Steps [2]int
	// Variables has an entry for each that was compared, and Attributes for each that differs. Both are sorted by name.
	Variables, Attributes []*Entry
	// Unread has the reason for each chosen variable or attribute that an output cannot give.
	Unread []error
}

// Differs reports whether any difference was found.
func (r *Result) Differs() bool {
	return r.Steps[0] != r.Steps[1] || len(r.Attributes) > 0 || slices.ContainsFunc(r.Variables, (*Entry).Differs)
}

// An Entry is the outcome for one variable or attribute.
type Entry struct {
	Name string
	// Types are set if the outputs store it as different types of number, which is no difference in itself.
	Types []string
	// Mismatch is the first reason why values could not be paired, such as different shapes.
	Mismatch string
	// Compared counts pairs of values, and Different those beyond the tolerance. Both saturate.
	Compared, Different int64
	// First and Largest are among the latter. Of several equally large ones, Largest is the first.
	First, Largest *Difference

	mu sync.Mutex
}

// Differs reports whether any difference was found.
func (e *Entry) Differs() bool { return e.Mismatch != "" || e.Different > 0 }

// A Place is a pair of steps, and a block in them.
type Place struct {
	// Steps has the number in each output. It is AtClose for the last values of attributes.
	Steps [2]int
	// Block is that of a local array or of a scalar that several ranks wrote, and otherwise -1.
	Block int
}

// AtClose stands for the moment after the last step.
const AtClose = math.MaxInt

// String gives the place as in "step 3, block 1".
func (p Place) String() string {
	text := fmt.Sprint("step ", p.Steps[0])
	if p.Steps[0] == AtClose {
		text = "at the close"
	} else if p.Steps[0] != p.Steps[1] {
		text = fmt.Sprintf("steps %d and %d", p.Steps[0], p.Steps[1])
	}
	if p.Block >= 0 {
		text += fmt.Sprint(", block ", p.Block)
	}
	return text
}

// A Difference is one pair of values that do not agree.
type Difference struct {
	Place
	Index  []int
	Values [2]any
	// Distance is the absolute difference. It is infinite for strings, and if either value is not finite.
	Distance float64
}

func (d *Difference) precedes(other *Difference) bool {
	return cmp.Or(cmp.Compare(d.Steps[0], other.Steps[0]), cmp.Compare(d.Block, other.Block), slices.Compare(d.Index, other.Index)) < 0
}

// mismatch records a reason, unless there is an earlier one.
func (e *Entry) mismatch(format string, args ...any) {
	if e.Mismatch == "" {
		e.Mismatch = fmt.Sprintf(format, args...)
	}
}

// add merges the outcome of some values. The order of the calls does not matter.
func (e *Entry) add(compared, different int, first, largest *Difference) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.Compared += min(int64(compared), math.MaxInt64-e.Compared)
	e.Different += min(int64(different), math.MaxInt64-e.Different)
	if different == 0 {
		return
	}
	if e.First == nil || first.precedes(e.First) {
		e.First = first
	}
	if old := e.Largest; old == nil || largest.Distance > old.Distance || largest.Distance == old.Distance && largest.precedes(old) {
		e.Largest = largest
	}
}
