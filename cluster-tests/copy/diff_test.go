package copy

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/worker"
)

// A put is one rank's work in one step.
type put func(w *worker.Writer, s *worker.Step) error

func row[T bpindex.Element](name string, values ...T) put {
	return func(_ *worker.Writer, s *worker.Step) error {
		return worker.Put(s, name, values, worker.Joined([]int{len(values)}))
	}
}

func scalar[T bpindex.Element](name string, value T) put {
	return func(_ *worker.Writer, s *worker.Step) error { return worker.PutScalar(s, name, value) }
}

func attribute(name string, value any) put {
	return func(w *worker.Writer, _ *worker.Step) error { return w.SetAttribute(name, value) }
}

func output(t *testing.T, dir, name string, ranks int, steps ...[]put) {
	job := jobtest.Create(t, filepath.Join(dir, name), ranks, worker.Options{})
	for _, puts := range steps {
		job.Step(func(s *worker.Step, rank int) (err error) {
			for _, p := range puts {
				err = errors.Join(err, p(job.Writers[rank], s))
			}
			return err
		})
	}
	job.Close()
}

func TestDiffOfAwkwardNumbers(t *testing.T) {
	t.Parallel()
	nan, inf := math.NaN(), math.Inf(1)
	cases := map[string]struct {
		a, b put
		// These are the largest differences with no tolerance, and with --rtol 0.5.
		exact, tolerant string
	}{
		"same":    {row("same", nan, inf, -inf, 0), row("same", math.Float64frombits(1<<64-1), inf, -inf, math.Copysign(0, -1)), "", ""},
		"nan":     {row("nan", 1, 1.0), row("nan", 9, nan), "[1] [1 NaN] Infinity", "[1] [1 NaN] Infinity"},
		"inf":     {row("inf", inf), row("inf", 1e308), "[0] [Infinity 1e+308] Infinity", "[0] [Infinity 1e+308] Infinity"},
		"signs":   {row("signs", inf), row("signs", -inf), "[0] [Infinity -Infinity] Infinity", "[0] [Infinity -Infinity] Infinity"},
		"long":    {row[int64]("long", math.MaxInt64), row[int64]("long", math.MaxInt64-1), "[0] [9223372036854775807 9223372036854775806] 1", ""},
		"wrapped": {row[int64]("wrapped", -1), row[uint64]("wrapped", math.MaxUint64), "[0] [-1 18446744073709551615] 1.8446744073709552e+19", "[0] [-1 18446744073709551615] 1.8446744073709552e+19"},
		"mixed":   {row[int64]("mixed", 1<<53+1, -7), row[float32]("mixed", 1<<53, -7), "[0] [9007199254740993 9.007199254740992e+15] 1", ""},
		"complex": {row("complex", 30+40i, complex(nan, 1)), row("complex", 33+44i, complex(nan, 1)), "[0] [[30 40] [33 44]] 5", ""},
		"part":    {scalar("part", complex(inf, 1)), scalar("part", complex(inf, 9)), "[] [[Infinity 1] [Infinity 9]] 8", "[] [[Infinity 1] [Infinity 9]] 8"},
		"scalar":  {scalar("scalar", nan), scalar("scalar", float32(nan)), "", ""},
		"text": {func(_ *worker.Writer, s *worker.Step) error { return worker.PutString(s, "text", "1") }, scalar("text", 1),
			"[] [1 1] Infinity", "[] [1 1] Infinity"},
	}
	dir := t.TempDir()
	var a, b []put
	for _, c := range cases {
		a, b = append(a, c.a), append(b, c.b)
	}
	output(t, dir, "a.bp", 1, a)
	output(t, dir, "b.bp", 1, b)
	exact, tolerant := compare(t, dir, "a.bp", "b.bp"), compare(t, dir, "a.bp", "b.bp", "--rtol", "0.5")
	largest := func(e entry) string {
		return strings.TrimPrefix(strings.TrimPrefix(e.Largest.String(), "none"), "[0 0] -1 ")
	}
	for name, c := range cases {
		if x, y := largest(exact.Variables[name]), largest(tolerant.Variables[name]); x != c.exact || y != c.tolerant {
			t.Errorf("%s: got %q and %q, want %q and %q", name, x, y, c.exact, c.tolerant)
		}
	}
}

