package parquet

import (
	"fmt"
	"io"

	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// A part has at most so many rows, and about so many bytes once it is decoded.
const (
	partRows  = 1 << 16
	partBytes = 8 << 20
)

// A part is some rows of a row group. It is sent to other ranks.
type part struct {
	Group, First, Rows int // First counts within the group
	Spans              []span
}

// A span is a part's entries in one column's chunk.
type span struct {
	page.Place
	Entries int64
	// Sharers is how many parts begin in its first page, if that is shared.
	Sharers int
}

// cut divides a row group into parts of equal rows. It reads the headers of pages, and the levels of lists.
func (g *group) cut(r io.ReaderAt, index int, columns []*column) (parts []part, _ error) {
	var size int64
	readers := make([]*page.Reader, len(columns))
	for i, c := range columns {
		if leaf := g.fields[c.hint.Column].leaf; leaf >= 0 {
			p := &page.Reader{Chunk: g.chunks[leaf], File: r}
			values, bytes, err := p.DictionarySize()
			if err != nil {
				return nil, fmt.Errorf("column %s: %w", c.Name, err)
			}
			// A text in a dictionary is stored once, and decoded for each of its rows.
			readers[i], size = p, size+max(p.Unpacked, p.Entries*int64(max(8, bytes/max(1, values))))
		}
	}
	count := min(g.rows, max((g.rows+partRows-1)/partRows, int(size/partBytes)+1))
	each := (g.rows + count - 1) / count
	for first := 0; first < g.rows; first += each {
		parts = append(parts, part{index, first, min(each, g.rows-first), make([]span, len(columns))})
	}
	for i, p := range readers {
		var err error
		if p != nil && p.Repeated == 0 {
			err = locateCells(p, parts, i)
		} else if p != nil {
			err = locateLists(p, parts, i)
		}
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", columns[i].Name, err)
		}
		countSharers(parts, i)
		readers[i] = nil
	}
	return parts, nil
}

func locateCells(p *page.Reader, parts []part, column int) error {
	pages := page.NewLocator(p)
	for _, part := range parts {
		place, err := pages.Find(int64(part.First))
		if err != nil {
			return err
		}
		part.Spans[column] = span{Place: place, Entries: int64(part.Rows)}
	}
	// A page that claims too many entries would shift all later ones, and only the sum shows that.
	_, err := pages.Find(p.Entries - 1)
	return err
}

func locateLists(p *page.Reader, parts []part, column int) error {
	var row, next int
	var entry int64
	for at := p.Start; entry < p.Entries; at = p.Next {
		if err := p.Load(at); err != nil {
			return err
		}
		for ; next < len(parts) && parts[next].First < row+len(p.Starts); next++ {
			skip := p.Starts[parts[next].First-row]
			rest := p.Entries - entry - int64(skip)
			parts[next].Spans[column] = span{Place: page.Place{Page: at, Skip: int(skip)}, Entries: rest}
			if next > 0 {
				parts[next-1].Spans[column].Entries -= rest
			}
		}
		row, entry = row+len(p.Starts), entry+int64(p.Count)
	}
	if last := parts[len(parts)-1]; row != last.First+last.Rows || entry != p.Entries || parts[0].Spans[column].Skip != 0 {
		return page.Damagedf("its lists are not as many as the rows")
	}
	return nil
}
