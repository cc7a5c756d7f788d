//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"context"
	"sync"

	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/reader"
)

// A dimensionCache holds the dimensions of all of an output's variables, which depend on each other.
type dimensionCache struct {
	mu     sync.Mutex
	byName map[string][]*plan.Dimension
}

// get keeps no error, so that a call that was cancelled can be made again.
func (c *dimensionCache) get(ctx context.Context, f *reader.File) (_ map[string][]*plan.Dimension, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName, err = plan.Labelled(ctx, f)
	}
	return c.byName, err
}

// ofDimensions is ofVariable for a call about the dimensions of one variable.
func ofDimensions(id C.sheaf_handle, name *C.const_char, body func([]*plan.Dimension)) C.int {
	return ofVariable(id, name, func(ctx context.Context, f *listing, v *reader.Variable) error {
		byName, err := f.dimensions.get(ctx, f.File)
		if err == nil {
			body(byName[v.Name()])
		}
		return err
	})
}

//export goCountDimensions
func goCountDimensions(id C.sheaf_handle, name *C.const_char, count *C.int64_t) C.int {
	return ofDimensions(id, name, func(all []*plan.Dimension) { *need(count, "the count's address") = C.int64_t(len(all)) })
}

//export goDimensionName
func goDimensionName(id C.sheaf_handle, name *C.const_char, index C.int64_t, buffer *C.char, capacity C.int64_t, length *C.int64_t) C.int {
	return ofDimensions(id, name, func(all []*plan.Dimension) {
		d := item(all, index, "dimension")
		path := d.Path
		if d.Coordinate != nil {
			path = d.Coordinate.TreeName // without netCDF's escapes
		}
		giveText(plan.Base(path), buffer, capacity, length)
	})
}

//export goDimensionCoordinate
func goDimensionCoordinate(id C.sheaf_handle, name *C.const_char, index C.int64_t, buffer *C.char, capacity C.int64_t, length *C.int64_t) C.int {
	return ofDimensions(id, name, func(all []*plan.Dimension) {
		coordinate := ""
		if v := item(all, index, "dimension").Coordinate; v != nil {
			coordinate = v.Name()
		}
		giveText(coordinate, buffer, capacity, length)
	})
}
