package compat

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	_ "github.com/sheaf/sheaf/reader/zfp" // for the blocks that ADIOS2 has compressed with zfp
)

// A finding is what a reader found in an output, as random_adios2.py prints it.
type finding struct {
	Steps      []map[string]foundVariable
	Attributes map[string]foundAttribute
}

type foundVariable struct {
	Type, Text string
	Local      bool
	Arrays     []foundArray
}

type foundArray struct {
	Shape []int
	Bytes []byte
}

type foundAttribute struct {
	Texts []string
	Bytes []byte
}

func findVariable(t *testing.T, f *reader.File, v *reader.Variable, step int) foundVariable {
	found := foundVariable{Type: v.Type().String(), Local: v.Kind() == bpindex.Local}
	if v.Type() == bpindex.String {
		var err error
		found.Text, err = reader.ReadString(t.Context(), f, v.Name(), reader.Step(step))
		rig.Must(t, err)
		return found
	}
	read := func(shape []int, selectors ...reader.Selector) []byte {
		b := make([]byte, partition.Whole(shape).Cells()*v.Type().Size())
		rig.Must(t, f.ReadBytes(t.Context(), b, v.Name(), append(selectors, reader.Step(step))...))
		return b
	}
	found.Arrays = []foundArray{}
	if !found.Local {
		found.Arrays = append(found.Arrays, foundArray{append([]int{}, v.Shape(step)...), read(v.Shape(step))})
	}
	blocks, err := v.Blocks(step)
	rig.Must(t, err)
	for i, b := range blocks {
		cells := read(b.Box.Count, reader.Block(i))
		if found.Local {
			found.Arrays = append(found.Arrays, foundArray{b.Box.Count, cells})
		}
		if least, greatest := v.Type().RangeOf(cells).Bounds(v.Type()); b.Min != nil && (b.Min != least || b.Max != greatest) {
			t.Errorf("step %d: %s: block %d states the range %v to %v, and has %v to %v", step, v.Name(), i, b.Min, b.Max, least, greatest)
		}
	}
	return found
}

// wantFinding compares all that Sheaf reads in an output with what ADIOS2 did.
func wantFinding(t *testing.T, path string, want finding) {
	f, err := reader.Open(path)
	rig.Must(t, err)
	defer f.Close()
	if f.Steps() != len(want.Steps) || !f.Finished() || f.Failure() != "" || len(f.Unreadable()) > 0 {
		t.Fatalf("%d steps of %d; finished: %t; failure: %q; left out: %v", f.Steps(), len(want.Steps), f.Finished(), f.Failure(), f.Unreadable())
	}
	for step, variables := range want.Steps {
		for _, v := range f.Variables() {
			if !v.In(step) {
				continue
			}
			if got := findVariable(t, f, v, step); !reflect.DeepEqual(got, variables[v.Name()]) {
				t.Errorf("step %d: %.40s is\n%.300s, want\n%.300s", step, v.Name(), fmt.Sprint(got), fmt.Sprint(variables[v.Name()]))
			}
			delete(variables, v.Name())
		}
		if len(variables) > 0 {
			t.Errorf("step %d lacks %.40q", step, slices.Collect(maps.Keys(variables)))
		}
	}
	attributes := map[string]foundAttribute{}
	for _, a := range f.Attributes() {
		var found foundAttribute
		if a.Type.Size() == 0 {
			found.Texts = oracle.Words(a.Value)
		} else {
			found.Bytes, err = binary.Append(nil, binary.LittleEndian, a.Value)
			rig.Must(t, err)
		}
		attributes[a.Name] = found
	}
	if !reflect.DeepEqual(attributes, want.Attributes) {
		t.Errorf("the attributes are %v, want %v", attributes, want.Attributes)
	}
}

