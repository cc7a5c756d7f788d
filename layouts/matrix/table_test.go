//go:build cgo

package matrix

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/worker"
)

func seeded(n int) []Triple[float64] {
	rng, triples := rand.New(rand.NewPCG(5, 6)), make([]Triple[float64], n)
	label := func() string {
		i := rng.IntN(1 + rng.IntN(120))
		return fmt.Sprint(i, strings.Repeat("é", i%7))
	}
	for i := range triples {
		triples[i] = Triple[float64]{label(), label(), float64(rng.IntN(7) - 3)}
	}
	return triples
}

// simulated puts one batch in each step of an output, and opens its tables.
func simulated(t *testing.T, set *table.Set, batches ...[]table.Values) *table.Set {
	path := filepath.Join(t.TempDir(), "run.bp")
	w, err := worker.Create(t.Context(), path, worker.Options{})
	must(t, err)
	must(t, table.Describe(w, set))
	for _, batch := range batches {
		step := w.BeginStep()
		must(t, table.Put(step, set.Tables[0], batch...), step.Close(t.Context()))
	}
	must(t, w.Close(t.Context()))
	rows, err := table.Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { must(t, rows.Close()) })
	return rows
}

func TestASimulationsTableEqualsAMapWithAnyWorkers(t *testing.T) {
	triples := seeded(4000)
	var batches [][]table.Values
	for batch := range slices.Chunk(triples, 250) {
		var rows, cols []string
		var values []int32
		for _, e := range batch {
			rows, cols, values = append(rows, e.Row), append(cols, e.Col), append(values, int32(e.Value))
		}
		batches = append(batches, []table.Values{table.Texts(rows), table.Texts(cols), table.Numbers(values)})
	}
	for order, rule := range map[string]string{"input": "last", "label": "first", "degree": "sum"} {
		s := Settings{DType: "int32", Order: order, Duplicates: rule, BlockShapes: [][2]int{{50, 50}, {25, 25}}, SplitAbove: 200}
		set, err := s.Describe()
		must(t, err)
		set, want := simulated(t, set, batches...), newModel(triples, s)
		for _, workers := range []int{-1, 1, 3, 8} {
			path, opts := filepath.Join(t.TempDir(), "m.h5"), quick
			opts.Workers = workers
			must(t, Write(t.Context(), set, path, opts))
			m := opened[float64](t, path)
			must(t, m.Validate(t.Context()))
			same(t, fmt.Sprint(order, workers), []any{m.Settings().DType, labelsOf(m.Rows()), labelsOf(m.Cols()), triplesOf(t, m)},
				[]any{"int32", want.labels[0], want.labels[1], want.triples(want.labels[0], want.labels[1])})
		}
	}
}

func TestCategoriesAndIntegersAreLabels(t *testing.T) {
	for labelType, c := range map[bpindex.Type]struct {
		values table.Values
		want   [2]string
	}{
		bpindex.Int16:  {table.Numbers([]int16{-7, 300}), [2]string{"-7", "300"}},
		bpindex.Uint64: {table.Numbers([]uint64{math.MaxUint64, 0}), [2]string{"18446744073709551615", "0"}},
	} {
		set := simulated(t, &table.Set{Tables: []*table.Table{{Name: "hits", Columns: []table.Column{
			{Name: "particle", Kind: table.Category}, {Name: "cell", Kind: table.Number, Type: labelType}, {Name: "n", Kind: table.Number, Type: bpindex.Int64},
		}}}},
			[]table.Values{table.Categories([]string{"photon", "muon"}), c.values, table.Numbers([]int64{1 << 60, 2})},
			[]table.Values{table.Categories([]string{"photon", "electron"}), c.values, table.Numbers([]int64{1, 3})})
		path := filepath.Join(t.TempDir(), "m.h5")
		must(t, Write(t.Context(), set, path, quick))
		same(t, labelType.String(), triplesOf(t, opened[int64](t, path)),
			[]Triple[int64]{{"electron", c.want[1], 3}, {"muon", c.want[1], 2}, {"photon", c.want[0], 1<<60 + 1}})
	}
}

func TestReadersShareAMatrix(t *testing.T) {
	triples := seeded(3000)
	for _, s := range []Settings{{Order: "label"}, {Order: "degree", Gzip: 1, Directions: "rows"}} {
		s.Duplicates, s.BlockShapes, s.SplitAbove = "sum", [][2]int{{60, 60}, {20, 20}}, 300
		path := filepath.Join(t.TempDir(), "m.h5")
		must(t, Build(t.Context(), slices.Values(triples), path, s, quick))
		m, want := opened[float64](t, path), newModel(triples, s)
		var readers sync.WaitGroup
		for range 6 {
			m, want = m.T(), want.transposed()
			view, model := m, want
			readers.Go(func() {
				for _, row := range model.labels[0] {
					pairs, err := view.Row(row)
					var got []Triple[float64]
					for _, p := range pairs {
						got = append(got, Triple[float64]{row, p.Label, p.Value})
					}
					if err != nil || !slices.Equal(got, model.triples([]string{row}, model.labels[1])) {
						t.Errorf("row %s is %v, %v", row, got, err)
					}
				}
				if err := view.Validate(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		readers.Wait()
	}
}

func TestAFullDiskOrAnInterruptionLeavesNothing(t *testing.T) {
	triples := seeded(1000)
	// build spills nearly all, and calls fail at one write.
	build := func(at int64, fail func(context.CancelFunc) error) (writes int64, files []os.DirEntry, err error) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var n atomic.Int64
		dir, opts := t.TempDir(), quick
		opts.Workers = 3
		opts.FS = faultfs.OnChange(func(op faultfs.Op) error {
			if op.Verb == "write" && n.Add(1) == at {
				return fail(cancel)
			}
			return nil
		})
		b, err := newBuilder(ctx, dir+"/m.h5", Settings{Order: "degree", BlockShapes: [][2]int{{60, 60}, {30, 30}}, SplitAbove: 100}, opts)
		must(t, err)
		b.budgetMemory(ctx, dir+"/m.h5", 1000)
		err = buildFrom(ctx, b, slices.Values(triples), dir+"/m.h5")
		files, _ = os.ReadDir(dir)
		return n.Load(), files, err
	}
	writes, _, err := build(0, nil)
	must(t, err)
	for at := int64(1); at < writes*3/4; at += 1 + writes/16 {
		for want, fail := range map[error]func(context.CancelFunc) error{
			syscall.ENOSPC:   func(context.CancelFunc) error { return syscall.ENOSPC },
			context.Canceled: func(cancel context.CancelFunc) error { cancel(); return nil },
		} {
			// The workers' timing decides how many writes there are.
			if n, files, err := build(at, fail); n >= at && (!errors.Is(err, want) || len(files) > 0) {
				t.Errorf("%v at write %d of %d gave %v, and left %v", want, at, writes, err, files)
			}
		}
	}
}
