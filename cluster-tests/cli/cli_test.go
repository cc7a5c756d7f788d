package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/script"
)

func TestBadUsageIsStatus2(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for line, cause := range map[string]string{
		"frobnicate":               "unknown command",
		"--frobnicate":             "unknown flag",
		"ls":                       "too few arguments",
		"verify a b":               `unexpected argument "b"`,
		"dump":                     "too few arguments",
		"dump a --step x":          "--step",
		"dump a --box 3:1":         "--box takes FROM:TO",
		"dump a --box ::0":         "stride",
		"dump a --block 1:x":       "--block",
		"dump a -s 1,b":            "not a whole number",
		"dump a -s 1 --box 1":      "both choose cells",
		"dump a -c 1 --step 1":     "both choose steps",
		"dump a -n 0":              "whole number from 1",
		"dump a -f %v":             "conversion",
		"dump a -f %g --csv":       "is for text",
		"dump a --csv --json":      "two formats",
		"dump a --json -o b.npy":   "does not go with",
		"dump a -o b.h5":           "sheaf export",
		"ls a -e (":                "missing closing )",
		"ls a -d --process-groups": "part of a listing",
		"export a":                 "too few arguments",
		"run -n 2":                 "too few arguments",
		"run -n 0 -- true":         "whole number from 1",
		"run --grace 0s -- true":   "--grace must be positive",
		"demo --steps 0":           "whole number from 1",
		"demo --files -1":          "whole number from 0",
		"demo extra":               "unexpected argument",
		"bench":                    "too few arguments",
		"completion tcsh":          "tcsh",
		"bench bulk --buffer 8":    "--async",
		"bench nothing":            `no workload "nothing"`,
		"bench bulk --scale NaN":   "--scale",
		"bench bulk --scale=-0.5":  "--scale",

		"h5ad import":   "name a source",
		"h5ad import a": "name the output",
		"h5ad import a -o b --raw-compression zip": "none, lzf or gzip",
		"h5ad import a -o b --on-missing-signal x": "nan, error or skip_snapshot",
		"h5ad convert -f rms":                      "name a source",
		"h5ad convert a -f rms":                    "name the output",
		"matrix export a b --format xls":           "tsv, csv, mtx, h5ad or parquet",
		"matrix export a - --format h5ad":          "standard output",
		"h5pack show a -r first":                   "names no rows",
	} {
		r := oracle.Sheaf(t, dir, strings.Fields(line)...).Run(t)
		rig.Expect(t, r, 2, cause, "--help")
		if r.Stdout != "" || rig.Names(t, dir) != "" {
			t.Errorf("%s: it left %q: %v", line, rig.Names(t, dir), r)
		}
	}
}

func TestVersionAndHelp(t *testing.T) {
	t.Parallel()
	if got := oracle.Sheaf(t, "", "--version").Output(t); !regexp.MustCompile(`^sheaf \S+ \(format 3, with HDF5\)\n$`).MatchString(got) {
		t.Errorf("the version is %q", got)
	}
	rig.Contains(t, oracle.Sheaf(t, "", "--help").Output(t), "demo", "run", "ls", "dump", "export", "bench")
}

