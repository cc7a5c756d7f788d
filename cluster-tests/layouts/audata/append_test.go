package audata_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/layouts/audata"
)

// forget makes a file like one that another program wrote.
func (d desk) forget(file, table string) {
	d.python(fmt.Sprintf(`with h5py.File(%q, "a") as f: del f[%q].attrs[".sheaf-import"]`, file, table))
}

func TestAnAppendReadsAsTheImportDid(t *testing.T) {
	for name, c := range map[string]struct{ first, flags, more, want string }{
		"zone":         {"time,v\n2024-01-05 10:00,1\n", "--zone Europe/Oslo", "time,v\n2024-07-05 10:00,2\n", "2024-07-05T08:00:00Z,2"},
		"offset":       {"time,v\n2024-01-05 10:00,1\n", "--zone -03:30", "time,v\n2024-07-05 10:00,2\n", "2024-07-05T13:30:00Z,2"},
		"UTC":          {"time,v\n2024-01-05 10:00,1\n", "", "time,v\n2024-07-05 10:00,2\n", "2024-07-05T10:00:00Z,2"},
		"unit":         {"time,v\n500,1\n", "--time-unit ms --origin 2024-03-01", "time,v\n1500,2\n", "2024-03-01T00:00:01.5Z,2"},
		"epoch":        {"time,v\n45352,1\n", "--time-unit d --epoch 1899-12-30", "time,v\n45353.5,2\n", "2024-03-02T12:00:00Z,2"},
		"Unix":         {"time,v\n2147483000,1\n", "", "time,v\n2147484000,2\n", "2038-01-19T03:20:00Z,2"},
		"timedelta":    {"wait,v\n500,1\n", "--type wait=timedelta --time-unit ms", "wait,v\n250,2\n", "0.25,2"},
		"missing":      {"id,v\n1,1.5\n", "--missing -999", "id,v\n2,-999\n", "2,"},
		"given order":  {"time,v\n01/02/2024,1\n", "--date-order mdy", "time,v\n03.02.2024,2\n", "2024-03-02T00:00:00Z,2"},
		"shown order":  {"time,v\n13/02/2024,1\n", "", "time,v\n01/03/2024,2\n", "2024-03-01T00:00:00Z,2"},
		"decimal":      {"id\tv\n1\t0,5\n", "", "id\tv\n2\t1.234\n", "2,1234.0"},
		"other locale": {"id,v\n1,0.5\n", "", "id;v\n2;20,5\n", "2,20.5"},
		"format":       {"day,v\n20240301,1\n", "--time-format %Y%m%d", "day,v\n20240302,2\n", "2024-03-02T00:00:00Z,2"},
		"century":      {"day,v\n15-Mar-65,1\n", "--century-start 1900", "day,v\n15-Mar-20,2\n", "1920-03-15T00:00:00Z,2"},
		"joined":       {"day,hour,v\n2024-03-01,10:00,1\n", "--date-time day,hour", "day,hour,v\n2024-03-02,11:00,2\n", "2024-03-02T11:00:00Z,2"},
		"joined there": {"Date,Time,v\n2024-03-01,10:00,1\n", "", "Time,v\n2024-03-02T11:00Z,2\n", "2024-03-02T11:00:00Z,2"},
		"skipped":      {"id,x,v\n1,a,1\n", "--type x=skip", "id,x,v\n2,b,2\n", "2,2"},
		"no rows yet":  {"time,v\n", "--time-unit min --zone Europe/Oslo", "time,v\n2,0.5\n", "1970-01-01T00:02:00Z,0.5"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.write("t.csv", c.first)
			d.audata("import t.csv " + c.flags)
			d.write("t.csv", c.more)
			d.audata("append t.h5 t.csv")
			rig.Contains(t, d.audata("read t.h5 t"), "\n"+c.want+"\n")
		})
	}
}

func TestEachTableOfAFolderKeepsItsOwn(t *testing.T) {
	d := newDesk(t)
	rig.Must(t, os.Mkdir(filepath.Join(d.dir, "logs"), 0o777))
	d.write("logs/a.csv", "day,v\n20240301,1\n")
	d.write("logs/b.csv", "when,v\n03/13/2024,1\n")
	d.audata("import logs --time-format %Y%m%d")
	d.write("b.csv", "when,v\n04/01/2024,2\n")
	d.audata("append logs.h5 b.csv")
	d.same("b", d.audata("read logs.h5 b --from 2024-04-01"), "when,v\n2024-04-01T00:00:00Z,2\n")
	d.write("a.csv", "day,v\n02032024,2\n")
	d.audata("append logs.h5 a.csv --time-format DAY=%d%m%Y")
	d.same("a", d.audata("read logs.h5 a --from 2024-03-02"), "day,v\n2024-03-02T00:00:00Z,2\n")
}

