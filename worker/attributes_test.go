package worker_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// An attributeModel has what was set in each step, and at each close by the number of steps then.
type attributeModel struct {
	steps  []map[string]any
	closes map[int]map[string]any
}

// at returns the values in a step. After the last step come the last values.
func (m *attributeModel) at(step int) map[string]any {
	values, seen := map[string]any{}, map[string]bool{}
	for n := 0; n <= len(m.steps); n++ {
		for name, value := range m.closes[n] {
			if n <= step || !seen[name] {
				values[name] = value
			}
			seen[name] = true
		}
		if n == len(m.steps) {
			break
		}
		for name := range m.steps[n] {
			seen[name] = true
		}
		if n <= step {
			maps.Copy(values, m.steps[n])
		}
	}
	return values
}

func (m *attributeModel) check(t *testing.T, path string) {
	t.Helper()
	f, err := reader.Open(path)
	must(t, err)
	defer f.Close()
	equal(t, "last values", valuesOf(f.Attributes()), m.at(len(m.steps)))
	for step := range m.steps {
		attributes, err := f.AttributesAt(step)
		must(t, err)
		equal(t, fmt.Sprint("values of step ", step), valuesOf(attributes), m.at(step))
	}
	if _, err := f.AttributesAt(len(m.steps)); !errors.Is(err, reader.ErrNotFound) {
		t.Fatalf("a step that does not exist gives %v", err)
	}
}

func TestAttributesKeepTheValueOfEachStepThroughCrashesAndRewinds(t *testing.T) {
	choices := []any{1.5, []float64{1.5}, []float64{1.5, 2}, "a", []string{"a"}, int8(3)}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, path := rand.New(rand.NewPCG(seed, 0)), filepath.Join(t.TempDir(), "out.bp")
			m, opts := &attributeModel{closes: map[int]map[string]any{}}, worker.Options{Files: int(seed % 2), NoSync: true}
			for range 5 {
				keep := max(0, len(m.steps)-random.IntN(3))
				open := func() *jobtest.Job { return jobtest.Rewind(t, path, 2, keep, opts) }
				if len(m.steps) == 0 {
					open = func() *jobtest.Job { return jobtest.Append(t, path, 2, opts) }
				}
				job := open()
				m.steps = m.steps[:keep]
				maps.DeleteFunc(m.closes, func(steps int, _ map[string]any) bool { return steps > keep })
				set := func() map[string]any {
					values, w := map[string]any{}, job.Writers[random.IntN(2)]
					for range random.IntN(3) {
						name := fmt.Sprint("a", random.IntN(5))
						values[name] = choices[random.IntN(len(choices))]
						must(t, w.SetAttribute(name, values[name]))
					}
					return values
				}
				for range 1 + random.IntN(3) {
					m.steps = append(m.steps, set())
					job.Step(func(*worker.Step, int) error { return nil })
					m.check(t, path)
				}
				if random.IntN(2) == 0 {
					path = job.CopyUnfinished(t.TempDir())
				} else {
					m.closes[len(m.steps)] = set()
				}
				job.Close()
				m.check(t, path)
			}
		})
	}
}

func TestAValueThatIsSetAgainIsKeptOnce(t *testing.T) {
	job := create(t, 1, worker.Options{})
	for step := range 6 {
		job.Step(func(*worker.Step, int) error { return job.Writers[0].SetAttribute("phase", min(step, 2)) })
	}
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		a, err := f.Attribute("phase")
		must(t, err)
		equal(t, "value and step", []any{a.Value, a.ChangedAt}, []any{int64(2), 2})
	})
}

// Version 1 does not say in which step a value was set.
func TestARewindKeepsTheAttributesOfAnOldOutput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "old.bp")
	old, err := os.ReadFile("../internal/bp/native/testdata/v1/appended.bp")
	must(t, err, os.WriteFile(path, old, 0o666))
	job := jobtest.Rewind(t, path, 1, 0, worker.Options{})
	job.Step(func(*worker.Step, int) error { return nil })
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		equal(t, "attributes", valuesOf(f.Attributes()), map[string]any{"T/units": "K", "last step": int64(2)})
	})
}
