package bpindex

import (
	"slices"

	"github.com/sheaf/sheaf/internal/spelling"
)

// A name keeps the spelling with which it first came into the output. A later "/a" is therefore
// stored as "a" if the output has only that, and ranks that spell a new name differently get the
// lowest rank's spelling. The exception is a step that uses both on purpose: then they are two names.

// respellings returns, for the variables of a merged step that must be stored under another
// spelling, that spelling. It allocates nothing if the catalog has all of the names.
func (mg *Merger) respellings(m *mergedStep, fragments [][]byte) (stored map[string]string) {
	var inStep spelling.Map[bool] // filled when the first new name is met
	var distinct map[string]bool  // filled when the first name with several spellings is met
	for i := range m.step.Variables {
		name := m.step.Variables[i].Name
		if mg.ExactNames || mg.catalog.Lookup(name, i) != nil {
			continue
		}
		if inStep.Len() == 0 {
			for j := range m.step.Variables {
				inStep.Set(m.step.Variables[j].Name, true)
			}
		}
		used, known := inStep.Spellings(name), mg.catalog.Spellings(name)
		if len(used) > 1 && distinct == nil {
			distinct = distinguished(fragments)
		}
		if len(known) > 1 || distinct[spelling.Bare(name)] {
			continue
		}
		first := slices.MinFunc(used, func(a, b string) int { return m.positions[a] - m.positions[b] })
		if len(known) == 1 {
			first = known[0]
		}
		if first != name {
			if stored == nil {
				stored = map[string]string{}
			}
			stored[name] = first
		}
	}
	return stored
}

// distinguished returns the bare names of which one rank's fragment has several spellings.
func distinguished(fragments [][]byte) map[string]bool {
	several := map[string]bool{}
	for _, data := range fragments {
		var fragment Step
		_ = fragment.UnmarshalBinary(data) // it has been decoded before, or is that of a missing rank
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
