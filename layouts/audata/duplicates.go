package audata

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/table"
)

// What an append does with rows that the table has already, as in [Options.Duplicates].
const (
	RefuseDuplicates = "error"
	SkipDuplicates   = "skip"
	KeepDuplicates   = "keep"
)

// A digest stands for all the values of a row.
type digest [16]byte

// dropDuplicates takes out of the new rows, or refuses, those that the table has. It returns how many they were.
func (s *storedTable) dropDuplicates(ctx context.Context, fields []field, fill *rowWriter, policy string, opts table.Options) (int, error) {
	if policy == KeepDuplicates {
		return 0, nil
	}
	opts.Progress = nil
	rows, err := s.duplicates(ctx, fields, fill, opts)
	if err != nil || len(rows) == 0 {
		return 0, err
	} else if policy != SkipDuplicates {
		return 0, fmt.Errorf("it already has %d of the %s to append, the first of which is row %d: --duplicates skip leaves those out, and --duplicates keep adds them again",
			len(rows), text.Counted(fill.table.Rows(), "row"), rows[0]+1)
	}
	opts.Remarkf("%s: skipped %d of %s, which it already has", s.path, len(rows), text.Counted(fill.table.Rows(), "row"))
	fill.table = without(fill.table, rows)
	return len(rows), nil
}

// duplicates returns the new rows that equal a stored one in every column. A stored row matches only one new row.
func (s *storedTable) duplicates(ctx context.Context, fields []field, fill *rowWriter, opts table.Options) (rows []int, _ error) {
	w, err := s.windowAround(ctx, fill, opts)
	if err != nil {
		return nil, err
	}
	old, err := s.copier(fields, w)
	if err != nil || old.table.Rows() == 0 {
		return nil, err
	}
	// Only the digests of the smaller side are held in memory.
	stored, fewNew := map[digest]int{}, fill.table.Rows() < old.table.Rows()
	if fewNew {
		if err := fill.digests(ctx, fields, opts, func(_ int, d digest) { stored[d] = 0 }); err != nil {
			return nil, err
		}
	}
	err = old.digests(ctx, fields, opts, func(_ int, d digest) {
		if n, wanted := stored[d]; wanted || !fewNew {
			stored[d] = n + 1
		}
	})
	if err != nil {
		return nil, err
	}
	err = fill.digests(ctx, fields, opts, func(row int, d digest) {
		if stored[d] > 0 {
			stored[d]--
			rows = append(rows, row)
		}
	})
	return rows, err
}

// windowAround returns the stored rows whose time is within those of the new rows. It returns nil,
// which stands for all, if a new row has no time.
func (s *storedTable) windowAround(ctx context.Context, fill *rowWriter, opts table.Options) (*window, error) {
	i := slices.IndexFunc(s.fields, func(f field) bool { return f.kind == kindTime })
	if i < 0 {
		return nil, nil
	}
	times, missing, e := noSpan, false, fill.encoders[i]
	err := table.Scan(ctx, fill.table, opts, fill.encode, func(records *[]byte, b *table.Batch) error {
		for row := range b.Rows {
			seconds := load(&e.Type, (*records)[row*e.stride+e.offset:]).float()
			times.add(seconds)
			missing = missing || math.IsNaN(seconds)
		}
		return nil
	})
	if err != nil || missing {
		return nil, err
	}
	w := &window{storedTable: s, start: i, end: i, size: s.blockRows()}
	w.from, w.to = w.at(times.least), w.at(times.most)+1
	return w, w.find(ctx, Query{})
}

// digests calls use for each row, in order. The fields give the values their meaning.
func (fill *rowWriter) digests(ctx context.Context, fields []field, opts table.Options, use func(row int, d digest)) error {
	type state struct {
		records, key []byte
		digests      []digest
	}
	return table.Scan(ctx, fill.table, opts, func(s *state, b *table.Batch) error {
		if err := fill.encode(&s.records, b); err != nil {
			return err
		}
		s.digests = s.digests[:0]
		for row := range b.Rows {
			s.key = s.key[:0]
			for i, e := range fill.encoders {
				if v := &b.Columns[e.source]; len(v.Ends) > 0 {
					s.key = append(le.AppendUint64(s.key, uint64(len(v.Row(row)))), v.Row(row)...)
				} else {
					s.key = fields[i].appendKey(s.key, s.records[row*e.stride+e.offset:][:e.Stored()])
				}
			}
			sum := sha256.Sum256(s.key)
			s.digests = append(s.digests, digest(sum[:]))
		}
		return nil
	}, func(s *state, b *table.Batch) error {
		for row, d := range s.digests {
			use(b.First+row, d)
		}
		return nil
	})
}

// appendKey appends bytes that are the same for cells that read the same: for every NaN, and for
// seconds that differ by less than a nanosecond.
func (f *field) appendKey(key, cell []byte) []byte {
	if f.Class != hdf5.Float {
		return append(key, cell...)
	}
	x := load(&f.Type, cell).float()
	if ns, ok := instant(unixEpoch, x); math.IsNaN(x) || ok && f.kind != kindReal {
		return le.AppendUint64(append(key, 0), uint64(ns))
	}
	return le.AppendUint64(append(key, 1), math.Float64bits(x))
}

// without returns a table less some rows, whose numbers rise.
func without(t *table.Table, rows []int) *table.Table {
	less, firsts := *t, t.FirstRows()
	before := func(part int) int {
		n, _ := slices.BinarySearch(rows, firsts[part])
		return n
	}
	less.Parts = slices.Clone(t.Parts)
	for part := range less.Parts {
		less.Parts[part] -= before(part+1) - before(part)
	}
	less.Read = func(ctx context.Context, part int, into []table.Values) error {
		all := make([]table.Values, len(into))
		if err := t.Read(ctx, part, all); err != nil {
			return err
		}
		for i, v := range all {
			size, dropped := t.Columns[i].Element().Size(), rows[before(part):]
			into[i].Levels = v.Levels
			for row := range t.Parts[part] {
				switch {
				case len(dropped) > 0 && dropped[0] == firsts[part]+row:
					dropped = dropped[1:]
				case row < len(v.Ends):
					into[i].Data = append(into[i].Data, v.Row(row)...)
					into[i].EndRow()
				case (row+1)*size <= len(v.Data): // the caller reports a part that has become shorter
					into[i].Data = append(into[i].Data, v.Data[row*size:][:size]...)
				}
			}
		}
		return nil
	}
	return &less
}
