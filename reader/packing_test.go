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

func TestAQueryFollowsAttributesThatChange(t *testing.T) {
	job := create(t, 1, 0)
	for _, attributes := range []map[string]any{
		{"T/scale_factor": 1.0, "T/add_offset": 0.0}, nil, {"T/scale_factor": 10.0}, nil, {"T/_FillValue": 2}, {"T/_FillValue": 1}, {"T/add_offset": -100.0},
	} {
		for name, value := range attributes {
			must(t, job.Writers[0].SetAttribute(name, value))
		}
		job.Step(func(s *worker.Step, _ int) error {
			return worker.Put(s, "T", []int32{1, 2, 2, 13}, worker.Global([]int{4}, []int{0}, []int{4}))
		})
	}
	job.Close()
	q, err := open(t, job.Path).Query("T > 5")
	must(t, err)
	var together, apart [7]int64
	_, err = q.Run(t.Context(), func(m reader.Match) error { together[m.Step]++; return nil })
	must(t, err)
	for step := range apart {
		searched, err := q.Run(t.Context(), nil, reader.Step(step))
		must(t, err)
		apart[step] = searched.Matches
	}
	if want := [7]int64{1, 1, 4, 4, 2, 3, 1}; together != want || apart != want {
		t.Errorf("the steps have %v matches in one run, and %v in a run each, not %v", together, apart, want)
	}
}
