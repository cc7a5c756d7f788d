package bpindex

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/internal/spelling"
)

// maxEntry is the most bytes in a variable's index entry, whose length is a u32.
const maxEntry = math.MaxUint32

// A Merger merges the fragments of all ranks into steps, and checks those against a
// catalog of the earlier steps. It is not safe for concurrent use.
type Merger struct {
	// MaxEntry is the most bytes in a variable's index entry. Tests lower it.
	MaxEntry int64
	// ExactNames keeps a name from being taken for another spelling of it, as "/a" is of "a".
	ExactNames bool

	catalog    *Catalog
	attributes *AttributeHistory
	indexes    Indexes

	order    gridOrder
	overlaps overlapChecker
	stacked  []byte // the memory of stack

	pattern *pattern // of the last step, or nil
	// No pattern is made before the step patternDue, which is patternPause after the last mismatch.
	patternDue, patternPause int

	staged     []*EncodedStep
	stagedSets int64         // the bytes of index that the staged steps take
	buffers    []*mergedStep // one for each staged step, and then spare ones
	fragment   EncodedStep
	// stagedAttributes has the names that only staged steps have.
	stagedAttributes spelling.Map[bool]
	marked           markedArrays // of the earlier steps and the staged ones
}

// NewMerger returns a merger for the steps that follow those of c. The caller adds the
// merged steps to c, and their attributes to h.
func NewMerger(c *Catalog, h *AttributeHistory, group string) *Merger {
	return &Merger{MaxEntry: maxEntry, catalog: c, attributes: h, indexes: Indexes{group}, marked: storedMarkers(c, h.Attributes())}
}

// Catalog returns the catalog that the merger was made for.
func (mg *Merger) Catalog() *Catalog { return mg.catalog }

// Stage merges the encoded fragments of all ranks, listed by rank, into the next step, and
// keeps that for [Merger.TakeStaged]. A nil fragment is a rank that is missing from the
// step. The fragments must stay as they are until then. Once steps are alike it allocates nothing.
//
// It refuses a step, naming the variable and the ranks, for clashing types, shapes, fill
// values or attributes, for a block outside its array, for an index entry that would
// outgrow the format, for a marker of missing data that rounding has not kept, and, unless
// allowOverlap is set, for blocks that overlap. A fragment that does not decode gives ErrDamaged.
//
// It reports whether the next step may be staged too. Steps are checked against the
// catalog and not against each other, so the next must wait if this one brings a new
// variable, or if an index entry is getting large.
func (mg *Merger) Stage(fragments [][]byte, allowOverlap bool) (more bool, err error) {
	if len(mg.buffers) == len(mg.staged) {
		mg.buffers = append(mg.buffers, new(mergedStep))
	}
	m := mg.buffers[len(mg.staged)]
	routine := mg.stageLike(m, fragments, allowOverlap)
	if routine {
		err = mg.checkGroups(m)
	} else {
		routine, err = mg.stageAnew(m, fragments, allowOverlap)
	}
	if err = cmp.Or(err, m.attributes.clash); err != nil {
		return false, err
	}
	m.step.Attributes = m.attributes.merged
	if err := mg.checkMarkers(m, routine); err != nil {
		return false, err
	}
	mg.RespellAttributes(m.step.Attributes)
	mg.staged, mg.stagedSets = append(mg.staged, &m.step), mg.stagedSets+m.sets
	return routine && mg.stagedSets < mg.MaxEntry/4, nil
}

// stageAnew merges and checks a step that is not known to be like an earlier one, and reports whether it is routine.
func (mg *Merger) stageAnew(m *mergedStep, fragments [][]byte, allowOverlap bool) (routine bool, err error) {
	if err := mg.merge(m, fragments, nil); err != nil {
		return false, err
	}
	if err := mg.respell(m, fragments); err != nil {
		return false, err
	}
	if err := mg.checkGroups(m); err != nil {
		return false, err
	}
	if routine, err = mg.checkVariables(m, allowOverlap); routine {
		mg.learn(m, fragments, allowOverlap)
	}
	return routine, err
}

