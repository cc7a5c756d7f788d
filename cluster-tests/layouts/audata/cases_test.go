package audata_test

import (
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
)

// Each file gives the right rows. If it is ambiguous, it first gives an error that names the flag which settles it.
func TestOrdinaryFiles(t *testing.T) {
	const march = "2024-03-01T00:00:00Z,1\n2024-03-02T00:00:00Z,2\n"
	for _, c := range []struct{ file, ask, flags, want string }{
		{"second-header.csv", "--header-line 4", "--header-line 4",
			"time,temp,rh\n2024-03-01T11:00:00Z,21.5,50\n2024-03-01T11:01:00Z,21.6,50\n2024-03-01T11:02:00Z,21.7,51\n2024-03-01T11:03:00Z,21.7,51\n"},
		{"no-header.csv", "--no-header", "--no-header", "0,1,2\n39,clerk,40\n50,manager,13\n38,cleaner,41\n"},
		{"spaces.txt", "", "", "time,v\n1970-01-01T00:00:01Z,100\n1970-01-01T00:00:02Z,200\n1970-01-01T00:00:03Z,300\n"},
		{"glued.csv", "--text", "--text channels --text pair", "id,channels,pair\n1,101 102,\"1,2\"\n2,103 104,\"3,4\"\n"},
		{"thousands.tsv", "--decimal", "--decimal comma", "date,v\n2024-02-13T00:00:00Z,1234\n2024-02-14T00:00:00Z,987\n2024-02-15T00:00:00Z,12500\n"},
		{"codes.csv", "--text gene", "--text gene", "fw,gene,phone\n1.10,2310009E13,+4712345678\n1.1,1110002E22,+4787654321\n"},
		{"units.csv", "--skip-rows 2", "--skip-rows 2", "name,v,w\na,1.5,2\nb,1.6,3\n"},
		{"one-column.csv", "", "", "v\n1.0\n\"\"\n3.0\n"},
		{"index.csv", "", "", "date,index\n2024-03-01T00:00:00Z,5137.08\n2024-03-04T00:00:00Z,5130.95\n"},
		{"short-year.csv", "--century-start", "--century-start 1930", "born,v\n1965-03-15T00:00:00Z,1\n"},
		{"windows-1250.csv", "--encoding", "--encoding windows-1250", "id,city\n1,Łódź\n"},
		{"total.csv", "--footer-rows 1", "--footer-rows 1", "date,v\n" + march},
		{"nanoseconds.csv", "--origin 2024-01-01", "--origin 2024-01-01",
			"time,v\n2020-01-01T00:00:00Z,1\n2024-01-01T00:00:00.000000001Z,1\n2024-01-01T00:00:00.000000005Z,2\n"},
		{"footer.csv", "", "", "time,v\n" + march},
		{"months.csv", "", "", "month,v\n2024-01-01T00:00:00Z,1\n2024-02-01T00:00:00Z,2\n"},
		{"date-and-time.csv", "", "", "Time,v\n2024-03-01T10:00:00Z,1\n"},
		{"clock-change.csv", "", "--zone Europe/Oslo", "time,v\n2024-10-26T23:30:00Z,1\n2024-10-27T00:30:00Z,1\n2024-10-27T01:00:00Z,1\n2024-10-27T02:00:00Z,1\n"},
	} {
		t.Run(c.file, func(t *testing.T) {
			d, line := newDesk(t), "import cases/"+c.file+" --table t -o t.h5 "
			if c.ask != "" {
				d.refused(line, c.ask)
			}
			d.audata(line + c.flags)
			d.same("rows", d.audata("read t.h5 t --no-guard"), c.want)
		})
	}
}

func TestBackfilledRowsAreFound(t *testing.T) {
	d := newDesk(t)
	d.same("rows", d.audata("read cases/backfilled.h5 t --from 10 --to 12 --seconds --columns time"), "time\n10.0\n11.0\n")
	d.write("t.csv", "time,v\n11,1\n11.5,1\n")
	rig.Contains(t, d.audata("append cases/backfilled.h5 t.csv --time-unit s --duplicates skip --json"), `"rows":1,"skipped":1`)
}
