package parquet

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
)

// A pandasFrame is how pandas describes its DataFrame in a file's metadata.
type pandasFrame struct {
	// Index has for each level the name of a column, or a RangeIndex.
	Index   []json.RawMessage `json:"index_columns"`
	Columns []struct {
		Name     string `json:"field_name"`
		Type     string `json:"pandas_type"`
		Metadata struct{ Ordered bool }
	}
}

func parsePandas(encoded string) (p pandasFrame) {
	_ = json.Unmarshal([]byte(encoded), &p) // without it, the index is columns like any other
	return p
}

// refine says which fields are categories, and which times have no zone. It is for files without
// Arrow's schema, such as fastparquet's.
func (p *pandasFrame) refine(fields []field) {
	for _, c := range p.Columns {
		if c.Type != "categorical" && c.Type != "datetime" {
			continue
		}
		switch i := find(fields, c.Name); {
		case i < 0:
		case c.Type == "categorical":
			fields[i].setCategory(c.Metadata.Ordered)
		case fields[i].Kind == table.Time:
			fields[i].zoneless = true
		}
	}
}

// withIndex puts the index first, under the names that reset_index would give. A RangeIndex without
// a name only counts the rows, and is left out. So is one that does not have the file's number of rows,
// whose name is returned as stale: pyarrow keeps the description when it filters, joins or partitions a table.
func (p *pandasFrame) withIndex(fields []field, rows int64) (_ []field, stale string) {
	var index []field
	for level, entry := range p.Index {
		var name string
		var r struct {
			Name              any
			Start, Stop, Step int64
		}
		if json.Unmarshal(entry, &name) != nil {
			if json.Unmarshal(entry, &r) != nil || r.Name == nil || find(fields, fmt.Sprint(r.Name)) >= 0 {
				continue
			} else if rangeLength(r.Start, r.Stop, r.Step) != rows {
				stale = fmt.Sprint(r.Name)
				continue
			}
			index = append(index, field{name: fmt.Sprint(r.Name), leaf: -1, Kind: table.Number, Type: bpindex.Int64, form: counter, start: r.Start, step: r.Step})
		} else if i := find(fields, name); i >= 0 {
			f := fields[i]
			fields = slices.Delete(fields, i, i+1)
			if strings.HasPrefix(name, "__index_level_") || name == "__null_dask_index__" {
				f.name, f.rowNumber = "index", true
				if len(p.Index) > 1 || find(fields, f.name) >= 0 {
					f.name = "level_" + strconv.Itoa(level)
				}
			}
			index = append(index, f)
		}
	}
	for i := range index {
		index[i].inIndex = true
	}
	return append(index, fields...), stale
}

// rangeLength is Python's len(range(start, stop, step)), or 0 if there is no step.
func rangeLength(start, stop, step int64) int64 {
	if step < 0 {
		start, stop, step = stop, start, -step
	}
	if step == 0 || stop <= start {
		return 0
	}
	return (stop-start-1)/step + 1
}
