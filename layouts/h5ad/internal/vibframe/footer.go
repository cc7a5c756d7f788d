package vibframe

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/layouts/internal/parquet"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// A kind is the type of a column, as messages name it.
type kind string

const (
	integers kind = "an integer"
	times    kind = "a timestamp, an integer or float64"
	floats   kind = "a number"
	flags    kind = "bool"
	texts    kind = "string"
	lists    kind = "a list of numbers"
	nulls    kind = "null"
)

// accepted has the types that a column of each kind may be stored as.
var accepted = map[kind][]kind{
	integers: {"int32", "int64"},
	times:    {"int32", "int64", "float64", "timestamp"},
	floats:   {"int32", "int64", "float32", "float64"},
	lists:    {"list<int32>", "list<int64>", "list<float32>", "list<float64>", "list<null>"},
	flags:    {flags},
	texts:    {texts},
}

type footer struct{ *page.Footer }

func readFooter(f *file) (*footer, error) {
	t, err := page.ReadFooter(f, f.size)
	return &footer{t}, err
}

func kindOf(l *page.Leaf) kind {
	if l.Repeated == 0 && l.Name != l.Field {
		return "struct"
	}
	k := elementOf(l)
	for range l.Repeated {
		k = "list<" + k + ">"
	}
	return k
}

func elementOf(l *page.Leaf) kind {
	switch logical := parquet.LogicalType(l).(type) {
	case *format.NullType:
		return nulls
	case *format.TimestampType:
		if l.Type.V == format.Int64 {
			return "timestamp"
		}
	case nil, *format.StringType, *format.EnumType, *format.IntType:
	default:
		return kind(strings.ToLower(fmt.Sprint(logical)))
	}
	switch l.Type.V {
	case format.Boolean:
		return flags
	case format.Float:
		return "float32"
	case format.Double:
		return "float64"
	case format.ByteArray:
		return texts
	case format.Int96:
		return "timestamp"
	}
	return kind(strings.ToLower(l.Type.V.String()))
}

// A Form says what the cells of a column mean, in one file.
type Form struct {
	Type     format.Type
	Unsigned bool
	// Unit is that of a timestamp. A bare number has none.
	Unit time.Duration
	// A Constant column is not in the file. A KEY=VALUE folder gives its Text, or else its cell as Value.
	Constant bool
	Text     string
	Value    int64
}

func formOf(l *page.Leaf) Form {
	f := Form{Type: l.Type.V}
	switch logical := parquet.LogicalType(l).(type) {
	case *format.IntType:
		f.Unsigned = !logical.IsSigned
	case *format.TimestampType:
		f.Unit = logical.Unit.Value.Duration()
	}
	if f.Type == format.Int96 {
		f.Unit = time.Nanosecond
	}
	return f
}

// integer returns the value of a cell of integers, or the greatest int64 if it is beyond that.
func (f *Form) integer(value int64) int64 {
	switch {
	case value >= 0 || !f.Unsigned:
		return value
	case f.Type == format.Int32:
		return int64(uint32(value))
	}
	return math.MaxInt64
}

// number returns the value of a cell of any numbers.
func (f *Form) number(value int64) float64 {
	switch f.Type {
	case format.Float:
		return float64(math.Float32frombits(uint32(value)))
	case format.Double:
		return math.Float64frombits(uint64(value))
	}
	return float64(f.integer(value))
}

// isNaT reports whether a cell of times is one of the ways in which pandas spells a missing one.
func (f *Form) isNaT(value int64) bool {
	if f.Type == format.Double {
		return math.IsNaN(f.number(value))
	}
	return value == math.MinInt64
}

// A field is a column that a table should have.
type field struct {
	name     string
	kind     kind
	optional bool
}

// constant returns the form of a field whose value is in a folder's name. An empty one is null.
func (f field) constant(text string) (Form, error) {
	form := Form{Constant: true, Type: format.Int64}
	integer, notInteger := strconv.ParseInt(text, 10, 64)
	number, notNumber := strconv.ParseFloat(text, 64)
	flag, notFlag := strconv.ParseBool(text)
	stamp, notStamp := time.Parse("2006-01-02 15:04:05Z", strings.TrimSuffix(text, "Z")+"Z")
	switch {
	case text == "":
		return Form{}, nil
	case f.kind == texts:
		form.Type, form.Text = format.ByteArray, text
	case f.kind == flags && notFlag == nil:
		form.Value = map[bool]int64{true: 1}[flag]
	case f.kind != flags && f.kind != lists && notInteger == nil:
		form.Value = integer
	case (f.kind == floats || f.kind == times) && notNumber == nil:
		form.Type, form.Value = format.Double, int64(math.Float64bits(number))
	case f.kind == times && notStamp == nil && inRange(stamp.UnixMicro()):
		form.Unit, form.Value = time.Nanosecond, stamp.UnixNano()
	default:
		return form, contractErrorf("its folder gives %s as %q, which must be %s", f.name, text, f.kind)
	}
	return form, nil
}

// find returns a field's place among the leaves, or -1 if the file has no values of it. The keys are
// those of the KEY=VALUE folders that the file is in.
func (t *footer) find(f field, keys [][2]string) (int, Form, error) {
	found := -1
	for i := range t.Leaves {
		if t.Leaves[i].Field != f.name {
			continue
		} else if found >= 0 {
			return 0, Form{}, contractErrorf("column %s is a struct, or is there twice, and must be %s", f.name, f.kind)
		}
		found = i
	}
	if key := slices.IndexFunc(keys, func(key [2]string) bool { return key[0] == f.name }); found < 0 && key >= 0 {
		form, err := f.constant(keys[key][1])
		if err == nil && !form.Constant && !f.optional {
			err = contractErrorf("its folder gives %s as null", f.name)
		}
		return -1, form, err
	} else if found < 0 && f.optional {
		return -1, Form{}, nil
	} else if found < 0 {
		return 0, Form{}, contractErrorf("it has no column %s", f.name)
	}
	switch k := kindOf(&t.Leaves[found]); {
	case slices.Contains(accepted[f.kind], k):
		return found, formOf(&t.Leaves[found]), nil
	case t.NumRows == 0, f.optional && (k == nulls || t.allNull(found)):
		return -1, Form{}, nil
	default:
		return 0, Form{}, contractErrorf("column %s is %s, and must be %s", f.name, k, f.kind)
	}
}

// allNull reports whether a flat column has no values. pandas gives such a column the type float64.
func (t *footer) allNull(column int) bool {
	return t.Leaves[column].Repeated == 0 && !slices.ContainsFunc(t.RowGroups, func(g format.RowGroup) bool {
		return g.Columns[column].MetaData.Statistics.NullCount != g.NumRows
	})
}
