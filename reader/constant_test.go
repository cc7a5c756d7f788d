package reader_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func variable(t *testing.T, f *reader.File, name string) *reader.Variable {
	t.Helper()
	v, err := f.Variable(name)
	must(t, err)
	return v
}

func TestWhichStepHoldsAVariablesValues(t *testing.T) {
	cases := map[string]struct {
		said    any
		written []int
		want    []int // for each step, or -1
	}{
		"mesh":      {nil, []int{0}, []int{0, 0, 0, 0}},
		"late":      {nil, []int{1}, []int{-1, 1, -1, -1}},
		"rare":      {nil, []int{0, 2}, []int{0, -1, 2, -1}},
		"denied":    {0, []int{0}, []int{0, -1, -1, -1}},
		"/denied2":  {"False", []int{0}, []int{0, -1, -1, -1}},
		"restart":   {"true", []int{1, 3}, []int{1, 1, 1, 3}},
		"listed":    {[]int8{1}, []int{2}, []int{2, 2, 2, 2}},
		"T_0":       {nil, []int{0}, []int{0, -1, -1, -1}},
		"T_20":      {nil, []int{2}, []int{-1, -1, 2, -1}},
		"t=0/p":     {nil, []int{0}, []int{0, -1, -1, -1}},
		"t=0.5/p":   {nil, []int{1}, []int{-1, 1, -1, -1}},
		"t=0/mesh":  {nil, []int{0}, []int{0, 0, 0, 0}},
		"x1":        {nil, []int{0}, []int{0, 0, 0, 0}},
		"x2":        {nil, []int{0}, []int{0, 0, 0, 0}},
		"x3":        {nil, []int{1, 2}, []int{-1, 1, 2, -1}},
		"/data/0/E": {nil, []int{0}, []int{0, -1, -1, -1}},
		"physical":  {1.0, []int{2}, []int{-1, -1, 2, -1}},
	}
	job := create(t, 1, 0)
	must(t, job.Writers[0].SetAttribute("/openPMD", "1.1.0"))
	for step := range 4 {
		job.Step(func(s *worker.Step, _ int) (err error) {
			for name, c := range cases {
				if c.said != nil {
					err = errors.Join(err, job.Writers[0].SetAttribute(name+"/constant", c.said))
				}
				if slices.Contains(c.written, step) {
					err = errors.Join(err, worker.PutScalar(s, name, step))
				}
			}
			return err
		})
		if f := open(t, job.Path); step == 0 && variable(t, f, "mesh").Constant() {
			t.Error("one step alone has made a constant")
		}
	}
	job.Close()
	f := open(t, job.Path)
	for name, c := range cases {
		v := variable(t, f, name)
		for i, want := range slices.Concat([]int{-1}, c.want, []int{-1}) {
			if got, ok := v.StepFor(i - 1); ok != (want >= 0) || ok && got != want {
				t.Errorf("%s, step %d: got %d, %v, and want %d", name, i-1, got, ok, want)
			}
		}
		if v.Constant() == slices.Contains(c.want, -1) {
			t.Errorf("%s: Constant is %v", name, v.Constant())
		}
	}
}

func TestMissingValuesHaveTheVariablesType(t *testing.T) {
	job := create(t, 1, 0)
	w := job.Writers[0]
	for name, value := range map[string]any{
		"f32/_FillValue": -999, "f32/missing_value": []float64{1e20, 1e300, 1e-300, -999, math.NaN(), math.NaN()},
		"u8/_FillValue": -1, "u8/missing_value": []float64{0, 1.5, 255, 256, math.NaN(), math.Inf(1)},
		"i64/_FillValue": uint64(1 << 63), "i64/missing_value": int64(1<<62 + 1),
		"f64/_FillValue": "-999", "c64/_FillValue": 1,
	} {
		must(t, w.SetAttribute(name, value))
	}
	must(t, worker.SetFill(w, "i64", int64(7)), worker.SetFill(w, "f64", math.Copysign(0, -1)))
	job.Step(func(s *worker.Step, _ int) error {
		half := worker.Global([]int{2}, []int{0}, []int{1})
		return errors.Join(worker.PutScalar(s, "f32", float32(1)), worker.PutScalar(s, "u8", uint8(1)), worker.PutScalar(s, "c64", complex64(1)),
			worker.Put(s, "i64", []int64{1}, half), worker.Put(s, "f64", []float64{1}, half))
	})
	job.Close()
	f := open(t, job.Path)
	for name, want := range map[string]string{
		"f32": "float32 -999, float32 1e+20, float32 NaN, ", "u8": "uint8 0, uint8 255, ", "i64": "int64 7, int64 4611686018427387905, ", "f64": "", "c64": "",
	} {
		got := ""
		for _, value := range variable(t, f, name).MissingValues() {
			got += fmt.Sprintf("%T %[1]v, ", value)
		}
		if got != want {
			t.Errorf("%s: got %s and want %s", name, got, want)
		}
	}
}
