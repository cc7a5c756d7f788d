package bpindex

import "github.com/sheaf/sheaf/internal/bp/field"

// Indexes encodes BP's three indexes for one group: the PG index, the vars index and the
// attributes index. Each is a count and a length, and then its entries:
//
//	PG     u16 length | str group | 'n' | u32 rank | str "" | u32 time index | u64 offset
//	other  u32 length | u32 id | str group | str name | str "" | u8 type | u64 sets | sets
type Indexes struct{ Group string }

// GroupEntrySize returns the length of each entry of the PG index.
func (x Indexes) GroupEntrySize() int64 { return int64(2 + 2 + len(x.Group) + 1 + 4 + 2 + 4 + 8) }

// AppendGroupEntry appends an entry of the PG index.
func (x Indexes) AppendGroupEntry(b []byte, step, rank int, offset int64) []byte {
	b = append(field.AppendStr(field.AppendU16(b, x.GroupEntrySize()-2), x.Group), 'n')
	return field.AppendU64(field.AppendU32(field.AppendStr(field.AppendU32(b, rank), ""), step+1), offset)
}

// DecodeGroupEntry is the inverse of AppendGroupEntry.
func (x Indexes) DecodeGroupEntry(entry []byte) (step, rank int, offset int64, err error) {
	d := newDecoder(entry)
	d.Take(2)
	named := string(d.Str()) == x.Group
	d.U8()
	rank = int(d.U32())
	if !named || len(d.Str()) > 0 {
		d.Fail("a process group is not one of the output's")
	}
	step, offset = int(d.U32())-1, int64(d.U64())
	return step, rank, offset, d.Finish()
}

// EntryHeaderSize returns the length of what precedes the sets of a variable or attribute.
func (x Indexes) EntryHeaderSize(name string) int64 {
	return int64(4 + 4 + 2 + len(x.Group) + 2 + len(name) + 2 + 1 + 8)
}

// AppendEntryHeader appends what precedes the sets of a variable or attribute.
func (x Indexes) AppendEntryHeader(b []byte, id int, name string, t Type, sets Amount) []byte {
	b = field.AppendU32(field.AppendU32(b, x.EntryHeaderSize(name)-4+sets.Bytes), id)
	b = field.AppendStr(field.AppendStr(field.AppendStr(b, x.Group), name), "")
	return field.AppendU64(append(b, byte(t)), sets.Blocks)
}

// EncodeAttributes returns the whole attributes index, numbering its entries from firstID.
func (x Indexes) EncodeAttributes(attributes []Attribute, firstID int) []byte {
	var entries, set []byte
	for i := range attributes {
		a := &attributes[i]
		set = appendAttributeSet(set[:0], a)
		entries = x.AppendEntryHeader(entries, firstID+i, a.Name, a.Type, Amount{1, int64(len(set))})
		entries = append(entries, set...)
	}
	return append(field.AppendU64(field.AppendU32(nil, len(attributes)), len(entries)), entries...)
}

// DecodeAttributes returns the entries of an attributes index. They refer to index.
func (Indexes) DecodeAttributes(index []byte) (attributes []Attribute, _ error) {
	d := newDecoder(index)
	n := d.U32()
	for d.Take(8); n > 0 && d.Err == nil; n-- {
		attributes = append(attributes, d.attributeEntry())
	}
	return attributes, d.Finish()
}

func (d *decoder) attributeEntry() Attribute {
	d.Take(4 + 4)
	d.Str()
	a := Attribute{Name: d.name()}
	d.Str()
	a.Type = Type(d.U8())
	sets := d.U64()
	block, _ := d.set(a.Type, true)
	if sets != 1 || block.Value == nil || len(block.Box.Count) != 1 {
		d.Fail("attribute %q has no single value", a.Name)
		return a
	}
	// Parsing the value again ties it to the count, whichever came first.
	value := newDecoder(block.Value)
	a.Count, a.Data = block.Box.Count[0], value.attributeValue(a.Type, block.Box.Count[0])
	if err := value.Finish(); err != nil {
		d.Fail("attribute %q has the wrong length", a.Name)
	}
	a.File, a.Entry, a.Payload = block.File, block.Entry, block.Payload
	return a
}
