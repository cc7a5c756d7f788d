package audata

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/layouts/table"
)

const (
	// A table of up to so many blocks is scanned in a few milliseconds, so nothing is assumed.
	scanBlocks = 32
	// So many blocks, evenly spread, are looked at for disorder before a bisection.
	samples = 5
)

// A window finds the rows of a table that lie in a time.
type window struct {
	*storedTable
	// The places of the columns. They differ for a time range.
	start, end int
	// In nanoseconds, like the times that are returned, so that the two always agree.
	from, to int64
	size     int // of a block

	// The result: the blocks that have any of the rows, and how many.
	blocks []block
	hits   []int
}

func (s *storedTable) newWindow(q Query) (*window, error) {
	w := &window{storedTable: s, from: table.Missing + 1, to: math.MaxInt64, size: s.blockRows()}
	start, end, isRange := timeRange(s.meta, q.By)
	if first := slices.IndexFunc(s.fields, func(f field) bool { return f.kind == kindTime }); first < 0 {
		return nil, errors.New("it has no time column, so a window cannot be taken")
	} else if !isRange {
		start = cmp.Or(q.By, s.fields[first].Name)
		end = start
	}
	var err error
	if w.start, err = s.timePlace(start); err != nil {
		return nil, err
	}
	if w.end, err = s.timePlace(end); err != nil {
		return nil, err
	}
	for _, end := range []Moment{q.From, q.To} {
		// An end that does not move with the origin is a date, which needs the true origin.
		if s.noOrigin != nil && end != nil && end(unixEpoch).Equal(end(unixEpoch.Add(time.Hour))) {
			return nil, s.noOrigin
		}
	}
	if q.From != nil {
		w.from = clamp(q.From(s.origin))
	}
	if q.To != nil {
		w.to = clamp(q.To(s.origin))
	}
	if w.to < w.from {
		return nil, errors.New("the window ends before it begins")
	}
	return w, nil
}

// timePlace is place for a column that must hold times.
func (s *storedTable) timePlace(name string) (int, error) {
	i, err := s.place(name)
	if err == nil && s.fields[i].kind != kindTime {
		err = fmt.Errorf("column %s is of the type %s, not a time", name, s.fields[i].kind)
	}
	return i, err
}

func clamp(t time.Time) int64 {
	switch {
	case t.Unix() > maxSeconds:
		return math.MaxInt64
	case t.Unix() < -maxSeconds:
		return table.Missing + 1
	}
	return t.UnixNano()
}

func (w *window) at(seconds float64) int64 {
	ns, _ := instant(w.origin, seconds)
	return ns
}

func (w *window) block(i int) block { return block{i * w.size, min(w.size, w.Rows()-i*w.size)} }

// holds says which rows of a block are in the window.
func (w *window) holds(b block) ([]bool, error) {
	keep := make([]bool, b.count)
	err := w.scan(b, new(blockTimes), func(row int) { keep[row] = true })
	return keep, err
}

// blockTimes are the seconds of a block's rows. Their memory serves one block after another.
type blockTimes struct{ starts, ends []float64 }

// scan calls hit for each row of a block that is in the window. A range with one end missing is an instant.
func (w *window) scan(b block, times *blockTimes, hit func(row int)) error {
	starts, err := w.seconds(b.first, b.count, w.start, times.starts)
	ends := starts
	if err == nil && w.end != w.start {
		ends, err = w.seconds(b.first, b.count, w.end, times.ends)
	}
	if err != nil {
		return err
	}
	times.starts, times.ends = starts, ends
	// Most rows of a scan are far from the window, which their seconds show without being converted.
	early, late := secondsSince(w.origin, w.from)-1, secondsSince(w.origin, w.to)+1
	if w.from <= table.Missing+1 {
		early = math.Inf(-1)
	}
	if w.to == math.MaxInt64 {
		late = math.Inf(1)
	}
	for i := range starts {
		if starts[i] < early && ends[i] < early || starts[i] > late && ends[i] > late {
			continue
		}
		row := noSpan
		row.add(starts[i])
		row.add(ends[i])
		if w.overlaps(row) {
			hit(i)
		}
	}
	return nil
}

