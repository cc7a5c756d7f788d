package table_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/worker"
)

var must = rig.Must

func everyKind() *table.Table {
	return &table.Table{Name: "a/../b", Meta: map[string]string{"k": "v"}, Columns: []table.Column{
		{Name: "n", Kind: table.Number, Type: bpindex.Int16}, {Name: "..", Kind: table.Bool}, {Name: "t", Kind: table.Time},
		{Name: "km/h", Kind: table.Duration}, {Name: "%parts", Kind: table.Text},
		{Name: "c", Kind: table.Category, Type: bpindex.Int64}, {Name: "l", Kind: table.List, Type: bpindex.Float32},
	}}
}

func label(row int) string { return []string{"10", "", "9", fmt.Sprint(row % 40)}[row%4] }

func rowsOf(first, n int) []table.Values {
	var (
		numbers       []int16
		flags         []bool
		times         []time.Time
		durations     []time.Duration
		texts, labels []string
		lists         [][]float32
	)
	for row := first; row < first+n; row++ {
		numbers, flags = append(numbers, int16(row)), append(flags, row%3 == 0)
		times, durations = append(times, time.Unix(int64(row), 1)), append(durations, time.Duration(-row))
		texts, labels = append(texts, strings.Repeat("é", row%4)), append(labels, label(row))
		lists = append(lists, slices.Repeat([]float32{float32(row)}, 1+row%5))
	}
	return []table.Values{
		table.Numbers(numbers), table.Bools(flags), table.Times(times), table.Durations(durations),
		table.Texts(texts), table.Categories(labels), table.Lists(lists),
	}
}

// checkRows is a layout that finds every row of rowsOf, in order.
func checkRows(want int) table.Layout {
	return func(ctx context.Context, set *table.Set, target string, opts table.Options) error {
		t, next := set.Table("a/../b"), 0
		err := table.Scan(ctx, t, opts, nil, func(_ *struct{}, b *table.Batch) error {
			for i, v := range rowsOf(next, b.Rows) {
				if got := b.Columns[i]; i != 5 && (!slices.Equal(got.Data, v.Data) || !slices.Equal(got.Ends, v.Ends)) || b.First != next {
					return fmt.Errorf("column %d differs from row %d on", i, next)
				}
			}
			for _, code := range mem.View[int32](b.Columns[5].Data) {
				if code < 0 && label(next) != "" || code >= 0 && t.Columns[5].Levels[code] != label(next) {
					return fmt.Errorf("row %d has the code %d", next, code)
				}
				next++
			}
			return nil
		})
		levels, list := strings.Join(t.Columns[5].Levels, " "), t.Columns[6]
		if err == nil && (next != want || levels != "3 7 9 10 11 15 19 23 27 31 35 39" || t.Meta["k"] != "v" ||
			list.Shortest != 1 || list.Longest != 5 || list.Total != int64(3*want)) {
			err = fmt.Errorf("%d rows, with levels %s and lists %v", next, levels, list)
		}
		return errors.Join(err, os.WriteFile(target, nil, 0o666))
	}
}

var parts = []int{7, 0, 100, 1, 52, 30, 10}

// source fails in its first pass at the given parts.
func source(failing ...int) table.Source {
	first := func(part int) int { return (&table.Table{Parts: parts[:part]}).Rows() }
	return func(ctx context.Context, crew *table.Crew) (*table.Set, error) {
		type sum struct{ Labels map[string]bool }
		merge := func(into, from *sum) {
			if into.Labels == nil {
				into.Labels = map[string]bool{}
			}
			for label := range from.Labels {
				into.Labels[label] = true
			}
		}
		found, err := table.Fold(ctx, crew, len(parts), func(s *sum, part int) error {
			if slices.Contains(failing, part) {
				return fmt.Errorf("part %d is bad", part)
			}
			for _, level := range rowsOf(first(part), parts[part])[5].Levels {
				merge(s, &sum{map[string]bool{level: true}})
			}
			return nil
		}, merge)
		t := everyKind()
		t.Columns[5].AddLevels(found.Labels)
		t.Columns[6].Shortest, t.Columns[6].Longest, t.Columns[6].Total = 1, 5, 600
		t.Parts, t.Read = parts, func(_ context.Context, part int, into []table.Values) error {
			copy(into, rowsOf(first(part), parts[part]))
			return nil
		}
		return &table.Set{Tables: []*table.Table{t}}, err
	}
}

