package vibframe

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// A Piece is some rows of a column of lists, within one row group.
type Piece struct {
	Chunk page.Chunk
	Place page.Place
	First int64
	Rows  int
	// Entries counts the elements and the empty lists.
	Entries, Elements int64
	// Lengths is a hash of those that the first pass found.
	Lengths uint64
}

func mix(hash uint64, length int64) uint64 { return (hash ^ uint64(length)) * 0x100000001b3 }

// A piece ends where a page does, once it has the least entries. Where rows run from one page
// into the next, each cut has a page decoded twice, so pieces are made longer.
const (
	leastEntries = 1 << 17
	usualEntries = 1 << 20
	pieceRows    = 1 << 16
)

// A pieceSplitter groups the rows of a chunk into pieces, given each row's length in turn.
type pieceSplitter struct {
	*page.Locator
	pieces     []Piece
	row, entry int64
	last       int64 // the page in which the last row began
}

func (c *pieceSplitter) add(elements int64) (err error) {
	var place page.Place
	if c.End != 0 {
		if place, err = c.Find(c.entry); err != nil {
			return err
		}
	}
	n := len(c.pieces) - 1
	if n < 0 || c.pieces[n].Rows == pieceRows ||
		place.Page != c.last && (c.pieces[n].Entries >= usualEntries || place.Skip == 0 && c.pieces[n].Entries >= leastEntries) {
		c.pieces, n = append(c.pieces, Piece{Chunk: c.Chunk, Place: place, First: c.row}), n+1
	}
	p, entries := &c.pieces[n], max(elements, 1)
	p.Rows, p.Entries, p.Elements, p.Lengths = p.Rows+1, p.Entries+entries, p.Elements+elements, mix(p.Lengths, elements)
	c.row, c.entry, c.last = c.row+1, c.entry+entries, place.Page
	return nil
}

// errLengths means that the lists are not as long as they were thought to be.
var errLengths = errors.New("the lengths of its lists changed after it was first read")

// eachList reads entries from a place on, and visits the length of each list. row is the first list's row
// in the table, for error messages. If take is not nil, it is given each range of elements in the loaded page.
func eachList(p *page.Reader, from page.Place, entries, row int64, take func(first, end int) error, visit func(elements int64) error) error {
	elements := int64(-1) // of the list that is open
	for ; entries > 0; from = (page.Place{Page: p.Next}) {
		if err := p.Load(from.Page); err != nil {
			return err
		} else if from.Skip >= p.Count {
			return errLengths
		}
		end := int(min(int64(p.Count), int64(from.Skip)+entries))
		s, _ := slices.BinarySearch(p.Starts, int32(from.Skip))
		h := p.NullsBefore(from.Skip)
		first := from.Skip - h
		for at := from.Skip; at < end; {
			begins := s < len(p.Starts) && int(p.Starts[s]) == at
			if begins && elements >= 0 {
				if err := visit(elements); err != nil {
					return err
				}
				row++
			}
			if begins {
				elements, s = 0, s+1
			} else if elements < 0 {
				return errLengths
			}
			stop := end
			if s < len(p.Starts) {
				stop = min(end, int(p.Starts[s]))
			}
			if h == len(p.Nulls) || int(p.Nulls[h].At) >= stop {
				elements += int64(stop - at)
			} else if p.Nulls[h].Level >= p.Listed {
				return contractErrorf("row %d has a null among its values", row)
			} else if !begins || stop != at+1 {
				return page.ErrLevels
			} else {
				h++ // an empty or null list
			}
			at = stop
		}
		entries -= int64(end - from.Skip)
		if take != nil {
			if err := take(first, end-h); err != nil {
				return err
			}
		}
	}
	return visit(elements)
}

// ReadLists appends a piece's elements to data, as float32, and to ends where in data each
// row ends. The column is Samples, TachoRising or TachoFalling.
func (part *Part) ReadLists(column int, piece *Piece, data *[]byte, ends *[]int64) error {
	end, before := int64(len(*data)), len(*ends)
	if piece.Elements == 0 {
		for range piece.Rows {
			*ends = append(*ends, end)
		}
		return nil
	}
	return part.with(func(f *file) error {
		p := page.NewReader(f, piece.Chunk)
		defer p.Release()
		*data = slices.Grow(*data, 4*int(min(piece.Elements, 2*usualEntries)))
		hash, rows := uint64(0), 0
		take := func(first, end int) (err error) {
			*data, err = appendFloats(p, *data, first, end, part.Lists[column].Unsigned, part.source.opts.Lossy)
			if errors.Is(err, ErrContract) {
				whole, _ := slices.BinarySearch((*ends)[before:], int64(len(*data))+1)
				return fmt.Errorf("row %d: %w", piece.First+int64(whole), err)
			}
			return err
		}
		err := eachList(p, piece.Place, piece.Entries, piece.First, take, func(elements int64) error {
			end, hash, rows = end+4*elements, mix(hash, elements), rows+1
			*ends = append(*ends, end)
			return nil
		})
		if err == nil && (hash != piece.Lengths || rows != piece.Rows) {
			err = errLengths
		}
		if errors.Is(err, errLengths) && column == Samples {
			// Only a survey that looks at every list can say which is wrong.
			if _, cause := part.survey(f, true); cause != nil {
				return cause
			}
		}
		return inColumn(schemas[part.family].lists[column].name, err)
	})
}

func inColumn(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %s: %w", name, err)
}
