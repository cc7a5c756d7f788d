//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	_ "github.com/sheaf/sheaf/reader/zfp" // for the blocks that ADIOS2 has compressed with zfp
	"github.com/sheaf/sheaf/worker"
)

// A source is a reader or a follower.
type source struct {
	*listing // nil while a follower has seen no output
	together *worker.Reader
	follower *reader.Follower
}

// A listing is a file, with what C asks for by number.
type listing struct {
	*reader.File
	variables   func() []*reader.Variable
	lastValues  func() []reader.Attribute
	attributes  attributeCache
	dimensions  dimensionCache
	description descriptionCache

	mu         sync.Mutex
	lastBlocks blockKey // C asks for them one by one
	blocks     []reader.BlockInfo
}

func newListing(f *reader.File) *listing {
	if f == nil {
		return nil
	}
	return &listing{File: f, variables: sync.OnceValue(f.Variables), lastValues: sync.OnceValue(f.Attributes)}
}

func (*source) kind() string { return "a reader" }

func (s *source) close(context.Context) error {
	if s.follower != nil {
		return s.follower.Close()
	}
	return s.Close()
}

// reading is briefly for a call that needs the output.
func reading(id C.sheaf_handle, body func(context.Context, *listing) error) C.int {
	return briefly(id, shared, func(ctx context.Context, s *source) error {
		if s.listing == nil {
			return fmt.Errorf("the follower has seen no output: %w", reader.ErrNoStep)
		}
		return body(ctx, s.listing)
	})
}

//export goOpenReader
func goOpenReader(path *C.const_char, result *C.sheaf_handle) C.int {
	return open(0, result, func(context.Context, options) (object, error) {
		f, err := reader.Open(text(path, "the path"))
		return &source{listing: newListing(f)}, err
	})
}

//export goBookmark
func goBookmark(id C.sheaf_handle, buffer *C.char, capacity C.int64_t, length *C.int64_t) C.int {
	return reading(id, func(_ context.Context, f *listing) error {
		return waiting(func() error {
			giveText(f.Bookmark(), buffer, capacity, length)
			return nil
		})
	})
}

//export goReopen
func goReopen(bookmark *C.const_char, result *C.sheaf_handle) C.int {
	return open(0, result, func(context.Context, options) (object, error) {
		f, err := reader.Reopen(text(bookmark, "the bookmark"))
		return &source{listing: newListing(f)}, mistake(err)
	})
}

//export goOpenTogether
func goOpenTogether(path *C.const_char, opts C.sheaf_handle, result *C.sheaf_handle) C.int {
	return open(opts, result, togetherOpener(path))
}

func togetherOpener(path *C.const_char) opener {
	return func(ctx context.Context, o options) (object, error) {
		path, o := text(path, "the path"), o.complete()
		if o.Communicator == nil { // with one, readers need no coordinator
			defer borrowDescriptors(o)()
		}
		r, err := worker.Open(ctx, path, o.Options)
		if err != nil {
			return nil, err
		}
		return &source{listing: newListing(r.File), together: r}, nil
	}
}

//export goFollow
func goFollow(path *C.const_char, result *C.sheaf_handle) C.int {
	return open(0, result, func(context.Context, options) (object, error) {
		f, err := reader.Follow(text(path, "the path"))
		return &source{follower: f}, err
	})
}

//export goNextStep
func goNextStep(id C.sheaf_handle, seconds C.double, result *C.int64_t) C.int {
	return use(id, alone, func(ctx context.Context, s *source) error {
		need(result, "the step's address")
		if s.follower == nil {
			return fmt.Errorf("%w: only a follower has a next step", errBadHandle)
		}
		ctx, cancel := within(ctx, seconds, errors.New("the time is up"))
		defer cancel()
		step, err := s.follower.Next(ctx)
		s.listing = newListing(s.follower.File())
		if err == nil {
			*result = C.int64_t(step)
		}
		return err
	})
}

//export goPlace
func goPlace(id C.sheaf_handle, rank, size *C.int) C.int {
	return briefly(id, shared, func(_ context.Context, o object) error {
		place, _ := o.(interface {
			Rank() int
			Size() int
		})
		if s, ok := o.(*source); ok && s.together == nil {
			give(rank, 0)
			give(size, 1)
			return nil
		} else if ok {
			place = s.together
		} else if place == nil {
			return fmt.Errorf("%w: %s have no place", errBadHandle, o.kind())
		}
		give(rank, C.int(place.Rank()))
		give(size, C.int(place.Size()))
		return nil
	})
}

