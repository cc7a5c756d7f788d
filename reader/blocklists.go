package reader

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	"github.com/sheaf/sheaf/bpindex"
)

const (
	// worthKeeping is the shortest list that costs more to decode than a small read.
	worthKeeping = 16
	// keptBlocks bounds all lists together, at some 30 MiB.
	keptBlocks = 1 << 17
	// keptLists lists of one step may exceed that bound, since variables are often read in turns.
	keptLists = 16
	// recentLists is how many short lists are remembered, for a caller that goes through the blocks of one.
	recentLists = 8
)

// A blockList is a variable's blocks in one step.
type blockList struct {
	blocks []bpindex.Block // without the empty ones
	all    []bpindex.Block

	sorting sync.Once
	order   []int // of the blocks, by their start on the first axis
	reach   []int // for each position in order, the furthest end on that axis of the blocks up to it
}

// near returns, in order, the numbers of the blocks that may lie between two positions
// on the first axis. A small read then need not test every block of a long list.
func (l *blockList) near(from, to int) []int {
	l.sorting.Do(func() {
		l.order, l.reach = make([]int, len(l.blocks)), make([]int, len(l.blocks))
		for i := range l.order {
			l.order[i] = i
		}
		slices.SortFunc(l.order, func(a, b int) int { return cmp.Compare(l.blocks[a].Box.Start[0], l.blocks[b].Box.Start[0]) })
		furthest := 0
		for i, n := range l.order {
			furthest = max(furthest, l.blocks[n].Box.Start[0]+l.blocks[n].Box.Count[0])
			l.reach[i] = furthest
		}
	})
	end := sort.Search(len(l.order), func(i int) bool { return l.blocks[l.order[i]].Box.Start[0] >= to })
	found := slices.Clone(l.order[sort.SearchInts(l.reach[:end], from+1):end])
	slices.Sort(found)
	return found
}

// blockLists keeps the lists that were last decoded, since a step of many blocks is
// often read a box at a time.
type blockLists struct {
	mu     sync.Mutex
	lists  map[listKey]*blockList
	queue  []listKey // oldest first
	blocks int
	// recent has the lists that were last asked for, however short, and those that are still being
	// decoded. Goroutines that want the same list then wait for one of them to decode it.
	recent []*decoding
}

// A decoding is one call for a list, whose result is shared.
type decoding struct {
	key  listKey
	once sync.Once
	done bool // under the lock of the lists
	list *blockList
	err  error
}

type listKey struct {
	variable *bpindex.Summary
	step     int
}

func (l *blockLists) get(index bpindex.Source, variable *bpindex.Summary, step int) (*blockList, error) {
	key := listKey{variable, step}
	l.mu.Lock()
	if list := l.lists[key]; list != nil {
		l.mu.Unlock()
		return list, nil
	}
	d := l.decodingOf(key)
	l.mu.Unlock()
	d.once.Do(func() {
		var all []bpindex.Block
		all, d.err = index.Blocks(variable, step)
		d.list = &blockList{blocks: all, all: all}
		if slices.ContainsFunc(all, isEmpty) {
			d.list.blocks = slices.DeleteFunc(slices.Clone(all), isEmpty)
		}
		l.finish(d)
	})
	return d.list, d.err
}

// decodingOf returns the decoding of a list, which is new unless it is among the recent ones. It needs the lock.
func (l *blockLists) decodingOf(key listKey) *decoding {
	for _, d := range l.recent {
		if d.key == key {
			return d
		}
	}
	if len(l.recent) >= recentLists {
		l.recent = slices.DeleteFunc(l.recent, func(d *decoding) bool { return d.done })
	}
	d := &decoding{key: key}
	l.recent = append(l.recent, d)
	return d
}

func isEmpty(b bpindex.Block) bool { return b.Box.Empty() }

// finish leaves a short list among the recent ones, and keeps a long one. A failure is forgotten, so that the next read tries again.
func (l *blockLists) finish(d *decoding) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d.done = true
	if d.err == nil && len(d.list.all) < worthKeeping {
		return
	}
	l.recent = slices.DeleteFunc(l.recent, func(other *decoding) bool { return other == d })
	if d.err == nil {
		l.keep(d.key, d.list)
	}
}

// keep needs the lock.
func (l *blockLists) keep(key listKey, list *blockList) {
	if l.lists == nil {
		l.lists = map[listKey]*blockList{}
	}
	l.lists[key], l.queue, l.blocks = list, append(l.queue, key), l.blocks+len(list.all)
	// The two newest lists always stay, because concurrent readers may be one step apart.
	for l.blocks > keptBlocks && (len(l.queue) > keptLists || len(l.queue) > 2 && l.queue[0].step != key.step) {
		l.blocks -= len(l.lists[l.queue[0]].all)
		delete(l.lists, l.queue[0])
		l.queue = l.queue[1:]
	}
}
