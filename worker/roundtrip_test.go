package worker_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/worker"
)

// TestMain fixes the seed, so that every run checks the same cases. Pass
// -rapid.seed=0 for new ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestRandomOutputsReadBackAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp("", "sheaf")
		must(t, err)
		t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
		g := &generator{t: t, rng: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "values"), 0))}
		g.attributes, g.pending = map[string]any{}, map[string]any{}
		g.rewound = []map[string]any{{}}
		for i := range g.pick("variables", 1, 2, 4, 6) {
			g.variables = append(g.variables, g.variable(i))
		}
		path := filepath.Join(dir, "out.bp")
		for range g.pick("jobs", 1, 1, 2, 3) {
			path = g.run(path)
		}
	})
}

// A generator draws jobs, runs them, and keeps the model in step.
type generator struct {
	model
	t       *rapid.T
	rng     *rand.Rand // for values, which are not worth shrinking
	job     *jobtest.Job
	overlap bool
	pending map[string]any // attributes that wait for a step or for Close
	plan    [][]action     // of the next step, by rank
}

type action func(s *worker.Step) error

func (g *generator) pick(label string, choices ...int) int {
	return rapid.SampledFrom(choices).Draw(g.t, label)
}

func (g *generator) upTo(label string, n int) int { return rapid.IntRange(0, n).Draw(g.t, label) }

func (g *generator) oneIn(label string, n int) bool { return g.upTo(label, n-1) == n-1 }

func (g *generator) variable(i int) *variable {
	v := &variable{label: fmt.Sprintf([]string{"v%d", "mesh/%d", "Δ t/%d"}[i%3], i), steps: map[int]*instance{}}
	v.kind = rapid.SampledFrom([]bpindex.Kind{bpindex.Global, bpindex.Global, bpindex.Joined, bpindex.Local, bpindex.Scalar}).Draw(g.t, "kind")
	if v.kind == bpindex.Scalar && g.oneIn("string", 2) {
		v.name = "string"
		return v
	}
	v.element = elements[g.rng.IntN(len(elements))]
	if v.kind != bpindex.Scalar {
		v.dims, v.columnMajor = g.pick("axes", 1, 2, 3, 4), g.oneIn("column-major", 3)
	}
	if v.kind == bpindex.Global && g.oneIn("fill", 2) {
		v.fill = v.random(g.rng, 1)
	}
	return v
}

// run adds a job to the output at path, and returns where the output is then.
func (g *generator) run(path string) string {
	g.overlap = g.oneIn("overlap", 4)
	opts := worker.Options{Files: g.pick("files", 1, 0, 2, 3), AllowOverlap: g.overlap}
	keep := g.steps
	switch ranks := g.pick("ranks", 2, 1, 3, 5); {
	case g.job == nil:
		g.job = jobtest.Create(g.t, path, ranks, opts)
	case g.oneIn("rewind", 2):
		keep = g.upTo("keep", g.steps)
		g.job = jobtest.Rewind(g.t, path, ranks, keep, opts)
	default:
		g.job = jobtest.Append(g.t, path, ranks, opts)
	}
	for _, w := range g.job.Writers {
		equal(g.t, "the writer's steps", w.Steps(), keep)
		for _, v := range g.variables {
			if v.fill != nil {
				must(g.t, v.setFill(w, v.label, v.fill))
			}
		}
	}
	// A rewind takes effect with the first step, or else with the close.
	for range g.pick("steps", 2, 1, 4, 0) {
		g.rewind(keep)
		g.step()
		keep = g.steps
	}
	g.setAttributes()
	g.check(g.t, path, false)
	if g.oneIn("crash", 4) {
		dir, err := os.MkdirTemp(filepath.Dir(path), "crashed")
		must(g.t, err)
		path = g.job.CopyUnfinished(dir)
		g.job.Close()
		clear(g.pending)
		return path
	}
	g.job.Close()
	g.rewind(keep)
	g.commitAttributes()
	g.check(g.t, path, true)
	return path
}

func (g *generator) setAttributes() {
	for range g.upTo("attributes", 2) {
		name := rapid.SampledFrom([]string{"title", "v0/units", "a/b/c", "v0"}).Draw(g.t, "attribute")
		value := rapid.OneOf(
			rapid.Int16().AsAny(), rapid.Float64().AsAny(), text.AsAny(), rapid.Just[any](complex64(1-2i)),
			rapid.SliceOfN(rapid.Uint32(), 2, 5).AsAny(), rapid.SliceOfN(text, 1, 3).AsAny(),
		).Draw(g.t, "value")
		if _, set := g.pending[name]; !set {
			for _, w := range g.job.Writers[g.upTo("from rank", len(g.job.Writers)-1):] {
				must(g.t, w.SetAttribute(name, value))
			}
			g.pending[name] = value
		}
	}
}

var text = rapid.Map(rapid.String(), func(s string) string { return strings.ReplaceAll(s, "\x00", "") })

func (g *generator) commitAttributes() {
	maps.Copy(g.attributes, g.pending)
	clear(g.pending)
	g.rewound = append(g.rewound[:g.steps], maps.Clone(g.attributes))
}

func (g *generator) step() {
	g.setAttributes()
	g.plan = make([][]action, len(g.job.Writers))
	for _, v := range rapid.Permutation(g.variables).Draw(g.t, "order") {
		if !g.oneIn("skip", 5) {
			v.steps[g.steps] = g.instance(v)
		}
	}
	g.job.Step(func(s *worker.Step, rank int) (err error) {
		for _, do := range g.plan[rank] {
			err = errors.Join(err, do(s))
		}
		return err
	})
	g.steps++
	g.commitAttributes()
}
