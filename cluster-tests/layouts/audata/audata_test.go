// Package audata_test runs sheaf audata, with h5py and audata's own files as the judges.
package audata_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func TestMain(m *testing.M) { rig.Main(m) }

// A desk is a folder with a copy of testdata.
type desk struct {
	*testing.T
	dir string
}

func newDesk(t *testing.T) desk {
	t.Parallel()
	d := desk{t, t.TempDir()}
	if err := os.CopyFS(d.dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d desk) write(name, text string) {
	if err := os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o666); err != nil {
		d.Fatal(err)
	}
}

func (d desk) command(line string, more ...string) rig.Command {
	return rig.In(d.dir, append(append([]string{rig.Sheaf(d)}, strings.Fields(line)...), more...)...)
}

func (d desk) audata(line string, more ...string) string {
	d.Helper()
	return d.command("audata "+line, more...).Output(d)
}

func (d desk) dump(files ...string) string {
	script, _ := filepath.Abs("dump.py")
	return rig.In(d.dir, append([]string{tools.H5py(d), script}, files...)...).Output(d)
}

func (d desk) python(code string) string {
	return rig.In(d.dir, tools.H5py(d), "-c", "import h5py, json, numpy as np\n"+code).Output(d)
}

func (d desk) same(what, got, want string) {
	d.Helper()
	if got != want {
		d.Errorf("%s:\n%.1500s\nwant:\n%.1500s", what, got, want)
	}
}

func (d desk) refused(line, want string) {
	d.Helper()
	before := rig.Snapshot(d, d.dir)
	if r := d.command("audata " + line).Run(d); r.Code != 1 || !strings.Contains(r.Stderr, want) {
		d.Errorf("%s: %v; want %q", line, r, want)
	}
	d.same(line, rig.Snapshot(d, d.dir), before)
}

func TestEqualsAudata(t *testing.T) {
	d := newDesk(t)
	d.audata("import ./ward/bed7/ --origin 2026-12-25T04:23:34.729280Z")
	d.same("ward", d.dump("bed7.h5", "ward/bed7.h5"), d.dump("ward/bed7.h5"))
	d.audata(`import types/alerts.csv --table device/alerts --title Alerts --author Zoë --organization Example
		--type duration=timedelta --type temperature=float32 --type times_broken=uint16 --type trim=int8
		--ordered problem --time-range alert_period=start_time,end_time`,
		"--levels", "problem=Misconfigured,Cracked,On Fire", "--comment", "notes=free text")
	d.same("types", d.dump("alerts.h5"), d.dump("types/alerts.h5"))
	d.same("golden", d.dump("golden.h5"), d.dump("types/alerts.h5"))

	for _, file := range []string{"types/alerts.h5", "golden.h5"} {
		d.same(file, d.audata("read "+file+" device/alerts --from 0 --to 2024-03-02 --columns start_time,problem,temperature,notes"),
			"start_time,problem,temperature,notes\n2024-03-01T08:00:00Z,Cracked,36.6,first note\n2024-03-01T09:15:00.000001Z,,-1e-07,größe 日本\n")
		d.same("a range", d.audata("read "+file+" device/alerts --by alert_period --from 28810 --to 28820 --columns trim"), "trim\n-128\n")
		if listing := d.audata("ls " + file); strings.Contains(listing, "private") || !strings.Contains(listing, "/device/alerts: 4 rows") {
			t.Error(listing)
		}
		head, rows, _ := strings.Cut(d.dump(file), "}\n")
		d.write("again.csv", d.audata("read "+file+" device/alerts"))
		d.refused("append "+file+" device/alerts again.csv --time-unit s", "already has 4 of the 4 rows")
		d.audata("append " + file + " device/alerts again.csv --time-unit s --duplicates keep")
		d.same("appended", d.dump(file), head+"}\n"+rows+rows)
	}
}

func series(first, end int) string {
	var text strings.Builder
	text.WriteString("time,n,kind,note\n")
	for i := first; i < end; i++ {
		fmt.Fprintf(&text, "%d.5,%d,k%d,note number %d\n", i, i%100, 9-i/10000, i)
	}
	return text.String()
}

func TestAnyNumberOfRanks(t *testing.T) {
	d := newDesk(t)
	d.write("ward/bed7/long.csv", series(0, 90_000))
	const line = "import ward/bed7 --title T --comment n=count -o "
	d.audata(line + "one.h5")
	d.command("run -n 3 -- " + rig.Sheaf(t) + " audata " + line + "three.h5").Output(t)
	d.audata(line + "rows.bp")
	d.command("export rows.bp later.h5 --layout audata").Output(t)
	want := d.dump("one.h5")
	d.same("3 ranks", d.dump("three.h5"), want)
	d.same("through BP", d.dump("later.h5"), want)
}

