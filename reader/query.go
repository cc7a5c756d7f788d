package reader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/reader/internal/predicate"
)

// A Query finds the cells that meet a condition. It may be run any number of times,
// and concurrently.
type Query struct {
	// TrustRanges lets it skip floating-point blocks of a file that ADIOS wrote.
	// ADIOS does not flag NaN, and its min and max can be wrong in a block that has one.
	TrustRanges bool

	file       *File
	expression *predicate.Expression
	columns    []Component  // those of the condition, and then those that are only shown
	tested     int          // how many are of the condition
	lead       int          // the first of them that has the query's kind
	kind       bpindex.Kind // of its arrays, or Scalar if it has none
}

// CheckCondition reports a condition for [File.Query] that is malformed, whatever the output.
func CheckCondition(condition string) error {
	_, err := predicate.Parse(condition)
	return err
}

// Query prepares a condition such as "T > 300 && position[0] <= 2". docs/guides/inspecting.md has
// the language. Its arrays must have the same shape. A scalar holds for all their cells, and a
// constant in all steps. A cell that is missing passes no test but isnan. A variable that has a
// [Packing] is tested and given by its unpacked values, and by NaN where it is missing.
//
// Each match also has the values of the variables or components that are shown. A vector that is
// shown beside arrays of fewer axes stands for all its components.
func (f *File) Query(condition string, shown ...string) (*Query, error) {
	expression, err := predicate.Parse(condition)
	if err != nil {
		return nil, err
	}
	q := &Query{file: f}
	var stored []string
	for _, name := range expression.Names {
		c, err := f.Component(name)
		if err != nil {
			return nil, err
		}
		stored = append(stored, c.Name())
		if err := q.add(c); err != nil {
			return nil, err
		}
	}
	expression.Respell(stored)
	q.tested = len(q.columns)
	q.expression = expression
	if _, err := q.bind(q.meanings(slices.Repeat([]int{bpindex.LastValue}, q.tested))); err != nil {
		return nil, err
	}
	for _, name := range shown {
		if err := q.show(name); err != nil {
			return nil, err
		}
	}
	return q, nil
}

// A meaning is what a column's attributes say of its stored numbers. It may change between steps.
type meaning struct {
	missing []any
	packing *Packing
}

func (m meaning) equal(other meaning) bool {
	return slices.EqualFunc(m.missing, other.missing, sameNumber) &&
		(m.packing == other.packing || m.packing != nil && other.packing != nil && *m.packing == *other.packing)
}

// meanings returns those of the condition's columns, which are read from the given steps.
func (q *Query) meanings(written []int) []meaning {
	list := make([]meaning, q.tested)
	for i, c := range q.columns[:q.tested] {
		list[i] = meaning{c.MissingValuesAt(written[i]), c.PackingAt(written[i])}
	}
	return list
}

// bind returns the condition for columns that have the given meanings.
func (q *Query) bind(meanings []meaning) (*predicate.Condition, error) {
	operands := make([]predicate.Variable, q.tested)
	for i, m := range meanings {
		operands[i] = predicate.Variable{Type: q.columns[i].Type(), Missing: m.missing}
		if m.packing != nil {
			operands[i].Unpack, operands[i].Unpacked = m.packing.Unpack, m.packing.Type
		}
	}
	condition, err := q.expression.Bind(operands)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", q.file.name, err)
	}
	return condition, nil
}

func (q *Query) show(name string) error {
	c, err := q.file.Component(name)
	if err != nil {
		return err
	}
	if !c.Type().Ordered() {
		return fmt.Errorf("%s: %s is of type %s, and a query shows only real numbers", q.file.name, name, c.Type())
	}
	components, err := c.Spread(q.Axes())
	for i := 0; i < len(components) && err == nil; i++ {
		err = q.add(components[i])
	}
	return err
}

