package csv

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// ErrNoHeader matches the error for a file whose first row is like the others.
var ErrNoHeader = errors.New("looks like data, and not like the columns' names")

// findHeader returns the position of the header among a file's first records. With an error,
// it is only the likeliest.
func findHeader(records []record) (int, error) {
	least, most := tableWidth(records)
	spans := func(rec record) bool { return len(rec.cells) >= least && len(rec.cells) <= most && !rec.comment }
	wide := max(slices.IndexFunc(records, spans), 0)
	rows := records[wide:]
	// What is above an empty row may be a title that is as wide as the table.
	gap := 1 + slices.IndexFunc(rows[1:], func(rec record) bool { return rec.afterGap })
	next := rows[gap:]
	if gap > 0 && (len(next) == 1 || !next[1].afterGap) {
		second := spans(next[0]) && next[0].values() == 0 && namesValues(next)
		if second && gap == 1 && rows[0].values() > 0 {
			return wide + 1, checkTitle(records[:wide+1], next)
		} else if second || gap == 1 && (rows[0].values() > 0 || rows[0].spaced || next[0].values() == 0) {
			return wide, fmt.Errorf("line %d or line %d could be the header: say which with --header-line, or use --no-header", rows[0].line, next[0].line)
		}
	}
	if len(rows) > 1 && len(rows[1].cells) > 0 && !rows[1].quoted && !slices.ContainsFunc(rows[1].cells, func(c []byte) bool { return len(bytes.Trim(c, "-")) > 0 }) {
		return wide, fmt.Errorf("line %d has only dashes: if they are units or a rule, use --header-line %d --skip-rows 1, and if they are missing values, --header-line %[2]d", rows[1].line, rows[0].line)
	}
	if !beginsWithData(rows) {
		return wide, checkTitle(records[:wide], rows)
	} else if wide == 0 {
		return 0, fmt.Errorf("line %d %w: use --no-header, or --header-line %[1]d if they are names", rows[0].line, ErrNoHeader)
	}
	h := wide - 1
	for h > 0 && records[h].values() > 0 && records[h].width == rows[0].width {
		h--
	}
	if above := records[h]; above.width == rows[0].width && len(above.cells) > 1 && (!above.comment || !above.spaced) && !records[h+1].afterGap && !beginsWithData(records[h:]) {
		return h, checkTitle(records[:h], records[h:]) // its last names are empty
	}
	return wide, fmt.Errorf("line %d has %d cells of data, and no line above it has that many names: name the header with --header-line, or use --no-header --skip-rows %d",
		rows[0].line, len(rows[0].cells), wide)
}

// tableWidth returns the usual number of cells in a row, and how many of them the fullest such row fills.
func tableWidth(records []record) (filled, usual int) {
	counts := map[int]int{}
	for i, rec := range records {
		if rec.err == nil && !rec.comment {
			counts[rec.width]++
		}
		// A long preamble of settings may outnumber the rows.
		last := i > 0 && i == len(records)-1 && records[i-1].width == rec.width
		if counts[rec.width] > counts[usual] || rec.width > usual && (last || counts[rec.width] == counts[usual]) {
			usual = rec.width
		}
	}
	for _, rec := range records {
		if rec.width == usual && !rec.comment {
			filled = max(filled, len(rec.cells))
		}
	}
	return filled, usual
}

// checkTitle refuses to skip lines that may be data.
func checkTitle(title, rows []record) error {
	header, first := rows[0], 0
	for i, rec := range title {
		if rec.afterGap || len(rec.cells) != len(title[first].cells) {
			first = i
		}
		// Settings are a name and a value. Other lines of one width, or lines below a header, are a table.
		below, heading := i-first, title[first].values() == 0 && rec.values() > 0
		named := slices.ContainsFunc(header.cells, func(name []byte) bool { return bytes.Equal(name, title[first].first()) })
		if !rec.comment && (len(rec.cells) > 1 && isValue(rec.first()) || below > 0 && (named || len(rec.cells) > 2) || heading && below > 1 && !header.afterGap) {
			return fmt.Errorf("line %d looks like the header, but line %d above it looks like data: split the file in two, or ignore all above with --header-line %[1]d", header.line, rec.line)
		}
	}
	if len(title) == 0 || namesValues(rows) {
		return nil
	}
	// A comment that is as wide as the table may have its names.
	last := title[len(title)-1]
	apart := header.afterGap || last.comment && (last.width == 1 || last.width != header.width)
	if len(rows) > 1 && (apart || slices.ContainsFunc(rows[1].cells, extension.Match)) {
		return nil
	}
	return fmt.Errorf("line %d or line %d could be the header: say which with --header-line", title[0].line, header.line)
}

// hasValues reports whether a column's first cells are mostly numbers, times or booleans.
func hasValues(rows []record, column int) bool {
	values, words := 0, 0
	for _, rec := range rows[:min(len(rows), 20)] {
		if IsTotal(rec.first()) {
			continue
		} else if rec.word(column) {
			words++
		} else if column < len(rec.cells) && isValue(rec.cells[column]) {
			values++
		}
	}
	return values > 0 && values >= words
}

// namesValues reports whether the first row has a word above a column of values, or a date above a number, which
// shows it to be a header. A word that follows a value shows nothing, since it may be a logger's ERR.
func namesValues(rows []record) bool {
	for i, cell := range rows[0].cells {
		if isValue(cell) {
			return new(timestamp).parse(cell) && len(rows) > 1 && hasValues(rows[1:2], i) && IsNumber(rows[1].cells[i])
		} else if rows[0].word(i) && hasValues(rows[1:], i) {
			return true
		}
	}
	return false
}

var (
	extension = regexp.MustCompile(`\.[A-Za-z][A-Za-z0-9]{1,4}$`)
	serial    = regexp.MustCompile(`[0-9]+`)
)

// pattern returns what texts of one kind have in common: a file's extension, or all but their digits.
func pattern(cell []byte) string {
	cell = cell[max(len(cell)-100, 0):]
	if ending := extension.Find(cell); ending != nil {
		return string(ending)
	}
	return string(serial.ReplaceAll(cell, []byte("0")))
}

// beginsWithData reports whether the first row is like those below it.
func beginsWithData(rows []record) bool {
	top, below := rows[0], rows[1:min(len(rows), 20)]
	if namesValues(rows) || top.years() && (len(below) == 0 || !below[0].years()) {
		return false
	}
	for i := range top.width {
		if top.word(i) {
			own := pattern(top.cells[i])
			if slices.ContainsFunc(below, func(rec record) bool { return rec.word(i) && pattern(rec.cells[i]) == own }) {
				return true
			}
		} else if hasValues(below, i) && (i > 0 || !isAny(below[0].first(), "0", "1")) { // pandas and R do not name their row numbers
			return true
		}
	}
	return top.values() > 0
}

// years reports whether a record has consecutive years, as name,2020,2021 does.
func (rec record) years() bool {
	for i := 2; i < len(rec.cells); i++ {
		if year, _ := strconv.Atoi(string(rec.cells[i-1])); year >= 1900 && year < 2200 && string(rec.cells[i]) == strconv.Itoa(year+1) {
			return !isValue(rec.cells[0])
		}
	}
	return false
}
