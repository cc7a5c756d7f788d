package matrix

import (
	"cmp"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/layouts/internal/scratch"
)

// An entry is a cell's ids, by axis, and its value.
type entry struct {
	id    [2]uint32
	value word
}

const entrySize = 16

// A store keeps entries in slabs: in memory up to its budget, and then in a scratch file. A slab is reused
// once all its entries have been released. A store is safe for concurrent use.
type store struct {
	fsys        storage.FS
	beside      string // the target, in whose folder the file goes
	slabEntries int

	mu      sync.Mutex
	room    int // how many more slabs may be allocated in memory
	free    [2][]*slab
	filling *slab
	file    *storage.File
	spilled int64
}

type slab struct {
	memory           []entry // or else it is at offset in the file
	offset           int64
	filled, released int
}

func (s *slab) onDisk() int {
	if s.memory == nil {
		return 1
	}
	return 0
}

// An entryList is a sequence of entries in a store.
type entryList struct {
	extents []extent
	n       int
}

type extent struct {
	*slab
	at, n int
}

func (p *entryList) add(more entryList) {
	p.extents, p.n = append(p.extents, more.extents...), p.n+more.n
}

// moveTo moves up to n entries from the front of p to the end of another list.
func (p *entryList) moveTo(to *entryList, n int) {
	for n > 0 && p.n > 0 {
		e := &p.extents[0]
		taken := min(n, e.n)
		to.extents = append(to.extents, extent{e.slab, e.at, taken})
		to.n, p.n, n, e.at, e.n = to.n+taken, p.n-taken, n-taken, e.at+taken, e.n-taken
		if e.n == 0 {
			p.extents = p.extents[1:]
		}
	}
}

// appendTo copies entries to the end of a list.
func (s *store) appendTo(p *entryList, entries []entry) error {
	for len(entries) > 0 {
		e, err := s.reserve(len(entries))
		if err == nil && e.memory != nil {
			copy(e.memory[e.at:], entries[:e.n])
		} else if err == nil {
			_, err = s.file.WriteAt(mem.Bytes(entries[:e.n]), e.offset+int64(e.at)*entrySize)
		}
		if err != nil {
			return fmt.Errorf("setting entries aside, beside %s: %w", s.beside, err)
		}
		p.extents, p.n, entries = append(p.extents, e), p.n+e.n, entries[e.n:]
	}
	return nil
}

func (s *store) reserve(n int) (_ extent, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.filling == nil {
		if s.filling, err = s.newSlab(); err != nil {
			return extent{}, err
		}
	}
	e := extent{s.filling, s.filling.filled, min(n, s.slabEntries-s.filling.filled)}
	e.filled += e.n
	if e.filled == s.slabEntries {
		s.filling = nil
	}
	return e, nil
}

func (s *store) newSlab() (_ *slab, err error) {
	for disk, free := range s.free {
		if last := len(free) - 1; last >= 0 {
			s.free[disk], free[last].filled, free[last].released = free[:last], 0, 0
			return free[last], nil
		} else if s.room > 0 {
			s.room--
			return &slab{memory: mem.Huge[entry](s.slabEntries)}, nil
		}
	}
	if s.file == nil {
		folder, _ := filepath.Split(s.beside)
		if s.file, err = scratch.New(s.fsys, folder+"."); err != nil {
			return nil, err
		}
	}
	s.spilled += int64(s.slabEntries) * entrySize
	return &slab{offset: s.spilled - int64(s.slabEntries)*entrySize}, nil
}

// load copies a list to the front of a buffer.
func (s *store) load(buffer []entry, p entryList) (_ []entry, err error) {
	rest := buffer[:p.n]
	for _, e := range p.extents {
		if e.memory != nil {
			copy(rest, e.memory[e.at:][:e.n])
		} else {
			err = cmp.Or(err, checksum.ReadFull(s.file, mem.Bytes(rest[:e.n]), e.offset+int64(e.at)*entrySize))
		}
		rest = rest[e.n:]
	}
	return buffer[:p.n], err
}

// release frees a list's space for reuse.
func (s *store) release(p entryList) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range p.extents {
		e.released += e.n
		if e.released == s.slabEntries {
			s.free[e.onDisk()] = append(s.free[e.onDisk()], e.slab)
		}
	}
}

func (s *store) close() {
	if s.file != nil {
		_ = s.file.Close() // its contents are no longer needed
	}
}
