package h5ad_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/worker"
)

const fixtureFolder = "testdata/source"

// importWith returns the open result. After an error nothing may be left.
func importWith(t *testing.T, s h5ad.Settings, sources ...string) (*h5ad.File, error) {
	t.Helper()
	dir := t.TempDir()
	s.Input.Source, s.Output.Path = sources, filepath.Join(dir, "out.h5ad")
	err := h5ad.Import(t.Context(), s, table.Options{NoSync: true})
	if left, _ := os.ReadDir(dir); err != nil && len(left) > 0 || len(left) > 1 {
		t.Errorf("an import left %v", left)
	}
	if err != nil {
		return nil, err
	}
	f, err := h5ad.Open(s.Output.Path)
	rig.Must(t, err)
	t.Cleanup(func() { f.Close() })
	return f, nil
}

func importFails(t *testing.T, s h5ad.Settings, kind error, says string, sources ...string) {
	t.Helper()
	if _, err := importWith(t, s, sources...); !errors.Is(err, kind) || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want a %v that says %q", err, kind, says)
	}
}

func copyOfFixture(t *testing.T) string {
	dir := t.TempDir()
	rig.Must(t, os.CopyFS(dir, os.DirFS(fixtureFolder)))
	return dir
}

// sameCaptures checks that each snapshot of got has the captures that it has in the reference.
func sameCaptures(t *testing.T, got *h5ad.File) (ids []string) {
	t.Helper()
	want, err := h5ad.Open("testdata/reference.h5ad")
	rig.Must(t, err)
	defer want.Close()
	ours, err := got.Obs()
	theirs, failure := want.Obs()
	rig.Must(t, err, failure)
	ids = ours.Texts("snapshot_id")
	for row, id := range ids {
		for family, channels := range got.Channels {
			for _, c := range channels {
				a, err := got.Capture(family, row, c.ID)
				b, failure := want.Capture(family, slices.Index(theirs.Texts("snapshot_id"), id), c.ID)
				if (err == nil) != (failure == nil) || (a == nil) != (b == nil) || a != nil && !reflect.DeepEqual(a.Samples, b.Samples) {
					t.Errorf("%s, %s: %v, and %v in the reference", id, c.ID, err, failure)
				}
			}
		}
	}
	return ids
}

func TestImportPolicies(t *testing.T) {
	var s h5ad.Settings
	s.RawImport = h5ad.RawImportSettings{OnMissingSignal: "error"}
	importFails(t, s, h5ad.ErrMissingSignal, "lacks the channel fan-02/", fixtureFolder)

	s.RawImport = h5ad.RawImportSettings{Spectra: new(false), OnMissingSignal: "skip_snapshot"}
	s.Obs.Include = []string{"machine"}
	f, err := importWith(t, s, fixtureFolder)
	rig.Must(t, err)
	skipped, _ := f.History[0].Details["skipped_snapshots"].([]any)
	// The fan has its one waveform 4 times. The pump has both of its two twice, and one of them 4 times.
	if ids := sameCaptures(t, f); len(ids) != 6 || len(skipped) != 4 || len(f.Channels) != 1 {
		t.Errorf("kept %v, skipped %v, with the channels %v", ids, skipped, f.Channels)
	}
	if obs, err := f.Obs(); err != nil || obs.Column("machine") == nil || obs.Column("snap_t") != nil {
		t.Errorf("obs is %v, %v", obs, err)
	}
}

