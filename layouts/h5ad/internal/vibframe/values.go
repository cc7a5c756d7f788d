package vibframe

import (
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/category"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// appendFloats appends some of the loaded page's values as float32. After an error, it has appended those
// before the one at fault.
func appendFloats(p *page.Reader, to []byte, first, end int, unsigned, lossy bool) ([]byte, error) {
	if first == end {
		return to, nil
	} else if p.Type == format.Float && p.Encoding == format.Plain {
		if len(p.Body) < 4*(p.Count-len(p.Nulls)) {
			return to, page.ErrValues
		}
		return append(to, p.Body[4*first:4*end]...), nil
	} else if p.Width != 4 && p.Width != 8 {
		return to, page.ErrValues
	}
	var data []byte
	var indexes []int32
	if width := int(p.Width); p.Indexed() {
		if err := p.DecodeIndexes(len(p.Dictionary.Data) / width); err != nil {
			return to, err
		}
		data, indexes = p.Dictionary.Data, p.Indexes[first:end]
	} else if decoded, err := p.Decode(); err != nil {
		return to, err
	} else {
		data = decoded.Data[width*first : width*end]
	}
	before := len(to)
	to = slices.Grow(to, 4*(end-first))[:before+4*(end-first)]
	narrow := narrowFrom[float64]
	switch {
	case p.Type == format.Float:
		narrow = gather
	case p.Type == format.Int32 && unsigned:
		narrow = narrowFrom[uint32]
	case p.Type == format.Int32:
		narrow = narrowFrom[int32]
	case p.Type == format.Int64 && unsigned:
		narrow = narrowFrom[uint64]
	case p.Type == format.Int64:
		narrow = narrowFrom[int64]
	}
	n, err := narrow(mem.View[float32](to[before:]), data, indexes, lossy)
	return to[:before+4*n], err
}

// gather is narrowFrom for values that are float32 already.
func gather(to []float32, data []byte, indexes []int32, _ bool) (int, error) {
	values := mem.View[float32](data)
	if indexes == nil {
		return copy(to, values), nil
	}
	for i, index := range indexes {
		to[i] = values[index]
	}
	return len(to), nil
}

// narrowFrom fills to with the values at the indexes, or with all values if those are nil. It returns how many it has taken.
func narrowFrom[T int32 | uint32 | int64 | uint64 | float64](to []float32, data []byte, indexes []int32, lossy bool) (int, error) {
	values := mem.View[T](data)
	for i := range to {
		at := i
		if indexes != nil {
			at = int(indexes[i])
		}
		v := values[at]
		to[i] = float32(v)
		switch {
		case math.IsInf(float64(to[i]), 0) && !math.IsInf(float64(v), 0):
			return i, contractErrorf("the value %v is too large for float32", v)
		case !lossy && T(to[i]) != v && !math.IsNaN(float64(v)):
			return i, contractErrorf("the value %v would be rounded to float32, the type of the samples: --lossy allows that", v)
		}
	}
	return len(to), nil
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
	case format.Int64, format.Double:
		to = append(to, mem.View[int64](c.Data)...)
	case format.Int96:
		for at := 0; at+12 <= len(c.Data); at += 12 {
			to = append(to, fromInt96(c.Data[at:]))
		}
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
