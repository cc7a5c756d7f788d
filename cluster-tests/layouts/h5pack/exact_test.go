package h5pack_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
)

func TestInitGivesEveryDigitBack(t *testing.T) {
	columns := [][4]string{
		{"short", "float32", "0.1", "-2.5e-3"},
		{"price", "float64", "1.5", "1234567.89"},
		{"tiny", "float64", "1.5", "1e-60"},
		{"vast", "float64", "1.5", "1e60"},
		{"mixed", "float64", "0.5", "16777217"},
		{"score", "float32", "0.5", "NaN"},
		{"ticks", "float64", "nan", "16777217"},
		{"count", "float64", "1", "70000"},
		{"id", "int64", "-1", "9007199254740993"},
		{"last", "int64", "-9223372036854775808", "9223372036854775807"},
		{"hash", "utf8str", "1", "18446744073709551615"},
		{"day", "utf8str", "01/02/03", "02/01/03"},
		{"gains", "listfloat32", "[0.1]", "[0.25]"},
		{"starts", "listfloat64", "[0.1]", "[1234567.89]"},
		{"tokens", "listfloat32", "[1]", "[70000]"},
		{"offsets", "listfloat64", "[1]", "[16777217]"},
	}
	var lines [4][]string
	var wants []string
	for _, c := range columns {
		for i, cell := range c {
			lines[i] = append(lines[i], cell)
		}
		wants = append(wants, fmt.Sprintf("  %-16s %s\n", "as_"+c[1], c[0]))
	}
	d := deskWith(t, map[string]string{"set.csv": strings.Join(lines[0], ",") + "\n" + strings.Join(lines[2], ",") + "\n" + strings.Join(lines[3], ",") + "\n"})
	wants = append(wants, "column count has integers beyond int16", "change that to as_int32", "change that to as_listint32", "column id needs as_int64")
	d.expect(0, "init set.csv --no-sync", wants...)
	d.expect(0, "pack -d set -o set --no-sync")
	d.python(`
import csv, decimal
data = h5py.File("set.h5")["data"]
for i, row in enumerate(csv.DictReader(open("set.csv"))):
    for name, cell in row.items():
        value = data[name][i]
        if isinstance(value, bytes):
            assert value.decode() == cell, name
        elif cell.lower() == "nan":
            assert np.isnan(value), name
        else:
            assert decimal.Decimal(str(value.ravel()[0])) == decimal.Decimal(cell.strip("[]")), (name, value)`)
}

// The h5pack tool's pack fails on a data set that has no attrs.
func TestAConfigurationAlwaysHasAttrs(t *testing.T) {
	d := deskWith(t, map[string]string{"set.csv": "word,n\na,1\nb,2\n"})
	d.expect(0, "init set.csv --no-sync")
	d.expect(0, "pack -d set -o set --no-sync")
	d.expect(0, "unpack set.h5 -o copy --no-sync")
	d.python(`
for path in "h5pack.yaml", "copy/h5pack.yaml":
    assert "\n    attrs: {}\n" in open(path).read(), path`)
}

func TestInitKeepsEverySample(t *testing.T) {
	d := deskWith(t, map[string]string{
		"a.wav": waveOf(t, []int16{1}, 8000, 1), "deep.wav": waveOf(t, []int32{1<<30 + 1}, 8000, 1),
		"set.csv": "s\na.wav\ndeep.wav\n", "gap.csv": "s\ngone.wav\na.wav\n",
	})
	d.expect(0, "init set.csv --no-sync", "as_audiofloat64")
	d.expect(0, "pack -d set -o set --no-sync")
	d.python(`assert h5py.File("set.h5")["data/s"][1, 0] * 2**31 == 2**30 + 1`)
	// A missing file does not turn the sounds into their names.
	d.expect(0, "init gap.csv --no-sync --force", "as_audioint16")
	d.expect(1, "pack -d gap -o gap", "row 1", "no file")
}

