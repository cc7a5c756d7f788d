package h5pack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/category"
	"github.com/sheaf/sheaf/layouts/table"
)

// The keys of a column's Meta. All but the last are also the names of attributes.
const (
	metaParser   = "parser"
	metaRate     = "sample_rate"
	metaChannels = "num_channels"
	metaSubtype  = "flac_subtype"
	metaPathsOf  = "paths_of" // the audio field whose paths these are
)

// A member is a dataset of /data, as it is in every partition.
type member struct {
	name       string
	cell       hdf5.Type
	rowShape   []int
	attributes map[string]any
	audio      bool
	// convert, if set, appends the cells that a column's elements become.
	convert func(cells, elements []byte) ([]byte, error)
}

func (m *member) inHeap() bool { return m.cell.Class == hdf5.Text || m.cell.Class == hdf5.List }

// plan returns the storage plan for this many of the member's rows.
func (m *member) plan(rows int, s Storage) hdf5.Plan {
	const chunkBytes = 64 << 10
	p := hdf5.Plan{Type: m.cell, Shape: append([]int{rows}, m.rowShape...)}
	if !s.compressed() || m.inHeap() {
		return p
	}
	p.Chunk, p.Shuffle, p.LZF = 1, true, s.Compression == "lzf"
	if !m.audio {
		p.Chunk = max(1, chunkBytes/max(1, p.RowSize()))
	}
	if !p.LZF {
		p.Gzip = *cmp.Or(s.Level, new(4))
	}
	return p
}

// A fieldGroup is a table, and the member that each of its columns becomes.
type fieldGroup struct {
	*table.Table
	members []member
	firsts  []int // the first row of each part, and then the number of rows
}

// fieldGroupsOf returns a group for each of a set's tables. They share the rows of the data set.
func fieldGroupsOf(ctx context.Context, set *table.Set, opts table.Options) (sheets []*fieldGroup, _ error) {
	if len(set.Tables) == 0 {
		return nil, errors.New("there are no tables")
	}
	uses, taken := map[string]int{}, map[string]bool{}
	for _, t := range set.Tables {
		for _, c := range t.Columns {
			uses[c.Name]++
		}
	}
	for _, t := range set.Tables {
		if first := set.Tables[0]; t.Rows() != first.Rows() {
			return nil, fmt.Errorf("table %s has %d rows and table %s has %d, but all fields of an h5pack file have as many", first.Name, first.Rows(), t.Name, t.Rows())
		}
		s := &fieldGroup{Table: t, members: make([]member, len(t.Columns)), firsts: t.FirstRows()}
		gaps, err := missingLevels(ctx, t, opts)
		if err != nil {
			return nil, err
		}
		for i, c := range t.Columns {
			m := &s.members[i]
			m.name, m.attributes = c.Name, map[string]any{}
			if uses[c.Name] > 1 {
				m.name = t.Name + "_" + c.Name
			}
			m.name = strings.ReplaceAll(m.name, "/", "_")
			if err = m.describe(c, gaps[i]); err == nil && taken[m.name] {
				err = fmt.Errorf("another column becomes the field %s too", m.name)
			}
			taken[m.name] = true
			if err != nil {
				return nil, fmt.Errorf("table %s, column %s: %w", t.Name, c.Name, err)
			}
		}
		sheets = append(sheets, s)
	}
	return sheets, nil
}

// missingLevels reports which Category columns have missing values. A column that names its parser has
// none.
func missingLevels(ctx context.Context, t *table.Table, opts table.Options) ([]bool, error) {
	gaps := make([]bool, len(t.Columns))
	may := func(c table.Column) bool { return c.Kind == table.Category && c.Meta[metaParser] == "" }
	if !slices.ContainsFunc(t.Columns, may) {
		return gaps, nil
	}
	return gaps, table.Scan(ctx, t, table.Options{Workers: opts.Workers}, nil, func(_ *struct{}, b *table.Batch) error {
		for i, c := range t.Columns {
			gaps[i] = gaps[i] || may(c) && slices.Contains(mem.View[int32](b.Columns[i].Data), -1)
		}
		return nil
	})
}

func (m *member) describe(c table.Column, gaps bool) error {
	if c.Kind == table.Text && c.Meta[metaPathsOf] != "" {
		m.cell = hdf5.Type{Class: hdf5.Text}
		return nil
	} else if err := checkFieldName(m.name); err != nil {
		return err
	}
	p, known := parserNamed(c.Meta[metaParser])
	if name := c.Meta[metaParser]; name == "" {
		p = m.adapt(&c)
	} else if !known || p.kind != c.Kind || (c.Kind == table.Number || c.Kind == table.List) && p.element != c.Type {
		return fmt.Errorf("the parser %q does not give such a column", name)
	}
	m.attributes[metaParser] = p.name
	switch p.kind {
	case table.Text:
		m.cell = hdf5.Type{Class: hdf5.Text}
		return nil
	case table.Category:
		m.categories(c, gaps)
		return nil
	}
	m.cell = hdf5.Type{Class: hdf5.Signed, Size: p.element.Size()}
	if p.float() {
		m.cell.Class = hdf5.Float
	} else if p.name == flacParser {
		m.cell.Class = hdf5.Unsigned
	}
	if p.kind == table.List && c.Shortest == c.Longest && p.name != flacParser {
		m.rowShape = []int{int(c.Longest)}
	} else if p.kind == table.List {
		m.cell = hdf5.Type{Class: hdf5.List, Element: new(m.cell)}
	}
	if p.audio() {
		return m.sound(&c)
	}
	return nil
}

