package reader_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// search returns a query's matches as text.
func search(t *testing.T, f *reader.File, condition string, selectors ...reader.Selector) (string, reader.Searched, error) {
	t.Helper()
	q, err := f.Query(condition)
	if err != nil {
		return "", reader.Searched{}, err
	}
	var found []string
	sum, err := q.Run(t.Context(), func(m reader.Match) error {
		found = append(found, fmt.Sprint(m.Block, m.Index, m.Values))
		return nil
	}, selectors...)
	return strings.Join(found, "; "), sum, err
}

func TestASearchSkipsNoBlockThatHoldsAMatchBesideNaN(t *testing.T) {
	job := create(t, 1, 1)
	job.Step(func(s *worker.Step, _ int) (err error) {
		for block, nan := range []int{0, 50, 99, -1, 100} {
			values := make([]float32, 100)
			for i := range values {
				values[i] = float32(i + nan/100*10)
				if i == nan || nan < 0 {
					values[i] = float32(math.NaN())
				}
			}
			err = errors.Join(err, worker.Put(s, "x", values, worker.Global([]int{500}, []int{100 * block}, []int{100})))
		}
		return err
	})
	f := open(t, job.Path)
	for condition, want := range map[string][2]int{"x < 10": {29, 2}, "isnan(x)": {103, 1}, "!(x >= 0)": {103, 1}, "x != 5": {497, 0}, "x > 109": {0, 5}} {
		_, sum, err := search(t, f, condition)
		must(t, err)
		if sum != (reader.Searched{Matches: int64(want[0]), Steps: 1, Blocks: 5, Skipped: want[1]}) {
			t.Errorf("%s: %+v", condition, sum)
		}
	}
}

func TestASkippedBlockIsNotRead(t *testing.T) {
	job := create(t, 3, 3)
	addStep(t, job)
	job.Close()
	must(t, os.Remove(paths.Data(job.Path, true, 0)), os.Remove(paths.Data(job.Path, true, 2)))
	f := open(t, job.Path)
	if got, sum, err := search(t, f, "T > 1 and T <= 2.5"); err != nil || got != "-1 [2] [2]" || sum.Skipped != 2 {
		t.Error(got, sum, err)
	}
	if _, _, err := search(t, f, "T > 1"); !errors.Is(err, reader.ErrDamaged) || !strings.Contains(err.Error(), "T: block 2") {
		t.Error(err)
	}
}

func TestQueriesOfEveryKindOfVariable(t *testing.T) {
	job := create(t, 2, 1)
	const vast = 1 << 28
	job.Step(func(s *worker.Step, rank int) error {
		three := worker.Global([]int{6}, []int{3 * rank}, []int{3})
		return errors.Join(
			worker.Put(s, "id", []uint64{math.MaxUint64 - uint64(rank), 1<<53 + uint64(rank), 10}, three),
			worker.Put(s, "a/b c", []float32{0.1, float32(math.Inf(1)), -3}, three),
			worker.Put(s, "z", make([]complex64, 3), three),
			worker.Put(s, "sparse", []int8{-128}, worker.Global([]int{vast, vast}, []int{rank, vast - 1}, []int{1, 1})),
			worker.Put(s, "p", []int8{1, 2, 3}[rank:], worker.Local([]int{3 - rank})),
			worker.Put(s, "q", []int8{1, 2, 3}, worker.Local([]int{3})),
			worker.PutScalar(s, "time", 0.5+float64(rank)))
	})
	f := open(t, job.Path)
	for condition, want := range map[string]string{
		"id == 9007199254740993":                    "-1 [4] [9007199254740993]",
		"id > 18446744073709551614":                 "-1 [0] [18446744073709551615]",
		"id > 1e999999999 or id < 1e-999999999":     "",
		"id = 010 & 9.5 < id <= +1e1 && time == .5": "-1 [2] [10 0.5]; -1 [5] [10 0.5]",
		"'a/b c' == 0.1":                            "-1 [0] [0.1]; -1 [3] [0.1]",
		`"/a/b c" >= inf OR "a/b c" > inf`:          "-1 [1] [+Inf]; -1 [4] [+Inf]",
		"sparse < -127.5":                           "-1 [0 268435455] [-128]; -1 [1 268435455] [-128]",
		"not p != 2":                                "0 [1] [2]; 1 [0] [2]",
		"time < 1":                                  "-1 [] [0.5]",
	} {
		if got, _, err := search(t, f, condition); err != nil || got != want {
			t.Errorf("%s gives %q, %v", condition, got, err)
		}
	}
	q, err := f.Query("sparse == 0")
	must(t, err)
	if sum, err := q.Run(t.Context(), nil); err != nil || sum.Matches != vast*vast-2 {
		t.Error(sum, err)
	}
	for condition, want := range map[string]string{
		"":                    "it ends where a name or a number should be",
		"id":                  "a comparison such as",
		"id > 3 id":           `it has "id" where && or || should be`,
		"(id > 3":             "where ) should be",
		"id > 3 &&":           "it ends where",
		"id => 3":             `it has ">" where a name`,
		"id > 'x":             "a quote is not closed",
		"id > time":           "one name and one number",
		"id > 3,5":            `not "id" and "3,5"`,
		"id == NaN":           "write isnan(id)",
		"ID > 3":              `the nearest is "id"`,
		"z > 3":               "complex64, which has no order",
		"id > 3 | sparse > 3": "sparse has 2 axes, and id has 1",
		"id > 3 | p > 3":      "p is a local array",
		"p > 3 | q > 3":       "not of the same sizes",

		strings.Repeat("id>1|", 64) + "id>1": "more than 64",
		strings.Repeat("(", 1<<17):           "longer than",
	} {
		if _, _, err := search(t, f, condition); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s gives %v", condition, err)
		}
	}
	for want, selector := range map[string]reader.Selector{"lies outside": reader.Box([]int{4}, []int{3}), "has 1 steps": reader.Step(1), "neither": reader.Block(0)} {
		if _, _, err := search(t, f, "id > 0", selector); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestGroupsAndTheAttributesOfAVariable(t *testing.T) {
	job := create(t, 1, 1)
	must(t, job.Writers[0].SetAttribute("a/x/units", "m"), job.Writers[0].SetAttribute("a/xx", 1))
	job.Step(func(s *worker.Step, _ int) (err error) {
		for _, name := range []string{"a", "a/x", "a/b/y", "a/b/z", "ab/x", "/d//x", "d//e/x"} {
			err = errors.Join(err, worker.PutScalar(s, name, 1))
		}
		return err
	})
	f := open(t, job.Path)
	for group, want := range map[string][]string{
		"": {"a", "ab", "d", "a"}, "/a/": {"a/b", "a/x"}, "none": nil, "d": {"d//e", "/d//x"}, "d//e": {"d//e/x"},
	} {
		got, variables := f.Members(group)
		for _, v := range variables {
			got = append(got, v.Name())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q has %q", group, got)
		}
	}
	v, err := f.Variable("a/x")
	must(t, err)
	if fmt.Sprint(v.Attributes()) != "[{units string m 0 false}]" {
		t.Error(v.Attributes())
	}
	for name, want := range map[string]string{"Y": `nearest is "a/b/y"`, "a/xx": "that is an attribute"} {
		if _, err := f.Variable(name); !errors.Is(err, reader.ErrNotFound) || !strings.Contains(err.Error(), want) {
			t.Error(err)
		}
	}
}
