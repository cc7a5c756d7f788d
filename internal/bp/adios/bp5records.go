package adios

import (
	"iter"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/adios/ffs"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
)

// A recordFormat is an entry of mmd.0, which is parsed when the first record needs it:
//
//	u64 length of the ID | u64 length of the description | ID | description
type recordFormat struct {
	description []byte
	*ffs.Format

	// These are set for a record of variables.
	writtenCount, written *ffs.Field
	fields                []variableField
	// byName has the positions in fields. ADIOS2 2.9 adds a field whenever a name is removed and defined again.
	byName map[string][]int
}

// parseFormats ignores a last entry that is cut off. Only a step that needs it is lost.
func parseFormats(b []byte, bigEndian bool) map[ffs.ID]*recordFormat {
	formats := map[ffs.ID]*recordFormat{}
	const head = 16 + len(ffs.ID{})
	for len(b) >= head {
		idLength, length := number(b[:8], bigEndian), number(b[8:16], bigEndian)
		if idLength != uint64(len(ffs.ID{})) || length > uint64(len(b)-head) {
			break
		}
		formats[ffs.ID(b[16:head])] = &recordFormat{description: b[head:][:length]}
		b = b[head+int(length):]
	}
	return formats
}

// A record is one rank's variables or attributes in one step.
type record struct {
	format *recordFormat // nil if the rank has no such record
	bytes  []byte
	step   *stepEntry
	rank   int
	// written has a bit for each of the format's variables, which is set if the rank wrote that in the step.
	written ffs.List
}

// readStep returns a step's records, by rank, which last until buffer is used again. In md.0 it is
//
//	u64 length | u64 for each record, its length | the ranks' variables | the ranks' attributes
func (f *bp5) readStep(s *stepEntry, buffer *[]byte) (variables, attributes []record, err error) {
	ranks := s.files.len()
	if s.offset+s.length > f.indexSize {
		return nil, nil, errCutOff("md.0")
	} else if s.length < int64(8+16*ranks) {
		return nil, nil, field.Damaged("md.idx gives a step of %d ranks only %d bytes", ranks, s.length)
	}
	*buffer = field.Resize(*buffer, int(s.length))
	b := *buffer
	if err := checksum.ReadFull(f.index, b, s.offset); err != nil {
		return nil, nil, err
	}
	lengths, b := words{b[8:][:16*ranks], f.bigEndian}, b[8+16*ranks:]
	records := make([]record, 2*ranks)
	for i := range records {
		length := lengths.at(i)
		if length == 0 && i >= ranks {
			continue
		} else if length < ffs.HeadSize || length > uint64(len(b)) {
			return nil, nil, field.Damaged("md.0 has a record of %d bytes where %d are left", length, len(b))
		}
		format, err := f.format(ffs.ID(b[:len(ffs.ID{})]))
		if err != nil {
			return nil, nil, err
		} else if i < ranks && format.written == nil {
			return nil, nil, field.Damaged("md.0 has a record of %q in place of variables", format.Structs[0].Name)
		}
		records[i], b = record{format: format, bytes: b[:length], step: s, rank: i % ranks}, b[length:]
		if i >= ranks {
			continue
		}
		r := format.Reader(records[i].bytes)
		records[i].written = r.List(0, format.written, r.Count(0, format.writtenCount), format.written.Size)
		if r.Err != nil {
			return nil, nil, r.Err
		}
	}
	return records[:ranks], records[ranks:], nil
}

func (f *bp5) format(id ffs.ID) (*recordFormat, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	format := f.formats[id]
	if format == nil {
		return nil, cutOff{field.Damaged("md.0 has a record whose format is not in mmd.0")}
	} else if format.Format != nil {
		return format, nil
	}
	parsed, err := ffs.ParseFormat(format.description)
	if err != nil {
		return nil, err
	}
	format.Format = parsed
	if all := parsed.Structs[0].Fields; len(all) >= 3 && all[0].Name == "BitFieldCount" && all[1].Name == "BitField" && (all[1].Size == 4 || all[1].Size == 8) {
		format.writtenCount, format.written = &all[0], &all[1]
		format.byName = make(map[string][]int, len(all)-3)
		for i := range all[3:] {
			format.fields = append(format.fields, parseField(parsed, &all[3+i]))
			name := format.fields[i].name
			format.byName[name] = append(format.byName[name], i)
		}
	}
	return format, nil
}

// writtenFields yields the fields that a rank wrote in the step.
func (rec *record) writtenFields(r *ffs.Reader) iter.Seq[*variableField] {
	format := rec.format
	return func(yield func(*variableField) bool) {
		for i := range rec.written.Len {
			for word := r.Item(rec.written, i); word != 0; word &= word - 1 {
				n := i*8*format.written.Size + bits.TrailingZeros64(word)
				if n >= len(format.fields) || !yield(&format.fields[n]) {
					return
				}
			}
		}
	}
}

