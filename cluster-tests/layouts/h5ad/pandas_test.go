package h5ad_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/layouts/h5ad"
)

// h5adLine returns the command for a line of words after "sheaf h5ad".
func h5adLine(t *testing.T, dir, line string) rig.Command {
	return h5adIn(t, dir, strings.Fields(line)...)
}

func TestImportOfWhatPandasWrites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runImportScript(t, dir, "pandas_sources.py", fixturePath(t, ""))
	rig.Must(t, os.Symlink(fixturePath(t, "source"), filepath.Join(dir, "clean")))
	imports := func(words string) (file, remarks string) {
		file = strings.Fields(words)[0] + ".h5ad"
		r := h5adLine(t, dir, "import --no-sync --force --ground-truth -o "+file+" "+words).Run(t)
		if r.Code != 0 {
			t.Fatalf("%s: %v", words, r)
		}
		rig.Must(t, h5ad.Validate(t.Context(), filepath.Join(dir, file)))
		return file, r.Stderr
	}

	for words, says := range map[string][]string{
		"bare-ms":                {"waves.parquet: row 0: t is 1767240000000, which looks like milliseconds", "1970-01-21", "--time-unit ms"},
		"bare-s":                 {"t is 1767240000, which looks like seconds", "--time-unit s"},
		"bare-ns":                {"looks like nanoseconds", "57971", "--time-unit ns"},
		"bare-ns --time-unit us": {"outside the years 1678 to 2261"},
		"float-s":                {"looks like seconds"},
		"clean --time-unit ms":   {"looks like microseconds"},
		"mixed --time-unit ns":   {"snapshot_truth", "snap_t is 1767254400000, which looks like milliseconds", "--time-unit auto"},
		"fine":                   {"t is 2026-01-01T04:00:00.000000999Z", "--lossy"},
		"merging --lossy":        {"would become one"},
		"doubles":                {"column data: row 0: the value", "--lossy"},
		"huge --lossy":           {"too large for float32"},
		"unfinished":             {"waves.parquet has _temporary"},
	} {
		r := h5adLine(t, dir, "import --no-sync --ground-truth -o refused.h5ad "+words).Run(t)
		if _, err := os.Stat(filepath.Join(dir, "refused.h5ad")); err == nil || r.Code != 1 || slices.ContainsFunc(says, func(s string) bool { return !strings.Contains(r.Stderr, s) }) {
			t.Errorf("%s: %v, want an error that says %q", words, r, says)
		}
	}

	pairs := []string{"imports"}
	for reference, same := range map[string][]string{
		"clean": {
			"ns", "oslo", "int96", "float-us", "records", "plain", "whole-rates", "parts", "parts.zip", "by-time",
			"bare-ns --time-unit ns", "float-s --time-unit s", "mixed --time-unit auto", "fine --lossy", "doubles --lossy",
		},
		"seconds": {"s", "bare-s --time-unit s", "bare-ms --time-unit ms"},
	} {
		want, _ := imports(reference)
		for _, words := range same {
			got, _ := imports(words)
			pairs = append(pairs, got, want)
		}
	}
	rig.In(dir, rig.Sheaf(t), "run", "-n", "3", "--", rig.Sheaf(t), "h5ad", "import", "parts", "--ground-truth", "--no-sync", "-o", "ranks.h5ad").Output(t)
	// Labels that come later are read in the import's unit.
	h5adLine(t, dir, "import bare-ns --time-unit ns --no-sync -o later.h5ad").Output(t)
	h5adLine(t, dir, "truth add later.h5ad bare-ns --no-sync").Output(t)
	runImportScript(t, dir, "pandas_judge.py", append(pairs, "ranks.h5ad", "clean.h5ad", "later.h5ad", "clean.h5ad")...)

	for words, says := range map[string]string{
		"fine --lossy": "cut the times of", "close-rates": "", "narrow": "", "counts": "", "1970": "",
	} {
		_, remarks := imports(words)
		rig.Contains(t, remarks, says)
	}
	f, err := h5ad.Open(filepath.Join(dir, "close-rates.h5ad"))
	rig.Must(t, err)
	defer f.Close()
	if c := f.Channels[h5ad.Waveforms]; c[0].SampleRateHz != 2560.1 || c[1].SampleRateHz != 2560.1+1e-9 {
		t.Errorf("the channels are %v", c)
	}
	h5adLine(t, dir, "import close-rates --no-sync -o close.bp").Output(t)
	rig.In(dir, rig.Sheaf(t), "export", "close.bp", "exported.h5ad", "--layout", "h5ad", "--no-sync").Output(t)
	runImportScript(t, dir, "pandas_judge.py", "speeds", "close-rates.h5ad", "24.83", "exported.h5ad", "24.83")
	for _, source := range []string{"parts", "parts.zip"} {
		_, remarks := imports(source)
		var want string
		for _, name := range []string{"analysis/a/b.txt", "machine=fan-02/trends.parquet", "machine=fan-02/waves.parquet/_SUCCESS", "machine=fan-02/waves2.parquet", "machine=pump-01/trends.parquet"} {
			want += "sheaf: " + source + ".h5ad: passed over " + source + "/" + name + "\n"
		}
		if remarks != want {
			t.Errorf("the remarks are\n%s, want\n%s", remarks, want)
		}
	}
}

