package audata_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig"
)

func TestTheFlagThatIsAskedForSettlesACell(t *testing.T) {
	d := newDesk(t)
	for _, e := range []struct{ content, asked, flags, want string }{
		{"id,channels,pair\n1,101 102,\"1,2\"\n", "--text channels", "--text channels --text pair", "id,channels,pair\n1,101 102,\"1,2\"\n"},
		{"fw,gene\n1.10,2310009E13\n1.1,1110002E22\n", "--text gene", "--text gene", "fw,gene\n1.10,2310009E13\n1.1,1110002E22\n"},
		{"id\tv\na\t1.234\nb\t987\nc\t12.500\n", "--decimal comma", "--decimal comma", "id,v\na,1234\nb,987\nc,12500\n"},
		{"name,v,w\nUnits,V,W\nid,volt,watt\na,1.5,2\nb,1.6,3\n", "--skip-rows 2", "--skip-rows 2", "name,v,w\na,1.5,2\nb,1.6,3\n"},
		{"born,v\n15-Mar-65,1\n", "--century-start", "--century-start 1930", "born,v\n1965-03-15T00:00:00Z,1\n"},
		{"time,v\n2024-10-27 02:30,1\n", "--repeated-time", "--repeated-time last", "time,v\n2024-10-27T01:30:00Z,1\n"},
		{"time,v\n2024_064,1\n", "", "--time-format %Y_%j", "time,v\n2024-03-04T00:00:00Z,1\n"},
		{"day,at,v\n2024-03-01,10:00,1\n", "", "--date-time day,at", "at,v\n2024-03-01T10:00:00Z,1\n"},
		{"Date,Time,v\n2024-03-01,10:00:00,1\n", "", "", "Time,v\n2024-03-01T10:00:00Z,1\n"},
	} {
		d.write("t.csv", e.content)
		line := "import t.csv --force "
		if e.asked == "--repeated-time" {
			line += "--zone Europe/Oslo "
		}
		if e.asked != "" {
			d.refused(line, e.asked)
		}
		d.audata(line + e.flags)
		d.same(e.content, d.audata("read t.h5 t --zone UTC"), e.want)
	}
}

func TestClockChangeOnAnyNumberOfRanks(t *testing.T) {
	d := newDesk(t)
	oslo, err := time.LoadLocation("Europe/Oslo")
	if err != nil {
		t.Fatal(err)
	}
	var local, want strings.Builder
	local.WriteString("time,note\n")
	want.WriteString("time\n")
	for second := range 3 * 3600 {
		at := time.Date(2024, 10, 26, 23, 30, second, 0, time.UTC)
		fmt.Fprintf(&local, "%s,%s\n", at.In(oslo).Format(time.DateTime), strings.Repeat("x", 400))
		fmt.Fprintln(&want, at.Format(time.RFC3339))
	}
	d.write("t.csv", local.String())
	for _, ranks := range []string{"1", "3"} {
		d.command("run -n " + ranks + " -- " + rig.Sheaf(t) + " audata import t.csv --force --zone Europe/Oslo").Output(t)
		d.same(ranks+" ranks", d.audata("read t.h5 t --zone UTC --columns time"), want.String())
	}
}
