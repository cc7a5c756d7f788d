package parquet

import "github.com/sheaf/sheaf/internal/mem"

// Arrow's schema is a FlatBuffer. A table there begins with the distance back to its vtable:
//
//	vtable   uint16 its size, uint16 the table's size, and for each field a uint16 offset in the table, or 0
//	table    int32 distance, then the fields: scalars, or uint32 distances forward to other objects
//	vector   uint32 count, then such distances; a string has bytes instead, and a NUL

// A flatTable is a table within a buffer. An absent one has no fields. Its methods panic on a damaged buffer.
type flatTable struct {
	data []byte
	at   int
}

func (t flatTable) follow(at int) flatTable {
	return flatTable{t.data, at + int(le.Uint32(t.data[at:]))}
}

// place returns where a field is, or 0 if it is absent.
func (t flatTable) place(field int) int {
	if t.at == 0 {
		return 0
	}
	vtable := t.data[t.at-int(int32(le.Uint32(t.data[t.at:]))):]
	if entry := 4 + 2*field; entry < int(le.Uint16(vtable)) && le.Uint16(vtable[entry:]) != 0 {
		return t.at + int(le.Uint16(vtable[entry:]))
	}
	return 0
}

// small returns the low byte of a bool, an enum or a union's tag.
func (t flatTable) small(field int, absent byte) byte {
	if at := t.place(field); at != 0 {
		return t.data[at]
	}
	return absent
}

func (t flatTable) table(field int) flatTable {
	if at := t.place(field); at != 0 {
		return t.follow(at)
	}
	return flatTable{}
}

func (t flatTable) text(field int) string {
	if s := t.table(field); s.at != 0 {
		return string(s.data[s.at+4:][:le.Uint32(s.data[s.at:])])
	}
	return ""
}

func (t flatTable) tables(field int) (all []flatTable) {
	v := t.table(field)
	for i := 0; v.at != 0 && i < int(le.Uint32(v.data[v.at:])); i++ {
		all = append(all, v.follow(v.at+4+4*i))
	}
	return all
}

// A flatObject is a table to be written. Each field is nil, an int, a string, a flatObject or a slice of those.
type flatObject []any

// appendFlat appends an object, and stores the distance to it at the place from.
func appendFlat(data []byte, from int, object any) []byte {
	begin := func() int {
		data = append(data, make([]byte, -len(data)&7)...)
		le.PutUint32(data[from:], uint32(len(data)-from))
		return len(data)
	}
	switch object := object.(type) {
	case string:
		begin()
		data = append(append(le.AppendUint32(data, uint32(len(object))), object...), 0)
	case []flatObject:
		start := begin()
		data = append(le.AppendUint32(data, uint32(len(object))), make([]byte, 4*len(object))...)
		for i, element := range object {
			data = appendFlat(data, start+4+4*i, element)
		}
	case flatObject:
		// Every field gets 8 bytes, which holds and aligns a scalar of any width.
		vtable := []uint16{uint16(4 + 2*len(object)), uint16(8 + 8*len(object))}
		for i, field := range object {
			vtable = append(vtable, 0)
			if field != nil {
				vtable[2+i] = uint16(8 + 8*i)
			}
		}
		data = append(data, make([]byte, len(data)&1)...)
		vtableAt := len(data)
		data = append(data, mem.Bytes(vtable)...)
		start := begin()
		data = append(le.AppendUint64(data, uint64(start-vtableAt)), make([]byte, 8*len(object))...)
		for i, field := range object {
			if n, isScalar := field.(int); isScalar {
				le.PutUint64(data[start+8+8*i:], uint64(n))
			} else if field != nil {
				data = appendFlat(data, start+8+8*i, field)
			}
		}
	}
	return data
}