func TestImportMergesSources(t *testing.T) {
	twin, other := copyOfFixture(t), copyOfFixture(t)
	rig.Must(t, os.WriteFile(filepath.Join(other, "dataset.json"), []byte(`{"name": "another"}`), 0o666), os.RemoveAll(filepath.Join(other, "machine=pump-01")))
	f, err := importWith(t, h5ad.Settings{}, fixtureFolder, twin, other)
	rig.Must(t, err)
	waves := f.Channels[h5ad.Waveforms]
	if f.Rows != 12+12+5 || len(waves) != 7 || waves[0].ID != "another/fan-02/DE_H/ACC_2K" || waves[1].Source >= waves[4].Source || !strings.HasPrefix(waves[1].ID, "demo-plant-") {
		t.Fatalf("%d snapshots of %v", f.Rows, waves)
	}
	for _, at := range [][2]int{{0, 0}, {5, 1}, {17, 4}} {
		if c, err := f.Capture(h5ad.Waveforms, at[0], waves[at[1]].ID); err != nil || len(c.Samples) != 600 {
			t.Errorf("row %d: %v", at[0], err)
		}
	}
	importFails(t, h5ad.Settings{}, h5ad.ErrConfiguration, "is given twice", twin, twin+"/.")
	importFails(t, h5ad.Settings{}, h5ad.ErrSourceAccess, "no such file", twin+"/absent")
	importFails(t, h5ad.Settings{}, h5ad.ErrSourceAccess, "it has no dataset.json", t.TempDir())
}

// zipOfFixture stores it under a prefix, and has more add to that.
func zipOfFixture(t *testing.T, prefix string, more func(*zip.Writer) error) string {
	var data bytes.Buffer
	z := zip.NewWriter(&data)
	rig.Must(t, fs.WalkDir(os.DirFS(fixtureFolder), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			content, err := os.ReadFile(filepath.Join(fixtureFolder, name))
			w, failure := z.CreateHeader(&zip.FileHeader{Name: prefix + name})
			rig.Must(t, err, failure)
			_, err = w.Write(content)
			return err
		}
		return err
	}), more(z), z.Close())
	path := filepath.Join(t.TempDir(), "plant.vibframe.zip")
	rig.Must(t, os.WriteFile(path, data.Bytes(), 0o666))
	return path
}

func TestImportOfZipFiles(t *testing.T) {
	entry := func(h zip.FileHeader) func(*zip.Writer) error {
		return func(z *zip.Writer) error {
			w, err := z.CreateRaw(&h)
			if err == nil {
				_, err = w.Write(make([]byte, h.CompressedSize64))
			}
			return err
		}
	}
	// An entry past 4 GiB, which is never read, makes the file ZIP64.
	large := zip.FileHeader{Name: "plant/analysis/large", Method: zip.Deflate, CompressedSize64: 5 << 20, UncompressedSize64: 1<<32 + 1}
	f, err := importWith(t, h5ad.Settings{}, zipOfFixture(t, "plant/", entry(large)))
	rig.Must(t, err)
	if ids := sameCaptures(t, f); len(ids) != 12 {
		t.Errorf("the snapshots are %v", ids)
	}
	for _, name := range []string{"../x", "/x", "evaluation/../../x", `a\..\x`, "C:/x"} {
		importFails(t, h5ad.Settings{}, h5ad.ErrSourceAccess, "unsafe path", zipOfFixture(t, "", entry(zip.FileHeader{Name: name})))
	}
	for says, h := range map[string]zip.FileHeader{
		"x has an absurd size":   {Name: "x", Method: zip.Deflate, CompressedSize64: 10, UncompressedSize64: 1 << 50},
		"y has an absurd size":   {Name: "y", CompressedSize64: 10, UncompressedSize64: 11},
		"has dataset.json twice": {Name: "dataset.json"},
		"over the limit":         {Name: "machine=x/machine.json", Method: zip.Deflate, CompressedSize64: 1 << 20, UncompressedSize64: 1 << 30},
	} {
		importFails(t, h5ad.Settings{}, h5ad.ErrSourceAccess, says, zipOfFixture(t, "", entry(h)))
	}
	path := zipOfFixture(t, "", entry(zip.FileHeader{Name: "x"}))
	data, err := os.ReadFile(path)
	rig.Must(t, err)
	data[bytes.Index(data, []byte("pump-01/waves.parquet"))+9000] ^= 1
	rig.Must(t, os.WriteFile(path, data, 0o666))
	importFails(t, h5ad.Settings{}, h5ad.ErrSourceAccess, "waves.parquet: the zip file is damaged", path)
	rig.Must(t, os.Truncate(path, 5000))
	importFails(t, h5ad.Settings{}, h5ad.ErrSourceAccess, "nor a whole zip file", path)
}

