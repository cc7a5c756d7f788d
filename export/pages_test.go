//go:build cgo

package export_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/worker"
)

// pageWriters runs an export, and returns through which open files each page of 64 KiB was
// written. Every rank opens the file for itself. The first write is left out: it is rank 0's
// stamp, which comes before the ranks get their task.
func pageWriters(run func(storage.FS)) map[int64]map[storage.Handle]bool {
	var mu sync.Mutex
	var temporary string
	writers := map[int64]map[storage.Handle]bool{}
	run(faultfs.OnChange(func(op faultfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		name := filepath.Base(op.Path)
		if op.Verb == "write" && temporary == "" {
			temporary = name
			return nil
		}
		if op.Verb != "write" || name != temporary {
			return nil
		}
		for page := op.Offset >> 16; page <= (op.Offset+int64(len(op.Data))-1)>>16; page++ {
			if writers[page] == nil {
				writers[page] = map[storage.Handle]bool{}
			}
			writers[page][op.File] = true
		}
		return nil
	}))
	return writers
}

func TestNoTwoRanksFillOnePage(t *testing.T) {
	// No step, slab or array ends on a page, and the blocks of the local array lie close together.
	const cells, blockCells = 333_337, 33_001
	source := job{steps: 3, put: func(s *worker.Step, _, step int) error {
		return errors.Join(
			worker.Put(s, "global", ramp[int32](step+1, cells), line(cells, 0, cells)),
			worker.Put(s, "local", ramp[float64](step+1, blockCells), worker.Local([]int{blockCells})))
	}}.write(t)
	alone := filepath.Join(t.TempDir(), "alone.h5")
	must(t, export.HDF5(t.Context(), source, alone, export.Options{NoSync: true}))
	want, err := os.ReadFile(alone)
	must(t, err)

	// With 80 ranks a share would be less than a page.
	for _, ranks := range []int{2, 3, 7, 80} {
		t.Run(fmt.Sprint(ranks), func(t *testing.T) {
			target := filepath.Join(t.TempDir(), "out.h5")
			pages := pageWriters(func(fsys storage.FS) {
				must(t, byRanks(t, ranks, source, target, export.Options{NoSync: true, FS: fsys})...)
			})
			busy := map[storage.Handle]bool{}
			for page, writers := range pages {
				if len(writers) > 1 {
					t.Errorf("page %d was written by %d ranks", page, len(writers))
				}
				for writer := range writers {
					busy[writer] = true
				}
			}
			if len(busy) < min(ranks, len(pages)/2) {
				t.Errorf("only %d ranks wrote the %d pages", len(busy), len(pages))
			}
			if got, err := os.ReadFile(target); err != nil || !bytes.Equal(got, want) {
				t.Errorf("the file differs from that of one process: %v", err)
			}
		})
	}
}

func TestTilesCutThroughStepsPlanesAndRows(t *testing.T) {
	const cells = 13 * 101 * 103
	shape := []int{13, 101, 103}
	source := job{steps: 5, put: func(s *worker.Step, _, step int) error {
		return worker.Put(s, "a", ramp[float64](step*cells, cells), worker.Global(shape, []int{0, 0, 0}, shape))
	}}.write(t)
	judge(t, source, `same(f["a"], np.arange(5 * 13 * 101 * 103.0).reshape(5, 13, 101, 103))`)
}
