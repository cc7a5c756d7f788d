package worker_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// noisy returns rising numbers, of which so many low bits are random.
func noisy(n, bits int, seed uint64) []uint64 {
	rng, values := rand.New(rand.NewPCG(seed, 0)), make([]uint64, n)
	for i := range values {
		values[i] = uint64(i)<<bits | rng.Uint64()>>(64-bits)
	}
	return values
}

// The same Puts go to a plain array and a compressed one, which must read alike.
func TestCompressionChangesNoRead(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		ranks, files := rapid.IntRange(1, 3).Draw(r, "ranks"), rapid.IntRange(0, 2).Draw(r, "files")
		// The smaller buffers have blocks compressed twice, and steps cut into several groups.
		buffer := rapid.SampledFrom([]int64{1, 800 << 10, 0}).Draw(r, "buffer")
		shape := []int{rapid.IntRange(1, 300).Draw(r, "rows"), rapid.IntRange(1, 400).Draw(r, "columns")}
		bits, border := rapid.SampledFrom([]int{0, 20, 64}).Draw(r, "noise"), rapid.IntRange(0, 2).Draw(r, "ghosts")
		levels := rapid.SliceOfN(rapid.IntRange(0, 6), 2*ranks, 2*ranks).Draw(r, "levels")
		async := rapid.Bool().Draw(r, "async")
		job := jobtest.Create(r, filepath.Join(t.TempDir(), "out.bp"), ranks, worker.Options{Files: files, Buffer: buffer, Compression: 1})
		for step := range 2 {
			must(r, onEachRank(job, func(w *worker.Writer) error {
				box := partition.Block(shape, partition.Grid(shape, ranks), w.Rank())
				memory := []int{box.Count[0] + border, box.Count[1] + 2*border}
				values, layout := noisy(product(memory), bits, uint64(step)), worker.Global(shape, box.Start, box.Count).Inside(memory, []int{border, border})
				s := w.BeginStep()
				err := errors.Join(w.SetCompression("plain", 0), w.SetCompression("/mixed", levels[step*ranks+w.Rank()]), w.SetAttribute("step", step),
					worker.Put(s, "all", values, layout), worker.Put(s, "plain", values, layout), worker.Put(s, "mixed", values, layout))
				if !async {
					return errors.Join(err, s.Close(t.Context()))
				}
				_, closeErr := s.CloseAsync(t.Context())
				return errors.Join(err, closeErr, w.Wait(t.Context()))
			})...)
		}
		if rapid.Bool().Draw(r, "finished") {
			job.Close()
		}
		f, err := reader.Open(job.Path)
		must(r, err)
		defer f.Close()
		box, stride := drawBox(r, shape), rapid.SliceOfN(rapid.IntRange(1, 70), 2, 2).Draw(r, "stride")
		for _, name := range []string{"all", "mixed"} {
			equal(r, name, rangeOf(find(t, f, name)), rangeOf(find(t, f, "plain")))
			for _, selector := range []reader.Selector{{}, reader.Box(box.Start, box.Count), reader.Stride(stride)} {
				if !slices.Equal(read[uint64](t, f, name, selector, reader.Steps(0, 2)), read[uint64](t, f, "plain", selector, reader.Steps(0, 2))) {
					r.Fatalf("%s differs", name)
				}
			}
		}
		verified, err := f.Verify(t.Context(), func(d reader.Damage) { r.Error(d.Err) }, nil)
		must(r, err)
		equal(r, "bytes", verified.Bytes, int64(2*3*8*product(shape)))
		equal(r, "attribute", f.Attributes()[0].Value, int64(1))
		equal(r, "plain is compressed", find(t, f, "plain").Compressed(), false)
	})
}

func TestACompressedFileIsNoLongerThanItsBlocks(t *testing.T) {
	const cells, steps = 200_000, 4
	for _, c := range []struct{ ranks, files, bits, buffer, percent int }{
		{1, 1, 8, 0, 20}, {3, 0, 8, 0, 20}, {3, 1, 8, 0, 20}, {3, 2, 8, 1 << 18, 20}, {3, 1, 64, 0, 101},
	} {
		job := create(t, c.ranks, worker.Options{Files: c.files, Buffer: int64(c.buffer), Compression: 1})
		for step := range steps {
			job.Step(func(s *worker.Step, rank int) error {
				return worker.Put(s, "T", noisy(cells-step, c.bits, uint64(rank)), worker.Joined([]int{cells - step}))
			})
		}
		beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
			var stored, length int64
			for step := range steps {
				for _, b := range blocksOf(t, f, "T", step) {
					stored += b.Stored
				}
			}
			files, err := paths.Subfiles(storage.OS, job.Path)
			must(t, err)
			for _, file := range append(files, job.Path) {
				if info, err := os.Stat(file); err == nil {
					length += info.Size()
				}
			}
			if plain := int64(8 * cells * steps * c.ranks); stored == 0 || length > stored+stored/500+16<<10 || length > plain*int64(c.percent)/100 {
				t.Errorf("%+v: %d bytes are stored in %d, in files of %d", c, plain, stored, length)
			}
		})
	}
}