func TestImportLosesNoTableInSilence(t *testing.T) {
	for _, name := range []string{"waves.parquet", "metric_catalog.json"} {
		dir := copyOfFixture(t)
		path := filepath.Join(dir, "machine=fan-02", name)
		rig.Must(t, os.Remove(path), os.Symlink("unfetched", path))
		importFails(t, h5ad.Settings{}, h5ad.ErrSourceAccess, name+": it is a link to unfetched", dir)
	}
	importFails(t, h5ad.Settings{}, h5ad.ErrSourceAccess, "day=1/part-0.parquet: damaged Parquet", zipOfFixture(t, "", func(z *zip.Writer) error {
		w, err := z.Create("machine=x/machine.json")
		rig.Must(t, err)
		_, err = w.Write([]byte("{}"))
		_, failure := z.Create("machine=x/waves.parquet/day=1/part-0.parquet")
		return errors.Join(err, failure)
	}))
	importFails(t, h5ad.Settings{}, h5ad.ErrSourceAccess, "machine=x/machine.json", zipOfFixture(t, "", func(z *zip.Writer) error {
		h := zip.FileHeader{Name: "machine=x"}
		h.SetMode(fs.ModeSymlink | 0o777)
		_, err := z.CreateHeader(&h)
		return err
	}))
}

func TestEveryRankGetsTheKindOfAFault(t *testing.T) {
	const ranks = 3
	for kind, damage := range map[error]func([]byte) []byte{
		h5ad.ErrContract:     func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("point_id"), []byte("point_no")) },
		h5ad.ErrSourceAccess: func(data []byte) []byte { return data[:100] },
	} {
		dir := copyOfFixture(t)
		path := filepath.Join(dir, "machine=pump-01/waves.parquet")
		data, err := os.ReadFile(path)
		rig.Must(t, err, os.WriteFile(path, damage(data), 0o666))
		var s h5ad.Settings
		s.Input.Source, s.Output.Path = []string{dir}, filepath.Join(t.TempDir(), "out.h5ad")
		var running sync.WaitGroup
		for rank := range ranks {
			running.Go(func() {
				err := h5ad.Import(t.Context(), s, table.Options{NoSync: true, Job: &worker.Job{Rank: rank, Size: ranks, ID: dir}})
				if !errors.Is(err, kind) || !strings.Contains(err.Error(), "pump-01/waves.parquet") {
					t.Errorf("rank %d got %v, want a %v", rank, err, kind)
				}
			})
		}
		running.Wait()
	}
}

func TestImportOfDamagedParquet(t *testing.T) {
	dir, random, refused := copyOfFixture(t), rand.New(rand.NewPCG(9, 9)), 0
	for _, name := range []string{"machine=pump-01/waves.parquet", "machine=fan-02/spectra.parquet"} {
		path := filepath.Join(dir, name)
		whole, err := os.ReadFile(path)
		rig.Must(t, err)
		for _, size := range []int{0, 5, len(whole) / 2, len(whole) - 1} {
			rig.Must(t, os.WriteFile(path, whole[:size], 0o666))
			importFails(t, h5ad.Settings{}, h5ad.ErrSourceAccess, name+": damaged Parquet", dir)
		}
		for range 100 {
			// The small columns are at the start, and the footer at the end.
			data, at := slices.Clone(whole), (len(whole)+random.IntN(6000)-4500)%len(whole)
			copy(data[at:], bytes.Repeat([]byte{byte(random.UintN(2)*0xff | random.UintN(256))}, 1+random.IntN(5)))
			rig.Must(t, os.WriteFile(path, data, 0o666))
			// Without checksums, a changed value is another valid file.
			if _, err := importWith(t, h5ad.Settings{}, dir); err != nil {
				refused++
				if !errors.Is(err, h5ad.ErrSourceAccess) && !errors.Is(err, h5ad.ErrContract) || strings.Contains(err.Error(), "runtime error") {
					t.Errorf("%s, byte %d: %v", name, at, err)
				}
			}
		}
		rig.Must(t, os.WriteFile(path, whole, 0o666))
	}
	if refused < 80 {
		t.Errorf("only %d were refused", refused)
	}
}
