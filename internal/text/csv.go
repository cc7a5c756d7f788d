package text

import (
	"bytes"
	"regexp"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A Guard says which text in a CSV file gets an apostrophe, which keeps a spreadsheet from running it.
type Guard int

const (
	// GuardFormulas guards all text that a spreadsheet would take for a formula.
	GuardFormulas Guard = iota
	// GuardCalls guards only formulas that could call a function, a program or another file. It is
	// for files that other programs read, where "- yes" must stay as it is.
	GuardCalls
	// GuardNothing leaves all text as it is.
	GuardNothing
)

// Unless returns the guard, or GuardNothing if the user has turned it off.
func (g Guard) Unless(off bool) Guard {
	if off {
		return GuardNothing
	}
	return g
}

// call matches a function's bracket, the bar of DDE, and a reference to a cell of another file.
var call = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[(|（｜]|[!#][\pL$'_]`) })

// Changes reports whether the guard adds an apostrophe to a cell.
func (g Guard) Changes(cell string) bool {
	if formulas, _ := countFormulas(cell); formulas == 0 || g != GuardCalls {
		return formulas > 0 && g == GuardFormulas
	}
	// Text that only looks guarded needs a second apostrophe, or it would lose its own when it is read.
	return call().MatchString(cell) || needsQuotes(cell) && looksGuarded(cell)
}

// AppendCSVCell appends text as one cell of a CSV line, without the comma after it.
//
// The guard's apostrophe goes before the formula. The text after each semicolon gets one too: where
// the decimal mark is a comma, spreadsheets split at semicolons and ignore a quote in the middle
// of a line. [UnguardCSV] takes the apostrophes off again. The function is not for numbers, since
// -1 would get one.
func AppendCSVCell[T string | []byte](row []byte, text T, g Guard) []byte {
	quoted := needsQuotes(text)
	if !quoted && !startsFormula(text) {
		return append(row, text...)
	}
	guarded := g == GuardFormulas || g.Changes(string(text))
	if !quoted && !guarded {
		return append(row, text...)
	}
	row = append(row, '"')
	for i := range len(text) {
		if guarded && (i == 0 || text[i-1] == ';') && startsFormula(text[i:]) {
			row = append(row, '\'')
		}
		if text[i] == '"' {
			row = append(row, '"')
		}
		row = append(row, text[i])
	}
	return append(row, '"')
}

// CSVCell is AppendCSVCell for output that may go to a terminal: what does not print is spelt out first.
func (g Guard) CSVCell(s string) string { return string(AppendCSVCell(nil, Line(s), g)) }

// UnguardCSV removes the apostrophes that AppendCSVCell added from the text of a quoted cell, in place.
// A cell that AppendCSVCell cannot have written keeps them.
func UnguardCSV(text []byte) []byte {
	if bytes.IndexByte(text, '\'') < 0 || !looksGuarded(text) {
		return text
	}
	kept, atStart := text[:0], true
	for i, c := range text {
		if !atStart || !startsFormula(text[i:]) {
			kept = append(kept, c)
		}
		atStart = c == ';'
	}
	return kept
}

func looksGuarded[T string | []byte](text T) bool {
	formulas, guarded := countFormulas(text)
	return formulas > 0 && guarded == formulas
}

// countFormulas counts the formulas at a cell's start and after its semicolons, and those of them
// that begin with an apostrophe.
func countFormulas[T string | []byte](text T) (formulas, guarded int) {
	for i := range len(text) {
		if (i == 0 || text[i-1] == ';') && startsFormula(text[i:]) {
			formulas++
			if text[i] == '\'' {
				guarded++
			}
		}
	}
	return formulas, guarded
}

func needsQuotes[T string | []byte](text T) bool {
	// Readers trim spaces and no-break spaces (C2 A0), and skip comments and a byte order mark (EF BB BF).
	trimmed := func(c byte) bool { return c == ' ' || c == 0xc2 || c == 0xa0 }
	if len(text) == 0 || trimmed(text[0]) || trimmed(text[len(text)-1]) || text[0] == '#' || text[0] == 0xef {
		return true
	}
	// A spreadsheet may split at any of these delimiters, and even at a space.
	for i := range len(text) {
		c := text[i]
		if c < ' ' || c == ',' || c == '"' || c == ';' || c == '|' || c == ' ' && startsSign(text[i+1:]) {
			return true
		}
	}
	return false
}

// startsFormula reports whether a sign comes first, after any spaces and quotes, which a spreadsheet
// may drop. It skips apostrophes too, so that text that has one already is read back with it.
func startsFormula[T string | []byte](text T) bool {
	for len(text) > 0 {
		r, size := firstRune(text)
		if r != '\'' && r != '"' && r != '\n' && r != ' ' && (r < utf8.RuneSelf || !unicode.Is(unicode.Z, r)) {
			break
		}
		text = text[size:]
	}
	return startsSign(text)
}

func startsSign[T string | []byte](text T) bool {
	switch r, _ := firstRune(text); r {
	case '=', '+', '-', '@', '\t', '\r', '＝', '＋', '－', '＠':
		return true
	}
	return false
}

func firstRune[T string | []byte](text T) (rune, int) {
	if len(text) > 0 && text[0] < utf8.RuneSelf {
		return rune(text[0]), 1
	}
	return utf8.DecodeRuneInString(string(text[:min(len(text), utf8.UTFMax)]))
}
