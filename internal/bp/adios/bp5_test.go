package adios_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/reader/zfp"
)

func wantStep[T bpindex.Element](t *testing.T, f *reader.File, name string, step int, want []T, selectors ...reader.Selector) {
	t.Helper()
	got, err := reader.Read[T](t.Context(), f, name, append(selectors, reader.Step(step))...)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("step %d: %s is %v, want %v: %v", step, name, got, want, err)
	}
}

// wantSample checks the first steps of adios2_bp5.bp, and that there are no more.
func wantSample(t *testing.T, f *reader.File, steps int) {
	t.Helper()
	if f.Steps() != steps {
		t.Fatalf("there are %d steps, want %d", f.Steps(), steps)
	}
	for step, ranks := range []int{3, 3, 2}[:steps] {
		var grid []float64
		for i := range 4 * ranks {
			grid = append(grid, float64(100*step+i))
		}
		wantStep(t, f, "grid", step, grid)
		one, two := int32(10*step+1), int32(10*step+2)
		wantStep(t, f, "rows", step, []int32{one, one, two, two, two, two}[:ranks*(ranks-1)])
		wantStep(t, f, "own", step, []int16{int16(step), int16(step)}, reader.Block(1))
		wantStep(t, f, "each", step, []int64{0, int64(one), int64(two)}[:ranks])
		if label, err := reader.ReadString(t.Context(), f, "label", reader.Step(step)); label != fmt.Sprintf("step %d by 1", step) {
			t.Errorf("step %d has the label %q: %v", step, label, err)
		}
	}
}

func TestBP5OfSeveralRanks(t *testing.T) {
	f := open(t, "testdata", "adios2_bp5.bp")
	wantSample(t, f, 3)
	var files []int
	must(t, f.ProcessGroups(func(g reader.ProcessGroup) error {
		files = append(files, g.File)
		return nil
	}))
	least, greatest := variable(t, f, "grid").Range()
	got := fmt.Sprint(f.Format(), f.Finished(), files, least, greatest, f.Attributes(), variable(t, f, "rows").Shape(0))
	const want = "BP5, written by ADIOS2 2.12.1true [0 0 1 0 0 1 0 1] 0 207 [{grid/spacing float64 [0.5 0.25] 0 false} {phase string from step 2 2 false}] [3 2]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBP5WithOperatorsAndFlattenedSteps(t *testing.T) {
	f := open(t, "testdata", "adios2_bp5_odd.bp")
	ramp := make([]float64, 603)
	for i := range ramp {
		ramp[i] = float64(i) / 4
	}
	wantStep(t, f, "halves", 0, ramp[:4])
	wantStep(t, f, "bzip2", 0, ramp)
	wantStep(t, f, "none", 0, ramp)
	if f.Steps() != 1 {
		t.Errorf("there are %d steps", f.Steps())
	}
}

// Steps 0 and 2 of x are in one field, and step 1 in another. Each states the range from -1 to 0.
func TestBP5OfADIOS29WithACharArrayThatIsDefinedAgain(t *testing.T) {
	f := open(t, "testdata", "adios2_early5.bp")
	for step := range int8(3) {
		wantStep(t, f, "x", int(step), []int8{step + 1, step + 2})
	}
	query, err := f.Query("x > 0")
	must(t, err)
	if found, err := query.Run(t.Context(), nil); err != nil || found.Matches != 6 {
		t.Errorf("it found %+v: %v", found, err)
	}
}

func TestALongDoubleAttributeIsRounded(t *testing.T) {
	want := []reader.Attribute{
		{Name: "thirds", Type: bpindex.Float64, Value: []float64{1.0 / 3, -2.0 / 3}, Rounded: true},
		{Name: "zero", Type: bpindex.Float64, Value: 0.0, Rounded: true},
	}
	for _, name := range []string{"adios2_long4.bp", "adios2_long5.bp"} {
		if f := open(t, "testdata", name); !reflect.DeepEqual(f.Attributes(), want) {
			t.Errorf("%s has %v, and leaves out %v", name, f.Attributes(), f.Unreadable())
		}
	}
}

