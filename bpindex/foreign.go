package bpindex

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sheaf/sheaf/internal/bp/adios"
)

// errForeign is how the search for Sheaf's footer says that it found ADIOS's.
var errForeign = errors.New("ADIOS wrote it")

// loadForeign makes x the index of a file that ADIOS wrote. A summary's id is then
// its position among that file's variables.
func (x *Index) loadForeign() error {
	f, err := adios.Open(x.fsys, x.path)
	if err != nil {
		return err
	}
	setup := Setup{Subfiles: f.Subfiles}
	if len(f.Groups) > 0 {
		setup.Group = f.Groups[0].Name
	}
	x.reset(Identity{}, setup)
	x.foreign, x.finished = f, !f.Active
	if f.Unlisted {
		x.failure = "md.0 describes more steps than md.idx lists"
	}
	x.catalog.steps, x.catalog.groups = f.Steps, len(f.Groups)
	for _, v := range f.Variables {
		t := Type(v.Type)
		def := Definition{Name: v.Name, Type: t, Kind: foreignKinds[v.Kind], Dims: v.Dims, ColumnMajor: v.ColumnMajor}
		s := x.catalog.define(def, t.foreignRange(v.Bounds))
		for _, step := range v.Steps {
			if last := s.find(step.Number - 1); last != nil && slices.Equal(last.shape, step.Shape) {
				last.steps++
			} else {
				s.runs = append(s.runs, run{first: step.Number, steps: 1, shape: step.Shape})
			}
		}
	}
	for _, a := range f.Attributes {
		x.attributes[a.Name] = Attribute{Name: a.Name, Type: Type(a.Type), count: a.Count, value: a.Value}
	}
	return nil
}

var foreignKinds = [...]Kind{adios.Scalar: Scalar, adios.Global: Global, adios.Local: Local}

// foreignRange gives unknown bounds as those of no value, which read as nil.
func (t Type) foreignRange(b adios.Bounds) Range {
	r := t.rangeOf(nil)
	r.nan = b.NaN
	if b.Known {
		r.min, r.max = b.Min, b.Max
	}
	return r
}

func (x *Index) foreignBlocks(s *Summary, step int) ([]Block, error) {
	found, err := x.foreign.Blocks(x.foreign.Variables[s.id], step)
	if err != nil {
		return nil, err
	}
	v := Variable{Definition: s.Definition, Shape: s.find(step).shape, Blocks: make([]Block, len(found))}
	for i, b := range found {
		v.Blocks[i] = Block{
			Rank: b.Rank, File: b.File, Entry: b.Entry, Payload: b.Payload,
			Box: b.Box, Range: s.Type.foreignRange(b.Bounds), Value: b.Value, packing: b.Packing,
		}
	}
	if err := v.checkBlocks(); err != nil {
		return nil, damaged("index: %v", err)
	}
	return v.Blocks, nil
}

func (x *Index) readForeign(data io.ReaderAt, s *Summary, b *Block, p []byte, at int64) error {
	size, _ := sizeOf(b.Box.Count, s.Type)
	if b.Value == nil {
		from := adios.Payload{Data: data, File: b.File, Type: adios.Type(s.Type), Offset: b.Payload, Size: size, Packing: b.packing}
		return x.foreign.Read(from, p, at)
	}
	// One of ADIOS2's local values, which are in the index.
	if at < 0 || int64(len(p)) > int64(len(b.Value))-at {
		return fmt.Errorf("%d bytes at %d lie outside a value of %d", len(p), at, len(b.Value))
	}
	copy(p, b.Value[at:])
	return nil
}

// Unreadable returns an error for each variable and attribute that ADIOS wrote and
// that the index leaves out. Each is errors.ErrUnsupported or [ErrDamaged].
func (x *Index) Unreadable() []error {
	if x.foreign == nil {
		return nil
	}
	var list []error
	for _, u := range x.foreign.Unreadable {
		list = append(list, u)
	}
	return list
}
