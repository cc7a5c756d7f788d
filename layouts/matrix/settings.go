package matrix

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/partition"
)

// Settings say how a matrix is stored. The zero value has the first of each choice.
type Settings struct {
	// DType is float64, float32, int64 or int32.
	DType string `json:",omitempty"`
	// Order is that of the labels: label (by their bytes), input (as first seen) or
	// degree (most entries first, which gathers a dense corner).
	Order string `json:",omitempty"`
	// Duplicates is what entries of one cell give: sum, min, max, first, last or error.
	Duplicates string `json:",omitempty"`
	// Directions is those that a sparse leaf is stored in: both, rows or cols. Either
	// alone halves the file, and makes a fetch in the other read all leaves that it crosses.
	Directions string `json:",omitempty"`
	// BlockShapes has one for each level. The default is 65536, 8192 and 1024 square.
	BlockShapes [][2]int `json:",omitempty"`
	// SplitAbove is the most entries in a sparse block that is not cut. The default is 2^20.
	SplitAbove int `json:",omitempty"`
	// Gzip, from 1 to 9, has all arrays shuffled and deflated at that level.
	Gzip int `json:",omitempty"`
	// Memory is the bytes that a build may use, 512 MiB by default. Entries beyond that
	// go to a file beside the target. The labels are always in memory.
	Memory int64 `json:",omitempty"`
}

const (
	format        = "labelled-matrix"
	formatVersion = 1

	maxLevels     = 16
	leastMemory   = 128 << 20
	defaultMemory = 512 << 20

	// The names in a table.Set.
	layoutName   = "matrix"
	triplesTable = "triples"
)

// The two axes, and what each is called.
const (
	byRow = iota
	byCol
)

var (
	axisNames  = [2]string{"row", "col"}
	axisNouns  = [2]string{"row", "column"}
	valueTypes = map[string]bpindex.Type{"float64": bpindex.Float64, "float32": bpindex.Float32, "int64": bpindex.Int64, "int32": bpindex.Int32}
)

// Check reports settings that no matrix can have.
func (s Settings) Check() error { return s.complete() }

func (s *Settings) complete() error {
	if s.BlockShapes == nil {
		s.BlockShapes = [][2]int{{65536, 65536}, {8192, 8192}, {1024, 1024}}
	}
	s.SplitAbove, s.Memory = cmp.Or(s.SplitAbove, 1<<20), cmp.Or(s.Memory, defaultMemory)
	switch {
	case len(s.BlockShapes) == 0 || len(s.BlockShapes) > maxLevels:
		return fmt.Errorf("there must be 1 to %d block shapes", maxLevels)
	case s.SplitAbove < 0:
		return fmt.Errorf("blocks cannot be split above %d entries", s.SplitAbove)
	case s.Gzip < 0 || s.Gzip > 9:
		return fmt.Errorf("the gzip level must be from 0 to 9, not %d", s.Gzip)
	case s.Memory < leastMemory:
		return fmt.Errorf("the memory limit must be at least %d MiB", leastMemory>>20)
	}
	return cmp.Or(
		choose("dtype", &s.DType, "float64", "float32", "int64", "int32"),
		choose("order", &s.Order, "label", "input", "degree"),
		choose("rule for duplicates", &s.Duplicates, "sum", "min", "max", "first", "last", "error"),
		choose("choice of directions", &s.Directions, "both", "rows", "cols"),
		s.nest().Check(2))
}

func choose(what string, value *string, choices ...string) error {
	*value = cmp.Or(*value, choices[0])
	if !slices.Contains(choices, *value) {
		return fmt.Errorf("the %s is one of %s, not %q", what, strings.Join(choices, ", "), *value)
	}
	return nil
}

func (s *Settings) nest() (nest partition.Nest) {
	for _, shape := range s.BlockShapes {
		nest = append(nest, shape[:])
	}
	return nest
}

func (s *Settings) wants(axis int) bool { return s.Directions != [2]string{"cols", "rows"}[axis] }

// Describe returns what a simulation gives [table.Describe], so that it can put triples
// in the set's one table: two columns of text, and one of numbers of the DType.
func (s Settings) Describe() (*table.Set, error) {
	given, _ := json.Marshal(s) // of numbers and strings
	if err := s.complete(); err != nil {
		return nil, err
	}
	return &table.Set{Layout: layoutName, Meta: map[string]string{layoutName: string(given)}, Tables: []*table.Table{textTriples(valueTypes[s.DType])}}, nil
}

// textTriples returns a table of triples that has no rows yet.
func textTriples(value bpindex.Type) *table.Table {
	return &table.Table{
		Name:    triplesTable,
		Columns: []table.Column{{Name: "row", Kind: table.Text}, {Name: "col", Kind: table.Text}, {Name: "value", Kind: table.Number, Type: value}},
	}
}
