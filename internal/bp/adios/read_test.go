package adios_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/reader/zfp"
)

// ramp and noise are the values that the programs in testdata write.
func ramp(n int) (values []float64) {
	for i := range n {
		values = append(values, float64(i)/4)
	}
	return values
}

func noise(n int) (values []uint32) {
	for x := uint32(1); len(values) < n; values = append(values, x) {
		x = x*1664525 + 1013904223
	}
	return values
}

func wantValues[T bpindex.Element](t *testing.T, f *reader.File, name string, want []T, selectors ...reader.Selector) {
	t.Helper()
	if got, err := reader.Read[T](t.Context(), f, name, selectors...); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s: got %.60s, %v; want %.60s", name, fmt.Sprint(got), err, fmt.Sprint(want))
	}
}

func wantInPieces[T bpindex.Element](t *testing.T, f *reader.File, name string, want []T) {
	t.Helper()
	wantValues(t, f, name, want)
	for at := len(want) - 37; at >= 0; at -= 37 {
		wantValues(t, f, name, want[at:at+37], reader.Box([]int{at}, []int{37}))
	}
}

func TestEveryCompressionReadsWholeAndInPieces(t *testing.T) {
	for file, want := range map[string]struct{ cells, variables int }{"adios1_odd.bp": {600, 14}, "adios2_blosc.bp": {603, 17}} {
		f, read := open(t, "testdata", file), 0
		for _, v := range f.Variables() {
			switch kind, _, _ := strings.Cut(v.Name(), "/"); kind {
			case "ramp":
				wantInPieces(t, f, v.Name(), ramp(want.cells))
			case "noise":
				wantInPieces(t, f, v.Name(), noise(want.cells))
			case "zeros":
				wantInPieces(t, f, v.Name(), make([]float64, want.cells))
			case "ones":
				wantInPieces(t, f, v.Name(), slices.Repeat([]float64{1}, want.cells))
			default:
				continue
			}
			read++
		}
		if read != want.variables {
			t.Errorf("%s has %d compressed variables, want %d", file, read, want.variables)
		}
	}
}

func TestEachGroupHasItsOwnDimensions(t *testing.T) {
	f := open(t, "testdata", "adios1_odd.bp")
	for name, want := range map[string]string{
		"joined": "global in [1]: [0:1, 0:3] [1:3, 0:3]",
		"one":    "local in [1]: [0:1, 0:3]", // its group has no time dimension
		"local":  "local in [2]: [0:4]",
		"packed": "global in [2]: [0:20, 0:30]",
	} {
		v := variable(t, f, name)
		got, cells := fmt.Sprintf("%s in %v:", v.Kind(), v.Steps()), 0
		blocks, err := v.Blocks(v.Steps()[0])
		for _, b := range blocks {
			got, cells = got+" "+b.Box.String(), cells+b.Box.Cells()
		}
		if got != want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, want)
		}
		wantValues(t, f, name, ramp(cells))
	}
}

func TestANameInTwoGroupsGetsItsGroup(t *testing.T) {
	// ADIOS 1 refuses to append such a name, so the sample is edited.
	dir, b := t.TempDir(), load(t, "testdata", "adios1_odd.bp")
	store(t, bytes.ReplaceAll(b, []byte("\x06\x00joined"), []byte("\x06\x00packed")), dir, "a.bp")
	f := open(t, dir, "a.bp")
	wantValues(t, f, "full/packed", ramp(9))
	wantValues(t, f, "timed/packed", ramp(600))
}

func TestARangeIsNeverMadeUp(t *testing.T) {
	for file, names := range map[string][]string{
		"adios1_odd.bp": {"infinite", "nan", "local", "packed"},
		"adios2_odd.bp": {"nan", "partly", "empty"},
		"adios2_bp4.bp": {"arrays/c64", "label"},
	} {
		f := open(t, "testdata", file)
		for _, name := range names {
			v := variable(t, f, name)
			least, greatest := v.Range()
			blocks, err := v.Blocks(slices.Max(v.Steps()))
			must(t, err)
			if least != nil || greatest != nil || len(blocks) > 0 && (blocks[0].Min != nil || blocks[0].Max != nil) {
				t.Errorf("%s: %s has the range %v to %v, and the blocks %v", file, name, least, greatest, blocks)
			}
		}
	}
	wantValues(t, open(t, "testdata", "adios1_odd.bp"), "infinite", []float64{1, math.Inf(1), 2})
	if blocks, err := variable(t, open(t, "testdata", "adios2_odd.bp"), "partly").Blocks(0); err != nil || blocks[0].Max != 0.25 {
		t.Errorf("the step with statistics has the blocks %v, %v", blocks, err)
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	tools.Need(t, zfp.Available())
	for file, reasons := range map[string]map[string]string{
		"adios1_odd.bp":     {"wide": "long double", "szip": `compressed with "szip"`},
		"adios2_odd.bp":     {"wide": "long double"},
		"adios2_bp5_odd.bp": {"picture": `compressed with "png"`},
		"adios2_long5.bp":   {"one": "long double", "two": "long double"},
		"adios1_mpi.bp":     {},
	} {
		f := open(t, "testdata", file)
		if got := f.Unreadable(); len(got) != len(reasons) {
			t.Errorf("%s leaves out %v", file, got)
		}
		for name, reason := range reasons {
			if _, err := f.Variable(name); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s: %s: got %v, want %q", file, name, err, reason)
			}
		}
	}
}