func TestALoudMP3IsNotClipped(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	writeFiles(t, d.dir, map[string]string{"dataset.csv": "s\ncases/loud.mp3\n", "int.yaml": configOf("s s audioint16"), "flac.yaml": configOf("s s audioflac")})
	d.expect(0, "init dataset.csv -d set --no-sync", "as_audiofloat32")
	d.expect(0, "pack -d set -o float --no-sync")
	d.expect(1, "pack -c int.yaml -d set -o int", "as_audiofloat32", "--lossy")
	d.expect(1, "pack -c flac.yaml -d set -o flac", "as_audiofloat32", "--lossy")
	d.expect(0, "pack -c int.yaml -d set -o int --lossy --no-sync")
	d.python(`assert h5py.File("float.h5")["data/s"][0].max() > 1 and h5py.File("int.h5")["data/s"][0].max() == 32767`)
}

func TestOrdinaryManifests(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	sound := waveOf(t, []int16{1}, 8000, 1)
	writeFiles(t, d.dir, map[string]string{"0.wav": sound, "1.wav": sound, "2.wav": sound})
	d.expect(1, "init cases/no-header-manifest.csv -d set", "--no-header")
	d.expect(0, "init cases/no-header-manifest.csv -d set --no-header --no-sync", "as_audioint16")
	d.expect(0, "pack -d set -o bare --no-sync", "3 rows")
	d.expect(0, "unpack bare.h5 --no-sync")
	d.expect(0, "pack -c bare/h5pack.yaml -d bare -o again --no-sync", "3 rows")
	d.expect(0, "init cases/speech.tsv --force --no-sync", "as_audioint16")
	d.expect(0, "pack -d speech -o quoted --no-sync")
	d.expect(0, "show quoted.h5", `sentence: "Good day," he said.`)
}

func TestPackReadsTheFileAsInitDid(t *testing.T) {
	d := deskWith(t, map[string]string{"set.csv": "x\tname\nkg\twho\n1.234\t\xa3\xf3d\x9f\n2.000\t\"b\"\n3.234\tall\n"})
	d.expect(0, "init set.csv --no-sync --delimiter tab --decimal comma --encoding windows-1250 --quoting none --skip-rows 1 --footer-rows 1")
	d.expect(0, "pack -d set -o set --no-sync", "2 rows")
	d.expect(0, "show set.h5 -r :", "x: 1234", "name: Łódź", `name: "b"`)
	d.expect(0, "pack -d set -o all --no-sync --footer-rows 0", "3 rows")
}

func TestOnlyTextThatCouldCallIsGuarded(t *testing.T) {
	d := deskWith(t, nil)
	d.python(`
plain = ["- yes", "+47 22", "@home", "=1+1", "-", "a;-b", "'tis", "'- no", "- well, yes", "Total"]
for name, texts in ("plain", plain), ("calls", plain + ["=SUM(A1)", "x;@cmd|y", "'=a, b"]):
    with h5py.File(name + ".h5", "w") as f:
        f["data/t"] = np.array(texts, h5py.string_dtype())
        f["data/t"].attrs["parser"] = "as_utf8str"`)
	if r := rig.In(d.dir, rig.Sheaf(t), "h5pack", "unpack", "plain.h5", "--no-sync").Run(t); r.Code != 0 || r.Stderr != "" {
		t.Errorf("nothing was to be guarded: %v", r)
	}
	d.expect(0, "unpack calls.h5 --no-sync", "3 cells", "=SUM(A1)", "--no-guard")
	d.expect(0, "unpack calls.h5 -o bare --no-guard --no-sync")
	for _, name := range []string{"plain", "calls", "bare"} {
		d.expect(0, strings.ReplaceAll("pack -c @/h5pack.yaml -d @ -o @2 --no-sync", "@", name))
	}
	d.python(`
import csv
def cells(folder): return [row["t"] for row in csv.DictReader(open(folder + "/dataset.csv"))]
def texts(name): return list(h5py.File(name + ".h5")["data/t"].asstr())
assert cells("plain") == texts("plain") == texts("plain2")
assert cells("bare") == texts("calls") == texts("calls2") == texts("bare2")
assert cells("calls") == texts("plain") + ["'=SUM(A1)", "x;'@cmd|y", "''=a, b"]`)
}

