package bindings

import (
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func TestTheEngineWorksWithACurrentXarray(t *testing.T) {
	t.Parallel()
	runPytest(t, tools.CurrentXarray(t), "tests/test_xarray.py", "tests/test_xarray_netcdf.py", "tests/current_xarray.py")
}
