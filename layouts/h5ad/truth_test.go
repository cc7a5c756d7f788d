//go:build cgo

package h5ad_test

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/table"
)

const (
	fanSnapshots = "evaluation/snapshot_truth/machine=fan-02/part-0.parquet"
	fanWaves     = "evaluation/waveform_truth/machine=fan-02/part-0.parquet"
	pumpWaves    = "evaluation/waveform_truth/machine=pump-01/part-0.parquet"
	firstTime    = int64(1767225600000000)
)

// A labelledSource is a copy of the fixture's source, to be changed.
type labelledSource struct {
	*testing.T
	root string
}

func newLabelledSource(t *testing.T) labelledSource {
	s := labelledSource{t, filepath.Join(t.TempDir(), "source")}
	succeeds(t, os.CopyFS(s.root, os.DirFS("testdata/source")))
	return s
}

func (s labelledSource) put(name string, data []byte) {
	succeeds(s.T, os.MkdirAll(filepath.Dir(filepath.Join(s.root, name)), 0o777))
	succeeds(s.T, os.WriteFile(filepath.Join(s.root, name), data, 0o666))
}

func (s labelledSource) drop(name string) { succeeds(s.T, os.RemoveAll(filepath.Join(s.root, name))) }

func parquetOf[T any](t *testing.T, rows ...T) []byte {
	var b bytes.Buffer
	succeeds(t, parquet.Write(&b, rows))
	return b.Bytes()
}

// imported returns the source's file, with its ground truth.
func (s labelledSource) imported(truth h5ad.GroundTruthSettings, more ...string) (*h5ad.File, error) {
	truth.Enabled = true
	settings := h5ad.Settings{Input: h5ad.InputSettings{Source: append(more, s.root)}, GroundTruth: truth}
	settings.Output.Path = filepath.Join(s.TempDir(), "a.h5ad")
	if err := h5ad.Import(s.Context(), settings, table.Options{NoSync: true}); err != nil {
		if left, _ := os.ReadDir(filepath.Dir(settings.Output.Path)); len(left) > 0 {
			s.Errorf("a failure left %v", left)
		}
		return nil, err
	}
	return opened(s.T, settings.Output.Path), nil
}

type snapshotLabel struct {
	Machine *string `parquet:"machine_id"`
	Time    *int64  `parquet:"snap_t"`
}

type waveLabel struct {
	Machine    string  `parquet:"machine_id"`
	Time       int64   `parquet:"snap_t"`
	Point      *string `parquet:"point_id"`
	Mode       *string `parquet:"proc_mode_id"`
	Definition *string `parquet:"mode_definition_id"`
}

func TestBadLabelsFail(t *testing.T) {
	type floatTime struct {
		Machine string  `parquet:"machine_id"`
		Time    float64 `parquet:"snap_t"`
	}
	type textTime struct {
		Machine string `parquet:"machine_id"`
		Time    string `parquet:"snap_t"`
	}
	const snapshots, waves = "evaluation/snapshot_truth/more.parquet", "evaluation/waveform_truth/more.parquet"
	stray := waveLabel{"fan-02", firstTime, new("NDE_A"), nil, nil}
	for _, c := range []struct {
		path   string
		data   []byte // nil removes the file
		want   string
		ignore bool // gets past it
	}{
		{snapshots, parquetOf(t, snapshotLabel{new("fan-02"), new(firstTime)}), "has a label already", false},
		{snapshots, parquetOf(t, snapshotLabel{nil, new(firstTime)}), "row 0: machine_id is null", false},
		{snapshots, parquetOf(t, snapshotLabel{new("fan-02"), nil}), "row 0: snap_t is null", false},
		{snapshots, parquetOf(t, floatTime{"fan-02", 10.5}), "not an exact number of microseconds", false},
		{snapshots, parquetOf(t, textTime{"fan-02", "10"}), "column snap_t is string", false},
		{snapshots, parquetOf(t, snapshotLabel{new("fan-02"), new(firstTime / 1000)}), "--time-unit ms", false},
		{snapshots, parquetOf(t, struct{ X int64 }{}), "need the columns machine_id and snap_t", false},
		{snapshots, []byte("PAR1 and no more than that"), "damaged Parquet", false},
		{waves, parquetOf(t, waveLabel{"fan-02", firstTime, new("DE_H"), nil, nil}), "has a label already", false},
		{waves, parquetOf(t, waveLabel{"fan-02", firstTime, nil, nil, nil}), "point_id is null", false},
		{waves, parquetOf(t, stray, stray), "", false},
		{waves, parquetOf(t, stray), "fits no waveform", true},
		{waves, parquetOf(t, waveLabel{"fan-02", firstTime, new("DE_H"), new("ACC_9K"), nil}), "fits no waveform", true},
		{waves, parquetOf(t, waveLabel{"fan-02", firstTime, new("DE_H"), nil, new("another")}), "fits no waveform", true},
		{fanSnapshots, nil, "snapshot demo-plant/fan-02/1767225600000000 has no label", true},
		{fanWaves, nil, "the capture of fan-02/DE_H/ACC_2K in snapshot demo-plant/fan-02/1767225600000000 has no label", true},
	} {
		s := newLabelledSource(t)
		s.drop(c.path)
		if c.data != nil {
			s.put(c.path, c.data)
		}
		_, err := s.imported(h5ad.GroundTruthSettings{})
		if !errors.Is(err, h5ad.ErrContract) && !errors.Is(err, h5ad.ErrSourceAccess) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		if _, err := s.imported(h5ad.GroundTruthSettings{OnMissing: "ignore"}); (err == nil) != c.ignore {
			t.Errorf("%s: with ignore got %v", c.want, err)
		}
	}
}

