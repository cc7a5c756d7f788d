//go:build cgo

package h5ad_test

import (
	"os"
	"reflect"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/arrays"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/table"
)

// The labels here are no longer JSON or Parquet, so an edit that decoded them would fail.
func TestEditsKeepTruthUndecodedAndTheFileSmall(t *testing.T) {
	const records, parquet = "/obsm/waveform_ground_truth/records_json", "/uns/vibframe_evaluation/files/f000001"
	path := tampered(t, func(w *anndata.Writer) {
		replaceText(records, "[", "not JSON ")(w)
		replaceNumbers[uint8](parquet, 976, 0)(w)
	})
	kept := func() (all []hdf5.Cells) {
		f, err := hdf5.Open(path)
		succeeds(t, err)
		defer f.Close()
		for _, name := range []string{records, parquet, "/obsm/ground_truth/fault", "/obs/snapshot_id", "/obsm/raw_waveforms/node2-data"} {
			cells, _, err := arrays.Read(f, name)
			succeeds(t, err)
			all = append(all, cells)
		}
		return all
	}
	want, opts := kept(), table.Options{NoSync: true}
	peak := h5ad.Settings{Features: []h5ad.Request{{Name: "pk_negative"}}}
	var last int64
	for round, repacks := 0, 0; repacks < 2; round++ {
		_, err := h5ad.Remove(t.Context(), path, peak, opts)
		succeeds(t, err)
		_, err = h5ad.Add(t.Context(), path, peak, opts)
		succeeds(t, err)
		_, err = h5ad.Recalculate(t.Context(), path, peak, opts)
		succeeds(t, err)
		info, err := os.Stat(path)
		succeeds(t, err)
		if info.Size() > 700<<10 || round > 50 {
			t.Fatalf("after %d rounds and %d repacks the file has %d bytes", round, repacks, info.Size())
		} else if info.Size() < last {
			repacks++
		}
		last = info.Size()
		if !reflect.DeepEqual(kept(), want) {
			t.Fatalf("round %d changed what it should keep", round)
		}
	}
}