func TestAppend(t *testing.T) {
	d := newDesk(t)
	d.write("t.csv", "time,n,state,note\n0,1,ok,a\n1,2,,b\n")
	d.audata("import t.csv --type n=int8 --type state=factor --meta", `{"site": 12345678901234567890}`)
	d.python(`with h5py.File("t.h5", "a") as f:
	f["t"].attrs["gain"] = np.float32([1, 2]); f["t"].attrs[".meta"] = json.dumps({**json.loads(f["t"].attrs[".meta"]), "lab": "x"})`)
	for want, text := range map[string]string{"300": "time,n,state,note\n2,300,ok,c\n", "2.7": "time,n,state,note\n2,2.7,ok,c\n", "note": "time,n,state\n2,3,ok\n", "extra": "time,n,state,note,extra\n2,3,ok,c,4\n"} {
		d.write("bad.csv", text)
		d.refused("append t.h5 t bad.csv", want)
	}
	var rows string
	for i := range 200 {
		rows += fmt.Sprintf("%d.0,3,fault%d,c\n", i+2, i)
	}
	d.write("more.csv", "time,n,state,note\n"+rows)
	d.audata("append t.h5 t more.csv")
	d.same("rows", d.audata("read t.h5 t --seconds"), "time,n,state,note\n0.0,1,ok,a\n1.0,2,,b\n"+rows)
	d.same("h5py", d.python(`f = h5py.File("t.h5"); t = f["t"]; m = json.loads(t.attrs[".meta"])
print(t.dtype["state"], m["columns"]["state"]["levels"][t[-1]["state"]], m["lab"], t.attrs["gain"].dtype, json.loads(f.attrs[".meta"])["site"])`),
		"int16 fault199 x float32 12345678901234567890\n")
}

func TestWindows(t *testing.T) {
	d := newDesk(t)
	d.write("s.csv", series(0, 50_000))
	d.audata("import s.csv")
	expect := func(file, more, want, remark string) {
		t.Helper()
		r := d.command("audata read " + file + " s --seconds --columns time --from 20000.5 --to 20002.5 " + more).Run(t)
		if r.Stdout != "time\n20000.5\n20001.5\n"+want || !strings.Contains(r.Stderr, remark) || remark == "" && r.Stderr != "" {
			t.Errorf("%s: %v", file, r)
		}
	}
	expect("s.h5", "", "", "")
	d.python(`import shutil
shutil.copy("s.h5", "damaged.h5"); f = h5py.File("s.h5", "a"); s = f["s"]; rows = s[:]
with open("damaged.h5", "r+b") as d: d.seek(s.id.get_chunk_info(0).byte_offset + 9); d.write(b"damage")
for name in "sorted", "unsorted":
	with h5py.File(name + ".h5", "w") as g:
		g.attrs[".meta"] = f.attrs[".meta"]
		g.create_dataset("s", data=rows, chunks=(500,), maxshape=(None,), compression="gzip").attrs[".meta"] = s.attrs[".meta"]
	rows["time"][-5] = 20001
row = s[30000]; row["time"] = 20002; s[30000] = row
s.resize((50001,)); row["time"] = 20001.25; s[-1] = row; f.close()`)
	expect("s.h5", "", "20002.0\n20001.25\n", "")
	expect("damaged.h5", "", "", "") // so the first chunk was not read
	d.refused("read damaged.h5 s --from 20000 --scan", "read")
	expect("sorted.h5", "", "", "")
	expect("sorted.h5", "--sorted", "", "")
	expect("unsorted.h5", "", "20001.0\n", "")
	expect("unsorted.h5", "--sorted", "20001.0\n", "out of order")
	d.write("s.csv", series(20_001, 20_002))
	d.audata("append s.h5 s.csv --duplicates keep")
	expect("s.h5", "", "20002.0\n20001.25\n20001.5\n", "")
}

func TestNumbersForTimes(t *testing.T) {
	d := newDesk(t)
	d.write("s.csv", "timestamp,index,zip\n1709280000.25,0,00501\n")
	d.write("ms.csv", "timestamp,index,zip\n1709280000250,0,00501\n")
	d.refused("import ms.csv", "--time-unit")
	d.refused("import s.csv --type nothing=real", "nothing")
	d.audata("import s.csv")
	d.audata("import ms.csv --time-unit ms")
	d.refused("import s.csv", "--force")
	for _, name := range []string{"s", "ms"} {
		d.same(name, d.audata("read "+name+".h5 "+name), "timestamp,index,zip\n2024-03-01T08:00:00.25Z,0,00501\n")
	}
	for _, cells := range []string{"760000000", "3800000000", "5\n1709280000"} {
		d.write("other.csv", "time\n"+cells+"\n")
		d.refused("import other.csv", "--epoch")
	}
	d.write("empty.csv", "time,x\n")
	d.audata("import empty.csv")
	d.write("empty.csv", "time,x\n250,1.5\n")
	d.audata("append empty.h5 empty.csv --time-unit ms")
	d.same("offsets", d.audata("read empty.h5 empty"), "time,x\n1970-01-01T00:00:00.25Z,1.5\n")
}

func TestOrigins(t *testing.T) {
	d := newDesk(t)
	d.python(`with h5py.File("o.h5", "w") as f:
	for i, origin in enumerate([1709251200, "2024-03-01T02:00:00+02:00", "2024-02-29 22:00:00.000000 UTC+02:00", "2024-02-29 19:00:00.000000 EST"]):
		g = f.create_group(str(i)); g.attrs[".meta"] = json.dumps({"time_origin": origin})
		g["t"] = np.array([(1.5,)], [("time", ">f4")]); g["t"].attrs[".meta"] = np.bytes_('{"columns": {"time": {"type": "time"}}}')`)
	for i := range 4 {
		d.same(fmt.Sprint(i), d.audata(fmt.Sprintf("read o.h5 %d/t", i)), "time\n2024-03-01T00:00:01.5Z\n")
	}
}
