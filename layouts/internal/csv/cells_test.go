package csv

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
)

func TestNumbers(t *testing.T) {
	as := func(t bpindex.Type) *Hint { return &Hint{Kind: table.Number, Type: t, Typed: true} }
	list := &Hint{Kind: table.List, Type: bpindex.Int8, Typed: true}
	check(t, []example{
		{content: "a\n00501\n12\n", want: "a text: 00501|12"},
		{content: "a\n023.5\n101.25\n", want: "error: --number a or --text a"},
		{content: "a\n023.5\n101.25\n", opts: table.CSV{Numbers: []string{"a"}}, want: "a float64: 23.5|101.25"},
		{content: "a\n=\"007\"\n", want: "a text: 007"},
		{content: "a\nNA\nDE\n", want: "a text: NA|DE"},
		{content: "a\nNA\n", want: "a text: NA"},
		{content: "a\nNA\n1\n", want: "a float64: NaN|1"},
		{content: "a\n-999\n1\n", opts: table.CSV{Missing: []string{"-999"}}, want: "a float64: NaN|1"},
		{content: "a\n1\n2\n3x\n", want: `error: row 3 (line 4), column a: "3x" is not a number: --missing "3x" reads it as missing, and --text a keeps`},
		{content: "a\n9007199254740993\n-9223372036854775808\n", want: "a int64: 9007199254740993|-9223372036854775808"},
		{content: "a\n18446744073709551615\n", want: "a uint64: 18446744073709551615"},
		{content: "a\n18446744073709551617\n", want: "a text: 18446744073709551617", remark: "no integer type"},
		{content: "a\n9007199254740993\n\"\"\n", want: "a text: 9007199254740993|", remark: "missing value on line 3"},
		{content: "a\n+1\n.5\n1E3\n-inf\n2.\n", want: "a float64: 1|0.5|1000|-Inf|2"},
		{content: "a,b\n1.234,x\n", want: "a float64: 1.234; b text: x"},
		{content: "a;b\n1.234;x\n", want: `error: row 1 (line 2), column a: "1.234" could have a decimal mark or a thousands separator: name the decimal mark with --decimal`},
		{content: "a,b\n\"1,234\",x\n", want: "error: --decimal"},
		{content: "a;b\n1.234;0,5\n987;1\n", want: "a int64: 1234|987; b float64: 0.5|1"},
		{content: "a;b\n1,234;0.5\n987;1\n", want: "a int64: 1234|987; b float64: 0.5|1"},
		{content: "a,b\n\"1,234\",0.5\n", want: "a int64: 1234; b float64: 0.5"},
		{content: "a;b\n52.520;1,5\n48.137;2,5\n", want: "error: --decimal comma reads it as thousands, and --text a keeps"},
		{content: "a;b\n1,234;0.5\n", want: "error: --decimal point reads it as thousands"},
		{content: "a;b\n1.234;0,5\n", opts: table.CSV{Decimal: ','}, want: "a int64: 1234; b float64: 0.5"},
		{content: "a;b\n1,234;x\n", opts: table.CSV{Decimal: ','}, want: "a float64: 1.234; b text: x"},
		{content: "a;b\n1,5;x\n2.5;y\n", want: `error: "2.5" has another decimal mark`},
		{content: "a,b\n192.168.1.20,1.2.10\n", want: "a text: 192.168.1.20; b text: 1.2.10"},
		{content: "a;b\n192.168.100.200;1\n", want: "error: --text a"},
		{content: "a\ntrue\n\"\"\n", want: "a text: true|", remark: "cannot express"},
		{content: "a\n007\n2.0\n1e2\ntrue\n-128\n", hint: as(bpindex.Int8), want: "a int8: 7|2|100|1|-128"},
		{content: "a\n1\n300\n", hint: as(bpindex.Int8), want: `error: row 2 (line 3), column a: "300" is outside the range of int8, -128 to 127`},
		{content: "a\n-1\n", hint: as(bpindex.Uint16), want: "error: 0 to 65535"},
		{content: "a\n2.7\nx\n", hint: as(bpindex.Int8), want: `error: "2.7" is not a whole number`},
		{content: "a\nNA\n", hint: as(bpindex.Int8), want: "error: int8 cannot express"},
		{content: "a\n1e60\n", hint: as(bpindex.Float32), want: "error: too large for float32"},
		{content: "a\n9007199254740993\n", hint: as(bpindex.Float64), want: "error: more digits than float64 keeps"},
		{content: "a\nNaN\n", hint: &Hint{Kind: table.Number, Required: true}, want: "a float64: NaN"},
		{content: "a,b\n1,2\n,3\n", hint: &Hint{Required: true}, want: "error: row 2 (line 3), column a: the cell is empty"},
		{content: "a\nYes\n0\n", hint: &Hint{Kind: table.Bool, Name: "b"}, want: "b bool: 1|0"},
		{content: "a\n1\n", hint: &Hint{Kind: table.Text}, want: "a text: 1"},
		{content: "a\nlow\nmid\n", hint: &Hint{Levels: []string{"low", "high"}}, want: `error: "mid" is not one of the levels`},
		{content: "a\n\"[1, -2]\"\n[]\n", hint: list, want: "a list: [1 -2]|[]"},
		{content: "a\n\"[1, 2.5]\"\n", hint: &Hint{OrList: true}, want: "a list: [1 2.5]"},
		{content: "a\n\"[1, 300]\"\n", hint: list, want: "error: has the element 300, which is outside"},
		{content: "a\n[[1]]\n", hint: list, want: "error: not a flat list"},
		{content: "a\n[1 200]\n", hint: list, want: "error: not a flat list"},
	})
}

