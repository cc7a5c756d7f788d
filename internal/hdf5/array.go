package hdf5

/*
#include <hdf5.h>

// From version 2 on, the library is told the size of the buffer.
static herr_t read_chunk(hid_t dataset, const hsize_t *start, uint32_t *skipped, void *buffer, size_t size) {
#if H5_VERS_MAJOR >= 2
	return H5Dread_chunk2(dataset, H5P_DEFAULT, start, skipped, buffer, &size);
#else
	return H5Dread_chunk(dataset, H5P_DEFAULT, start, skipped, buffer);
#endif
}
*/
import "C"

import (
	"math"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/sheaf/sheaf/partition"
)

// lzfFilter is the number that h5py's filter has.
const lzfFilter = 32000

// NewArray makes an array in a group that must exist. The caller must write every row.
func (f *File) NewArray(path string, plan Plan) (*Array, error) {
	plan.Shape = slices.Clone(plan.Shape)
	a := &Array{Plan: plan, Direct: plan.Stack == nil, file: f, path: path, id: int64(closed), offset: -1}
	return a, do("create dataset", path, func(c *call) {
		size, ok := partition.Size(plan.Shape, plan.Type.Stored())
		if !ok || len(plan.Shape) > MaxAxes || plan.Chunk > 0 && (len(plan.Shape) == 0 || plan.RowSize() > math.MaxInt32/plan.Chunk) {
			c.failf("shape %v in chunks of %d rows is beyond what HDF5 can store", plan.Shape, plan.Chunk)
			return
		}
		if size == 0 && !plan.Growable { // a chunk may not be larger than its array
			a.Chunk, a.Filters = 0, Filters{}
		} else if !plan.Growable {
			a.Chunk = min(a.Chunk, plan.Rows())
		}
		most := slices.Clone(plan.Shape)
		if plan.Growable && len(most) > 0 {
			most[0] = -1
		}
		space := c.temp(C.H5Screate_simple(C.int(len(most)), sizes(plan.Shape), sizes(most)))
		creation := c.objectProperties(f, C.H5P_CLS_DATASET_CREATE_ID_g)
		c.arrangeRows(creation, space, &a.Plan)
		datatype, name, link := c.build(plan.Type), c.text(path), c.linkProperties()
		if c.err == nil {
			c.adopt(a, C.H5Dcreate2(f.id, name, datatype, space, link, creation, C.H5P_DEFAULT))
		}
	})
}

// adopt makes id the array's dataset. The file closes it if the caller does not.
func (c *call) adopt(a *Array, id C.hid_t) {
	a.id = int64(c.keep(id))
	if c.err == nil {
		a.file.arrays[a] = true
		a.offset = int64(C.H5Dget_offset(id))
	}
}

func (c *call) arrangeRows(creation, space C.hid_t, p *Plan) {
	if p.Stack != nil {
		at := 0
		for _, layer := range p.Stack {
			box := partition.Whole(p.Shape)
			box.Start[0], box.Count[0], at = at, layer.Rows, at+layer.Rows
			if box.Empty() {
				continue
			}
			// The library reads a percent sign as a pattern.
			file, path := strings.ReplaceAll(layer.File, "%", "%%"), strings.ReplaceAll(layer.Path, "%", "%%")
			c.selectBox(space, box)
			c.check(C.H5Pset_virtual(creation, space, c.text(file), c.text(path), c.dataspace(box.Count...)))
		}
		c.check(C.H5Sselect_all(space))
		return
	}
	if !p.Type.variableLength() { // the library insists on initialising those
		c.check(C.H5Pset_fill_time(creation, C.H5D_FILL_TIME_NEVER))
	}
	if p.Chunk == 0 {
		c.check(C.H5Pset_alloc_time(creation, C.H5D_ALLOC_TIME_EARLY))
		return
	}
	c.arrangeChunks(creation, append([]int{p.Chunk}, p.Shape[1:]...), p.Type.Stored(), p.Filters)
}

// OpenArray opens any dataset.
func (f *File) OpenArray(path string) (*Array, error) {
	a := &Array{file: f, path: path, id: int64(closed)}
	return a, do("open", path, func(c *call) { c.openArray(a, f.id, path) })
}

// OpenArrays opens members of a group, only for [Array.ReadAt]. Contiguous arrays keep no handle of
// the library, so very many can be open. A member that does not exist gives nil.
func (f *File) OpenArrays(group string, names ...string) ([]*Array, error) {
	arrays := make([]*Array, len(names))
	return arrays, do("open", group, func(c *call) {
		parent := c.open(f, group)
		for i := 0; i < len(names) && c.err == nil; i++ {
			exists := C.H5Lexists(parent, c.text(names[i]), C.H5P_DEFAULT)
			c.check(exists)
			if exists > 0 {
				arrays[i] = &Array{file: f, path: group + "/" + names[i], id: int64(closed)}
				c.openArray(arrays[i], parent, names[i])
				if arrays[i].Direct && arrays[i].Chunk == 0 {
					c.closeArray(arrays[i])
				}
			}
		}
	})
}

