package bindings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func compileCpp(t *testing.T, compiler string, args ...string) string {
	return rig.Compile(t, compiler, append([]string{"-Wall", "-Wextra", "-Werror", "-I", "../../bindings/cpp"}, args...)...)
}

// Open MPI's own C++ classes, which are obsolete, do not compile without warnings.
func (m mpi) compileCpp(t *testing.T, source string) string {
	return compileCpp(t, tools.Tool(t, "mpicxx."+m.name, m.packages), "-std=c++17", "-DOMPI_SKIP_MPICXX", source)
}

func TestCppWritesReadsAndEndsItsWritersSafely(t *testing.T) {
	t.Parallel()
	tour := compileCpp(t, tools.Tool(t, "g++", "g++"), "-std=c++20", "-pedantic", "-Wshadow", "-Wconversion", "-Wsign-conversion", "-D_GLIBCXX_ASSERTIONS", "cpp/tour.cpp")
	r := rig.In(t.TempDir(), tour, adiosSamples(t)).Run(t)
	// A destructor prints only what no exception reports.
	const unreplaced = "kept.bp: the writer is aborted: it was destroyed before its first step"
	want := []string{
		"left.bp: the writer is aborted: a step was left without end()",
		unreplaced, unreplaced, "a writer's destructor could not close it: kept.bp",
		"outlived.bp: the writer is aborted: it was destroyed in the middle of a step",
		"a writer's destructor could not close it: refused.bp: step 0",
	}
	var got []string
	for line := range strings.Lines(r.Stderr) {
		if said, ok := strings.CutPrefix(line, "sheaf: "); ok {
			got = append(got, said)
		}
	}
	if r.Code != 0 || len(got) != len(want) {
		t.Fatal(r)
	}
	for i := range want {
		rig.Contains(t, got[i], want[i])
	}
}

func TestACppExceptionOnOneRankEndsTheJob(t *testing.T) {
	t.Parallel()
	m := mpis[0]
	m.run(t, t.TempDir(), 2, m.compileCpp(t, "cpp/communicator.cpp")).Output(t)
}

func TestTheCppExampleRestartsWithOtherRanks(t *testing.T) {
	t.Parallel()
	const script = `
import adios2, numpy as np
u = np.exp(-(((np.arange(400) - 100) / 20) ** 2))
with adios2.FileReader("drift.bp") as f:
    assert f.num_steps() == 4
    for step in range(4):
        np.testing.assert_allclose(f.read("u", step_selection=[step, 1]), u, rtol=1e-11)
        for _ in range(20):
            u = (u + np.roll(u, 1)) / 2`
	dir, m := t.TempDir(), mpis[1]
	drift := m.compileCpp(t, "../../examples/cpp/drift.cpp")
	for i := range 2 {
		m.run(t, dir, 3-i, drift, "drift.bp", fmt.Sprint(2+2*i)).Output(t)
	}
	rig.In(dir, tools.ADIOS2(t, "python"), "-c", script).Output(t)
}
