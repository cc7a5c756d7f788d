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
)

// A blockList is a variable's blocks in one step, without the empty ones.
type blockList struct {
	blocks []bpindex.Block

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
}

type listKey struct {
	variable *bpindex.Summary
	step     int
}

func (l *blockLists) get(index bpindex.Source, variable *bpindex.Summary, step int) (*blockList, error) {
	key := listKey{variable, step}
	l.mu.Lock()
	list := l.lists[key]
	l.mu.Unlock()
	if list != nil {
		return list, nil
	}
	blocks, err := index.Blocks(variable, step)
	if slices.ContainsFunc(blocks, isEmpty) {
		blocks = slices.DeleteFunc(slices.Clone(blocks), isEmpty) // the index may keep its list
	}
	list = &blockList{blocks: blocks}
	if err == nil && len(blocks) >= worthKeeping {
		l.keep(key, list)
	}
	return list, err
}

func isEmpty(b bpindex.Block) bool { return b.Box.Empty() }

func (l *blockLists) keep(key listKey, list *blockList) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lists == nil {
		l.lists = map[listKey]*blockList{}
	}
	if l.lists[key] != nil {
		return // another goroutine was quicker
	}
	l.lists[key], l.queue, l.blocks = list, append(l.queue, key), l.blocks+len(list.blocks)
	// The two newest lists always stay, because concurrent readers may be one step apart.
	for l.blocks > keptBlocks && (len(l.queue) > keptLists || len(l.queue) > 2 && l.queue[0].step != key.step) {
		l.blocks -= len(l.lists[l.queue[0]].blocks)
		delete(l.lists, l.queue[0])
		l.queue = l.queue[1:]
	}
}
