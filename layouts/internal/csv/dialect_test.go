package csv

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sheaf/sheaf/layouts/table"
)

var dialectSeeds = flag.Int("dialects", 900, "the number of seeds for TestATableReadsBackEqualOrIsRefused")

// A style is how some program or person saves a table.
type style struct {
	delimiter, eol, encoding string
	quoteAll, noHeader       bool
	title, footer            []string
	decimal, thousands       string
	date                     dateForm
	missing                  string
}

type dateForm struct{ layout, order string }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// cleanStyle returns one that must need no flag.
func cleanStyle(r *rand.Rand) style {
	return style{
		delimiter: pick(r, ",", ",", ";", "\t", "|"), eol: pick(r, "\n", "\r\n", "\r"), encoding: pick(r, "", "", "utf-8", "utf-16le", "utf-16be"),
		quoteAll: r.IntN(4) == 0, decimal: ".", missing: pick(r, "", "NA", "NaN", "null"),
		date: dateForm{layout: pick(r, time.RFC3339, time.DateTime, time.DateOnly)},
	}
}

func ordinaryStyle(r *rand.Rand, width int) style {
	s := cleanStyle(r)
	s.delimiter, s.noHeader = pick(r, s.delimiter, s.delimiter, s.delimiter, " "), r.IntN(4) == 0
	s.title = pick(r, nil, nil, nil, []string{"Levels"}, []string{"Levels of March", ""}, []string{"# made by a logger", "# version 2"},
		[]string{"Site" + s.delimiter + "Oslo", "Gain" + s.delimiter + "2", ""}, []string{"Levels, March, 2024", ""})
	s.footer = pick(r, nil, nil, nil, []string{"", "Source: somebody"}, []string{"", "Notes", "See the manual, page two"},
		[]string{"Total" + strings.Repeat(s.delimiter+"12", width-1)}, []string{"# the end"})
	s.missing = pick(r, s.missing, "#N/A", "-", "None", "n/a")
	s.date = pick(r, s.date, dateForm{"02.01.2006 15:04", "dmy"}, dateForm{"02/01/2006", "dmy"}, dateForm{"1/2/2006 3:04 PM", "mdy"},
		dateForm{"01/02/06", "mdy"}, dateForm{"2-Jan-2006", ""}, dateForm{"Jan 2, 2006", ""}, dateForm{"2006/01/02 15:04:05", ""})
	s.decimal, s.thousands = pick(r, ".", ".", ","), pick(r, "", "", "", "'", "\u202f", "other")
	if s.thousands == "other" {
		s.thousands = map[string]string{".": ",", ",": "."}[s.decimal]
	}
	if s.thousands == "." && (s.delimiter == "," || s.delimiter == " ") {
		s.thousands = "" // 1.234 in such a file is a clean real
	}
	return s
}

func (s style) number(x float64, decimals int) string {
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(x, 'f', decimals, 64), ".")
	for at := len(whole) - 3; at > 0 && whole[at-1] != '-'; at -= 3 {
		whole = whole[:at] + s.thousands + whole[at:]
	}
	return strings.TrimSuffix(whole+s.decimal+fraction, s.decimal)
}

// randomColumn returns the cells as the style writes them, and as [show] must give them back.
func randomColumn(r *rand.Rand, s style, kind string, rows int, gaps bool) (written, want []string) {
	size, decimals := pick(r, 10, 1000, 100000, 10000000), pick(r, 1, 2, 3, 4)
	for row := range rows {
		var cell, value string
		switch n := float64(r.IntN(size) - size/10); {
		case gaps && row > 0 && row < rows-1 && r.IntN(5) == 0 && kind != "bool" && kind != "text":
			cell, value = s.missing, map[bool]string{true: "-", false: "NaN"}[kind == "time"]
		case kind == "integer":
			cell, value = s.number(n, 0), fmt.Sprint(n)
		case kind == "real":
			cell, value = s.number(n/powers[decimals], decimals), fmt.Sprint(n/powers[decimals])
		case kind == "bool":
			cell = pick(r, "true", "false", "TRUE", "False")
			value = map[bool]string{true: "1", false: "0"}[strings.EqualFold(cell, "true")]
		case kind == "time":
			cell = time.Unix(946684800+r.Int64N(24*365*86400), 0).UTC().Format(s.date.layout)
			at, _ := time.Parse(s.date.layout, cell)
			value = at.Format("2006-01-02T15:04:05")
		default:
			cell = pick(r, "Oslo", "Łódź", "東京", "take"+strconv.Itoa(row)+".wav", "good day", "yes, sir", "a;b", "a|b", `5" disk`, `"Hi," he said`, "two\nlines", "'tis", "- yes")
			value = cell
		}
		written, want = append(written, cell), append(want, value)
	}
	return written, want
}

