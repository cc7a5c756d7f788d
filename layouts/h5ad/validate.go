package h5ad

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"path"
	"slices"

	"github.com/sheaf/sheaf/layouts/internal/anndata"
)

// validateCells is about how many cells are checked at a time.
const validateCells = 1 << 16

// Validate checks a file's encodings, shapes, ids, offsets and times. It reads no samples.
func Validate(ctx context.Context, path string) error {
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Validate(ctx)
}

// validateAs checks the structure of a temporary that is to get that name. An import has checked its
// times already, and an edit leaves them as they are.
func validateAs(ctx context.Context, path, name string) error {
	f, err := openAs(path, name)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.checkStructure(ctx)
}

// Validate is the function [Validate] for a file that is open already.
func (f *File) Validate(ctx context.Context) error {
	if err := f.checkStructure(ctx); err != nil {
		return err
	}
	return f.checkTimes(ctx)
}

func (f *File) checkStructure(ctx context.Context) error {
	for _, family := range families {
		if s := f.raw[family]; s != nil {
			if err := s.validate(ctx); err != nil {
				return err
			}
		}
	}
	if err := cmp.Or(f.checkElement(ctx, "/", 0), f.checkAxes()); err != nil {
		return f.broken(err)
	} else if err := cmp.Or(f.checkIndex(ctx, "/obs"), f.checkIndex(ctx, "/var"), f.checkAligned(ctx, "/obs/snapshot_id")); err != nil {
		return f.broken(err)
	}
	return f.checkTruth(ctx)
}

// versions has the encodings that anndata writes.
var versions = map[string]string{
	"anndata": "0.1.0", "dict": "0.1.0", "dataframe": "0.2.0", "array": "0.2.0", "string-array": "0.2.0", "string": "0.2.0",
	"numeric-scalar": "0.2.0", "categorical": "0.2.0", "awkward-array": "0.1.0", "null": "0.1.0", "bytes": "0.2.0", "rec-array": "0.2.0",
	"nullable-string-array": "0.1.0", "nullable-integer": "0.1.0", "nullable-boolean": "0.1.0",
	"csr_matrix": "0.1.0", "csc_matrix": "0.1.0", "raw": "0.1.0",
}

// checkElement checks the encoding of an element, and of all below it.
func (f *File) checkElement(ctx context.Context, at string, depth int) error {
	encoding := anndata.Encoding(f.hdf, at)
	version, _ := f.hdf.AttributeNamed(at, "encoding-version")
	switch text, _ := version.(string); {
	case context.Cause(ctx) != nil:
		return context.Cause(ctx)
	case depth > 32:
		return fmt.Errorf("%.80s is nested too deeply, or holds itself", at)
	case encoding == "":
		return fmt.Errorf("%s has no encoding-type", at)
	case versions[encoding] == "" || versions[encoding] != text:
		return fmt.Errorf("%s has the unknown encoding %.40q, version %.20q", at, encoding, text)
	case encoding == "dataframe":
		if err := f.checkFrame(at); err != nil {
			return err
		}
	case encoding != "anndata" && encoding != "dict":
		return nil
	}
	entries, err := f.hdf.List(at)
	for _, e := range entries {
		if err == nil {
			err = f.checkElement(ctx, path.Join(at, e.Name), depth+1)
		}
	}
	return err
}

func (f *File) checkFrame(at string) error {
	_, columns, err := anndata.FrameKeys(f.hdf, at)
	if err != nil {
		return err
	}
	rows, err := anndata.Rows(f.hdf, at)
	for _, name := range columns {
		column := at + "/" + name
		err = cmp.Or(err, f.checkRows(column, rows))
		for first := 0; err == nil && first < rows && f.hdf.Has(column+"/codes"); first += validateCells {
			_, err = anndata.ReadColumn(f.hdf, column, first, min(validateCells, rows-first))
		}
	}
	return err
}

func (f *File) checkRows(at string, lengths ...int) error {
	shape, err := anndata.Shape(f.hdf, at)
	if err == nil && !slices.Equal(shape[:min(len(shape), len(lengths))], lengths) {
		err = fmt.Errorf("%s has the shape %v, where %v is needed", at, shape, lengths)
	}
	return err
}