//export goMemoryLimit
func goMemoryLimit(bytes *C.int64_t) C.int {
	return report(catch(func() error {
		*need(bytes, "the limit's address") = C.int64_t(mem.Total())
		return nil
	}))
}

//export goSteps
func goSteps(id C.sheaf_handle, steps *C.int64_t) C.int {
	return briefly(id, shared, func(_ context.Context, o object) error {
		counter, ok := o.(interface{ Steps() int })
		if !ok {
			return fmt.Errorf("%w: %s have no steps", errBadHandle, o.kind())
		}
		*need(steps, "the count's address") = 0
		if s, ok := o.(*source); !ok || s.listing != nil {
			*steps = C.int64_t(counter.Steps())
		}
		return nil
	})
}

//export goShare
func goShare(id C.sheaf_handle, axes C.int, shape *C.const_int64, start, count *C.int64_t) C.int {
	return use(id, shared, func(_ context.Context, s *source) error {
		share := partition.Whole(numbers(shape, axes, "shape"))
		if _, ok := partition.Size(share.Count, 1); !ok {
			refuse("no array has the shape %v", share.Count)
		}
		if s.together != nil {
			share = s.together.Share(share.Count)
		}
		giveList(share.Start, start, C.int64_t(axes), nil)
		giveList(share.Count, count, C.int64_t(axes), nil)
		return nil
	})
}

func stepAndBlock(v *reader.Variable, step, block C.int64_t) (selectors []reader.Selector) {
	if step != C.SHEAF_DEFAULT {
		selectors = append(selectors, reader.Step(stepOf(v, step)))
	}
	if block != C.SHEAF_DEFAULT {
		selectors = append(selectors, reader.Block(int(block)))
	}
	return selectors
}

// selectorsOf converts the arguments with which a read chooses its cells.
func selectorsOf(v *reader.Variable, step, block C.int64_t, axes C.int, start, count, stride *C.const_int64) []reader.Selector {
	selectors := stepAndBlock(v, step, block)
	if start != nil || count != nil {
		selectors = append(selectors, reader.Box(numbers(start, axes, "start"), numbers(count, axes, "count")))
	}
	if stride != nil {
		selectors = append(selectors, reader.Stride(numbers(stride, axes, "stride")))
	}
	return selectors
}

// read fills the caller's array, which has the given type and shape.
func (f *listing) read(ctx context.Context, v *reader.Variable, selectors []reader.Selector, code C.int, data unsafe.Pointer, shape ...int) error {
	e := elementOf(code)
	if v.Type() != e.Type {
		refuse("%s is of type %s, not %s", v.Name(), v.Type(), e.Type)
	}
	cells := e.view(data, shape...)
	return waiting(func() error { return f.outcome(f.ReadBytes(ctx, cells, v.Name(), selectors...)) })
}

// outcome returns how a read has ended. If the output was written again meanwhile, that is the cause of any other error.
func (f *listing) outcome(err error) error { return cmp.Or(f.CheckRewritten(), mistake(err)) }

//export goRead
func goRead(id C.sheaf_handle, name *C.const_char, step, block C.int64_t, axes C.int, start, count, stride *C.const_int64, code C.int, data unsafe.Pointer, elements C.int64_t) C.int {
	return ofVariable(id, name, func(ctx context.Context, f *listing, v *reader.Variable) error {
		return f.read(ctx, v, selectorsOf(v, step, block, axes, start, count, stride), code, data, int(elements))
	})
}

//export goReadInside
func goReadInside(id C.sheaf_handle, name *C.const_char, step, block C.int64_t, axes C.int, start, count, stride *C.const_int64, code C.int, data unsafe.Pointer, memory, offset *C.const_int64) C.int {
	return ofVariable(id, name, func(ctx context.Context, f *listing, v *reader.Variable) error {
		shape := numbers(memory, axes, "memory")
		inside := reader.Inside(shape, numbers(offset, axes, "offset"))
		return f.read(ctx, v, append(selectorsOf(v, step, block, axes, start, count, stride), inside), code, data, shape...)
	})
}

//export goReadString
func goReadString(id C.sheaf_handle, name *C.const_char, step, block C.int64_t, buffer *C.char, capacity C.int64_t, length *C.int64_t) C.int {
	return ofVariable(id, name, func(ctx context.Context, f *listing, v *reader.Variable) error {
		s, err := reader.ReadString(ctx, f.File, v.Name(), stepAndBlock(v, step, block)...)
		giveText(s, buffer, capacity, length)
		return f.outcome(err)
	})
}
