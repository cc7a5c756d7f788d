package csvfile

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf/sheaf/internal/raw"
	"github.com/sheaf/sheaf/layouts/table"
)

func save(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func surveyed(t testing.TB, content string, opts table.CSV, crew *table.Crew, hints ...Hint) (*Table, error) {
	f, err := Open(save(t, content), opts)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { f.Close() })
	tables, err := Survey(context.Background(), crew, []*File{f}, func(*File) ([]Hint, error) { return hints, nil })
	if err != nil {
		return nil, err
	}
	return tables[0], nil
}

// cells returns what the second pass gives, by column.
func cells(t testing.TB, tab *Table) [][]string {
	t.Helper()
	all := make([][]string, len(tab.Columns))
	err := table.Scan(context.Background(), tab.Table, table.Options{}, nil, func(_ *struct{}, b *table.Batch) error {
		for i := range tab.Columns {
			for row := range b.Rows {
				all[i] = append(all[i], show(&tab.Columns[i], &b.Columns[i], row))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func show(c *table.Column, v *table.Values, row int) string {
	size := c.Element().Size()
	switch c.Kind {
	case table.Text:
		return string(v.Row(row))
	case table.List:
		var list []any
		for rest := v.Row(row); len(rest) > 0; rest = rest[size:] {
			list = append(list, c.Type.Decode(rest[:size]))
		}
		return fmt.Sprint(list)
	case table.Category:
		if code := raw.View[int32](v.Data)[row]; code >= 0 {
			return c.Levels[code]
		}
		return "-"
	case table.Time, table.Duration:
		if n := raw.View[int64](v.Data)[row]; n == table.Missing {
			return "-"
		} else if c.Kind == table.Duration {
			return time.Duration(n).String()
		} else {
			return time.Unix(0, n).UTC().Format("2006-01-02T15:04:05.999999999")
		}
	}
	return fmt.Sprint(c.Element().Decode(v.Data[row*size:][:size]))
}

// outcome is a file's columns as "name type: a|b; ...", and then its remarks, or its error.
func outcome(t testing.TB, content string, opts table.CSV, hints ...Hint) (result, remarks string) {
	t.Helper()
	crew := &table.Crew{Options: table.Options{Remark: func(text string) { remarks += text + "\n" }}}
	tab, err := surveyed(t, content, opts, crew, hints...)
	if err != nil {
		return "error: " + err.Error(), ""
	}
	var columns []string
	for i, values := range cells(t, tab) {
		c := tab.Columns[i]
		kind := string(c.Kind)
		if c.Kind == table.Number {
			kind = c.Type.String()
		}
		columns = append(columns, fmt.Sprintf("%s %s: %s", c.Name, kind, strings.Join(values, "|")))
	}
	return strings.Join(columns, "; "), remarks
}

func TestEachKindIsInferred(t *testing.T) {
	got, _ := outcome(t, "t,x,n,ok,d,s\n2024-03-01T12:00:00.5Z,1.5,-3,true,0:00:01,a\n2024-03-01 14:00+01:00,,4,FALSE,1 days 00:00:00,\"b,\"\"c\"\n", table.CSV{})
	want := `t time: 2024-03-01T12:00:00.5|2024-03-01T13:00:00; x float64: 1.5|NaN; n int64: -3|4; ok bool: 1|0; d duration: 1s|24h0m0s; s text: a|b,"c`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