func (w *window) overlaps(s span) bool {
	return s.least <= s.most && w.from < w.to && w.at(s.most) >= w.from && w.at(s.least) < w.to
}

func (w *window) find(ctx context.Context, q Query) error {
	possible := func(block) bool { return true }
	n := chunksOf(w.Rows(), w.size)
	if !q.Scan {
		bounds, err := w.readBounds()
		if err != nil {
			return err
		}
		starts, ends := bounds[w.fields[w.start].Name], bounds[w.fields[w.end].Name]
		if starts != nil && ends != nil {
			possible = func(b block) bool {
				for c := b.first / w.Chunk; c <= (b.first+b.count-1)/w.Chunk; c++ {
					if w.overlaps(span{min(starts[c].least, ends[c].least), max(starts[c].most, ends[c].most)}) {
						return true
					}
				}
				return false
			}
		} else if q.Sorted && n > scanBlocks && w.start == w.end {
			if sorted, err := w.bisect(ctx, n); sorted || err != nil {
				return err
			}
		}
	}
	var blocks []block
	for i := range n {
		if b := w.block(i); possible(b) {
			blocks = append(blocks, b)
		}
	}
	found, times := make([]probe, len(blocks)), make([]blockTimes, parallel.Default())
	err := parallel.Ordered(ctx, len(blocks), len(times), func(worker, i int) error {
		return w.scan(blocks[i], &times[worker], found[i].add)
	}, nil)
	for i, b := range blocks {
		w.note(b, found[i])
	}
	return err
}

// note records the range of a block's rows that are in the window, so that the text of other rows is never
// fetched.
func (w *window) note(b block, p probe) {
	if p.hits > 0 {
		w.blocks, w.hits = append(w.blocks, block{b.first + p.start, p.end - p.start}), append(w.hits, p.hits)
	}
}

// A probe is what was seen of a block.
type probe struct {
	// The number of its rows that are in the window, and the range that holds them.
	hits, start, end int
	first, last      int64 // its times, if they are in order
}

// add counts a row that is in the window, and later than those before it.
func (p *probe) add(row int) {
	if p.hits == 0 {
		p.start = row
	}
	p.hits++
	p.end = row + 1
}

// bisect finds the rows by binary search, and reports whether all the times that it read were in order.
func (w *window) bisect(ctx context.Context, n int) (sorted bool, err error) {
	seen, sorted := map[int]probe{}, true
	look := func(i int) probe {
		p, known := seen[i]
		if known || !sorted || err != nil {
			return p
		}
		var seconds []float64
		b := w.block(i)
		if seconds, err = w.seconds(b.first, b.count, w.start, nil); err != nil {
			return p
		}
		// NaN sorts first.
		sorted, err = slices.IsSorted(seconds) && !math.IsNaN(seconds[0]), context.Cause(ctx)
		before := func(ns int64) int { return sort.Search(b.count, func(k int) bool { return w.at(seconds[k]) >= ns }) }
		start, end := before(w.from), before(w.to)
		seen[i] = probe{end - start, start, end, w.at(seconds[0]), w.at(seconds[b.count-1])}
		return seen[i]
	}
	for k := range samples {
		look(k * (n - 1) / (samples - 1))
	}
	first := sort.Search(n, func(i int) bool { return look(i).last >= w.from })
	for i := first; i < n && sorted && err == nil; i++ {
		if look(i).first >= w.to {
			break
		}
	}
	order := slices.Sorted(maps.Keys(seen))
	for k := 1; k < len(order); k++ {
		sorted = sorted && seen[order[k-1]].last <= seen[order[k]].first
	}
	name := w.fields[w.start].Name
	if err != nil {
		return false, err
	} else if !sorted {
		w.file.remarkf("%s: column %s has times that are missing or out of order, so all were scanned", w.path, name)
		return false, nil
	}
	for _, i := range order {
		w.note(w.block(i), seen[i])
	}
	return true, nil
}
