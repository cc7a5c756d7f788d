package reader_test

import (
	"errors"
	"testing"

	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func TestAQueryTakesPackedNumbersForTheirValues(t *testing.T) {
	job := create(t, 1, 1)
	for name, value := range map[string]any{
		"T/scale_factor": -0.5, "T/add_offset": 300, "T/_FillValue": -32000, "P/_FillValue": 300, "P/scale_factor": []float32{0.01}, "n/scale_factor": "none",
	} {
		must(t, job.Writers[0].SetAttribute(name, value))
	}
	for step := range 2 {
		if step == 1 {
			must(t, job.Writers[0].SetAttribute("T/add_offset", 400))
		}
		job.Step(func(s *worker.Step, _ int) error {
			all := worker.Global([]int{3}, []int{0}, []int{3})
			return errors.Join(worker.Put(s, "T", []int16{1, 4, -32000}, all), worker.Put(s, "P", []uint16{30000, 0, 1}, all), worker.Put(s, "n", []int8{1, 2, 3}, all))
		})
	}
	f := open(t, job.Path)
	expect(t, f, map[string]string{
		"T > 299":     "-1 [0] [299.5]",
		"!(T > 299)":  "-1 [1] [298]",
		"isnan(T)":    "-1 [2] [NaN]",
		"T < 5":       "",
		"P == 300":    "-1 [0] [300]",
		"T == -32000": "!write isnan(T)",
		"n == 2":      "-1 [1] [2]",
	}, reader.Step(0))
	expect(t, f, map[string]string{"T > 399": "-1 [0] [399.5]"})
}
