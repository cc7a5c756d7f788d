package hdf5

// #include <hdf5.h>
import "C"

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/sheaf/sheaf/partition"
)

// A Dataset is an array in a File that is written by boxes. It is closed with its file.
type Dataset struct {
	array   Array // which has the path, the shape and the library's handle
	element reflect.Type
	storage Storage
}

// CreateDataset makes a dataset whose elements have the type of fill, in a
// group that must exist. A number is recorded as the fill value, unless it is zero. That is
// the default anyway, and GDAL and netCDF4 take a recorded fill value to mean that cells are missing.
func (f *File) CreateDataset(path string, shape []int, fill any, storage Storage) (*Dataset, error) {
	d := &Dataset{array: Array{Plan: Plan{Shape: slices.Clone(shape)}, file: f, path: path, id: int64(closed), offset: -1}, element: reflect.TypeOf(fill), storage: storage}
	return d, do("create dataset", path, func(c *call) {
		if fill == nil {
			c.failf("no element type")
			return
		}
		if _, ok := partition.Size(shape, int(d.element.Size())); !ok || len(shape) > MaxAxes {
			c.failf("shape %v is beyond what HDF5 can store", shape)
			return
		}
		datatype, space := c.storedType(f, d.element), c.dataspace(shape...)
		creation := c.objectProperties(f, C.H5P_CLS_DATASET_CREATE_ID_g)
		if !d.holdsStrings() { // the library insists on initialising those
			if bits, _ := binary.Append(nil, binary.LittleEndian, fill); slices.ContainsFunc(bits, func(b byte) bool { return b != 0 }) {
				c.check(C.H5Pset_fill_value(creation, c.datatype(d.element), c.encode(fill)))
			}
			c.arrange(creation, space, storage, int(d.element.Size()))
		}
		name, link := c.text(path), c.linkProperties()
		if c.err == nil {
			c.adopt(&d.array, C.H5Dcreate2(f.id, name, datatype, space, link, creation, C.H5P_DEFAULT))
		}
	})
}

func (d *Dataset) holdsStrings() bool { return d.element.Kind() == reflect.String }

// Write stores little-endian numbers, in row-major order, in box.
func (d *Dataset) Write(box partition.Box, data []byte) error {
	return do("write", d.array.path, func(c *call) {
		size := int(d.element.Size())
		if d.holdsStrings() || len(data)%size != 0 {
			c.failf("%d bytes are not elements of type %v", len(data), d.element)
			return
		}
		d.write(c, box, len(data)/size, unsafe.Pointer(unsafe.SliceData(data)))
	})
}

// WriteValues stores a slice of the dataset's type, in row-major order, in box.
func (d *Dataset) WriteValues(box partition.Box, values any) error {
	return do("write", d.array.path, func(c *call) {
		if reflect.TypeOf(values) != reflect.SliceOf(d.element) {
			c.failf("got a %T for a []%v", values, d.element)
			return
		}
		d.write(c, box, reflect.ValueOf(values).Len(), c.encode(values))
	})
}

func (d *Dataset) write(c *call, box partition.Box, cells int, data unsafe.Pointer) {
	switch {
	case !box.Within(d.array.Shape):
		c.failf("%v is outside shape %v", box, d.array.Shape)
	case cells != box.Cells():
		c.failf("%d values for the %d cells of %v", cells, box.Cells(), box)
	case cells > 0:
		selection := c.temp(C.H5Dget_space(C.hid_t(d.array.id)))
		if len(d.array.Shape) > 0 {
			c.selectBox(selection, box)
		}
		datatype, memory := c.datatype(d.element), c.dataspace(box.Count...)
		if c.err == nil {
			c.check(C.H5Dwrite(C.hid_t(d.array.id), datatype, memory, selection, C.H5P_DEFAULT, data))
		}
	}
}

// Close releases the dataset before its file would.
func (d *Dataset) Close() error { return d.array.Close() }

