package vtkhdf

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan/mesh"
)

// A field is one array of point or cell data. VTKHDF has each in all frames and parts, with one type.
type field struct {
	name, stored string
	onCells      bool
	typ          bpindex.Type
	width        int
}

func (f *field) group() string {
	if f.onCells {
		return "CellData"
	}
	return "PointData"
}

func dataOf(p *mesh.Part, onCells bool) (fields []mesh.Field, rows int) {
	points, cells := p.Count()
	if onCells {
		return p.CellData, cells
	}
	return p.PointData, points
}

// valuesOn returns the field's values on a part. If the part lacks them, they are NaN and it reports false.
func (f *field) valuesOn(p *mesh.Part) (mesh.Array, bool) {
	fields, rows := dataOf(p, f.onCells)
	if i := slices.IndexFunc(fields, func(other mesh.Field) bool { return other.Name == f.name }); i >= 0 {
		return fields[i].Array, true
	}
	if f.name == mesh.GhostField {
		return mesh.Uniform(rows, 0), true
	}
	return mesh.Array{Rows: rows, Components: slices.Repeat([]mesh.Component{{Offset: math.NaN()}}, f.width)}, rows == 0
}

// fields returns those of all frames. taken has the names that they must not be stored under, or is nil.
func (b *block) fields(taken map[string]bool) (all []*field, _ error) {
	for _, onCells := range []bool{false, true} {
		found, err := b.findFields(onCells)
		if err != nil {
			return nil, err
		}
		own := map[string]bool{}
		for _, f := range found {
			f.stored = uniqueName(f.name, own)
			if taken != nil && f.name != mesh.GhostField {
				for taken[f.group()+f.stored] {
					f.stored = uniqueName(f.stored+"_"+b.name, own)
				}
				taken[f.group()+f.stored] = true
			}
			b.allowForGaps(f)
		}
		all = append(all, found...)
	}
	return all, nil
}

func (b *block) findFields(onCells bool) (found []*field, _ error) {
	byName := map[string]*field{}
	for frame, parts := range b.parts {
		for i := range parts {
			fields, _ := dataOf(&parts[i], onCells)
			for _, given := range fields {
				own := &field{name: given.Name, onCells: onCells, typ: given.Type(), width: len(given.Components)}
				if given.Vector {
					own.width = max(3, own.width)
				}
				if given.Packings() != nil {
					own.typ = bpindex.Float64
				}
				if given.Name == mesh.GhostField {
					own.typ = bpindex.Uint8
				}
				switch f := byName[own.name]; {
				case f == nil:
					byName[own.name], found = own, append(found, own)
				case f.width != own.width:
					return nil, b.fail(frame, fmt.Errorf("%s has %d components, and had %d before: export those steps apart", f.name, own.width, f.width))
				case f.typ != own.typ && given.Rows > 0:
					f.typ = bpindex.Float64
				}
			}
		}
	}
	return found, nil
}

// allowForGaps gives a field that is absent somewhere a type that has NaN.
func (b *block) allowForGaps(f *field) {
	for frame, parts := range b.parts {
		for i := range parts {
			if _, present := f.valuesOn(&parts[i]); present {
				continue
			}
			remark := fmt.Sprintf("%q is NaN where it was not written or does not fit, as in step %d", f.name, b.frames[frame].Step)
			if f.typ != bpindex.Float32 && f.typ != bpindex.Float64 {
				f.typ = bpindex.Float64
				remark += ", and so is stored as float64"
			}
			b.Remarks = append(b.Remarks, remark)
			return
		}
	}
}

// fieldDataset returns the dataset of a field below a group.
func (b *block) fieldDataset(group string, f *field) *dataset {
	return b.dataset(group+"/"+f.group()+"/"+f.stored, f.typ, f.width)
}

// anyLevel chooses the parts of all levels.
const anyLevel = -1

// addField adds a field's values on the parts of a level, unless the dataset has the same already. It returns their first row.
func (b *block) addField(ctx context.Context, d *dataset, f *field, frame int, parts []mesh.Part, level int) (row int, err error) {
	each := func(parts []mesh.Part, visit func(mesh.Array)) {
		for i := range parts {
			if level == anyLevel || parts[i].Grid.Level == level {
				values, _ := f.valuesOn(&parts[i])
				visit(values)
			}
		}
	}
	key := sha256.New()
	each(parts, func(a mesh.Array) { fmt.Fprintln(key, a.Key()) })
	row = d.addShared(string(key.Sum(nil)), func() {
		err = b.addFrom(ctx, frame, parts, func(_ context.Context, parts []mesh.Part, into []*dataset) error {
			each(parts, into[0].addValuesOf)
			return nil
		}, d)
	})
	return row, err
}

// offsetsName returns the name, below Steps, of the list of a field's first row in each frame.
func (f *field) offsetsName() string { return f.group() + "Offsets/" + f.stored }

// pointType returns float32 if all points have that type, and otherwise float64.
func (b *block) pointType() bpindex.Type {
	for _, parts := range b.parts {
		for _, p := range parts {
			if points, _ := p.Count(); points > 0 && p.Points.Type() != bpindex.Float32 {
				return bpindex.Float64
			}
		}
	}
	return bpindex.Float32
}
