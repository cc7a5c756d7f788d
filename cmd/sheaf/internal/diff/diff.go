package diff

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/internal/spelling"
	"github.com/sheaf/sheaf/reader"
)

// Options choose what is compared. The zero value compares everything, exactly.
type Options struct {
	Tolerance
	// Variables are names or shell patterns. With any, only those variables' attributes are compared.
	Variables []string
	// Steps is applied to each output by itself, so -1 compares their last steps.
	Steps        *selection.Range
	NoAttributes bool
	// Progress is told how many pairs of steps have been begun.
	Progress func(done, total int64)
}

// A comparison is the work of one call of Outputs. Its arrays of two are for the two outputs.
type comparison struct {
	Options
	names   [2]string
	files   [2]*reader.File
	steps   [2][]int // equally many
	scanner scanner
	slabs   chan slab
}

// Outputs compares two outputs. names are what messages call them.
func Outputs(ctx context.Context, files [2]*reader.File, names [2]string, opts Options) (*Result, error) {
	c := &comparison{Options: opts, names: names, files: files, scanner: scanner{Tolerance: opts.Tolerance}}
	result := new(Result)
	for side, f := range files {
		steps, err := opts.Steps.Steps(f.Steps())
		if err == nil && len(steps) == 0 && opts.Steps != nil {
			err = fmt.Errorf("the range %v has none of its %d steps", opts.Steps, f.Steps())
		}
		if err = errors.Join(err, f.Stranded()); err != nil {
			return nil, fmt.Errorf("%s: %w", names[side], err)
		}
		c.steps[side], result.Steps[side] = steps, len(steps)
	}
	variables, err := c.chooseVariables(result)
	if err != nil {
		return nil, err
	}
	common := min(result.Steps[0], result.Steps[1])
	c.steps = [2][]int{c.steps[0][:common], c.steps[1][:common]}
	if !opts.NoAttributes {
		result.Attributes = c.compareAttributes(variables, opts.Steps == nil && result.Steps[0] == result.Steps[1])
	}
	return result, c.compareVariables(ctx, variables)
}

// compareVariables goes through the steps in the order in which they are stored, and leaves the reading of arrays to other goroutines.
func (c *comparison) compareVariables(ctx context.Context, variables []*pair) error {
	c.slabs = make(chan slab, 256)
	group, running := errgroup.WithContext(ctx)
	for range parallel.Default() {
		group.Go(func() error { return c.compareSlabs(running) })
	}
	group.Go(func() error {
		defer close(c.slabs)
		for i := range c.steps[0] {
			if c.Progress != nil {
				c.Progress(int64(i), int64(len(c.steps[0])))
			}
			for _, p := range variables {
				if err := c.compareStep(running, p, c.place(i)); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}

// place returns a pair of steps.
func (c *comparison) place(position int) Place {
	return Place{Steps: [2]int{c.steps[0][position], c.steps[1][position]}, Block: -1}
}

// chooseVariables gives the result an entry for each chosen variable, and notes those that cannot be read.
func (c *comparison) chooseVariables(result *Result) (pairs []*pair, err error) {
	var names [2][]string
	var all []string
	for side, f := range c.files {
		for _, v := range f.Variables() {
			names[side] = append(names[side], v.Name())
		}
		all = slices.Concat(all, names[side], selection.LeftOut(f.Unreadable(), false))
	}
	var masks []func(string) bool
	for _, pattern := range c.Variables {
		takes := selection.Glob(pattern).Among(all)
		if !slices.ContainsFunc(all, takes) {
			_, err := c.files[0].Variable(pattern) // its error offers the nearest name
			return nil, err
		}
		masks = append(masks, takes)
	}
	chosen := func(name string) bool {
		return len(masks) == 0 || name != "" && slices.ContainsFunc(masks, func(takes func(string) bool) bool { return takes(name) })
	}
	for _, both := range pairNames(names) {
		if !chosen(both[0]) && !chosen(both[1]) {
			continue
		}
		if p := c.newPair(both); p != nil {
			pairs, result.Variables = append(pairs, p), append(result.Variables, p.Entry)
		}
	}
	for side, f := range c.files {
		for _, err := range f.Unreadable() {
			u, _ := errors.AsType[bpindex.Unreadable](err)
			if u.Attribute && !c.NoAttributes && (len(masks) == 0 || chosen(owner(u.Name))) || !u.Attribute && chosen(u.Name) {
				result.Unread = append(result.Unread, fmt.Errorf("%s: %w", c.names[side], err))
			}
		}
	}
	if len(masks) > 0 && len(pairs)+len(result.Unread) == 0 {
		return nil, errors.New("none of the variables was written in the chosen steps")
	}
	return pairs, nil
}

// pairNames pairs equal names, and then those that differ only in the slashes at their ends, as
// ADIOS 1's do from ADIOS2's. A name that has no partner is paired with "". The pairs are sorted.
func pairNames(names [2][]string) (pairs [][2]string) {
	spellings := map[string][2][]string{}
	for side := range names {
		for _, name := range names[side] {
			both := spellings[spelling.Bare(name)]
			both[side] = append(both[side], name)
			spellings[spelling.Bare(name)] = both
		}
	}
	for _, bare := range slices.Sorted(maps.Keys(spellings)) {
		a, b := spellings[bare][0], spellings[bare][1]
		if len(a) == 1 && len(b) == 1 {
			pairs = append(pairs, [2]string{a[0], b[0]})
			continue
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) {
			var both [2]string
			for side := range both {
				if slices.Contains(spellings[bare][side], name) {
					both[side] = name
				}
			}
			pairs = append(pairs, both)
		}
	}
	return pairs
}
