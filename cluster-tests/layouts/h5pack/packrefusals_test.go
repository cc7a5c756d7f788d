package h5pack_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func oddSounds(t *testing.T) string {
	good := waveOf(t, make([]int16, 90), 8000, 1)
	return writeFiles(t, filepath.Join(t.TempDir(), "set"), map[string]string{
		"a.wav": good, "sub/b.wav": good, "a.txt": good, "cut.wav": good[:100], "taken.pt1.h5": "mine",
		"fast.wav":   waveOf(t, make([]int16, 90), 16000, 1),
		"stereo.wav": waveOf(t, make([]int16, 90), 8000, 2),
		"nine.wav":   waveOf(t, make([]int16, 90), 8000, 9),
		"deep.wav":   waveOf(t, []int32{1<<30 + 1}, 8000, 1),
		"float.wav":  waveOf(t, []float32{0.5, -1}, 8000, 1),
	})
}

func TestPackRefusesAndWritesNothing(t *testing.T) {
	t.Parallel()
	set := oddSounds(t)
	refuses := func(config, rows, flags string, wants ...string) {
		t.Helper()
		writeFiles(t, set, map[string]string{"h5pack.yaml": config, "dataset.csv": "id,x\n" + rows})
		before := rig.Snapshot(t, set)
		r := rig.In(set, packArgs(t, set, strings.Fields("-o out "+flags)...)...).Run(t)
		for _, want := range wants {
			if r.Code != 1 || !strings.Contains(r.Stderr, want) || rig.Snapshot(t, set) != before {
				t.Errorf("%q: want %q and no new file, got %v", rows, want, r)
			}
		}
	}
	for _, c := range [][4]string{
		{"int8", "1", "300", "300"}, {"int8", "1", "2.7", "2.7"}, {"int16", "1", "word", "word"}, {"float32", "1", "1e60", "1e60"},
		{"float64", "1", "9007199254740993", "9007199254740993"}, {"float32", "1", "", "empty"}, {"utf8str", "a", "", "empty"},
		{"float32", "1", "1e-60", "would become 0"}, {"float64", "1", "1e-400", "1e-400"}, {"float32", "0.5", "16777217", "16777217"},
		{"listfloat32", "[1]", "[1e-60]", "would become 0"}, {"listfloat32", "[1]", "[16777217]", "16777217"},
		{"audiofloat32", "a.wav", "deep.wav", "use as_audiofloat64, or allow the loss with --lossy"},
		{"listint8", "[1]", "[300]", "300"}, {"listint8", "[1]", "[[1]]", "[[1]]"}, {"listfloat32", "[1]", "[1", "[1"},
		{"audioint16", "a.wav", "", "empty"}, {"audioint16", "a.wav", "gone.wav", "no file"}, {"audioint16", "a.wav", "a.txt", ".flac"},
		{"audioint16", "a.wav", "cut.wav", "truncated"}, {"audioint16", "a.wav", "fast.wav", "16000 Hz"},
		{"audioint16", "a.wav", "stereo.wav", "2 channels"}, {"audioint16", "a.wav", "float.wav", "--lossy"},
		{"audioflac", "a.wav", "float.wav", "--lossy"}, {"audioflac", "a.wav", "nine.wav", "FLAC holds 8"},
	} {
		refuses(configOf("f x "+c[0]), fmt.Sprintf("1,%s\n2,%s\n", c[1], c[2]), "", "dataset.csv", "row 2", "column x", c[3])
	}
	good, rows := configOf("f x int8"), "1,1\n2,2\n"
	refuses(configOf("f x int18"), rows, "", "line 6", `the nearest is "as_int`)
	refuses(configOf("f y int8"), rows, "", "line 6", `"y"`)
	refuses(configOf("f__filepath x int8"), rows, "", "readers hide")
	refuses(good+"    attrs: {version: 1.0}\n", rows, "", "line 7", "must be text")
	refuses(good+"      csv: {delimiter: tab}\n", rows, "", "one ASCII character")
	refuses(good, rows, "-d sett", `the nearest is "set"`)
	refuses(good, rows, "-p 3", "more partitions")
	refuses(good, rows, "-p 2 -o taken", "taken.pt1.h5", "--force")
	refuses(good, "", "", "no rows")
	refuses(good, rows, "-o out.h5ad", "stands for AnnData")
	refuses(good, rows, "-o out.parquet --dry-run", "stands for Parquet")
}

func TestPackTakesWhatTheToolDoesNot(t *testing.T) {
	t.Parallel()
	set := writeFiles(t, oddSounds(t), map[string]string{
		"dataset.csv": "Sound;ok;gain;id;code\r\nfloat.wav;TRUE;1,5;9007199254740993;007\r\nsub\\b.wav;false;2;-1;8\r\n",
		"h5pack.yaml": configOf("s sound audioint16", "ok ok int8", "gain gain float32", "id id int64", "code code utf8str"),
	})
	before := rig.Snapshot(t, set)
	rig.In(set, packArgs(t, set, "-o", "out", "--lossy", "--dry-run")...).Output(t)
	if rig.Snapshot(t, set) != before {
		t.Error("a dry run wrote something")
	}
	rig.In(set, packArgs(t, set, "-o", "out", "--lossy")...).Output(t)
	rig.In(set, packArgs(t, set, "-o", "out", "--lossy", "--overwrite")...).Output(t)
	f := contentsOf(t, tools.H5py(t), set, "out.h5")[0].Fields
	got := fmt.Sprintln(f["s"].Rows[0], f["s__filepath"].Rows, f["ok"].Rows, f["gain"].Rows, f["id"].Rows, f["code"].Rows)
	if want := "[16384, -32768] [float.wav sub/b.wav] [1 0] [1.5 2.0] [9007199254740993 -1] [007 8]\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestInitGuessesFromAllRows(t *testing.T) {
	t.Parallel()
	csv := "file,wide,split,text,km/h,n,big,late,l,lf,ok,none\n"
	for i := range 200 {
		csv += fmt.Sprintf("a.wav,a.wav,s%d,t%d,1,%[2]d,70000,1,\"[1, 300]\",[0.5],true,\n", i%2, i)
	}
	set := writeFiles(t, oddSounds(t), map[string]string{"set.csv": csv + "sub/b.wav,float.wav,s0,t,1,1,1,1.5,[],[1],false,\n"})
	r := rig.In(set, rig.Sheaf(t), "h5pack", "init", "set.csv", "--json").Run(t)
	var guess struct {
		Fields []struct{ Name, Parser string }
	}
	rig.Must(t, json.Unmarshal([]byte(r.Stdout), &guess))
	want := "[{file as_audioint16} {wide as_audiofloat32} {split as_categorical} {text as_utf8str} {km_h as_int8} {n as_int16} " +
		"{big as_float64} {late as_float32} {l as_listint16} {lf as_listfloat32}]"
	if fmt.Sprint(guess.Fields) != want || !strings.Contains(r.Stderr, "ok is left out") || !strings.Contains(r.Stderr, "none is left out") {
		t.Errorf("got %v", r)
	}
	rig.In(set, packArgs(t, set, "-o", "out")...).Output(t)
	if r := rig.In(set, rig.Sheaf(t), "h5pack", "init", "set.csv").Run(t); r.Code != 1 || !strings.Contains(r.Stderr, "--force") {
		t.Errorf("a second init: %v", r)
	}
}
