package parquet

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
	"github.com/sheaf/sheaf/layouts/table"
)

// A form is a way to store values that takes more than a copy to undo.
type form int

const (
	plain    form = iota
	decimal       // decoded to its digits, as Text
	uuid          // decoded to Text
	half          // a float16
	int96         // nanoseconds of the day, and a Julian day
	interval      // months, days and milliseconds
	constant      // the value in a KEY=VALUE folder's name, as Text
	counter       // pandas' RangeIndex, which only the metadata has
)

// A field is a column as one file stores it.
type field struct {
	name string
	leaf int
	// Kind and Type are those of the decoded cells. A column of the null type has no Kind.
	Kind table.Kind
	Type bpindex.Type
	form form
	// problem names the type of a column that no table can hold.
	problem string

	unit              time.Duration // that a Time or Duration counts
	zoneless          bool          // a Time is what a clock on the wall showed
	scale             int           // of a decimal
	bigEndian         bool          // a decimal is bytes, and no integer
	category, ordered bool
	value             string // of a constant
	start, step       int64  // of a counter
	rowNumber         bool   // it is an index of pandas that has no name
	inIndex           bool   // it is a level of pandas' index
}

const day = 24 * time.Hour

// fieldsOf returns a file's columns. The members of a struct are columns called STRUCT.MEMBER.
func fieldsOf(footer *page.Footer) (fields []field, staleIndex string) {
	metadata, leaves, lists := map[string]string{}, map[string]int{}, map[string]bool{}
	for _, pair := range footer.KeyValueMetadata {
		metadata[pair.Key] = pair.Value
	}
	for _, l := range footer.Leaves {
		leaves[l.Field]++
		lists[l.Field] = lists[l.Field] || l.Repeated > 0
	}
	arrow, spark := arrowFields(metadata[arrowKey]), sparkTypes(metadata["org.apache.spark.sql.parquet.row.metadata"])
	for i := range footer.Leaves {
		l := &footer.Leaves[i]
		f := field{name: cmp.Or(strings.Join(l.Path, "."), strconv.Itoa(i)), leaf: i}
		f.setType(l)
		f.refine(arrowLeaf(arrow[l.Field], l), spark[l.Field])
		if lists[l.Field] {
			if i > 0 && footer.Leaves[i-1].Field == l.Field {
				continue
			}
			f.name = l.Field
			if f.Kind == "" && f.problem == "" { // all are empty
				f.Kind, f.Type = table.Number, bpindex.Float64
			}
			if leaves[l.Field] > 1 || l.Repeated > 1 || len(l.Path) > 3 || f.Kind != table.Number || f.form != plain {
				f.problem = "nested values other than a list of numbers"
			}
			f.Kind, f.category = table.List, false
		}
		fields = append(fields, f)
	}
	pandas := parsePandas(metadata["pandas"])
	if arrow == nil {
		pandas.refine(fields)
	}
	return pandas.withIndex(fields, footer.NumRows)
}

var integerTypes = map[format.IntType]bpindex.Type{
	{BitWidth: 8, IsSigned: true}: bpindex.Int8, {BitWidth: 16, IsSigned: true}: bpindex.Int16,
	{BitWidth: 32, IsSigned: true}: bpindex.Int32, {BitWidth: 64, IsSigned: true}: bpindex.Int64,
	{BitWidth: 8}: bpindex.Uint8, {BitWidth: 16}: bpindex.Uint16, {BitWidth: 32}: bpindex.Uint32, {BitWidth: 64}: bpindex.Uint64,
}

// LogicalType returns a leaf's, or nil. It also translates the annotations of older files.
func LogicalType(l *page.Leaf) format.LogicalTypeValue {
	if l.LogicalType.Value != nil || !l.ConvertedType.Valid {
		return l.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch c := l.ConvertedType.V; {
	case c >= deprecated.Uint8 && c <= deprecated.Int64:
		return &format.IntType{BitWidth: 8 << ((c - deprecated.Uint8) % 4), IsSigned: c >= deprecated.Int8}
	case c == deprecated.Decimal:
		return &format.DecimalType{Scale: l.Scale.V}
	}
	return map[deprecated.ConvertedType]format.LogicalTypeValue{
		deprecated.Date: &format.DateType{}, deprecated.Bson: &format.BsonType{},
		deprecated.TimeMillis: &format.TimeType{Unit: millis}, deprecated.TimeMicros: &format.TimeType{Unit: micros},
		deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: millis},
		deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: micros},
	}[l.ConvertedType.V]
}

