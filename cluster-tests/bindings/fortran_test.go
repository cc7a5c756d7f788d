package bindings

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func TestFortran(t *testing.T) {
	t.Parallel()
	gfortran, built := tools.Tool(t, "gfortran", "gfortran"), t.TempDir()
	flags := []string{"-std=f2018", "-Wall", "-Wextra", "-Werror", "-fcheck=all", "-I", built}
	root := rig.Root(t)
	sources := []string{filepath.Join(root, "bindings/fortran/sheaf.F90"), filepath.Join(root, "cluster-tests/bindings/fortran/checks.f90")}
	rig.In(built, slices.Concat([]string{gfortran, "-c"}, flags, sources)...).Output(t)
	compile := func(t *testing.T, source string) string {
		t.Parallel()
		return rig.Compile(t, gfortran, slices.Concat(flags, []string{source, filepath.Join(built, "sheaf.o"), filepath.Join(built, "checks.o")})...)
	}

	t.Run("two ranks write and read every kind of variable", func(t *testing.T) {
		dir := t.TempDir()
		runAsTwoRanks(t, rig.In(dir, compile(t, "fortran/tour.f90")))
		// A row-major reader finds a(i, j) at [j-1][i-1].
		const row = "107 207 307 407 507"
		if got := rig.In(dir, rig.Sheaf(t), "dump", "out.bp", "A").Output(t); !strings.Contains(strings.Join(strings.Fields(got), " "), row) {
			t.Errorf("sheaf dump has no row %s:\n%s", row, got)
		}
		const script = `import adios2
f = adios2.FileReader("out.bp")
a = [[100*i + j for i in range(1, 6)] for j in range(1, 11)]
print(f.read("A").tolist() == a, f.read("ghosts").tolist() == a, f.read("joined").tolist(), f.read("phase"), f.read_attribute("A/units"))
for name in "i8", "i64", "r32", "r64":
    print(f.read(name).dtype, f.read(name)[1])`
		const want = `True True [[101, 201], [101, 201], [102, 202]] warm K
int8 1
int64 9223372036854775806
float32 1.5
float64 1.25
`
		if got := rig.In(dir, tools.ADIOS2(t, "python"), "-c", script).Output(t); got != want {
			t.Errorf("ADIOS2 reads\n%s", got)
		}
		// ADIOS2's Python knows no complex type.
		got := rig.In(dir, tools.ADIOS2(t, "bpls"), "-d", "out.bp", "c32", "c64").Output(t)
		if !strings.Contains(got, "(0,i2) (1,i2)") || !strings.Contains(got, "(0,i3) (1,i3)") {
			t.Errorf("bpls reads\n%s", got)
		}
	})

	t.Run("two ranks read inside ghost cells", func(t *testing.T) {
		runAsTwoRanks(t, rig.In(t.TempDir(), compile(t, "fortran/ghosts.f90")))
	})

	t.Run("names and attributes read as written", func(t *testing.T) {
		rig.In(t.TempDir(), compile(t, "fortran/attributes.f90"), adiosSamples(t)).Output(t)
	})

	t.Run("temporaries are safe and contiguous arrays are not copied", func(t *testing.T) {
		rig.In(t.TempDir(), compile(t, "fortran/arrays.f90")).Output(t)
	})

	t.Run("every array argument may have gaps", func(t *testing.T) {
		rig.In(t.TempDir(), compile(t, "fortran/components.f90")).Output(t)
	})

	t.Run("steps are left pending", func(t *testing.T) {
		dir := t.TempDir()
		rig.In(dir, compile(t, "fortran/async.f90")).Output(t)
		if got := rig.In(dir, rig.Sheaf(t), "dump", "unclosed.bp", "n").Output(t); !strings.Contains(got, "4711") {
			t.Errorf("the step that was pending at the end reads as %s", got)
		}
	})

	t.Run("arrays are compressed", func(t *testing.T) {
		rig.In(t.TempDir(), compile(t, "fortran/compress.f90")).Output(t)
	})

	t.Run("outputs are kept, moved and removed", func(t *testing.T) {
		runAndExpectNoFiles(t, compile(t, "fortran/outputs.f90"))
	})

	misuse := func(t *testing.T, program string) {
		r := rig.In(t.TempDir(), program).Run(t)
		if r.Code != 1 || !strings.Contains(r.Stderr, `ERROR STOP sheaf: out.bp: variable "nowhere" not found`) {
			t.Error(r)
		}
	}
	t.Run("a mistake sets stat or stops the program", func(t *testing.T) {
		misuse(t, compile(t, "fortran/misuse.f90"))
	})

	t.Run("lists are checked as other compilers pass them", func(t *testing.T) {
		t.Parallel()
		standard := []string{"-std=f2018", "-U__GFORTRAN__", "-J", t.TempDir()}
		misuse(t, rig.Compile(t, gfortran, slices.Concat(standard, sources, []string{"fortran/misuse.f90"})...))
	})

	t.Run("a late rank is named", func(t *testing.T) {
		checkNamesLateRank(t, rig.In(t.TempDir(), compile(t, filepath.Join(root, "examples/fortran/wave.f90"))))
	})

	t.Run("the example runs under mpirun", func(t *testing.T) {
		dir, wave := t.TempDir(), compile(t, filepath.Join(root, "examples/fortran/wave.f90"))
		for i, m := range mpis {
			if got := m.run(t, dir, 2+i, wave).Output(t); got != "the last height(3, ny) is 0.5155\n" {
				t.Errorf("under %s it prints %q", m.name, got)
			}
		}
		const script = `import adios2, numpy as np
j, i = np.mgrid[1:41, 1:61]
print(np.allclose(adios2.FileReader("wave.bp").read("height", step_selection=[4, 1]).reshape(40, 60), np.sin(0.2*i + 0.1*j - 2)))`
		if got := rig.In(dir, tools.ADIOS2(t, "python"), "-c", script).Output(t); got != "True\n" {
			t.Errorf("ADIOS2 reads another wave: %s", got)
		}
	})
}
