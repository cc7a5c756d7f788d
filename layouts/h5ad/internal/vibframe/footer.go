package vibframe

import (
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// A kind is the type of a column, as messages name it.
type kind string

const (
	integers kind = "int32"
	times    kind = "int64 microseconds"
	floats   kind = "float32"
	flags    kind = "bool"
	texts    kind = "string"
	lists    kind = "list<float32>"
	nulls    kind = "null"
)

type footer struct{ *page.Footer }

func readFooter(f *file) (*footer, error) {
	t, err := page.ReadFooter(f, f.size)
	return &footer{t}, err
}

func kindOf(l *page.Leaf) kind {
	k := elementOf(l)
	for range l.Repeated {
		k = "list<" + k + ">"
	}
	if l.Repeated == 0 && l.Name != l.Field {
		return "struct"
	} else if k == "list<null>" {
		return lists // all are empty
	}
	return k
}

func elementOf(l *page.Leaf) kind {
	switch logical := l.LogicalType.Value.(type) {
	case *format.NullType:
		return nulls
	case *format.TimestampType:
		if _, ok := logical.Unit.Value.(*format.MicroSeconds); !ok || l.Type.V != format.Int64 {
			return "a timestamp in another unit"
		}
		return "timestamp"
	case nil, *format.StringType, *format.EnumType, *format.IntType:
	default:
		return kind(strings.ToLower(fmt.Sprint(logical)))
	}
	if c := l.ConvertedType; c.Valid && c.V == deprecated.TimestampMillis {
		return "a timestamp in another unit"
	} else if c.Valid && c.V == deprecated.Decimal {
		return "decimal"
	}
	switch l.Type.V {
	case format.Boolean:
		return flags
	case format.Float:
		return floats
	case format.Double:
		return "float64"
	case format.ByteArray:
		return texts
	}
	return kind(strings.ToLower(l.Type.V.String()))
}

// A field is a column that a table should have.
type field struct {
	name     string
	kind     kind
	optional bool
}

// find returns a field's place among the leaves, or -1 if it is optional and has no values.
func (t *footer) find(f field) (int, error) {
	found := -1
	for i := range t.Leaves {
		if t.Leaves[i].Field != f.name {
			continue
		} else if found >= 0 {
			return 0, contractErrorf("column %s is a struct, or is there twice, and must be %s", f.name, f.kind)
		}
		found = i
	}
	if found < 0 && f.optional {
		return -1, nil
	} else if found < 0 {
		return 0, contractErrorf("it has no column %s", f.name)
	}
	switch k := kindOf(&t.Leaves[found]); {
	case k == f.kind, k == "int64" && (f.kind == times || f.kind == integers), k == "timestamp" && f.kind == times:
		return found, nil
	case k == nulls && (f.optional || t.NumRows == 0):
		return -1, nil
	default:
		return 0, contractErrorf("column %s is %s, and must be %s", f.name, k, f.kind)
	}
}