// wrote reports whether the rank wrote the format's n-th field in the step.
func (rec *record) wrote(r *ffs.Reader, n int) bool {
	each := 8 * rec.format.written.Size
	return n < rec.written.Len*each && r.Item(rec.written, n/each)>>(n%each)&1 == 1
}

// A variableField is the place of one variable in the records of a format.
type variableField struct {
	*ffs.Field
	name string
	// kind is g for a scalar, l for a local value, and G, L or J for a global, local or joined array.
	kind byte
	typ  bpindex.Type
	// members are those of an array's struct. stored is only there if the array has an operator,
	// and bounds if it has statistics.
	members struct{ axes, blocks, shape, counts, starts, positions, stored, bounds *ffs.Field }
	err     error

	variable *variable5 // which the open has found for it
}

// arrayName is how a field's name goes on after BPG, BPL or BPJ: for a derived array its
// expression, and then the size of an element, its type and the name.
var arrayName = regexp.MustCompile(`(?s)^(?:-\d+-[A-Za-z0-9+/=]*-|_)\d+_(\d+)_(.*)$`)

// These are BP5's codes for a char and a struct.
const typeChar5, typeStruct = 15, 16

// types5 are the types by BP5's codes.
var types5 = [...]bpindex.Type{
	0: typeReference, bpindex.Int8, bpindex.Int16, bpindex.Int32, bpindex.Int64, bpindex.Uint8, bpindex.Uint16, bpindex.Uint32, bpindex.Uint64,
	bpindex.Float32, bpindex.Float64, typeLongDouble, bpindex.Complex64, bpindex.Complex128, bpindex.String, bpindex.Int8,
}

func type5(code int) (bpindex.Type, error) {
	if code == typeStruct {
		return 0, codec.Unsupported("its type is a struct, which Sheaf cannot read")
	} else if code < 1 || code >= len(types5) {
		return 0, codec.Unsupported("it has the unknown type %d", code)
	}
	return types5[code], nil
}

// valueTypes are the types that a scalar's field can have, by the word for them. Their sizes tell them apart.
var valueTypes = map[string][]bpindex.Type{
	"integer":          {bpindex.Int8, bpindex.Int16, bpindex.Int32, bpindex.Int64},
	"unsigned integer": {bpindex.Uint8, bpindex.Uint16, bpindex.Uint32, bpindex.Uint64},
	"char":             {bpindex.Int8},
	"float":            {bpindex.Float32, bpindex.Float64},
	"double":           {bpindex.Float64},
	"complex4":         {bpindex.Complex64},
	"complex8":         {bpindex.Complex128},
}

func parseField(format *ffs.Format, f *ffs.Field) variableField {
	v := variableField{Field: f, name: f.Name}
	if len(f.Name) < 4 || !strings.Contains("glGLJ", f.Name[2:3]) {
		v.err = codec.Unsupported("it is of an unknown kind")
		return v
	}
	v.kind, v.name = f.Name[2], f.Name[4:]
	if v.isValue() {
		v.typ, v.err = valueType(f)
		return v
	}
	match := arrayName.FindStringSubmatch(f.Name[3:])
	if match == nil {
		v.err = field.Damaged("its field has no type")
		return v
	}
	code, _ := strconv.Atoi(match[1]) // a number that is too large is an unknown type
	v.name = match[2]
	if code == typeStruct {
		_, v.name, _ = strings.Cut(v.name, "_") // after the ID of the struct's format
	}
	s, m := format.Struct(f.Type), &v.members
	m.axes, m.blocks, m.shape, m.counts, m.starts = s.Field("Dims"), s.Field("BlockCount"), s.Field("Shape"), s.Field("Count"), s.Field("Offset")
	m.positions, m.stored, m.bounds = s.Field("DataBlockLocation"), s.Field("DataBlockSize"), s.Field("MinMax")
	if code == typeChar5 {
		m.bounds = nil // ADIOS2 2.9 stores a min and max without looking at the values
	}
	v.typ, v.err = type5(code)
	switch {
	case v.err != nil:
	case v.typ == bpindex.String:
		v.err = codec.Unsupported("it is an array of strings, which Sheaf cannot read")
	case slices.Contains([]*ffs.Field{m.axes, m.blocks, m.shape, m.counts, m.starts, m.positions}, nil):
		v.err = field.Damaged("its field is not that of an array")
	default:
		v.err = checkType(v.typ)
	}
	return v
}

func (v *variableField) isValue() bool { return v.kind == 'g' || v.kind == 'l' }

func valueType(f *ffs.Field) (bpindex.Type, error) {
	for _, t := range valueTypes[f.Type] {
		if t.Size() == f.Size {
			return t, nil
		}
	}
	switch f.Type {
	case "string":
		return bpindex.String, nil
	case "float", "double":
		return 0, checkType(typeLongDouble)
	}
	return 0, codec.Unsupported("its type is %q of %d bytes, which Sheaf cannot read", f.Type, f.Size)
}
