package worker_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func wave[T float32 | float64](n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(10 * math.Sin(float64(i)/500))
	}
	return values
}

func TestRoundedValuesKeepTheBoundAndTheMarkers(t *testing.T) {
	t.Run("float32", checkRoundedValues[float32])
	t.Run("float64", checkRoundedValues[float64])
}

func checkRoundedValues[T float32 | float64](t *testing.T) {
	const rows, width, tolerance = 300, 102, 0.01
	// The last marker is set only at the close, by one rank. The others lie among the real values.
	markers := []T{1.2345, 2, -3.3333, 0.5, -999.9}
	values := wave[T](rows * width)
	for i, x := range append([]T{T(math.NaN()), T(math.Inf(1))}, markers...) {
		for row := range rows {
			values[row*width+10*i+5] = x
		}
	}
	given := slices.Clone(values)
	for _, files := range []int{0, 1} {
		job := create(t, 2, worker.Options{Files: files})
		for _, w := range job.Writers {
			must(t, errors.Join(w.SetAttribute("T/missing_value", markers[:2]), worker.SetFill(w, "T", markers[2])))
			must(t, w.SetLossyCompression("/T", 1, worker.Bound{Tolerance: tolerance}))
			s := w.BeginStep()
			must(t, worker.Put(s, "T", values, worker.Joined([]int{rows, width - 2}).Inside([]int{rows, width}, []int{0, 1})))
			must(t, w.SetAttribute("T/_FillValue", float64(markers[3])))
			_, err := s.CloseAsync(t.Context())
			must(t, err)
		}
		must(t, job.Writers[0].SetAttribute("T/_FillValue", markers[4]))
		job.Close()
		f, err := reader.Open(job.Path)
		must(t, err)
		got, changed := read[T](t, f, "T"), 0
		for i, y := range got {
			switch x := given[i/(width-2)%rows*width+i%(width-2)+1]; {
			case x == y || x != x && y != y:
			case !(math.Abs(float64(x-y)) <= tolerance) || slices.Contains(markers, x) || slices.Contains(markers, y):
				t.Fatalf("%v became %v", x, y)
			default:
				changed++
			}
		}
		if changed < len(got)/2 {
			t.Errorf("only %d of %d values were rounded", changed, len(got))
		}
		equal(t, "range", rangeOf(find(t, f, "T")), summary{markers[4], T(math.Inf(1)), true})
		equal(t, "error", find(t, f, "T").MaxError(), bpindex.MaxError{Absolute: tolerance})
		must(t, f.Close())
	}
	if !slices.EqualFunc(values, given, func(a, b T) bool { return a == b || a != a && b != b }) {
		t.Error("the caller's slice has changed")
	}
}

func TestTheLoosestBoundIsStated(t *testing.T) {
	values := wave[float64](5000)
	step := func(job *jobtest.Job, bounds ...worker.Bound) {
		job.Step(func(s *worker.Step, rank int) (err error) {
			for _, name := range []string{"T", "whole", "time"} {
				err = errors.Join(err, job.Writers[rank].SetLossyCompression(name, 1, bounds[rank]))
			}
			layout := worker.Joined([]int{len(values)})
			return errors.Join(err, worker.Put(s, "T", values, layout), worker.Put(s, "whole", ramp[int32](0, len(values)), layout), worker.PutScalar(s, "time", math.Pi))
		})
	}
	job := create(t, 2, worker.Options{})
	step(job, worker.Bound{Tolerance: 0.01}, worker.Bound{Tolerance: 0.5})
	step(job, worker.Bound{Tolerance: 0.1}, worker.Bound{Digits: 3})
	job.Close()
	job = jobtest.Append(t, job.Path, 1, worker.Options{})
	step(job, worker.Bound{Tolerance: 1e-9})
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		equal(t, "error", find(t, f, "T").MaxError(), bpindex.MaxError{Absolute: 0.5, Relative: 5e-4})
		equal(t, "attributes", len(f.Attributes()), 2)
		equal(t, "integers", read[int32](t, f, "whole", reader.Step(0))[:len(values)], ramp[int32](0, len(values)))
		equal(t, "scalar", rangeOf(find(t, f, "time")), summary{math.Pi, math.Pi, false})
		got := read[float64](t, f, "T", reader.Step(0))
		equal(t, "range", rangeOf(find(t, f, "T")), summary{slices.Min(got), slices.Max(got), false})
	})
}

