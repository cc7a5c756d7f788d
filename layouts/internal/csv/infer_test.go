package csv

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
)

func names(columns ...string) []string { return columns }

func TestCellsThatMayNotBeNumbers(t *testing.T) {
	const (
		glued     = "id,channels,pair\n1,101 102,\"1,2\"\n2,103 104,\"3,4\"\n"
		thousands = "date\tv\n13.02.2024\t1.234\n14.02.2024\t987\n15.02.2024\t12.500\n"
		codes     = "fw,gene,phone\n1.10,2310009E13,+4712345678\n1.1,1110002E22,+4787654321\n"
	)
	check(t, []example{
		{content: glued, want: `error: "101 102" could be one number or several: say which with --number channels or --text channels`},
		{content: glued, opts: table.CSV{Text: names("channels")}, want: "error: --decimal comma: say which with --number pair or --text pair"},
		{content: glued, opts: table.CSV{Text: names("channels", "Pair")}, want: "id int64: 1|2; channels text: 101 102|103 104; pair text: 1,2|3,4"},
		{content: glued, opts: table.CSV{Numbers: names("channels"), Decimal: ','}, want: "id int64: 1|2; channels int64: 101102|103104; pair float64: 1.2|3.4"},
		{content: glued, opts: table.CSV{Text: names("nope")}, want: `error: has no column "nope"`},
		{content: "a;b\n1 234,5;x\n", want: "a float64: 1234.5; b text: x"},
		{content: "a\tb\n1,2\t0.5\n", want: "error: --text a"},
		{content: "a\tb\n1,2\tx\n", want: "a float64: 1.2; b text: x"},
		{content: thousands, want: "error: --decimal point or --decimal comma"},
		{content: thousands, opts: table.CSV{Decimal: ',', Text: names("date")}, want: "date text: 13.02.2024|14.02.2024|15.02.2024; v int64: 1234|987|12500"},
		{content: "v\n1.906.533\n514.445\n", want: "error: --decimal comma"},
		{content: "v\n1.234\n987\n12.500\n", want: "error: --decimal"},
		{content: "v\n1.234\n987\n12.501\n", want: "v float64: 1.234|987|12.501"},
		{content: "a\tb\n1.234\t0.500\n", want: "a float64: 1.234; b float64: 0.5"},
		{content: codes, want: `error: "2310009E13" could be a number with an exponent, or a code: say which with --number gene or --text gene`},
		{content: codes, opts: table.CSV{Text: names("gene")}, want: "fw text: 1.10|1.1; gene text: 2310009E13|1110002E22; phone text: +4712345678|+4787654321", remark: "1.1 and 1.10"},
		{content: codes, opts: table.CSV{Numbers: names("fw", "gene", "phone")}, want: "fw float64: 1.1|1.1; gene float64: 2.310009e+19|1.110002e+28; phone int64: 4712345678|4787654321"},
		{content: "a\n1.5\n3.10\n2\n2.0\n100e6\n", want: "a float64: 1.5|3.1|2|2|1e+08"},
		{content: "a,b\n+3,+1.5E+00\n-2,+2.5E+00\n", want: "a int64: 3|-2; b float64: 1.5|2.5"},
		{content: "a\n1e-400\n", want: "error: outside the range of float64"},
		{content: "a\n9007199254740993\n0.5\n", want: "error: more digits than float64 keeps, and the column has reals too: --text a"},
		{content: "a\n1.\n1,23,456\n", opts: table.CSV{Delimiter: ';'}, want: "a float64: 1|123456"},
		{content: "a\n1,23\n1'23\n--1\n1e\n1,234'567\n", opts: table.CSV{Delimiter: ';'}, want: "a text: 1,23|1'23|--1|1e|1,234'567"},
	})
}

