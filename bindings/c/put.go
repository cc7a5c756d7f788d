//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"context"
	"slices"
	"unsafe"

	"github.com/sheaf/sheaf/bindings/c/internal/strided"
	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/worker"
)

const (
	// copiedBelow is the size under which a block is gathered into one write anyway.
	copiedBelow = 128 << 10
	// keptScratch is the most memory that a writer keeps for the next strided block.
	keptScratch = 16 << 20
)

func checkPutFlags(flags, more, axes C.int) {
	if flags&^(C.SHEAF_COLUMN_MAJOR|C.SHEAF_JOINED|C.SHEAF_NOW|more) != 0 {
		refuse("%#x are not the flags of a put", flags)
	}
	if axes == 0 && flags&C.SHEAF_JOINED != 0 {
		refuse("a joined array needs an axis")
	}
}

func layoutOf(axes C.int, shape, start *C.const_int64, count []int, flags C.int) (layout worker.Layout) {
	switch joined := flags&C.SHEAF_JOINED != 0; {
	case joined && (shape != nil || start != nil):
		refuse("a joined array has no shape and no start")
	case joined:
		layout = worker.Joined(count)
	case shape != nil || start != nil:
		layout = worker.Global(borrowNumbers(shape, axes, "shape"), borrowNumbers(start, axes, "start"), count)
	default:
		layout = worker.Local(count)
	}
	if flags&C.SHEAF_COLUMN_MAJOR != 0 {
		return layout.ColumnMajor()
	}
	return layout
}

//export goPutInside
func goPutInside(id C.sheaf_handle, name *C.const_char, code C.int, data C.const_pointer, axes C.int, shape, start, count, memory, offset *C.const_int64, flags C.int) C.int {
	return inStep(id, func(ctx context.Context, w *writer) error {
		name, e := w.names.text(name), elementOf(code)
		checkPutFlags(flags, 0, axes)
		if axes == 0 {
			return mistake(e.scalar(w.step, name, e.view(unsafe.Pointer(data))))
		}
		extent := borrowNumbers(count, axes, "count")
		layout := layoutOf(axes, shape, start, extent, flags)
		if memory != nil || offset != nil {
			extent = borrowNumbers(memory, axes, "memory")
			layout = layout.Inside(extent, borrowNumbers(offset, axes, "offset"))
		}
		cells, now := e.view(unsafe.Pointer(data), extent...), flags&C.SHEAF_NOW != 0
		if now && len(cells) < copiedBelow {
			cells, now = append(w.copies.take(len(cells))[:0], cells...), false
		}
		if err := w.put(e, name, cells, &layout); err != nil {
			return err
		}
		if !now || w.async && w.step.Stage() {
			return nil
		}
		return w.flush(ctx)
	})
}

func (w *writer) put(e *element, name string, cells []byte, layout *worker.Layout) error {
	if err := e.put(w.step, name, cells, *layout); err != nil {
		return mistake(err)
	}
	w.unwritten += len(cells) + bpindex.Alignment
	return nil
}

//export goPutStrided
func goPutStrided(id C.sheaf_handle, name *C.const_char, code C.int, data C.const_pointer, axes C.int, shape, start, count, strides *C.const_int64, flags C.int) C.int {
	return inStep(id, func(ctx context.Context, w *writer) error {
		name, e := w.names.text(name), elementOf(code)
		checkPutFlags(flags, C.SHEAF_SWAPPED, axes)
		extent, apart := numbers(count, axes, "count"), numbers(strides, axes, "strides")
		layout := layoutOf(axes, shape, start, borrowNumbers(count, axes, "count"), flags)
		size := len(e.view(unsafe.Pointer(data), extent...))
		if flags&C.SHEAF_COLUMN_MAJOR != 0 {
			slices.Reverse(extent)
			slices.Reverse(apart)
		}
		return w.putPacked(ctx, size, func(cells []byte) error {
			strided.Pack(cells, unsafe.Pointer(data), extent, apart, e.Size())
			if flags&C.SHEAF_SWAPPED != 0 {
				strided.SwapBytes(cells, e.partSize())
			}
			if axes == 0 {
				return mistake(e.scalar(w.step, name, cells))
			}
			return w.put(e, name, cells, &layout)
		})
	})
}

// putPacked calls put with memory for a block of size bytes, which lasts until the block is written.
func (w *writer) putPacked(ctx context.Context, size int, put func(cells []byte) error) error {
	if size < copiedBelow {
		return put(w.copies.take(size))
	}
	if w.async {
		if staged, err := w.step.StageWith(size, put); staged {
			return err
		}
	}
	w.scratch.Limit = keptScratch
	pool := &w.scratch
	if size > keptScratch {
		pool = &mem.Pool{Limit: size}
		defer pool.Close()
	}
	lease, _, err := pool.Take(size) // the pool is empty, so there is room
	if err != nil {
		return err
	}
	defer pool.Give(&lease)
	if err := put(lease.Bytes); err != nil {
		return err
	}
	return w.flush(ctx)
}
