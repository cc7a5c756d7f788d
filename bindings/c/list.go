//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"context"
	"fmt"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/reader"
)

// item returns the index-th of a list of things.
func item[T any](list []T, index C.int64_t, what string) T {
	if index < 0 || int(index) >= len(list) {
		panic(refusal{fmt.Errorf("%s %d %w: there are %d", what, index, reader.ErrNotFound, len(list))})
	}
	return list[index]
}

//export goInquireOutput
func goInquireOutput(id C.sheaf_handle, info *C.sheaf_output_info) C.int {
	return reading(id, func(_ context.Context, f *listing) error {
		*need(info, "info") = C.sheaf_output_info{
			steps: C.int64_t(f.Steps()), variables: C.int64_t(len(f.variables())), attributes: C.int64_t(len(f.lastValues())),
			finished: flag(f.Finished()), checksummed: flag(f.Checksummed()),
		}
		return nil
	})
}

//export goFailure
func goFailure(id C.sheaf_handle, buffer *C.char, capacity C.int64_t, length *C.int64_t) C.int {
	return reading(id, func(_ context.Context, f *listing) error {
		giveText(f.Failure(), buffer, capacity, length)
		return nil
	})
}

//export goMissingRanks
func goMissingRanks(id C.sheaf_handle, step C.int64_t, ranks *C.int64_t, capacity C.int64_t, count *C.int64_t) C.int {
	return reading(id, func(_ context.Context, f *listing) error {
		item(make([]struct{}, f.Steps()), step, "step")
		giveList(f.Missing(int(step)), ranks, capacity, count)
		return nil
	})
}

//export goVariableName
func goVariableName(id C.sheaf_handle, index C.int64_t, buffer *C.char, capacity C.int64_t, length *C.int64_t) C.int {
	return reading(id, func(_ context.Context, f *listing) error {
		giveText(item(f.variables(), index, "variable").Name(), buffer, capacity, length)
		return nil
	})
}

// ofVariable is use for a call about one variable.
func ofVariable(id C.sheaf_handle, name *C.const_char, body func(context.Context, *listing, *reader.Variable) error) C.int {
	return reading(id, func(ctx context.Context, f *listing) error {
		v, err := f.Variable(text(name, "the name"))
		if err != nil {
			return err
		}
		return body(ctx, f, v)
	})
}

//export goInquireVariable
func goInquireVariable(id C.sheaf_handle, name *C.const_char, info *C.sheaf_variable_info) C.int {
	return ofVariable(id, name, func(_ context.Context, _ *listing, v *reader.Variable) error {
		least, greatest := v.Range()
		*need(info, "info") = C.sheaf_variable_info{
			_type: C.int32_t(v.Type()), kind: C.int32_t(v.Kind()), axes: C.int32_t(v.Axes()), column_major: flag(v.ColumnMajor()),
			has_nan: flag(v.HasNaN()), has_range: flag(least != nil), steps: C.int64_t(len(v.Steps())),
			min: value(v.Type(), least), max: value(v.Type(), greatest), fill: value(v.Type(), v.Fill()),
		}
		return nil
	})
}

//export goVariableSteps
func goVariableSteps(id C.sheaf_handle, name *C.const_char, steps *C.int64_t, capacity C.int64_t, count *C.int64_t) C.int {
	return ofVariable(id, name, func(_ context.Context, _ *listing, v *reader.Variable) error {
		giveList(v.Steps(), steps, capacity, count)
		return nil
	})
}

//export goIsConstant
func goIsConstant(id C.sheaf_handle, name *C.const_char, constant *C.int) C.int {
	return ofVariable(id, name, func(_ context.Context, _ *listing, v *reader.Variable) error {
		*need(constant, "the flag's address") = C.int(flag(v.Constant()))
		return nil
	})
}

//export goShapeChanges
func goShapeChanges(id C.sheaf_handle, name *C.const_char, changes *C.int) C.int {
	return ofVariable(id, name, func(_ context.Context, _ *listing, v *reader.Variable) error {
		*need(changes, "the flag's address") = C.int(flag(v.ShapeChanges()))
		return nil
	})
}

// stepOf returns the step in which to look for the values that a variable has in the caller's step.
func stepOf(v *reader.Variable, step C.int64_t) int {
	if step == C.SHEAF_DEFAULT {
		return v.Steps()[0]
	}
	if written, ok := v.StepFor(int(step)); ok {
		return written
	}
	return int(step)
}

//export goShape
func goShape(id C.sheaf_handle, name *C.const_char, step C.int64_t, axes C.int, shape *C.int64_t) C.int {
	return ofVariable(id, name, func(_ context.Context, _ *listing, v *reader.Variable) error {
		step := stepOf(v, step)
		switch {
		case !v.In(step):
			_, err := v.Blocks(step) // which says why not
			return err
		case v.Kind() == bpindex.Local:
			refuse("%s is a local array, and only its blocks have shapes", v.Name())
		case checkAxes(axes) < v.Axes():
			refuse("%s has %d axes, not %d", v.Name(), v.Axes(), axes)
		}
		giveList(v.Shape(step), shape, C.int64_t(axes), nil)
		return nil
	})
}

type blockKey struct {
	name string
	step int
}

func (f *listing) blocksOf(v *reader.Variable, step C.int64_t) ([]reader.BlockInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if key := (blockKey{v.Name(), stepOf(v, step)}); key != f.lastBlocks {
		blocks, err := v.Blocks(key.step)
		if err != nil {
			return nil, err
		}
		f.lastBlocks, f.blocks = key, blocks
	}
	return f.blocks, nil
}

//export goCountBlocks
func goCountBlocks(id C.sheaf_handle, name *C.const_char, step C.int64_t, count *C.int64_t) C.int {
	return ofVariable(id, name, func(_ context.Context, f *listing, v *reader.Variable) error {
		blocks, err := f.blocksOf(v, step)
		*need(count, "the count's address") = C.int64_t(len(blocks))
		return err
	})
}

//export goInquireBlock
func goInquireBlock(id C.sheaf_handle, name *C.const_char, step, block C.int64_t, info *C.sheaf_block_info) C.int {
	return ofVariable(id, name, func(_ context.Context, f *listing, v *reader.Variable) error {
		blocks, err := f.blocksOf(v, step)
		if err != nil {
			return err
		}
		b := item(blocks, block, "block")
		*need(info, "info") = C.sheaf_block_info{
			rank: C.int32_t(b.Rank), has_nan: flag(b.HasNaN), has_range: flag(b.Min != nil), axes: C.int32_t(v.Axes()),
			min: value(v.Type(), b.Min), max: value(v.Type(), b.Max),
		}
		giveList(b.Box.Start, &info.start[0], C.SHEAF_MAX_AXES, nil)
		giveList(b.Box.Count, &info.count[0], C.SHEAF_MAX_AXES, nil)
		return nil
	})
}