func TestUnresolvedLabelsAreMarked(t *testing.T) {
	type rich struct {
		Machine  string   `parquet:"machine_id"`
		Time     int64    `parquet:"snap_t"`
		Severity int64    `parquet:"severity"`
		Count    int32    `parquet:"count"`
		Checked  bool     `parquet:"checked"`
		Tags     []string `parquet:"tags,list"`
	}
	s := newLabelledSource(t)
	// The second is a microsecond from a snapshot, which is no match.
	s.put(fanSnapshots, parquetOf(t, rich{"fan-02", firstTime, 2, 7, true, []string{"a", "b"}}, rich{Machine: "fan-02", Time: firstTime + 7200e6 + 1}))
	s.put(fanWaves, parquetOf(t, waveLabel{"fan-02", firstTime, new("NDE_A"), nil, nil}))
	f, err := s.imported(h5ad.GroundTruthSettings{OnMissing: "ignore"})
	succeeds(t, err)
	truth, err := f.GroundTruth()
	succeeds(t, err)
	if got := truth.Column("unresolved").Values.([]bool); !slices.Equal(got[:6], []bool{false, true, true, true, true, false}) {
		t.Errorf("unresolved is %v", got)
	}
	if got := truth.Column("severity").Values.([]float64); got[0] != 2 || !math.IsNaN(got[1]) || got[6] != 0.1 {
		t.Errorf("severity is %v", got)
	}
	if c := truth.Column("count"); c.Values.([]int64)[0] != 7 || c.Missing[0] || !c.Missing[1] {
		t.Errorf("count is %v", c)
	}
	if fault := truth.Column("fault"); !fault.Missing[1] || truth.Texts("fault")[5] != "healthy" || truth.Texts("tags")[0] != `["a","b"]` {
		t.Errorf("the labels are %v", truth.Columns)
	}
	labels, err := f.WaveformTruth(0)
	succeeds(t, err)
	if len(labels) != 2 || labels[0].ChannelID != "fan-02/DE_H/ACC_2K" || labels[0].Path != "" || labels[1].Path != fanWaves ||
		labels[1].ChannelID != "" || labels[0].Status != "unresolved" || labels[1].Status != "unresolved" {
		t.Errorf("the records are %+v", labels)
	}
}

func TestModesTellCapturesOfAPointApart(t *testing.T) {
	type wave struct {
		T          int64     `parquet:"t"`
		Point      string    `parquet:"point_id"`
		Mode       string    `parquet:"proc_mode_id"`
		Definition string    `parquet:"mode_definition_id"`
		Unit       string    `parquet:"unit"`
		Family     string    `parquet:"signal_family"`
		Rate       float32   `parquet:"sample_rate_hz"`
		N          int32     `parquet:"n_samples"`
		Data       []float32 `parquet:"data,list"`
	}
	s := newLabelledSource(t)
	s.drop("evaluation")
	s.drop("machine=fan-02")
	s.put("machine=pump-01/waves.parquet", parquetOf(t,
		wave{firstTime, "P", "A", "da", "K40", "acceleration", 10, 1, []float32{1}}, wave{firstTime, "P", "B", "db", "K40", "acceleration", 10, 1, []float32{2}}))
	s.put(pumpWaves, parquetOf(t, waveLabel{"pump-01", firstTime, new("P"), nil, nil}))
	if _, err := s.imported(h5ad.GroundTruthSettings{}); err == nil || !strings.Contains(err.Error(), "ambiguous") {
		t.Errorf("got %v", err)
	}
	s.put(pumpWaves, parquetOf(t, waveLabel{"pump-01", firstTime, new("P"), nil, new("db")}, waveLabel{"pump-01", firstTime, new("P"), new("A"), nil}))
	f, err := s.imported(h5ad.GroundTruthSettings{})
	succeeds(t, err)
	labels, err := f.WaveformTruth(0)
	if err != nil || len(labels) != 2 || labels[1].ChannelID != "pump-01/P/B" || !strings.Contains(string(labels[1].Fields), `"db"`) {
		t.Errorf("got %+v, %v", labels, err)
	}
}

func archivedPaths(t *testing.T, f *h5ad.File) (paths []string) {
	files, err := f.EvaluationFiles()
	succeeds(t, err)
	for _, e := range files {
		paths = append(paths, e.Path)
	}
	return paths
}

