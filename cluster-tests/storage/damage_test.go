package storage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// locate returns the file and the offset of a block's elements.
func locate(t *testing.T, dir, name string, step, block int) (file string, offset int64) {
	t.Helper()
	path := filepath.Join(dir, output)
	index, err := native.Open(storage.OS, path)
	must(t, err)
	defer index.Close()
	blocks, err := index.Blocks(index.Variable(name), step)
	must(t, err)
	return paths.Data(path, index.Setup().Subfiles, blocks[block].File), blocks[block].Payload
}

func spoil(t *testing.T, dir, name string, step, block int, at int64) {
	t.Helper()
	file, offset := locate(t, dir, name, step, block)
	flip(t, file, offset+at)
}

func TestOneChangedByteFailsItsBlockAndNoOther(t *testing.T) {
	eachLayout(t, func(t *testing.T, files int) {
		const ranks, steps, cells = 3, 4, smallCells / 3
		r, changed := rig.Seeded(t), 0
		for _, crash := range []bool{false, true} {
			dir := write(t, job{mode: create, run: 1, steps: steps, ranks: ranks, files: files, crash: crash})
			for _, n := range sample(r, r.Perm(steps*ranks), 3) {
				step, block, at := n/ranks, n%ranks, r.Int64N(8*cells+checksum.Size(8*cells))
				spoil(t, dir, "T", step, block, at)
				named := fmt.Sprintf("step %d: T: block %d: ", step, block)
				wantResult(t, sheaf(t, dir, "dump", output, "T").Run(t), 1, named)
				if got := verify(t, dir); len(got.Damage) != 1 || !slices.Equal(got.blocks(), []string{fmt.Sprint("T ", step, block)}) {
					t.Errorf("%s: sheaf verify found %+v", named, got.Damage)
				}

				f, err := reader.Open(filepath.Join(dir, output))
				must(t, err)
				for other := range steps * ranks {
					s, b := other/ranks, other%ranks
					got, err := reader.Read[float64](t.Context(), f, "T", reader.Step(s), reader.Block(b))
					if other == n && (!errors.Is(err, reader.ErrDamaged) || !strings.Contains(err.Error(), named)) ||
						other != n && (err != nil || !slices.Equal(got, values(1, s, b*cells, (b+1)*cells))) {
						t.Errorf("%sblock %d of step %d reads with the error %v", named, b, s, err)
					}
				}
				must(t, f.Close())
				spoil(t, dir, "T", step, block, at)
				changed++
			}
		}
		report(t, "bytes changed: %d", changed)
	})
}

func TestVerifyGoesOnAndNamesEachDamagedBlockOnce(t *testing.T) {
	eachLayout(t, func(t *testing.T, files int) {
		dir := write(t, job{mode: create, run: 1, steps: 2, files: files, cells: 5 * mebiCells}, job{mode: appending, run: 2, steps: 1, cells: 5 * mebiCells})
		if got := verify(t, dir); !got.Intact || !got.Finished || got.Steps != 3 || got.Blocks != 12 {
			t.Fatalf("before any damage: %+v", got)
		}
		spoil(t, dir, "T", 0, 1, 7)
		spoil(t, dir, "T", 0, 1, 2<<20)
		spoil(t, dir, "run", 1, 0, 3)
		spoil(t, dir, "T", 2, 0, 5<<19-1)
		file, _ := locate(t, dir, "T", 0, 0)
		flip(t, file, 20)

		got := verify(t, dir)
		if want := []string{"T 0 1", "run 1 0", "T 2 0"}; !slices.Equal(got.blocks(), want) || len(got.Damage) != 4 || !strings.Contains(got.Damage[0].Error, "label") {
			t.Errorf("found %+v, want a label and %q", got.Damage, want)
		}
		r := sheaf(t, dir, "verify", output).Run(t)
		wantResult(t, r, 1, "damaged in 4 places")
		if !strings.Contains(r.Stdout, "out.bp: step 1: run: block 0: ") {
			t.Errorf("the text does not name the scalar: %v", r)
		}
	})
}