// A writer creates its files, then writes its first step to md.0, and only then begins md.idx.
func TestBP5HasNoStepsUntilItsIndexBegins(t *testing.T) {
	path := filepath.Join(copies(t), "adios2_bp5.bp")
	store(t, nil, path, "md.idx")
	if f := open(t, path); f.Steps() != 0 || f.Finished() {
		t.Errorf("it has %d steps, and is finished: %t", f.Steps(), f.Finished())
	}
}

func TestAFollowerWaitsWhileADIOS2CreatesItsFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new.bp")
	follower, err := reader.Follow(path)
	must(t, err, os.Mkdir(path, 0o777))
	defer follower.Close()
	for _, name := range []string{"data.0", "mmd.0", "md.0", "md.idx", "data.1"} {
		if _, err := follower.Poll(); !errors.Is(err, reader.ErrNoStep) {
			t.Errorf("before %s: %v", name, err)
		}
		store(t, nil, path, name)
	}
}

// A query would pass over a block whose stated range lacks a value that it reads back with.
func TestZfpHasItsAccuracyAndNoRange(t *testing.T) {
	tools.Need(t, zfp.Available())
	for _, name := range []string{"adios2_odd.bp", "adios2_bp5_odd.bp"} {
		f := open(t, "testdata", name)
		got, err := reader.Read[float64](t.Context(), f, "zfp", reader.Step(0))
		blocks, listErr := variable(t, f, "zfp").Blocks(0)
		must(t, err, listErr)
		if least, _ := variable(t, f, "zfp").Range(); len(got) != 603 || least != nil || blocks[0].Min != nil {
			t.Errorf("%s has %d values from %v, and the blocks %v", name, len(got), least, blocks)
		}
		for i, x := range got {
			if math.Abs(x-float64(i)/4) > 0.1 {
				t.Fatalf("%s: cell %d is %v", name, i, x)
			}
		}
	}
}

func TestTheIndexGivesAFoldersVersion(t *testing.T) {
	dir := copies(t)
	store(t, load(t, dir, "adios2_bp5.bp", "mmd.0"), dir, "adios2_bp4.bp", "mmd.0")
	if f := open(t, dir, "adios2_bp4.bp"); !strings.HasPrefix(f.Format(), "BP4") || f.Steps() != 3 {
		t.Errorf("it is %s, with %d steps", f.Format(), f.Steps())
	}
}

// Wherever a file is cut, the steps that remain are right, and a closed output says that it has lost some.
func TestBP5CutAnywhereGivesItsIntactSteps(t *testing.T) {
	path := filepath.Join(copies(t), "adios2_bp5.bp")
	list := load(t, path, "md.idx")
	for _, active := range []byte{0, 1} {
		list[39] = active
		store(t, list, path, "md.idx")
		for _, name := range []string{"md.idx", "md.0", "mmd.0", "data.0", "data.1"} {
			whole, seen := load(t, path, name), map[int]bool{}
			for length := len(whole) - 1; length > 0; length -= 1 + len(whole)/150 {
				must(t, os.Truncate(filepath.Join(path, name), int64(length)))
				f, err := reader.Open(path)
				if errors.Is(err, reader.ErrDamaged) && (active == 0 || name == "md.idx" && length < 64) {
					continue
				}
				must(t, err)
				wantSample(t, f, f.Steps())
				seen[f.Steps()] = true
				if named := f.Failure() != "" && len(f.Unreadable()) == 1; f.Steps() < 3 && named != (active == 0) {
					t.Errorf("%s cut at %d leaves %d steps, the failure %q and %v", name, length, f.Steps(), f.Failure(), f.Unreadable())
				}
				must(t, f.Close())
			}
			if name != "mmd.0" && (!seen[1] || !seen[2]) {
				t.Errorf("cuts of %s left only %v steps", name, seen)
			}
			store(t, whole, path, name)
		}
	}
}

func FuzzBP5(f *testing.F) {
	for _, name := range []string{"testdata/adios2_bp5.bp", "testdata/adios2_bp5_odd.bp"} {
		f.Add(load(f, name, "md.idx"), load(f, name, "mmd.0"), load(f, name, "md.0"), load(f, name, "data.0"))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, list, formats, records, data []byte) {
		store(t, list, dir, "md.idx")
		store(t, formats, dir, "mmd.0")
		store(t, records, dir, "md.0")
		store(t, data, dir, "data.0")
		_ = exercise(t, dir)
	})
}
