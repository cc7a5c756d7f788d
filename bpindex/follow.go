package bpindex

import (
	"os"
	"slices"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// Refresh extends an unfinished index by the steps that have been marked since, at
// a cost of those alone. It reports false if the output must be opened again
// instead: it has a new leader or job, has been rewound or finished, or is damaged. No other
// method may run meanwhile.
func (x *Index) Refresh() bool {
	if x.finished || x.newest.segment == nil {
		return false
	}
	generations, _ := paths.Generations(x.fsys, x.path)
	if at, _, _ := newestSegment(x.fsys, generations); at != x.newest.position(lastMark) {
		return false
	}
	// Only a new open is sure to show what another host has written.
	file, err := x.fsys.OpenToRead(x.newest.name)
	if err != nil {
		return false
	}
	now, err := file.Stat()
	if err != nil || !os.SameFile(now, x.newest.info) || now.Size() < x.newest.size {
		_ = file.Close() // it was only read
		return false
	}
	old := slices.IndexFunc(x.files, func(f *storage.File) bool { return f == x.newest.file })
	_ = x.files[old].Close() // it was only read
	x.files[old], x.newest.file = file, file
	if x.rewinding {
		return now.Size() == x.newest.size // a new record would take steps away
	}
	x.newest.size = now.Size()
	return x.replayRecords(x.newest, x.end.End) == nil
}

// Origin returns the job that wrote a step. Two indexes that
// agree on it have the same steps up to that one.
func (x *Index) Origin(step int) Identity {
	if step < 0 || len(x.catalog.generations) == 0 {
		return Identity{Output: x.id.Output}
	}
	run := x.catalog.generation(step)
	return Identity{Output: x.id.Output, Generation: run.generation, Salt: run.salt}
}

// Limit is Rewind for a reader, and so also takes a file that ADIOS wrote. The ranges
// of that one's variables go on covering all its steps.
func (x *Index) Limit(steps int) error {
	if x.foreign == nil || steps < 0 || steps > x.Steps() {
		return x.Rewind(steps)
	}
	first := x.catalog.prefix(steps)
	for _, s := range first.variables {
		s.id = x.catalog.byName[s.Name].id
	}
	x.catalog = first
	return nil
}