func TestNamesOfOtherFormatsAreRefused(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	before := rig.Snapshot(t, d.dir)
	d.expect(1, "virtual tones -o all.nc", "stands for netCDF")
	d.expect(1, "unpack speech/speech.h5 -o speech.zip", "writes a folder")
	d.expect(1, "init speech/dataset.csv -o h5pack.json", "stands for JSON")
	if rig.Snapshot(t, d.dir) != before {
		t.Error("something was written")
	}
}

func TestOneRankWritesUnderALauncher(t *testing.T) {
	t.Parallel()
	d, sheaf := newDesk(t), rig.Sheaf(t)
	launch := func(script string) rig.Result {
		return rig.In(d.dir, sheaf, "run", "-n", "3", "--", "sh", "-c", "export SHEAF_JOIN_TIMEOUT=1m; "+script, sheaf).Run(t) // the machine may be busy
	}
	// Every rank finds the output once its own command has ended.
	for line, output := range map[string]string{
		"unpack speech/speech.h5 -o copy/ --no-sync":  "copy/h5pack.yaml",
		"virtual tones -o all -a year 2024 --no-sync": "all.h5",
		"checksum tones --save sums":                  "sums.sha256",
		"show speech/speech.h5 --save new/clips":      "new/clips/audio/yes.wav",
		"init modern/dataset.csv --no-sync":           "h5pack.yaml",
	} {
		r := launch(`"$0" h5pack ` + line + ` --json && test -f ` + output)
		if r.Code != 0 || !json.Valid([]byte(r.Stdout)) {
			t.Errorf("%s: want one report: %v", line, r)
		}
	}
	if r := launch(`"$0" h5pack unpack speech/speech.h5 -o copy`); r.Code == 0 || !strings.Contains(r.Stderr, "exists") {
		t.Errorf("a second unpack: %v", r)
	}

	// The others wait for rank 0 beyond the join timeout.
	rig.Must(t, os.WriteFile(filepath.Join(d.dir, "afplay"), []byte("#!/bin/sh\nsleep 4\n"), 0o755))
	if r := launch(`PATH=$PWD:$PATH SHEAF_JOIN_TIMEOUT=3s "$0" h5pack show speech/speech.h5 --save heard --play`); r.Code != 0 {
		t.Error(r)
	}

	// The other layouts' readers write their files in the same way.
	writeFiles(t, d.dir, map[string]string{"m.tsv": "a\tx\t1\n", "t.csv": "time,v\n2024-03-01T10:00:00Z,1\n"})
	if r := launch(`"$0" matrix build m.tsv -o m.h5 --no-sync && "$0" matrix export m.h5 m.mtx --no-sync && test -f m.mtx &&
		"$0" audata import t.csv -o t.h5 --no-sync && "$0" audata read t.h5 t -o rows.csv --no-sync && test -f rows.csv`); r.Code != 0 {
		t.Error(r)
	}

	// A rank whose output the others do not name writes it, and reports it.
	for script, reports := range map[string]int{
		`unset SHEAF_JOIN_TIMEOUT; exec "$0" h5pack unpack speech/speech.h5 --no-sync --json -o own$SHEAF_RANK`:                     3,
		`"$0" h5pack unpack speech/speech.h5 --no-sync --json -o alone$SHEAF_RANK --alone`:                                          3,
		`test $SHEAF_RANK != 2 || SHEAF_JOIN_TIMEOUT=300ms "$0" h5pack unpack speech/speech.h5 --no-sync --json -o only$SHEAF_RANK`: 1,
	} {
		if r := launch(script); r.Code != 0 || strings.Count(r.Stdout, "{") != reports {
			t.Errorf("%s: want %d reports: %v", script, reports, r)
		}
	}
	for _, folder := range strings.Fields("own0 own1 own2 alone2 only2") {
		_, err := os.Stat(filepath.Join(d.dir, folder, "h5pack.yaml"))
		rig.Must(t, err)
	}
	if left, _ := filepath.Glob(filepath.Join(d.dir, ".*sheaf*")); left != nil {
		t.Errorf("%q are left behind", left)
	}
}
