package matrix

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/partition"
)

// Errors to match with errors.Is.
var (
	ErrUnknownLabel = errors.New("unknown label")
	ErrDamaged      = errors.New("the matrix is damaged")
	// ErrNotInteger means that a matrix of floats was opened for int64.
	ErrNotInteger = errors.New("its values are not integers")
)

// A Matrix is an open file, or a transposed view of one. Its values are read as T,
// which as float64 rounds integers above 2^53. It is safe for concurrent use.
type Matrix[T Number] struct {
	*source
	// down is the stored axis that its rows run along.
	down int
}

// source is what a matrix and its transpose share.
type source struct {
	path     string
	file     *hdf5.File
	settings Settings
	dtype    dtype
	nnz      int64
	axes     [2]Axis
	root     *node
}

// Open reads a matrix's labels. Its leaves are opened when they are first needed.
func Open[T Number](path string) (*Matrix[T], error) {
	file, err := hdf5.Open(path)
	if err != nil {
		return nil, err
	}
	s := &source{path: path, file: file}
	err = s.readHeader()
	if _, wantsIntegers := any(T(0)).(int64); err == nil && wantsIntegers && !s.dtype.integer() {
		err = fmt.Errorf("%s: %w", path, ErrNotInteger)
	}
	for axis := 0; axis < 2 && err == nil; axis++ {
		err = s.readLabels(axis)
	}
	if err != nil {
		return nil, cmp.Or(err, file.Close())
	}
	return &Matrix[T]{source: s}, nil
}

func (s *source) damaged(format string, args ...any) error {
	return fmt.Errorf("%s: %w: %w", s.path, ErrDamaged, fmt.Errorf(format, args...))
}

// attributes are an object's, by name.
type attributes map[string]any

func (s *source) attributes(path string) (attributes, error) {
	all, err := s.file.Attributes(path)
	if err != nil {
		return nil, s.damaged("%w", err)
	}
	return all, nil
}

func (a attributes) text(name string) string {
	text, _ := a[name].(string)
	return text
}

func (a attributes) numbers(name string) []int {
	if n, one := a[name].(int64); one {
		return []int{int(n)}
	}
	list, _ := a[name].([]int64)
	return mem.View[int](mem.Bytes(list))
}

func (s *source) readHeader() error {
	a, err := s.attributes("/")
	if err != nil {
		return err
	} else if a.text("format") != format {
		return fmt.Errorf("%s is not a labelled matrix", s.path)
	} else if version := a.numbers("format_version"); !slices.Equal(version, []int{formatVersion}) {
		return fmt.Errorf("%s: %w: it has format version %v, and this release reads %d", s.path, errors.ErrUnsupported, a["format_version"], formatVersion)
	}
	s.settings = Settings{DType: a.text("dtype"), Order: a.text("order"), Duplicates: a.text("duplicates")}
	shape, nnz, shapes := a.numbers("shape"), a.numbers("nnz"), a.numbers("block_shapes")
	t, known := valueTypes[s.settings.DType]
	if !known || len(shape) != 2 || slices.Min(shape) < 0 || slices.Max(shape) > maxLabels || len(nnz) != 1 || nnz[0] < 0 ||
		len(shapes) == 0 || len(shapes)%2 != 0 || len(shapes) > 2*maxLevels || slices.Min(shapes) < 1 {
		return s.damaged("its dtype, shape, nnz or block_shapes is missing or impossible")
	}
	for pair := range slices.Chunk(shapes, 2) {
		s.settings.BlockShapes = append(s.settings.BlockShapes, [2]int(pair))
	}
	s.dtype, s.nnz, s.root = dtype(t), int64(nnz[0]), s.newNode("", block{Box: partition.Whole(shape)}, 0)
	return nil
}

// readIntegers reads a whole array of an axis's labels. It must have the length that is
// expected, so that one damaged number does not decide how much memory is taken.
func readIntegers[T uint8 | uint64](s *source, axis int, suffix string, length uint64) ([]T, error) {
	name := axisNames[axis] + suffix
	a, err := anndata.OpenArray(s.file, name, 1)
	if err != nil {
		return nil, s.damaged("%w", err)
	}
	defer a.Close()
	if !isInteger(a.Type) || a.Type.Size > anndata.TypeOf[T]().Size {
		return nil, s.damaged("%s has %v in the shape %v", name, a.Type, a.Shape)
	} else if uint64(a.Rows()) != length {
		return nil, s.mismatch(axis)
	}
	// Unlike the library, ReadRows checks the size that a chunk inflates to.
	values, err := anndata.ReadRows[T](a, 0, a.Rows(), nil)
	if err != nil {
		return nil, s.damaged("%w", err)
	}
	return values, nil
}