func TestAnotherMissingWordLeavesTheTablesOwn(t *testing.T) {
	d := newDesk(t)
	d.write("t.csv", "id,v\n1,1.5\n")
	d.audata("import t.csv --missing -999")
	d.write("t.csv", "id,v\n2,-999\n3,ERR\n")
	d.audata("append t.h5 t.csv --missing ERR")
	d.same("t", d.audata("read t.h5 t"), "id,v\n1,1.5\n2,\n3,\n")
}

func TestCodesAndLocalDaysAreRefused(t *testing.T) {
	d := newDesk(t)
	d.write("t.csv", "id,v\n123,1\n")
	d.audata("import t.csv")
	for _, rows := range []string{"007,1\n", "+4712345678,1\n", "1.1,1\n1.10,2\n"} {
		d.write("t.csv", "id,v\n"+rows)
		_, err := audata.AppendCSV(t.Context(), filepath.Join(d.dir, "t.csv"), filepath.Join(d.dir, "t.h5"), audata.Options{})
		rig.Contains(t, fmt.Sprint(err), "column id")
	}
	d.audata("append t.h5 t.csv --number id")
	paris, err := time.LoadLocation("Europe/Paris")
	rig.Must(t, err)
	days := audata.Options{Unit: 24 * time.Hour, Epoch: "1899-12-30"}
	days.CSV.Zone = paris
	for cell, opts := range map[string]audata.Options{"000000": {}, "45352.5": days} {
		d.write("u.csv", "time,v\n"+cell+",1\n")
		_, err := audata.Import(t.Context(), filepath.Join(d.dir, "u.csv"), filepath.Join(d.dir, "u.h5"), opts)
		rig.Contains(t, fmt.Sprint(err), map[string]string{"000000": "--number time", "45352.5": "1899-12-30T00:00+01:00"}[cell])
	}
}

func TestAFlagOverridesForOneAppend(t *testing.T) {
	d := newDesk(t)
	d.write("t.csv", "time,v\n2024-01-01 12:00,1\n")
	d.audata("import t.csv --zone Europe/Oslo -o rows.bp")
	d.command("export rows.bp t.h5 --layout audata").Output(t)
	for i, flags := range []string{"--zone Asia/Tokyo", "--fresh", ""} {
		d.write("t.csv", fmt.Sprintf("time,v\n2024-01-0%d 12:00,1\n", i+2))
		d.command("run -n 2 -- " + rig.Sheaf(t) + " audata append t.h5 t.csv " + flags).Output(t)
	}
	d.same("times", d.audata("read t.h5 t --columns time"), "time\n2024-01-01T11:00:00Z\n2024-01-02T03:00:00Z\n2024-01-03T12:00:00Z\n2024-01-04T11:00:00Z\n")
}

func TestAnAppendAsksWhatItsTableDoesNotSay(t *testing.T) {
	d := newDesk(t)
	d.write("t.csv", "time,v\n2024-01-01 12:00,1\n")
	d.audata("import t.csv --zone Europe/Oslo")
	d.forget("t.h5", "t")
	for i, c := range []struct{ cell, ask, flags string }{
		{"2024-01-02T12:00Z", "", ""},
		{"2024-01-03 12:00", "--zone", "--zone Europe/Oslo"},
		{"2024-01-04 12:00", "", ""},
		{"100", "--time-unit", "--time-unit h"},
		{"101", "", ""},
		{"474000", "--epoch", "--epoch unix"},
	} {
		d.write("t.csv", fmt.Sprintf("time,v\n%s,%d\n", c.cell, i))
		if c.ask != "" {
			d.refused("append t.h5 t.csv", c.ask)
		}
		d.audata("append t.h5 t.csv " + c.flags)
	}
	d.same("times", d.audata("read t.h5 t --columns time --from 2024-01-02T00:00Z"),
		"time\n2024-01-02T12:00:00Z\n2024-01-03T11:00:00Z\n2024-01-04T11:00:00Z\n2024-01-05T04:00:00Z\n2024-01-05T05:00:00Z\n2024-01-28T00:00:00Z\n")
}