func (mg *Merger) nextStep() int { return mg.catalog.Steps() + len(mg.staged) }

// merge makes m the step of the fragments. A variable whose name is a key of stored is renamed to that key's value.
func (mg *Merger) merge(m *mergedStep, fragments [][]byte, stored map[string]string) error {
	m.reset()
	m.irregular = stored != nil
	for rank, data := range fragments {
		var fragment *EncodedStep
		if data != nil {
			fragment = &mg.fragment
			if err := fragment.Decode(data); err != nil {
				return fmt.Errorf("rank %d's index of step %d: %w", rank, mg.nextStep(), err)
			}
			for i := 0; stored != nil && i < len(fragment.Variables); i++ {
				v := &fragment.Variables[i]
				v.Name, v.header = cmp.Or(stored[v.Name], v.Name), nil
			}
		}
		if err := m.add(rank, fragment); err != nil {
			return err
		}
	}
	return nil
}

// TakeStaged returns the staged steps and forgets them. They are valid until the next Stage.
func (mg *Merger) TakeStaged() []*EncodedStep {
	steps := mg.staged
	mg.staged, mg.stagedSets, mg.stagedAttributes = mg.staged[:0], 0, spelling.Map[bool]{}
	return steps
}

// A firstRank is the lowest rank that has a variable, and the lowest that states its fill value.
type firstRank struct {
	rank, fillRank int
}

// A mergedStep is the step that fragments are merged into. Its memory is reused for later steps.
type mergedStep struct {
	step EncodedStep
	// positions has the place in step.Variables of each name in the fragments. It outlasts the
	// step, so an entry counts only if the variable in that place has the name.
	positions  map[string]int
	bareNames  map[string]bool // the memory of hasTwoSpellings
	firstRanks []firstRank     // by position
	attributes attributeMerger
	sets       int64    // the bytes of index that the step takes
	irregular  bool     // its variables have been stacked, or merged under other names, so it can have no pattern
	pattern    *pattern // the one whose variables it has, if any
}

func (m *mergedStep) reset() {
	if m.positions == nil {
		m.positions, m.bareNames = map[string]int{}, map[string]bool{}
	}
	if len(m.positions) > 2*len(m.step.Variables) {
		clear(m.positions)
	}
	s := &m.step
	s.Groups, s.Variables, s.Attributes, s.Missing = s.Groups[:0], s.Variables[:0], nil, nil
	m.firstRanks, m.attributes, m.sets, m.pattern = m.firstRanks[:0], attributeMerger{}, 0, nil
}

// add merges one rank's fragment. The step refers to the data that the fragment was decoded from.
func (m *mergedStep) add(rank int, fragment *EncodedStep) error {
	if fragment == nil {
		m.step.Missing = append(m.step.Missing, rank)
		return nil
	}
	m.step.Groups = append(m.step.Groups, fragment.Groups...)
	m.step.Missing = append(m.step.Missing, fragment.Missing...) // only the copy of a partial step has any
	m.attributes.add(rank, fragment.Attributes)
	for i := range fragment.Variables {
		if err := m.addVariable(rank, &fragment.Variables[i], i); err != nil {
			return fmt.Errorf("%s: %w", fragment.Variables[i].Name, err)
		}
	}
	return nil
}

// addVariable looks first at the position that v has in its own fragment: ranks
// mostly put their variables in one order.
func (m *mergedStep) addVariable(rank int, v *EncodedVariable, position int) error {
	all := m.step.Variables
	if position >= len(all) || all[position].Name != v.Name {
		position = m.place(v.Name)
	}
	if position == len(all) {
		m.begin(rank, v)
		return nil
	}
	merged, first := &all[position], &m.firstRanks[position]
	switch {
	case !merged.sameForm(&v.Definition):
		return fmt.Errorf("rank %d has a %v, rank %d has a %v", rank, v.Definition, first.rank, merged.Definition)
	case v.Kind == Joined && !slices.Equal(v.Shape[1:], merged.Shape[1:]):
		return fmt.Errorf("rank %d has rows of shape %v, rank %d has %v", rank, v.Shape[1:], first.rank, merged.Shape[1:])
	case v.Kind == Global && !slices.Equal(v.Shape, merged.Shape):
		return fmt.Errorf("rank %d has shape %v, rank %d has %v%s", rank, v.Shape, first.rank, merged.Shape, v.orderNote())
	case v.Fill != "" && merged.Fill == "":
		merged.Fill, first.fillRank = v.Fill, rank
	case v.Fill != "" && v.Fill != merged.Fill:
		return fmt.Errorf("rank %d has the fill value %v, rank %d has %v", rank, v.fill(), first.fillRank, merged.fill())
	}
	merged.blocks.extend(&v.blocks)
	return nil
}

