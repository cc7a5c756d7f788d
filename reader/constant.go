package reader

import (
	"fmt"
	"slices"
	"strings"

	ranges "github.com/sheaf/sheaf/internal/selection"
)

// ConstantAttribute is the attribute of a variable in which its writer says whether it is a constant.
// Its value is the integer 1 or 0, or the text "true" or "false".
const ConstantAttribute = "constant"

// Constant reports whether the variable describes the whole run and not one step, as a mesh does.
// That is so if only the first of several steps holds it, unless [ConstantAttribute] says otherwise.
// Where each step has its own names, as in openPMD or with T_0, T_1 and so on, the first step's are no constants.
func (v *Variable) Constant() bool {
	if said, ok := v.Attribute(ConstantAttribute); ok {
		if constant, says := SaysConstant(said.Value); says {
			return constant
		}
	}
	return v.file.Steps() > 1 && v.In(0) && !v.In(1) && v.file.constants()[v.Name()]
}

// findConstants returns the variables that are constants if no attribute says otherwise.
func (f *File) findConstants() map[string]bool {
	once := map[string]int{}
	for _, v := range f.index.Variables() {
		if v.FirstStep() == v.LastStep() {
			once[v.Name] = v.FirstStep()
		}
	}
	return ranges.Constants(once, len(f.index.AttributeSpellings("openPMD")) > 0)
}

// SaysConstant returns what a value of [ConstantAttribute] says, and false if it says neither yes nor no.
func SaysConstant(value any) (constant, says bool) {
	switch value.(type) {
	case float32, float64, []float32, []float64:
		return false, false
	}
	word := strings.ToLower(strings.Trim(fmt.Sprint(value), "[] "))
	constant = word == "1" || word == "true"
	return constant, constant || word == "0" || word == "false"
}

// StepFor returns the step from which to read the values that the variable has in a step, and
// false if it has none there. That is the step itself, unless a constant was not written in it.
// A constant then has the values of its latest earlier write, or else those of its first.
func (v *Variable) StepFor(step int) (written int, ok bool) {
	if v.In(step) {
		return step, true
	}
	if step < 0 || step >= v.file.Steps() || !v.Constant() {
		return 0, false
	}
	return v.StepNear(step), true
}

// StepNear returns the latest step that holds the variable and is not after step, or else the first that holds it.
func (v *Variable) StepNear(step int) int {
	if v.In(step) {
		return step
	}
	steps := v.Steps()
	later, _ := slices.BinarySearch(steps, step)
	return steps[max(later-1, 0)]
}
