package audata

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/layouts/internal/category"
	"github.com/sheaf/sheaf/layouts/table"
)

// The types of columns, by audata's names.
const (
	kindTime      = "time"
	kindTimedelta = "timedelta"
	kindReal      = "real"
	kindInteger   = "integer"
	kindFactor    = "factor"
	kindString    = "string"
	kindBoolean   = "boolean"
	kindComplex   = "complex"
	kindList      = "list"
	kindOther     = "unsupported"
)

// A field is a column as a file has it.
type field struct {
	hdf5.Member
	kind string
	// entry is the column's object within the table's .meta. Changing it changes the .meta.
	entry object
}

func find(fields []field, name string) int {
	return slices.IndexFunc(fields, func(f field) bool { return f.Name == name })
}

var (
	float32Type = hdf5.Type{Class: hdf5.Float, Size: 4}
	float64Type = hdf5.Type{Class: hdf5.Float, Size: 8}

	numberTypes = map[bpindex.Type]hdf5.Type{
		bpindex.Int8: {Class: hdf5.Signed, Size: 1}, bpindex.Uint8: {Class: hdf5.Unsigned, Size: 1},
		bpindex.Int16: {Class: hdf5.Signed, Size: 2}, bpindex.Uint16: {Class: hdf5.Unsigned, Size: 2},
		bpindex.Int32: {Class: hdf5.Signed, Size: 4}, bpindex.Uint32: {Class: hdf5.Unsigned, Size: 4},
		bpindex.Int64: {Class: hdf5.Signed, Size: 8}, bpindex.Uint64: {Class: hdf5.Unsigned, Size: 8},
		bpindex.Float32: float32Type, bpindex.Complex64: complexOf(float32Type),
		bpindex.Float64: float64Type, bpindex.Complex128: complexOf(float64Type),
	}
)

func complexOf(part hdf5.Type) hdf5.Type {
	return hdf5.Type{Class: hdf5.Record, Members: []hdf5.Member{{Name: "r", Type: part}, {Name: "i", Type: part}}}
}

func numberType(t hdf5.Type) (bpindex.Type, bool) {
	for number, stored := range numberTypes {
		if stored.Class == t.Class && stored.Size == t.Size && (t.Class != hdf5.Record || stored.String() == t.String()) {
			return number, true
		}
	}
	return 0, false
}

// codeType returns the integer type that pandas uses for the codes of this many levels.
func codeType(levels int) hdf5.Type {
	switch {
	case levels < math.MaxInt8:
		return numberTypes[bpindex.Int8]
	case levels < math.MaxInt16:
		return numberTypes[bpindex.Int16]
	}
	return numberTypes[bpindex.Int32]
}

// plainKind is the type of a member of which .meta says nothing.
func plainKind(t hdf5.Type) string {
	switch t.Class {
	case hdf5.Signed, hdf5.Unsigned:
		return kindInteger
	case hdf5.Float:
		return kindReal
	case hdf5.Bool:
		return kindBoolean
	case hdf5.Text:
		return kindString
	case hdf5.List:
		if _, ok := numberType(*t.Element); ok {
			return kindList
		}
	case hdf5.Record:
		if _, ok := numberType(t); ok {
			return kindComplex
		}
	}
	return kindOther
}

// newField decides how a column is stored, and completes its entry.
func newField(c *table.Column, entry object) (field, error) {
	f := field{Member: hdf5.Member{Name: c.Name, Type: numberTypes[c.Type]}, entry: entry}
	switch c.Kind {
	case table.Time:
		f.kind, f.Type = kindTime, float64Type
	case table.Duration:
		f.kind, f.Type = kindTimedelta, float64Type
		if c.Meta["type"] == kindTime {
			f.kind = kindTime
		}
	case table.Bool:
		f.Type = hdf5.Type{Class: hdf5.Bool, Size: 1}
	case table.Text:
		f.Type = hdf5.Type{Class: hdf5.Text}
	case table.List:
		f.Type = hdf5.Type{Class: hdf5.List, Element: new(f.Type)}
	case table.Category:
		levels := make([]any, len(c.Levels))
		for i, level := range c.Levels {
			levels[i] = level
			if c.Type == bpindex.Int64 {
				n, err := strconv.ParseInt(level, 10, 64)
				if err != nil || strconv.FormatInt(n, 10) != level {
					return f, fmt.Errorf("column %s has the level %.40q, which is not a whole number", c.Name, level)
				}
				levels[i] = json.Number(level)
			}
		}
		f.kind, f.Type = kindFactor, codeType(len(levels))
		entry["levels"], entry["ordered"] = levels, c.Meta["ordered"] == "true" || entry["ordered"] == true
	case table.Number:
		if kind := c.Meta["type"]; f.Class != hdf5.Record && (kind == kindTime || kind == kindTimedelta) {
			f.kind, f.Type = kind, float64Type
		}
	}
	if f.kind == "" {
		f.kind = plainKind(f.Type)
	}
	f.describeType()
	if comment := c.Meta["comment"]; comment != "" {
		entry["comment"] = comment
	}
	return f, nil
}

// describeType puts the field's type in its entry.
func (f *field) describeType() {
	f.entry["type"] = f.kind
	if f.kind == kindInteger {
		f.entry["signed"] = f.Class == hdf5.Signed
	} else {
		delete(f.entry, "signed")
	}
}

