package parquet

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/table"
)

// markMissing counts as null the other cells that have no value: empty texts, NumPy's NaT, a NaN that
// would become a label, and what the options name. It reports whether there is any null.
func (c *converter) markMissing() bool {
	from, words := c.from, c.opts.Missing
	switch {
	case from.Kind == table.Text:
		c.mark(func(row int) bool { return len(c.Row(row)) == 0 })
	case from.Kind == table.Time || from.Kind == table.Duration:
		c.mark(func(row int) bool { return c.count(row) == table.Missing })
	case from.Kind == table.Number && fit.IsFloat(from.Type) && (c.Kind == table.Text || c.Kind == table.Category):
		c.mark(func(row int) bool { return math.IsNaN(fit.Load(from.Type, c.Data[row*from.Type.Size():]).Float()) })
	}
	if len(words) > 0 && (from.Kind == table.Text || from.Kind == table.Time) {
		c.mark(func(row int) bool { return slices.Contains(words, string(c.spell(row))) })
	}
	numeric := from.Kind == table.Number || from.form == decimal || from.Kind == table.Text && c.Kind == table.Number
	if sentinels := sentinelsOf(words); numeric && len(sentinels) > 0 {
		c.mark(func(row int) bool {
			n, err := c.number(row)
			return err == nil && slices.ContainsFunc(sentinels, func(s fit.Number) bool { return isSentinel(n, s) })
		})
	}
	return slices.Contains(c.null, true)
}

func (c *converter) mark(isMissing func(row int) bool) {
	for row, null := range c.null {
		c.null[row] = null || isMissing(row)
	}
}

// sentinelsOf returns the words that are numbers. As in CSV, they may have either decimal mark.
func sentinelsOf(words []string) (found []fit.Number) {
	for _, word := range words {
		if n, ok := parseInteger(word); ok {
			found = append(found, n)
		} else if x, err := strconv.ParseFloat(strings.Replace(word, ",", ".", 1), 64); err == nil {
			found = append(found, fit.FromFloat(x))
		}
	}
	return found
}

// isSentinel reports whether a cell is what its type makes of a sentinel.
func isSentinel(n, sentinel fit.Number) bool {
	if n.Type == bpindex.Float32 {
		x, err := fit.Float(sentinel.Float(), n.Type)
		return err == nil && x == n.Float()
	}
	// Long integers may differ and still be one float.
	return n.Float() == sentinel.Float() && (fit.IsFloat(n.Type) || fit.IsFloat(sentinel.Type) || n.Bits == sentinel.Bits)
}