func TestDiffNamesWhatCannotBePaired(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	byRank := func(w *worker.Writer, s *worker.Step) error { return worker.PutScalar(s, "rank", w.Rank()) }
	local := func(_ *worker.Writer, s *worker.Step) error {
		return worker.Put(s, "ids", []int{1}, worker.Local([]int{1}))
	}
	output(t, dir, "a.bp", 1,
		[]put{row("/x", 1, 1), row("grid", 7, 7), row("longer", 1), scalar("kind", 1), scalar("time", 0), scalar("old", 1), byRank, local, attribute("dt", 0.5)},
		[]put{row("/x", 2, 2), scalar("time", 1), attribute("dt", 0.25), attribute("host", "a")})
	output(t, dir, "b.bp", 2,
		[]put{row("x", 1), row("grid", 7), row("longer", 1), row("kind", 1), scalar("time", 0), byRank, local, attribute("dt", []float32{0.5})},
		[]put{row("x", 3), row("grid", 7), attribute("host", "b")},
		[]put{row("x", 2)})
	result := sheaf(t, dir, "diff", "a.bp", "b.bp").Run(t)
	const want = `the numbers of steps are 2 and 3
ids: step 0: the numbers of blocks are 1 and 2
kind: the kinds are scalar and global, so no values are compared
longer: step 0: the shapes are [1] and [2]
old: only in a.bp
rank: step 0: the ranks wrote 1 and 2 values
time: differs in 1 of 2 values
  first    step 1: 1 and 0, 1 apart
/x: differs in 2 of 4 values
  first    step 1, [0]: 2 and 3, 1 apart
  largest  step 1, [0]: 2 and 3, 1 apart
attribute dt: differs in 1 of 2 values
  first    step 1: 0.25 and 0.5, 0.25 apart
attribute host: differs in 1 of 1 value
  first    step 1: "a" and "b"
differences in 7 of 8 variables and in 2 attributes, over 2 steps
`
	if result.Code != 1 || result.Stdout != want || result.Stderr != "" {
		t.Error(result)
	}
	if !compare(t, dir, "a.bp", "b.bp", "x", "--step", "-1").Agree {
		t.Error("x differs in the last steps")
	}
	if r := compare(t, dir, "a.bp", "b.bp", "grid", "--step", "-1"); r.Variables["grid"].Mismatch != "steps 1 and 2: only in a.bp" {
		t.Errorf("a constant beside a variable that the step lacks gives %+v", r)
	}
	for line, phrase := range map[string]string{
		"a.bp none.bp": "none.bp", "a.bp b.bp tine": `"time"`, "a.bp b.bp --step 2": "a.bp", "a.bp b.bp --step 1:1": "none of", "a.bp b.bp --atol -1": "atol",
	} {
		rig.Expect(t, sheaf(t, dir, strings.Fields("diff "+line)...).Run(t), 2, phrase)
	}
}

func TestTheLastStepAgreesWithItsCopy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	output(t, dir, "a.bp", 1, []put{row("grid", 1), row("x", 1)}, []put{row("rare", 2), attribute("rare/units", "K")}, []put{row("x", 3)})
	sheaf(t, dir, "copy", "a.bp", "b.bp", "--step", "-1").Output(t)
	if r := compare(t, dir, "a.bp", "b.bp", "--step", "-1"); !r.Agree || len(r.Variables) != 2 {
		t.Errorf("got %+v", r)
	}
}

func TestUnwrittenCellsCostNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sparse := func(fill, value float64, start ...int) []put {
		return []put{func(w *worker.Writer, s *worker.Step) error {
			return errors.Join(worker.SetFill(w, "x", fill), worker.Put(s, "x", []float64{1, value}, worker.Global([]int{1e6, 1e6}, start, []int{1, 2})))
		}}
	}
	output(t, dir, "a.bp", 1, sparse(0, 2, 0, 0))
	output(t, dir, "moved.bp", 1, sparse(0, 5, 999_999, 999_998))
	output(t, dir, "filled.bp", 1, sparse(-1, 2, 0, 0))
	sheaf(t, dir, "copy", "a.bp", "b.bp", "--compress", "1").Output(t)
	if info, err := os.Stat(filepath.Join(dir, "b.bp")); err != nil || info.Size() > 1<<16 {
		t.Errorf("the copy is %v (%v)", info, err)
	}
	for other, want := range map[string]struct {
		different int64
		largest   string
	}{"b.bp": {0, "none"}, "moved.bp": {4, "[0 0] -1 [999999 999999] [0 5] 5"}, "filled.bp": {1e12 - 2, "[0 0] -1 [0 2] [0 -1] 1"}} {
		if e := compare(t, dir, "a.bp", other).Variables["x"]; e.Compared != 1e12 || e.Different != want.different || e.Largest.String() != want.largest {
			t.Errorf("%s: got %+v, want %+v", other, e, want)
		}
	}
}

func TestAShortRunAgreesWithTheStartOfALongOne(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	usual := []put{row("x", 1)}
	output(t, dir, "short.bp", 1, []put{row("rare", 1)}, usual, usual)
	output(t, dir, "long.bp", 1, []put{row("rare", 1)}, usual, usual, []put{row("rare", 2)}, usual)
	for steps, agree := range map[string]bool{":3": true, "1": true, "-1": false} {
		if r := compare(t, dir, "short.bp", "long.bp", "--step", steps); r.Agree != agree {
			t.Errorf("--step %s: %+v", steps, r)
		}
	}
}
