//go:build adios2

package adios2

import (
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func init() {
	seeds, kills = 200, 20
	withMPI = func(t *testing.T) installation { return installation(tools.ADIOS2Application(t, "dolfinx")) }
}

func TestDOLFINxReadsTheSame(t *testing.T) {
	t.Parallel()
	a := withMPI(t)
	own, sheaf := a.both(t, a.launch(t, "", "fenics.py"))
	a.compare(t, own, sheaf, nil, "out.bp")
}

// The series is read without the library.
func TestOpenPMDReadsTheSame(t *testing.T) {
	t.Parallel()
	a := installation(tools.ADIOS2Application(t, "openpmd"))
	for name, file := range map[string]string{"series_%T.bp": "series_10.bp", "series.bp": "series.bp"} {
		t.Run(file, func(t *testing.T) {
			own, sheaf := a.both(t, a.launch(t, "", "series.py", "write", name))
			if !isFile(sheaf, file) {
				t.Fatalf("Sheaf has not written %s", file)
			}
			read := func(dir string) string { return a.launch(t, dir, "series.py", "read", name).Output(t) }
			sameLines(t, read(own), read(sheaf))
		})
	}
}
