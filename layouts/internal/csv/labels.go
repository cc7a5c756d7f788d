package csv

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/internal/category"
	"github.com/sheaf/sheaf/layouts/table"
)

// The limits on a Category's levels, which the first pass keeps in memory.
const (
	// maxInferredLevels is the most with which text becomes a Category unasked.
	maxInferredLevels = 1 << 16
	// maxLevels is the most that a hint can have collected.
	maxLevels = 1 << 20

	maxInferredBytes = 4 << 20
	maxLevelBytes    = 64 << 20
)

// labels are the distinct values of a column, while they are few enough.
type labels struct {
	Set   map[string]bool
	Bytes int
	// Over says that they were too many, and Partial that some cells were not looked at.
	Over, Partial bool
}

func (l *labels) add(c *column, label []byte) {
	if l.Over || l.Set[string(label)] {
		return
	} else if l.Set == nil {
		l.Set = map[string]bool{}
	}
	l.Set[string(label)] = true
	most := maxInferredBytes
	if c.hint.Kind == table.Category {
		most = maxLevelBytes
	}
	l.Bytes += len(label)
	if len(l.Set) > c.mostLabels || l.Bytes > most {
		l.Set, l.Over = nil, true
	}
}

func (l *labels) merge(c *column, other *labels) {
	l.Partial, l.Over = l.Partial || other.Partial, l.Over || other.Over
	if l.Over {
		l.Set = nil
	} else if l.Set == nil {
		l.Set, l.Bytes = other.Set, other.Bytes
	} else {
		for label := range other.Set {
			l.add(c, []byte(label))
		}
	}
}

// uncounted reports whether the column's distinct values are needed, and the first pass did not collect
// them all. Those of numbers are needed if some might differ only in zeros at the end.
func (c *column) uncounted() bool {
	if res := &c.stats.Results[min(c.reading, asList)]; asNumbers.has(c.reading) {
		return c.mostLabels > 0 && res.Zeros>>2 != 0 && bits.OnesCount64(res.Decimals>>1) > 1
	}
	return c.reading == asText && c.mostLabels > 0 && c.stats.Labels.Partial && !c.stats.Labels.Over
}

// keepCodes makes a column text if it has cells such as 1.1 and 1.10, which numbers would merge.
func (c *column) keepCodes() {
	mark, values := string(c.reading.mark()), map[string]string{}
	for _, label := range slices.Sorted(maps.Keys(c.stats.Labels.Set)) {
		value := strings.TrimRight(label, "0")
		if !strings.Contains(value, mark) || strings.HasSuffix(value, mark) || strings.ContainsAny(value, "eE") {
			continue
		} else if other, has := values[value]; has {
			c.reading = asText
			c.remark = fmt.Sprintf("%s: column %s is text, since %s and %s would be one number; --number asks for numbers", c.file.Name, c.Name, other, label)
			return
		}
		values[value] = label
	}
}

// inferLevels makes a column of text a Category if that was asked for, or if its values, with
// the missing one, are at most a tenth of its rows.
func (c *column) inferLevels() error {
	found := &c.stats.Labels
	if found.Over && c.hint.Kind == table.Category {
		return fmt.Errorf("%s: column %s has more than the limit of %d levels, or %d MiB of them: store it as text",
			c.file.Name, c.file.Columns[c.hint.Column], maxLevels, maxLevelBytes>>20)
	} else if found.Over || c.hint.Kind == table.Text {
		return nil
	}
	c.facts.Distinct = len(c.Levels) + len(found.Set) // none are collected if they were given
	if c.hint.Kind == "" && 10*(c.facts.Distinct+min(c.facts.Missing, 1)) > c.rows {
		return nil
	}
	if c.hint.WholeLevels && c.facts.Distinct > 0 && !slices.ContainsFunc(slices.AppendSeq(slices.Clip(c.Levels), maps.Keys(found.Set)), notInteger) {
		c.Type = bpindex.Int64
	}
	c.AddLevels(found.Set)
	c.Kind, c.codes = table.Category, category.Of(c.Levels)
	return nil
}

func notInteger(label string) bool {
	n, err := strconv.ParseInt(label, 10, 64)
	return err != nil || strconv.FormatInt(n, 10) != label
}
