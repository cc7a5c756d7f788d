package vibframe

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"slices"

	"github.com/sheaf/sheaf/layouts/internal/parquet"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// A Survey is what the first pass finds in a [Part]. It can be sent to other processes.
type Survey struct {
	// Channels are in the order in which they appear.
	Channels []Channel
	// The spans hold all rows in order, and so do the pieces of each column of lists that
	// the family has.
	Spans  []Span
	Pieces [ListColumns][]Piece
	// Flat and Lists say how the columns are stored.
	Flat  [flatColumns]Form
	Lists [ListColumns]Form
	// WideSpeeds says that float32 would change a speed.
	WideSpeeds bool
	// CutTimes counts the captures whose times have lost digits.
	CutTimes int64
	// Snapshots has the distinct times of its snapshots in nanoseconds, sorted, if times may be cut.
	Snapshots []int64
}

// Examine checks a part, all but its samples. A table that is absent has no rows.
func (p *Part) Examine() (found *Survey, err error) {
	opened := false
	err = p.with(func(f *file) (err error) {
		opened = true
		if found, err = p.survey(f, false); errors.Is(err, errLengths) {
			_, cause := p.survey(f, true)
			return cmp.Or(cause, err)
		}
		return err
	})
	if !opened && p.name == p.table && errors.Is(err, fs.ErrNotExist) {
		return new(Survey), nil
	}
	return found, err
}

// maxRows bounds the spans of a table, which a few bytes can claim in any number.
const maxRows = 1 << 30

type surveyor struct {
	Survey
	*footer
	*schema
	file   *file
	reader captureReader
	// The columns' places among the leaves.
	flatAt  [flatColumns]int
	listsAt [ListColumns]int
	known   map[Channel]bool
}

// survey takes the declared lengths on trust, unless it is thorough. They are checked
// when the samples are read.
func (p *Part) survey(f *file, thorough bool) (*Survey, error) {
	t, err := readFooter(f)
	if err != nil {
		return nil, err
	} else if t.NumRows >= maxRows {
		return nil, contractErrorf("it has %d rows, and must have fewer than %d", t.NumRows, maxRows)
	}
	s := &surveyor{footer: t, schema: &schemas[p.family], file: f, known: map[Channel]bool{}}
	s.reader = captureReader{p.family, &s.Flat, p.source.opts}
	keys := parquet.PartitionKeys(p.table, p.name)
	if err := cmp.Or(t.findAll(s.flat[:], keys, s.flatAt[:], s.Flat[:]), t.findAll(s.lists[:], keys, s.listsAt[:], s.Lists[:])); err != nil {
		return nil, err
	}
	var first int64
	for group := range t.RowGroups {
		rows := t.RowGroups[group].NumRows
		if rows == 0 {
			continue
		}
		spans, err := s.addSpans(group, first, rows)
		if err == nil && thorough {
			err = s.compareLengths(group, spans)
		} else if err == nil {
			err = s.addSamples(group, spans)
		}
		for column := TachoRising; column < ListColumns && err == nil && p.family == Waveforms; column++ {
			err = inColumn(s.lists[column].name, s.addEdges(group, column, first, rows))
		}
		if err != nil {
			return nil, err
		}
		first += rows
	}
	slices.Sort(s.Snapshots)
	found := s.Survey // without the footer
	found.Snapshots = slices.Clone(slices.Compact(found.Snapshots))
	return &found, nil
}

func (t *footer) findAll(fields []field, keys [][2]string, places []int, forms []Form) (err error) {
	for i := 0; i < len(fields) && err == nil; i++ {
		places[i] = -1
		if fields[i].name != "" {
			places[i], forms[i], err = t.find(fields[i], keys)
		}
	}
	return err
}