func TestProcessGroupsAndRanks(t *testing.T) {
	for file, want := range map[string]string{
		"adios1_mpi.bp":       "BP3, written by ADIOS 1.13.1: files [-1 -1 -1 -1]",
		"adios1_posix.bp":     "BP3, written by ADIOS 1.13.1: files [0 1 2]",
		"adios1_aggregate.bp": "BP3, written by ADIOS 1.13.1: files [0 0 1 1]",
		"adios2_bp3.bp":       "BP3, written by ADIOS2 2.12.1: files [0 0 1 1]",
		"adios2_bp4.bp":       "BP4, written by ADIOS2 2.12.1: files [0 0 1 1]",
	} {
		f := open(t, "testdata", file)
		files := make([][]int, f.Steps())
		must(t, f.ProcessGroups(func(g reader.ProcessGroup) error {
			if g.Rank != len(files[g.Step]) {
				return fmt.Errorf("%s: %+v is out of order", file, g)
			}
			files[g.Step] = append(files[g.Step], g.File)
			return nil
		}))
		for step := range files {
			known := step == 0 || strings.HasPrefix(file, "adios1")
			if !known {
				want = strings.Replace(want, "0 0 1 1", "-1 -1 -1 -1", 1)
			}
			if got := fmt.Sprintf("%s: files %v", f.Format(), files[step]); got != want || f.Checksummed() {
				t.Errorf("%s: step %d: got %s, want %s", file, step, got, want)
			}
			blocks, err := variable(t, f, "particles").Blocks(step)
			must(t, err)
			for rank, b := range blocks {
				if known && b.Rank != rank || !known && b.Rank != -1 {
					t.Errorf("%s: step %d: block %d has the rank %d", file, step, rank, b.Rank)
				}
			}
		}
	}
}

func TestAnAppendKeepsTheLastAttribute(t *testing.T) {
	f, err := reader.Open("testdata/adios2_odd.bp/")
	must(t, err)
	defer f.Close()
	if got := f.Attributes(); f.Steps() != 2 || len(got) != 1 || got[0].Value != "appended" {
		t.Errorf("it has %d steps and the attributes %v", f.Steps(), got)
	}
	wantValues(t, f, "partly", ramp(3), reader.Step(1))
}

func TestBP4IsFollowedWhileItIsWritten(t *testing.T) {
	dir := filepath.Join(copies(t), "adios2_bp4.bp")
	rows, index := load(t, dir, "md.idx"), load(t, dir, "md.0")
	follower, err := reader.Follow(dir)
	must(t, err)
	defer follower.Close()
	poll := func(want int, wantErr error) {
		t.Helper()
		if step, err := follower.Poll(); step != want || !errors.Is(err, wantErr) {
			t.Fatalf("got step %d, %v; want %d, %v", step, err, want, wantErr)
		}
	}
	must(t, os.Truncate(filepath.Join(dir, "md.idx"), 0), os.Truncate(filepath.Join(dir, "md.0"), 0))
	poll(0, reader.ErrNoStep)

	rows[38] = 1
	store(t, index[:len(index)-1], dir, "md.0")
	store(t, rows[:64+64+10], dir, "md.idx")
	poll(0, nil)
	poll(0, reader.ErrNoStep)
	store(t, rows, dir, "md.idx")
	poll(1, nil)
	poll(0, reader.ErrNoStep)
	if follower.File().Finished() {
		t.Error("it is finished while its writer is active")
	}

	rows[38] = 0
	store(t, index, dir, "md.0")
	store(t, rows, dir, "md.idx")
	poll(2, nil)
	wantValues(t, follower.File(), "rank_value", []int32{2, 12, 22, 32}, reader.Step(2))
	poll(0, reader.ErrFinished)
}

func TestASnapshotHasOnlyTheProcessGroupsOfItsSteps(t *testing.T) {
	const path = "testdata/adios2_bp4.bp"
	whole := open(t, path)
	_, origin, _ := strings.Cut(whole.Snapshot(), "/")
	first, err := reader.OpenSnapshot(path, "1/"+origin)
	must(t, err)
	defer first.Close()
	var steps []int
	must(t, first.ProcessGroups(func(g reader.ProcessGroup) error {
		steps = append(steps, g.Step)
		return nil
	}))
	if whole.Steps() < 2 || !slices.Equal(slices.Compact(steps), []int{0}) {
		t.Errorf("one step of %d has process groups of the steps %v", whole.Steps(), steps)
	}
}
