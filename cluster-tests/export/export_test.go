package export

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/script"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

// judgeExports exports in every way, and has four readers look for the expected values.
func judgeExports(t *testing.T, source, expected string) {
	t.Helper()
	tools.Tool(t, "h5dump", "hdf5-tools")
	tools.Tool(t, "ncdump", "netcdf-bin")
	dir, args := t.TempDir(), []string{expected}
	for _, line := range []string{"plain.h5", "gzip.h5 --gzip 4", "link.h5 --link", "plain.nc"} {
		oracle.Sheaf(t, dir, append([]string{"export", "--no-sync", source}, strings.Fields(line)...)...).Output(t)
		args = append(args, filepath.Join(dir, strings.Fields(line)[0]))
	}
	oracle.Python(tools.Xarray(t), "check_export.py", args...).Output(t)
}

func TestFourReadersFindADIOSsValuesInTheExports(t *testing.T) {
	t.Parallel()
	samples, err := filepath.Abs(oracle.ADIOSSamples)
	rig.Must(t, err)
	expected, err := filepath.Glob(samples + "/*.expected.json")
	rig.Must(t, err)
	if len(expected) == 0 {
		t.Fatal("there are no samples")
	}
	for _, path := range expected {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			judgeExports(t, strings.TrimSuffix(path, ".expected.json")+".bp", path)
		})
	}
}

func TestFourReadersFindOurValuesInTheExports(t *testing.T) {
	t.Parallel()
	o, demo := oracle.Write(t, 3, oracle.Everything(3, 2)), t.TempDir()
	oracle.Try(t, oracle.Dump, o)
	oracle.Sheaf(t, demo, "demo", "--size", "150", "--steps", "2").Output(t)
	for _, source := range []string{o.BP, filepath.Join(demo, "heat.bp")} {
		rig.Must(t, os.WriteFile(source+".json", []byte(oracle.Sheaf(t, "", "dump", "--json", source).Output(t)), 0o666))
		judgeExports(t, source, source+".json")
	}
}

func TestAnExportListsWhatItCouldNotRead(t *testing.T) {
	t.Parallel()
	dir := oracle.ADIOSCopies(t)
	rig.Expect(t, oracle.Sheaf(t, dir, "export", "adios1_odd.bp", "odd.h5").Run(t), 0, "left out")
	const script = `import h5py; print(*h5py.File("odd.h5").attrs["_sheaf_left_out"])`
	rig.Contains(t, rig.In(dir, tools.H5py(t), "-c", script).Output(t), "long double")
}

func TestRanksExportTheSameBytesAsOneProcess(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	oracle.Sheaf(t, dir, "demo", "--size", "600", "--steps", "2", "-n", "3").Output(t)
	export := func(target string) rig.Command { return oracle.Sheaf(t, dir, "export", "--json", "heat.bp", target) }
	printed := map[string]string{"run.h5": oracle.Sheaf(t, dir, append([]string{"run", "-n", "4", "--"}, export("run.h5").Args...)...).Output(t)}
	for target, environment := range map[string]string{"slurm.h5": rig.Slurm, "mpich.h5": rig.MPICH} {
		for _, r := range rig.Launch(t, export(target), 4, environment, 3, 2, 1, 0) {
			rig.Expect(t, r, 0)
			printed[target] += r.Stdout
		}
	}
	printed["alone.h5"] = rig.Launch(t, oracle.Sheaf(t, dir, "export", "--json", "--alone", "heat.bp", "alone.h5"), 4, rig.Slurm, 2)[0].Stdout
	want, err := os.ReadFile(filepath.Join(dir, "heat.h5"))
	rig.Must(t, err)
	for target, line := range printed {
		if got, err := os.ReadFile(filepath.Join(dir, target)); err != nil || !bytes.Equal(got, want) || strings.Count(line, "\n") != 1 {
			t.Errorf("%s differs, or the ranks printed %q: %v", target, line, err)
		}
	}
	if got := rig.Names(t, dir); strings.Contains(got, ".sheaf") {
		t.Errorf("the folder has %s", got)
	}
}

