// Package tools finds, for tests, the readers that other projects ship. They
// are the judges of what Sheaf writes.
//
// It is also the only place where a test is skipped for want of a reader, a mount, a
// namespace or HDF5. With CI=true such a test fails instead.
package tools

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// ADIOS1 returns the path of one of ADIOS 1's tools, such as bpls or bpdump.
func ADIOS1(t testing.TB, tool string) string {
	t.Helper()
	for _, flavour := range []string{".openmpi", ".mpich"} {
		if path, err := exec.LookPath(tool + flavour); err == nil {
			return path
		}
	}
	missing(t, "ADIOS 1's "+tool+" (Debian: libadios-bin)")
	return ""
}

// ADIOS2 returns the path of a program, such as bpls or python, in the conda
// environment that has ADIOS2.
func ADIOS2(t testing.TB, program string) string {
	t.Helper()
	path := filepath.Join(adios2Prefix(), "bin", program)
	if _, err := os.Stat(path); err != nil {
		missing(t, "ADIOS2 at "+path+" (conda-forge: adios2; set SHEAF_ADIOS2_PREFIX)")
	}
	return path
}

// ADIOS2WithBlosc is ADIOS2 for a build that reads compressed arrays.
func ADIOS2WithBlosc(t testing.TB, program string) string {
	t.Helper()
	path := filepath.Join(cmp.Or(os.Getenv("SHEAF_ADIOS2_BLOSC_PREFIX"), environment("adios2-blosc")), "bin", program)
	if _, err := os.Stat(path); err != nil {
		missing(t, "ADIOS2 with Blosc at "+path+" (conda-forge: adios2=2.10.2; set SHEAF_ADIOS2_BLOSC_PREFIX)")
	}
	return path
}

func adios2Prefix() string {
	if prefix := os.Getenv("SHEAF_ADIOS2_PREFIX"); prefix != "" {
		return prefix
	}
	return environment("adios2")
}

// environment returns the folder of one that scripts/install.sh makes.
func environment(name string) string {
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		cache = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	return filepath.Join(cache, "sheaf", name)
}

// H5py returns the path of a Python that has h5py.
func H5py(t testing.TB) string {
	t.Helper()
	python := findH5py()
	if python == "" {
		missing(t, "a Python with h5py (Debian: python3-h5py)")
	}
	return python
}

var findH5py = sync.OnceValue(func() string {
	for _, python := range []string{"/usr/bin/python3", filepath.Join(adios2Prefix(), "bin", "python"), "python3"} {
		if exec.Command(python, "-c", "import h5py").Run() == nil {
			return python
		}
	}
	return ""
})

// Xarray returns the path of a Python that has xarray, netCDF4 and h5py.
func Xarray(t testing.TB) string {
	t.Helper()
	if !hasXarray() {
		missing(t, "xarray (Debian: python3-xarray, python3-netcdf4, python3-h5py)")
	}
	return "/usr/bin/python3"
}

var hasXarray = sync.OnceValue(func() bool {
	return exec.Command("/usr/bin/python3", "-c", "import xarray, netCDF4, h5py").Run() == nil
})

// CurrentXarray returns the path of a Python that has a current xarray, with dask, netCDF4, h5py, pytest and GDAL.
func CurrentXarray(t testing.TB) string {
	t.Helper()
	return condaPython(t, "xarray", "SHEAF_XARRAY_PYTHON", "viewers")
}

// AnnData returns the path of a Python that has anndata, awkward, h5py, SciPy and pyarrow.
func AnnData(t testing.TB) string {
	t.Helper()
	return condaPython(t, "anndata", "SHEAF_ANNDATA_PYTHON", "readers")
}

// VTK returns the path of a Python that has ParaView's readers of VTKHDF and XDMF.
func VTK(t testing.TB) string {
	t.Helper()
	return condaPython(t, "vtk", "SHEAF_VTK_PYTHON", "viewers")
}

// condaPython returns the Python of an environment that a group of scripts/install.sh makes, unless the variable names another.
func condaPython(t testing.TB, name, variable, group string) string {
	t.Helper()
	python := cmp.Or(os.Getenv(variable), filepath.Join(environment(name), "bin", "python"))
	if _, err := exec.LookPath(python); err != nil {
		missing(t, name+" at "+python+" (scripts/install.sh "+group+", or set "+variable+")")
	}
	return python
}

// Tool returns the path of a program, such as h5dump, that a Debian package has.
func Tool(t testing.TB, name, debian string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		missing(t, name+" (Debian: "+debian+")")
	}
	return path
}