func (f *field) setType(l *page.Leaf) {
	integer := l.Type.V == format.Int32 || l.Type.V == format.Int64
	fixed := func(size int32) bool { return l.Type.V == format.FixedLenByteArray && l.TypeLength.V == size }
	fits := integer
	switch logical := LogicalType(l).(type) {
	case *format.NullType:
		fits = true
	case *format.IntType:
		f.Kind = table.Number
		f.Type, fits = integerTypes[*logical]
		fits = fits && integer
	case *format.TimestampType:
		f.Kind, f.unit, f.zoneless = table.Time, logical.Unit.Value.Duration(), !logical.IsAdjustedToUTC
	case *format.DateType:
		f.Kind, f.unit, f.zoneless = table.Time, day, true
	case *format.TimeType:
		f.Kind, f.unit = table.Duration, logical.Unit.Value.Duration()
	case *format.DecimalType:
		f.Kind, f.form, f.scale, f.bigEndian = table.Text, decimal, int(logical.Scale), !integer
		fits = (integer || l.Type.V == format.ByteArray || l.Type.V == format.FixedLenByteArray && l.TypeLength.V < 1000) && f.scale >= 0 && f.scale < 1000
	case *format.UUIDType:
		f.Kind, f.form, fits = table.Text, uuid, fixed(16)
	case *format.Float16Type:
		f.Kind, f.Type, f.form, fits = table.Number, bpindex.Float32, half, fixed(2)
	case *format.StringType, *format.EnumType, *format.JsonType:
		f.Kind, fits = table.Text, l.Type.V == format.ByteArray
	case nil:
		fits = true
		if number, ok := physicalTypes[l.Type.V]; ok {
			f.Kind, f.Type = table.Number, number
		} else if l.Type.V == format.Boolean {
			f.Kind = table.Bool
		} else if l.Type.V == format.ByteArray { // older writers do not mark their strings
			f.Kind = table.Text
		} else if l.Type.V == format.Int96 {
			f.Kind, f.form, f.unit = table.Time, int96, time.Nanosecond
		} else if fixed(12) && l.ConvertedType.V == deprecated.Interval {
			f.Kind, f.form, f.unit = table.Duration, interval, time.Millisecond
		} else {
			f.problem = "bytes that are not text"
		}
	default:
		fits = false
	}
	if !fits {
		f.problem = fmt.Sprintf("the type %v, stored as %v", LogicalType(l), l.Type.V)
	}
}

var physicalTypes = map[format.Type]bpindex.Type{
	format.Int32: bpindex.Int32, format.Int64: bpindex.Int64, format.Float: bpindex.Float32, format.Double: bpindex.Float64,
}

// refine adds what Arrow's or Spark's own description of a column says.
func (f *field) refine(arrow flatTable, spark string) {
	isInt64, tag := f.Kind == table.Number && f.Type == bpindex.Int64, arrow.small(fieldTag, 0)
	switch {
	case isInt64 && tag == arrowDuration:
		f.Kind, f.unit = table.Duration, arrowUnits[arrow.table(fieldType).small(0, 1)]
	case isInt64 && strings.HasPrefix(spark, "interval "):
		f.Kind, f.unit = table.Duration, time.Microsecond
	case strings.HasPrefix(spark, "interval "):
		f.problem = "intervals of months, whose length is not fixed"
	case f.form == int96 && tag == arrowTimestamp:
		f.zoneless = arrow.table(fieldType).text(1) == ""
	}
	if dictionary := arrow.table(fieldDictionary); dictionary.at != 0 {
		f.setCategory(dictionary.small(2, 0) != 0)
	}
	for _, pair := range arrow.tables(fieldMetadata) {
		if pair.text(0) == "ARROW:extension:name" && pair.text(1) == "pandas.period" {
			f.problem = "periods of pandas, which to_timestamp() would turn into times"
		}
	}
}

// setCategory makes a category of a field of texts or integers. Other types cannot be levels.
func (f *field) setCategory(ordered bool) {
	if f.form == plain && (f.Kind == table.Text || f.Kind == table.Number && !fit.IsFloat(f.Type)) {
		f.category, f.ordered = true, ordered
	}
}

// arrowFields returns the fields of the schema under arrowKey, by name.
func arrowFields(encoded string) map[string]flatTable {
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(message) < 12 {
		return nil
	}
	if le.Uint32(message) == 0xffffffff { // a marker, which Arrow 0.15 put before the length
		message = message[4:]
	}
	fields := map[string]flatTable{}
	for _, f := range (flatTable{data: message[4:]}).follow(0).table(2).tables(1) {
		fields[f.text(fieldName)] = f
	}
	return fields
}

// arrowLeaf descends from a top-level field to that of a leaf.
func arrowLeaf(f flatTable, l *page.Leaf) flatTable {
	for _, name := range l.Path[1:] {
		for _, child := range f.tables(fieldChildren) {
			if f.small(fieldTag, 0) != arrowStruct || child.text(fieldName) == name {
				f = child
				break
			}
		}
	}
	return f
}

// sparkTypes returns the names of the simple types in Spark's description of a file, by column.
func sparkTypes(encoded string) map[string]string {
	var schema struct{ Fields []struct{ Name, Type string } }
	_ = json.Unmarshal([]byte(encoded), &schema) // a nested type is no string, and is left empty
	types := map[string]string{}
	for _, f := range schema.Fields {
		types[f.Name] = f.Type
	}
	return types
}

func find(fields []field, name string) int {
	return slices.IndexFunc(fields, func(f field) bool { return f.name == name })
}

// String names the field's type in messages.
func (f *field) String() string {
	switch {
	case f.form == decimal:
		return "decimals"
	case f.Kind == table.Number:
		return f.Type.String() + " numbers"
	}
	return string(f.Kind) + "s"
}
