//go:build cgo

package h5ad_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/arrays"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/table"
)

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func opened(t *testing.T, path string) *h5ad.File {
	t.Helper()
	f, err := h5ad.Open(path)
	succeeds(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func labelledFile(t *testing.T, compression string) string {
	path := filepath.Join(t.TempDir(), "a.h5ad")
	succeeds(t, h5ad.Import(t.Context(), h5ad.Settings{
		Input: h5ad.InputSettings{Source: []string{"testdata/source.vibframe.zip"}}, Output: h5ad.OutputSettings{Path: path, RawCompression: compression},
		GroundTruth: h5ad.GroundTruthSettings{Enabled: true},
	}, table.Options{NoSync: true}))
	return path
}

func TestReaderGivesWhatIsExpected(t *testing.T) {
	var want struct {
		Raw map[h5ad.Family]struct {
			Channels []string
			Speeds   [][]*float64 `json:"speed_hz"`
			Times    [][]*int64   `json:"capture_t"`
			Hash     string       `json:"sha256_float32"`
			Edges    int          `json:"tacho_rising_edges"`
		}
		Truth  map[string][]any      `json:"ground_truth"`
		Counts []int                 `json:"waveform_truth_counts"`
		Files  []h5ad.EvaluationFile `json:"evaluation_files"`
	}
	text, _ := os.ReadFile("testdata/expected.json")
	succeeds(t, json.Unmarshal(text, &want))
	for _, path := range []string{"testdata/reference.h5ad", labelledFile(t, "none"), labelledFile(t, "gzip"), labelledFile(t, "lzf")} {
		f := opened(t, path)
		for family, want := range want.Raw {
			hash, edges := sha256.New(), 0
			for cell := range f.Rows * len(want.Channels) {
				row, column := cell/len(want.Channels), cell%len(want.Channels)
				c, err := f.Capture(family, row, want.Channels[column])
				if want.Times[row][column] == nil && errors.Is(err, h5ad.ErrMissingSignal) {
					continue
				}
				succeeds(t, err)
				if speed := want.Speeds[row][column]; c.Time != *want.Times[row][column] || speed == nil != math.IsNaN(c.SpeedHz) || speed != nil && *speed != c.SpeedHz {
					t.Errorf("%s, row %d, column %d: time %d, speed %v", family, row, column, c.Time, c.SpeedHz)
				}
				for _, sample := range c.Samples {
					hash.Write(mem.Append(nil, float32(sample)))
				}
				edges += len(c.TachoRising)
			}
			if got := fmt.Sprintf("%x", hash.Sum(nil)); got != want.Hash || edges != want.Edges {
				t.Errorf("%s: the hash is %s, with %d edges", family, got, edges)
			}
		}

		truth, err := f.GroundTruth()
		succeeds(t, err)
		got := map[string]any{}
		for _, c := range truth.Columns {
			got[c.Name] = c.Values
		}
		var counts []int
		for row := range f.Rows {
			labels, err := f.WaveformTruth(row)
			succeeds(t, err)
			counts = append(counts, len(labels))
		}
		files, err := f.EvaluationFiles()
		succeeds(t, err)
		for i := range files {
			_, err := f.ReadEvaluationFile("demo-plant", files[i].Path)
			succeeds(t, err)
			files[i].Key, files[i].Source = "", ""
		}
		if got, want := fmt.Sprint(got, counts, files), fmt.Sprint(want.Truth, want.Counts, want.Files); got != want {
			t.Errorf("the ground truth is\n%s, and should be\n%s", got, want)
		}
		if obs, err := f.Obs(); err != nil || len(obs.Columns) != 7 || obs.Texts("machine")[11] != "pump-01" {
			t.Errorf("obs is %v, %v", obs, err)
		}
	}
}

// replaceNumbers returns a change to one cell of an array.
func replaceNumbers[T anndata.Number](path string, cell int, value T) func(*anndata.Writer) {
	return func(w *anndata.Writer) {
		cells, plan, err := arrays.Read(w.File, path)
		w.Err = err
		if err == nil {
			values := mem.View[T](cells.Data)
			values[cell] = value
			w.Remove(path)
			anndata.Put(w, path, values, plan.Shape...)
		}
	}
}

func replaceText(path, old, new string) func(*anndata.Writer) {
	return func(w *anndata.Writer) {
		cells, plan, err := arrays.Read(w.File, path)
		texts := cells.Texts()
		for i := range texts {
			texts[i] = strings.Replace(texts[i], old, new, 1)
		}
		w.Err = err
		w.Remove(path)
		if len(plan.Shape) == 0 {
			w.Text(path, texts[0])
		} else {
			w.Texts(path, table.Texts(texts))
		}
	}
}

func tampered(t *testing.T, change func(*anndata.Writer)) string {
	path := filepath.Join(t.TempDir(), "a.h5ad")
	data, _ := os.ReadFile("testdata/reference.h5ad")
	succeeds(t, os.WriteFile(path, data, 0o666))
	f, err := hdf5.Edit(path)
	succeeds(t, err)
	w := anndata.NewWriter(f)
	change(w)
	succeeds(t, errors.Join(w.Err, f.Close()))
	return path
}

func TestValidateNamesTheFault(t *testing.T) {
	const waves, about, manifest = "/obsm/raw_waveforms", "/uns/vibframe_anndata", "/uns/vibframe_evaluation/manifest_json"
	without := func(path string) func(*anndata.Writer) { return func(w *anndata.Writer) { w.Remove(path) } }
	for want, change := range map[string]func(*anndata.Writer){
		"not AnnData":                           func(w *anndata.Writer) { w.Err = w.File.DeleteAttribute("/", "encoding-type") },
		"not imported from VibFrame":            without(about),
		`stored as "dense-ragged-v1"`:           replaceText(about+"/raw_storage", "awkward", "dense"),
		"sources_json is not the JSON":          replaceText(about+"/sources_json", "[", "{"),
		"or there twice":                        replaceText(about+"/raw_waveforms_channels_json", "pump-01/DE_H/ACC_5K", "fan-02/DE_H/ACC_2K"),
		"/X is missing":                         without("/X"),
		"/obs/snapshot_id is missing":           without("/obs/snapshot_id"),
		"raw_waveforms_speed_hz is missing":     without(waves + "_speed_hz"),
		"/obs/snap_t has no encoding-type":      func(w *anndata.Writer) { w.Err = w.File.DeleteAttribute("/obs/snap_t", "encoding-type") },
		"/layers/a has the shape [2 1]":         func(w *anndata.Writer) { anndata.Put(w, "/layers/a", []int8{1, 2}, 2, 1) },
		"not those of its 2 categories":         replaceNumbers[int32]("/obs/machine/codes", 3, 2),
		`/var has the id "rms@fan-02`:           replaceText("/var/_index", "kurtosis@", "rms@"),
		"where the index of obs has":            replaceText("/obsm/ground_truth/_index", "fan", "fen"),
		"raw_waveforms fall, or lead outside":   replaceNumbers[int64](waves+"/node1-offsets", 2, 1),
		"raw_spectra fall, or lead outside":     replaceNumbers[int64]("/obsm/raw_spectra/node0-offsets", 12, 1<<40),
		"with --time-unit ms":                   replaceNumbers[int64]("/obs/snap_t", 3, firstTime/1000),
		"row 3 of /obs has the time 57971":      replaceNumbers[int64]("/obs/snap_t", 3, firstTime*1000),
		"_capture_t has the time 1970-01-01":    replaceNumbers[int64](waves+"_capture_t", 0, firstTime/1e6),
		"_lengths has 599":                      replaceNumbers[int32](waves+"_lengths", 0, 599),
		"_positions has 1 in row 0":             replaceNumbers[int32](waves+"_positions", 0, 1),
		"not have one list for each waveform":   replaceNumbers[int64](waves+"_tacho_rising/node0-offsets", 1, 0),
		`the path "../dataset.json" of an`:      replaceText(manifest, "dataset.json", "../dataset.json"),
		"f000000 has the shape [182], where [1": replaceText(manifest, `"size":182`, `"size":181`),
	} {
		if err := h5ad.Validate(t.Context(), tampered(t, change)); !errors.Is(err, h5ad.ErrContract) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestChangedEvaluationFileIsNotHandedOut(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "out")
	for want, change := range map[string]func(*anndata.Writer){
		"is damaged": replaceNumbers[uint8]("/uns/vibframe_evaluation/files/f000005", 0, 0),
		"is unsafe":  replaceText("/uns/vibframe_evaluation/manifest_json", "dataset.json", "../dataset.json"),
	} {
		f := opened(t, tampered(t, change))
		_, err := f.ReadEvaluationFile("", "ground-truth/notes.json")
		for _, err := range []error{err, f.ExportEvaluationFiles(t.Context(), folder, table.Options{})} {
			if !errors.Is(err, h5ad.ErrContract) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		if left, _ := os.ReadDir(filepath.Dir(folder)); len(left) > 0 {
			t.Errorf("the export left %v", left)
		}
	}
}

func TestDamageGivesErrors(t *testing.T) {
	const seed = 1
	path := labelledFile(t, "gzip")
	whole, _ := os.ReadFile(path)
	random, refused := rand.New(rand.NewPCG(seed, 0)), 0
	const rounds = 120
	for round := range rounds {
		data := append([]byte{}, whole...)
		if at := random.IntN(len(data) - 64); round%8 == 0 {
			data = data[:at]
		} else {
			for i := range 1 + random.IntN(64) {
				data[at+i] = byte(random.Uint32())
			}
		}
		succeeds(t, os.WriteFile(path, data, 0o666))
		errs := []error{h5ad.Validate(t.Context(), path)}
		if f, err := h5ad.Open(path); err == nil {
			_, capture := f.Capture(h5ad.Waveforms, 11, "pump-01/DE_V/ACC_2K")
			_, obs := f.Obs()
			_, truth := f.GroundTruth()
			_, labels := f.WaveformTruth(0)
			errs = append(errs, capture, obs, truth, labels)
			_ = f.Close()
		}
		if round%8 == 0 && errs[0] == nil {
			t.Errorf("seed %d, round %d: a file that was cut off is valid", seed, round)
		} else if errors.Is(errors.Join(errs...), h5ad.ErrContract) {
			refused++
		}
	}
	if refused < rounds/4 {
		t.Errorf("seed %d: only %d of %d damaged files were refused", seed, refused, rounds)
	}
}