// checkAxes checks that what is aligned with obs or var is as long.
func (f *File) checkAxes() error {
	n, m := f.Rows, f.Columns
	shapes := [][]int{{n}, {n, n}, {m}, {m, m}, {n, m}}
	for i, group := range []string{"/obsm", "/obsp", "/varm", "/varp", "/layers"} {
		if !f.hdf.Has(group) {
			continue
		}
		entries, err := f.hdf.List(group)
		for _, e := range entries {
			err = cmp.Or(err, f.checkRows(group+"/"+e.Name, shapes[i]...))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachText visits a column of text, or a dataframe's index, in blocks.
func (f *File) eachText(ctx context.Context, at string, visit func(first int, texts []string) error) error {
	rows, err := anndata.Rows(f.hdf, at)
	for first := 0; first < rows && err == nil; first += validateCells {
		var texts []string
		if texts, err = f.texts(at, first, min(validateCells, rows-first)); err == nil {
			err = cmp.Or(visit(first, texts), context.Cause(ctx))
		}
	}
	return err
}

// texts returns some rows of a column of text, or of a dataframe's index.
func (f *File) texts(at string, first, count int) ([]string, error) {
	if index, _, err := anndata.FrameKeys(f.hdf, at); err == nil {
		at += "/" + index
	}
	c, err := anndata.ReadColumn(f.hdf, at, first, count)
	texts, ok := c.Values.([]string)
	if err == nil && !ok {
		err = fmt.Errorf("%s does not hold text", at)
	}
	return texts, err
}

// checkIndex looks for an id that is there twice. It keeps hashes, not ids, since there can be millions.
func (f *File) checkIndex(ctx context.Context, frame string) error {
	seed := maphash.MakeSeed()
	var hashes []uint64
	err := f.eachText(ctx, frame, func(_ int, ids []string) error {
		for _, id := range ids {
			hashes = append(hashes, maphash.String(seed, id))
		}
		return nil
	})
	slices.Sort(hashes)
	suspects := map[uint64]bool{}
	for i := 1; i < len(hashes); i++ {
		if hashes[i] == hashes[i-1] {
			suspects[hashes[i]] = true
		}
	}
	if err != nil || len(suspects) == 0 {
		return err
	}
	seen := map[string]bool{}
	return f.eachText(ctx, frame, func(_ int, ids []string) error {
		for _, id := range ids {
			if seen[id] {
				return fmt.Errorf("%s has the id %q twice", frame, id)
			} else if suspects[maphash.String(seed, id)] {
				seen[id] = true
			}
		}
		return nil
	})
}

// checkAligned checks that a column, or a dataframe's index, equals the index of obs.
func (f *File) checkAligned(ctx context.Context, at string) error {
	return f.eachText(ctx, at, func(first int, ids []string) error {
		index, err := f.texts("/obs", first, len(ids))
		for i := range index {
			if index[i] != ids[i] {
				return fmt.Errorf("%s has %q in row %d, where the index of obs has %q", at, ids[i], first+i, index[i])
			}
		}
		return err
	})
}

// validate checks the offsets, and the companions against them.
func (s *rawStore) validate(ctx context.Context) error {
	f, ids := s.file, map[string]bool{}
	for _, c := range s.channels {
		if ids[c.ID] || c.ID == "" {
			return f.broken(fmt.Errorf("the channel id %q of its %s is empty, or there twice", c.ID, s.family))
		}
		ids[c.ID] = true
	}
	var x rawIndex
	var edges offsets
	var lengths []int64
	step := max(1, validateCells/max(1, len(s.channels)))
	for first := 0; first < f.Rows; first += step {
		count := min(step, f.Rows-first)
		err := cmp.Or(context.Cause(ctx), s.index(first, count, &x))
		if err != nil {
			return err
		}
		if lengths, err = anndata.ReadRows(s.lengths, first, count, lengths); err == nil {
			err = s.checkBlock(&x, first, lengths)
		}
		for _, tacho := range s.tacho {
			if err == nil && tacho != nil {
				if err = edges.read(tacho, first, count); err == nil && !slices.Equal(edges.rows, x.rows) {
					err = fmt.Errorf("%s does not have one list for each waveform", path.Dir(tacho.DataPath))
				}
			}
		}
		if err != nil {
			return f.broken(err)
		}
	}
	return nil
}

func (s *rawStore) checkBlock(x *rawIndex, first int, lengths []int64) error {
	taken := make([]bool, len(x.lists)-1)
	for row := range len(x.rows) - 1 {
		own := taken[x.rows[row]-x.rows[0] : x.rows[row+1]-x.rows[0]]
		for channel := range s.channels {
			start, end, present := x.span(row, channel)
			c, cell := &s.channels[channel], row*x.channels+channel
			switch {
			case lengths[cell] != end-start:
				return fmt.Errorf("%s_lengths has %d for %s in row %d, and the offsets give %d", s.family.path(), lengths[cell], c.ID, first+row, end-start)
			case !present:
				continue
			case start == end || s.family == Spectra && end-start != int64(c.Lines):
				return fmt.Errorf("%s: the capture of %s in row %d has %d samples, which its channel cannot have", s.family.path(), c.ID, first+row, end-start)
			case own[x.positions[cell]]:
				return fmt.Errorf("%s_positions gives two channels the same capture in row %d", s.family.path(), first+row)
			}
			own[x.positions[cell]] = true
		}
		if slices.Contains(own, false) {
			return fmt.Errorf("%s has a capture in row %d that belongs to no channel", s.family.path(), first+row)
		}
	}
	return nil
}
