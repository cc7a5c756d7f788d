package bindings

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

// runCases runs a command once for each case that its source declares, and expects silence.
func runCases(t *testing.T, source string, command rig.Command) {
	text, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	cases := regexp.MustCompile(`(?m)^ +CASE\((\w+)\);`).FindAllStringSubmatch(string(text), -1)
	if len(cases) == 0 {
		t.Fatalf("%s has no case", source)
	}
	for _, c := range cases {
		t.Run(c[1], func(t *testing.T) {
			t.Parallel()
			r := rig.In(t.TempDir(), slices.Concat(command.Args, c[1:])...).With(command.Env...).Run(t)
			if r.Code != 0 || r.Stderr != "" {
				t.Error(r)
			}
		})
	}
}

func TestACProgramKeepsItsSignals(t *testing.T) {
	t.Parallel()
	runCases(t, "guest/signals.c", rig.In("", compileC(t, "../guest/signals.c")))
}

func TestACProgramKeepsItsSignalsWhereCallsMustBlockThem(t *testing.T) {
	t.Parallel()
	program, masked := compileC(t, "../guest/signals.c"), t.TempDir()
	// As in rig.Library, a build is not held to the deadline of a program under test.
	build := exec.Command(filepath.Join(rig.Root(t), "scripts/library.sh"), masked)
	build.Env = append(os.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -tags=masked")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	preload := "LD_PRELOAD=" + filepath.Join(masked, "libsheaf.so")
	runCases(t, "guest/signals.c", rig.In("", program).With(preload))
	// Such a call runs on another thread, and must still make its MPI calls on this one.
	mpis[0].run(t, t.TempDir(), 4, "env", preload, mpis[0].compile(t, "c/communicator.c")).Output(t)
}

func TestACProgramKeepsItsLimits(t *testing.T) {
	t.Parallel()
	runCases(t, "guest/limits.c", rig.In("", "sh", "-c", `ulimit -Sn 64; exec "$0" "$1"`, compileC(t, "../guest/limits.c")))
}

func TestOutputsThatFollowEachOtherAtOnce(t *testing.T) {
	t.Parallel()
	runCases(t, "guest/reopen.c", rig.In("", compileC(t, "../guest/reopen.c")))
}

func TestACProgramKeepsItsFloatingPointMode(t *testing.T) {
	t.Parallel()
	rig.In(t.TempDir(), rig.Compile(t, "cc", "-Ofast", "-Wall", "-Werror", "guest/floating.c", "-lm")).Output(t)
}

func TestAnUnclosedWriterSaysWhatIsLost(t *testing.T) {
	t.Parallel()
	program := compileC(t, "../guest/unclosed.c")
	const loses = "sheaf: the program exits without closing out.bp, and so loses "
	for name, want := range map[string]string{
		"with_nothing_to_lose":          "",
		"with_attributes":               loses + `2 attributes \(status, a/units\): close the writer first\n`,
		"in_a_step_after_a_refused_one": loses + `step 0 and 1 attribute \(carried\): .*\n`,
		"after_a_pending_step":          loses + `1 attribute \(status\): .*\n`,
		"from_a_handler_during_a_wait":  `sheaf: the program exits in the middle of a call on out.bp, .*\n`,
		"from_a_handler_during_work":    `sheaf: the program exits .* out.bp.*\n`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.In(t.TempDir(), program, name).With("GOMAXPROCS=1").Run(t)
			if r.Code != 0 || !regexp.MustCompile("^"+want+"$").MatchString(r.Stderr) {
				t.Error(r)
			}
		})
	}
}

// checkTinyValueIsFound asks for the 1e-310 that a host wrote with flush-to-zero on.
func checkTinyValueIsFound(t *testing.T, dir string) {
	t.Helper()
	if got := rig.In(dir, rig.Sheaf(t), "ls", "-l", "out.bp", "x").Output(t); !strings.Contains(got, "e-310") {
		t.Errorf("the maximum is not 1e-310:\n%s", got)
	}
}

func TestAFortranProgramKeepsItsTrapsAndHandlers(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	program := rig.Compile(t, tools.Tool(t, "gfortran", "gfortran"), "-Ofast", "-ffpe-trap=invalid,zero,overflow", "-J", dir,
		filepath.Join(rig.Root(t), "bindings/fortran/sheaf.F90"), "guest/host.f90")
	if r := rig.In(dir, program).Run(t); r.Code != 0 || !strings.Contains(r.Stderr, "without closing out.bp, and so loses 1 attribute (status)") {
		t.Fatal(r)
	}
	checkTinyValueIsFound(t, dir)
}

func TestAPythonProgramKeepsItsSignalsLimitsAndMode(t *testing.T) {
	t.Parallel()
	root, fastMath := rig.Root(t), filepath.Join(t.TempDir(), "fast.so")
	startup := strings.TrimSpace(rig.In("", "cc", "-print-file-name=crtfastmath.o").Output(t))
	rig.In("", "cc", "-shared", "-o", fastMath, startup).Output(t)
	run := func(name string) (dir string) {
		dir = t.TempDir()
		rig.In(dir, tools.H5py(t), "-B", filepath.Join(root, "cluster-tests/bindings/guest/host.py"), name).With(
			"PYTHONPATH="+filepath.Join(root, "bindings/python"), "SHEAF_LIBRARY="+filepath.Join(rig.Library(t), "libsheaf.so"),
			"OPENBLAS_NUM_THREADS=1", "FAST_MATH="+fastMath).Output(t)
		return dir
	}
	run("signals_and_limits_stay")
	run("a_low_limit_on_memory_is_an_error")
	run("finishing_keeps_handlers")
	checkTinyValueIsFound(t, run("the_floating_point_mode_stays"))
}