func TestOddCellsAreRefused(t *testing.T) {
	const units = "name,v,w\nUnits,V,W\nid,volt,watt\na,1.5,2\nb,1.6,3\n"
	check(t, []example{
		{content: units, want: "error: --skip-rows"},
		{content: units, opts: table.CSV{HeaderLine: 1}, want: "error: if the data begins on line 4, use --skip-rows 2 or --header-line 3"},
		{content: units, opts: table.CSV{SkipRows: 2}, want: "name text: a|b; v float64: 1.5|1.6; w int64: 2|3"},
		{content: "a,b\nERR,1\n1,2\n2,3\n", want: `error: "ERR" is unlike the cells below it: --missing "ERR"`},
		{content: "a,b\nERR,1\n1,2\n2,3\n", opts: table.CSV{Missing: names("ERR")}, want: "a float64: NaN|1|2; b int64: 1|2|3"},
		{content: "a,b\n2024-03-01,1\n2024-03-02,2\nMedian of all,3\n", want: "error: --footer-rows 1"},
		{content: "a\ntrue\nmaybe\nfalse\n", want: "error: is not true or false"},
		{content: "a\n01/13/2024\n01/14/2024\n", opts: table.CSV{DateOrder: "dmy"}, want: "error: --date-order"},
		{content: "a\n42\nsee above\nfine\n", want: "a text: 42|see above|fine"},
		{content: "a\n12345\n00501\n", want: "a text: 12345|00501"},
		{content: "a\n01/02/2024\n", hint: &Hint{TimesAsText: true}, want: "a text: 01/02/2024"},
		{content: "a\nNA\n", hint: &Hint{Kind: table.Number, Required: true, IfMissing: "use --x"}, want: "error: in every row: use --x"},
	})
}

func TestFloatsThatWereAskedFor(t *testing.T) {
	single := &Hint{Type: bpindex.Float32, Typed: true}
	check(t, []example{
		{content: "a\n1e-60\n", hint: single, want: "error: is too small for float32"},
		{content: "a\n16777217\n", hint: single, want: "error: more digits than float32 keeps"},
		{content: "a\n-16777217.0\n", hint: single, want: "error: more digits than float32 keeps"},
		{content: "a\n100000000000000000000001\n", hint: single, want: "error: more digits than float32 keeps"},
		{content: "a\n0e-99\n16777218\n1.23456e10\n7.038531e-26\n", hint: single, want: "a float32: 0|1.6777218e+07|1.23456e+10|7.038531e-26"},
	})
	for _, cell := range []string{"1e-60", "16777217"} {
		if _, err := AppendNumber(nil, []byte(cell), bpindex.Float32); err == nil {
			t.Errorf("%s is taken for a float32", cell)
		}
	}
}

func TestNarrowest(t *testing.T) {
	for cells, want := range map[string]bpindex.Type{
		"-128 127": bpindex.Int8, "1 128": bpindex.Int16, "1 -32769": bpindex.Int32, "1 2147483648": bpindex.Int64, "18446744073709551615": bpindex.Uint64,
		"0.1 21.53 3.1415927 1e30 inf": bpindex.Float32, "0.10000000149011612": bpindex.Float32, "[0.5] [2]": bpindex.Float32,
		"0.5 0.25 1234567.89": bpindex.Float64, "0.5 1e-60": bpindex.Float64, "1 123456790 0.5": bpindex.Float64, "[1e60]": bpindex.Float64,
	} {
		tab, err := surveyed(t, "a\n"+strings.ReplaceAll(cells, " ", "\n"), table.CSV{}, new(table.Crew), Hint{Narrow: true, OrList: true})
		if err != nil {
			t.Fatal(err)
		} else if got := tab.Facts[0].Narrowest; got != want {
			t.Errorf("%s need %v", cells, got)
		}
	}
}

func TestSettled(t *testing.T) {
	for content, want := range map[string]table.CSV{
		"t;v\n13/02/2024;1,5\n":      {Delimiter: ';', DateOrder: "dmy", Decimal: ',', Zone: time.UTC, TimeFormats: map[string]string{}},
		"t,v\n2024-02-13T00:00Z,1\n": {Delimiter: ',', TimeFormats: map[string]string{}},
	} {
		if tab, err := surveyed(t, content, table.CSV{}, new(table.Crew)); err != nil {
			t.Fatal(err)
		} else if !reflect.DeepEqual(tab.Settled, want) {
			t.Errorf("%q settles %+v", content, tab.Settled)
		}
	}
}

