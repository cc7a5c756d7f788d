package hdf5

/*
#include <stdio.h>
#include <stdlib.h>
#include <hdf5.h>

// In a list, each name comes after a byte that says whether its link is hard, and before a NUL.
static herr_t add_link(hid_t group, const char *name, const H5L_info_t *info, void *list) {
	return fprintf(list, "%c%s%c", info->type == H5L_TYPE_HARD ? 'h' : 's', name, 0) < 0 ? -1 : 0;
}

static herr_t add_attribute(hid_t object, const char *name, const H5A_info_t *info, void *list) {
	return fprintf(list, "h%s%c", name, 0) < 0 ? -1 : 0;
}

// To sort names the library fills a table, and after an error it frees even what it has not
// filled in. So the names are asked for unsorted. The library still builds that table for the attributes
// in a header. Looking up a missing name beforehand decodes them all, and fails cleanly on damage.
static herr_t list_names(hid_t object, int attributes, char **text, size_t *length) {
	FILE *list = open_memstream(text, length);
	herr_t status = -1;
	if (list == NULL)
		return -1;
	if (!attributes)
		status = H5Literate(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_link, list);
	else if (H5Aexists(object, "\x01") >= 0)
		status = H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_attribute, list);
	return fclose(list) == 0 ? status : -1;
}
*/
import "C"

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
)

func (c *call) eachName(object C.hid_t, attributes C.int, visit func(name string, hard bool)) {
	var list *C.char
	var length C.size_t
	c.check(C.list_names(object, attributes, &list, &length))
	text := C.GoStringN(list, C.int(length))
	C.free(unsafe.Pointer(list))
	entries := strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
	slices.SortFunc(entries, func(a, b string) int { return strings.Compare(a[1:], b[1:]) })
	for _, entry := range entries {
		if c.err == nil {
			visit(entry[1:], entry[0] == 'h')
		}
	}
}

// List returns the members of a group, by name. A group can contain itself, so
// whoever walks a tree must bound the depth.
func (f *File) List(path string) (entries []Entry, err error) {
	err = do("list", path, func(c *call) {
		group := c.open(f, path)
		c.eachName(group, 0, func(name string, hard bool) {
			entry := Entry{Name: name}
			c.validate(f, path+"/"+name)
			if hard && c.err == nil {
				object := c.keep(C.H5Oopen(group, c.text(name), C.H5P_DEFAULT))
				kind := C.H5Iget_type(object)
				entry.Group, entry.Array = kind == C.H5I_GROUP, kind == C.H5I_DATASET
				c.check(C.H5Oclose(object))
			}
			entries = append(entries, entry)
		})
	})
	return entries, err
}

// Has reports whether a path leads to anything.
func (f *File) Has(path string) bool {
	return do("find", path, func(c *call) { c.open(f, path) }) == nil
}

// Attributes returns those of the object at path. A value is a string, bool, int64 or float64, or a slice
// of one of those, whatever its own size and shape. It is nil if the attribute has none, or another type.
func (f *File) Attributes(path string) (attributes map[string]any, err error) {
	attributes = map[string]any{}
	err = do("read the attributes of", path, func(c *call) {
		object := c.open(f, path)
		c.readTextsOf(f)
		c.eachName(object, 1, func(name string, _ bool) {
			id := c.temp(C.H5Aopen(object, c.text(name), C.H5P_DEFAULT))
			attributes[name] = c.attributeValue(id)
		})
	})
	return attributes, err
}

// AttributeNamed returns one attribute's value. It works even where the library is too old to list them all.
func (f *File) AttributeNamed(path, name string) (value any, err error) {
	err = do("read attribute "+name+" of", path, func(c *call) {
		c.readTextsOf(f)
		if id := c.temp(C.H5Aopen(c.open(f, path), c.text(name), C.H5P_DEFAULT)); c.err == nil {
			value = c.attributeValue(id)
		}
	})
	return value, err
}

func (c *call) attributeValue(id C.hid_t) any {
	v := c.view(c.temp(C.H5Aget_type(id)), nil, 0)
	shape, _ := c.shape(c.temp(C.H5Aget_space(id)))
	switch v.Class {
	case Signed, Unsigned:
		v = view{Type: Type{Class: Signed, Size: 8}, id: C.H5T_STD_I64LE_g, size: 8}
	case Float:
		v = view{Type: Type{Class: Float, Size: 8}, id: C.H5T_IEEE_F64LE_g, size: 8}
	case Other, List, Record:
		return nil
	}
	cells := c.load(v, partition.Whole(shape).Cells(), func(memory C.hid_t, to unsafe.Pointer) C.herr_t { return C.H5Aread(id, memory, to) })
	if c.err != nil {
		return nil
	}
	switch data := cells[0].Data; v.Class {
	case Signed:
		return oneOrAll(mem.View[int64](data), shape)
	case Float:
		return oneOrAll(mem.View[float64](data), shape)
	case Bool:
		values := make([]bool, len(data))
		for i, b := range data {
			values[i] = b != 0
		}
		return oneOrAll(values, shape)
	}
	return oneOrAll(cells[0].Texts(), shape)
}

func oneOrAll[T any](values []T, shape []int) any {
	if len(shape) == 0 {
		return values[0]
	}
	return slices.Clone(values)
}

// Delete removes a name. The space behind it is seldom used again.
func (f *File) Delete(path string) error {
	return do("delete", path, func(c *call) { c.check(C.H5Ldelete(f.id, c.text(path), C.H5P_DEFAULT)) })
}

// DeleteAttribute removes an attribute, if there is one.
func (f *File) DeleteAttribute(path, name string) error {
	return do("delete attribute "+name+" of", path, func(c *call) {
		if object, text := c.open(f, path), c.text(name); C.H5Aexists(object, text) > 0 {
			c.check(C.H5Adelete(object, text))
		}
	})
}

// Copy copies an object of another file, and all below it, to the same path in this one.
func (f *File) Copy(from *File, path string) error {
	return do("copy", path, func(c *call) {
		if name, link := c.text(path), c.linkProperties(); c.err == nil {
			c.check(C.H5Ocopy(from.id, name, f.id, name, C.H5P_DEFAULT, link))
		}
	})
}

// SetComment gives an object a note that, unlike an attribute, few readers show.
func (f *File) SetComment(path, comment string) error {
	return do("set the comment of", path, func(c *call) {
		if len(comment) > MaxComment {
			c.failf("it is longer than %d bytes", MaxComment)
		}
		if object, text := c.open(f, path), c.text(comment); c.err == nil {
			c.check(C.H5Oset_comment(object, text))
		}
	})
}

// Comment returns an object's comment, or "".
func (f *File) Comment(path string) (comment string, err error) {
	err = do("read the comment of", path, func(c *call) {
		buffer := make([]C.char, MaxComment+1)
		c.check(C.herr_t(C.H5Oget_comment(c.open(f, path), &buffer[0], C.size_t(len(buffer)))))
		comment = C.GoString(&buffer[0])
	})
	return comment, err
}
