package predicate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
)

// A Condition is an expression whose variables have types. It is safe for concurrent use.
type Condition struct {
	*Expression
	variables []Variable
	tests     []test
}

// A Variable is what a name stands for.
type Variable struct {
	Type bpindex.Type
	// Missing has the values of that type which mark a cell as missing.
	Missing []any
	// Unpack, if set, gives the value that a stored number stands for. It rises or falls
	// throughout, and its results are of the floating-point type Unpacked.
	Unpack   func(float64) float64
	Unpacked bpindex.Type
}

// Bind says what each of e.Names stands for.
func (e *Expression) Bind(variables []Variable) (*Condition, error) {
	c := &Condition{Expression: e, variables: variables, tests: make([]test, len(e.comparisons))}
	return c, c.bind(e.root, false)
}

// bind makes the tests below a node. A missing value gets the result that counts against a
// match: it fails a test, or passes one that is negated.
func (c *Condition) bind(n *node, negated bool) error {
	switch n.op {
	case '!':
		return c.bind(n.left, !negated)
	case '&', '|':
		return cmp.Or(c.bind(n.left, negated), c.bind(n.right, negated))
	}
	comparison := c.comparisons[n.test]
	name, v := c.Names[comparison.variable], c.variables[comparison.variable]
	newTest := tests[v.Type]
	if newTest == nil {
		return fmt.Errorf("%s is of type %s, which has no order", name, v.Type)
	}
	t := newTest(comparison)
	meant := t
	if v.Unpack != nil {
		// A number that cannot be an unpacked value may be meant as a stored marker.
		var possible bool
		if t, possible = packedTest(v, comparison); possible {
			meant = t
		}
	}
	for _, marker := range v.Missing {
		if passes, _ := meant.judge(marker, marker); passes && comparison.op == "==" && !negated {
			return fmt.Errorf("%v marks the cells of %s that are missing, and they equal nothing: write isnan(%[2]s)", marker, name)
		}
	}
	c.tests[n.test] = t.except(v.Missing, negated && !comparison.isnan)
	return nil
}

// An Outlook has a bit for each comparison that some cell of a region may pass, and
// one for each that it may fail.
type Outlook struct{ pass, fail uint64 }

// And returns the outlook of two sets of values together.
func (o Outlook) And(other Outlook) Outlook { return Outlook{o.pass | other.pass, o.fail | other.fail} }

// Within returns the outlook of a variable's values that lie between two bounds, or
// are NaN if nan is set. With nil bounds there is nothing else.
func (c *Condition) Within(variable int, least, greatest any, nan bool) (o Outlook) {
	for i, t := range c.tests {
		if c.comparisons[i].variable != variable {
			continue
		}
		var mayPass, mayFail bool
		if least != nil {
			mayPass, mayFail = t.judge(least, greatest)
		}
		if nan {
			mayPass, mayFail = mayPass || t.passesNaN(), mayFail || !t.passesNaN()
		}
		if mayPass {
			o.pass |= 1 << i
		}
		if mayFail {
			o.fail |= 1 << i
		}
	}
	return o
}

// Exactly returns the outlook of a variable's value.
func (c *Condition) Exactly(variable int, value any) Outlook {
	if value != value { // NaN
		return c.Within(variable, nil, nil, true)
	}
	return c.Within(variable, value, value, false)
}

// Unknown returns the outlook of a variable's values of which nothing is known.
func (c *Condition) Unknown(variable int) Outlook {
	o := c.Within(variable, nil, nil, true)
	return Outlook{o.pass | o.fail, o.pass | o.fail}
}

// Judge reports whether a region with that outlook may have a cell that matches,
// and one that does not. The outlook must cover every variable.
func (c *Condition) Judge(o Outlook) (mayMatch, mayMiss bool) { return c.root.judge(o) }

func (n *node) judge(o Outlook) (mayPass, mayFail bool) {
	if n.op == 0 {
		return o.pass>>n.test&1 == 1, o.fail>>n.test&1 == 1
	}
	pass, fail := n.left.judge(o)
	if n.op == '!' {
		return fail, pass
	}
	otherPass, otherFail := n.right.judge(o)
	if n.op == '&' {
		return pass && otherPass, fail || otherFail
	}
	return pass || otherPass, fail && otherFail
}

// An Evaluator tests cells, in buffers that it keeps.
type Evaluator struct {
	*Condition
	masks [][]bool // one for each level of the tree
}

// Match reports which of so many cells match. Each variable has a value for each, or
// one for all. The result holds until the next call.
func (e *Evaluator) Match(cells int, values [][]byte) []bool {
	return e.match(e.root, 0, cells, values)
}

func (e *Evaluator) match(n *node, level, cells int, values [][]byte) []bool {
	if n.op == 0 {
		for len(e.masks) <= level {
			e.masks = append(e.masks, nil)
		}
		mask := slices.Grow(e.masks[level][:0], cells)[:cells]
		variable := e.comparisons[n.test].variable
		given := len(values[variable]) / e.variables[variable].Type.Size()
		e.tests[n.test].apply(mask[:given], values[variable])
		for ; given < cells; given *= 2 {
			copy(mask[given:], mask[:given])
		}
		e.masks[level] = mask
		return mask
	}
	mask := e.match(n.left, level, cells, values)
	if n.op == '!' {
		for at := range mask {
			mask[at] = !mask[at]
		}
		return mask
	}
	decisive := n.op == '|'
	for at, passed := range e.match(n.right, level+1, cells, values) {
		if passed == decisive {
			mask[at] = decisive
		}
	}
	return mask
}