func TestAnInterruptedExportLeavesOnlyTheOldFile(t *testing.T) {
	t.Parallel()
	// It has one block, and would take hours to compress.
	vast := oracle.Row("a", 0, 1<<46, 0, 1.0)
	dir := t.TempDir()
	oracle.Sheaf(t, dir, append([]string{"run", "--"}, oracle.ScriptRank(t, &script.Script{Steps: oracle.Steps{{vast}}}, "in.bp")...)...).Output(t)
	rig.Must(t, os.WriteFile(filepath.Join(dir, "old.h5"), []byte("old"), 0o666))
	export := oracle.Sheaf(t, dir, "export", "--force", "--gzip", "1", "in.bp", "old.h5").With("SHEAF_JOIN_TIMEOUT=4s", "SHEAF_SIZE=2")
	for _, c := range []struct {
		victim int
		signal syscall.Signal
		told   string
	}{{0, syscall.SIGINT, "interrupt"}, {1, syscall.SIGTERM, "rank 1: "}, {1, syscall.SIGKILL, "rank 1 of 2"}} {
		rig.Unchanged(t, dir, func() {
			ranks := []*rig.Process{export.With("SHEAF_RANK=0").Start(t), export.With("SHEAF_RANK=1").Start(t)}
			rig.Until(t, "both have met, and rank 0 writes", func() bool { return strings.Contains(rig.Names(t, dir), ".tmp") })
			if c.signal == syscall.SIGTERM { // first it is stopped for longer than the join timeout
				ranks[1].Signal(syscall.SIGSTOP)
				rig.Until(t, "it is named", func() bool {
					return ranks[0].Ended() || strings.Contains(ranks[0].Stderr(), "waiting for rank 1, silent and perhaps stopped")
				})
				ranks[1].Signal(syscall.SIGCONT)
			}
			ranks[c.victim].Signal(c.signal)
			rig.Expect(t, ranks[1-c.victim].Wait(t), 1, c.told)
			if r := ranks[c.victim].Wait(t); r.Code == 0 {
				t.Error(r)
			}
		})
	}
}

func TestExportAtCloseUnderEveryWayOfStarting(t *testing.T) {
	t.Parallel()
	dir, secret := t.TempDir(), "SHEAF_SECRET=a secret for this test"
	voter := oracle.Sheaf(t, dir, "coordinator", "--data", t.TempDir(), "--root", dir).With(secret).Start(t)
	rig.Until(t, "the voter is ready", func() bool { return strings.Contains(voter.Stdout(), "\n") })
	standing := []string{secret, "SHEAF_COORDINATOR=" + strings.TrimSpace(voter.Stdout())}

	for i, c := range []struct {
		ranks       []int
		environment string
		extra       []string
		flags       string
	}{
		{[]int{0}, "", nil, ""}, {[]int{0, 1}, rig.OpenMPI, nil, ""}, {[]int{1, 0}, rig.MPICH, nil, ""}, {[]int{0, 1}, rig.Slurm, nil, ""},
		{[]int{0, 1}, rig.Slurm, standing, ""}, {[]int{0, 1}, "", nil, "--voters=1"}, {[]int{0, 1}, "", nil, "--voters=3"},
	} {
		o := oracle.Output{Script: oracle.Everything(len(c.ranks), 1), BP: filepath.Join(dir, fmt.Sprint(i, ".bp")), H5: filepath.Join(dir, fmt.Sprint(i, ".h5"))}
		program := oracle.ScriptRank(t, o.Script, o.BP)
		if c.flags != "" {
			oracle.Sheaf(t, dir, append([]string{"run", "-n", "2", c.flags, "--export", o.H5, "--"}, program...)...).Output(t)
		} else {
			for _, r := range rig.Launch(t, rig.In(dir, program...).With(c.extra...).With("SHEAF_EXPORT="+o.H5), len(c.ranks), c.environment, c.ranks...) {
				rig.Expect(t, r, 0)
			}
		}
		oracle.Try(t, oracle.H5py, o)
	}
	oracle.Sheaf(t, dir, "run", "-n", "2", "--export", "wave.nc", "--", rig.Build(t, "examples/writer"), "wave.bp").Output(t)
	rig.Contains(t, rig.In(dir, tools.Tool(t, "ncdump", "netcdf-bin"), "-h", "wave.nc").Output(t), "double height(step, ", `height:units = "m"`)
}
