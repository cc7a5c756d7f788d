package adios

import (
	"cmp"
	"slices"
	"sort"

	"github.com/sheaf/sheaf/bpindex"
)

// A group is an entry of the PG index.
type group struct {
	bpindex.ProcessGroup
	time uint32
}

// ProcessGroups visits the process groups by step, until visit returns an error.
func (f *File) ProcessGroups(visit func(bpindex.ProcessGroup) error) (err error) {
	for i := 0; i < len(f.groups) && f.groups[i].Step < f.Steps() && err == nil; i++ {
		err = visit(f.groups[i].ProcessGroup)
	}
	return err
}

// A dialect is what the PG index says about the entries of one ADIOS group.
type dialect struct {
	name        string
	columnMajor bool
	timeAxis    bool // it was declared with the name of a time dimension
}

// readGroups reads
//
//	u64 count | u64 | for each: u16 length | str group | u8 'y' if column-major
//	                            u32 rank | str time name | u32 time index | u64 offset
func (s *scan) readGroups(at, end int64) {
	d := s.d
	d.seek(at, end)
	count := d.number(8)
	d.skip(8)
	for d.has(count, 23); count > 0 && d.err == nil; count-- {
		d.skip(2)
		name := d.str()
		if s.latest.name != string(name) {
			s.latest.name = string(name)
		}
		g := group{ProcessGroup: bpindex.ProcessGroup{Group: s.latest.name, File: -1, ColumnMajor: d.number(1) == 'y', Rank: int(d.number(4))}}
		s.latest.columnMajor, s.latest.timeAxis = g.ColumnMajor, len(d.str()) > 0 && s.adios1
		g.time, g.Offset = uint32(d.number(4)), d.offset()
		s.groups, s.dialects[g.Group] = append(s.groups, g), s.latest
	}
}

// numberSteps makes a step of each time index. The PG index may be in any order.
func (s *scan) numberSteps() {
	slices.SortStableFunc(s.groups, func(a, b group) int { return cmp.Compare(a.time, b.time) })
	for i := range s.groups {
		g := &s.groups[i]
		if i == 0 || g.time != s.groups[i-1].time {
			s.times = append(s.times, g.time)
		}
		g.Step = len(s.times) - 1
	}
	s.StepCount = len(s.times)
}

// stepOfSet finds a block's step by its time index. Early files have none. They have no
// subfiles either, so the block's offset shows which process group it is in.
func (s *scan) stepOfSet(block *set) int {
	if block.time != 0 || s.subfiles {
		step, ok := slices.BinarySearch(s.times, block.time)
		if !ok {
			s.d.fail("a block has the time index %d, which no process group has", block.time)
		}
		return step
	}
	if s.byOffset == nil {
		s.byOffset = slices.SortedFunc(slices.Values(s.groups), inFileOrder)
	}
	g := holder(s.byOffset, -1, block.entry)
	if g == nil {
		s.d.fail("a block lies before the first process group")
		return 0
	}
	return g.Step
}

func inFileOrder(a, b group) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Offset, b.Offset))
}

// holder returns the process group that contains an offset of a file. groups must be in file order.
func holder(groups []group, file int, offset int64) *group {
	after := sort.Search(len(groups), func(i int) bool {
		return groups[i].File > file || groups[i].File == file && groups[i].Offset > offset
	})
	if after == 0 || groups[after-1].File != file {
		return nil
	}
	return &groups[after-1]
}

// groupsOf returns the process groups of a step.
func (f *File) groupsOf(step int) []group {
	from := func(step int) int {
		return sort.Search(len(f.groups), func(i int) bool { return f.groups[i].Step >= step })
	}
	return f.groups[from(step):from(step+1)]
}

// A entryRange is the offsets of the first and last entry of one step in one subfile.
type entryRange struct {
	stepFile
	first, last int64
}

type stepFile struct {
	step int
	file uint32
}

func (s *scan) noteEntry(step int, block *set) {
	k := stepFile{step, block.file}
	r, ok := s.entryRanges[k]
	if !ok || block.entry < r.first || block.entry > r.last {
		r.last = max(r.last, block.entry)
		if !ok || block.entry < r.first {
			r.stepFile, r.first = k, block.entry
		}
		s.entryRanges[k] = r
	}
}

// placeGroups leaves the process groups of each step in file order.
func (s *scan) placeGroups() {
	byStep := map[int][]entryRange{}
	for _, r := range s.entryRanges {
		byStep[r.step] = append(byStep[r.step], r)
	}
	for step := range s.StepCount {
		groups := s.groupsOf(step)
		// After the first step, ADIOS2 lists wrong offsets for ranks that share a subfile.
		trusted := s.adios1 || step == 0 || len(groups) == len(byStep[step])
		if s.subfiles && (!trusted || !assignFiles(groups, byStep[step])) {
			for i := range groups {
				groups[i].File = -1
			}
			continue
		}
		slices.SortStableFunc(groups, inFileOrder)
	}
}

// assignFiles finds each process group's subfile, which the PG index does not give.
// Writers assign ranks to subfiles in order, so going back from the last, a subfile has the
// groups down to the one that begins before its first entry. It reports whether
// that accounts for them all.
func assignFiles(groups []group, files []entryRange) bool {
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.Rank, b.Rank) })
	slices.SortFunc(files, func(a, b entryRange) int { return cmp.Compare(b.file, a.file) })
	left := len(groups)
	for _, r := range files {
		for before := r.last; ; {
			left--
			if left < 0 || groups[left].Offset >= before {
				return false
			}
			groups[left].File, before = int(r.file), groups[left].Offset
			if before < r.first {
				break
			}
		}
	}
	return left == 0
}