func TestCompressedRanksWithNothingToWrite(t *testing.T) {
	for _, scale := range []int{1, 1000} {
		job := create(t, 4, worker.Options{Compression: 9})
		for _, counts := range [][]int{{0, 5, 0, 3}, {0, 0, 0, 0}} {
			job.Step(func(s *worker.Step, rank int) error {
				return worker.Put(s, "T", ramp[float64](rank, scale*counts[rank]), worker.Joined([]int{scale * counts[rank]}))
			})
		}
		beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
			equal(t, "step 0", read[float64](t, f, "T"), append(ramp[float64](1, 5*scale), ramp[float64](3, 3*scale)...))
			equal(t, "step 1", read[float64](t, f, "T", reader.Step(1)), []float64{})
			equal(t, "range", rangeOf(find(t, f, "T")), summary{1.0, float64(5 * scale), false})
			equal(t, "compressed", find(t, f, "T").Compressed(), scale > 1)
		})
	}
}

func TestBadLevelsOfCompression(t *testing.T) {
	w := create(t, 1, worker.Options{}).Writers[0]
	for _, level := range []int{-1, 10} {
		path := filepath.Join(t.TempDir(), "out.bp")
		_, err := worker.Create(t.Context(), path, worker.Options{Compression: level})
		wantError(t, err, "from 1 to 9", fmt.Sprint("not ", level))
		wantError(t, w.SetCompression("T", level), "T: ", "from 1 to 9")
	}
	wantError(t, w.SetCompression("", 1), "the name is empty")
	must(t, w.Close(t.Context()))
	wantError(t, w.SetCompression("T", 1), "closed")
}

func TestCompressedAndPlainStepsMixAcrossRewinds(t *testing.T) {
	values := ramp[float64](0, 50_000)
	values[7] = math.NaN()
	put := func(s *worker.Step, _ int) error { return worker.Put(s, "T", values, worker.Local([]int{len(values)})) }
	job := create(t, 1, worker.Options{})
	job.Step(put)
	must(t, job.Writers[0].SetCompression("T", 3))
	job.Step(put)

	path := job.CopyUnfinished(t.TempDir())
	for _, c := range []struct{ keep, level int }{{2, 0}, {1, 0}, {2, 5}, {3, 0}} {
		job := jobtest.Rewind(t, path, 1, c.keep, worker.Options{Compression: c.level})
		job.Step(put)
		beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
			equal(t, "range", rangeOf(find(t, f, "T")), summary{0.0, 49_999.0, true})
			if !bytes.Equal(mem.Bytes(read[float64](t, f, "T", reader.Steps(0, c.keep+1))), bytes.Repeat(mem.Bytes(values), c.keep+1)) {
				t.Errorf("%+v: wrong values", c)
			}
		})
	}
}

func TestAChangedByteOfACompressedBlockSpoilsOnlyItsPiece(t *testing.T) {
	values := noisy(100_000, 30, 1)
	job := create(t, 1, worker.Options{Compression: 1})
	job.Step(func(s *worker.Step, _ int) error {
		return worker.Put(s, "T", values, line(len(values), 0, len(values)))
	})
	job.Close()
	index, err := native.Open(storage.OS, job.Path)
	must(t, err)
	blocks, err := index.Blocks(index.Variable("T"), 0)
	must(t, err, index.Close())
	whole, err := os.ReadFile(job.Path)
	must(t, err)
	b := blocks[0]
	// The header, a frame, the table of the 7 pieces, and a checksum.
	for _, at := range []int64{0, b.Stored / 2, b.Stored + 1, b.Stored + 6*8} {
		changed := bytes.Clone(whole)
		changed[b.Payload+at] ^= 1
		must(t, os.WriteFile(job.Path, changed, 0o666))
		f, err := reader.Open(job.Path)
		must(t, err)
		_, err = reader.Read[uint64](t.Context(), f, "T")
		wantError(t, err, "step 0: T: block 0", "checksum")
		verified, err := f.Verify(t.Context(), nil, nil)
		equal(t, "damaged", verified.Damaged, 1)
		if at != b.Stored+1 {
			equal(t, "another piece", read[uint64](t, f, "T", reader.Box([]int{90_000}, []int{9})), values[90_000:][:9])
		}
		must(t, err, f.Close())
	}
}

func TestFollowingAndQueryingCompressedSteps(t *testing.T) {
	job := create(t, 2, worker.Options{})
	follower, err := reader.Follow(job.Path)
	must(t, err)
	defer follower.Close()
	for step := range 3 {
		job.Step(func(s *worker.Step, rank int) error {
			return errors.Join(job.Writers[rank].SetCompression("T", step), worker.Put(s, "T", ramp[int32](rank*90_000, 90_000), worker.Joined([]int{90_000})))
		})
		got, err := follower.Next(t.Context())
		must(t, err)
		query, err := follower.File().Query("T > 100000 && T <= 150000")
		must(t, err)
		found, err := query.Run(t.Context(), nil, reader.Step(got))
		must(t, err)
		equal(t, "step and search", []any{got, found}, []any{step, reader.Searched{Matches: 50_000, Steps: 1, Blocks: 2, Skipped: 1}})
	}
}
