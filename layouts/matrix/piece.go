package matrix

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/table"
)

// A piece is what one input adds to a matrix.
type piece struct {
	name    string
	triples *table.Table
	// numbered says that the input lists its rows and columns, as a grid and Matrix Market do. Its
	// triples then have their numbers, from 1, and otherwise their labels.
	numbered bool
	shape    [2]int
	// labels is nil for an axis whose labels are the numbers themselves.
	labels   [2]*labels
	prefixes [2]string
}

// valueRules say how all the inputs of a build give their values.
type valueRules struct {
	valueType bpindex.Type
	// keepZeros is set if the zeros of a dense input can decide the result of duplicates.
	keepZeros bool
}

// isListed reports whether a value of a dense input becomes an entry.
func (r valueRules) isListed(value []byte) bool {
	return r.keepZeros || slices.ContainsFunc(value, func(b byte) bool { return b != 0 })
}

// numberedTriples returns the table of a numbered piece, with no rows yet.
func numberedTriples(value bpindex.Type) *table.Table {
	t := textTriples(value)
	for axis := range 2 {
		t.Columns[axis].Kind, t.Columns[axis].Type = table.Number, bpindex.Int64
	}
	return t
}

// appender returns a function that appends one of a part's numbered triples.
func appender(into []table.Values, t *table.Table, part int) func(row, col int, value []byte) {
	// Entries may be so short that growing these by appending would leave more garbage than the memory limit allows.
	for i := range into {
		into[i].Data = slices.Grow(into[i].Data, t.Parts[part]*t.Columns[i].Type.Size())
	}
	return func(row, col int, value []byte) {
		into[0].Data, into[1].Data = le.AppendUint64(into[0].Data, uint64(row)), le.AppendUint64(into[1].Data, uint64(col))
		into[2].Data = append(into[2].Data, value...)
	}
}

// appendLabel appends the label of a numbered piece's row or column.
func (p *piece) appendLabel(to []byte, axis int, number int64) []byte {
	to = append(to, p.prefixes[axis]...)
	if p.labels[axis] == nil {
		return strconv.AppendInt(to, number, 10)
	}
	return append(to, p.labels[axis].at(int(number-1))...)
}

// read appends a part's triples, with their final labels as text.
func (p *piece) read(ctx context.Context, part int, into []table.Values) error {
	if !p.numbered && p.prefixes == [2]string{} {
		return p.triples.Read(ctx, part, into)
	}
	own := []table.Values{{}, {}, into[2]}
	if err := p.triples.Read(ctx, part, own); err != nil {
		return err
	}
	into[2] = own[2]
	for axis := range 2 {
		to := &into[axis]
		if p.numbered {
			for _, number := range mem.View[int64](own[axis].Data) {
				to.Data = p.appendLabel(to.Data, axis, number)
				to.EndRow()
			}
		}
		for row := range own[axis].Ends {
			to.Data = append(append(to.Data, p.prefixes[axis]...), own[axis].Row(row)...)
			to.EndRow()
		}
	}
	return nil
}

// join returns the tables that [Write] takes, with the pieces one after another.
func join(pieces []*piece) []*table.Table {
	const labelsInPart = 1 << 16
	triples := textTriples(pieces[0].triples.Columns[2].Type)
	for _, p := range pieces {
		triples.Parts = append(triples.Parts, p.triples.Parts...)
	}
	triples.Read = func(ctx context.Context, part int, into []table.Values) error {
		i := 0
		for ; part >= len(pieces[i].triples.Parts); i++ {
			part -= len(pieces[i].triples.Parts)
		}
		return pieces[i].read(ctx, part, into)
	}
	if p := pieces[0]; len(pieces) == 1 && p.labels == [2]*labels{} && p.prefixes == [2]string{} {
		triples = p.triples // the builder spells numbers itself, with less memory
	}
	tables := []*table.Table{triples}
	for axis, name := range axisNames {
		t := &table.Table{Name: name + "_labels", Columns: []table.Column{{Name: "label", Kind: table.Text}}}
		var owners []*piece
		var firsts []int
		for _, p := range pieces {
			for first := 0; first < p.shape[axis]; first += labelsInPart {
				t.Parts = append(t.Parts, min(labelsInPart, p.shape[axis]-first))
				owners, firsts = append(owners, p), append(firsts, first)
			}
		}
		t.Read = func(_ context.Context, part int, into []table.Values) error {
			for i := range t.Parts[part] {
				into[0].Data = owners[part].appendLabel(into[0].Data, axis, int64(firsts[part]+i+1))
				into[0].EndRow()
			}
			return nil
		}
		if len(t.Parts) > 0 {
			tables = append(tables, t)
		}
	}
	return tables
}

// checkApart refuses two numbered pieces that both have some cell. A barcode in two samples stands for two
// different things, and so may a row's number in two files, so only the user can say that they add up.
func checkApart(pieces []*piece) error {
	for i := 1; i < len(pieces); i++ {
		var known [2]dictionary
		var label []byte
		for axis := range known {
			known[axis].clear(pieces[i].shape[axis])
			for id := range pieces[i].shape[axis] {
				label = pieces[i].appendLabel(label[:0], axis, int64(id+1))
				known[axis].add(label)
			}
		}
		for _, earlier := range pieces[:i] {
			row, col := earlier.firstAmong(&known[byRow], byRow), earlier.firstAmong(&known[byCol], byCol)
			if row != nil && col != nil {
				return fmt.Errorf("%s and %s both have row %.100q and column %.100q: keep them apart with --col-prefix or --row-prefix, "+
					"or combine them with --duplicates, such as sum", earlier.name, pieces[i].name, row, col)
			}
		}
	}
	return nil
}

// firstAmong returns the first label of an axis that a dictionary has too, or nil.
func (p *piece) firstAmong(known *dictionary, axis int) (label []byte) {
	for id := range p.shape[axis] {
		label = p.appendLabel(label[:0], axis, int64(id+1))
		if _, found := known.find(label); found {
			return label
		}
	}
	return nil
}

// settleRepeats applies [Input.RepeatedLabels] to the labels of an axis, which come from the named file.
func settleRepeats(crew *table.Crew, l *labels, name string, axis int, rule string) (*labels, error) {
	var known dictionary
	var repeats []int
	known.clear(l.len())
	for id := range l.len() {
		before := known.len()
		first := known.add(l.at(id))
		if known.len() > before {
			continue
		} else if rule == "" {
			return nil, fmt.Errorf("%s: %ss %d and %d are both called %.100q: --repeated-labels number adds -1, -2 and so on to the later ones, "+
				"and --repeated-labels merge makes them one", name, axisNouns[axis], first+1, id+1, l.at(id))
		}
		repeats = append(repeats, id)
	}
	if len(repeats) == 0 {
		return l, nil
	}
	crew.Remarkf("%s: --repeated-labels %s applies to %s, such as %.100q", name, rule, text.Counted(len(repeats), axisNouns[axis]), l.at(repeats[0]))
	if rule == "merge" {
		return l, nil
	}
	// As in anndata's var_names_make_unique, a number is passed over if it would give a label that exists.
	unique, last := new(labels), map[string]int{}
	for id := range l.len() {
		label := l.at(id)
		if len(repeats) > 0 && repeats[0] == id {
			repeats = repeats[1:]
			for stem, before := string(label), known.len(); known.len() == before; known.add(label) {
				last[stem]++
				label = fmt.Appendf(nil, "%s-%d", stem, last[stem])
			}
		}
		unique.push(label)
	}
	return unique, nil
}
