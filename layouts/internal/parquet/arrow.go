package parquet

import (
	"encoding/base64"
	"regexp"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/table"
)

// arrowKey is the key in a file's metadata under which Arrow's writers keep what Parquet's types
// cannot say: which integers are durations, which strings are categories, and the zone of times.
// Its value is a Message that holds a Schema, as in Arrow's Message.fbs and Schema.fbs, in base64.
const arrowKey = "ARROW:schema"

// The members of Arrow's union Type.
const (
	arrowInt       = 2
	arrowFloat     = 3
	arrowUTF8      = 5
	arrowBool      = 6
	arrowTimestamp = 10
	arrowList      = 12
	arrowStruct    = 13
	arrowDuration  = 18
)

// The fields of Arrow's table Field.
const (
	fieldName = iota
	fieldNullable
	fieldTag
	fieldType
	fieldDictionary
	fieldChildren
	fieldMetadata
)

// arrowUnits is Arrow's enum TimeUnit.
var arrowUnits = [...]time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}

// arrowZone matches the names of zones that Arrow knows.
var arrowZone = regexp.MustCompile(`^([A-Za-z]+/.+|[-+]\d\d:\d\d)$`)

// arrowSchema returns the value for arrowKey.
func arrowSchema(columns []table.Column, zone *time.Location) string {
	const version5, schemaHeader, nanoseconds = 4, 1, 3
	zoneName := "UTC"
	if arrowZone.MatchString(zone.String()) {
		zoneName = zone.String()
	}
	var fields []flatObject
	for i, c := range columns {
		f := arrowNumber(c.Name, c.Type)
		switch c.Kind {
		case table.Bool:
			f[fieldTag], f[fieldType] = arrowBool, flatObject{}
		case table.Time:
			f[fieldTag], f[fieldType] = arrowTimestamp, flatObject{nanoseconds, zoneName}
		case table.Duration:
			f[fieldTag], f[fieldType] = arrowDuration, flatObject{nanoseconds}
		case table.List:
			element := arrowNumber("element", c.Type)
			element[fieldNullable] = 0
			f[fieldTag], f[fieldType], f[fieldChildren] = arrowList, flatObject{}, []flatObject{element}
		case table.Category:
			ordered := 0
			if c.Meta["ordered"] == "true" {
				ordered = 1
			}
			f[fieldDictionary] = flatObject{i, flatObject{32, 1}, ordered}
		}
		if c.Kind == table.Text || c.Kind == table.Category && c.Type != bpindex.Int64 {
			f[fieldTag], f[fieldType] = arrowUTF8, flatObject{}
		}
		fields = append(fields, f)
	}
	message := appendFlat(make([]byte, 4), 0, flatObject{version5, schemaHeader, flatObject{nil, fields}})
	message = append(message, make([]byte, -len(message)&7)...)
	return base64.StdEncoding.EncodeToString(append(le.AppendUint32([]byte{0xff, 0xff, 0xff, 0xff}, uint32(len(message))), message...))
}

func arrowNumber(name string, t bpindex.Type) flatObject {
	f := flatObject{name, 1, arrowInt, flatObject{8 * t.Size(), 0}, nil, []flatObject{}}
	if fit.IsFloat(t) {
		f[fieldTag], f[fieldType] = arrowFloat, flatObject{t.Size() / 4}
	} else if fit.IsSigned(t) {
		f[fieldType] = flatObject{8 * t.Size(), 1}
	}
	return f
}
