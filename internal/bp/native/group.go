package native

import (
	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
)

// A process group is laid out as
//
//	u64 length | 'n' | str group | u32 0 | str "" | u32 time index | one method
//	u32 entries | u64 length | variable entries
//	u32 entries | u64 length | attribute entries
//
// and a variable entry as
//
//	u64 length | u32 id | str name | str "" | u8 type | 'n' | dimensions | set
//	payload | for an array, a CRC32C for each 4 KiB of the payload
//
// Readers go by the indexes. Only ADIOS 1's bpdump walks process groups.

const sectionHeaderSize = 4 + 8

func groupHeaderSize(name string) int64 { return int64(8 + 1 + 2 + len(name) + 4 + 2 + 4 + 6) }

func appendGroupHeader(b []byte, length int64, name string, step int) []byte {
	b = field.AppendStr(append(field.AppendU64(b, length), 'n'), name)
	b = field.AppendU32(field.AppendStr(field.AppendU32(b, 0), ""), step+1)
	return append(b, 1, 3, 0, 0, 0, 0) // one method of three bytes: id 0, no parameters
}

func appendSectionHeader(b []byte, entries int, length int64) []byte {
	return field.AppendU64(field.AppendU32(b, entries), length)
}

// entryLayout returns the offsets of the payload and the end of an entry that
// begins at offset and holds size bytes.
func entryLayout(def *bpindex.Definition, offset, size int64) (payload, end int64) {
	payload = offset + int64(8+4+2+len(def.Name)+2+1+1+3+27*def.Dims+def.GroupSetSize())
	if def.Kind == bpindex.Scalar {
		return payload, payload + size
	}
	payload += -payload & (bpindex.Alignment - 1)
	return payload, payload + size + checksum.Size(size)
}

// appendEntryHeader appends all of an entry that comes before its payload.
func appendEntryHeader(b []byte, id int, v *bpindex.Variable, block *bpindex.Block, end int64) []byte {
	start := len(b)
	b = field.AppendStr(field.AppendStr(field.AppendU32(field.AppendU64(b, end-block.Entry), id), v.Name), "")
	b = field.AppendU16(append(b, byte(v.Type), 'n', byte(v.Dims)), 27*v.Dims)
	b, axes := field.Extend(b, 27*len(block.Box.Count))
	for d, count := range block.Box.Count {
		one := axes[27*d:][:27]
		one[0], one[9], one[18] = 'n', 'n', 'n'
		le.PutUint64(one[1:], uint64(count))
		size := 0 // as BP stores it for a local array
		if len(v.Shape) > 0 {
			size = v.Shape[d]
		}
		le.PutUint64(one[10:], uint64(size))
		le.PutUint64(one[19:], uint64(block.Box.Start[d]))
	}
	return v.AppendGroupSet(b, block, int(block.Payload-block.Entry)-(len(b)-start))
}

// appendAttributeEntry appends
//
//	u32 length | u32 id | str name | str "" | 'n' | u8 type | body
//
// and also returns where in b the body begins.
func appendAttributeEntry(b []byte, id int, a *bpindex.Attribute) (_ []byte, body int) {
	start := len(b)
	b = append(field.AppendStr(field.AppendStr(field.AppendU32(field.AppendU32(b, 0), id), a.Name), ""), 'n', byte(a.Type))
	body = len(b)
	switch a.Type {
	case bpindex.String:
		b = append(field.AppendU32(b, len(a.Data)-2), a.Data[2:]...)
	case bpindex.StringArray:
		b = field.AppendU32(b, a.Count)
		for _, s := range a.Value().([]string) {
			b = append(append(field.AppendU32(b, len(s)+1), s...), 0)
		}
	default:
		b = append(field.AppendU32(b, len(a.Data)), a.Data...)
	}
	le.PutUint32(b[start:], uint32(len(b)-start))
	return b, body
}

func attributeEntrySize(a *bpindex.Attribute) int64 {
	size := 4 + 4 + 2 + len(a.Name) + 2 + 2 + 4 + len(a.Data)
	switch a.Type {
	case bpindex.String:
		size -= 2
	case bpindex.StringArray:
		size += 3 * a.Count
	}
	return int64(size)
}