// place returns the position of a name in the step, which is after the last variable if it is new.
func (m *mergedStep) place(name string) int {
	all := m.step.Variables
	position, listed := m.positions[name]
	if listed && (position == len(all) || position < len(all) && all[position].Name == name) {
		return position
	}
	m.positions[name] = len(all)
	return len(all)
}

// begin adds a variable that no lower rank has, in the memory of the one that had its place in an earlier step.
func (m *mergedStep) begin(rank int, v *EncodedVariable) {
	n := len(m.step.Variables)
	m.step.Variables, m.firstRanks = slices.Grow(m.step.Variables, 1)[:n+1], append(m.firstRanks, firstRank{rank, rank})
	merged := &m.step.Variables[n]
	merged.Definition, merged.Shape, merged.tallied, merged.sets = v.Definition, append(merged.Shape[:0], v.Shape...), 0, 0
	if len(v.Shape) == 0 {
		merged.Shape = nil
	}
	merged.blocks.reset()
	merged.blocks.extend(&v.blocks)
}

// MergeAttributes returns the attributes in the fragments of all ranks, each
// once. If ranks disagree on a value it has the lowest rank's, and says so.
func MergeAttributes(fragments []*Step) (merged []Attribute, err error) {
	var m attributeMerger
	for rank, fragment := range fragments {
		if fragment != nil {
			m.add(rank, fragment.Attributes)
		}
	}
	return m.merged, m.clash
}

type attributeMerger struct {
	merged    []Attribute
	ranks     []int // the lowest rank that has each
	positions map[string]int
	clash     error
	reports   markedArrays // of rounding
}

func (m *attributeMerger) add(rank int, attributes []Attribute) {
	for _, a := range attributes {
		if a.ReportsRounding() {
			m.reports.addReport(&a)
			continue
		}
		if m.positions == nil {
			m.positions = map[string]int{}
		}
		if i, seen := m.positions[a.Name]; !seen {
			m.positions[a.Name], m.merged, m.ranks = len(m.merged), append(m.merged, a), append(m.ranks, rank)
		} else if other := m.merged[i]; other.Covers(&a) {
			continue
		} else if a.Covers(&other) {
			m.merged[i], m.ranks[i] = a, rank
		} else if m.clash == nil && (a.Type != other.Type || !bytes.Equal(a.Data, other.Data)) {
			m.clash = fmt.Errorf("attribute %s: rank %d has %s, rank %d has %s", a.Name, rank, a.brief(), m.ranks[i], other.brief())
		}
	}
}

func (a Attribute) brief() string {
	text := fmt.Sprint(a.Value())
	if a.Type.Size() == 0 {
		text = fmt.Sprintf("%q", a.Value())
	}
	return fmt.Sprintf("the %s %.60s", a.Type, text)
}

func (d Definition) fill() any { return d.Type.Decode([]byte(d.Fill)) }

func (d Definition) orderNote() string {
	if d.ColumnMajor {
		return " (column-major, so axes are shown reversed)"
	}
	return ""
}

// Crowded returns the variables whose index entries a step has taken past half of what
// the format allows. The step must be the last that was added to the catalog.
func (mg *Merger) Crowded(step *EncodedStep) []string {
	var names []string
	for i := range step.Variables {
		v := &step.Variables[i]
		if now := mg.catalog.Lookup(v.Name, i).Total().Bytes; now > mg.MaxEntry/2 && now-v.sets <= mg.MaxEntry/2 {
			names = append(names, v.Name)
		}
	}
	return names
}