// add adds a column, unless the query has it.
func (q *Query) add(c Component) error {
	switch {
	case slices.Contains(q.Names(), c.Name()):
		return nil
	case c.Kind() == bpindex.Scalar:
	case q.kind == bpindex.Scalar:
		q.kind, q.lead = c.Kind(), len(q.columns)
	case c.Kind() != q.kind:
		return fmt.Errorf("%s: %s is a %s array, and the query has a %s one too", q.file.name, c.Name(), c.Kind(), q.kind)
	case c.Axes() != q.Axes():
		more, fewer := c, q.columns[q.lead]
		if more.Axes() < fewer.Axes() {
			more, fewer = fewer, more
		}
		return fmt.Errorf("%s: %s has %d axes, and %s has %d: take a component, such as %s[0%s]", q.file.name,
			more.Name(), more.Axes(), fewer.Name(), fewer.Axes(), more.Variable.Name(), strings.Repeat(",0", more.Variable.Axes()-fewer.Axes()-1))
	}
	q.columns = append(q.columns, c)
	return nil
}

// Names returns the names of a match's values, such as "T" or "position[0]": those of the
// condition in order of first appearance, and then those that are shown.
func (q *Query) Names() (names []string) {
	for _, c := range q.columns {
		names = append(names, c.Name())
	}
	return names
}

// Variables returns the variable that each of [Query.Names] is, or is a component of.
func (q *Query) Variables() (variables []*Variable) {
	for _, c := range q.columns {
		variables = append(variables, c.Variable)
	}
	return variables
}

// Types returns the type of each of a match's values.
func (q *Query) Types() (types []bpindex.Type) {
	for _, c := range q.columns {
		t := c.Type()
		if p := c.PackingAt(bpindex.LastValue); p != nil {
			t = p.Type
		}
		types = append(types, t)
	}
	return types
}

// Axes returns the length of a match's index.
func (q *Query) Axes() int { return q.columns[q.lead].Axes() }

// Shape returns the shape of the query's global arrays in one of its [Query.Steps], or nil.
func (q *Query) Shape(step int) []int {
	written, _ := q.columns[q.lead].StepFor(step)
	return q.columns[q.lead].Shape(written)
}

// Steps returns those of the chosen steps that the query searches: the ones in which all the variables of
// its condition have values. It is an error if there is none, or if one lacks a variable that is
// shown. A query of nothing but constants has the same matches in every step, and gives them once.
func (q *Query) Steps(chosen []int) (steps []int, _ error) {
	var previous []int
	for _, step := range chosen {
		written := q.written(step)
		if len(written) < q.tested || slices.Equal(written, previous) {
			continue
		}
		if len(written) < len(q.columns) {
			c := q.columns[len(written)]
			return nil, c.errorf(step, "%w: it is to be shown, but %s: choose among those", ErrNotFound, c.whereWritten())
		}
		steps, previous = append(steps, step), written
	}
	if len(steps) > 0 || len(chosen) == 0 {
		return steps, nil
	}
	var where []string
	for _, c := range q.columns[:q.tested] {
		if !c.Constant() {
			where = append(where, c.whereWritten())
		}
	}
	return nil, fmt.Errorf("%s: step %w: no chosen step holds all the variables of the query: %s", q.file.name, ErrNotFound, strings.Join(where, ", and "))
}

// whereWritten tells a user which steps hold a column.
func (c Component) whereWritten() string {
	held := c.Steps()
	if len(held) > 3 {
		return fmt.Sprintf("%s is in the steps [%d %d ... %d]", c.Name(), held[0], held[1], held[len(held)-1])
	}
	return fmt.Sprintf("%s is in the steps %v", c.Name(), held)
}

// written returns the step from which each column has its values in a step, up to the first column that has none.
func (q *Query) written(step int) (steps []int) {
	for _, c := range q.columns {
		written, ok := c.StepFor(step)
		if !ok {
			break
		}
		steps = append(steps, written)
	}
	return steps
}
