package matrix

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/partition"
)

// A leafWriter consumes a leaf's entries and writes them to the leaf's arrays, which already exist.
type leafWriter func(*sorter, entryList) error

func (b *builder) newDense(path string, box partition.Box) (leafWriter, error) {
	out, size := b.newArrayWriter(path, b.dtype.stored(), box.Count...), b.dtype.size()
	return func(s *sorter, p entryList) error {
		var row []byte
		next := box.Start[byRow]
		upTo := func(end int) {
			for ; next < end; next++ {
				row = out.next(box.Count[byCol] * size)
				clear(row)
			}
		}
		err := s.each(p, batchEntries, true, func(entries []entry) error {
			for i, e := range entries {
				upTo(int(e.id[byRow]) + 1)
				b.dtype.putAll(row[(int(e.id[byCol])-box.Start[byCol])*size:], entries[i:i+1])
			}
			return out.err
		})
		if err == nil {
			upTo(box.Start[byRow] + box.Count[byRow])
		}
		return cmp.Or(err, out.close())
	}, cmp.Or(out.err, b.file.SetAttribute(path, "kind", "dense"))
}

func (b *builder) newSparse(path string, box partition.Box, forms []sparseFormat) (leafWriter, error) {
	err, directions := b.group(path, attributes{"kind": "sparse"}), make([]sparseWriter, len(forms))
	for i := 0; i < len(forms) && err == nil; i++ {
		directions[i], err = b.newSparseWriter(path+"/by_"+axisNames[forms[i].axis], box, forms[i])
	}
	return func(s *sorter, p entryList) (err error) {
		for i := 0; i < len(directions) && err == nil; i++ {
			if d := &directions[i]; d.axis == byCol {
				err = d.close(s.sort(p, box, []int{byCol}, d.add))
			} else {
				err = d.close(s.each(p, batchEntries, len(forms) == 1, d.add))
			}
		}
		return err
	}, err
}

// A sparseWriter writes a sparse leaf in one format.
type sparseWriter struct {
	sparseFormat
	box            partition.Box
	dtype          dtype
	majors         pointers // or indices, which need only its column
	minors, values *arrayWriter
}

func (b *builder) newSparseWriter(path string, box partition.Box, f sparseFormat) (sparseWriter, error) {
	major, majorSize, length := "indices_0", f.index, f.entries
	if f.compressed {
		major, majorSize, length = "pointers_to_1", f.pointer, f.lines+1
	}
	err := b.group(path, attributes{"binsparse": fmt.Sprintf(
		`{"binsparse":{"version":"0.1","format":%q,"shape":[%d,%d],"number_of_stored_values":%d,"data_types":{%q:"%v","indices_1":"%v","values":"%v"}}}`,
		formatName(f.axis, f.compressed), box.Count[0], box.Count[1], f.entries, major, unsigned(majorSize), unsigned(f.index), b.dtype)})
	if err != nil {
		return sparseWriter{}, err
	}
	return sparseWriter{
		sparseFormat: f, box: box, dtype: b.dtype,
		majors: pointers{arrayWriter: b.newArrayWriter(path+"/"+major, unsigned(majorSize), length), size: majorSize},
		minors: b.newArrayWriter(path+"/indices_1", unsigned(f.index), f.entries),
		values: b.newArrayWriter(path+"/values", b.dtype.stored(), f.entries),
	}, nil
}

// add takes the next entries, in the order of the form's axis.
func (d *sparseWriter) add(all []entry) error {
	for entries := range slices.Chunk(all, batchEntries) {
		if d.compressed {
			d.majors.add(entries, d.axis, d.box)
		} else {
			putIndices(d.majors.next(d.index*len(entries)), entries, d.axis, d.box)
		}
		putIndices(d.minors.next(d.index*len(entries)), entries, 1-d.axis, d.box)
		d.dtype.putAll(d.values.next(d.dtype.size()*len(entries)), entries)
	}
	return cmp.Or(d.majors.err, d.minors.err, d.values.err)
}

// close ends the arrays, and returns the first error.
func (d *sparseWriter) close(err error) error {
	if d.compressed {
		d.majors.upTo(d.lines + 1)
	}
	return cmp.Or(err, d.majors.close(), d.minors.close(), d.values.close())
}

// pointers writes where each line's entries begin.
type pointers struct {
	*arrayWriter
	size           int
	lines, entries int // so far
	ends           [1024]uint32
}

// upTo writes the pointers of the empty lines that come before the given line.
func (p *pointers) upTo(lines int) {
	for ; p.lines < lines; p.lines++ {
		putUnsigned(p.next(p.size), uint64(p.entries))
	}
}

// add counts the next entries. Every entry stores its line's end, because a branch at the end of each line
// would be mispredicted.
func (p *pointers) add(entries []entry, axis int, box partition.Box) {
	for axis &= 1; len(entries) > 0; {
		first := entries[0].id[axis]
		p.upTo(int(first) - box.Start[axis] + 1)
		n := 0
		for ; n < len(entries) && entries[n].id[axis]-first < uint32(len(p.ends)); n++ {
			p.ends[entries[n].id[axis]-first] = uint32(n + 1)
		}
		// The last line may continue in the next batch.
		ended, end := p.ends[:entries[n-1].id[axis]-first], uint32(0)
		out := p.next(len(ended) * p.size)
		for i, at := range ended {
			end = max(end, at)
			putUnsigned(out[i*p.size:][:p.size], uint64(p.entries)+uint64(end))
		}
		clear(p.ends[:len(ended)+1])
		p.lines, p.entries, entries = p.lines+len(ended), p.entries+n, entries[n:]
	}
}

func putUnsigned(b []byte, n uint64) {
	if len(b) == 4 {
		le.PutUint32(b, uint32(n))
	} else {
		le.PutUint64(b, n)
	}
}

// putIndices fills b with the entries' positions in a box along one axis.
func putIndices(b []byte, entries []entry, axis int, box partition.Box) {
	first := uint32(box.Start[axis])
	if len(b) == 2*len(entries) {
		for i := range entries {
			le.PutUint16(b[2*i:2*i+2], uint16(entries[i].id[axis&1]-first))
		}
		return
	}
	for i := range entries {
		le.PutUint32(b[4*i:], entries[i].id[axis&1]-first)
	}
}