func TestABoundThatMakesNoSenseIsRefused(t *testing.T) {
	job := create(t, 1, worker.Options{})
	for phrase, bound := range map[string]worker.Bound{
		"needs a tolerance": {}, "not both": {Tolerance: 1, Digits: 1}, "not 16": {Digits: 16}, "not -2": {Digits: -2},
		"not -1": {Tolerance: -1}, "not NaN": {Tolerance: math.NaN()}, "not +Inf": {Tolerance: math.Inf(1)},
	} {
		wantError(t, job.Writers[0].SetLossyCompression("T", 1, bound), "T: ", phrase)
	}
	wantError(t, job.Writers[0].SetLossyCompression("T", 0, worker.Bound{Digits: 3}), "needs a level")
	job.Close()
}

func TestTheBoundHoldsInAStepOfVeryManyBlocks(t *testing.T) {
	job, values := create(t, 1, worker.Options{}), wave[float64](5000)
	w, marker := job.Writers[0], values[100]
	job.Step(func(s *worker.Step, _ int) error {
		err := errors.Join(w.SetLossyCompression("T", 1, worker.Bound{Tolerance: 0.5}), worker.Put(s, "T", values, line(len(values), 0, len(values))))
		for range 9000 {
			err = errors.Join(err, worker.Put(s, "small", values[:1], worker.Joined([]int{1})))
		}
		return errors.Join(err, w.SetAttribute("T/_FillValue", marker))
	})
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		equal(t, "values", read[float64](t, f, "T")[99:102], []float64{2, marker, 2})
	})
}

func TestAMarkerAmongRoundedValuesIsRefused(t *testing.T) {
	job, values := create(t, 1, worker.Options{}), wave[float32](5000)
	w := job.Writers[0]
	values[7] = -999.9
	must(t, errors.Join(w.SetLossyCompression("T", 1, worker.Bound{Tolerance: 0.5}), w.SetAttribute("T/missing_value", 3)))
	job.Step(func(s *worker.Step, _ int) error {
		return worker.Put(s, "T", values, line(len(values), 0, len(values)))
	})
	wantError(t, w.SetAttribute("/T/_FillValue", 2), "T/_FillValue", "before the first Put")
	must(t, errors.Join(w.SetAttribute("T/_FillValue", -999.9), w.SetAttribute("T/missing_value", []float64{3, 0, 1e20})))
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		for i, y := range read[float32](t, f, "T") {
			if y != values[i] && (y == 0 || y == 3 || values[i] == 0 || i == 7) {
				t.Fatalf("%v became %v", values[i], y)
			}
		}
	})
}

// putWave has each rank put values on both sides of 2, some of which round to it.
func putWave[T float32 | float64](job *jobtest.Job) func(*worker.Step, int) error {
	return func(s *worker.Step, rank int) error {
		return errors.Join(job.Writers[rank].SetLossyCompression("T", 1, worker.Bound{Tolerance: 0.5}),
			worker.Put(s, "T", wave[T](5000), worker.Joined([]int{5000})))
	}
}

const lateMarker = "cannot mark missing data, because earlier steps"

const unkeptMarker = "marks missing data, and lies among values that were rounded without regard to it: set "

func TestAMarkerThatARoundingRankLacksIsRefused(t *testing.T) {
	for name, mark := range map[string]func(*worker.Writer) error{
		"_FillValue":    func(w *worker.Writer) error { return w.SetAttribute("T/_FillValue", 2) },
		"missing_value": func(w *worker.Writer) error { return w.SetAttribute("/T/missing_value", []float64{1e20, 1.2345}) },
		"fill value":    func(w *worker.Writer) error { return worker.SetFill(w, "T", float32(2)) },
	} {
		t.Run(name, func(t *testing.T) {
			job := create(t, 2, worker.Options{})
			must(t, mark(job.Writers[0]))
			wantRefusal(t, job.TryStep(putWave[float32](job)), "step 0: T: ", unkeptMarker)
			// The refused rounding does not count against a step that is exact.
			job.Step(func(s *worker.Step, rank int) error {
				return errors.Join(job.Writers[rank].SetCompression("T", 1), worker.Put(s, "T", wave[float32](5000), worker.Joined([]int{5000})))
			})
			wantRefusal(t, job.TryStep(putWave[float32](job)), "step 1: T: ", unkeptMarker)
			job.Close()

			job = jobtest.Append(t, job.Path, 1, worker.Options{})
			wantRefusal(t, job.TryStep(putWave[float32](job)), "step 1: T: ", unkeptMarker)
			job.Close()

			job = jobtest.Append(t, job.Path, 2, worker.Options{})
			must(t, errors.Join(mark(job.Writers[0]), mark(job.Writers[1])))
			job.Step(putWave[float32](job))
			job.Step(putWave[float32](job))
			beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
				equal(t, "steps", f.Steps(), 3)
				for _, marker := range find(t, f, "T").MissingValues() {
					equal(t, "a value is masked", slices.Contains(read[float32](t, f, "T", reader.Step(2)), marker.(float32)), false)
				}
				equal(t, "a report is stored", slices.ContainsFunc(f.Attributes(), func(a reader.Attribute) bool {
					return bpindex.Attribute{Name: a.Name}.ReportsRounding()
				}), false)
			})
		})
	}
}