func (c *call) openArray(a *Array, parent C.hid_t, name string) {
	c.validate(a.file, a.path)
	if c.err != nil {
		return
	}
	c.adopt(a, C.H5Dopen2(parent, c.text(name), C.H5P_DEFAULT))
	if c.err != nil {
		return
	}
	id := C.hid_t(a.id)
	stored := c.temp(C.H5Dget_type(id))
	var most []int
	a.Type = c.view(stored, nil, 0).Type
	a.Shape, most = c.shape(c.temp(C.H5Dget_space(id)))
	a.Growable = len(most) > 0 && most[0] == -1
	if _, ok := partition.Size(a.Shape, max(a.Type.Stored(), 1)); !ok {
		c.failf("it has the impossible shape %v", a.Shape)
	}
	// A dataset that has an offset is contiguous, so its creation properties, which are slow to copy, are not needed.
	a.Direct = a.offset >= 0
	if !a.Direct {
		switch creation := c.temp(C.H5Dget_create_plist(id)); C.H5Pget_layout(creation) {
		case C.H5D_CONTIGUOUS:
			a.External = C.H5Pget_external_count(creation) > 0
		case C.H5D_CHUNKED:
			a.Direct = c.readChunking(creation, &a.Plan)
		case C.H5D_VIRTUAL:
			a.Stack = c.layers(creation)
		}
	}
	a.Direct = a.Direct && c.err == nil && c.storedAsBuilt(stored, a.Type)
	if !a.Direct && a.Chunk > 0 {
		c.validateChunks(a)
	}
}

func (c *call) storedAsBuilt(stored C.hid_t, t Type) bool {
	readable := t.Class != Other && !slices.ContainsFunc(t.Members, func(m Member) bool { return m.Class == Other })
	return readable && C.H5Tequal(stored, c.build(t)) > 0
}

// shape returns the lengths of a space and their limits. A space with nothing in it is [0].
func (c *call) shape(space C.hid_t) (shape, most []int) {
	if C.H5Sget_simple_extent_type(space) == C.H5S_NULL {
		return []int{0}, []int{0}
	}
	var lengths, limits [MaxAxes]C.hsize_t
	for d := range max(0, C.H5Sget_simple_extent_dims(space, &lengths[0], &limits[0])) {
		shape, most = append(shape, int(lengths[d])), append(most, int(limits[d]))
	}
	return shape, most
}

// readChunking reports whether chunks are whole rows, with filters that a Plan can describe.
func (c *call) readChunking(creation C.hid_t, p *Plan) (plain bool) {
	var chunk [MaxAxes]C.hsize_t
	plain = int(C.H5Pget_chunk(creation, MaxAxes, &chunk[0])) == len(p.Shape) && len(p.Shape) > 0
	for d := 1; d < len(p.Shape); d++ {
		plain = plain && int(chunk[d]) == p.Shape[d]
	}
	p.Chunk = int(chunk[0])
	order := []C.H5Z_filter_t{C.H5Z_FILTER_SHUFFLE, C.H5Z_FILTER_DEFLATE, lzfFilter, C.H5Z_FILTER_FLETCHER32}
	for i := range C.uint(max(0, C.H5Pget_nfilters(creation))) {
		var value C.uint
		filter := C.H5Pget_filter2(creation, i, nil, new(C.size_t(1)), &value, 0, nil, nil)
		at := slices.Index(order, filter)
		plain = plain && at >= 0
		if at >= 0 {
			order = order[at+1:]
		}
		switch filter {
		case C.H5Z_FILTER_SHUFFLE:
			p.Shuffle, plain = true, plain && int(value) == p.Type.Stored()
		case C.H5Z_FILTER_DEFLATE:
			p.Gzip = max(1, int(value))
		case lzfFilter:
			p.LZF = true
		case C.H5Z_FILTER_FLETCHER32:
			p.Fletcher = true
		}
	}
	return plain && p.Chunk > 0 && p.RowSize() <= math.MaxInt32/p.Chunk
}

func (c *call) layers(creation C.hid_t) []Layer {
	var count C.size_t
	c.check(C.H5Pget_virtual_count(creation, &count))
	layers, buffer := []Layer{}, make([]C.char, 1<<16)
	text := func(length C.ssize_t) string {
		return strings.ReplaceAll(C.GoStringN(&buffer[0], C.int(min(max(0, int(length)), len(buffer)-1))), "%%", "%")
	}
	for i := range count {
		var first, last [MaxAxes]C.hsize_t
		c.check(C.H5Sget_select_bounds(c.temp(C.H5Pget_virtual_vspace(creation, i)), &first[0], &last[0]))
		layer := Layer{Rows: int(last[0]-first[0]) + 1}
		layer.File = text(C.H5Pget_virtual_filename(creation, i, &buffer[0], C.size_t(len(buffer))))
		layer.Path = text(C.H5Pget_virtual_dsetname(creation, i, &buffer[0], C.size_t(len(buffer))))
		layers = append(layers, layer)
	}
	return layers
}