func (s *source) mismatch(axis int) error {
	return s.damaged("its %s labels do not fit its shape", axisNouns[axis])
}

func (s *source) readLabels(axis int) error {
	a, n := &s.axes[axis], s.root.Count[axis]
	ends, err := readIntegers[uint64](s, axis, "_offsets", uint64(n+1))
	if err != nil {
		return err
	}
	text, err := readIntegers[uint8](s, axis, "_labels", ends[n])
	if err != nil {
		return err
	}
	a.source, a.noun, a.labels = s, axisNouns[axis], labels{text, ends}
	if ends[0] != 0 {
		return s.mismatch(axis)
	}
	a.sorted = true
	for id := range a.Len() {
		if ends[id] >= ends[id+1] || ends[id+1] > uint64(len(text)) {
			return s.damaged("the offsets of its %s labels do not rise", a.noun)
		}
		a.sorted = a.sorted && (id == 0 || bytes.Compare(a.labels.at(id-1), a.labels.at(id)) < 0)
	}
	a.dictionary = sync.OnceValues(func() (*dictionary, error) {
		d := &dictionary{labels: a.labels}
		if twice := d.index(); twice != nil {
			return nil, s.damaged("the %s label %.100q is there twice", a.noun, twice)
		}
		return d, nil
	})
	return nil
}

// Close closes the file, for all views of it.
func (m *Matrix[T]) Close() error { return m.file.Close() }

// T returns the transpose. Nothing is copied.
func (m *Matrix[T]) T() *Matrix[T] { return &Matrix[T]{m.source, 1 - m.down} }

// Integers returns a view that reads the values as int64, or nil if they are floats.
func (m *Matrix[T]) Integers() *Matrix[int64] {
	if !m.dtype.integer() {
		return nil
	}
	return &Matrix[int64]{m.source, m.down}
}

// Rows returns the labels of the rows.
func (m *Matrix[T]) Rows() *Axis { return &m.axes[m.down] }

// Cols returns the labels of the columns.
func (m *Matrix[T]) Cols() *Axis { return &m.axes[1-m.down] }

// Shape returns the numbers of rows and columns.
func (m *Matrix[T]) Shape() (rows, cols int) { return m.Rows().Len(), m.Cols().Len() }

// NNZ returns the number of entries, none of which is zero.
func (m *Matrix[T]) NNZ() int64 { return m.nnz }

// Settings returns those that the file records: DType, Order, Duplicates and BlockShapes.
func (m *Matrix[T]) Settings() Settings {
	s := m.settings
	s.BlockShapes = slices.Clone(s.BlockShapes)
	return s
}

// An Axis is the labels of the rows or of the columns. Their ids count from 0.
type Axis struct {
	source     *source
	noun       string
	labels     labels
	sorted     bool
	dictionary func() (*dictionary, error) // if they are not
}

// Len returns the number of labels.
func (a *Axis) Len() int { return a.labels.len() }

// Label returns the label with an id, which must be below Len.
func (a *Axis) Label(id int) string { return string(a.labels.at(id)) }

// ID returns a label's id, or [ErrUnknownLabel].
func (a *Axis) ID(label string) (int, error) {
	if a.sorted {
		if id := a.search(func(l []byte) bool { return string(l) >= label }); id < a.Len() && string(a.labels.at(id)) == label {
			return id, nil
		}
	} else if d, err := a.dictionary(); err != nil {
		return 0, err
	} else if id, found := d.find([]byte(label)); found {
		return int(id), nil
	}
	return 0, fmt.Errorf("%s: %w: there is no %s %.100q", a.source.path, ErrUnknownLabel, a.noun, label)
}

func (a *Axis) search(from func(label []byte) bool) int {
	return sort.Search(a.Len(), func(id int) bool { return from(a.labels.at(id)) })
}
