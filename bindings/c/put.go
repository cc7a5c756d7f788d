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

// A put is the arguments that all puts have. They point to the caller's memory.
type put struct {
	name                *C.const_char
	data                C.const_pointer
	shape, start, count *C.const_int64
	code, axes, flags   C.int
}

//export goPutInside
func goPutInside(id C.sheaf_handle, name *C.const_char, code C.int, data C.const_pointer, axes C.int, shape, start, count, memory, offset *C.const_int64, flags C.int) C.int {
	p := put{name, data, shape, start, count, code, axes, flags}
	return inStep(id, func(ctx context.Context, w *writer) error { return w.putInside(ctx, &p, memory, offset) })
}

//export goPutStrided
func goPutStrided(id C.sheaf_handle, name *C.const_char, code C.int, data C.const_pointer, axes C.int, shape, start, count, strides *C.const_int64, flags C.int) C.int {
	p := put{name, data, shape, start, count, code, axes, flags}
	return inStep(id, func(ctx context.Context, w *writer) error { return w.putStrided(ctx, &p, strides) })
}

//export goPutWithin
func goPutWithin(id C.sheaf_handle, name *C.const_char, code C.int, data C.const_pointer, axes C.int, shape, start, count, memory, offset, strides *C.const_int64, flags C.int, seconds C.double, result *C.sheaf_handle) C.int {
	p := put{name, data, shape, start, count, code, axes, flags}
	return inStepWithin(id, seconds, result, func(ctx context.Context, w *writer) error {
		if strides == nil {
			return w.putInside(ctx, &p, memory, offset)
		}
		if memory != nil || offset != nil {
			refuse("a block with strides has no memory and no offset")
		}
		return w.putStrided(ctx, &p, strides)
	})
}

func (p *put) has(flag C.int) bool { return p.flags&flag != 0 }

// checkFlags allows the flags of every put, and some more.
func (p *put) checkFlags(more C.int) {
	if p.has(^(C.SHEAF_COLUMN_MAJOR | C.SHEAF_JOINED | C.SHEAF_NOW | more)) {
		refuse("%#x are not the flags of a put", p.flags)
	}
	if p.axes == 0 && p.has(C.SHEAF_JOINED) {
		refuse("a joined array needs an axis")
	}
}

func (p *put) layout() (layout worker.Layout) {
	count := borrowNumbers(p.count, p.axes, "count")
	switch global := p.shape != nil || p.start != nil; {
	case global && p.has(C.SHEAF_JOINED):
		refuse("a joined array has no shape and no start")
	case global:
		layout = worker.Global(borrowNumbers(p.shape, p.axes, "shape"), borrowNumbers(p.start, p.axes, "start"), count)
	case p.has(C.SHEAF_JOINED):
		layout = worker.Joined(count)
	default:
		layout = worker.Local(count)
	}
	if p.has(C.SHEAF_COLUMN_MAJOR) {
		return layout.ColumnMajor()
	}
	return layout
}

func (w *writer) putInside(ctx context.Context, p *put, memory, offset *C.const_int64) error {
	name, e := w.names.text(p.name), elementOf(p.code)
	p.checkFlags(0)
	if p.axes == 0 {
		return mistake(e.scalar(w.step, name, e.view(unsafe.Pointer(p.data))))
	}
	layout, extent := p.layout(), borrowNumbers(p.count, p.axes, "count")
	if memory != nil || offset != nil {
		extent = borrowNumbers(memory, p.axes, "memory")
		layout = layout.Inside(extent, borrowNumbers(offset, p.axes, "offset"))
	}
	cells, now := e.view(unsafe.Pointer(p.data), extent...), p.has(C.SHEAF_NOW)
	if now && len(cells) < copiedBelow {
		cells, now = append(w.copies.take(len(cells))[:0], cells...), false
	}
	if err := w.add(e, name, cells, &layout); err != nil {
		return err
	}
	if !now {
		return nil
	}
	if w.async {
		if staged, err := w.step.Stage(); staged || err != nil {
			return err
		}
	}
	return w.flush(ctx)
}

func (w *writer) add(e *element, name string, cells []byte, layout *worker.Layout) error {
	if err := e.put(w.step, name, cells, *layout); err != nil {
		return mistake(err)
	}
	w.unwritten += len(cells) + bpindex.Alignment
	return nil
}

func (w *writer) putStrided(ctx context.Context, p *put, strides *C.const_int64) error {
	name, e := w.names.text(p.name), elementOf(p.code)
	p.checkFlags(C.SHEAF_SWAPPED)
	layout, count, apart := p.layout(), numbers(p.count, p.axes, "count"), numbers(strides, p.axes, "strides")
	size := len(e.view(unsafe.Pointer(p.data), count...))
	if p.has(C.SHEAF_COLUMN_MAJOR) {
		slices.Reverse(count)
		slices.Reverse(apart)
	}
	return w.putPacked(ctx, size, func(cells []byte) error {
		strided.Pack(cells, unsafe.Pointer(p.data), count, apart, e.Size())
		if p.has(C.SHEAF_SWAPPED) {
			strided.SwapBytes(cells, e.partSize())
		}
		if p.axes == 0 {
			return mistake(e.scalar(w.step, name, cells))
		}
		return w.add(e, name, cells, &layout)
	})
}

// putPacked calls pack with memory for a block of size bytes, which lasts until the block is written.
func (w *writer) putPacked(ctx context.Context, size int, pack func(cells []byte) error) error {
	if size < copiedBelow {
		return pack(w.copies.take(size))
	}
	if w.async {
		if staged, err := w.step.StageWith(size, pack); staged {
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
	if err := pack(lease.Bytes); err != nil {
		return err
	}
	return w.flush(ctx)
}
