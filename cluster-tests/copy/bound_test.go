package copy

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/reader"
)

func TestARoundedCopyStatesItsWholeError(t *testing.T) {
	t.Parallel()
	const marker = 0.123456
	dir, values := t.TempDir(), make([]float64, 20_000)
	for i := range values {
		values[i] = math.Sin(float64(i) / 300)
	}
	values[7] = marker
	output(t, dir, "a.bp", 1, []put{row("T", values...), attribute("T/_FillValue", marker)})
	sheaf(t, dir, "copy", "a.bp", "b.bp", "--tolerance", "T=0.015625").Output(t)
	onRanks(t, dir, 2, "copy", "b.bp", "c.bp", "--tolerance", "*=0.0625").Output(t)
	if listing := sheaf(t, dir, "ls", "c.bp").Output(t); !strings.Contains(listing, "error at most 0.078125") {
		t.Errorf("the listing is\n%s", listing)
	}
	got, err := reader.Read[float64](t.Context(), open(t, filepath.Join(dir, "c.bp")), "T")
	rig.Must(t, err)
	var worst float64
	for i, x := range values {
		worst = max(worst, math.Abs(got[i]-x))
	}
	if worst <= 0.0625 || worst > 0.078125 || got[7] != marker {
		t.Errorf("the greatest error is %v, and the marker became %v", worst, got[7])
	}
}