func TestAMarkerAfterOthersHaveRoundedIsRefused(t *testing.T) {
	nothing := func(*worker.Step, int) error { return nil }
	onlyRank1 := func(job *jobtest.Job) {
		job.Step(func(s *worker.Step, rank int) error {
			if rank == 0 {
				return nil
			}
			return putWave[float64](job)(s, rank)
		})
	}
	for _, appended := range []bool{false, true} {
		job := create(t, 2, worker.Options{})
		onlyRank1(job)
		if appended {
			job.Close()
			job = jobtest.Append(t, job.Path, 2, worker.Options{})
		}
		w := job.Writers[0]
		must(t, w.SetAttribute("T/missing_value", []float64{0, math.NaN(), -999, slices.Max(wave[float64](5000))}))
		job.Step(nothing)
		must(t, errors.Join(w.SetAttribute("T/_FillValue", 2), w.SetAttribute("T/units", "K")))
		wantRefusal(t, job.TryStep(nothing), "T: 2 "+lateMarker, "T/_FillValue must be NaN, 0 or a value that is not between -9.9", "until the ranks that set it")
		wantRefusal(t, job.TryClose(), "the output is complete, but it lacks attribute T/_FillValue", lateMarker)
		f, err := reader.Open(job.Path)
		must(t, err)
		equal(t, "steps, attributes and markers", []int{f.Steps(), len(f.Attributes()), len(find(t, f, "T").MissingValues())}, []int{2, 3, 4})
		must(t, f.Close())
	}
}

func TestStepsGoOnOnceTheRefusalOfAMarkerHasBeenHeeded(t *testing.T) {
	job := create(t, 2, worker.Options{})
	must(t, job.Writers[0].SetAttribute("T/_FillValue", 2))
	wantRefusal(t, job.TryStep(putWave[float64](job)), unkeptMarker+"T/_FillValue on every rank")
	must(t, job.Writers[1].SetAttribute("T/_FillValue", 2))
	job.Step(putWave[float64](job))

	// A rank that has forgotten its rounding is still held to that of the committed step.
	must(t, errors.Join(job.Writers[0].SetAttribute("clash", 0), job.Writers[1].SetAttribute("clash", 1)))
	wantRefusal(t, job.TryStep(putWave[float64](job)), "attribute clash")
	must(t, errors.Join(job.Writers[0].SetAttribute("clash", 1), job.Writers[0].SetAttribute("T/missing_value", 3)))
	for range 2 {
		wantRefusal(t, job.TryStep(putWave[float64](job)), "T: 3 "+lateMarker, "T/missing_value must be")
	}
	must(t, job.Writers[0].SetAttribute("T/missing_value", -999))
	job.Step(putWave[float64](job))
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		equal(t, "steps", f.Steps(), 2)
		for step := range 2 {
			equal(t, "a value is masked", slices.Contains(read[float64](t, f, "T", reader.Step(step)), 2), false)
		}
	})
}

// A new leader and a job that appends both know the earlier steps only from their index.
func TestALateMarkerOfAComplexArrayIsRefusedAfterAnAppend(t *testing.T) {
	var values []complex64
	for _, x := range wave[float32](5000) {
		values = append(values, complex(x, -x))
	}
	put := func(job *jobtest.Job) []error {
		w := job.Writers[0]
		must(t, errors.Join(w.SetAttribute("Z/missing_value", 0.1), w.SetLossyCompression("Z", 1, worker.Bound{Tolerance: 0.5})))
		return job.TryStep(func(s *worker.Step, _ int) error {
			return worker.Put(s, "Z", values, worker.Joined([]int{len(values)}))
		})
	}
	job := create(t, 1, worker.Options{})
	must(t, errors.Join(put(job)...))
	job.Close()
	job = jobtest.Append(t, job.Path, 1, worker.Options{})
	must(t, job.Writers[0].SetAttribute("Z/_FillValue", 2))
	wantRefusal(t, put(job), "Z: 2 "+lateMarker, "Z/_FillValue must be NaN or 0")
	must(t, job.Writers[0].SetAttribute("Z/_FillValue", math.NaN()))
	must(t, errors.Join(put(job)...))
	job.Close()
}