// write returns the file, and the options that leave nothing about it open.
func (s style) write(t *testing.T, names []string, columns [][]string) (string, table.CSV) {
	lines := slices.Clone(s.title)
	for row := -1; row < len(columns[0]); row++ {
		cells := slices.Clone(names)
		for i := range cells {
			if row >= 0 {
				cells[i] = columns[i][row]
			}
			if s.quoteAll || strings.ContainsAny(cells[i], s.delimiter+"\"\n") || cells[i] == "" && s.delimiter == " " {
				cells[i] = `"` + strings.ReplaceAll(cells[i], `"`, `""`) + `"`
			}
		}
		if row >= 0 || !s.noHeader {
			lines = append(lines, strings.Join(cells, s.delimiter))
		}
	}
	content := strings.ReplaceAll(strings.Join(append(lines, s.footer...), "\n")+"\n", "\n", s.eol)
	if s.encoding == "utf-8" {
		content = byteOrderMark + content
	} else if s.encoding != "" {
		content = encoded(t, unicode.UTF16(s.encoding == "utf-16le", unicode.UseBOM), content)
	}
	filled := func(lines []string) int {
		return len(slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return l == "" }))
	}
	footer := filled(s.footer)
	opts := table.CSV{Delimiter: s.delimiter[0], Decimal: s.decimal[0], DateOrder: s.date.order, Quoting: "standard", FooterRows: &footer, HeaderLine: len(s.title) + 1}
	if s.noHeader {
		opts.HeaderLine, opts.NoHeader, opts.SkipRows = 0, true, filled(s.title)
	}
	return content, opts
}

// readBack returns a file's names and cells, with all numbers as float64.
func readBack(t *testing.T, path string, opts table.CSV) (string, error) {
	tab, err := surveyedAt(t, path, opts, new(table.Crew))
	if err != nil {
		return "", err
	}
	var names []string
	columns := cells(t, tab)
	for i, c := range tab.Columns {
		names = append(names, c.Name)
		for row, cell := range columns[i] {
			if x, err := strconv.ParseFloat(cell, 64); err == nil && c.Kind == table.Number {
				columns[i][row] = fmt.Sprint(x)
			} else if err == nil && c.Kind != table.Bool {
				columns[i][row] += " as text"
			}
		}
	}
	return fmt.Sprintf("%q %q", names, columns), nil
}

func TestATableReadsBackEqualOrIsRefused(t *testing.T) {
	refused, folder := 0, t.TempDir()
	for seed := range *dialectSeeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			width, rows, clean := 1+r.IntN(5), pick(r, 1, 2, 3, 5, 12, 30, 250), seed%3 == 0
			s := cleanStyle(r)
			if !clean {
				s = ordinaryStyle(r, width)
			}
			names := []string{"time", "level", "Site name", "T (°C)", "id", "x1", "note"}
			r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
			names = names[:width]
			written, values, allText := make([][]string, width), make([][]string, width), true
			for i := range width {
				kind := pick(r, "integer", "real", "time", "bool", "text")
				// A row of only empty cells is skipped, so the first of several columns is full.
				written[i], values[i] = randomColumn(r, s, kind, rows, i > 0 || width == 1)
				allText = allText && kind == "text"
			}
			if allText {
				// Nothing tells a line of words from a row of words.
				s.noHeader, s.title, s.footer = false, nil, nil
			}
			if s.noHeader && width < 3 {
				s.title = nil // it could be the header
			}
			content, flags := s.write(t, names, written)
			if s.noHeader {
				names = strings.Fields("0 1 2 3 4")[:width]
			}
			want := fmt.Sprintf("%q %q", names, values)
			shown, _, _ := transform.String(unicode.BOMOverride(transform.Nop), content)
			if len(shown) > 300 {
				shown = shown[:200] + " ... " + shown[len(shown)-90:]
			}
			path := filepath.Join(folder, strconv.Itoa(seed)+".csv")
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			got, err := readBack(t, path, table.CSV{})
			if err != nil {
				refused++
				// Even in a clean file, 1.234 may be a thousand.
				if clean && (s.delimiter == "," || !strings.Contains(err.Error(), "--decimal")) && width > 1 {
					t.Fatalf("%q\nis clean, and was refused: %v", shown, err)
				}
				got, err = readBack(t, path, flags)
			}
			if got != want {
				t.Errorf("%q\ngot  %.200s %v\nwant %.200s", shown, got, err, want)
			}
		})
	}
	t.Logf("%d of %d files needed a flag", refused, *dialectSeeds)
}
