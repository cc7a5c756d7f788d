package audata

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/layouts/table"
)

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