func TestFeaturesInPandas(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rig.Must(t, os.Symlink(fixturePath(t, "source"), filepath.Join(dir, "source")), os.WriteFile(filepath.Join(dir, "bare.yaml"), []byte("obs: {include: []}\n"), 0o666))
	h5adLine(t, dir, "convert source -o a.h5ad --no-sync -f rms,kurtosis,band_hz --ground-truth").Output(t)
	h5adLine(t, dir, "convert source -o b.h5ad --no-sync -f rms --dtype float32 -c bare.yaml").Output(t)
	for _, stem := range []string{"a", "b"} {
		for _, extension := range []string{".csv", ".tsv.gz", ".parquet"} {
			h5adLine(t, dir, "features --no-sync "+stem+".h5ad -o "+stem+extension).Output(t)
		}
	}
	runImportScript(t, dir, "pandas_judge.py", "features", "a.h5ad", "a", "b.h5ad", "b")

	printed := h5adLine(t, dir, "features a.h5ad kurtosis rms kurtosis --select machine=fan-02").Output(t)
	rig.Contains(t, printed, "snapshot_id,source,machine,snap_t,timestamp,kurtosis@fan-02/DE_H/ACC_2K,rms@fan-02/DE_H/ACC_2K\ndemo-plant/fan-02/1767225600000000,")
	for line, says := range map[string]string{
		"features a.h5ad -o a.csv": "--force", "features a.h5ad -o x.xlsx": "stands for", "features a.h5ad rsm": `no feature "rsm"`,
		"features a.h5ad -o a.h5ad --force": "a.h5ad", "truth export a.h5ad x.zip": "writes a folder", "add a.h5ad p2p -o x.csv": "stands for",
	} {
		if r := h5adLine(t, dir, line).Run(t); r.Code != 1 || !strings.Contains(r.Stderr, says) {
			t.Errorf("%s: %v", line, r)
		}
	}

	summary := h5adLine(t, dir, "info a.h5ad").Output(t)
	for _, says := range []string{"12 snapshots, from 2026-01-01T00:00:00.000000Z", "source demo-plant: fan-02, pump-01", "kurtosis  3 columns", "labels of waveforms"} {
		rig.Contains(t, summary, says)
	}
	info := rig.Decode[h5ad.Info](t, h5adLine(t, dir, "info b.h5ad --json").Output(t))
	// The fan has one waveform 4 times, and the pump has 8 in all.
	if waves := info.Captures[h5ad.Waveforms]; info.FirstTime != "2026-01-01T00:00:00.000000Z" || info.Dtype != "float32" || len(info.Features) != 3 || waves.Captures != 12 || waves.Channels[0].Captures != 4 {
		t.Errorf("%+v, with %+v", info, waves)
	}
}

func TestOneRankEditsAndWritesFeatures(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rig.Must(t, os.Symlink(fixturePath(t, "source"), filepath.Join(dir, "source")))
	for _, line := range []string{"import source -o a.h5ad", "add a.h5ad rms", "truth add a.h5ad source", "truth export a.h5ad labels", "features a.h5ad -o a.csv"} {
		rig.In(dir, append([]string{rig.Sheaf(t), "run", "-n", "3", "--", rig.Sheaf(t), "h5ad"}, strings.Fields(line+" --no-sync")...)...).Output(t)
	}
	info := rig.Decode[h5ad.Info](t, h5adLine(t, dir, "info a.h5ad --json").Output(t))
	written, err := os.ReadFile(filepath.Join(dir, "a.csv"))
	if len(info.History) != 3 || err != nil || string(written) != h5adLine(t, dir, "features a.h5ad").Output(t) {
		t.Errorf("the history is %v, and the features are %s, %v", info.History, written, err)
	}
}
