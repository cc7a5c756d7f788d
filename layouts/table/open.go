package table

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/reader"
)

// ErrNoTables means that a BP file has not been given any by [Describe].
var ErrNoTables = errors.New("it holds no tables")

// Open returns the tables in a BP file, finished or not, with the levels of all ranks
// merged. The caller must call the set's Close.
func Open(ctx context.Context, path string) (*Set, error) { return openIn(ctx, storage.OS, path) }

func openIn(ctx context.Context, fsys storage.FS, path string) (*Set, error) {
	f, err := reader.OpenIn(fsys, path)
	if err != nil {
		return nil, err
	}
	set, err := readSchema(f)
	if err == nil {
		err = checkNoRankIsMissing(f)
	}
	for i := 0; err == nil && i < len(set.Tables); i++ {
		err = (&storedTable{Table: set.Tables[i], file: f}).survey(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	set.Close, set.Inputs = f.Close, []string{path}
	return set, nil
}

func readSchema(f *reader.File) (*Set, error) {
	var text []byte
	for _, a := range f.Attributes() {
		if value, ok := a.Value.(string); ok && a.Name == schemaAttribute {
			text = []byte(value)
		} else if a.Name == schemaAttribute {
			text, _ = a.Value.([]byte)
		}
	}
	if text == nil {
		return nil, ErrNoTables
	}
	s := schema{Set: new(Set)}
	if err := json.Unmarshal(text, &s); err != nil {
		return nil, fmt.Errorf("the description of its tables: %w", err)
	} else if s.Version != schemaVersion {
		return nil, fmt.Errorf("%w: its tables are of version %d, and this release reads %d", errors.ErrUnsupported, s.Version, schemaVersion)
	}
	return s.Set, s.check()
}

func checkNoRankIsMissing(f *reader.File) error {
	for step := range f.Steps() {
		if missing := f.Missing(step); len(missing) > 0 {
			return fmt.Errorf("step %d lacks the rows of ranks %v", step, missing)
		}
	}
	return nil
}

// storedTable is a table in a BP file.
type storedTable struct {
	*Table
	file   *reader.File
	all    []array      // of all columns
	starts []int        // for each column, the index of its first array in all
	places []partExtent // by part
}

// A partExtent is where a part lies in each array.
type partExtent struct {
	step         int
	start, count []int64
}

// survey finds the parts, the levels and the lengths of lists.
func (s *storedTable) survey(ctx context.Context) error {
	for i := range s.Columns {
		s.starts, s.all = append(s.starts, len(s.all)), append(s.all, s.arrays(&s.Columns[i])...)
	}
	s.Read = s.readPart
	if err := s.findParts(ctx); err != nil {
		return err
	}
	for i := range s.Columns {
		var err error
		if c := &s.Columns[i]; c.Kind == Category {
			err = s.mergeLevels(ctx, c, s.starts[i])
		} else if c.Kind == List && len(s.places) > 0 {
			err = s.measure(c, s.starts[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *storedTable) findParts(ctx context.Context) error {
	parts, err := s.file.Variable(s.partsArray())
	if err != nil {
		return nil // nobody put a row
	}
	for _, step := range parts.Steps() {
		counts, err := reader.Read[int64](ctx, s.file, parts.Name(), reader.Step(step))
		if err != nil {
			return err
		}
		if shape := parts.Shape(step); len(shape) != 2 || shape[1] != 1+len(s.all) || slices.ContainsFunc(counts, func(n int64) bool { return n < 0 }) {
			return fmt.Errorf("table %s: step %d does not have the columns that were described", s.Name, step)
		}
		next := make([]int64, len(s.all))
		for row := range slices.Chunk(counts, 1+len(s.all)) {
			s.Parts, s.places = append(s.Parts, int(row[0])), append(s.places, partExtent{step, slices.Clone(next), row[1:]})
			for k := range next {
				next[k] += row[1+k]
			}
		}
	}
	return nil
}

func (s *storedTable) mergeLevels(ctx context.Context, c *Column, k int) error {
	labels := map[string]bool{}
	for part := range s.places {
		levels, err := s.readLevels(ctx, part, k)
		if err != nil {
			return err
		}
		for _, level := range levels {
			labels[level] = true
		}
	}
	c.AddLevels(labels)
	return nil
}

// measure sets a List column's Shortest, Longest and Total from the BP index.
func (s *storedTable) measure(c *Column, k int) error {
	lengths, err := s.file.Variable(s.all[k+1].name)
	if err != nil {
		return err
	}
	least, greatest := lengths.Range()
	c.Shortest, _ = least.(int64)
	c.Longest, _ = greatest.(int64)
	for _, p := range s.places {
		c.Total += p.count[k]
	}
	return nil
}

func (s *storedTable) readPart(ctx context.Context, part int, into []Values) (err error) {
	for i := 0; i < len(into) && err == nil; i++ {
		c, v, k := &s.Columns[i], &into[i], s.starts[i]
		if c.ragged() {
			err = s.readRagged(ctx, part, k, v)
		} else if v.Data, err = s.readArray(ctx, part, k, v.Data); err == nil && c.Kind == Category {
			v.Levels, err = s.readLevels(ctx, part, k)
		}
	}
	return err
}

// readArray reads a part of the k-th array into buffer's memory.
func (s *storedTable) readArray(ctx context.Context, part, k int, buffer []byte) ([]byte, error) {
	p, a := &s.places[part], s.all[k]
	v, err := s.file.Variable(a.name)
	if err != nil {
		return nil, err
	} else if v.Type() != a.Type {
		return nil, fmt.Errorf("%s is %v, and was described as %v", a.name, v.Type(), a.Type)
	} else if p.count[k] > int64(mem.Total()/a.Size()) {
		return nil, fmt.Errorf("%s has a part that is larger than the memory that this process may use", a.name)
	}
	size := int(p.count[k]) * a.Size()
	buffer = slices.Grow(buffer[:0], size)[:size]
	return buffer, s.file.ReadBytes(ctx, buffer, a.name, reader.Step(p.step), reader.Box([]int{int(p.start[k])}, []int{int(p.count[k])}))
}

// readRagged reads the k-th array, and its lengths from the next.
func (s *storedTable) readRagged(ctx context.Context, part, k int, v *Values) (err error) {
	if v.Data, err = s.readArray(ctx, part, k, v.Data); err != nil {
		return err
	}
	lengths, err := s.readArray(ctx, part, k+1, mem.Bytes(v.Ends[:cap(v.Ends)]))
	v.Ends = mem.View[int64](lengths)
	var end int64
	for i, length := range v.Ends {
		end += length * int64(s.all[k].Size())
		if err == nil && (length < 0 || length > int64(len(v.Data)) || end > int64(len(v.Data))) {
			err = fmt.Errorf("%s does not fit %s", s.all[k+1].name, s.all[k].name)
		}
		v.Ends[i] = end
	}
	return err
}

func (s *storedTable) readLevels(ctx context.Context, part, k int) ([]string, error) {
	var v Values
	if err := s.readRagged(ctx, part, k+1, &v); err != nil {
		return nil, err
	}
	levels := make([]string, len(v.Ends))
	for i := range levels {
		levels[i] = string(v.Row(i))
	}
	return levels, nil
}
