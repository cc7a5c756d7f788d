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
		if err := s.digests(ctx, fill, fields, opts, func(_ int, d digest) { stored[d] = 0 }); err != nil {
			return nil, err
		}
	}
	err = s.digests(ctx, old, fields, opts, func(_ int, d digest) {
		if n, wanted := stored[d]; wanted || !fewNew {
			stored[d] = n + 1
		}
	})
	if err != nil {
		return nil, err
	}
	err = s.digests(ctx, fill, fields, opts, func(row int, d digest) {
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
			seconds := load(&e.Type, (*records)[row*e.stride+e.offset:]).Float()
			times.add(seconds)
			missing = missing || math.IsNaN(seconds)
		}
		return nil
	})
	if err != nil || missing {
		return nil, err
	}
	w := &window{storedTable: s, start: i, end: i, size: s.blockRows()}
	w.from, w.to = w.at(times.least-2e-6), w.at(times.most+2e-6)+1 // see cutLikeAudata
	return w, w.find(ctx, Query{})
}

// digests calls use for each row, in order. The fields give the values their meaning.
func (s *storedTable) digests(ctx context.Context, fill *rowWriter, fields []field, opts table.Options, use func(row int, d digest)) error {
	cut := s.file.Meta["audata_pkg_version"] != nil
	type state struct {
		records, key []byte
		digests      []digest
	}
	return table.Scan(ctx, fill.table, opts, func(own *state, b *table.Batch) error {
		if err := fill.encode(&own.records, b); err != nil {
			return err
		}
		own.digests = own.digests[:0]
		for row := range b.Rows {
			own.key = own.key[:0]
			for i, e := range fill.encoders {
				if v := &b.Columns[e.source]; len(v.Ends) > 0 {
					own.key = append(le.AppendUint64(own.key, uint64(len(v.Row(row)))), v.Row(row)...)
				} else {
					own.key = fields[i].appendKey(own.key, own.records[row*e.stride+e.offset:][:e.Stored()], cut)
				}
			}
			sum := sha256.Sum256(own.key)
			own.digests = append(own.digests, digest(sum[:]))
		}
		return nil
	}, func(own *state, b *table.Batch) error {
		for row, d := range own.digests {
			use(b.First+row, d)
		}
		return nil
	})
}

// appendKey appends bytes that are the same for cells that read the same: for every NaN, and for
// seconds that differ by less than a nanosecond, or with cut, by what audata cuts off.
func (f *field) appendKey(key, cell []byte, cut bool) []byte {
	if f.Class != hdf5.Float {
		return append(key, cell...)
	}
	x := load(&f.Type, cell).Float()
	if cut && f.kind == kindTime {
		x = cutLikeAudata(x)
	}
	if ns, ok := instant(unixEpoch, x); math.IsNaN(x) || ok && f.kind != kindReal {
		return le.AppendUint64(append(key, 0), uint64(ns))
	}
	return le.AppendUint64(append(key, 1), math.Float64bits(x))
}

// cutLikeAudata cuts seconds to microseconds in floating point, as audata does when it stores 4.004 as
// 4.003999. It goes on until that changes nothing, so a time and what audata made of it give the same.
func cutLikeAudata(seconds float64) float64 {
	for {
		cut := math.Trunc(seconds*1e6) / 1e6
		if !(math.Abs(cut) < math.Abs(seconds)) {
			return seconds
		}
		seconds = cut
	}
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