func (s *surveyor) addSpans(group int, first, rows int64) ([]Span, error) {
	var span Span
	var locators [flatColumns]*page.Locator
	for i, column := range s.flatAt {
		var err error
		if span.Chunks[i], err = s.Chunk(group, column); err != nil {
			return nil, err
		}
		locators[i] = page.NewLocator(&page.Reader{Chunk: span.Chunks[i], File: s.file})
	}
	before := len(s.Spans)
	for row := int64(0); row < rows; row += spanRows {
		span.First, span.Rows = first+row, int(min(spanRows, rows-row))
		for i, l := range locators {
			var err error
			if l.End == 0 {
				continue
			} else if span.Places[i], err = l.Find(row); err != nil {
				return nil, inColumn(s.flat[i].name, err)
			}
		}
		s.Spans = append(s.Spans, span)
	}
	// A page that claims too many values would shift all later rows, and only the sum shows that.
	for i, l := range locators {
		if l.End == 0 {
			continue
		} else if _, err := l.Find(rows - 1); err != nil {
			return nil, inColumn(s.flat[i].name, err)
		}
	}
	return s.Spans[before:], nil
}

func (s *surveyor) newSplitter(group, column int, first int64) (*pieceSplitter, error) {
	chunk, err := s.Chunk(group, s.listsAt[column])
	return &pieceSplitter{Locator: page.NewLocator(page.NewReader(s.file, chunk)), row: first}, err
}

func (s *surveyor) addSamples(group int, spans []Span) error {
	c, err := s.newSplitter(group, Samples, spans[0].First)
	defer c.Release()
	for i := 0; i < len(spans) && err == nil; i++ {
		seen := map[*Channel]bool{}
		err = s.reader.read(s.file, &spans[i], func(capture *Capture) error {
			if channel := capture.Channel; !seen[channel] {
				seen[channel] = true
				if !s.known[*channel] {
					s.known[*channel], s.Channels = true, append(s.Channels, *channel)
				}
			}
			s.noteLosses(capture)
			if c.entry+int64(capture.Length) > c.Entries {
				return errLengths
			}
			return inColumn(s.lists[Samples].name, c.add(int64(capture.Length)))
		})
	}
	if err != nil {
		return err
	} else if c.entry != c.Entries {
		return errLengths
	}
	// The pages must bear out a size for which room is about to be made.
	_, err = c.Find(c.entry - 1)
	s.Pieces[Samples] = append(s.Pieces[Samples], c.pieces...)
	return inColumn(s.lists[Samples].name, err)
}

func (s *surveyor) noteLosses(c *Capture) {
	if float64(float32(c.Speed)) != c.Speed && !math.IsNaN(c.Speed) {
		s.WideSpeeds = true
	}
	if c.cutTime {
		s.CutTimes++
	}
	if s.reader.opts.Lossy {
		s.Snapshots = append(s.Snapshots, 1000*c.Snapshot+int64(c.snapshotNanos))
	}
}

// addEdges reads a tachometer's column, whose lengths nothing declares.
func (s *surveyor) addEdges(group, column int, first, rows int64) error {
	c, err := s.newSplitter(group, column, first)
	defer c.Release()
	if err == nil && c.End != 0 {
		err = eachList(c.Reader, page.Place{Page: c.Start}, c.Entries, first, nil, c.add)
	}
	for c.End == 0 && c.row < first+rows && err == nil {
		err = c.add(0)
	}
	if errors.Is(err, errLengths) || err == nil && c.row != first+rows {
		return errRows
	}
	s.Pieces[column] = append(s.Pieces[column], c.pieces...)
	return err
}

var errRows = page.Damagedf("its lists are not as many as the rows")

// compareLengths finds the first row whose samples are not as many as it declares.
func (s *surveyor) compareLengths(group int, spans []Span) error {
	row := spans[0].First
	c, err := s.newSplitter(group, Samples, row)
	defer c.Release()
	if err != nil {
		return err
	}
	var declared []int32
	err = eachList(c.Reader, page.Place{Page: c.Start}, c.Entries, row, nil, func(elements int64) error {
		if len(declared) == 0 && len(spans) == 0 {
			return errRows
		} else if len(declared) == 0 {
			if err := s.reader.read(s.file, &spans[0], func(c *Capture) error {
				declared = append(declared, c.Length)
				return nil
			}); err != nil {
				return err
			}
			spans = spans[1:]
		}
		if int64(declared[0]) != elements {
			return contractErrorf("row %d has %d values, and its %s is %d", row, elements, s.flat[length].name, declared[0])
		}
		row, declared = row+1, declared[1:]
		return nil
	})
	if errors.Is(err, errLengths) || err == nil && len(declared)+len(spans) > 0 {
		err = errRows
	}
	return inColumn(s.lists[Samples].name, err)
}
