package matrix

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// A sample is the first rows of a file, from which Sheaf tells triples from a narrow grid.
type sample interface {
	Rows() int
	Cell(row, column int) []byte
}

// labelSample is a sample of the two columns of labels.
type labelSample []table.Values

func (s labelSample) Rows() int                   { return len(s[0].Ends) }
func (s labelSample) Cell(row, column int) []byte { return s[column].Row(row) }

// afterNumbers is a sample without its first column, which numbers the rows.
type afterNumbers struct{ sample }

func (s afterNumbers) Cell(row, column int) []byte { return s.sample.Cell(row, column+1) }

// all reports whether every cell of a column passes a test.
func all(s sample, column int, test func(cell []byte) bool) bool {
	for row := range s.Rows() {
		if !test(s.Cell(row, column)) {
			return false
		}
	}
	return true
}

// labelName matches what people call a column of labels, and not one of values.
var labelName = regexp.MustCompile(`(?i:^(col|column|j|to|target|dst|item|product|movie|film|word|term|feature)(_?(id|idx|index))?$|(^|[_ .])id$)|[a-z]I[dD]$`)

// namesTriples reports whether three names of columns leave no doubt that the second has labels.
func namesTriples(names []string) bool {
	return labelName.MatchString(names[1]) || strings.EqualFold(names[2], "value")
}

// couldBeGrid reports whether rows of three cells make an unlikely list of triples: the column labels are
// numbers or missing, and no row label comes twice. If the row labels are words, a tenth may, as gene
// symbols do, and any may if the column labels are reals that all differ.
func couldBeGrid(s sample) bool {
	if s.Rows() == 0 || !all(s, 1, csv.IsNumberOrMissing) {
		return false
	}
	repeats := repeatsIn(s, 0)
	return repeats == 0 || 10*repeats <= s.Rows() && !all(s, 0, isDigits) || !all(s, 1, isDigits) && repeatsIn(s, 1) == 0
}

// couldBeBareGrid is couldBeGrid for a file whose first row looks like an entry. A few rows of nothing but
// numbers could be either. If the sample is only the start of a file, it takes more to doubt triples: their
// row labels seldom repeat there if they are shuffled, and never if they begin with one long column.
func couldBeBareGrid(s sample, wholeFile bool) bool {
	const few = 50
	switch {
	case !csv.IsNumber(s.Cell(0, 1)):
		return false
	case wholeFile:
		return couldBeGrid(s) || s.Rows() < few && all(s, 0, csv.IsNumber) && all(s, 1, csv.IsNumber)
	}
	return all(s, 1, csv.IsNumberOrMissing) && repeatsIn(s, 0) == 0 && repeatsIn(s, 1) < s.Rows()-1
}

// repeatsIn counts the cells of a column that equal an earlier one.
func repeatsIn(s sample, column int) int {
	distinct := map[string]bool{}
	for row := range s.Rows() {
		distinct[string(s.Cell(row, column))] = true
	}
	return s.Rows() - len(distinct)
}

// gridOrTriples is the error for a file whose last three columns could be triples.
func gridOrTriples(name, flags string, columns []string) error {
	return fmt.Errorf("%s could be a grid or triples: say which with --format grid, or with %s %q", name, flags, strings.Join(columns[len(columns)-3:], ","))
}