func TestRowsThatAreThereAlready(t *testing.T) {
	d := newDesk(t)
	d.write("s.csv", series(0, 40_000))
	d.audata("import s.csv --origin 2024-03-01")
	d.write("s.csv", series(25_000, 70_000))
	d.refused("append s.h5 s.csv", "already has 15000 of the 45000 rows to append, the first of which is row 1: --duplicates skip")
	rig.Contains(t, d.audata("append s.h5 s.csv --duplicates skip --json"), `"rows":30000,"skipped":15000`)
	d.audata("append s.h5 s.csv --duplicates skip")
	d.same("once each", d.audata("read s.h5 s --seconds"), series(0, 70_000))

	// audata has stored some of these times a microsecond early.
	rig.Contains(t, d.audata("append ward/bed7.h5 ward/bed7 --time-unit s --duplicates skip --json"), `"rows":0,"skipped":40`, `"rows":0,"skipped":3000`)

	// A row that shares only its time is new, and so is the second of two that the table has once.
	for i, flags := range []string{"", "--type time=real"} {
		d.write("t.csv", "time,x,note\n1,,a\n,2,b\n3,4,\n")
		d.audata("import t.csv --force " + flags)
		d.write("t.csv", "time,x,note\n1,,b\n1,NaN,a\n1,,a\n,2,b\n3,4.5,\n3,4,\n")
		d.audata("append t.h5 t.csv --duplicates skip")
		d.same(fmt.Sprint(i), d.audata("read t.h5 t --seconds"), "time,x,note\n1.0,,a\n,2.0,b\n3.0,4.0,\n1.0,,b\n1.0,,a\n3.0,4.5,\n")
	}
}

func TestIntegersWiden(t *testing.T) {
	d := newDesk(t)
	stored := func() string {
		return d.python(`t = h5py.File("t.h5")["t"]; print(t.dtype["v"], t["v"].tolist(), json.loads(t.attrs[".meta"])["columns"]["v"])`)
	}
	d.write("t.csv", "time,v\n0,20\n")
	d.audata("import t.csv --type v=int8")
	d.write("t.csv", "time,v\n1,300\n")
	d.refused("append t.h5 t.csv", "--type v=int8")
	d.forget("t.h5", "t")
	d.audata("append t.h5 t.csv --time-unit s")
	d.write("t.csv", "time,v\n2,21.0\n")
	d.audata("append t.h5 t.csv")
	d.same("whole", stored(), "int64 [20, 300, 21] {'signed': True, 'type': 'integer'}\n")
	d.write("t.csv", "time,v\n2,21\n3,20.5\n4,\n")
	d.audata("append t.h5 t.csv --duplicates skip")
	d.same("real", stored(), "float64 [20.0, 300.0, 21.0, 20.5, nan] {'type': 'real'}\n")

	d.write("t.csv", "time,v\n0,9007199254740993\n")
	d.audata("import t.csv --force")
	d.write("t.csv", "time,v\n1,20.5\n")
	d.refused("append t.h5 t.csv", "column v cannot be widened")
}

func TestFloat32IsNotRoundedUnasked(t *testing.T) {
	d := newDesk(t)
	for _, c := range []struct{ flags, want string }{
		{"--type v=real", "0.5\n0.25\n1234567.89"},
		{"--type v=float32", "0.5\n0.25\n1234567.9"},
		{"--lossy", "0.5\n0.25\n1234567.9"},
	} {
		d.write("t.csv", "v\n0.5\n")
		d.audata("import t.csv --type v=float32 --force")
		d.forget("t.h5", "t")
		d.write("t.csv", "v\n0.25\n1234567.89\n")
		d.refused("append t.h5 t.csv", "row 2, column v: 1234567.89 would be rounded")
		d.audata("append t.h5 t.csv " + c.flags)
		d.refused("append t.h5 t.csv", "already has 2 of")
		d.same(c.flags, d.audata("read t.h5 t"), "v\n"+c.want+"\n")
	}
	d.write("t.csv", "v\n0.1\n1e-60\n")
	d.refused("append t.h5 t.csv", "row 2, column v: 1e-60 does not fit")
}

