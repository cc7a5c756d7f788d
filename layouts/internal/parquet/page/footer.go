package page

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/internal/bp/checksum"
)

const (
	magic     = "PAR1"
	maxFooter = 256 << 20
	maxDepth  = 64
)

// A Leaf is a column of the schema.
type Leaf struct {
	*format.SchemaElement
	// Field is the name of the top-level field that it is, or is within. Path has the names from there down.
	Field string
	Path  []string
	// Its values have the definition level Defined. A list has elements from the level Listed.
	Defined, Listed, Repeated int
}

// A Footer describes a file.
type Footer struct {
	format.FileMetaData
	Leaves []Leaf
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

// ReadFooter reads and checks the footer of a file of so many bytes.
func ReadFooter(f io.ReaderAt, length int64) (*Footer, error) {
	var tail [8]byte
	if length < int64(len(magic)+len(tail)) {
		return nil, Damagedf("it has only %d bytes", length)
	} else if err := checksum.ReadFull(f, tail[:], length-8); err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	t := &Footer{end: length - 8 - size}
	switch {
	case string(tail[4:]) == "PARE":
		return nil, errors.New("it is encrypted")
	case string(tail[4:]) != magic:
		return nil, Damagedf("it does not end with %s, so it is cut off or is not Parquet", magic)
	case t.end < int64(len(magic)) || size > maxFooter:
		return nil, Damagedf("its footer claims %d bytes", size)
	}
	data := make([]byte, size)
	if err := checksum.ReadFull(f, data, t.end); err != nil {
		return nil, err
	} else if _, err := unmarshal(data, &t.FileMetaData); err != nil {
		return nil, Damagedf("its footer: %v", err)
	} else if next := t.walk(0, Leaf{}, 0); next != len(t.Schema) {
		return nil, Damagedf("its schema is not a tree")
	}
	rows := t.NumRows
	for i := range t.RowGroups {
		g := &t.RowGroups[i]
		if g.NumRows < 0 || g.NumRows > rows || len(g.Columns) != len(t.Leaves) {
			return nil, Damagedf("a row group does not fit the file")
		}
		rows -= g.NumRows
	}
	if rows != 0 {
		return nil, Damagedf("its row groups lack %d of its %d rows", rows, t.NumRows)
	}
	return t, nil
}

// walk collects the leaves under the i-th element, and returns the next, or -1.
func (t *Footer) walk(i int, l Leaf, depth int) int {
	if i >= len(t.Schema) || depth > maxDepth {
		return -1
	}
	l.SchemaElement = &t.Schema[i]
	if depth == 1 {
		l.Field = l.Name
	}
	if depth > 0 {
		l.Path = append(slices.Clip(l.Path), l.Name)
	}
	if depth > 0 && l.RepetitionType.V != format.Required {
		l.Defined++
		if l.RepetitionType.V == format.Repeated {
			l.Listed, l.Repeated = l.Defined, l.Repeated+1
		}
	}
	if l.NumChildren.V == 0 && depth > 0 {
		t.Leaves = append(t.Leaves, l)
	}
	i++
	for child := int32(0); child < l.NumChildren.V && i >= 0; child++ {
		i = t.walk(i, l, depth+1)
	}
	return i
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
	// Width is the bytes in a value, or 0 for booleans and strings.
	Width int32
}

// Chunk returns a leaf's chunk in a row group. A negative column is absent.
func (t *Footer) Chunk(group, column int) (Chunk, error) {
	if column < 0 {
		return Chunk{}, nil
	}
	l, g := &t.Leaves[column], &t.RowGroups[group]
	m := &g.Columns[column].MetaData
	c := Chunk{m.DataPageOffset, 0, m.NumValues, m.TotalUncompressedSize, m.Type, m.Codec, uint8(l.Defined), uint8(l.Listed), uint8(l.Repeated), l.width()}
	if at := m.DictionaryPageOffset; at > 0 && at < c.Start {
		c.Start = at
	}
	c.End = c.Start + m.TotalCompressedSize
	if c.Start < int64(len(magic)) || c.End <= c.Start || c.End > t.end || c.Type != l.Type.V || c.Entries < g.NumRows || l.Repeated == 0 && c.Entries != g.NumRows {
		return c, Damagedf("column %s of row group %d does not fit the file", l.Field, group)
	}
	return c, nil
}

func (l *Leaf) width() int32 {
	switch l.Type.V {
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return l.TypeLength.V
	}
	return 0
}
