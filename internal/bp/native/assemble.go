package native

import (
	"context"
	"runtime"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/parallel"
)

// An assembly turns an index that is stored step by step into BP's, which is
// stored variable by variable. The catalog says where every byte will go, so one
// pass over the steps is enough, with bounded memory, and the steps can be divided among cores.
type assembly struct {
	*Index
	indexes    bpindex.Indexes
	layout     layout
	directory  []byte
	attributes []byte

	file   journal.File
	seed   checksum.Seed
	sums   []byte
	summed []bool // by page
}

const (
	// maxShards is the most cores that an assembly uses.
	maxShards = 4
	// shardSize is the least number of index bytes that justifies another core.
	shardSize = 1 << 20
	// sumSize is the length of a page's checksum.
	sumSize = 4
)

func (x *Index) plan(offset int64) *assembly {
	last := x.Attributes()
	dir := directory{Setup: x.setup, failure: x.failure, nextFile: x.allocated.NextFile, catalog: x.Catalog, history: x.AppendHistory(nil, last)}
	a := &assembly{Index: x, indexes: dir.indexes(), directory: dir.encode()}
	a.attributes = a.indexes.EncodeAttributes(last, len(x.ByID())+1)
	guarded := newLayout(&dir, 0, int64(len(a.directory))).attributes + int64(len(a.attributes))
	a.layout = newLayout(&dir, offset+checksum.Size(guarded), int64(len(a.directory)))
	a.layout.end = a.layout.notes + guarded
	return a
}

// Size returns the number of bytes that Write writes.
func (x *Index) Size() int64 { return x.plan(0).layout.end + footerSize }

// Write writes the private index, the three indexes and, last of all, the footer
// to a main file, from offset on.
func (x *Index) Write(ctx context.Context, file journal.File, offset int64) error {
	a := x.plan(offset)
	a.file, a.seed = file, label.Seed(a.id, indexFile)
	a.sums = make([]byte, checksum.Size(a.layout.end-a.layout.notes))
	a.summed = make([]bool, len(a.sums)/sumSize)
	cores := min(runtime.GOMAXPROCS(0), maxShards, 1+int((a.layout.end-a.layout.notes)/shardSize))
	shards := max(1, min(cores, len(x.records)))
	err := parallel.Ordered(ctx, shards, shards, func(_, i int) error {
		return a.writeShard(ctx, i*len(x.records)/shards, (i+1)*len(x.records)/shards, shards)
	}, nil)
	if err != nil {
		return err
	}
	return a.seal(ctx, cores)
}

// seal writes the remaining parts, then the checksums over all, then the footer.
func (a *assembly) seal(ctx context.Context, cores int) error {
	l := &a.layout
	tail := label.Label{Identity: a.id, Kind: label.Index, Fields: [3]uint64{uint64(l.notes), uint64(l.directory), uint64(l.end)}}
	for _, s := range []stream{
		{l.directory, append(a.directory, tail.Encode()...)},
		{l.variables, appendSectionHeader(nil, l.indexed, l.attributes-l.variables-indexHeaderSize)},
		{l.attributes, a.attributes},
	} {
		if _, err := a.file.WriteAt(s.b, s.offset); err != nil {
			return err
		}
	}
	if err := a.sumRest(ctx, cores); err != nil {
		return err
	}
	for _, s := range []stream{{l.sums(), a.sums}, {l.end, l.encode()}} {
		if _, err := a.file.WriteAt(s.b, s.offset); err != nil {
			return err
		}
		if err := a.file.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// sumPages takes the checksums of the pages that lie wholly in a stream.
func (a *assembly) sumPages(s *stream) {
	start := s.offset - a.layout.notes
	first, end := (start+checksum.Page-1)/checksum.Page, (start+int64(len(s.b)))/checksum.Page
	if first >= end {
		return
	}
	skip := first*checksum.Page - start
	a.seed.Append(a.sums[first*sumSize:][:0], s.offset+skip, s.b[skip:][:(end-first)*checksum.Page])
	for page := first; page < end; page++ {
		a.summed[page] = true
	}
}

// sumRest reads back the pages that were written in several parts, and takes their checksums.
func (a *assembly) sumRest(ctx context.Context, cores int) error {
	const piece = 64 // pages
	buffers := make([][]byte, cores)
	return parallel.Ordered(ctx, (len(a.summed)+piece-1)/piece, cores, func(core, i int) error {
		last := min((i+1)*piece, len(a.summed))
		for page := i * piece; page < last; page++ {
			first := page
			for page < last && !a.summed[page] {
				page++
			}
			if page == first {
				continue
			}
			at := a.layout.notes + int64(first)*checksum.Page
			buffers[core] = field.Resize(buffers[core], int(min(int64(page-first)*checksum.Page, a.layout.end-at)))
			if err := checksum.ReadFull(a.file, buffers[core], at); err != nil {
				return err
			}
			a.seed.Append(a.sums[first*sumSize:][:0], at, buffers[core])
		}
		return nil
	}, nil)
}
