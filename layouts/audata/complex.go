package audata

import (
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// readAsText asks for the text of a complex column, since the CSV reader knows no such numbers.
func (p *plan) readAsText(i int) {
	if h := &p.hints[i]; h.Kind == table.Number && (h.Type == bpindex.Complex64 || h.Type == bpindex.Complex128) {
		p.complex[i] = h.Type
		*h = csv.Hint{Column: i, Name: h.Name, Kind: table.Text}
	}
}

// parseComplex turns a column of texts such as (1+2j) or 1+2i into numbers. An empty one is NaN.
func parseComplex(t *csv.Table, column int, number bpindex.Type) {
	t.Columns[column].Kind, t.Columns[column].Type = table.Number, number
	read := t.Read
	t.Read = func(ctx context.Context, part int, into []table.Values) error {
		if err := read(ctx, part, into); err != nil {
			return err
		}
		texts, numbers := &into[column], []byte(nil)
		for row := range texts.Ends {
			z, err := complex(math.NaN(), math.NaN()), error(nil)
			if text := string(texts.Row(row)); text != "" {
				z, err = strconv.ParseComplex(strings.ReplaceAll(text, "j", "i"), 8*number.Size())
			}
			if err != nil {
				return t.Errorf(t.FirstRows()[part]+row, column, "%.60q is not a %v such as (1+2j)", texts.Row(row), number)
			} else if number == bpindex.Complex64 {
				numbers = mem.Append(numbers, complex64(z))
			} else {
				numbers = mem.Append(numbers, z)
			}
		}
		*texts = table.Values{Data: numbers}
		return nil
	}
}
