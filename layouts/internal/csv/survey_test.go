package csv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf/sheaf/internal/mem"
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
	return surveyedAt(t, save(t, content), opts, crew, hints...)
}

func surveyedAt(t testing.TB, path string, opts table.CSV, crew *table.Crew, hints ...Hint) (*Table, error) {
	f, err := Open(t.Context(), path, opts)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { f.Close() })
	if hints == nil {
		hints = f.Hints()
	}
	tables, err := Survey(context.Background(), crew, []*File{f}, [][]Hint{hints})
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
		if code := mem.View[int32](v.Data)[row]; code >= 0 {
			return c.Levels[code]
		}
		return "-"
	case table.Time, table.Duration:
		if n := mem.View[int64](v.Data)[row]; n == table.Missing {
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

func TestResultDoesNotDependOnWorkers(t *testing.T) {
	const rows = 90000
	content := []byte("late real,late text,tenth,over,day\n")
	for i := range rows - 1 {
		content = fmt.Appendf(content, "%d,%d,level %d,level %d,01/02/2024\n", i, i%3, i%(rows/10), i%(rows/10+1))
	}
	content = append(content, "0.5,007,level 0,level 0,01/13/2024\n"...)
	const want = "number 0 -1; category 4 4; category 9000 9000; text 0 -1; time 0 -1; "
	var first string
	for _, workers := range []int{1, 2, 5} {
		tab, err := surveyed(t, string(content), table.CSV{}, &table.Crew{Options: table.Options{Workers: workers}})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for i, c := range tab.Columns {
			got += fmt.Sprintf("%s %d %d; ", c.Kind, len(c.Levels), tab.Facts[i].Distinct)
		}
		all := fmt.Sprint(tab.Columns, tab.Facts, tab.Parts, cells(t, tab))
		if workers == 1 {
			first = all
		}
		if got != want || all != first || len(tab.Parts) < 3 || tab.Facts[0].Max != rows-2 {
			t.Errorf("%d workers: %s %v", workers, got, tab.Facts)
		}
		if err := tab.Errorf(rows-1, 2, "no"); !strings.HasSuffix(err.Error(), "row 90000 (line 90001), column tenth: no") {
			t.Errorf("got %v", err)
		}
	}
	if got, _ := outcome(t, string(content)+"\n1\n", table.CSV{}); !strings.Contains(got, "line 90003") {
		t.Errorf("got %.200s", got)
	}
}

// BenchmarkBothPasses reads 200,000 rows like those of a signal recording.
func BenchmarkBothPasses(b *testing.B) {
	for _, times := range []string{"seconds", "iso"} {
		b.Run(times, func(b *testing.B) {
			content, start := []byte("time,value,count,state,id\n"), time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
			for i := range 200000 {
				if times == "iso" {
					content = start.Add(time.Duration(i)*4*time.Millisecond).AppendFormat(content, "2006-01-02T15:04:05.000Z")
				} else {
					content = fmt.Appendf(content, "%.3f", float64(i)/250)
				}
				content = fmt.Appendf(content, ",%.4f,%d,%s,event-%011d\n", float64(i*7919%20001-10000)/997, i*31%1000, []string{"ok", "idle", "warn", "fault", "off"}[i*i%7%5], i)
			}
			path, opts := save(b, string(content)), table.Options{Workers: 1}
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				f, err := Open(b.Context(), path, table.CSV{})
				if err != nil {
					b.Fatal(err)
				}
				tables, err := Survey(b.Context(), &table.Crew{Options: opts}, []*File{f}, [][]Hint{f.Hints()})
				if err == nil {
					err = table.Scan[struct{}](b.Context(), tables[0].Table, opts, nil, nil)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
