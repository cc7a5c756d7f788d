//go:build cgo

package export_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/worker"
)

var must = rig.Must

// A job describes an output.
type job struct {
	ranks, steps, files int
	overlap             bool
	attributes          map[string]any
	setUp               func(w *worker.Writer) error
	put                 func(s *worker.Step, rank, step int) error
}

// write runs the job in a new folder, and returns the output's path.
func (j job) write(t *testing.T) string {
	t.Helper()
	running := jobtest.Create(t, filepath.Join(t.TempDir(), "in.bp"), max(j.ranks, 1), worker.Options{Files: j.files, AllowOverlap: j.overlap})
	for _, w := range running.Writers {
		if j.setUp != nil {
			must(t, j.setUp(w))
		}
		for name, value := range j.attributes {
			must(t, w.SetAttribute(name, value))
		}
	}
	for step := range j.steps {
		running.Step(func(s *worker.Step, rank int) error { return j.put(s, rank, step) })
	}
	running.Close()
	return running.Path
}

const prelude = `
import sys, h5py, numpy as np
def same(got, want): np.testing.assert_array_equal(got[...], want); assert got.shape == np.shape(want), got.shape
def steps(d): return d.dims[0]["step"][:].tolist()
def attrs(o): return {k: v for k, v in o.attrs.items() if k != "DIMENSION_LIST"}
`

// judge exports source and runs Python statements in which f is the root group.
func judge(t *testing.T, source, script string) {
	t.Helper()
	target := filepath.Join(t.TempDir(), "out.h5")
	must(t, export.HDF5(t.Context(), source, target, export.Options{NoSync: true}))
	python(t, `f = h5py.File(sys.argv[1], "r")["/"]`+"\n"+strings.TrimPrefix(script, "\n"), target)
}

func python(t *testing.T, script string, args ...string) {
	t.Helper()
	runPython(t, tools.H5py(t), script, args...)
}

func runPython(t *testing.T, interpreter, script string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), interpreter, append([]string{"-"}, args...)...)
	cmd.Stdin = strings.NewReader(prelude + script)
	if out, err := cmd.CombinedOutput(); err != nil {
		line := strings.Count(prelude, "\n") + 1
		t.Fatalf("h5py: %v (the script starts at line %d)\n%s", err, line, out)
	}
}

// ramp returns n numbers that count up from first.
func ramp[T int16 | int32 | float32 | float64](first, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(first + i)
	}
	return values
}

// line is the place of n cells from start in an array of one axis.
func line(length, start, n int) worker.Layout {
	return worker.Global([]int{length}, []int{start}, []int{n})
}