func TestAMissingNumberMatchesByValue(t *testing.T) {
	missing := func(word string) table.CSV { return table.CSV{Missing: []string{word}} }
	check(t, []example{
		{content: "a\n-999.0\n1.5\n-999.00\n-9.99e+02\n-999.5\n", opts: missing("-999"), want: "a float64: NaN|1.5|NaN|NaN|-999.5"},
		{content: "a;b\n-999,0;x\n1;y\n", opts: missing("-999"), want: "a float64: NaN|1; b text: x|y"},
		{content: "a;b\n-99,90;x\n1,5;y\n", opts: missing("-99.9"), want: "a float64: NaN|1.5; b text: x|y"},
		{content: "a\n1\n-999\n", opts: missing("-999.0"), want: "a float64: 1|NaN"},
		{content: "a;b\n999,000;x\n1.5;y\n", opts: missing("999"), want: "a float64: 999000|1.5; b text: x|y"},
		{content: "a\n9223372036854775806\n", opts: missing("9223372036854775807"), want: "a int64: 9223372036854775806"},
		{content: "a\nx\ny\n9.0\n", opts: missing("9"), want: "a text: x|y|9.0"},
		{content: "a\n1\n-9.0\n", opts: missing("-9"), hint: &Hint{Required: true}, want: `error: "-9.0" stands for a missing value`},
	})
}

func TestABareNAAmongQuotedCellsIsMissing(t *testing.T) {
	check(t, []example{
		{content: "\"n\",\"s\"\n1,NA\n2,\"a\"\n3,\"NA\"\n", want: "n int64: 1|2|3; s text: |a|NA"},
		{content: "\"n\",\"s\"\n1,NA\n2,DE\n3,\"a,b\"\n", want: "n int64: 1|2|3; s text: NA|DE|a,b"},
		{content: "n,s\n1,NA\n2,\"a,b\"\n", want: "n int64: 1|2; s text: NA|a,b"},
		{content: "\"s\",\"n\"\n\"a\",1\nNA,2\n", hint: &Hint{Kind: table.Text, Required: true}, want: `error: "NA" stands for a missing value`},
	})
}

func TestAZoneInAColumnsName(t *testing.T) {
	const row = "\",v\n2024-03-01 12:00,1\n"
	east, _ := ParseZone("+01:00")
	for _, name := range []string{"Date Time, GMT-05:00", "time (UTC+1)", "time_utc+0530", "time (+01:00)", "Time [CET]", "time_PST", "t Europe/Oslo"} {
		check(t, []example{
			{content: `"` + name + row, want: "error: its column's name does: give that with --zone"},
			{content: `"` + name + row, opts: table.CSV{Zone: east}, want: name + " time: 2024-03-01T11:00:00; v int64: 1"},
		})
	}
	for _, name := range []string{"time (UTC)", "Date Time, GMT+00:00", "EST_DATE", "START DATE", "day-1"} {
		check(t, []example{{content: `"` + name + row, want: name + " time: 2024-03-01T12:00:00; v int64: 1"}})
	}
}

func TestFloatsAreThoseOfStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[0-9]{1,22}(\.[0-9]{1,25})?(e-?[0-9]{1,2})?`).Draw(t, "text")
		want, _ := strconv.ParseFloat(text, 64)
		for mark, text := range map[byte]string{'.': text, ',': strings.Replace(text, ".", ",", 1)} {
			if got, err := parseFloat(text, mark); err != nil || math.Float64bits(got) != math.Float64bits(want) {
				t.Fatalf("%s is %v, %v", text, got, err)
			}
		}
		short := rapid.StringMatching(`-?[0-9]{1,8}(\.[0-9]{0,9})?`).Draw(t, "short")
		want, _ = strconv.ParseFloat(short, 64)
		if got, _, ok := parseShort([]byte(short), '.'); ok && math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s is %v", short, got)
		}
		x := rapid.Float64().Draw(t, "x")
		written := AppendFloat(nil, x, 64)
		if got, err := parseFloat(string(written[:len(written)-1]), '.'); got != x || err != nil {
			t.Fatalf("%s is %v, %v", written, got, err)
		}
	})
}

func TestShortNumbersAreReadAsOthers(t *testing.T) {
	short := regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		const alphabet = "00123456789123456789...-,/:e \xba\xff"
		cell := make([]byte, 1+random.IntN(11))
		for i := range cell {
			cell[i] = alphabet[random.IntN(len(alphabet))]
		}
		want, _ := strconv.ParseFloat(string(cell), 64)
		_, fraction, _ := strings.Cut(string(cell), ".")
		got, decimals, ok := parseShort(cell, '.')
		if ok != short.Match(cell) || ok && (math.Float64bits(got) != math.Float64bits(want) || decimals != len(fraction)) {
			t.Fatalf("%q is %v with %d decimals, %v", cell, got, decimals, ok)
		}
	}
}

func TestSpellingsOfOneTime(t *testing.T) {
	want := time.Date(2024, 3, 14, 15, 4, 0, 0, time.UTC).UnixNano()
	for _, text := range []string{
		"2024-03-14T15:04:00Z", "2024-03-14t15:04z", "2024-03-14 15:04:00.000000 UTC", "2024/3/14 15:04", "20240314T150400Z", "20240314 1504",
		"2024-03-14T16:04:00+01:00", "2024-03-14 09:34:00 -0530", "2024-03-14 17:04:00+02", "2024-03-14 17:04 UTC+02:00", "2024-03-14 16:04:00 +0100 CET",
		"2024-03-14T16:04:00+01:00[Europe/Oslo]", "2024-03-14 16:04:00 Europe/Oslo", "2024-03-14 11:04 EDT", "2024-03-14 15:03:59,9999999996",
		"14.03.2024 15:04", "14. 3. 2024 15:04", "14/03/24 15:04", "3/14/2024 3:04 PM", "3/14/2024, 3:04:00\u202fp.m.", "14-Mar-24 15:04", "14MAR2024 15:04",
		"14 March 2024 15:04", "March 14th, 2024 at 3:04pm", "Thu, 14 Mar 2024 15:04:00 GMT", "Thu Mar 14 15:04:00 2024", "Thu Mar 14 16:04:00 CET 2024",
		"Thu Mar 14 2024 16:04:00 GMT+0100 (Central European Standard Time)", "Thursday, March 14, 2024 3:04 PM",
	} {
		if got, err := ParseTime(text, table.CSV{}); got != want || err != nil {
			t.Errorf("%q is %v, %v", text, time.Unix(0, got).UTC(), err)
		}
	}
	for _, text := range []string{"", "May", "20240314", "2024-02-30", "2024-03-14 25:00", "2024-03-14 x", "01/02/2024", "2024-03-14 15:04 CST", "9999-12-31"} {
		if _, err := ParseTime(text, table.CSV{}); err == nil {
			t.Errorf("%q is taken for a time", text)
		}
	}
}

func TestTimesAreThoseOfPackageTime(t *testing.T) {
	oslo, _ := ParseZone("Europe/Oslo")
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Int64Range(-9e18, 9e18).Draw(t, "nanoseconds")
		written := AppendTime(nil, want, oslo)
		if got, err := ParseTime(string(written[:len(written)-1]), table.CSV{}); got != want || err != nil {
			t.Fatalf("%s is %v, %v", written, got, err)
		}
	})
}

func TestTimeColumns(t *testing.T) {
	oslo, _ := ParseZone("Europe/Oslo")
	chicago, _ := ParseZone("America/Chicago")
	check(t, []example{
		{content: "t\n01/02/2024\n", want: `error: row 1 (line 2), column t: "01/02/2024" could have the day or the month first: say which with --date-order`},
		{content: "t\n01/02/2024\n", opts: table.CSV{DateOrder: "mdy"}, want: "t time: 2024-01-02T00:00:00", remark: "read as UTC"},
		{content: "t,u\n01/02/2024,13/02/2024\n", want: "t time: 2024-02-01T00:00:00; u time: 2024-02-13T00:00:00"},
		{content: "t\n01.02.2024\n", want: "error: --date-order"},
		{content: "t;v\n01.02.24;1\n", want: "t time: 2024-02-01T00:00:00; v int64: 1"},
		{content: "t\n24/03/15\n", want: "error: or the year first"},
		{content: "t\n24-03-15\n", want: "error: or the year first"},
		{content: "t\n24/03/15\n", opts: table.CSV{DateOrder: "ymd"}, want: "t time: 2024-03-15T00:00:00"},
		{content: "t\n13/01/2024\n01/13/2024\n", hint: &Hint{Kind: table.Time}, want: "error: order of day and month"},
		{content: "t\nMay\nJune\n", want: "t text: May|June"},
		{content: "t\n2024-01-01T00:00:00.123456789Z\nNaT\n", want: "t time: 2024-01-01T00:00:00.123456789|-"},
		{content: "t\n2024-01-01 00:00Z\n2024-01-02 00:00\n", want: "error: --zone"},
		{content: "t\n2024-03-01 12:00\n2024-03-31 01:59\n2024-03-31 03:00\n", opts: table.CSV{Zone: oslo}, want: "t time: 2024-03-01T11:00:00|2024-03-31T00:59:00|2024-03-31T01:00:00"},
		{content: "t\n2024-03-01 12:00\n2024-03-31 02:30\n", opts: table.CSV{Zone: oslo}, want: "error: never was in Europe/Oslo"},
		{content: "t\n2024-10-27 02:30\n", opts: table.CSV{Zone: oslo}, want: "error: came twice"},
		{content: "t\n2024-10-27 02:30 CEST\n2024-10-27 02:30 CET\n", want: "t time: 2024-10-27T00:30:00|2024-10-27T01:30:00"},
		{content: "t\n2024-01-01 00:00 PST\n", want: "error: --zone"},
		{content: "t\n2024-01-01 00:00 CST\n", want: "error: --zone"},
		{content: "t\n2024-01-01 00:00 CST\n", opts: table.CSV{Zone: chicago}, want: "t time: 2024-01-01T06:00:00"},
		{content: "t\n9999-12-31\n", want: `error: outside the years 1678 to 2261: --missing "9999-12-31"`},
		{content: "t\n2024-01-01\nsoon\n", hint: &Hint{Kind: table.Time, OrNumbers: true}, want: `error: "soon" is not a date or time`},
		{content: "d\n-1 days +23:59:59.5\n\"2 days, 0:00:00\"\nPT1M1.5S\n-100:00:00\n", want: "d duration: -500ms|48h0m0s|1m1.5s|-100h0m0s"},
		{content: "d\n5m\n", want: "d text: 5m"},
		{content: "d\n5m\n1h 2.5s\n", hint: &Hint{Kind: table.Duration}, want: "d duration: 5m0s|1h0m2.5s"},
	})
}

func TestNumbersCountTimeExactly(t *testing.T) {
	tab, err := surveyed(t, "t\n1709251200.123456789\n-1e-3\nNA\n", table.CSV{}, new(table.Crew), Hint{Kind: table.Time, OrNumbers: true})
	if err != nil {
		t.Fatal(err)
	} else if tab.CountTime(0, table.Time, time.Hour, 0) == nil {
		t.Error("hours do not overflow")
	} else if err := tab.CountTime(0, table.Time, time.Second, 1e9); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(cells(t, tab)[0], "|"); got != "2024-03-01T00:00:01.123456789|1970-01-01T00:00:00.999|-" {
		t.Errorf("got %s", got)
	}
}

func parseFloat(text string, mark byte) (float64, error) {
	var n number
	if !n.parse([]byte(text), mark) {
		return 0, errNotNumber
	}
	return n.float(64), nil
}
