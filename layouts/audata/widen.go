package audata

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/table"
)

// widenKey, in the Meta of a new column, asks that a stored float32 become a float64.
const widenKey = "widen"

// merged returns fields that can hold both the stored rows and the new ones, and gives factors the new levels.
func (s *storedTable) merged(ctx context.Context, t *table.Table, opts table.Options) (fields []field, widened bool, _ error) {
	if s.Type.Class != hdf5.Record || s.Stack != nil || s.External {
		return nil, false, errors.New("only a compound dataset that holds its own rows can be appended to")
	}
	fields = slices.Clone(s.fields)
	integers := map[int]*field{} // by their places in the new rows
	for i := range fields {
		f := &fields[i]
		k := slices.IndexFunc(t.Columns, func(c table.Column) bool { return c.Name == f.Name })
		switch {
		case f.kind == kindOther:
			return nil, false, fmt.Errorf("column %s has %v", f.Name, f.Type)
		case k < 0:
		case f.kind == kindFactor:
			if err := f.widenFactor(&t.Columns[k]); err != nil {
				return nil, false, err
			}
		case f.kind == kindReal && t.Columns[k].Meta[widenKey] == "true":
			f.Type = float64Type
		case f.kind == kindInteger && t.Columns[k].Kind == table.Number:
			if from := numberTypes[t.Columns[k].Type]; from.Class != hdf5.Record && !sameNumber(&from, &f.Type) {
				integers[k] = f
			}
		}
	}
	if err := widenIntegers(ctx, t, integers, opts); err != nil {
		return nil, false, err
	}
	for i, f := range fields {
		if old := &s.fields[i].Type; !sameNumber(old, &f.Type) {
			widened = true
			if f.kind != kindFactor {
				opts.Remarkf("%s: column %s is widened from %v to %v", s.path, f.Name, *old, f.Type)
			}
		}
	}
	return fields, widened, nil
}

func sameNumber(a, b *hdf5.Type) bool { return a.Class == b.Class && a.Size == b.Size }

// widenFactor adds a column's levels, and makes room for their codes.
func (f *field) widenFactor(c *table.Column) error {
	known := len(f.labels())
	added, err := mergeLevels(f, c.Levels)
	if err != nil {
		return err
	} else if added > 0 && f.entry["ordered"] == true && c.Meta["ordered"] != "true" {
		return fmt.Errorf("column %s is ordered, and the level %.40q has no place in its order: --ordered %[1]s puts new levels above all others", f.Name, f.labels()[known])
	}
	// Unsigned codes have none for a missing value.
	if needed := codeType(known + added); needed.Size > f.Size || f.Class == hdf5.Unsigned {
		f.Type = needed
	}
	return nil
}

// widenIntegers gives each field the first type that holds all of its new column: its own, that of
// a signed column, int64, or else float64.
func widenIntegers(ctx context.Context, t *table.Table, fields map[int]*field, opts table.Options) error {
	if len(fields) == 0 {
		return nil
	}
	candidates := map[int][]hdf5.Type{}
	for k, f := range fields {
		candidates[k] = []hdf5.Type{f.Type, numberTypes[bpindex.Int64]}
		if from := numberTypes[t.Columns[k].Type]; from.Class == hdf5.Signed && from.Size > f.Size {
			candidates[k][1] = from
		}
	}
	opts.Progress = nil
	err := table.Scan(ctx, t, opts, nil, func(cell *[8]byte, b *table.Batch) error {
		for k, types := range candidates {
			from := numberTypes[t.Columns[k].Type]
			candidates[k] = slices.DeleteFunc(types, func(into hdf5.Type) bool {
				for row := range b.Rows {
					// A float that large is whole only because it has been rounded.
					n := load(&from, b.Columns[k].Data[row*from.Size:])
					if !store(n, &into, cell[:]) || from.Class == hdf5.Float && math.Abs(n.Float()) >= 1<<53 {
						return true
					}
				}
				return false
			})
		}
		return nil
	})
	for k, f := range fields {
		f.Type = append(candidates[k], float64Type)[0]
		f.kind = plainKind(f.Type)
		if f.entry != nil {
			f.describeType()
		}
	}
	return err
}

func (f *field) holdsFloat32() bool {
	return f.kind == kindReal && f.Size == 4 || f.kind == kindList && sameNumber(f.Element, &float32Type)
}

// narrowed returns a table whose float64 columns are float32 where their fields are. Unless the table
// is lossy, a value that would lose a digit is an error. A wider field is not chosen unasked, since its
// 0.1 would then be 0.10000000149, and no new row with 0.1 would be found to be a duplicate.
func narrowed(t *table.Table, fields []field) *table.Table {
	narrow, firsts, lossy := *t, t.FirstRows(), t.Meta[lossyKey] == "true"
	narrow.Columns = slices.Clone(t.Columns)
	var places []int
	for k, c := range t.Columns {
		if i := find(fields, c.Name); i >= 0 && fields[i].holdsFloat32() && c.Element() == bpindex.Float64 {
			narrow.Columns[k].Type, places = bpindex.Float32, append(places, k)
		}
	}
	narrow.Read = func(ctx context.Context, part int, into []table.Values) error {
		if err := t.Read(ctx, part, into); err != nil {
			return err
		}
		for _, k := range places {
			if row, err := narrowValues(&into[k], &t.Columns[k], lossy); err != nil {
				return fmt.Errorf("row %d, column %s: %w", firsts[part]+row+1, t.Columns[k].Name, err)
			}
		}
		return nil
	}
	return &narrow
}

// narrowValues turns float64 values into float32. With an error it returns the row that caused it.
func narrowValues(v *table.Values, c *table.Column, lossy bool) (row int, _ error) {
	data := make([]byte, 0, len(v.Data)/2)
	for i, x := range mem.View[float64](v.Data) {
		n, fits := fit.FromFloat(x), false
		data, fits = n.AppendAs(data, bpindex.Float32)
		if fits && (lossy || fit.SurvivesFloat32(x)) {
			continue
		}
		row, advice := i, ": --type "+c.Name+"=real widens the column"
		if c.Kind == table.List {
			row, _ = slices.BinarySearch(v.Ends, int64(8*i+1))
			advice = ""
		}
		if !fits {
			return row, fmt.Errorf("%v does not fit the column's type, float32%s", n, advice)
		}
		return row, fmt.Errorf("%v would be rounded to the column's type, float32, which --lossy allows%s", n, advice)
	}
	ends := make([]int64, len(v.Ends))
	for i, end := range v.Ends {
		ends[i] = end / 2
	}
	v.Data, v.Ends = data, ends
	return 0, nil
}
