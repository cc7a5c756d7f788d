package h5pack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"math"
	"sort"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/layouts/table"
)

// A partition is one file that is being written.
//
// SHA-256 takes as long as all other work and must read the file in order, but
// libhdf5 writes the first bytes last. So if the largest field has a fixed shape,
// libhdf5 only allocates its space. Once libhdf5 has closed the file, nothing else
// changes, and that field is hashed as it is written.
type partition struct {
	*packWriter
	path       string
	first, end int
}

// write returns the checksum, unless none is wanted.
func (p *partition) write(ctx context.Context) (sum string, err error) {
	h5, err := hdf5.Create(p.path, hdf5.Style{Earliest: true})
	if err != nil {
		return "", err
	}
	offset, err := p.fill(ctx, h5)
	if err = cmp.Or(err, h5.Close()); err != nil {
		return "", err
	}
	f, err := storage.OS.Open(p.path)
	if err != nil {
		return "", err
	}
	defer func() { err = cmp.Or(err, f.Close()) }()
	var d *digest
	if !p.SkipChecksum {
		d = &digest{Hash: sha256.New(), file: f}
	}
	if p.last != nil {
		err = p.fillLast(ctx, f, offset, d)
	}
	if err != nil || d == nil {
		return "", err
	}
	var flush errgroup.Group
	if !p.opts.NoSync {
		flush.Go(f.Sync)
	}
	err = cmp.Or(d.readTo(ctx, math.MaxInt64), flush.Wait())
	return hex.EncodeToString(d.Sum(nil)), err
}

// fill writes all but the last field group, and returns where that goes.
func (p *partition) fill(ctx context.Context, h5 *hdf5.File) (offset int64, err error) {
	if err := cmp.Or(h5.SetAttributes("/", p.attributes), h5.CreateGroup("/data")); err != nil {
		return 0, err
	}
	for _, s := range p.groups {
		arrays := make([]*hdf5.Array, len(s.members))
		for i, m := range s.members {
			if arrays[i], err = h5.NewArray("/data/"+m.name, m.plan(p.end-p.first, p.Storage)); err != nil {
				return 0, err
			} else if err = cmp.Or(arrays[i].Preallocate(), h5.SetAttributes("/data/"+m.name, m.attributes)); err != nil {
				return 0, err
			}
		}
		if s == p.last {
			offset = arrays[0].Offset()
		} else if err := p.fillGroup(ctx, s, arrays); err != nil {
			return 0, err
		}
	}
	return offset, nil
}

func (p *partition) fillGroup(ctx context.Context, s *fieldGroup, arrays []*hdf5.Array) (err error) {
	writers := make([]*hdf5.Writer, len(arrays))
	for i, a := range arrays {
		writers[i] = a.NewWriter(0)
	}
	// Variable-length values are stored in row order, so that the heap does not depend on the workers.
	err = p.scan(ctx, s, nil, func(b *block) error {
		for i, w := range writers {
			if err := w.WriteCells(b.cells[i]); err != nil {
				return fmt.Errorf("field %s: %w", s.members[i].name, err)
			}
		}
		return nil
	})
	for _, w := range writers {
		err = cmp.Or(err, w.Close())
	}
	return err
}

func (p *partition) fillLast(ctx context.Context, f *storage.File, offset int64, d *digest) error {
	var out io.WriterAt = f
	if !p.opts.NoSync {
		out = &lockedWriter{out: &storage.Eager{File: f}}
	}
	plan := p.last.members[0].plan(1, p.Storage)
	place := func(b *block) int64 { return offset + int64(b.first)*int64(plan.RowSize()) }
	return p.scan(ctx, p.last, func(b *block) error {
		_, err := out.WriteAt(b.cells[0].Data, place(b))
		return err
	}, func(b *block) error {
		if d == nil {
			return nil
		}
		err := d.readTo(ctx, place(b))
		d.Write(b.cells[0].Data)
		d.done += int64(len(b.cells[0].Data))
		return err
	})
}

// A lockedWriter lets one goroutine write at a time.
type lockedWriter struct {
	sync.Mutex
	out io.WriterAt
}

func (s *lockedWriter) WriteAt(p []byte, offset int64) (int, error) {
	s.Lock()
	defer s.Unlock()
	return s.out.WriteAt(p, offset)
}

// A digest is the hash of a file's first bytes.
type digest struct {
	hash.Hash
	file io.ReaderAt
	done int64
}

// readTo adds what the file has up to an offset, or to its end.
func (d *digest) readTo(ctx context.Context, offset int64) error {
	var buffer []byte
	for d.done < offset && ctx.Err() == nil {
		if buffer == nil {
			buffer = make([]byte, 256<<10)
		}
		n, err := d.file.ReadAt(buffer[:min(int64(len(buffer)), offset-d.done)], d.done)
		d.Write(buffer[:n])
		d.done += int64(n)
		if err == io.EOF && offset == math.MaxInt64 {
			break
		} else if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// A block is the rows of a batch that belong to the partition, encoded as they are stored.
type block struct {
	first, rows int // in the partition
	cells       []hdf5.Cells
	converted   [][]byte
}

// scan is [table.Scan] for the partition's rows of a field group.
func (p *partition) scan(ctx context.Context, s *fieldGroup, prepare, emit func(*block) error) error {
	from := sort.SearchInts(s.firsts, p.first+1) - 1
	own := *s.Table
	own.Parts = s.Parts[from:max(from, sort.SearchInts(s.firsts, p.end))]
	own.Read = func(ctx context.Context, part int, into []table.Values) error { return s.Read(ctx, from+part, into) }
	return table.Scan(ctx, &own, table.Options{Workers: p.workersEach}, func(b *block, batch *table.Batch) error {
		if b.cells == nil {
			b.cells, b.converted = make([]hdf5.Cells, len(s.members)), make([][]byte, len(s.members))
		}
		start := s.firsts[from] + batch.First
		first, end := max(start, p.first), min(start+batch.Rows, p.end)
		b.first, b.rows = first-p.first, end-first
		for i := range s.members {
			if err := b.take(i, &s.members[i], &s.Columns[i], &batch.Columns[i], first-start); err != nil {
				return fmt.Errorf("field %s, in rows %d to %d: %w", s.members[i].name, first, end-1, err)
			}
		}
		if prepare == nil {
			return nil
		}
		return prepare(b)
	}, func(b *block, _ *table.Batch) error {
		p.advance(b.rows)
		return emit(b)
	})
}

// take encodes a column's values, from a row on, as the block's i-th cells.
func (b *block) take(i int, m *member, c *table.Column, v *table.Values, row int) (err error) {
	cells, size := &b.cells[i], c.Element().Size()
	cells.Ends = cells.Ends[:0]
	if c.Kind != table.Text && c.Kind != table.List {
		cells.Data = v.Data[row*size:][:b.rows*size]
	} else {
		var start, end int64
		if row > 0 {
			start = v.Ends[row-1]
		}
		for _, next := range v.Ends[row:][:b.rows] {
			if !m.inHeap() && next-start-end != c.Longest*int64(size) {
				return fmt.Errorf("a row does not have the %d elements that it had when the input was first read", c.Longest)
			}
			end = next - start
			cells.Ends = append(cells.Ends, end)
		}
		cells.Data = v.Data[start:][:end]
	}
	if m.convert == nil {
		return nil
	}
	b.converted[i], err = m.convert(b.converted[i][:0], cells.Data)
	cells.Data = b.converted[i]
	if m.inHeap() {
		for k := range cells.Ends {
			cells.Ends[k] *= int64(m.cell.Element.Size / size)
		}
	}
	return err
}
