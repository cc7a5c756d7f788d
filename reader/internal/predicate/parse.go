// Package predicate is the language of queries, as in "T > 300 && P <= 2". It
// tests cells, and judges from min and max alone whether any of a block's can pass.
//
//	or       and { ("||" | "or") and }
//	and      not { ("&&" | "and") not }
//	not      ("!" | "not") not | "(" or ")" | "isnan(" name ")" | chain
//	chain    operand comparator operand { comparator operand }
//
// Each comparison is of a name and a number. Every one but != is false for NaN.
// For a missing value it is neither true nor false, as for NULL in SQL, and only isnan holds.
package predicate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxTests is the width of an [Outlook]. maxText bounds the parser's recursion.
const (
	maxTests = 64
	maxText  = 1 << 16
)

// An Expression is a parsed query.
type Expression struct {
	// Names are the variables, in order of first appearance.
	Names       []string
	root        *node
	comparisons []comparison
}

// Respell replaces each name by the one at its position in stored. Names that become the same are merged.
func (e *Expression) Respell(stored []string) {
	e.Names = nil
	for _, name := range stored {
		if !slices.Contains(e.Names, name) {
			e.Names = append(e.Names, name)
		}
	}
	for i := range e.comparisons {
		c := &e.comparisons[i]
		c.variable = slices.Index(e.Names, stored[c.variable])
	}
}

// A node is '&' or '|' of its two sides, '!' of the left, or the comparison numbered test.
type node struct {
	op          byte
	left, right *node
	test        int
}

type comparison struct {
	variable int
	op       string // <, <=, ==, >= or >, with the variable on its left
	number   string
	// isnan marks the comparison that only NaN and missing values fail.
	isnan bool
}

// indices are those of a component, as in "stress[0, 1]", which may have spaces.
const indices = `\[[-\d\s,:]+\]`

var (
	number    = regexp.MustCompile(`^[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:infinity|inf|nan))$`)
	token     = regexp.MustCompile(`^(?:&&?|\|\|?|[<>=!]=?|[()]|"(?:[^"\\]|\\.)*"|'[^']*'|(?:` + indices + `|[^\s&|<>=!()"'])+)`)
	subscript = regexp.MustCompile(`^` + indices)
	// mirrored is each comparator, with its sides swapped.
	mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "=": "==", "!=": "!="}
)

type parser struct {
	Expression
	rest string
}

// Parse reads a query.
func Parse(text string) (*Expression, error) {
	if len(text) > maxText {
		return nil, fmt.Errorf("the query is longer than %d bytes", maxText)
	}
	p := &parser{rest: text}
	var err error
	if p.root, err = p.or(); err == nil && p.peek() != "" {
		err = p.expected("&& or ||")
	}
	if err != nil {
		return nil, fmt.Errorf("the query %.200q: %w", text, err)
	}
	return &p.Expression, nil
}

// peek returns the next token, or all the rest if that has an open quote.
func (p *parser) peek() string {
	p.rest = strings.TrimSpace(p.rest)
	if next := token.FindString(p.rest); next != "" {
		return next
	}
	return p.rest
}

func (p *parser) take() string {
	next := p.peek()
	p.rest = p.rest[len(next):]
	return next
}

func (p *parser) accept(spellings ...string) bool {
	return slices.Contains(spellings, strings.ToLower(p.peek())) && p.take() != ""
}

func (p *parser) expected(what string) error {
	if p.peek() == "" {
		return fmt.Errorf("it ends where %s should be", what)
	}
	return fmt.Errorf("it has %.40q where %s should be", p.peek(), what)
}

func (p *parser) or() (*node, error)  { return p.series('|', p.and, "||", "|", "or") }
func (p *parser) and() (*node, error) { return p.series('&', p.not, "&&", "&", "and") }

func (p *parser) series(op byte, item func() (*node, error), spellings ...string) (*node, error) {
	n, err := item()
	for err == nil && p.accept(spellings...) {
		n = &node{op: op, left: n}
		n.right, err = item()
	}
	return n, err
}

func (p *parser) not() (n *node, err error) {
	switch {
	case p.accept("!", "not"):
		n, err = p.not()
		return negate(n), err
	case p.accept("("):
		n, err = p.or()
	case p.accept("isnan"):
		if !p.accept("(") {
			return nil, p.expected("(")
		}
		var name operand
		if name, err = p.operand(); err == nil {
			n, err = p.compare(name, ">=", operand{text: "-inf", isNumber: true})
		}
		if err == nil {
			p.comparisons[n.test].isnan = true
		}
		n = negate(n)
	default:
		return p.chain()
	}
	if err == nil && !p.accept(")") {
		err = p.expected(")")
	}
	return n, err
}

func negate(n *node) *node {
	if n != nil && n.op == '!' {
		return n.left
	}
	return &node{op: '!', left: n}
}

func (p *parser) chain() (all *node, err error) {
	left, err := p.operand()
	for err == nil && mirrored[p.peek()] != "" {
		op := p.take()
		var right operand
		var n *node
		if right, err = p.operand(); err == nil {
			n, err = p.compare(left, op, right)
		}
		left = right
		if all != nil {
			n = &node{op: '&', left: all, right: n}
		}
		all = n
	}
	if err == nil && all == nil {
		err = p.expected("a comparison such as > 300")
	}
	return all, err
}

type operand struct {
	text     string
	isNumber bool
}

func (p *parser) operand() (operand, error) {
	switch next := p.peek(); {
	case next != "" && !token.MatchString(next):
		return operand{}, errors.New("a quote is not closed")
	case next == "" || strings.ContainsAny(next[:1], "&|<>=!()"):
		return operand{}, p.expected("a name or a number")
	case next[0] == '\'':
		return operand{text: strings.Trim(p.take(), "'") + p.subscript()}, nil
	case next[0] == '"':
		name, err := strconv.Unquote(p.take())
		if err != nil {
			err = fmt.Errorf("the name %s has a bad escape", next)
		}
		return operand{text: name + p.subscript()}, err
	default:
		return operand{p.take(), number.MatchString(next)}, nil
	}
}

// subscript takes the indices that follow a quoted name, if any do.
func (p *parser) subscript() string {
	found := subscript.FindString(p.rest)
	p.rest = p.rest[len(found):]
	return found
}

func (p *parser) compare(name operand, op string, value operand) (*node, error) {
	if name.isNumber {
		name, value = value, name
	} else {
		op = mirrored[op]
	}
	switch op = mirrored[op]; {
	case name.isNumber || !value.isNumber:
		return nil, fmt.Errorf("a comparison needs one name and one number, not %.40q and %.40q", name.text, value.text)
	case strings.EqualFold(strings.TrimLeft(value.text, "+-"), "nan"):
		return nil, fmt.Errorf("nothing compares with NaN: write isnan(%s)", name.text)
	case len(p.comparisons) == maxTests:
		return nil, fmt.Errorf("it has more than %d comparisons", maxTests)
	case op == "!=":
		n, err := p.compare(name, "==", value)
		return negate(n), err
	}
	if !slices.Contains(p.Names, name.text) {
		p.Names = append(p.Names, name.text)
	}
	p.comparisons = append(p.comparisons, comparison{variable: slices.Index(p.Names, name.text), op: op, number: value.text})
	return &node{test: len(p.comparisons) - 1}, nil
}
