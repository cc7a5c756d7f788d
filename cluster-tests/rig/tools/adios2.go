package tools

import (
	"os"
	"path/filepath"
	"testing"
)

// ADIOS2Application returns the conda environment of an application with its ADIOS2: dolfinx, which has MPI, or openpmd.
func ADIOS2Application(t testing.TB, name string) string {
	t.Helper()
	prefix := environment(name)
	if _, err := os.Stat(filepath.Join(prefix, ".sheaf-packages")); err != nil {
		missing(t, name+" in "+prefix+" (scripts/install.sh adios2-apps)")
	}
	return prefix
}
