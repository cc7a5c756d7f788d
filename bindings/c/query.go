//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/reader"
)

// matches holds the result of a query as a table.
type matches struct {
	axes                   int
	local                  bool
	steps, blocks, indices []int
	columns                []column
}

type column struct {
	name string
	bpindex.Type
	values []byte
}

func (*matches) kind() string                { return "matches" }
func (*matches) close(context.Context) error { return nil }

var errLimit = errors.New("the limit is reached")

// collect runs a query, and keeps up to limit matches, or all if that is 0.
func collect(ctx context.Context, q *reader.Query, limit int, selectors []reader.Selector) (*matches, error) {
	m, names, types := &matches{axes: q.Axes()}, q.Names(), q.Types()
	rowBytes := 8 * (2 + m.axes)
	for i, v := range q.Variables() {
		m.columns = append(m.columns, column{name: names[i], Type: types[i]})
		m.local = m.local || v.Kind() == bpindex.Local
		rowBytes += types[i].Size()
	}
	// The table is held twice while it grows, and once more by the caller.
	most := int(mem.Total()) / 4 / rowBytes
	_, err := q.Run(ctx, func(match reader.Match) (err error) {
		if len(m.steps) == most {
			return fmt.Errorf("more than %d cells match, which is too many for the memory that this process may use: give a limit, a box or fewer steps", most)
		}
		m.steps, m.blocks = append(m.steps, match.Step), append(m.blocks, match.Block)
		m.indices = append(m.indices, match.Index...)
		for i := 0; i < len(m.columns) && err == nil; i++ {
			m.columns[i].values, err = binary.Append(m.columns[i].values, binary.NativeEndian, match.Values[i])
		}
		if err == nil && len(m.steps) == limit {
			return errLimit
		}
		return err
	}, selectors...)
	if errors.Is(err, errLimit) {
		err = nil
	}
	return m, err
}

//export goQuery
func goQuery(id C.sheaf_handle, condition *C.const_char, scope *C.const_query_scope, result *C.sheaf_handle) C.int {
	return reading(id, func(ctx context.Context, f *listing) error {
		*need(result, "the handle's address") = 0
		var s C.sheaf_query_scope
		if scope != nil {
			s = *scope
		}
		var shown []string
		for _, name := range span(s.shown, int(s.shown_count), "shown") {
			shown = append(shown, text(name, "a shown name"))
		}
		q, err := f.Query(text(condition, "the condition"), shown...)
		if err != nil {
			return mistake(err)
		}
		if s.first_step != 0 {
			item(make([]struct{}, f.Steps()), s.first_step, "step")
		}
		steps := cmp.Or(int(s.steps), f.Steps()-int(s.first_step))
		selectors := []reader.Selector{reader.Steps(int(s.first_step), steps)}
		if s.start != nil || s.count != nil {
			selectors = append(selectors, reader.Box(numbers(s.start, s.axes, "start"), numbers(s.count, s.axes, "count")))
		}
		if s.limit < 0 {
			refuse("the limit cannot be %d", s.limit)
		}
		return waiting(func() error {
			m, err := collect(ctx, q, int(s.limit), selectors)
			if err = f.outcome(err); err == nil {
				*result = register(m)
			}
			return err
		})
	})
}

//export goInquireMatches
func goInquireMatches(id C.sheaf_handle, info *C.sheaf_matches_info) C.int {
	return briefly(id, shared, func(_ context.Context, m *matches) error {
		*need(info, "info") = C.sheaf_matches_info{
			count: C.int64_t(len(m.steps)), columns: C.int64_t(len(m.columns)), axes: C.int32_t(m.axes), local: flag(m.local),
		}
		return nil
	})
}

func (m *matches) checkCount(count C.int64_t) {
	if int(count) != len(m.steps) {
		refuse("there are %d matches, not %d", len(m.steps), count)
	}
}

//export goMatchPlaces
func goMatchPlaces(id C.sheaf_handle, steps, blocks, indices *C.int64_t, count C.int64_t) C.int {
	return briefly(id, shared, func(_ context.Context, m *matches) error {
		m.checkCount(count)
		giveAll := func(list []int, to *C.int64_t) {
			if to != nil {
				giveList(list, to, C.int64_t(len(list)), nil)
			}
		}
		giveAll(m.steps, steps)
		giveAll(m.blocks, blocks)
		giveAll(m.indices, indices)
		return nil
	})
}

//export goMatchColumn
func goMatchColumn(id C.sheaf_handle, index C.int64_t, code *C.int, buffer *C.char, capacity C.int64_t, length *C.int64_t) C.int {
	return briefly(id, shared, func(_ context.Context, m *matches) error {
		c := item(m.columns, index, "column")
		give(code, C.int(c.Type))
		giveText(c.name, buffer, capacity, length)
		return nil
	})
}

//export goMatchValues
func goMatchValues(id C.sheaf_handle, index C.int64_t, code C.int, data unsafe.Pointer, count C.int64_t) C.int {
	return briefly(id, shared, func(_ context.Context, m *matches) error {
		c, e := item(m.columns, index, "column"), elementOf(code)
		if e.Type != c.Type {
			refuse("%s is of type %s, not %s", c.name, c.Type, e.Type)
		}
		m.checkCount(count)
		copy(e.view(data, int(count)), c.values)
		return nil
	})
}