// SHEAF_SEEDS gives more outputs. SHEAF_ADIOS2_MPI names an environment whose ADIOS2 has MPI, to
// write with several ranks.
func TestRandomBP5ReadsAsADIOS2ReadsIt(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("SHEAF_SEEDS"), "4"))
	rig.Must(t, err)
	type writer struct{ command, operators []string }
	writers := map[string]writer{
		"2.12": {[]string{tools.ADIOS2(t, "python")}, []string{"bzip2", "zfp"}},
		"2.10": {[]string{tools.ADIOS2WithBlosc(t, "python")}, []string{"bzip2", "zfp", "blosc"}},
	}
	if prefix := os.Getenv("SHEAF_ADIOS2_MPI"); prefix != "" {
		writers["MPI"] = writer{[]string{prefix + "/bin/mpirun", "-n", "3", prefix + "/bin/python", "-m", "mpi4py"}, []string{"bzip2", "zfp"}}
	}
	for name, w := range writers {
		for i := range seeds {
			t.Run(fmt.Sprint(name, "/", i), func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "random.bp")
				c := oracle.Python("", "random_adios2.py", slices.Concat([]string{path, fmt.Sprint(rig.Seeded(t).Uint32())}, w.operators)...)
				c.Args = slices.Concat(w.command, c.Args[2:])
				wantFinding(t, path, rig.Decode[finding](t, c.Output(t)))
			})
		}
	}
}

// zfp takes four axes from ADIOS2 2.11 on, and before that three.
func TestZfpReadsAsADIOS2ReadsItInEveryVersion(t *testing.T) {
	t.Parallel()
	for _, python := range []string{tools.ADIOS2(t, "python"), tools.ADIOS2WithBlosc(t, "python")} {
		for _, engine := range []string{"BP3", "BP4", "BP5"} {
			dir := t.TempDir()
			rig.In(dir, python, "-c", `
import adios2, numpy, sys
adios = adios2.Adios()
io = adios.declare_io("out")
io.set_engine(sys.argv[1])
shapes = [9], [5, 9], [1, 5, 1, 9], [3, 5, 9], [2, 3, 5, 9], [2, 2, 3, 5, 9]
with adios2.Stream(io, "z.bp", "w") as out:
    for i, shape in enumerate(shapes):
        cells = numpy.sin(numpy.arange(numpy.prod(shape))).reshape(shape)
        out.write(str(i), cells, shape, [0] * len(shape), shape, operations=[("zfp", {"rate": "10"})])
with adios2.FileReader("z.bp") as back:
    for i in range(len(shapes)):
        back.read(str(i)).tofile(str(i))
`, engine).Output(t)
			f, err := reader.Open(filepath.Join(dir, "z.bp"))
			rig.Must(t, err)
			for _, name := range strings.Fields("0 1 2 3 4 5") {
				want, err := os.ReadFile(filepath.Join(dir, name))
				got := make([]byte, len(want))
				rig.Must(t, err, f.ReadBytes(t.Context(), got, name))
				if !bytes.Equal(got, want) {
					t.Errorf("%s: array %s differs", f.Format(), name)
				}
			}
			rig.Must(t, f.Close())
		}
	}
}

// writeBP5 runs a script in which job(mode, PARAMETER=VALUE) gives an io and an engine, and opens its output.
func writeBP5(t *testing.T, script string) *reader.File {
	t.Helper()
	dir := t.TempDir()
	rig.In(dir, tools.ADIOS2(t, "python"), "-c", `
import adios2.bindings as adios2, contextlib, numpy
adios, WRITE, APPEND = adios2.ADIOS(), adios2.Mode.Write, adios2.Mode.Append
@contextlib.contextmanager
def job(mode, **parameters):
    io = adios.DeclareIO("out")
    io.SetEngine("BP5")
    io.SetParameters(parameters)
    engine = io.Open("out.bp", mode)
    yield io, engine
    engine.Close()
    adios.RemoveIO("out")
def put(io, engine, name, cells, *operation):
    cells = numpy.array(cells, "int32")
    variable = io.DefineVariable(name, cells, cells.shape, [0], cells.shape)
    if operation:
        variable.AddOperation(*operation)
    engine.Put(variable, cells, adios2.Mode.Sync)
`+script).Output(t)
	f, err := reader.Open(filepath.Join(dir, "out.bp"))
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, f.Close()) })
	return f
}

func wantCells(t *testing.T, f *reader.File, name string, step int, want ...int32) {
	t.Helper()
	if got, err := reader.Read[int32](t.Context(), f, name, reader.Step(step)); err != nil || !slices.Equal(got, want) {
		t.Errorf("step %d: %s is %v, want %v: %v", step, name, got, want, err)
	}
}

