package bpindex

import (
	"slices"

	"github.com/sheaf/sheaf/internal/spelling"
)

// A name keeps the spelling with which it first came into the output. A later "/a" is therefore
// stored as "a" if the output has only that, and ranks that spell a new name differently get the
// lowest rank's spelling. The exception is a step that uses both on purpose: then they are two names.

// respell gives the variables of a merged step the spellings under which they are stored.
func (mg *Merger) respell(m *mergedStep, fragments [][]byte) error {
	if mg.ExactNames || mg.knowsAll(m.step.Variables) {
		return nil
	}
	if m.hasTwoSpellings() {
		return mg.merge(m, fragments, mg.respellings(m, fragments))
	}
	// A program that says "/a" to an output that has "a" comes here in every step, so this allocates nothing.
	for i := range m.step.Variables {
		v := &m.step.Variables[i]
		if known, ok := mg.catalog.byName.Find(v.Name); ok {
			v.Name = known.Name
		}
	}
	return nil
}

// knowsAll reports whether the catalog has exactly the names of a step's variables.
func (mg *Merger) knowsAll(variables []EncodedVariable) bool {
	for i := range variables {
		if mg.catalog.Lookup(variables[i].Name, i) == nil {
			return false
		}
	}
	return true
}

// hasTwoSpellings reports whether the names of two variables are spellings of each other.
func (m *mergedStep) hasTwoSpellings() bool {
	clear(m.bareNames)
	for i := range m.step.Variables {
		m.bareNames[spelling.Bare(m.step.Variables[i].Name)] = true
	}
	return len(m.bareNames) < len(m.step.Variables)
}

// respellings maps the names in a merged step to those under which they are stored. It leaves
// out the names whose spellings are different variables.
func (mg *Merger) respellings(m *mergedStep, fragments [][]byte) map[string]string {
	var inStep spelling.Map[bool]
	for i := range m.step.Variables {
		inStep.Set(m.step.Variables[i].Name, true)
	}
	stored, distinct := map[string]string{}, distinguished(fragments)
	for i := range m.step.Variables {
		name := m.step.Variables[i].Name
		switch known := mg.catalog.Spellings(name); {
		case len(known) > 1 || distinct[spelling.Bare(name)]:
		case len(known) == 1:
			stored[name] = known[0]
		default:
			stored[name] = slices.MinFunc(inStep.Spellings(name), func(a, b string) int { return m.positions[a] - m.positions[b] })
		}
	}
	return stored
}

// distinguished returns the bare names of which one rank's fragment has several spellings.
func distinguished(fragments [][]byte) map[string]bool {
	several := map[string]bool{}
	var fragment EncodedStep
	for _, data := range fragments {
		if fragment.Decode(data) != nil {
			continue // its rank is missing
		}
		seen := map[string]bool{}
		for i := range fragment.Variables {
			bare := spelling.Bare(fragment.Variables[i].Name)
			several[bare] = several[bare] || seen[bare]
			seen[bare] = true
		}
	}
	return several
}

// RespellAttributes gives the merged attributes of a step, or of a close, the spellings that they
// have in the output and in the staged steps.
func (mg *Merger) RespellAttributes(attributes []Attribute) {
	if mg.ExactNames {
		return
	}
	var inStep spelling.Map[bool] // filled when the first new name is met
	var added []string
	for i := range attributes {
		a := &attributes[i]
		_, stored := mg.attributes.timelines.Exact(a.Name)
		if _, staged := mg.stagedAttributes.Exact(a.Name); stored || staged {
			continue
		}
		if inStep.Len() == 0 {
			for j := range attributes {
				inStep.Set(attributes[j].Name, true)
			}
		}
		known := append(mg.attributes.AttributeSpellings(a.Name), mg.stagedAttributes.Spellings(a.Name)...)
		if len(known) == 1 && len(inStep.Spellings(a.Name)) == 1 {
			a.Name = known[0]
		} else {
			added = append(added, a.Name)
		}
	}
	for _, name := range added {
		mg.stagedAttributes.Set(name, true)
	}
}
