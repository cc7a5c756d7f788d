package storage

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// space returns the lengths of the files in dir, and the bytes that they take on the disk.
func space(t *testing.T, dir string) (length, taken int64) {
	t.Helper()
	for name := range filesIn(t, dir) {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		length, taken = length+info.Size(), taken+512*info.Sys().(*syscall.Stat_t).Blocks
	}
	return length, taken
}

func TestManyAppendsTakeRoomInProportionToTheirSteps(t *testing.T) {
	t.Parallel()
	steps := 300
	if exhaustive {
		steps = 2000
	}
	put := func(s *worker.Step, _ int) (err error) {
		for _, name := range []string{"a", "b", "c", "d"} {
			if err == nil {
				err = worker.Put(s, name, []float64{1, 2}, worker.Local([]int{2}))
			}
		}
		return err
	}
	once, often := folder(t), folder(t)
	job := jobtest.Create(t, filepath.Join(once, output), 1, worker.Options{FS: filesAt(once)})
	for range steps {
		job.Step(put)
	}
	job.Close()

	path := filepath.Join(often, output)
	var early *reader.File
	for step := range steps {
		job := jobtest.Append(t, path, 1, worker.Options{FS: filesAt(once)})
		job.Step(put)
		job.Close()
		if step == steps/2 {
			var err error
			early, err = reader.Open(path)
			must(t, err)
			defer early.Close()
		}
	}
	least, _ := space(t, once)
	length, _ := space(t, often)
	report(t, "%d appends take %d bytes, and one job %d", steps, length, least)
	if length > 2*least+512<<10 {
		t.Errorf("%d appends take %d bytes, and one job %d", steps, length, least)
	}
	// The index that this reader opened has been written over since.
	if got, err := reader.Read[float64](t.Context(), early, "d", reader.Step(steps/2), reader.Block(0)); err != nil || got[1] != 2 {
		t.Error(got, err)
	}
	if got := verify(t, often); !got.Intact || got.Steps != steps {
		t.Errorf("%+v", got)
	}
}

func TestADIOSReadsAFileWhoseIndexWasWrittenOver(t *testing.T) {
	t.Parallel()
	dir := write(t, job{mode: create, run: 1, steps: 1, files: 1, padded: true}, job{mode: appending, run: 2, steps: 1})
	before, _ := space(t, dir)
	playIn(t, dir, job{mode: appending, run: 3, steps: 1})
	if after, _ := space(t, dir); after > before+100<<10 {
		t.Errorf("it has grown from %d bytes to %d", before, after)
	}
	judgeByStockReaders(t, dir, history{1, 2, 3})
}

func TestARewindGivesSpaceBack(t *testing.T) {
	eachLayout(t, func(t *testing.T, files int) {
		for _, crash := range []bool{false, true} {
			dir := write(t,
				job{mode: create, run: 1, steps: 4, files: files, cells: mebiCells, crash: crash},
				job{mode: appending, run: 2, steps: 2, cells: mebiCells, crash: crash},
				job{mode: rewind, keep: 1, run: 3, steps: 1, cells: mebiCells, crash: crash},
				job{mode: appending})
			must(t, expect(filepath.Join(dir, output), history{1, 3}, true))
			if _, taken := space(t, dir); taken > 5<<19 {
				t.Errorf("two steps of 1 MiB take %d bytes (crashed: %t)", taken, crash)
			}
		}
	})
}
