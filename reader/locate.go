package reader

import (
	"context"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
)

// A Place is where a block's elements are stored: dense, row-major and little-endian.
// Whoever reads them there does so without checksums.
type Place struct {
	Box partition.Box
	// Path is absolute. It is empty if the block is stored otherwise, as when compressed.
	Path   string
	Offset int64
}

// Locate returns the places of the blocks that a read of one step would touch, in
// their order. It makes sure that each file is the output's, and long enough.
func (v *Variable) Locate(ctx context.Context, selectors ...Selector) (places []Place, err error) {
	p, err := v.file.plan(v.Name(), selectors)
	if err != nil {
		return nil, err
	} else if len(p.steps) != 1 || v.Kind() == bpindex.Scalar {
		return nil, p.errorf("only one step of an array can be located")
	}
	s, index := p.first, v.file.index
	for _, i := range s.chosen {
		b := &s.blocks[i]
		if _, touched := s.share(b.Box); !touched {
			continue
		}
		place := Place{Box: partition.Box{Start: slices.Clone(b.Box.Start), Count: slices.Clone(b.Box.Count)}}
		if index.Plain(b) {
			place.Path, place.Offset = index.DataPath(b.File), b.Payload
			if err := v.file.reaches(b.File, b.Payload+int64(b.Box.Cells()*v.Type().Size())); err != nil {
				return nil, v.errorf(s.step, "block %d: %w", i, err)
			}
		}
		places = append(places, place)
	}
	return places, context.Cause(ctx)
}

// reaches reports a data file that is not the output's, or ends before an offset.
func (f *File) reaches(number uint32, end int64) error {
	if known, ok := f.lengths.Load(number); ok && known.(int64) >= end {
		return nil
	}
	return f.withDataFile(number, func(file *dataFile) error {
		info, err := file.Stat()
		if err == nil {
			err = f.checks.CheckDataFile(file, number)
		}
		if err != nil {
			return err
		}
		f.lengths.Store(number, info.Size())
		if info.Size() < end {
			return fmt.Errorf("%w: the file is cut off before offset %d", ErrDamaged, end)
		}
		return nil
	})
}
