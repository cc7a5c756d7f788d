package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/text"
)

// markExtras finds the constants that only come along: nobody named them, and the other variables
// are from other steps. Where such a constant does not fit, it is left out and is no error.
func (c *Choice) markExtras() {
	varying := c.varying()
	for _, v := range c.Variables {
		sharesStep := func(other *Variable) bool { return slices.ContainsFunc(v.Chosen, other.Has) }
		v.extra = len(varying) > 0 && !v.named && v.Constant() && !slices.ContainsFunc(varying, sharesStep)
	}
}

// varying returns the chosen variables that are not constants.
func (c *Choice) varying() []*Variable {
	return slices.DeleteFunc(slices.Clone(c.Variables), (*Variable).Constant)
}

// dropExtras leaves out those of the extra constants that are unfit, and remarks on them.
func (c *Choice) dropExtras(why string, unfit func(*Variable) bool) {
	var names []string
	var kept []*Variable
	for _, v := range c.Variables {
		if v.extra && unfit(v) {
			names = append(names, text.Name(v.Name()))
		} else {
			kept = append(kept, v)
		}
	}
	c.Variables = kept
	if names != nil && c.Remark != nil {
		c.Remark(fmt.Sprintf("constants are left out, since %s: %s", why, strings.Join(names, ", ")))
	}
}

// missesBox reports whether the box, or the start and count, lie outside a variable.
func (v *Variable) missesBox(ctx context.Context) bool {
	for _, step := range v.Chosen {
		if _, err := v.Blocks(step); err != nil {
			return false // damage is no reason to pass over it
		}
	}
	return v.choice.Narrowed() && v.check(ctx) != nil && ctx.Err() == nil
}