func (m *member) sound(c *table.Column) error {
	rate, _ := strconv.Atoi(c.Meta[metaRate])
	channels, _ := strconv.Atoi(cmp.Or(c.Meta[metaChannels], "1"))
	if rate < 1 || channels < 1 {
		return fmt.Errorf("audio needs a whole %s and %s above 0 in its Meta", metaRate, metaChannels)
	}
	m.audio = true
	m.attributes[metaRate] = strconv.Itoa(rate)
	m.attributes[metaChannels] = int64(channels)
	if c.Meta[metaParser] == flacParser {
		m.attributes["codec"] = "flac"
		m.attributes[metaSubtype] = cmp.Or(c.Meta[metaSubtype], "PCM_16")
	} else if int(c.Shortest)%channels != 0 || int(c.Longest)%channels != 0 {
		return fmt.Errorf("a row's samples do not divide among %d channels", channels)
	} else if channels > 1 && !m.inHeap() {
		m.rowShape = []int{channels, m.rowShape[0] / channels}
	}
	return nil
}

// adapt picks the parser for a column that names none, and whose type h5pack may lack.
func (m *member) adapt(c *table.Column) parser {
	kind, element := c.Kind, c.Element()
	switch kind {
	case table.Text, table.Category:
		element = parser{}.element
	case table.Bool:
		kind, element = table.Number, bpindex.Int8
	case table.Time:
		kind = table.Number
		m.attributes["units"] = "nanoseconds since 1970-01-01 00:00:00 UTC"
	case table.Duration:
		kind = table.Number
		m.attributes["units"] = "nanoseconds"
	}
	switch element {
	case bpindex.Uint8:
		element, m.convert = bpindex.Int16, signed[uint8, int16]
	case bpindex.Uint16:
		element, m.convert = bpindex.Int32, signed[uint16, int32]
	case bpindex.Uint32:
		element, m.convert = bpindex.Int64, signed[uint32, int64]
	case bpindex.Uint64:
		element, m.convert = bpindex.Int64, signed[uint64, int64]
	case bpindex.Complex64, bpindex.Complex128:
		if kind == table.Number {
			kind, c.Shortest, c.Longest = table.List, 1, 1
		}
		c.Shortest, c.Longest, element = 2*c.Shortest, 2*c.Longest, bpindex.Float64
		if c.Type == bpindex.Complex64 {
			element = bpindex.Float32
		}
	}
	return parsers[slices.IndexFunc(parsers, func(p parser) bool { return p.kind == kind && p.element == element })]
}

func signed[From uint8 | uint16 | uint32 | uint64, To int16 | int32 | int64](cells, elements []byte) ([]byte, error) {
	for _, v := range mem.View[From](elements) {
		if To(v) < 0 {
			return nil, fmt.Errorf("%d is beyond int64, the widest that a field holds", v)
		}
		cells = mem.Append(cells, To(v))
	}
	return cells, nil
}

// categories sorts the levels and sets up their conversion to codes. With gaps, the level "" stands for a
// missing value.
func (m *member) categories(c table.Column, gaps bool) {
	labels, sorted := map[string]bool{}, table.Column{Type: c.Type}
	for _, level := range c.Levels {
		labels[level] = true
	}
	if gaps {
		labels[""] = true
	}
	for label := range labels {
		if n, _ := strconv.ParseInt(label, 10, 64); strconv.FormatInt(n, 10) != label {
			sorted.Type = bpindex.Uint8
		}
	}
	sorted.AddLevels(labels)

	codes, texts := category.Of(sorted.Levels), slices.Clone(sorted.Levels)
	for i, level := range sorted.Levels {
		if sorted.Type != bpindex.Int64 {
			quoted, _ := json.Marshal(level) // a string always encodes
			texts[i] = string(quoted)
		}
	}
	m.attributes["categories"] = "[" + strings.Join(texts, ", ") + "]"
	m.cell = hdf5.Type{Class: hdf5.Unsigned, Size: 1}
	if len(sorted.Levels) > 1<<16 {
		m.cell.Size = 4
	} else if len(sorted.Levels) > 1<<8 {
		m.cell.Size = 2
	}

	own, none := make([]int32, len(c.Levels)), codes.Code("")
	for i, level := range c.Levels {
		own[i] = codes.Code(level)
	}
	m.convert = func(cells, elements []byte) ([]byte, error) {
		for _, position := range mem.View[int32](elements) {
			code := none
			if position >= 0 {
				code = own[position]
			} else if !gaps {
				return nil, errors.New("a row has no category")
			}
			cells = mem.Append(cells, code)[:len(cells)+m.cell.Size]
		}
		return cells, nil
	}
}
