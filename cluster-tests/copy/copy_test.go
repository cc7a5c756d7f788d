package copy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// sameListing demands the same variables, blocks, values and attributes.
func sameListing(t *testing.T, a, b string) {
	t.Helper()
	want, errA := jobtest.Listing(a)
	got, errB := jobtest.Listing(b)
	rig.Must(t, errA, errB)
	if !slices.Equal(got, want) {
		t.Errorf("the copy has\n%.2000s\nwant\n%.2000s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestStockReadersOpenACopy(t *testing.T) {
	t.Parallel()
	source := oracle.Write(t, 3, oracle.Everything(3, 0))
	for _, ranks := range []int{1, 2} {
		t.Run(fmt.Sprint(ranks, " ranks"), func(t *testing.T) {
			o := source
			o.BP = filepath.Join(t.TempDir(), "copy.bp")
			onRanks(t, "", ranks, "copy", source.BP, o.BP).Output(t)
			sameListing(t, source.BP, o.BP)
			for _, judge := range []string{oracle.Bpls1, oracle.Bpls2, oracle.Stream} {
				oracle.Try(t, judge, o)
			}
		})
	}
}

func TestEveryADIOSSampleIsCopiedOrItsGapsAreNamed(t *testing.T) {
	t.Parallel()
	samples, err := filepath.Glob(oracle.ADIOSSamples + "/*.bp")
	if err != nil || len(samples) < 20 {
		t.Fatal(samples, err)
	}
	for _, sample := range samples {
		target := filepath.Join(t.TempDir(), "copy.bp")
		result := sheaf(t, "", "copy", sample, target, "--no-sync", "--json").Run(t)
		rig.Expect(t, result, 0)
		leftOut := rig.Decode[struct {
			LeftOut []string `json:"left_out"`
		}](t, result.Stdout).LeftOut
		if strings.Count(result.Stderr, "left out") != len(leftOut) || !open(t, target).Checksummed() {
			t.Errorf("%s: %v", sample, result)
		}
		r := rig.Decode[report](t, sheaf(t, "", "diff", sample, target, "--json").Run(t).Stdout)
		for _, entries := range []map[string]entry{r.Variables, r.Attributes} {
			for name, e := range entries {
				if !e.Agree && !strings.Contains(strings.Join(leftOut, "\n"), fmt.Sprintf("%q", name)) {
					t.Errorf("%s: %s: %+v", sample, name, e)
				}
			}
		}
	}
}

// cube puts a rank's block of 1.8 MiB, whose rows and planes do not end where the writer's tiles and pieces do.
func cube(w *worker.Writer, s *worker.Step) error {
	data := make([]float64, 53*61*71)
	for i := range data {
		data[i] = float64(w.Rank()*len(data) + i)
	}
	return worker.Put(s, "cube", data, worker.Joined([]int{53, 61, 71}))
}

func TestLargeBlocksAreStreamedUnderAnyLauncher(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	output(t, dir, "a.bp", 3, []put{cube}, []put{cube})
	for i, c := range []struct{ launcher, flags string }{
		{rig.ByHand, "--compress 0"}, {rig.OpenMPI, "--compress 1"}, {rig.MPICH, "--compress 1 --files 1"}, {rig.Slurm, "--files 1"},
	} {
		name := fmt.Sprint(i, ".bp")
		for _, r := range rig.Launch(t, sheaf(t, dir, strings.Fields("copy a.bp "+name+" --box 1:,::2,3: "+c.flags)...), 2, c.launcher, 0, 1) {
			rig.Expect(t, r, 0)
		}
		got, err := reader.Read[float64](t.Context(), open(t, filepath.Join(dir, name)), "cube", reader.Step(1))
		shape := []int{158, 31, 68}
		if err != nil || len(got) != oracle.Product(shape) {
			t.Fatal(len(got), err)
		}
		for at, value := range got {
			if index := indexOf(at, shape); value != float64(((index[0]+1)*61+2*index[1])*71+index[2]+3) {
				t.Fatalf("%+v: the cell %v is %v", c, index, value)
			}
		}
	}
}

func TestACrashedOutputAndItsPartialSteps(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	job := jobtest.Create(t, filepath.Join(dir, "live.bp"), 2, worker.Options{OnLoss: worker.Continue})
	job.Step(func(s *worker.Step, rank int) error { return row("x", rank)(nil, s) })
	job.Writers[1].Abort(t.Context(), errors.New("lost"))
	step := job.Writers[0].BeginStep()
	rig.Must(t, row("x", 7)(nil, step), step.Close(t.Context()))
	crashed := job.CopyUnfinished(t.TempDir())
	rig.Must(t, job.Writers[0].Close(t.Context()))
	for _, ranks := range []int{1, 3} {
		rig.Expect(t, onRanks(t, dir, ranks, "copy", crashed, "b.bp", "--force").Run(t), 0, "unfinished", "step 1 lacks")
		sameListing(t, crashed, filepath.Join(dir, "b.bp"))
	}
	sheaf(t, dir, "copy", crashed, "last.bp", "--step", "-1").Output(t)
	if f := open(t, filepath.Join(dir, "last.bp")); !f.Finished() || !slices.Equal(f.Missing(0), []int{1}) {
		t.Errorf("the last step lacks %v", f.Missing(0))
	}
}

func TestAFieldKeepsItsPlaceAndItsMesh(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	table := func(name string, rows, columns int) put {
		return func(_ *worker.Writer, s *worker.Step) error {
			return worker.Put(s, name, make([]float64, rows*columns), worker.Joined([]int{rows, columns}))
		}
	}
	every := []put{table("T", 4, 3), row("cloud/mass", 1.0, 2), scalar("other", 1)}
	output(t, dir, "a.bp", 1,
		append(every, scalar("time", 0.5), row("y", 10, 20, 30, 40), table("cloud/at", 2, 3), attribute("cloud/mesh_points", "at"),
			attribute("T/dimensions", "y x"), attribute("T/origin", []int{100, 200}), attribute("T/spacing", 0.5), attribute("T/gridSpacing", 0.5)),
		append(every, scalar("time", 1.5)))
	rig.Expect(t, sheaf(t, dir, "copy", "a.bp", "T.bp", "T", "--step", "-1", "--box", "1::2,2:").Run(t), 0, `left out: attribute "T/gridSpacing"`)
	sheaf(t, dir, "copy", "a.bp", "mass.bp", "cloud/mass").Output(t)
	for name, want := range map[string][]string{
		"T.bp":    {"[20 40]", "[1.5]", "T/origin: float64 []float64{100.5, 201}", "T/spacing: float64 []float64{1, 0.5}", "y/constant: int32 1"},
		"mass.bp": {"cloud/at step 0", "time step 1"},
	} {
		lines, err := jobtest.Listing(filepath.Join(dir, name))
		rig.Must(t, err)
		rig.Contains(t, strings.Join(lines, "\n"), want...)
		if strings.Contains(strings.Join(lines, "\n"), "other") {
			t.Errorf("%s has a variable that was not chosen", name)
		}
	}
}

func TestARefusedOrFailedCopyChangesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	output(t, dir, "a.bp", 2, []put{row("x", 1)})
	output(t, dir, "old.bp", 2, []put{row("x", 2)})
	output(t, dir, "bad.bp", 1, []put{cube}, []put{cube})
	bad, err := os.OpenFile(filepath.Join(dir, "bad.bp"), os.O_WRONLY, 0)
	rig.Must(t, err)
	_, err = bad.WriteAt([]byte("damage"), 3<<20)
	rig.Must(t, err, bad.Close(), os.Symlink("a.bp", filepath.Join(dir, "link.bp")))
	rig.Unchanged(t, dir, func() {
		for line, phrase := range map[string]string{
			"a.bp old.bp":                        "--force",
			"a.bp a.bp --force":                  "sheaf mv --force NEW.bp a.bp",
			"a.bp link.bp --force":               "overwrite its source",
			"a.bp a.bp.dir/a.bp.0 --force":       "overwrite its source",
			"a.bp b.h5":                          "HDF5",
			"a.bp . --force":                     "folder",
			"a.bp b.bp y":                        `"y"`,
			"a.bp b.bp --step 0:0":               "none of",
			"a.bp b.bp --box 0:9":                "outside",
			"bad.bp old.bp --force":              "bad.bp: step 1: cube: block 0: damaged",
			"bad.bp old.bp --force --compress 1": "bad.bp: step 1: cube: block 0: damaged",
		} {
			rig.Expect(t, sheaf(t, dir, strings.Fields("copy "+line)...).Run(t), 1, phrase)
		}
		for _, r := range rig.Launch(t, sheaf(t, dir, "copy", "bad.bp", "old.bp", "--force"), 2, rig.ByHand, 0, 1) {
			rig.Expect(t, r, 1, "damaged")
		}
		rig.Expect(t, sheaf(t, dir, "diff", "bad.bp", "bad.bp").Run(t), 2, "damaged")
	})
}

// The highest level makes the copy take far longer than the test needs to notice it.
func TestTheOldTargetSurvivesAKilledCopy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	output(t, dir, "a.bp", 2, slices.Repeat([][]put{{cube}}, 8)...)
	output(t, dir, "b.bp", 2, []put{row("x", 2)})
	output(t, dir, "was.bp", 2, []put{row("x", 2)})
	names := rig.Names(t, dir)
	copying := sheaf(t, dir, "copy", "a.bp", "b.bp", "--force", "--compress", "9")
	ranks := []*rig.Process{copying.With("SHEAF_RANK=0", "SHEAF_SIZE=2").Start(t), copying.With("SHEAF_RANK=1", "SHEAF_SIZE=2").Start(t)}
	var begun []string
	rig.Until(t, "the copy has begun", func() bool {
		begun, _ = filepath.Glob(filepath.Join(dir, "b.bp~copy-*.dir")) // the pattern is valid
		return begun != nil || ranks[0].Ended()
	})
	for _, p := range ranks {
		p.Signal(syscall.SIGKILL)
	}
	if r := ranks[0].Wait(t); r.Code != -1 {
		t.Fatalf("the copy was not killed in time: %v", r)
	}
	ranks[1].Wait(t)
	sameListing(t, filepath.Join(dir, "was.bp"), filepath.Join(dir, "b.bp"))
	// The pattern also takes the folder of links for ADIOS2, NAME.bp.dir, once that exists.
	leftover := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(begun[0]), ".dir"), ".bp")
	rig.Expect(t, onRanks(t, dir, 2, "copy", "a.bp", "b.bp", "--force").Run(t), 0, leftover, "sheaf rm")
	sheaf(t, dir, "rm", leftover).Output(t)
	if got := rig.Names(t, dir); got != names || !compare(t, dir, "a.bp", "b.bp").Agree {
		t.Errorf("the next copy differs, or leaves %s", got)
	}
}

func TestCopiesToOneTargetTouchNothingOfEachOther(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sources := []string{"0.bp", "1.bp", "b.bp~copy", "b.bp~copy-12345678"}
	for i, name := range sources {
		output(t, dir, name, 1, slices.Repeat([][]put{{row("x", i)}}, 50)...)
	}
	var copies []*rig.Process
	for _, name := range sources {
		copies = append(copies, sheaf(t, dir, "copy", name, "b.bp").Start(t))
	}
	var winners []string
	for i, p := range copies {
		if p.Wait(t).Code == 0 {
			winners = append(winners, sources[i])
		}
		if steps := open(t, filepath.Join(dir, sources[i])).Steps(); steps != 50 {
			t.Errorf("%s has %d steps", sources[i], steps)
		}
	}
	if len(winners) != 1 {
		t.Fatalf("these copies say that b.bp is theirs: %v", winners)
	}
	sameListing(t, filepath.Join(dir, winners[0]), filepath.Join(dir, "b.bp"))
}