func TestManualHasEveryFlag(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/reference/cli.md")
	rig.Must(t, err)
	var check func(section string, command ...string)
	check = func(section string, command ...string) {
		help := oracle.Sheaf(t, "", append(command, "--help")...).Output(t)
		for _, m := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`).FindAllStringSubmatch(help, -1) {
			if m[1] != "--help" && !regexp.MustCompile(m[1]+`($|[^\w-])`).MatchString(section) {
				t.Errorf("docs/reference/cli.md does not have %s under %s", m[1], strings.Join(command, " "))
			}
		}
		_, list, _ := strings.Cut(help, "\nAvailable Commands:\n")
		list, _, _ = strings.Cut(list, "\n\n")
		for line := range strings.Lines(list) {
			check(section, append(command, strings.Fields(line)[0])...)
		}
	}
	for _, command := range []string{"demo", "run", "ls", "dump", "verify", "recover", "export", "coordinator", "status", "bench", "query", "follow", "audata", "h5pack", "h5ad"} {
		_, section, _ := strings.Cut(string(manual), "\n## "+command+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		if strings.Contains(section, "(#csv-flags)") {
			_, shared, _ := strings.Cut(string(manual), "\n## CSV flags\n")
			shared, _, _ = strings.Cut(shared, "\n## ")
			section += shared
		}
		for _, name := range []string{"guides/inspecting.md", "tables/audata.md", "tables/h5ad-files.md", "tables/h5ad-features.md"} {
			if strings.Contains(section, "(../"+name+")") {
				page, err := os.ReadFile("../../docs/" + name)
				rig.Must(t, err)
				section += string(page)
			}
		}
		check(section, command)
	}
}

func TestReportsAsJSON(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	listing := oracle.Sheaf(t, dir, "demo", "--json", "-n", "2", "--size", "8", "--steps", "3").Output(t)
	if v := rig.Decode[oracle.Document](t, listing).Variables["T"]; v.Steps != 3 || strings.Join(oracle.Words(v.Shape), " ") != "8 8" {
		t.Errorf("demo printed %s", listing)
	}
	if again := oracle.Sheaf(t, dir, "ls", "--json", "heat.bp").Output(t); again != listing {
		t.Errorf("ls printed %s, and demo %s", again, listing)
	}

	type exported struct {
		Source, Target string
		Bytes          int64
	}
	got := rig.Decode[exported](t, oracle.Sheaf(t, dir, "export", "--json", "heat.bp", "again.h5").Output(t))
	info, err := os.Stat(filepath.Join(dir, "again.h5"))
	rig.Must(t, err)
	if got != (exported{"heat.bp", "again.h5", info.Size()}) {
		t.Errorf("export printed %+v", got)
	}
}

func TestBenchPrintsOneLineAndLeavesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	line := oracle.Sheaf(t, dir, "bench", "bulk", "--json", "--scale", "0.01", "--ranks", "3", "--cold", "--dir", ".").Output(t)
	got := rig.Decode[map[string]any](t, line)
	// 3 ranks, 8 steps, 4 blocks of one plane of 256 x 256 float64.
	for field, want := range map[string]any{"workload": "bulk", "peer": "sheaf", "ranks": json.Number("3"), "bytes": json.Number("50331648")} {
		if got[field] != want {
			t.Errorf("%s is %v, want %v", field, got[field], want)
		}
	}
	rig.Contains(t, line, `"seconds":`, `"blocked_seconds":`, `"peak_rss_mb":`, `"file_bytes":`)
	if strings.Count(line, "\n") != 1 || rig.Names(t, dir) != "" {
		t.Errorf("it printed %q and left %q", line, rig.Names(t, dir))
	}
}

func TestBenchWritesEachWorkload(t *testing.T) {
	t.Parallel()
	for line, bytes := range map[string]string{
		"durable": "33554432", "overlap --async --buffer 1": "33554432", "small": "1024000", "small --async": "1024000", "wide -n 3": "1966080",
	} {
		dir := t.TempDir()
		args := strings.Fields("bench --scale 0.01 --cold --dir . " + line)
		got := rig.Decode[map[string]any](t, oracle.Sheaf(t, dir, args...).With("SHEAF_BENCH_PROFILE=cpu").Output(t))
		if got["bytes"] != json.Number(bytes) || !strings.HasPrefix(rig.Names(t, dir), "cpu.0.pprof cpu.1.pprof") {
			t.Errorf("%s printed %v and left %q", line, got, rig.Names(t, dir))
		}
	}
}

func TestBenchCompresses(t *testing.T) {
	t.Parallel()
	got := rig.Decode[map[string]any](t, oracle.Sheaf(t, t.TempDir(), strings.Fields("bench bulk --compress 1 --scale 0.01 --cold --dir .")...).Output(t))
	if size, err := got["file_bytes"].(json.Number).Int64(); err != nil || size >= 30<<20 {
		t.Errorf("32 MiB did not shrink: %v", got)
	}
}

func TestBenchReadsWhatItsWritersLeft(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// 8 steps of 4 variables of two planes of 256 x 256 float64.
	for workload, bytes := range map[string]string{"export": "33554432", "export-gzip": "33554432", "export-link": "33554432", "copy": "33554432", "copy-small": "1024000", "diff": "33554432", "diff-close": "33554432", "read": "33554432", "slice": "131072", "open": "0"} {
		got := rig.Decode[map[string]any](t, oracle.Sheaf(t, dir, "bench", workload, "--scale", "0.01", "--cold", "--dir", ".").Output(t))
		if got["workload"] != workload || got["bytes"] != json.Number(bytes) || rig.Names(t, dir) != "" {
			t.Errorf("it printed %v and left %q", got, rig.Names(t, dir))
		}
	}
}

func TestForceReplaces(t *testing.T) {
	t.Parallel()
	old := oracle.Write(t, 3, oracle.Everything(3, 0))
	dir := filepath.Dir(old.BP)
	next := oracle.Output{Script: &script.Script{Replace: true, Files: 1, Steps: oracle.Steps{{oracle.Plain}}}, BP: old.BP, H5: old.H5}

	oracle.Sheaf(t, dir, append([]string{"run", "--force", "--export", "out.h5", "--"}, oracle.ScriptRank(t, next.Script, "out.bp")...)...).Output(t)
	if got := rig.Names(t, dir); got != "out.bp out.h5" {
		t.Errorf("the folder has %s", got)
	}
	oracle.Try(t, oracle.Dump, next)
	oracle.Try(t, oracle.H5py, next)

	other := oracle.Write(t, 1, &script.Script{Steps: oracle.Steps{{{Name: "s", Data: "other"}}}})
	oracle.Sheaf(t, dir, "export", "--force", "--no-sync", other.BP, "out.h5").Output(t)
	oracle.Try(t, oracle.H5py, oracle.Output{Script: other.Script, H5: old.H5})

	oracle.Sheaf(t, dir, "demo", "--size", "4", "--steps", "3").Output(t)
	rig.Contains(t, oracle.Sheaf(t, dir, "demo", "--size", "5", "--steps", "1", "--force").Output(t), "1 step,", "5 x 5")
}
