package audata_test

import (
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func TestParquetAgreesWithPandasAndPyarrow(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("parquet_judge.py")
	rig.Must(t, err)
	rig.In(t.TempDir(), tools.AnnData(t), script, rig.Sheaf(t)).Output(t)
}