func TestYearsAndMonths(t *testing.T) {
	check(t, []example{
		{content: "born,v\n15-Mar-65,1\n", want: "error: would lie in the future: give the first of the hundred years that are meant, as in --century-start"},
		{content: "born\n15-Mar-65\n15-Mar-29\n", opts: table.CSV{CenturyStart: 1930}, want: "born time: 1965-03-15T00:00:00|2029-03-15T00:00:00"},
		{content: "born\n15-Mar-69\n15-Mar-24\n", want: "born time: 1969-03-15T00:00:00|2024-03-15T00:00:00"},
		{content: "month,v\n2024-01,1\n2024-02,2\n", want: "month time: 2024-01-01T00:00:00|2024-02-01T00:00:00; v int64: 1|2"},
		{content: "month\nMay 2024\nJun-2024\n", want: "month time: 2024-05-01T00:00:00|2024-06-01T00:00:00"},
		{content: "season\n2010-11\n2011-12\n", want: "error: --time-format %Y-%m or --text season"},
	})
}

func TestTimeFormats(t *testing.T) {
	for format, cell := range map[string]string{
		"%d/%m/%Y %H.%M": "4/3/2024 15.04", "%Y%m%d%H%M%S": "20240304150400", "%Y-%j %R": "2024-064 15:04", "%D %I:%M %p": "03/04/24 03:04 pm",
		"%F %T.%f%z": "2024-03-04 16:04:00.000+0100", "%A %e %B %Y, %H:%M:%OS %Z": "Monday  4 March 2024, 16:04:00.0 CET", "%Y年%-m月%-d日 %Hh%M %f%%": "2024年3月4日 15h04 0%",
	} {
		for _, column := range []string{"", "t"} {
			check(t, []example{{content: "t;v\n" + cell + ";1\n", opts: table.CSV{TimeFormats: map[string]string{column: format}}, want: "t time: 2024-03-04T15:04:00; v int64: 1"}})
		}
	}
	all := func(format string) table.CSV { return table.CSV{TimeFormats: map[string]string{"": format}} }
	check(t, []example{
		{content: "t\n20240304:5\n", opts: all("%Y%m%d:%f"), want: "t time: 2024-03-04T00:00:00.5"},
		{content: "t\n20240304\n", opts: all("%Y%m%d"), hint: &Hint{Kind: table.Time, OrNumbers: true}, want: "t time: 2024-03-04T00:00:00"},
		{content: "t\n01/02/2024\n01/13/2024\n", opts: all("%d/%m/%Y"), want: `error: "01/13/2024" is not a day of the calendar in the format`},
		{content: "t\n2023-365\n2023-366\n", opts: all("%Y-%j"), want: `error: "2023-366" is not a day`},
		{content: "t\n2024-03-04\n", opts: all("%d/%m/%Y"), want: "error: no column begins with a time in the format"},
		{content: "t\n1\n", opts: all("%Y %U"), want: "error: unknown directive %U"},
		{content: "t\n1\n", opts: all("%H:%M"), want: "error: must have a year"},
	})
}

