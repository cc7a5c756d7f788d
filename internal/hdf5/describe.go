package hdf5

/*
#include <string.h>
#include <hdf5.h>

static herr_t reclaim(hid_t type, hid_t space, void *cells) {
#if H5_VERSION_GE(1, 12, 0)
	return H5Treclaim(type, space, H5P_DEFAULT, cells);
#else
	return H5Dvlen_reclaim(type, space, H5P_DEFAULT, cells);
#endif
}

static herr_t leave_as_stored(hid_t from, hid_t to, H5T_cdata_t *state, size_t n, size_t stride,
                              size_t background_stride, void *cells, void *background, hid_t transfer) {
	if (state->command == H5T_CONV_INIT)
		state->need_bkg = H5T_BKG_NO;
	return 0;
}

static herr_t register_references(hid_t text, hid_t reference) {
	return H5Tregister(H5T_PERS_SOFT, "reference", text, reference, leave_as_stored);
}
*/
import "C"

import (
	"bytes"
	"reflect"
	"slices"
	"unsafe"

	"github.com/sheaf/sheaf/internal/mem"
)

// build returns the library's type for t.
func (c *call) build(t Type) C.hid_t {
	switch t.Class {
	case Bool:
		return c.boolType()
	case Text:
		return c.datatype(reflect.TypeFor[string]())
	case List:
		return c.temp(C.H5Tvlen_create(c.build(*t.Element)))
	case Record:
		ids := make([]C.hid_t, len(t.Members))
		for i, m := range t.Members {
			ids[i] = c.build(m.Type)
		}
		return c.compound(t.Members, ids)
	}
	if number := t.Number(); number != nil {
		return c.datatype(number)
	}
	c.failf("cannot store %v", t)
	return closed
}

func (c *call) boolType() C.hid_t {
	id := c.temp(C.H5Tenum_create(C.H5T_STD_I8LE_g))
	for value, name := range []string{"FALSE", "TRUE"} {
		c.check(C.H5Tenum_insert(id, c.text(name), unsafe.Pointer(new(int8(value)))))
	}
	return id
}

// compound returns a packed compound type. The library repacks members whose size differs in a file.
func (c *call) compound(members []Member, ids []C.hid_t) C.hid_t {
	var size, offset C.size_t
	for _, id := range ids {
		size += C.H5Tget_size(id)
	}
	compound := c.temp(C.H5Tcreate(C.H5T_COMPOUND, size))
	for i, id := range ids {
		c.check(C.H5Tinsert(compound, c.text(members[i].Name), offset, id))
		offset += C.H5Tget_size(id)
	}
	return compound
}

// A view is how cells of a file's type are read into memory.
type view struct {
	Type
	id      C.hid_t
	size    int // in memory
	fixed   bool
	members []view
}

// maxNesting bounds the records within records.
const maxNesting = 4

// view describes a file's type. With only, it leaves out a record's other members.
func (c *call) view(id C.hid_t, only []string, depth int) (v view) {
	size := int(C.H5Tget_size(id))
	switch class := C.H5Tget_class(id); {
	case c.err != nil || depth > maxNesting:
	case class == C.H5T_INTEGER && size <= 8 && size&(size-1) == 0:
		v.Type = Type{Class: Signed, Size: size}
		if C.H5Tget_sign(id) == C.H5T_SGN_NONE {
			v.Class = Unsigned
		}
	case class == C.H5T_FLOAT && size <= 8:
		v.Type = Type{Class: Float, Size: 4 * (1 + (size-1)/4)}
	case class == C.H5T_ENUM && C.H5Tequal(id, c.boolType()) > 0:
		v.Type = Type{Class: Bool, Size: 1}
	case class == C.H5T_ENUM:
		return c.view(c.temp(C.H5Tget_super(id)), nil, depth+1)
	case class == C.H5T_STRING && c.heap != nil && C.H5Tis_variable_str(id) > 0:
		v.Class, v.id = Text, c.referenceType()
	case class == C.H5T_STRING:
		v.Class, v.id, v.fixed = Text, c.temp(C.H5Tcopy(id)), C.H5Tis_variable_str(id) <= 0
	case class == C.H5T_VLEN:
		if element := c.view(c.temp(C.H5Tget_super(id)), nil, depth+1); element.Size > 0 {
			v.Type = Type{Class: List, Element: &element.Type}
		}
	case class == C.H5T_COMPOUND:
		v = c.recordView(id, only, depth)
	}
	if v.Class != Other && v.id == 0 {
		v.id = c.build(v.Type)
	}
	if v.Class != Other {
		v.size = int(C.H5Tget_size(v.id))
	}
	return v
}

func (c *call) recordView(id C.hid_t, only []string, depth int) (v view) {
	var ids []C.hid_t
	var readable []Member
	for i := range C.uint(max(0, C.H5Tget_nmembers(id))) {
		text := C.H5Tget_member_name(id, i)
		name := C.GoString(text)
		C.H5free_memory(unsafe.Pointer(text))
		if only != nil && !slices.Contains(only, name) {
			continue
		}
		member := c.view(c.temp(C.H5Tget_member_type(id, i)), nil, depth+1)
		if member.Class == Record && member.variableLength() {
			member = view{}
		}
		v.members, v.Members = append(v.members, member), append(v.Members, Member{name, member.Type})
		if member.Class != Other {
			ids, readable = append(ids, member.id), append(readable, Member{name, member.Type})
		}
	}
	if len(ids) == 0 || depth > 0 && len(ids) < len(v.members) {
		return view{}
	}
	v.Class, v.id = Record, c.compound(readable, ids)
	return v
}

