package bindings

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/export"
)

func compileC(t *testing.T, source string) string {
	return rig.Compile(t, "cc", "-Wall", "-Wextra", "-Werror", "-pthread", filepath.Join("c", source))
}

func TestCWritesAppendsExportsAndReadsEveryKindOfVariable(t *testing.T) {
	t.Parallel()
	tools.Need(t, export.Available())
	// As under mpirun, the coordinator is in rank 0, which has no HDF5.
	dir := t.TempDir()
	runAsTwoRanks(t, rig.In(dir, compileC(t, "tour.c")).With("SHEAF_COMMAND="+rig.Sheaf(t)))
	const script = `import h5py; f = h5py.File("out.h5"); print(f["T"][1].tolist(), f["F"][0].T.tolist(), f["big/1/1"][-1])`
	if got := rig.In(dir, tools.H5py(t), "-c", script).Output(t); got != "[[10, 11], [12, 13], [99, 99]] [[1.0, 2.0], [nan, nan], [3.0, 3.0]] 1.5\n" {
		t.Errorf("h5py reads %s", got)
	}
}

func TestCGetsAnErrorForEveryMisuse(t *testing.T) {
	t.Parallel()
	if r := rig.In(t.TempDir(), compileC(t, "misuse.c")).Run(t); r.Code != 0 || r.Stdout+r.Stderr != "" {
		t.Error(r)
	}
}

func TestCLeavesStepsPending(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// It exits with two writers open, of which one has a step that must be refused.
	r := rig.In(dir, compileC(t, "async.c")).Run(t)
	if r.Code != 0 || strings.Count(r.Stderr, "may be lost") != 1 || !strings.Contains(r.Stderr, "may be lost: refused.bp: step 0") {
		t.Fatal(r)
	}
	const script = `import adios2; f = adios2.FileReader("unclosed.bp"); print(f.read("a", step_selection=[0, 20]).reshape(20, -1).min(1).sum())`
	if got := rig.In(dir, tools.ADIOS2(t, "python"), "-c", script).Output(t); got != "190.0\n" {
		t.Errorf("ADIOS2 reads %s", got)
	}
}

// runAsTwoRanks runs a program twice at once, as a launcher would.
func runAsTwoRanks(t *testing.T, c rig.Command) {
	t.Helper()
	c = c.With("PMI_SIZE=2")
	for rank, p := range []*rig.Process{c.With("PMI_RANK=0").Start(t), c.With("PMI_RANK=1").Start(t)} {
		if r := p.Wait(t); r.Code != 0 {
			t.Fatalf("rank %d: %v", rank, r)
		}
	}
}

func TestCReadsTogetherInsideGhostCells(t *testing.T) {
	t.Parallel()
	runAsTwoRanks(t, rig.In(t.TempDir(), compileC(t, "ghosts.c")))
}

// adiosSamples returns the folder of the files that ADIOS wrote.
func adiosSamples(t *testing.T) string {
	return filepath.Join(rig.Root(t), "internal/bp/adios/testdata")
}

func TestCReadsNamesAndAttributesAsWritten(t *testing.T) {
	t.Parallel()
	rig.In(t.TempDir(), compileC(t, "attributes.c"), adiosSamples(t)).Output(t)
}

func TestCQueriesAndReopensAnOutputWithAConstant(t *testing.T) {
	t.Parallel()
	rig.In(t.TempDir(), compileC(t, "query.c")).Output(t)
}

func TestCCompresses(t *testing.T) {
	t.Parallel()
	rig.In(t.TempDir(), compileC(t, "compress.c")).Output(t)
}

// runAndExpectNoFiles runs a program that removes all the outputs that it makes.
func runAndExpectNoFiles(t *testing.T, program string) {
	t.Helper()
	dir := t.TempDir()
	rig.In(dir, program).Output(t)
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("it leaves %v (%v)", left, err)
	}
}

func TestCKeepsRecoversMovesAndRemovesOutputs(t *testing.T) {
	t.Parallel()
	runAndExpectNoFiles(t, compileC(t, "outputs.c"))
}

func TestTheLibraryExportsItsHeaderAndNeedsNoHDF5(t *testing.T) {
	t.Parallel()
	library := filepath.Join(rig.Library(t), "libsheaf.so")
	header, err := os.ReadFile("../../bindings/c/sheaf.h")
	if err != nil {
		t.Fatal(err)
	}
	var declared []string
	for _, m := range regexp.MustCompile(`(?m)^(?:int |const char \*|void \*)(sheaf_\w+)\(`).FindAllStringSubmatch(string(header), -1) {
		declared = append(declared, m[1])
	}
	slices.Sort(declared)
	exported := strings.Fields(rig.In("", "nm", "--dynamic", "--defined-only", "--just-symbols", library).Output(t))
	slices.Sort(exported)
	if fmt.Sprint(exported) != fmt.Sprint(declared) {
		t.Errorf("it exports %v, and declares %v", exported, declared)
	}
	if needs := rig.In("", "ldd", library).Output(t); strings.Contains(needs, "hdf5") {
		t.Error(needs)
	}
}
