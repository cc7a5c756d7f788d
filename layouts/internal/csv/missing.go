package csv

// A sentinel is a number that the options give as a word for a missing value.
type sentinel struct {
	number
	value float64
}

// sentinelsOf returns the words that are numbers, in a column with that reading. They may have either decimal mark.
func sentinelsOf(words []string, r reading) (found []sentinel) {
	for _, word := range words {
		var n number
		if text := []byte(word); (n.parse(text, r.mark()) || n.parse(text, '.') || n.parse(text, ',')) && !n.padded {
			found = append(found, sentinel{n, n.float(64)})
		}
	}
	return found
}

// isSentinel reports whether a number stands for a missing value, however it is spelt.
func (c *column) isSentinel(n *number, r reading) bool {
	for i := range c.sentinels[r] {
		// Long integers may differ and still be one float.
		if s := &c.sentinels[r][i]; s.value == n.float(64) && (!s.integer() || !n.integer() || s.digits == n.digits) {
			return true
		}
	}
	return false
}

// spellsSentinel is [column.isSentinel] for a cell, once the reading has been chosen.
func (c *column) spellsSentinel(cell []byte) bool {
	if !asNumbers.has(c.reading) || len(c.sentinels[c.reading]) == 0 {
		return false
	}
	var n number
	return c.parseNumber(&n, cell, c.reading) && c.isSentinel(&n, c.reading)
}

// bare returns a cell if it was written without quotes, and otherwise nil.
func (b *Block) bare(row, column int) []byte {
	if start := b.cells[row*b.width+column].start; start > 0 && b.data[start-1] == '"' {
		return nil
	}
	return b.Cell(row, column)
}

// seeBare records the cells without quotes, until one shows that the column's text is not all quoted.
func (t *columnStats) seeBare(column int) {
	for t.row = 0; t.row < t.block.Rows() && t.seen&(1<<bareValue) == 0; t.row++ {
		if cell := t.block.bare(t.row, column); view(cell) == "NA" {
			t.see(bareNA, cell, nil)
		} else if len(cell) > 0 {
			t.see(bareValue, cell, nil)
		}
	}
}

// findBareNAs marks the columns in which only NA has no quotes, and reports whether there are any. R writes
// missing text so, and would have quoted Namibia's code.
func findBareNAs(tables []*Table, all []*fileStats) (found bool) {
	for i, t := range tables {
		for k, c := range t.columns {
			if sights := all[i].Columns[k].Sights; sights[bareNA] != nil && sights[bareValue] == nil {
				c.bareNA, found = sights[bareNA], true
			}
		}
	}
	return found
}

// emptyBareNAs empties those cells in a block.
func (t *Table) emptyBareNAs(b *Block) {
	for _, c := range t.columns {
		for row := 0; c.bareNA != nil && row < b.Rows(); row++ {
			if cell := &b.cells[row*b.width+c.hint.Column]; view(b.bare(row, c.hint.Column)) == "NA" {
				cell.end = cell.start
			}
		}
	}
}
