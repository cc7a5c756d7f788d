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
// Without a header, a few rows whose labels are all whole numbers prove too little.
func couldBeGrid(s sample, hasHeader bool) bool {
	const many = 50
	if s.Rows() == 0 || !all(s, 1, csv.IsNumberOrMissing) {
		return false
	}
	repeats := repeatsIn(s, 0)
	if hasHeader {
		return repeats == 0 || 10*repeats <= s.Rows() && !all(s, 0, isDigits) || !all(s, 1, isDigits) && repeatsIn(s, 1) == 0
	}
	return repeats == 0 && all(s, 1, csv.IsNumber) && (s.Rows() >= many || !all(s, 1, isDigits) || !all(s, 0, isDigits))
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