func TestAKilledAppendLeavesTheFileWhole(t *testing.T) {
	d := newDesk(t)
	d.write("s.csv", series(0, 100_000))
	d.audata("import s.csv")
	before := d.audata("read s.h5 s --seconds")
	d.write("s.csv", "time,n,kind,note\n1e6,20.5,k9,last\n")
	p := d.command("audata append s.h5 s.csv").Start(t)
	rig.Until(t, "the column is being widened", func() bool { return p.Ended() || strings.Contains(p.Stderr(), "is widened") })
	p.Signal(syscall.SIGKILL)
	p.Wait(t)
	// The command may have finished before the signal came.
	if after := d.audata("read s.h5 s --seconds"); !strings.HasSuffix(after, ",last\n") {
		d.same("after the kill", after, before)
	}
	d.audata("append s.h5 s.csv --duplicates skip")
	d.same("again", d.python(`n = h5py.File("s.h5")["s"]["n"]; print(len(n), n.sum())`), "100001 4950020.5\n")
	if left, _ := filepath.Glob(filepath.Join(d.dir, ".*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestANewLevelOfAnOrderedFactor(t *testing.T) {
	d := newDesk(t)
	d.write("t.csv", "id,grade\n1,low\n2,high\n")
	d.audata("import t.csv --ordered grade --levels grade=low,high")
	d.write("t.csv", "id,grade\n3,top\n")
	d.refused("append t.h5 t.csv", "--ordered grade")
	d.refused("append t.h5 t.csv --levels grade=low,top,high", "only above")
	d.audata("append t.h5 t.csv --levels grade=low,high,top")
	rig.Contains(t, d.audata("ls t.h5"), "low < high < top")
}

func TestAnOriginThatLeavesItsZoneOpen(t *testing.T) {
	d := newDesk(t)
	rig.Must(t, os.Rename(filepath.Join(d.dir, "cases/origin-shanghai.h5"), filepath.Join(d.dir, "t.h5")))
	d.write("t.csv", "time,v\n2024-01-01T21:00+08:00,2\n")
	for _, line := range []string{"read t.h5 t", "read t.h5 t --zone Europe/Oslo", "read t.h5 t --seconds --from 2024-01-01", "append t.h5 t.csv", "append t.h5 new t.csv"} {
		d.refused(line, "what CST is: name the place where the file was written with --zone")
	}
	rig.Contains(t, d.audata("ls t.h5 --json"), `"origin":null`, `"rows":1`)
	d.same("Shanghai", d.audata("read t.h5 t --zone Asia/Shanghai"), "time,v\n2024-01-01T20:00:00+08:00,1\n")
	d.same("Chicago", d.audata("read t.h5 t --zone America/Chicago"), "time,v\n2024-01-01T20:00:00-06:00,1\n")
	d.audata("append t.h5 t.csv --zone Asia/Shanghai")
	d.same("seconds", d.audata("read t.h5 t --seconds --from 0"), "time,v\n72000.0,1\n75600.0,2\n")
	d.same("kept", d.audata("read t.h5 t"), "time,v\n2024-01-01T12:00:00Z,1\n2024-01-01T13:00:00Z,2\n")

	for _, zone := range []string{"IST", ""} {
		d.python(`with h5py.File("o.h5", "w") as f:
	f.attrs[".meta"] = json.dumps({"time_origin": "2024-03-01 12:00:00.000000 ` + zone + `"})
	f["t"] = np.array([(0,)], [("time", "f8")]); f["t"].attrs[".meta"] = '{"columns": {"time": {"type": "time"}}}'`)
		d.refused("read o.h5 t", "--zone")
		d.same("as seconds", d.audata("read o.h5 t --seconds --to 1"), "time\n0.0\n")
		d.same(zone, d.audata("read o.h5 t --zone Asia/Kolkata"), "time\n2024-03-01T12:00:00+05:30\n")
	}
}

func TestNanosecondsFarFromTheOrigin(t *testing.T) {
	d := newDesk(t)
	d.write("t.csv", "time,v\n2020-01-01T00:00:00.000000001Z,1\n2024-01-01T00:00:00.000000005Z,2\n")
	d.refused("import t.csv", "--lossy")
	d.audata("import t.csv --lossy")
	d.write("t.csv", "time,v\n2025-01-01T00:00:00.000000005Z,3\n")
	d.refused("append t.h5 t.csv --fresh", "--lossy")
	d.audata("append t.h5 t.csv")
	d.same("rounded", d.audata("read t.h5 t --from 1"), "time,v\n2024-01-01T00:00:00Z,2\n2025-01-01T00:00:00Z,3\n")
}

func TestAWindowAsksForTheZoneOfALocalTable(t *testing.T) {
	d := newDesk(t)
	d.write("t.csv", "time,v\n2024-04-01 10:00,1\n")
	d.audata("import t.csv --zone Europe/Oslo")
	if r := d.command("audata read t.h5 t --from 20240401").Run(t); r.Code != 2 || !strings.Contains(r.Stderr, "2024-04-01T00:00 or 20240401s") {
		t.Errorf("a bound that could be a date gave %v", r)
	}
	d.refused("read t.h5 t --from 2024-04-01T10:00", "--zone Europe/Oslo or --zone UTC")
	rig.Contains(t, d.audata("read t.h5 t --from 2024-04-01T10:00 --zone Europe/Oslo"), "T10:00:00+02:00,1")
	rig.Contains(t, d.audata("read t.h5 t --from 2024-04-01T08:00Z"), "T08:00:00Z,1")
}