func TestScopeOfGroundTruth(t *testing.T) {
	s := newLabelledSource(t)
	f, err := s.imported(h5ad.GroundTruthSettings{Scope: "snapshot"})
	succeeds(t, err)
	truth, _ := f.GroundTruth()
	if labels, _ := f.WaveformTruth(0); truth == nil || labels != nil || archivedPaths(t, f) != nil {
		t.Errorf("the scope snapshot gave %v, %v and %v", truth, labels, archivedPaths(t, f))
	}
	if _, err := s.imported(h5ad.GroundTruthSettings{MaxSidecarMiB: 0.01}); !errors.Is(err, h5ad.ErrConfiguration) || !strings.Contains(err.Error(), "max_sidecar_mib") {
		t.Errorf("over the limit: %v", err)
	}

	s.drop("evaluation")
	for _, name := range []string{"ground_truth/deep/empty.bin", "plant.yml", "ground-truth/x.partial", "analysis/a.json", "notes.txt"} {
		s.put(name, nil)
	}
	succeeds(t, os.Symlink("../dataset.json", filepath.Join(s.root, "ground-truth/link.json")))
	f, err = s.imported(h5ad.GroundTruthSettings{})
	succeeds(t, err)
	got := slices.DeleteFunc(archivedPaths(t, f), func(path string) bool { return strings.HasPrefix(path, "machine=") })
	if truth, _ := f.GroundTruth(); truth != nil || !slices.Equal(got, []string{"dataset.json", "ground-truth/notes.json", "ground_truth/deep/empty.bin", "plant.yml"}) {
		t.Errorf("diagnoses alone gave %v and %v", truth, got)
	}
	if data, err := f.ReadEvaluationFile("", "plant.yml"); err != nil || len(data) > 0 {
		t.Errorf("an empty file: %q, %v", data, err)
	}

	s.drop("ground-truth")
	s.drop("ground_truth")
	if _, err := s.imported(h5ad.GroundTruthSettings{}); err == nil || !strings.Contains(err.Error(), "has no ground truth") {
		t.Errorf("with no labels: %v", err)
	}
}

func TestAddGroundTruthToMergedSources(t *testing.T) {
	a, b := newLabelledSource(t), newLabelledSource(t)
	b.put("ground-truth/notes.json", []byte("other"))
	direct, err := a.imported(h5ad.GroundTruthSettings{}, b.root)
	succeeds(t, err)

	settings, opts := h5ad.Settings{Input: h5ad.InputSettings{Source: []string{a.root, b.root}}}, table.Options{NoSync: true}
	settings.Output.Path = filepath.Join(t.TempDir(), "a.h5ad")
	path := settings.Output.Path
	succeeds(t, h5ad.Import(t.Context(), settings, opts))
	succeeds(t, h5ad.AddGroundTruth(t.Context(), path, settings, opts))
	f := opened(t, path)
	got, _ := f.GroundTruth()
	if want, _ := direct.GroundTruth(); len(got.Index) != 24 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := f.ReadEvaluationFile("", "dataset.json"); err == nil || !strings.Contains(err.Error(), "several sources") {
		t.Errorf("a path of both: %v", err)
	}
	folder := t.TempDir()
	succeeds(t, f.ExportEvaluationFiles(t.Context(), folder, opts))
	if notes, _ := filepath.Glob(folder + "/demo-plant-*/ground-truth/notes.json"); len(notes) != 2 {
		t.Errorf("exported %v", notes)
	}

	refused := func(want string, sources ...string) {
		t.Helper()
		settings.Input.Source = sources
		if err := h5ad.AddGroundTruth(t.Context(), path, settings, opts); !errors.Is(err, h5ad.ErrConfiguration) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	refused("has ground truth already", a.root, b.root)
	settings.FeaturePolicy.OnConflict = "replace"
	refused("needs all of its 2 sources", a.root)
	refused("was imported from", "testdata/source", b.root)
}

func TestExportOverwritesNothing(t *testing.T) {
	f, folder, outside := opened(t, "testdata/reference.h5ad"), t.TempDir(), t.TempDir()
	succeeds(t, os.Symlink(outside, filepath.Join(folder, "evaluation")))
	err := f.ExportEvaluationFiles(t.Context(), folder, table.Options{Replace: true})
	inside, _ := os.ReadDir(folder)
	if escaped, _ := os.ReadDir(outside); !errors.Is(err, fs.ErrExist) || len(inside) != 1 || len(escaped) > 0 {
		t.Errorf("got %v, with %v inside and %v outside", err, inside, escaped)
	}
	folder = filepath.Join(folder, "new")
	succeeds(t, f.ExportEvaluationFiles(t.Context(), folder, table.Options{NoSync: true}))
	for _, path := range archivedPaths(t, f) {
		got, _ := os.ReadFile(filepath.Join(folder, path))
		if want, err := os.ReadFile(filepath.Join("testdata/source", path)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s differs: %v", path, err)
		}
	}
}