// Read returns the cells of count rows from first, in row-major order. Of records it
// returns each member's cells, in the file's order: of all members, or only of those named.
func (a *Array) Read(first, count int, members ...string) (cells []Cells, err error) {
	err = do("read", a.path, func(c *call) {
		if a.External {
			c.failf("its values are in another file, which is not followed")
			return
		} else if first < 0 || count < 0 || count > a.Rows()-first {
			c.failf("it has %d rows, and %d from %d were asked for", a.Rows(), count, first)
			return
		}
		id, box := C.hid_t(a.id), partition.Whole(a.Shape)
		selection := c.temp(C.H5Dget_space(id))
		if len(a.Shape) > 0 {
			box.Start[0], box.Count[0] = first, count
		}
		n := min(count, 1) * box.Cells()
		if len(a.Shape) > 0 && n > 0 {
			c.selectBox(selection, box)
		}
		if a.Stack == nil { // or the references are to other files
			c.readTextsOf(a.file)
		}
		space := c.dataspace(box.Count...)
		cells = c.load(c.view(c.temp(C.H5Dget_type(id)), members, 0), n, func(memory C.hid_t, to unsafe.Pointer) C.herr_t {
			return C.H5Dread(id, memory, space, selection, C.H5P_DEFAULT, to)
		})
	})
	return cells, err
}

// Resize changes the number of rows of a growable array.
func (a *Array) Resize(rows int) error {
	return do("resize", a.path, func(c *call) {
		shape := append([]int{rows}, a.Shape[1:]...)
		c.check(C.H5Dset_extent(C.hid_t(a.id), sizes(shape)))
		if c.err == nil {
			a.Shape = shape
		}
	})
}

// Close releases the array before its file would.
func (a *Array) Close() error { return do("close", a.path, func(c *call) { c.closeArray(a) }) }

func (c *call) closeArray(a *Array) {
	if a.file.arrays[a] {
		delete(a.file.arrays, a)
		c.check(C.H5Dclose(C.hid_t(a.id)))
	}
	a.id = int64(closed)
}

func (a *Array) chunkStart(chunk int) *C.hsize_t {
	start := make([]int, len(a.Shape))
	start[0] = chunk * a.Chunk
	return sizes(start)
}

func (a *Array) putChunk(job *chunkJob) error {
	return do("write", a.path, func(c *call) { c.writeChunk(C.hid_t(a.id), a.chunkStart(job.number), &job.chunk) })
}

// getChunk returns a chunk as it is stored, or nil if it has never been written. It uses the
// buffer's memory if that is large enough.
func (a *Array) getChunk(chunk int, buffer []byte) (data []byte, skipped uint32, err error) {
	err = do("read", a.path, func(c *call) {
		var size C.hsize_t
		if C.H5Dget_chunk_storage_size(C.hid_t(a.id), a.chunkStart(chunk), &size) < 0 || size == 0 {
			return
		} else if int(size) > 2*a.Chunk*a.RowSize()+1024 {
			c.failf("chunk %d has the impossible size %d", chunk, size)
			return
		}
		data = slices.Grow(buffer[:0], int(size))[:size]
		c.check(C.read_chunk(C.hid_t(a.id), a.chunkStart(chunk), (*C.uint32_t)(&skipped), unsafe.Pointer(&data[0]), C.size_t(size)))
	})
	return data, skipped, err
}

// locate returns where some chunks are in the file.
func (a *Array) locate(first, end int) (places []location, err error) {
	err = do("find a chunk of", a.path, func(c *call) {
		var skipped C.uint
		var at C.haddr_t
		var length C.hsize_t
		for chunk := first; chunk < end && c.err == nil; chunk++ {
			c.check(C.H5Dget_chunk_info_by_coord(C.hid_t(a.id), a.chunkStart(chunk), &skipped, &at, &length))
			places = append(places, location{int64(at), int64(length)})
		}
	})
	return places, err
}

// maxExpansion is more than deflate or LZF can achieve.
const maxExpansion = 1100

// CheckStored fails for an array that claims far more cells than its file can hold, so
// that a damaged shape does not decide how much memory is taken.
func (a *Array) CheckStored() error {
	return do("read", a.path, func(c *call) {
		var size C.hsize_t
		c.check(C.H5Fget_filesize(a.file.id, &size))
		claimed := int64(a.Rows()) * int64(a.RowSize())
		if a.Chunk > 0 || a.Type.Class == Text { // fixed-length strings can be shorter than a reference
			claimed /= maxExpansion
		}
		if claimed > int64(size)+int64(os.Getpagesize()) {
			c.failf("its shape %v is more than the file can hold", a.Shape)
		}
	})
}
