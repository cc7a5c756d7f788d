package matrix

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/partition"
)

// A form is how a sparse leaf is stored in one direction.
type form struct {
	axis           int
	index, pointer int // sizes
	compressed     bool
	entries, lines int
	bytes          int
}

// formOf takes the cheaper of coordinates and compressed lines for n entries in a box.
func formOf(box partition.Box, n, axis int, t dtype) form {
	f := form{axis: axis, index: 2, pointer: 4, entries: n, lines: box.Count[axis]}
	if max(box.Count[0], box.Count[1]) > 1<<16 {
		f.index = 4
	}
	if n > math.MaxUint32 {
		f.pointer = 8
	}
	coordinates, compressed := n*(2*f.index+t.size()), (f.lines+1)*f.pointer+n*(f.index+t.size())
	f.compressed, f.bytes = compressed <= coordinates, min(compressed, coordinates)
	return f
}

func formatName(axis int, compressed bool) string {
	if compressed {
		return [2]string{"CSR", "CSC"}[axis]
	}
	return [2]string{"COOR", "COOC"}[axis]
}

func (b *builder) writeDense(s *sorter, path string, box partition.Box, p pile) error {
	out, size := b.newColumn(path, b.dtype.stored(), box.Count...), b.dtype.size()
	var row []byte
	next := box.Start[byRow]
	err := s.each(p, batchEntries, true, func(entries []entry) error {
		for _, e := range entries {
			for ; next <= int(e.id[byRow]); next++ {
				row = out.next(box.Count[byCol] * size)
			}
			b.dtype.put(row[(int(e.id[byCol])-box.Start[byCol])*size:], e.value)
		}
		return out.err
	})
	for ; err == nil && next < box.Start[byRow]+box.Count[byRow]; next++ {
		out.next(box.Count[byCol] * size)
	}
	return cmp.Or(err, out.close(), b.describe(path, "kind", "dense"))
}

func (b *builder) writeSparse(s *sorter, path string, box partition.Box, p pile, forms []form) error {
	err := b.group(path, "kind", "sparse")
	for i := 0; i < len(forms) && err == nil; i++ {
		err = b.writeForm(path+"/by_"+axisNames[forms[i].axis], box, forms[i], func(visit func([]entry) error) error {
			if forms[i].axis == byCol {
				return s.sort(p, box, []int{byCol}, visit)
			}
			return s.each(p, batchEntries, len(forms) == 1, visit)
		})
	}
	return err
}

// writeForm writes the entries that each gives, which are in the order of the form's axis.
func (b *builder) writeForm(path string, box partition.Box, f form, each func(func([]entry) error) error) error {
	major, majorSize, length := "indices_0", f.index, f.entries
	if f.compressed {
		major, majorSize, length = "pointers_to_1", f.pointer, f.lines+1
	}
	err := b.group(path, "binsparse", fmt.Sprintf(
		`{"binsparse":{"version":"0.1","format":%q,"shape":[%d,%d],"number_of_stored_values":%d,"data_types":{%q:"%v","indices_1":"%v","values":"%v"}}}`,
		formatName(f.axis, f.compressed), box.Count[0], box.Count[1], f.entries, major, unsigned(majorSize), unsigned(f.index), b.dtype))
	if err != nil {
		return err
	}
	majors := b.newColumn(path+"/"+major, unsigned(majorSize), length)
	minors := b.newColumn(path+"/indices_1", unsigned(f.index), f.entries)
	values := b.newColumn(path+"/values", b.dtype.stored(), f.entries)
	line, written, size := 0, 0, b.dtype.size()
	pointUpTo := func(last, n int) {
		for ; line <= last; line++ {
			putUnsigned(majors.next(majorSize), uint64(n))
		}
	}
	err = each(func(all []entry) error {
		for entries := range slices.Chunk(all, batchEntries) {
			if !f.compressed {
				putIndices(majors.next(f.index*len(entries)), entries, f.axis, box)
			}
			putIndices(minors.next(f.index*len(entries)), entries, 1-f.axis, box)
			out := values.next(size * len(entries))
			for i := range entries {
				if b.dtype.put(out[i*size:], entries[i].value); f.compressed {
					pointUpTo(int(entries[i].id[f.axis&1])-box.Start[f.axis], written+i)
				}
			}
			written += len(entries)
		}
		return cmp.Or(majors.err, minors.err, values.err)
	})
	if f.compressed {
		pointUpTo(f.lines, written)
	}
	return cmp.Or(err, majors.close(), minors.close(), values.close())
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
			le.PutUint16(b[2*i:], uint16(entries[i].id[axis&1]-first))
		}
		return
	}
	for i := range entries {
		le.PutUint32(b[4*i:], entries[i].id[axis&1]-first)
	}
}
