package vibframe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/internal/bp/checksum"
)

const (
	magic     = "PAR1"
	maxFooter = 256 << 20
	maxDepth  = 64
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

// A leaf is a column of the schema.
type leaf struct {
	*format.SchemaElement
	field string
	// Its values have the definition level defined. A list has elements from the level listed.
	defined, listed, repeated int
}

type footer struct {
	format.FileMetaData
	leaves []leaf
	end    int64 // of the pages
}

// bounded refuses a list that cannot fit, before the decoder makes room for it.
type bounded struct {
	thrift.BytesReader
	size int
}

func (b bounded) ReadList() (thrift.List, error) {
	list, err := b.BytesReader.ReadList()
	if err == nil && (list.Size < 0 || int(list.Size) > b.size-b.BytesRead()) {
		err = io.ErrUnexpectedEOF
	}
	return list, err
}

// unmarshal decodes the start of data, and returns how much that was.
func unmarshal(data []byte, into any) (int, error) {
	r := bounded{new(thrift.CompactProtocol).NewReaderFromBytes(data), len(data)}
	err := thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}

func readFooter(f *file) (*footer, error) {
	var tail [8]byte
	if f.size < int64(len(magic)+len(tail)) {
		return nil, damagedf("it has only %d bytes", f.size)
	} else if err := checksum.ReadFull(f, tail[:], f.size-8); err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	t := &footer{end: f.size - 8 - size}
	switch {
	case string(tail[4:]) == "PARE":
		return nil, errors.New("it is encrypted")
	case string(tail[4:]) != magic:
		return nil, damagedf("it does not end with %s, so it is cut off or is not Parquet", magic)
	case t.end < int64(len(magic)) || size > maxFooter:
		return nil, damagedf("its footer claims %d bytes", size)
	}
	data := make([]byte, size)
	if err := checksum.ReadFull(f, data, t.end); err != nil {
		return nil, err
	} else if _, err := unmarshal(data, &t.FileMetaData); err != nil {
		return nil, damagedf("its footer: %v", err)
	} else if next := t.walk(0, leaf{}, 0); next != len(t.Schema) {
		return nil, damagedf("its schema is not a tree")
	}
	rows := t.NumRows
	for i := range t.RowGroups {
		g := &t.RowGroups[i]
		if g.NumRows < 0 || g.NumRows > rows || len(g.Columns) != len(t.leaves) {
			return nil, damagedf("a row group does not fit the file")
		}
		rows -= g.NumRows
	}
	if rows != 0 {
		return nil, damagedf("its row groups lack %d of its %d rows", rows, t.NumRows)
	}
	return t, nil
}

// walk collects the leaves under the i-th element, and returns the next, or -1.
func (t *footer) walk(i int, l leaf, depth int) int {
	if i >= len(t.Schema) || depth > maxDepth {
		return -1
	}
	l.SchemaElement = &t.Schema[i]
	if depth == 1 {
		l.field = l.Name
	}
	if depth > 0 && l.RepetitionType.V != format.Required {
		l.defined++
		if l.RepetitionType.V == format.Repeated {
			l.listed, l.repeated = l.defined, l.repeated+1
		}
	}
	if l.NumChildren.V == 0 && depth > 0 {
		t.leaves = append(t.leaves, l)
	}
	i++
	for child := int32(0); child < l.NumChildren.V && i >= 0; child++ {
		i = t.walk(i, l, depth+1)
	}
	return i
}

func (l *leaf) kind() kind {
	k := l.element()
	for range l.repeated {
		k = "list<" + k + ">"
	}
	if l.repeated == 0 && l.Name != l.field {
		return "struct"
	} else if k == "list<null>" {
		return lists // all are empty
	}
	return k
}

func (l *leaf) element() kind {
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
	for i := range t.leaves {
		if t.leaves[i].field != f.name {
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
	switch k := t.leaves[found].kind(); {
	case k == f.kind, k == "int64" && (f.kind == times || f.kind == integers), k == "timestamp" && f.kind == times:
		return found, nil
	case k == nulls && (f.optional || t.NumRows == 0):
		return -1, nil
	default:
		return 0, contractErrorf("column %s is %s, and must be %s", f.name, k, f.kind)
	}
}

// A Chunk says where a column of a row group is, and how it is stored. The zero value
// stands for one that is absent.
type Chunk struct {
	Start, End int64
	// Entries counts values, nulls and empty lists. No page is larger than Unpacked.
	Entries, Unpacked int64
	Type              format.Type
	Codec             format.CompressionCodec
	// The greatest definition level, the least of a list's element, and the depth of lists.
	Defined, Listed, Repeated uint8
}

func (t *footer) chunk(group, column int) (Chunk, error) {
	if column < 0 {
		return Chunk{}, nil
	}
	l, g := &t.leaves[column], &t.RowGroups[group]
	m := &g.Columns[column].MetaData
	c := Chunk{m.DataPageOffset, 0, m.NumValues, m.TotalUncompressedSize, m.Type, m.Codec, uint8(l.defined), uint8(l.listed), uint8(l.repeated)}
	if at := m.DictionaryPageOffset; at > 0 && at < c.Start {
		c.Start = at
	}
	c.End = c.Start + m.TotalCompressedSize
	if c.Start < int64(len(magic)) || c.End <= c.Start || c.End > t.end || c.Type != l.Type.V || c.Entries < g.NumRows || l.repeated == 0 && c.Entries != g.NumRows {
		return c, damagedf("column %s of row group %d does not fit the file", l.field, group)
	}
	return c, nil
}
