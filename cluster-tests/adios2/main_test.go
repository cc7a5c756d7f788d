// Package adios2 runs unchanged ADIOS2 programs with and without libsheaf-adios2.so, and has ADIOS2's reader compare
// what they write.
//
// The tests use conda-forge's 2.10.2. The build tag adios2 adds its build with MPI, DOLFINx and openPMD-api.
// ADIOS2_PREFIX, with ADIOS2_SOURCE if need be, names another conda environment to test in their place.
package adios2

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func TestMain(m *testing.M) { rig.Main(m) }

// An installation is the folder of an ADIOS2 from conda-forge.
type installation string

// withMPI is set by the build tag.
var withMPI func(t *testing.T) installation

func serial(t *testing.T) installation {
	return installation(filepath.Dir(filepath.Dir(tools.ADIOS2WithBlosc(t, "bpls"))))
}

// forEach runs a test in parallel on each installation.
func forEach(t *testing.T, test func(t *testing.T, a installation)) {
	t.Parallel()
	all := map[string]func(*testing.T) installation{"serial": serial}
	if withMPI != nil {
		all["mpi"] = withMPI
	}
	if prefix := os.Getenv("ADIOS2_PREFIX"); prefix != "" {
		all = map[string]func(*testing.T) installation{"given": func(*testing.T) installation { return installation(prefix) }}
	}
	for name, find := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, find(t))
		})
	}
}

func (a installation) path(parts ...string) string {
	return filepath.Join(string(a), filepath.Join(parts...))
}

func (a installation) has(file string) bool {
	_, err := os.Stat(a.path(file))
	return err == nil
}

func (a installation) hasMPI() bool { return a.has("lib/libadios2_core_mpi.so") }

func (a installation) ranks() int {
	if a.hasMPI() {
		return 3
	}
	return 1
}

var built sync.Map // of func() rig.Result, by the path of what is built

// build runs a command once for all tests, and returns the path of what it makes.
func (a installation) build(t *testing.T, name string, command func(target string) rig.Command) string {
	t.Helper()
	target := filepath.Join(rig.Library(t), string(a), name)
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		t.Fatal(err)
	}
	c := command(target)
	once, _ := built.LoadOrStore(target, sync.OnceValue(func() rig.Result { return c.Run(t) }))
	if r := once.(func() rig.Result)(); r.Code != 0 {
		t.Fatalf("building %s: %v", name, r)
	}
	return target
}

// preload returns the setting that loads the library.
func (a installation) preload(t *testing.T) string {
	t.Helper()
	tools.Tool(t, "c++", "g++")
	return "LD_PRELOAD=" + a.build(t, "libsheaf-adios2.so", func(target string) rig.Command {
		return rig.In("", "../../scripts/adios2.sh", filepath.Dir(target), rig.Library(t)).With("ADIOS2_PREFIX="+string(a), "CXXFLAGS=-O0 -Werror -D_GLIBCXX_ASSERTIONS")
	})
}

// compile returns the program of a file in testdata.
func (a installation) compile(t *testing.T, source string, mpi bool) string {
	t.Helper()
	compiler, debian, library := "cc", "gcc", "adios2_c"
	switch filepath.Ext(source) {
	case ".cpp":
		compiler, debian, library = "c++", "g++", "adios2_cxx"
		if a.has("lib/libadios2_cxx11.so") {
			library += "11"
		}
	case ".F90":
		compiler, debian, library = "gfortran", "gfortran", "adios2_fortran"
	}
	args := []string{
		tools.Tool(t, compiler, debian), filepath.Join("testdata", source), "-I", a.path("include"), "-I", a.path("include/adios2/fortran"),
		"-L", a.path("lib"), "-Wl,-rpath," + a.path("lib"), "-Wl,--allow-shlib-undefined", "-l" + library,
	}
	if mpi {
		args = append(args, "-DADIOS2_USE_MPI", "-l"+library+"_mpi", "-lmpifort", "-lmpi")
	}
	if compiler == "gfortran" {
		args = append(args, "-ffree-line-length-none")
	}
	return a.build(t, source+".out", func(target string) rig.Command { return rig.In("", append(args, "-o", target)...) })
}

// launch returns the command that runs a file of testdata on all ranks. MPICH is kept to shared memory and loopback.
func (a installation) launch(t *testing.T, dir, source string, args ...string) rig.Command {
	t.Helper()
	var program []string
	if filepath.Ext(source) == ".py" {
		program = []string{a.path("bin/python"), filepath.Join(rig.Root(t), "cluster-tests/adios2/testdata", source)}
	} else {
		program = []string{a.compile(t, source, a.hasMPI())}
	}
	if a.hasMPI() {
		program = slices.Concat([]string{a.path("bin/mpiexec.hydra"), "-launcher", "fork", "-iface", "lo", "-n", fmt.Sprint(a.ranks())}, program)
	}
	return rig.In(dir, append(program, args...)...).With("MPIR_CVAR_CH4_NETMOD=ucx", "UCX_TLS=self,sm")
}

// dump returns what ADIOS2's reader, without the library, finds in outputs.
func (a installation) dump(t *testing.T, dir string, args ...string) string {
	t.Helper()
	return rig.In(dir, slices.Concat([]string{a.compile(t, "dump.cpp", false)}, args)...).Output(t)
}

// both runs a command in two new folders, without the library and with it, and returns the folders.
func (a installation) both(t *testing.T, c rig.Command) (own, sheaf string) {
	t.Helper()
	own, sheaf = t.TempDir(), t.TempDir()
	c.Dir = own
	c.Output(t)
	c.Dir = sheaf
	c.With(a.preload(t)).Output(t)
	return own, sheaf
}

// compare checks that Sheaf has written the outputs in one folder, and that they read as ADIOS2's do in the other.
func (a installation) compare(t *testing.T, own, sheaf string, flags []string, outputs ...string) {
	t.Helper()
	for _, output := range outputs {
		if !isFile(sheaf, output) {
			t.Fatalf("Sheaf has not written %s", output)
		}
	}
	args := slices.Concat(flags, outputs)
	sameLines(t, a.dump(t, own, args...), a.dump(t, sheaf, args...))
}

func sameLines(t *testing.T, own, sheaf string) {
	t.Helper()
	if own == "" {
		t.Fatal("ADIOS2's own output is empty")
	}
	want, got := strings.Split(own, "\n"), strings.Split(sheaf, "\n")
	for i := range min(len(want), len(got)) {
		if got[i] != want[i] {
			t.Fatalf("ADIOS2's own output has\n%s\nand Sheaf's has\n%s", want[i], got[i])
		}
	}
}

func isFile(dir, name string) bool {
	info, err := os.Stat(filepath.Join(dir, name))
	return err == nil && info.Mode().IsRegular()
}