func TestDateAndTimeAreJoined(t *testing.T) {
	named := table.CSV{DateTime: [2]string{"day", "clock"}}
	check(t, []example{
		{content: "day,clock,v\n3/14/2024,1:05 PM,1\n,,2\n", opts: named, want: "clock time: 2024-03-14T13:05:00|-; v int64: 1|2"},
		{content: "day,clock,v\n2024-03-01,10:00,1\n2024-03-02,,2\n", opts: named, want: `error: "2024-03-02 ?" is not a date or time`},
		{content: "day,v\n2024-03-01,1\n", opts: named, want: `error: has no column "clock"`},
		{content: "day,clock\n20240301,930\n", opts: table.CSV{DateTime: named.DateTime, TimeFormats: map[string]string{"clock": "%Y%m%d %H%M"}}, want: "error: not a date or time"},
		{content: "day,clock\n20240301,0930\n", opts: table.CSV{DateTime: named.DateTime, TimeFormats: map[string]string{"": "%Y%m%d %H%M"}}, want: "clock time: 2024-03-01T09:30:00"},
	})
	hints := []Hint{{Column: 0}, {Column: 1, Kind: table.Time, OrNumbers: true}, {Column: 2}}
	for content, want := range map[string]string{
		"Date,Time,v\n2024-03-01,10:00:00,1\n": "Time time: 2024-03-01T10:00:00; v int64: 1",
		"Date,Time,v\n2024-03-01,10,1\n":       "Date time: 2024-03-01T00:00:00; Time int64: 10; v int64: 1",
	} {
		if got, _ := outcome(t, content, table.CSV{}, hints...); got != want {
			t.Errorf("%q gave %s", content, got)
		}
	}
}

func TestOrderTellsRepeatedHoursApart(t *testing.T) {
	oslo, _ := ParseZone("Europe/Oslo")
	for _, e := range []struct{ clocks, flag, want string }{
		{"01:30 02:30 02:00 03:00", "", "23:30 00:30 01:00 02:00"},
		{"03:00 02:00 02:30 01:30", "", "02:00 01:00 00:30 23:30"},
		{"01:00 02:00 02:00 03:00", "", "23:00 00:00 01:00 02:00"},
		{"02:30 02:30 02:00 02:00 03:00", "", "00:30 00:30 01:00 01:00 02:00"},
		{"01:00 01:00 02:00 02:00 03:00 03:00", "", ""},
		{"03:00 02:30 02:00 01:30", "", ""},
		{"01:30 02:00 02:30 03:00", "", ""},
		{"01:30 02:30 02:00 02:40 02:10 03:00", "", ""},
		{"02:30 02:00", "", ""},
		{"02:00 02:30", "first", "00:00 00:30"},
		{"02:00 02:30", "last", "01:00 01:30"},
	} {
		content := "t" + strings.ReplaceAll(" "+e.clocks, " ", "\n2024-10-27T")
		got, _ := outcome(t, content, table.CSV{Zone: oslo, RepeatedTime: e.flag})
		clocks := strings.NewReplacer("t time: ", "", "2024-10-26T", "", "2024-10-27T", "", ":00|", " ").Replace(got + "|")
		if e.want == "" && !strings.Contains(got, "--repeated-time") || e.want != "" && clocks != e.want+" " {
			t.Errorf("%s gave %s", e.clocks, got)
		}
	}
}

func TestRepeatedHoursSpanParts(t *testing.T) {
	oslo, _ := ParseZone("Europe/Oslo")
	random := rand.New(rand.NewPCG(1, 2))
	var lines, want []string
	for _, change := range []time.Time{time.Date(2023, 10, 29, 1, 0, 0, 0, time.UTC), time.Date(2024, 10, 27, 1, 0, 0, 0, time.UTC)} {
		for at := change.Add(-90 * time.Minute); at.Before(change.Add(90 * time.Minute)); at = at.Add(time.Duration(random.IntN(4)) * time.Second) {
			lines = append(lines, fmt.Sprintf("%s,%s\n", at.In(oslo).Format(time.DateTime), strings.Repeat("x", 500)))
			want = append(want, at.Format("2006-01-02T15:04:05"))
		}
	}
	for _, workers := range []int{1, 3} {
		tab, err := surveyed(t, "t,note\n"+strings.Join(lines, ""), table.CSV{Zone: oslo}, &table.Crew{Options: table.Options{Workers: workers}}, Hint{})
		if err != nil {
			t.Fatal(err)
		} else if len(tab.Parts) < 6 || !slices.Equal(cells(t, tab)[0], want) {
			t.Errorf("%d workers read other times from %d parts", workers, len(tab.Parts))
		}
		slices.Reverse(lines)
		slices.Reverse(want)
	}
}
