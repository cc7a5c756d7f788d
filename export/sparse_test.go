//go:build cgo

package export_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/worker"
)

func TestUnwrittenCellsCostNothing(t *testing.T) {
	const n = 1_000_000
	source := job{
		steps: 2, attributes: map[string]any{"line/constant": 1},
		setUp: func(w *worker.Writer) error { return worker.SetFill(w, "cube", float32(-1)) },
		put: func(s *worker.Step, _, step int) error {
			return errors.Join(
				worker.Put(s, "square", ramp[float64](step+1, 6), worker.Global([]int{n, n}, []int{n - 2, n / 2}, []int{2, 3})),
				worker.Put(s, "cube", ramp[float32](1, 1), worker.Global([]int{1e4, 1e4, 1e4}, []int{4, 6, 8}, []int{1, 1, 1})),
				worker.Put(s, "line", []int16{-32767, 32767, -32768}, line(n*n, 10, 3)),
				worker.Put(s, "growing", ramp[int32](1, 1), line(n*n+step, 0, 1)))
		},
	}.write(t)
	var targets []string
	for way, opts := range []export.Options{{}, {}, {Gzip: 1}, {Link: true}} {
		for _, extension := range []string{".h5", ".nc"} {
			var done, total int64
			opts.NoSync, opts.Progress = true, func(d, t int64) { done, total = d, t }
			target := fmt.Sprint(source, way, extension)
			must(t, byRanks(t, 1+way%2*2, source, target, opts)...)
			if info, err := os.Stat(target); err != nil || info.Size() > 1<<20 || done != total || total > 200 {
				t.Errorf("%s: %d bytes, after %d of %d: %v", target, info.Size(), done, total, err)
			}
			targets = append(targets, target)
		}
	}
	python(t, `
for name in sys.argv[1:]:
    f = h5py.File(name)
    same(f["square"][1, -3:, 499999:500002], [[0, 0, 0], [0, 2, 3], [0, 5, 6]]); same(f["square"][0, 7, :2], [0, 0])
    same(f["cube"][1, 4, 6, 7:10], [-1, 1, -1]); same(f["cube"][0, -1, -1, -1:], [-1])
    same(f["line"][..., 9:11].ravel()[:2], [0, -32767]); same(f["growing/1"][:2], [1, 0])
`, targets...)
	unstamp(t, targets[1], "")
	must(t, export.HDF5(t.Context(), source, targets[1], export.Options{Update: true, NoSync: true}))
}

// Blocks overlap and share chunks, and the box has strides.
func TestSparseArraysEqualTheModel(t *testing.T) {
	var script strings.Builder
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 1))
		script.WriteString("want = np.zeros((2, 3001, 2003), np.int16)\n")
		source := job{steps: 2, overlap: true, put: func(s *worker.Step, _, step int) (err error) {
			for range r.IntN(6) {
				h, w := 1+r.IntN(300), 1+r.IntN(300)
				y, x := []int{r.IntN(100), 3001 - h}[r.IntN(2)], []int{r.IntN(100), 2003 - w}[r.IntN(2)]
				err = errors.Join(err, worker.Put(s, "a", ramp[int16](1, h*w), worker.Global([]int{3001, 2003}, []int{y, x}, []int{h, w})))
				fmt.Fprintf(&script, "want[%d, %d:, %d:][:%d, :%d] = np.arange(1, 1 + %[4]d * %[5]d).reshape(%[4]d, %[5]d)\n", step, y, x, h, w)
			}
			return errors.Join(err, worker.Put(s, "a", []int16{}, worker.Global([]int{3001, 2003}, []int{0, 0}, []int{0, 0})))
		}}.write(t)
		opts := export.Options{Box: []string{":,:", "7::3,50:", "1:-9,1::2"}[seed%3], Gzip: int(seed % 2), NoSync: true}
		must(t, export.HDF5(t.Context(), source, source+".h5", opts))
		fmt.Fprintf(&script, "a = h5py.File(%q)['a']; same(a, want[:, %s]); assert a.id.get_storage_size() <= a.nbytes / 4\n", source+".h5", opts.Box)
	}
	python(t, script.String())
}

func TestSmallAndThinBlocksCostLittle(t *testing.T) {
	const n = 1_000_000
	source := job{steps: 1, put: func(s *worker.Step, _, _ int) (err error) {
		for i := range 1000 {
			err = errors.Join(err, worker.Put(s, "dots", ramp[float64](i+1, 1), worker.Global([]int{n, n}, []int{i * 997, n - 1 - i*991}, []int{1, 1})))
		}
		return errors.Join(err, worker.Put(s, "column", ramp[float32](1, n), worker.Global([]int{n, n}, []int{0, 77}, []int{n, 1})))
	}}.write(t)
	for way, opts := range []export.Options{{}, {Gzip: 1}, {Link: true}} {
		opts.NoSync = true
		target := fmt.Sprint(source, way, ".h5")
		must(t, export.HDF5(t.Context(), source, target, opts))
		python(t, `
import os
f = h5py.File(sys.argv[1])
assert os.path.getsize(sys.argv[1]) < 6e6, os.path.getsize(sys.argv[1])
for i in 1, 500, 999: same(f["dots"][0, i * 997, 999998 - i * 991:][:3], [0, i + 1, 0])
same(f["column"][0, -2:, 76:79], [[0, 999999, 0], [0, 1000000, 0]])
`, target)
	}
}

func TestPaddingCostsLittle(t *testing.T) {
	source := job{steps: 40, put: func(s *worker.Step, _, step int) error {
		burst, shape := 2, []int{1, 3000}
		if step == 7 {
			burst, shape = 200_000, []int{3000, 1}
		}
		return errors.Join(worker.Put(s, "burst", ramp[float32](1, burst), whole(burst)), worker.Put(s, "turning", ramp[int16](1, 3000), whole(shape...)),
			worker.Put(s, "holes", ramp[float64](1, 1), line(1e6+step, 0, 1)), worker.Put(s, "growing", ramp[int32](0, 3000*step), whole(3000*step)),
			worker.Put(s, "wave", make([]complex64, step+1), whole(step+1)))
	}}.write(t)
	must(t, export.HDF5(t.Context(), source, source+".nc", export.Options{NoSync: true}))
	python(t, `
import os
f = h5py.File(sys.argv[1])
same(f["burst/8"], [1, 2]); same(f["holes/3"][:2], [1, 0]); same(f["wave/1"], [0, 0]); same(f["growing"][1, 2999:3001], [2999, -1])
assert f["turning/7"].shape == (3000, 1) and os.path.getsize(sys.argv[1]) < 25e6, os.path.getsize(sys.argv[1])
`, source+".nc")
}
