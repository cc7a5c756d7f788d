package compat

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/reader"
)

// writeChanging has ADIOS2 write BP3.bp, BP4.bp and BP5.bp, each of three steps.
const writeChanging = `
import adios2.bindings as adios2, numpy
adios = adios2.ADIOS()
for kind in "BP3", "BP4", "BP5":
    io = adios.DeclareIO(kind)
    io.SetEngine(kind)
    engine = io.Open(kind + ".bp", adios2.Mode.Write)
    cells = numpy.zeros(1, "int32")
    variables = [io.DefineVariable(name, cells, [1], [0], [1]) for name in ["/a", "a", "/b", "c/"]]
    for step in range(3):
        engine.BeginStep()
        for i, variable in enumerate(variables):
            engine.Put(variable, cells + i, adios2.Mode.Sync)
        if step == 0:
            for name in "/a/u", "a/u":
                io.DefineAttribute(name, name)
            io.DefineAttribute("one", numpy.array([1.5]))
        if step != 1:
            io.RemoveAttribute("phase")
            io.DefineAttribute("phase", "p%d" % step)
        if step == 1:
            io.DefineAttribute("later", ["x"])
        engine.EndStep()
    engine.Close()
`

func TestADIOS2sNamesAndAttributesReadAsWritten(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rig.In(dir, tools.ADIOS2(t, "python"), "-c", writeChanging).Output(t)
	for kind, want := range map[string][]string{
		"BP3": {"later=[x] one=1.5 phase=p0", "later=[x] one=1.5 phase=p0", "later=[x] one=1.5 phase=p0"},
		"BP4": {"one=1.5 phase=p0", "later=[x] one=1.5 phase=p0", "later=[x] one=1.5 phase=p2"},
		"BP5": {"one=[1.5] phase=p0", "later=[x] one=[1.5] phase=p0", "later=[x] one=[1.5] phase=p2"},
	} {
		f, err := reader.Open(filepath.Join(dir, kind+".bp"))
		rig.Must(t, err)
		for i, v := range f.Variables() {
			if want := []string{"/a", "/b", "a", "c/"}[i]; v.Name() != want {
				t.Errorf("%s lists %s for %s", kind, v.Name(), want)
			}
		}
		for i, name := range []string{"/a", "a", "b", "/c"} {
			wantCells(t, f, name, 2, int32(i))
		}
		for step := range want {
			attributes, err := f.AttributesAt(step)
			var got []string
			for _, a := range attributes {
				got = append(got, fmt.Sprint(a.Name, "=", a.Value))
			}
			if strings.Join(got, " ") != "/a/u=/a/u a/u=a/u "+want[step] || len(f.Unreadable()) > 0 {
				t.Errorf("step %d of %s has %v, and leaves out %v: %v", step, kind, got, f.Unreadable(), err)
			}
		}
		rig.Must(t, f.Close())
	}

	for command, want := range map[string]string{
		"dump BP5.bp -A phase":               "phase  string  attribute: \"p2\"\n",
		"dump BP5.bp -A /phase --step 0":     "phase  string  attribute: \"p0\"\n",
		"dump BP5.bp -A phase --step 1:":     "phase  string  attribute\n  step 1: \"p0\"\n  step 2: \"p2\"\n",
		"dump BP5.bp -A phase -t --json":     "\"attributes_per_step\":{\n \"0\":{\"phase\":\"p0\"},\n \"1\":{\"phase\":\"p0\"},\n \"2\":{\"phase\":\"p2\"}}}\n",
		"ls BP5.bp -A phase":                 "phase      string  \"p2\"  last of several values\n",
		"ls BP5.bp -t":                       "[\"x\"]  first set in this step\n  phase      string        \"p0\"\n\nstep 2\n",
		"dump BP5.bp b --step 0 --json":      "\"one\":[1.5],\n \"phase\":\"p0\"}}\n",
		"query BP5.bp /a==0&&a==1 --step -1": "/a",
	} {
		rig.Contains(t, oracle.Sheaf(t, dir, strings.Fields(command)...).Output(t), want)
	}
	rig.Expect(t, oracle.Sheaf(t, dir, "dump", "BP5.bp", "-A", "later", "--step", "0").Run(t), 1, "first set in a later step")
}

// writeOneUnreadable has ADIOS2 write "a", and "/a" with an operator that Sheaf lacks.
const writeOneUnreadable = `
import adios2.bindings as adios2, numpy
adios = adios2.ADIOS()
io = adios.DeclareIO("io")
engine = io.Open("out.bp", adios2.Mode.Write)
cells = numpy.zeros((4, 4), "uint8")
plain, packed = (io.DefineVariable(name, cells, [4, 4], [0, 0], [4, 4]) for name in ["a", "/a"])
packed.AddOperation(adios.DefineOperator("png", "png", {}), {"bit_depth": "8", "color_type": "PNG_COLOR_TYPE_GRAY"})
io.DefineAttribute("/a/units", "K")
engine.BeginStep()
for variable in plain, packed:
    engine.Put(variable, cells, adios2.Mode.Sync)
engine.EndStep()
engine.Close()
`

func TestAVariableThatIsLeftOutIsNotTakenForItsOtherSpelling(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rig.In(dir, tools.ADIOS2(t, "python"), "-c", writeOneUnreadable).Output(t)
	for _, command := range []string{"export out.bp out.h5 /a", "dump out.bp /a --csv"} {
		rig.Expect(t, oracle.Sheaf(t, dir, strings.Fields(command)...).Run(t), 1, `compressed with "png"`)
	}

	f, err := reader.Open(filepath.Join(dir, "out.bp"))
	rig.Must(t, err)
	defer f.Close()
	v, err := f.Variable("a")
	rig.Must(t, err)
	p, err := plan.New(f, plan.Options{})
	rig.Must(t, err)
	if exported := p.Attributes(); len(v.Attributes()) > 0 || len(exported) != 1 || exported[0].Owner != nil {
		t.Errorf("a has the attributes %v, and an export has %v", v.Attributes(), exported)
	}
}
