package vibframe

import (
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/category"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// appendFloats appends some of the loaded page's values.
func appendFloats(p *page.Reader, to []byte, first, end int) ([]byte, error) {
	n := p.Count - len(p.Nulls)
	switch {
	case first == end:
		return to, nil
	case p.Type != format.Float:
		return nil, page.ErrValues
	case p.Encoding == format.Plain:
		if len(p.Body) < 4*n {
			return nil, page.ErrValues
		}
		return append(to, p.Body[4*first:4*end]...), nil
	case !p.Indexed():
		decoded, err := p.Decode()
		if err != nil {
			return nil, err
		}
		return append(to, decoded.Data[4*first:4*end]...), nil
	}
	dictionary := mem.View[uint32](p.Dictionary.Data)
	if err := p.DecodeIndexes(len(dictionary)); err != nil {
		return nil, err
	}
	to = slices.Grow(to, 4*(end-first))[:len(to)+4*(end-first)]
	added := mem.View[uint32](to[len(to)-4*(end-first):])
	for i, index := range p.Indexes[first:end] {
		added[i] = dictionary[index]
	}
	return to, nil
}

// A cell is a value of any flat column: an integer, a float's bits, or a string's dictionary code.
type cell struct {
	value int64
	known bool
}

// appendValues appends all of a column, or its first n.
func appendValues(p *page.Reader, to []int64, c *page.Values, n int, w *category.Dictionary[string]) []int64 {
	switch p.Type {
	case format.Boolean:
		for i := range min(n, 8*len(c.Data)) {
			to = append(to, int64(c.Data[i/8]>>(i%8)&1))
		}
	case format.Int64:
		to = append(to, mem.View[int64](c.Data)...)
	case format.ByteArray:
		for i := 1; i < len(c.Offsets); i++ {
			to = append(to, int64(category.AddBytes(w, c.Data[c.Offsets[i-1]:c.Offsets[i]])))
		}
	default:
		for _, v := range mem.View[int32](c.Data) {
			to = append(to, int64(v))
		}
	}
	return to
}

// readCells fills cells from a place in a flat column. Strings are numbered in w, and values is a reusable
// buffer.
func readCells(p *page.Reader, cells []cell, from page.Place, w *category.Dictionary[string], values *[]int64) error {
	for len(cells) > 0 {
		if err := p.Load(from.Page); err != nil {
			return err
		}
		var decoded *page.Values
		var err error
		if n := p.Count - len(p.Nulls); p.Indexed() {
			*values = appendValues(p, (*values)[:0], &p.Dictionary, page.MaxSize, w)
			err = p.DecodeIndexes(len(*values))
		} else if decoded, err = p.Decode(); err == nil {
			*values = appendValues(p, (*values)[:0], decoded, n, w)
		}
		if err != nil {
			return err
		}
		h, direct := p.NullsBefore(from.Skip), !p.Indexed()
		if !direct && len(p.Nulls) == 0 && from.Skip < p.Count { // the usual page
			indexes, dictionary := p.Indexes[from.Skip:min(p.Count, from.Skip+len(cells))], *values
			for i, index := range indexes {
				cells[i] = cell{dictionary[index], true}
			}
			cells, from.Skip = cells[len(indexes):], p.Count
		}
		for at := from.Skip; at < p.Count && len(cells) > 0; at, cells = at+1, cells[1:] {
			if h < len(p.Nulls) && int(p.Nulls[h].At) == at {
				cells[0], h = cell{}, h+1
			} else if direct {
				cells[0] = cell{(*values)[at-h], true}
			} else {
				cells[0] = cell{(*values)[p.Indexes[at-h]], true}
			}
		}
		from = page.Place{Page: p.Next}
	}
	return nil
}
