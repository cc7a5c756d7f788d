package strided

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// tile is the edge of the squares in which a transposed array is copied, so that each line of
// the cache is used up before it is evicted.
const tile = 32

// An axis has so many cells, which lie so many bytes apart in the source and in the copy.
type axis struct{ count, from, to int }

// Pack fills to with the cells of an array, in row-major order. Cell i is cellSize bytes at
// first + Σ i[d]*strides[d]. Strides may be negative or zero, and cells need not be aligned.
// cellSize is a power of two up to 16, and to has room for exactly the cells.
func Pack(to []byte, first unsafe.Pointer, count, strides []int, cellSize int) {
	if len(to) == 0 {
		return
	}
	var room [8]axis
	axes := appendAxes(room[:0], count, strides, cellSize)
	// The second axis becomes the source's densest, unless the first is denser.
	for d := 2; d < len(axes); d++ {
		if abs(axes[d].from) < min(abs(axes[0].from), abs(axes[1].from)) {
			axes[1], axes[d] = axes[d], axes[1]
		}
	}
	walk(unsafe.Pointer(&to[0]), first, axes)
}

// appendAxes lists at least two axes, the fastest first. It joins those that continue each other.
func appendAxes(axes []axis, count, strides []int, cellSize int) []axis {
	size := cellSize
	for d, n := range slices.Backward(count) {
		last := len(axes) - 1
		switch {
		case n == 1:
		case last >= 0 && strides[d] == axes[last].count*axes[last].from:
			axes[last].count *= n
		default:
			axes = append(axes, axis{n, strides[d], size})
		}
		size *= n
	}
	for len(axes) < 2 {
		axes = append(axes, axis{1, size, size})
	}
	return axes
}

func abs(n int) int { return max(n, -n) }

func walk(to, from unsafe.Pointer, axes []axis) {
	if last := len(axes) - 1; last > 1 {
		for i := range axes[last].count {
			walk(unsafe.Add(to, i*axes[last].to), unsafe.Add(from, i*axes[last].from), axes[:last])
		}
		return
	}
	switch columns, rows := axes[0], axes[1]; columns.to {
	case columns.from:
		for i, size := 0, columns.count*columns.to; i < rows.count; i++ {
			copy(unsafe.Slice((*byte)(unsafe.Add(to, i*rows.to)), size), unsafe.Slice((*byte)(unsafe.Add(from, i*rows.from)), size))
		}
	case 1:
		packPlane[[1]byte](to, from, rows, columns)
	case 2:
		packPlane[[2]byte](to, from, rows, columns)
	case 4:
		packPlane[[4]byte](to, from, rows, columns)
	case 8:
		packPlane[[8]byte](to, from, rows, columns)
	default:
		packPlane[[16]byte](to, from, rows, columns)
	}
}

func packPlane[Cell any](to, from unsafe.Pointer, rows, columns axis) {
	width := columns.count
	if abs(rows.from) < abs(columns.from) {
		width = tile
	}
	for top := 0; top < rows.count; top += tile {
		for left := 0; left < columns.count; left += width {
			for i := top; i < min(top+tile, rows.count); i++ {
				row := unsafe.Slice((*Cell)(unsafe.Add(to, i*rows.to+left*columns.to)), min(width, columns.count-left))
				source := unsafe.Add(from, i*rows.from+left*columns.from)
				for j := range row {
					row[j] = *(*Cell)(unsafe.Add(source, j*columns.from))
				}
			}
		}
	}
}

// SwapBytes reverses the byte order of numbers that have so many bytes each.
func SwapBytes(numbers []byte, size int) {
	big, little := binary.BigEndian, binary.LittleEndian
	for b := numbers; size > 1 && len(b) > 0; b = b[size:] {
		switch size {
		case 2:
			little.PutUint16(b, big.Uint16(b))
		case 4:
			little.PutUint32(b, big.Uint32(b))
		default:
			little.PutUint64(b, big.Uint64(b))
		}
	}
}
