package audata_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTimeColumnsThatHoldSomethingElse(t *testing.T) {
	d := newDesk(t)
	for _, cell := range []string{"20240301", "2024030112", "202403011230", "20240301123059"} {
		d.write("t.csv", "timestamp,v\n"+cell+",1\n")
		d.refused("import t.csv", "dates without separators")
	}
	d.write("t.csv", "timestamp,v\n2024030112,1\n")
	d.audata("import t.csv --time-unit s")
	d.same("seconds", d.audata("read t.h5 t --from 1e0"), "timestamp,v\n2034-02-20T06:35:12Z,1\n")
	d.write("day.csv", "Date,Time\n2024-03-01,12:30:00\n")
	d.write("clock.csv", "Time\n12:30:00\n")
	d.refused("import clock.csv", "--type Time=timedelta")
	d.audata("import day.csv --type Time=timedelta")
	d.same("a time of day", d.audata("read day.h5 day"), "Date,Time\n2024-03-01T00:00:00Z,45000.0\n")
	d.write("day.csv", "Date,Time\n45365,12:30:00\n")
	d.refused("append day.h5 day.csv", "column Date: its table does not say what numbers such as 45365 count")
}

func TestNumbersThatMayNotBeTimes(t *testing.T) {
	d := newDesk(t)
	for column, text := range map[string]string{"index": "index,v\n0.5,1\n", "time": "time,day\n9.58,2009-08-16T00:00Z\n"} {
		d.write("t.csv", text)
		d.refused("import t.csv -o new.h5", "--type "+column+"=time or --type "+column+"=real")
		for _, kind := range []string{"time", "real"} {
			d.audata("import t.csv --force --type " + column + "=" + kind)
			d.same(text, d.python(`print(json.loads(h5py.File("t.h5")["t"].attrs[".meta"])["columns"]["`+column+`"]["type"])`), kind+"\n")
		}
	}
	d.write("t.csv", "country,index\nNO,0.961\n")
	d.audata("import t.csv --force")
	d.same("a later column", d.audata("read t.h5 t"), "country,index\nNO,0.961\n")

	// The dates of one table do not say when the seconds of another began.
	d.audata("import ward/bed7")
	d.same("seconds", d.audata("read bed7.h5 waveform/ecg --columns time --to 0.004"), "time\n1970-01-01T00:00:00Z\n")
	d.same("dates", d.audata("read bed7.h5 events --columns time --from 2024-03-01T08:01Z --to 2024-03-01T08:02Z"), "time\n2024-03-01T08:01:01.25Z\n")
}

func TestComplexColumns(t *testing.T) {
	d := newDesk(t)
	d.write("t.csv", "n,z,w\n1,(1+2j),-1.5e3j\n2,3-4i,7\n")
	d.audata("import t.csv --type z=complex --type w=complex64")
	d.write("t.csv", d.audata("read t.h5 t"))
	d.audata("append t.h5 t.csv --duplicates keep")
	d.same("h5py", d.python(`t = h5py.File("t.h5")["t"]; print(t.dtype["w"], t["z"].tolist(), t["w"].imag.tolist())`),
		"complex64 [(1+2j), (3-4j), (1+2j), (3-4j)] [-1500.0, 0.0, -1500.0, 0.0]\n")
	d.write("t.csv", "n,z,w\n1,1,1\n2,1,much\n")
	d.refused("append t.h5 t.csv", "row 2 (line 3), column w")
}

func TestRemarksOnAFolder(t *testing.T) {
	d := newDesk(t)
	d.write("ward/bed7/tabs.tsv", "a\tb\n1\t2\n")
	d.write("ward/bed7/none.csv", "time,note\n")
	d.write("ward/bed7/waveform/notes.txt", "")
	d.write("ward/bed7/.old.csv", "a\n1\n")
	if err := os.Symlink("../../types", filepath.Join(d.dir, "ward/bed7/linked")); err != nil {
		t.Fatal(err)
	}
	r := d.command("audata import ward/bed7").Run(t)
	for _, want := range []string{"tabs.tsv is passed over", "notes.txt is passed over", ".old.csv is passed over", "linked is passed over", "without any value, such as note"} {
		if r.Code != 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%v; want %q", r, want)
		}
	}
}
