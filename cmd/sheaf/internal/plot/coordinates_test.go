package plot

import (
	"errors"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/worker"
)

// labelled is write for an output with attributes.
func labelled(t *testing.T, attributes map[string]any, steps int, put func(s *worker.Step, step int) error) string {
	t.Helper()
	job := jobtest.Create(t, filepath.Join(t.TempDir(), "in.bp"), 1, worker.Options{})
	for name, value := range attributes {
		must(t, job.Writers[0].SetAttribute(name, value))
	}
	for step := range steps {
		job.Step(func(s *worker.Step, _ int) error { return put(s, step) })
	}
	job.Close()
	return job.Path
}

func (s Side) place(v float64) float64 { return (v - s.From) / (s.To - s.From) }

func TestUnevenAndDescendingCoordinates(t *testing.T) {
	attributes := map[string]any{"x/dimensions": "z lat lon", "lat/units": "degrees_north", "z/units": "m", "time/units": "s", "x/_FillValue": -999.0}
	source := labelled(t, attributes, 3, func(s *worker.Step, step int) error {
		err := errors.Join(whole(s, "x", []float32{0, 0, 1, 0, 0, 0, -999, 0, 0}, 1, 3, 3), worker.PutScalar(s, "time", float64(step*step)))
		if step == 0 {
			err = errors.Join(err, whole(s, "lat", []float64{60, 50, 10}, 3), whole(s, "lon", []int32{0, 2, 22}, 3), whole(s, "z", []float32{0.1}, 1))
		}
		return err
	})
	p := still(t, source, Options{})
	if p.X != (Side{"lon", -1, 32}) || p.Y != (Side{"lat (degrees_north)", -10, 65}) || p.Min != 0 || p.Title != "x, step 2, time = 4 s; [0, :, :]; z = 0.1 m" {
		t.Fatalf("it drew %+v", p.Report)
	}
	at := func(lon, lat float64) any { return p.at(p.X.place(lon), p.Y.place(lat)) }
	if at(13, 56) != p.bar(1) || at(11, 56) != p.bar(0) || at(13, 54) != p.bar(0) || at(0, 29) != rgb(0xc8c8c8) || at(0, 31) != p.bar(0) {
		t.Error("the cells are not at their coordinates")
	}
	p = still(t, source, Options{Box: box("0,:,2")})
	if !p.inked(p.X.place(60), 1) || !p.inked(p.X.place(55), 0.5) || !p.inked(p.X.place(30), 0) {
		t.Errorf("the line is not at its coordinates in %+v", p.Report)
	}
	if p = still(t, source, Options{Box: box("0,0,2")}); p.X != (Side{"time (s)", -0.08, p.X.To}) || !p.inked(p.X.place(4), 1) {
		t.Errorf("the series is not over the time in %+v", p.Report)
	}
}

func TestPackedValuesAndBounds(t *testing.T) {
	attributes := map[string]any{
		"x/dimensions": "z lon", "x/scale_factor": 0.5, "x/add_offset": 270, "x/_FillValue": -99,
		"z/bounds": "layers", "lon/scale_factor": 10, "lon/bounds": "gaps", "time/scale_factor": 60,
	}
	source := labelled(t, attributes, 1, func(s *worker.Step, _ int) error {
		return errors.Join(whole(s, "x", []int16{0, 0, 4, -99}, 2, 2), worker.PutScalar(s, "time", 2),
			whole(s, "z", []float64{55, 5}, 2), whole(s, "layers", []float64{10, 100, 0, 10}, 2, 2),
			whole(s, "lon", []int8{1, 2}, 2), whole(s, "gaps", []float64{9, 11, 19, 21}, 2, 2))
	})
	p := still(t, source, Options{})
	if p.Min != 270 || p.Max != 272 || p.X != (Side{"lon", 5, 25}) || p.Y != (Side{"z", 0, 100}) || p.Title != "x, step 0, time = 120" {
		t.Fatalf("it drew %+v", p.Report)
	}
	if p.at(0.25, 0.08) != p.bar(1) || p.at(0.25, 0.12) != p.bar(0) {
		t.Error("the cells do not end at their bounds")
	}
}

func TestALongLineOverUnevenPositions(t *testing.T) {
	const n = 2*mostKnots + 2
	positions := make([]float64, n)
	for i := range positions {
		positions[i] = math.Pow(float64(i)/(n-1), 4)
	}
	source := labelled(t, map[string]any{"x/dimensions": "r"}, 1, func(s *worker.Step, _ int) error {
		return errors.Join(whole(s, "x", peak(n, 3*n/4, 1), n), whole(s, "r", positions, n))
	})
	if p := still(t, source, Options{}); !p.inked(p.X.place(positions[3*n/4]), 0.9) || !p.inked(p.X.place(1), 0) {
		t.Errorf("the spike is not in place in %+v", p.Report)
	}
}

func TestUnfitCoordinatesGiveWayToIndices(t *testing.T) {
	for why, positions := range map[string][]float64{"is not in order": {1, 3, 2}, "has the shape [2]": {1, 2}, "has values that are missing": {1, 2, math.NaN()}} {
		source := labelled(t, map[string]any{"x/dimensions": "r"}, 1, func(s *worker.Step, _ int) error {
			return errors.Join(whole(s, "x", peak(3, 0, 1), 3), whole(s, "r", positions, len(positions)))
		})
		if p := still(t, source, Options{}); p.X != (Side{"r (index)", -0.5, 2.5}) || !strings.Contains(p.Title, "by index, since r "+why) {
			t.Errorf("it drew %+v", p.Report)
		}
	}
}

func TestCurvilinearGridAcrossTheDateLine(t *testing.T) {
	attributes := map[string]any{"x/coordinates": "lat lon", "lon/units": "degrees_east", "lat/units": "degrees_north"}
	source := labelled(t, attributes, 1, func(s *worker.Step, _ int) error {
		return errors.Join(whole(s, "x", peak(6, 5, 1), 2, 3),
			whole(s, "lon", []float64{165, 175, -175, 175, -175, -165}, 2, 3), whole(s, "lat", []float64{0, 0, 0, 10, 10, 10}, 2, 3))
	})
	p := still(t, source, Options{})
	at := func(lon, lat float64) any { return p.at(p.X.place(lon), p.Y.place(lat)) }
	if p.X != (Side{"lon (degrees_east)", 155, 205}) || at(195, 10) != p.bar(1) || at(185, 10) != p.bar(0) || at(160, 10) != white {
		t.Errorf("the cells are not at their coordinates in %+v", p.Report)
	}
}

func TestAConstantIsDrawnInAnyStep(t *testing.T) {
	source := write(t, 3, func(s *worker.Step, step int) error {
		return whole(s, []string{"x", "y", "y"}[step], peak(4, 1, 5), 2, 2)
	})
	if p := still(t, source, Options{Steps: steps("-1")}); p.Title != "x, step 2; constant" || p.Max != 5 {
		t.Errorf("it drew %+v", p.Report)
	}
}

func TestAHugeSparseArrayShowsWhatWasWritten(t *testing.T) {
	const side = 10_000
	source := write(t, 1, func(s *worker.Step, _ int) error {
		return worker.Put(s, "x", peak(18, 7, 5), worker.Global([]int{side, side, side}, []int{70, 80, 90}, []int{3, 2, 3}))
	})
	p := still(t, source, Options{})
	if p.Title != "x, step 0; the middle slice of the written part, [71, 80:82, 90:93]" || p.at(0.5, 0.25) != p.bar(1) {
		t.Errorf("it drew %+v", p.Report)
	}
}
