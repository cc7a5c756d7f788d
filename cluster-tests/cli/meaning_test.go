package cli

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/worker"
)

func TestConstantsAndComponentsInEveryCommand(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	job := jobtest.Create(t, filepath.Join(dir, "md.bp"), 2, worker.Options{})
	for step := range 3 {
		if step == 1 {
			rig.Must(t, job.Writers[0].SetAttribute("melted", "yes"))
		}
		job.Step(func(s *worker.Step, rank int) error {
			x := []int32{int32(10*step + rank), int32(-rank)}
			err := errors.Join(worker.Put(s, "x", x, worker.Joined([]int{1, 2})), worker.Put(s, "v", x, worker.Local([]int{1, 2})))
			if step == 0 {
				err = errors.Join(err, worker.Put(s, "types", []int8{int8(7 + rank)}, worker.Joined([]int{1})))
			}
			return err
		})
	}
	job.Close()
	for line, want := range map[string]string{
		"dump md.bp x types --step 1: --csv":      "step,i0,x[0],x[1],types\n1,0,10,0,7\n1,1,11,-1,8\n2,0,20,0,7\n2,1,21,-1,8\n",
		"dump md.bp x[1] types --step -1 --csv":   "step,i0,x[1],types\n2,0,0,7\n2,1,-1,8\n",
		"dump md.bp x[0] --step 2 -D --csv":       "step,block,rank,i0,x[0]\n2,0,0,0,20\n2,1,1,1,21\n",
		"dump md.bp v[0] --step 2 --csv":          "step,block,rank,i0,v[0]\n2,0,0,0,20\n2,1,1,0,21\n",
		"dump md.bp types --step 1: --csv":        "step,i0,types\n1,0,7\n1,1,8\n",
		"dump md.bp types --step 1: -t":           "types  int8  2  constant\n  step 0\n    [0] 7 8\n",
		"dump md.bp types --step 2 --json":        `"max":8,"values":[[7,8]]`,
		"query md.bp x[0]>15&&types==8 x --csv":   "step,i0,x[0],types,x[1]\n2,1,21,8,-1\n",
		"query md.bp types==8 --step 2 --box -1:": "step 2  [1]  types=8\n",
		"ls md.bp --step -1":                      "8  constant\n",
		"ls md.bp types --json":                   `"constant":true`,
		"ls md.bp x --json":                       `"constant":false`,
		"ls md.bp -t":                             "\"yes\"  first set in this step\n\nstep 2\n",
		"ls md.bp -t --json":                      `"attributes_first_step":{"melted":1}`,
		"follow md.bp types":                      "step 2  types=[7, 8] (from step 0)\n",
	} {
		rig.Contains(t, oracle.Sheaf(t, dir, strings.Fields(line)...).Output(t), want)
	}
	refused(t, oracle.Sheaf(t, dir, "dump", "md.bp", "x[2]", "--csv"), "whose length is 2")
}

func TestAConstantThatOnlyComesAlongFailsNoDump(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	job := jobtest.Create(t, filepath.Join(dir, "a.bp"), 1, worker.Options{})
	for step := range 3 {
		job.Step(func(s *worker.Step, _ int) error {
			put := func(name string, values []int8, shape ...int) error {
				return worker.Put(s, name, values, worker.Global(shape, make([]int, len(shape)), shape))
			}
			switch step {
			case 0:
				return errors.Join(put("lat", []int8{5}, 1), put("land", []int8{0, 1}, 1, 2))
			case 1:
				return put("T", []int8{7, 8}, 1, 2)
			}
			return worker.PutScalar(s, "n", 3)
		})
	}
	job.Close()
	for line, want := range map[string][2]string{
		"--step 1 --csv":     {"step,i0,i1,T,land\n1,0,0,7,0\n1,0,1,8,1\n", ": lat\n"},
		"* --step 1 --csv":   {"step,i0,i1,T,land\n", ": lat\n"},
		"--step 2 --csv":     {"step,n\n2,3\n", ": land, lat\n"},
		"--step 1 --box 0,1": {"[0, 1] 8\n", ": lat\n"},
		"--step 1 --npy":     {"'shape': (1, 2)", ": land, lat\n"},
	} {
		r := oracle.Sheaf(t, dir, strings.Fields("dump a.bp "+line)...).Run(t)
		rig.Expect(t, r, 0, want[1])
		rig.Contains(t, r.Stdout, want[0])
	}
	refused(t, oracle.Sheaf(t, dir, "dump", "a.bp", "T", "lat", "--step", "1", "--box", "0,1"), "lat")
}

func TestUnwrittenCellsCostADumpNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	job := jobtest.Create(t, filepath.Join(dir, "s.bp"), 1, worker.Options{AllowOverlap: true})
	rig.Must(t, worker.SetFill(job.Writers[0], "nan", math.NaN()))
	for step := range 2 {
		job.Step(func(s *worker.Step, _ int) error {
			shape, values := []int{500_000, 1_000_000}, []float64{1, 2, 3, 4, 5, float64(6 + step)}
			return errors.Join(
				worker.Put(s, "zero", values, worker.Global(shape, []int{10, 20}, []int{2, 3})),
				worker.Put(s, "zero", []float64{9}, worker.Global(shape, []int{10, 21}, []int{1, 1})),
				worker.Put(s, "nan", values, worker.Global(shape, []int{10, 20}, []int{2, 3})))
		})
	}
	job.Close()
	oracle.Sheaf(t, dir, "dump", "s.bp", "zero", "-o", "all.npy").Output(t)
	oracle.Sheaf(t, dir, "dump", "s.bp", "zero", "--box", "1:100:2,2::2", "-o", "some.npy").Output(t)
	rig.In(dir, tools.H5py(t), "-c", `
import numpy as np
a, b = np.load("all.npy", mmap_mode="r"), np.load("some.npy", mmap_mode="r")
assert a.shape == (2, 500000, 1000000) and a[-1, -1, -1] == 0 and a[:, :20, :40].sum() == 57
assert a[1, 10:12, 20:23].tolist() == [[1, 9, 3], [4, 5, 7]]
assert (b[..., :20] == a[:, 1:100:2, 2:42:2]).all() and b[..., :20].sum() == 21`).Output(t)
	info, err := os.Stat(filepath.Join(dir, "all.npy"))
	rig.Must(t, err)
	if sectors := info.Sys().(*syscall.Stat_t).Blocks; sectors > 2048 {
		t.Errorf("the file takes %d sectors", sectors)
	}
	// Unchanged would read the holes too.
	rig.Must(t, os.Remove(filepath.Join(dir, "all.npy")), os.Remove(filepath.Join(dir, "some.npy")))
	rig.Unchanged(t, dir, func() {
		for _, line := range []string{"nan -o x.npy", "zero -o x.csv", "zero -o x.json", "zero -o x.txt"} {
			r := oracle.Sheaf(t, dir, strings.Fields("dump s.bp "+line)...).Run(t)
			rig.Expect(t, r, 1, " TiB", "--box 10:12,20:23")
		}
	})
}