func convert(t *testing.T, ranks int, source table.Source, target string) []error {
	return convertOn(t, storage.OS, ranks, source, target)
}

func convertOn(t *testing.T, fsys storage.FS, ranks int, source table.Source, target string) []error {
	errs, id := make([]error, ranks), rand.Text()
	var wg sync.WaitGroup
	for rank := range ranks {
		wg.Go(func() {
			opts := table.Options{FS: fsys, Workers: 1 + rank, NoSync: true, Job: &worker.Job{Rank: rank, Size: ranks, ID: id}}
			errs[rank] = table.Convert(t.Context(), source, checkRows(200), target, opts)
		})
	}
	wg.Wait()
	return errs
}

func wantFiles(t *testing.T, dir string, want int) {
	t.Helper()
	if entries, _ := os.ReadDir(dir); len(entries) != want {
		t.Errorf("the folder has %v", entries)
	}
}

func TestEveryRouteGivesTheSameRows(t *testing.T) {
	for _, ranks := range []int{1, 3, 8} {
		dir := t.TempDir()
		must(t, convert(t, ranks, source(), filepath.Join(dir, "direct.h5"))...)
		must(t, convert(t, ranks, source(), filepath.Join(dir, "rows.bp"))...)
		set, err := table.Open(t.Context(), filepath.Join(dir, "rows.bp"))
		must(t, err)
		must(t, checkRows(200)(t.Context(), set, filepath.Join(dir, "later.h5"), table.Options{Workers: 4}), set.Close())
		wantFiles(t, dir, 3)
		for _, err := range convert(t, ranks, source(), filepath.Join(dir, "rows.bp")) {
			if !errors.Is(err, fs.ErrExist) {
				t.Errorf("a target that exists gave %v", err)
			}
		}
	}
}

func TestAllRanksHearOfTheFirstBadPart(t *testing.T) {
	for _, ranks := range []int{1, 3} {
		dir := t.TempDir()
		for _, err := range convert(t, ranks, source(2, 3, 4), filepath.Join(dir, "out.h5")) {
			if err == nil || !strings.HasSuffix(err.Error(), "part 2 is bad") {
				t.Errorf("got %v", err)
			}
		}
		wantFiles(t, dir, 0)
	}
}

func TestASimulationsRowsAreMergedAndCutIntoParts(t *testing.T) {
	dir := t.TempDir()
	job, rows := jobtest.Create(t, filepath.Join(dir, "out.bp"), 3, worker.Options{}), everyKind()
	must(t, table.Describe(job.Writers[1], &table.Set{Tables: []*table.Table{rows}}))
	for _, cuts := range [][]int{{0, 5, 5, 70_000}, {70_000, 70_000, 70_000, 70_000}, {70_000, 70_003, 70_010, 70_010}} {
		job.Step(func(s *worker.Step, rank int) error {
			return table.Put(s, rows, rowsOf(cuts[rank], cuts[rank+1]-cuts[rank])...)
		})
	}
	set, err := table.Open(t.Context(), job.Path) // while it is still being written
	must(t, err)
	must(t, checkRows(70_010)(t.Context(), set, filepath.Join(dir, "out.h5"), table.Options{}), set.Close())
	if got := set.Tables[0].Parts; !slices.Equal(got, []int{5, 65536, 4459, 3, 7}) {
		t.Errorf("the parts are %v", got)
	}
}

func TestBadRowsAreNamed(t *testing.T) {
	step := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 1, worker.Options{}).Writers[0].BeginStep()
	for want, spoil := range map[string]func(v []table.Values){
		"column t: it has 1 rows, and n has 3":     func(v []table.Values) { v[2] = table.Times([]time.Time{{}}) },
		"column %parts: a text is not UTF-8":       func(v []table.Values) { v[4] = table.Texts([]string{"\xc3", "\xa9", ""}) },
		"column c: there are 0 levels":             func(v []table.Values) { v[5].Levels = nil },
		"column l: row 0 does not hold whole":      func(v []table.Values) { v[6] = table.Lists([][]int16{{1}, {2}, {}}) },
		"column n: a number column was given text": func(v []table.Values) { v[0] = table.Texts([]string{"aa", "bb", "cc"}) },
	} {
		values := rowsOf(0, 3)
		spoil(values)
		if !strings.Contains(fmt.Sprint(table.Put(step, everyKind(), values...)), want) {
			t.Errorf("got %v, want %q", table.Put(step, everyKind(), values...), want)
		}
	}
}
