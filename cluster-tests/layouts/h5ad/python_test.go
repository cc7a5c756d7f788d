package h5ad_test

import (
	"encoding/json"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/layouts/h5ad"
)

// A pythonCapture is a line that captures.py prints.
type pythonCapture struct {
	Path, Channel string
	Family        h5ad.Family
	Row           int
	Found         *struct {
		Bits      [][]uint64
		Time      int64
		TimeKnown bool
	}
}

func (p *pythonCapture) equals(c *h5ad.Capture) bool {
	numbers := [][]float64{c.Samples, {c.SpeedHz}, c.TachoRising, c.TachoFalling}
	sameNumber := func(bits uint64, x float64) bool {
		return bits == math.Float64bits(x) || math.IsNaN(x) && math.IsNaN(math.Float64frombits(bits))
	}
	sameList := func(bits []uint64, list []float64) bool { return slices.EqualFunc(bits, list, sameNumber) }
	return p.Found != nil && p.Found.Time == c.Time && p.Found.TimeKnown == c.TimeKnown && slices.EqualFunc(p.Found.Bits, numbers, sameList)
}

// comparePythonWithGo reads every capture of some files in both languages.
func comparePythonWithGo(t *testing.T, paths ...string) {
	t.Helper()
	root := rig.Root(t)
	python := rig.In(t.TempDir(), append([]string{tools.AnnData(t), filepath.Join(root, "cluster-tests/layouts/h5ad/testdata/captures.py")}, paths...)...)
	printed := json.NewDecoder(strings.NewReader(python.With("PYTHONPATH="+filepath.Join(root, "bindings/python"), "PYTHONDONTWRITEBYTECODE=1").Output(t)))
	for _, path := range paths {
		f, err := h5ad.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		for range f.Rows * (len(f.Channels[h5ad.Waveforms]) + len(f.Channels[h5ad.Spectra])) {
			var p pythonCapture
			if err := printed.Decode(&p); err != nil || p.Path != path {
				t.Fatalf("Python has too few captures of %s: %v", path, err)
			}
			c, err := f.Capture(p.Family, p.Row, p.Channel)
			if missing := errors.Is(err, h5ad.ErrMissingSignal); missing != (p.Found == nil) || !missing && (err != nil || !p.equals(c)) {
				t.Fatalf("%s: the readers differ on %s in row %d (%v)", path, p.Channel, p.Row, err)
			}
		}
	}
}

func TestPythonReadsTheFixtureAsGoDoes(t *testing.T) {
	t.Parallel()
	comparePythonWithGo(t, fixturePath(t, "reference.h5ad"))
}