// arrange puts a storage into the creation properties of a dataset that has space.
func (c *call) arrange(creation, space C.hid_t, s Storage, cell int) {
	// Where every cell is written anyway, writing the fill value first would double the I/O.
	var fillTime C.H5D_fill_time_t = C.H5D_FILL_TIME_NEVER
	if s.Allocate {
		c.check(C.H5Pset_alloc_time(creation, C.H5D_ALLOC_TIME_EARLY))
	}
	if s.Chunk != nil {
		fillTime = C.H5D_FILL_TIME_IFSET
		c.arrangeChunks(creation, s.Chunk, cell, s.Filters)
	}
	for _, segment := range s.External {
		c.check(C.H5Pset_external(creation, c.text(segment.File), C.off_t(segment.Offset), C.hsize_t(segment.Size)))
	}
	for _, m := range s.Virtual {
		fillTime = C.H5D_FILL_TIME_IFSET
		source := c.keep(C.H5Screate_simple(C.int(len(m.Shape)), sizes(m.Shape), nil))
		c.selectBox(source, m.From)
		c.selectBox(space, m.To)
		c.check(C.H5Pset_virtual(creation, space, c.text("."), c.text(m.Source), source))
		c.check(C.H5Sclose(source)) // at once, since there may be very many
	}
	if len(s.Virtual) > 0 {
		c.check(C.H5Sselect_all(space))
	}
	if s.Blank {
		fillTime = C.H5D_FILL_TIME_IFSET
	}
	c.check(C.H5Pset_fill_time(creation, fillTime))
}

func (c *call) selectBox(space C.hid_t, box partition.Box) {
	c.check(C.H5Sselect_hyperslab(space, C.H5S_SELECT_SET, sizes(box.Start), nil, sizes(box.Count), nil))
}

// Offset returns where in the file the cells of a dataset lie, in row-major order.
// It must have been allocated, and have cells.
func (d *Dataset) Offset() (int64, error) {
	if d.array.offset < 0 {
		return 0, fmt.Errorf("hdf5: locate %s: it has no space of its own", d.array.path)
	}
	return d.array.offset, nil
}

// arrangeChunks puts the shape of chunks and their filters into the creation properties of a
// dataset. cell is the size of an element.
func (c *call) arrangeChunks(creation C.hid_t, shape []int, cell int, f Filters) {
	c.check(C.H5Pset_chunk(creation, C.int(len(shape)), sizes(shape)))
	if f.Shuffle {
		// Given here, the size holds even in versions that would leave it out for variable-length types.
		c.check(C.H5Pset_filter(creation, C.H5Z_FILTER_SHUFFLE, C.H5Z_FLAG_OPTIONAL, 1, new(C.uint(cell))))
	}
	if f.Gzip > 0 {
		c.check(C.H5Pset_deflate(creation, C.uint(f.Gzip)))
	}
	if f.LZF {
		versionsAndSize := []C.uint{4, 0x0105, C.uint(partition.Whole(shape).Cells() * cell)}
		c.check(C.H5Pset_filter(creation, lzfFilter, C.H5Z_FLAG_OPTIONAL, 3, &versionsAndSize[0]))
	}
	if f.Fletcher {
		c.check(C.H5Pset_fletcher32(creation))
	}
}

// writeChunk stores a chunk that has been filtered already. Every chunk is written this way, because
// the library would run the filters under its lock, on one core.
func (c *call) writeChunk(dataset C.hid_t, start *C.hsize_t, k *chunk) {
	c.check(C.H5Dwrite_chunk(dataset, C.H5P_DEFAULT, C.uint32_t(k.skipped), start, C.size_t(len(k.data)), unsafe.Pointer(unsafe.SliceData(k.data))))
}

var spareChunks = sync.Pool{New: func() any { return new(chunk) }}

// WriteChunk filters and stores the chunk that begins at start. cells are all of its cells, even
// those past the dataset's end. Calls from several goroutines filter in parallel.
func (d *Dataset) WriteChunk(start []int, cells []byte) error {
	shape, cell := d.storage.Chunk, int(d.element.Size())
	if len(start) != len(shape) || len(cells) != partition.Whole(shape).Cells()*cell {
		return fmt.Errorf("hdf5: write %s: %d bytes at %v are not a chunk of shape %v", d.array.path, len(cells), start, shape)
	}
	k := spareChunks.Get().(*chunk)
	defer spareChunks.Put(k)
	k.encode(d.storage.Filters, cells, cell)
	return do("write", d.array.path, func(c *call) { c.writeChunk(C.hid_t(d.array.id), sizes(start), k) })
}