// load calls read to fill memory with n cells. It returns the cells, or those of each member of a record.
func (c *call) load(v view, n int, read func(memory C.hid_t, to unsafe.Pointer) C.herr_t) []Cells {
	switch {
	case c.err != nil:
		return nil
	case v.Class == Other:
		c.failf("it has %v", v.Type)
		return nil
	case n > mem.Total()/max(v.size, 1):
		c.failf("%d cells are more than the memory that this process may use", n)
		return nil
	}
	buffer := mem.Aligned(n * v.size)
	if to := unsafe.Pointer(unsafe.SliceData(buffer)); n > 0 {
		c.check(read(v.id, to))
		if c.err != nil {
			return nil
		} else if v.variableLength() {
			defer func() { c.check(C.reclaim(v.id, c.dataspace(n), to)) }()
		}
	}
	if v.Class != Record {
		return []Cells{c.gather(&v, buffer, n, v.size)}
	}
	all, offset := make([]Cells, len(v.members)), 0
	for i, m := range v.members {
		if m.Class != Other && n > 0 {
			all[i] = c.gather(&m, buffer[offset:], n, v.size)
		}
		offset += m.size
	}
	return all
}

// gather copies out n cells that are stride bytes apart.
func (c *call) gather(v *view, buffer []byte, n, stride int) (cells Cells) {
	if !v.variableLength() && stride == v.size {
		return Cells{Data: buffer}
	} else if v.variableLength() {
		cells.Ends = make([]int64, n)
	} else {
		cells.Data = mem.Aligned(n * v.size)[:0]
	}
	for i := range n {
		value := buffer[i*stride:][:v.size]
		switch {
		case v.fixed:
			value, _, _ = bytes.Cut(value, []byte{0})
		case v.Class == Text && c.heap != nil:
			if c.err == nil {
				value, c.err = c.heap.text(value)
			}
		case v.Class == Text:
			text := mem.Load[*C.char](value)
			value = nil
			if text != nil {
				value = unsafe.Slice((*byte)(unsafe.Pointer(text)), C.strlen(text))
			}
		case v.Class == List:
			list := mem.Load[C.hvl_t](value)
			value = unsafe.Slice((*byte)(list.p), int(list.len)*v.Element.Size)
		}
		cells.Data = append(cells.Data, value...)
		if cells.Ends != nil {
			cells.Ends[i] = int64(len(cells.Data))
		}
	}
	return cells
}

// CopyAttributes gives the object at path those that it has in another file, whatever their types.
func (f *File) CopyAttributes(from *File, path string) error {
	return do("copy the attributes of", path, func(c *call) {
		source, target := c.open(from, path), c.open(f, path)
		c.eachName(source, 1, func(name string, _ bool) {
			id := c.temp(C.H5Aopen(source, c.text(name), C.H5P_DEFAULT))
			datatype, space := c.temp(C.H5Tcopy(c.temp(C.H5Aget_type(id)))), c.temp(C.H5Aget_space(id))
			cells, size := int(C.H5Sget_simple_extent_npoints(space)), int(C.H5Tget_size(datatype))
			if c.err != nil || cells <= 0 {
				c.attribute(target, name, datatype, space, nil)
				return
			} else if cells > mem.Total()/max(size, 1) {
				c.failf("%s is larger than the memory that this process may use", name)
				return
			}
			data := unsafe.Pointer(&make([]uint64, cells*size/8+1)[0])
			c.check(C.H5Aread(id, datatype, data))
			if c.err == nil {
				c.attribute(target, name, datatype, space, data)
				c.check(C.reclaim(datatype, space, data))
			}
		})
	})
}

// The heap has no checksum, and the library trusts the sizes in it: one changed byte can
// crash it. So it is only asked for the references, and a heapReader follows those.

func (c *call) referenceType() C.hid_t { return c.temp(C.H5Tcreate(C.H5T_OPAQUE, ReferenceSize)) }

func registerReferences() {
	var c call
	C.register_references(c.datatype(reflect.TypeFor[string]()), c.referenceType())
	c.release()
}

// hasPlainAddresses reports whether addresses in a file are 8 bytes, and count from its start.
func (c *call) hasPlainAddresses(f *File) bool {
	var address, length C.size_t
	var userBlock C.hsize_t
	creation := c.temp(C.H5Fget_create_plist(f.id))
	c.check(C.H5Pget_sizes(creation, &address, &length))
	c.check(C.H5Pget_userblock(creation, &userBlock))
	return address == 8 && length == 8 && userBlock == 0
}

// readTextsOf has the call follow heap references itself, unless the library may have unwritten ones.
func (c *call) readTextsOf(f *File) {
	if f.heapSize > 0 {
		c.heap = &heapReader{file: f.direct, size: f.heapSize}
	}
}
