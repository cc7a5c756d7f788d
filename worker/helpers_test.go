package worker_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

var must = rig.Must

func create(t *testing.T, ranks int, opts worker.Options) *jobtest.Job {
	t.Helper()
	return jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), ranks, opts)
}

// beforeAndAfterClose runs check on the job's journal, closes the job, and runs
// it again on the footer.
func beforeAndAfterClose(t *testing.T, job *jobtest.Job, check func(t *testing.T, f *reader.File)) {
	t.Helper()
	for _, from := range []string{"journal", "footer"} {
		if from == "footer" {
			job.Close()
		}
		t.Run(from, func(t *testing.T) {
			f, err := reader.Open(job.Path)
			must(t, err)
			defer func() { must(t, f.Close()) }()
			equal(t, "finished", f.Finished(), from == "footer")
			check(t, f)
		})
	}
}

func equal(t rig.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatal(fmt.Sprintf("%s: got %.500s, want %.500s", what, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want)))
	}
}

// wantError checks that err has each of the phrases, and can be read on a screen.
func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error lacks %q: %.600v", phrase, err)
		}
	}
	if len(err.Error()) > 600 {
		t.Errorf("the error is %d bytes long: %.600v", len(err.Error()), err)
	}
}

func wantRefusal(t *testing.T, errs []error, phrases ...string) {
	t.Helper()
	for rank, err := range errs {
		if !errors.Is(err, worker.ErrRefused) {
			t.Fatalf("rank %d: got %v, want a refusal", rank, err)
		}
		wantError(t, err, phrases...)
	}
}

func read[T bpindex.Element](t *testing.T, f *reader.File, name string, selectors ...reader.Selector) []T {
	t.Helper()
	values, err := reader.Read[T](t.Context(), f, name, selectors...)
	must(t, err)
	return values
}

func find(t *testing.T, f *reader.File, name string) *reader.Variable {
	t.Helper()
	v, err := f.Variable(name)
	must(t, err)
	return v
}

func blocksOf(t *testing.T, f *reader.File, name string, step int) []reader.BlockInfo {
	t.Helper()
	blocks, err := find(t, f, name).Blocks(step)
	must(t, err)
	return blocks
}

func rangeOf(v *reader.Variable) summary {
	least, greatest := v.Range()
	return summary{least, greatest, v.HasNaN()}
}

// ramp returns n numbers that count up from first.
func ramp[T int32 | float32 | float64](first, n int) []T {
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
