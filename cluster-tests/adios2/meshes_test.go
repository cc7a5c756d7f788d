//go:build adios2

package adios2

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

// checkMeshes runs a program without the library and with it, and has VTK check the export of each output.
// refused is one that the library cannot write, and is told to leave to ADIOS2.
func (a installation) checkMeshes(t *testing.T, program, refused string, outputs ...string) {
	t.Helper()
	own, sheaf := a.both(t, a.launch(t, "", program).With("SHEAF_ADIOS2_SKIP="+refused+".bp"))
	check := []string{tools.VTK(t), "-B", filepath.Join(rig.Root(t), "cluster-tests/adios2/testdata/check_meshes.py")}
	for _, name := range append(outputs, refused) {
		if name != refused && !isFile(sheaf, name+".bp") {
			t.Fatalf("Sheaf has not written %s.bp", name)
		}
		for _, dir := range []string{own, sheaf} {
			if r := oracle.Sheaf(t, dir, "export", name+".bp", name+".vtkhdf").Run(t); r.Code != 0 || strings.Contains(r.Stderr, "left out") {
				t.Fatal(r)
			}
			check = append(check, filepath.Join(dir, name+".vtkhdf"))
		}
	}
	if r := rig.In("", check...).With("PYTHONPATH=" + filepath.Join(rig.Root(t), "cluster-tests/export/testdata")).Run(t); r.Code != 0 || r.Stderr != "" {
		t.Fatal(r)
	}
}

func TestVTKFindsTheMeshesOfDOLFINx(t *testing.T) {
	t.Parallel()
	withMPI(t).checkMeshes(t, "elements.py", "bare", "reused", "reused4", "vector", "moving")
}

func TestVTKFindsTheMeshesAndParticlesOfOpenPMD(t *testing.T) {
	t.Parallel()
	a := installation(tools.ADIOS2Application(t, "openpmd"))
	a.checkMeshes(t, "plasma.py", "variables", "groups", "flushed", "file_0", "file_20")
}