// At this rate zfp keeps nothing of the values, so the range that ADIOS2 stored is far off.
func TestAQueryReadsTheZfpBlocksOfAnyJob(t *testing.T) {
	t.Parallel()
	f := writeBP5(t, `
for mode, *operation in (WRITE, "bzip2", {}), (APPEND, "zfp", {"rate": "2"}), (APPEND, "bzip2", {}):
    with job(mode) as (io, engine):
        put(io, engine, "x", [1000] * 600, *operation)
`)
	query, err := f.Query("x < 1000")
	rig.Must(t, err)
	if found, err := query.Run(t.Context(), nil); err != nil || found.Matches != 600 {
		t.Errorf("it found %+v: %v", found, err)
	}
}

func TestZfpParametersAreReadAsADIOS2ReadsThem(t *testing.T) {
	t.Parallel()
	f := writeBP5(t, `
with job(WRITE) as (io, engine):
    put(io, engine, "blanks", [1 << 20] * 4, "zfp", {"rate": "  2.4E+01 "})
    put(io, engine, "suffix", [1 << 20] * 4, "zfp", {"rate": "24.0f"})
    put(io, engine, "whole", [1 << 20] * 4, "zfp", {"precision": "30e-1"})
`)
	for _, name := range []string{"blanks", "suffix", "whole"} {
		wantCells(t, f, name, 0, 1<<20, 1<<20, 1<<20, 1<<20)
	}
}

// ADIOS2's own reader crashes on a step that lacks a joined array, so the random outputs have none.
func TestBP5JoinedOnItsLastAxisWithEmptyStepsAndARewind(t *testing.T) {
	t.Parallel()
	f := writeBP5(t, `
for mode, steps in (WRITE, [[0], [], [1, 2], [5]]), (APPEND, [[2, 0, 1]]):
    with job(mode, AppendAfterSteps="3", AsyncWrite="true") as (io, engine):
        joined = io.DefineVariable("j", numpy.zeros(1, "int32"), [2, 2**64 - 2], [], [2, 1])
        for widths in steps:
            engine.BeginStep()
            for width in widths:
                joined.SetSelection([[], [2, width]])
                engine.Put(joined, numpy.arange(2 * width, dtype="int32") + 10 * width, adios2.Mode.Sync)
            engine.EndStep()
`)
	j, err := f.Variable("j")
	rig.Must(t, err)
	if got := fmt.Sprint(f.Steps(), j.Steps(), j.Shape(0), j.Shape(2)); got != "4 [0 2 3] [2 0] [2 3]" {
		t.Errorf("the steps and shapes are %s", got)
	}
	wantCells(t, f, "j", 2, 10, 20, 21, 11, 22, 23)
	wantCells(t, f, "j", 3, 20, 21, 10, 22, 23, 11)
}

func TestALiveBP5OutputIsFollowedAndRescued(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// The writer takes a step whenever it finds the file for that.
	writer := rig.In(dir, tools.ADIOS2(t, "python"), "-c", `
import adios2, numpy, os, time
with adios2.Stream("live.bp", "w") as out:
    for step in range(9):
        while not os.path.exists(str(step)):
            time.sleep(0.01)
        out.begin_step()
        out.write("x", numpy.arange(3) + step, [3], [0], [3])
        out.end_step()
`).Start(t)
	follower, err := reader.Follow(filepath.Join(dir, "live.bp"))
	rig.Must(t, err)
	defer follower.Close()
	for want := range 3 {
		rig.Must(t, os.WriteFile(filepath.Join(dir, strconv.Itoa(want)), nil, 0o666))
		step, err := follower.Next(t.Context())
		rig.Must(t, err)
		x, err := reader.Read[int64](t.Context(), follower.File(), "x", reader.Step(step))
		if n := int64(want); err != nil || !slices.Equal(x, []int64{n, n + 1, n + 2}) {
			t.Fatalf("step %d has %v: %v", step, x, err)
		}
	}
	writer.Signal(syscall.SIGKILL)
	writer.Wait(t)
	rig.Expect(t, oracle.Sheaf(t, dir, "export", "--no-sync", "live.bp", "live.h5").Run(t), 0, "unfinished")
	rig.In(dir, tools.H5py(t), "-c", `import h5py; assert h5py.File("live.h5")["x"][()].tolist() == [[0, 1, 2], [1, 2, 3], [2, 3, 4]]`).Output(t)
}
