package adios

import (
	"cmp"
	"path"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/spelling"
)

// A scan is the one pass over an index that opens a file.
type scan struct {
	*File
	d   *decoder
	set set

	latest      dialect // that of the last process group
	dialects    map[string]dialect
	times       []uint32 // of each step
	byOffset    []group
	entryRanges map[stepFile]entryRange

	variables  map[member]*variable
	byID       map[memberID]*variable
	attributes map[member]*attribute
	// These have the same, in order of first appearance.
	variableList  []*variable
	attributeList []*attribute
}

// A member is a name within an ADIOS group.
type member struct{ group, name string }

type memberID struct {
	group string
	id    uint64
}

func newScan(f *File) *scan {
	return &scan{
		File: f, d: f.decoder(), dialects: map[string]dialect{}, entryRanges: map[stepFile]entryRange{},
		variables: map[member]*variable{}, byID: map[memberID]*variable{}, attributes: map[member]*attribute{},
	}
}

// An entry is the head of a variable or attribute in an index.
type entry struct {
	member
	id  uint64
	typ bpindex.Type
}

// readEntries reads the vars index and the attributes index.
func (s *scan) readEntries(at [4]int64, stepOf func(*set) int) {
	s.eachEntry(at[1], at[2], func(e entry) { s.readVariable(e, stepOf) })
	s.eachEntry(at[2], at[3], s.readAttribute)
}

// eachEntry visits the entries of an index, apart from ADIOS's own bookkeeping:
//
//	count | u64 | for each: u32 length | id | str group | str name | str path
//	                        u8 type | u64 sets | the sets
//
// BP4 has two bytes of flags for the path.
func (s *scan) eachEntry(at, end int64, visit func(entry)) {
	d := s.d
	d.seek(at, end)
	count := d.number(d.idSize)
	d.skip(8)
	for d.has(count, 21); count > 0 && d.err == nil; count-- {
		outer := d.enter(d.number(4))
		e := entry{id: d.number(d.idSize), member: member{group: string(d.str()), name: string(d.str())}}
		if s.version == 4 {
			d.skip(2)
		} else if dir := string(d.str()); dir != "" {
			e.name = strings.TrimRight(dir, "/") + "/" + strings.TrimLeft(e.name, "/")
		}
		e.typ = d.typeCode()
		if d.has(d.number(8), setHeaderSize) && d.at < d.end && !strings.Contains(e.name, "__adios__") {
			visit(e)
		}
		d.leave(outer)
	}
	// Only the attributes index is followed by anything, which is the footer's tag.
	if left := d.end - d.at; left != 0 && (left != 28 || s.version == 4) {
		d.fail("%d bytes follow the last entry", left)
	}
}

// eachSet visits the sets of an entry, until one cannot be used. It goes by the
// entry's length, because early writers of BP4 count only the sets of one rank.
func (s *scan) eachSet(e entry, attribute bool, visit func(at int64) error) error {
	for s.d.at < s.d.end {
		at := s.d.at
		if err := cmp.Or(s.d.set(&s.set, e.typ, attribute), s.d.err); err != nil {
			return err
		}
		if err := visit(at); err != nil {
			return err
		}
	}
	return nil
}

// finish names the variables and attributes, and enters those that can be read in the catalog.
func (s *scan) finish() error {
	if s.d.err != nil {
		return s.d.err
	}
	s.placeGroups()
	name := s.namer()
	names := s.newNames()
	s.byName = make(map[string]*variable, len(s.variableList))
	for _, v := range s.variableList {
		def := bpindex.Definition{Name: name(v.member)}
		if !names.admit(def.Name, false, v.finish()) {
			continue
		}
		def.Type, def.Kind, def.Dims, def.ColumnMajor = v.Type, v.Kind, v.Dims, v.ColumnMajor
		summary := s.Define(def, v.bounds)
		for _, step := range v.steps {
			summary.AddStep(step.number, step.shape, bpindex.Amount{})
		}
		s.byName[def.Name] = v
	}
	for _, a := range s.attributeList {
		a.Name = name(a.member)
	}
	s.keepAttributes(s.attributeList)
	return nil
}

// namer returns a function that names a member. A name that several groups use gets its group
// in front, and so do the attributes of such a variable.
func (s *scan) namer() func(member) string {
	if s.hasOneGroup() {
		return func(m member) string { return m.name }
	}
	owner, shared := map[string]string{}, map[string]bool{}
	note := func(m member) {
		name := spelling.Bare(m.name)
		if group, ok := owner[name]; ok && group != m.group {
			shared[name] = true
		}
		owner[name] = m.group
	}
	for m := range s.variables {
		note(m)
	}
	for m := range s.attributes {
		note(m)
	}
	return func(m member) string {
		if name := spelling.Bare(m.name); len(shared) > 0 && m.group != "" && (shared[name] || shared[path.Dir(name)]) {
			return m.group + "/" + strings.TrimLeft(m.name, "/")
		}
		return m.name
	}
}

// hasOneGroup reports whether all variables and attributes are in the same group, so that no name can be shared.
func (s *scan) hasOneGroup() bool {
	groups := map[string]bool{}
	for _, v := range s.variableList {
		groups[v.member.group] = true
	}
	for _, a := range s.attributeList {
		groups[a.member.group] = true
	}
	return len(groups) <= 1
}