// storedField describes a member, given its entry, which may be nil.
func storedField(m hdf5.Member, entry object) (field, error) {
	f := field{m, plainKind(m.Type), entry}
	switch kind := textAt(entry, "type"); {
	case kind != kindTime && kind != kindTimedelta && kind != kindFactor:
	case f.kind == kindInteger || f.kind == kindReal && kind != kindFactor:
		f.kind = kind
	default:
		return f, fmt.Errorf("column %s is described as a %s, and stored as %v", m.Name, kind, m.Type)
	}
	if f.kind != kindFactor {
		return f, nil
	} else if _, ok := entry["levels"].([]any); !ok {
		return f, fmt.Errorf("column %s is a factor without a list of levels", m.Name)
	}
	seen := map[string]bool{}
	for _, label := range f.labels() {
		if seen[label] {
			return f, fmt.Errorf("column %s has the level %.40q twice", m.Name, label)
		}
		seen[label] = true
	}
	return f, nil
}

// labels returns a factor's levels as text.
func (f *field) labels() []string {
	levels, _ := f.entry["levels"].([]any)
	labels := make([]string, len(levels))
	for i, level := range levels {
		labels[i] = fmt.Sprint(level)
	}
	return labels
}

// numbered reports whether a factor has levels, and all are numbers.
func (f *field) numbered() bool {
	levels, _ := f.entry["levels"].([]any)
	return len(levels) > 0 && !slices.ContainsFunc(levels, func(level any) bool {
		_, ok := level.(json.Number)
		return !ok
	})
}

// plain returns the field without the meaning that its entry gives it.
func (f field) plain() field {
	f.kind = plainKind(f.Type)
	return f
}

// column returns what the field is read as.
func (f *field) column() table.Column {
	c := table.Column{Name: f.Name, Kind: table.Number, Meta: map[string]string{}}
	if comment := textAt(f.entry, "comment"); comment != "" {
		c.Meta["comment"] = comment
	}
	switch f.kind {
	case kindTime:
		c.Kind = table.Time
	case kindTimedelta:
		c.Kind = table.Duration
	case kindBoolean:
		c.Kind = table.Bool
	case kindString:
		c.Kind = table.Text
	case kindList:
		c.Kind = table.List
		c.Type, _ = numberType(*f.Element)
	case kindFactor:
		c.Kind, c.Levels = table.Category, f.labels()
		if f.entry["ordered"] == true {
			c.Meta["ordered"] = "true"
		}
		if f.numbered() && !slices.ContainsFunc(c.Levels, func(level string) bool {
			_, err := strconv.ParseInt(level, 10, 64)
			return err != nil
		}) {
			c.Type = bpindex.Int64
		}
	default:
		c.Type, _ = numberType(f.Type)
	}
	return c
}

// checkWidth reports a record whose description does not fit the 64 KiB that HDF5 has for it.
func checkWidth(fields []field) error {
	size := 8
	for _, f := range fields {
		size += describedIn(f.Member)
	}
	if size > math.MaxUint16-8 {
		return fmt.Errorf("its %d columns take %d bytes to describe, and HDF5 allows 64 KiB: about 1,000 columns with short names", len(fields), size)
	}
	return nil
}

// describedIn returns the bytes that a member takes in a type of HDF5's oldest format.
func describedIn(m hdf5.Member) int {
	size := len(m.Name)&^7 + 8 + 32
	switch m.Class {
	case hdf5.Signed, hdf5.Unsigned:
		return size + 12
	case hdf5.Bool:
		return size + 38
	case hdf5.List:
		return size + 8 + describedIn(hdf5.Member{Type: *m.Element}) - 40
	case hdf5.Record:
		return size + 8 + 2*describedIn(m.Members[0])
	}
	return size + 20
}

// The exponent is short, so that exact arithmetic on it is quick.
var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,3})?$`)

// levelKey makes 2 and 2.0 one level, in a factor of numbers.
func levelKey(label string, numbered bool) string {
	if numbered && jsonNumber.MatchString(label) {
		if value, ok := new(big.Rat).SetString(label); ok {
			return value.RatString()
		}
	}
	return label
}

// codesOf returns a factor's code for each label, or -1 where it has no such level.
func codesOf(f *field, labels []string) []int32 {
	numbered := f.numbered()
	var keys []string
	for _, label := range f.labels() {
		keys = append(keys, levelKey(label, numbered))
	}
	known := category.Of(keys)
	codes := make([]int32, len(labels))
	for i, label := range labels {
		codes[i] = known.Code(levelKey(label, numbered))
	}
	return codes
}

// mergeLevels gives a factor the labels that it lacks, after its own, so that no code
// changes. It returns how many those were.
func mergeLevels(f *field, labels []string) (int, error) {
	levels, _ := f.entry["levels"].([]any)
	numbered, added := f.numbered(), map[string]bool{}
	for i, code := range codesOf(f, labels) {
		label := labels[i]
		switch key := levelKey(label, numbered); {
		case code >= 0 || added[key]:
		case !numbered:
			levels, added[key] = append(levels, label), true
		case jsonNumber.MatchString(label):
			levels, added[key] = append(levels, json.Number(label)), true
		default:
			return 0, fmt.Errorf("column %s has numbers for levels, and %.40q is none", f.Name, label)
		}
	}
	f.entry["levels"] = levels
	return len(added), nil
}