func TestVerifyNamesTheBlocksOfAMissingSubfile(t *testing.T) {
	t.Parallel()
	dir := write(t, job{mode: create, run: 1, steps: 2})
	file, _ := locate(t, dir, "T", 0, 1)
	must(t, os.Remove(file))
	if got, want := verify(t, dir).blocks(), []string{"T 0 1", "run 0 1", "T 1 1", "run 1 1"}; !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

// With subfiles, the main file and the journal are nothing but index.
func TestVerifyFindsAChangedByteAnywhereInAnIndex(t *testing.T) {
	t.Parallel()
	r, changed := rig.Seeded(t), 0
	dir := write(t, job{mode: create, run: 1, steps: 60}, job{mode: appending, run: 2, steps: 2, crash: true})
	contents := filesIn(t, dir)
	for _, name := range []string{output, output + ".journal/2/2.seg"} {
		length := len(contents[name])
		if name == output {
			length -= 56 // a journal outranks the footer, which is then not read
		} else {
			length -= 42 // either copy of the last mark stands in for the other
		}
		for _, at := range sample(r, r.Perm(length)[:min(length, 2000)], 40) {
			flip(t, filepath.Join(dir, name), int64(at))
			f, err := reader.Open(filepath.Join(dir, output))
			if err == nil {
				sum, err := f.Verify(t.Context(), nil, nil)
				must(t, err, f.Close())
				if sum.Damaged == 0 {
					t.Errorf("byte %d of %s changed unnoticed", at, name)
				}
			}
			flip(t, filepath.Join(dir, name), int64(at))
			changed++
		}
	}
	report(t, "bytes changed: %d", changed)
	flip(t, filepath.Join(dir, output+".journal/2/2.seg"), 200)
	if got := verify(t, dir); got.Intact || !strings.Contains(got.Damage[0].Error, "2.seg") {
		t.Errorf("of a damaged journal: %+v", got)
	}
}

func TestVerifySaysThatAnOutputIsUnfinishedAndPartial(t *testing.T) {
	t.Parallel()
	dir := folder(t)
	j := jobtest.Create(t, filepath.Join(dir, output), 2, worker.Options{OnLoss: worker.Continue})
	j.Step(func(s *worker.Step, rank int) error { return worker.PutString(s, "name", strings.Repeat("x", rank)) })
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := j.Writers[1].BeginStep().Close(cancelled); err == nil {
		t.Fatal("rank 1 did not leave")
	}
	must(t, writeStep(t.Context(), j.Writers[0], 1, smallCells))

	if got := verify(t, dir); !got.Intact || got.Finished || got.Blocks != 4 || !slices.Equal(got.PartialSteps, []int{1}) {
		t.Errorf("got %+v", got)
	}
	if text := sheaf(t, dir, "verify", output).Output(t); !strings.Contains(text, "unfinished") || !strings.Contains(text, "partial: step 1") {
		t.Errorf("got %q", text)
	}
}

func TestVerifyHoldsNoWholeBlockAndCanBeStopped(t *testing.T) {
	const size = 32 << 20
	f, err := reader.Open(filepath.Join(write(t, job{mode: create, run: 1, steps: 1, ranks: 1, cells: size / 8}), output))
	must(t, err)
	defer f.Close()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))

	var before, after runtime.MemStats
	var done, total int64
	runtime.ReadMemStats(&before)
	sum, err := f.Verify(t.Context(), nil, func(d, of int64) { done, total = d, of })
	runtime.ReadMemStats(&after)
	must(t, err)
	if sum != (reader.Verified{Blocks: 2, Bytes: size + 8}) || done != sum.Bytes || total != sum.Bytes {
		t.Errorf("got %+v, with progress up to %d of %d", sum, done, total)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/4 {
		t.Errorf("allocated %d bytes", allocated)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	sum, err = f.Verify(ctx, nil, func(done, _ int64) {
		if done > 0 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || sum.Bytes >= size {
		t.Errorf("after a cancellation: %+v, %v", sum, err)
	}
}
