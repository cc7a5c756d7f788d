package compat

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/worker"
)

// manyBlocks is more than one process group holds.
const manyBlocks = 8200

// putCells puts a rank's half of T, one cell to a block. The cells count on from step to step.
func putCells(s *worker.Step, step, rank int) (err error) {
	for i := rank * manyBlocks; i < (rank+1)*manyBlocks; i++ {
		cell := []int32{int32(2*manyBlocks*step + i)}
		err = errors.Join(err, worker.Put(s, "T", cell, worker.Global([]int{2 * manyBlocks}, []int{i}, []int{1})))
	}
	return err
}

// The job dies between the process groups of its third step.
func TestStockReadersTakeRecoveredStepsOfSeveralProcessGroups(t *testing.T) {
	t.Parallel()
	const steps = 2
	var want []string
	for i := range steps * 2 * manyBlocks {
		want = append(want, strconv.Itoa(i))
	}
	for _, files := range []int{1, 2} {
		job := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 2, worker.Options{Files: files})
		for step := range steps {
			job.Step(func(s *worker.Step, rank int) error { return putCells(s, step, rank) })
		}
		cutShort := job.Writers[0].BeginStep()
		rig.Must(t, putCells(cutShort, steps, 0), cutShort.Flush(t.Context()))
		rig.Must(t, putCells(cutShort, steps, 1))
		path := job.CopyUnfinished(t.TempDir())
		recovery, err := worker.Recover(t.Context(), path, worker.RecoverOptions{})
		if err != nil || recovery.Steps != steps {
			t.Fatalf("%d files: the recovery gave %+v, %v", files, recovery, err)
		}
		for _, bpls := range []string{tools.ADIOS1(t, "bpls"), tools.ADIOS2(t, "bpls")} {
			var got []string
			for line := range strings.Lines(rig.In("", bpls, "-d", "-y", path, "T").Output(t)) {
				if !strings.HasPrefix(line, ";") {
					got = append(got, strings.Fields(line)...)
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("%d files: %s gives %d cells: %.200s", files, bpls, len(got), fmt.Sprint(got))
			}
		}
		if files == 1 {
			dump := rig.In("", tools.ADIOS1(t, "bpdump"), path).Output(t)
			if groups := strings.Count(dump, "Process Group: "); groups != steps*2*2 {
				t.Errorf("bpdump parses %d process groups", groups)
			}
		}
		oracle.Sheaf(t, "", "verify", path).Output(t)
	}
}
