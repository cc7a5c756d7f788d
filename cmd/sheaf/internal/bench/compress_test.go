package bench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// BenchmarkCompression has one rank write one step of bulk, and read it back.
// cluster-tests/rig/oracle/python/time_blosc.py does the same with ADIOS2.
func BenchmarkCompression(b *testing.B) {
	w, err := New("bulk", 1, 1)
	rig.Must(b, err)
	shape, cells := w.shape(), w.box(0).Cells()
	data, back := make([]float64, w.Variables*cells), make([]float64, w.Variables*cells)
	rig.Must(b, w.fill(data, w.box(0)))
	for _, level := range []int{0, 1, 3, 6, 9} {
		b.Run(fmt.Sprint("level=", level), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "out.bp")
			read := func(start, count []int) {
				f, err := reader.Open(path)
				for v, n := 0, count[0]*count[1]*count[2]; v < w.Variables && err == nil; v++ {
					err = reader.ReadInto(b.Context(), f, back[v*cells:][:n], variableName(v), reader.Box(start, count))
				}
				rig.Must(b, err)
				rig.Must(b, f.Close())
			}
			best := map[string]time.Duration{}
			timed := func(what string, do func()) {
				began := time.Now()
				do()
				if took := time.Since(began); best[what] == 0 || took < best[what] {
					best[what] = took
				}
			}
			for b.Loop() {
				rig.Must(b, os.RemoveAll(path))
				timed("write", func() {
					job := jobtest.Create(b, path, 1, worker.Options{Compression: level})
					job.Step(func(s *worker.Step, _ int) (err error) {
						for v := range w.Variables {
							err = errors.Join(err, worker.Put(s, variableName(v), data[v*cells:][:cells], worker.Global(shape, []int{0, 0, 0}, shape)))
						}
						return err
					})
					job.Close()
				})
				timed("plane", func() { read([]int{32, 0, 0}, []int{1, shape[1], shape[2]}) })
				timed("read", func() { read([]int{0, 0, 0}, shape) })
			}
			info, err := os.Stat(path)
			rig.Must(b, err, w.compare(back, w.box(0), 0, 1, 1))
			b.ReportMetric(float64(8*len(data))/float64(info.Size()), "ratio")
			for what, took := range best {
				b.ReportMetric(took.Seconds()*1000, "ms-"+what)
			}
		})
	}
}
