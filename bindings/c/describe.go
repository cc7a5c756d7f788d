//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/reader"
)

// mostScanned bounds the bytes of integers that are read to find fill values, so that opening a dataset stays quick.
const mostScanned = 64 << 20

// A description is what the netCDF export has in one group, or in the tree below it.
type description struct {
	// Objects are the group and its members, parents first.
	Objects []describedObject `json:"objects"`
	// Inherited are the coordinates in groups above that the group's own variables use.
	Inherited []describedObject `json:"inherited,omitempty"`
	// Below are the paths of the variables in lower groups, unless the tree is described.
	Below []string `json:"below,omitempty"`
	// PerRank are the paths of the described scalars to which the ranks of some step gave different values.
	PerRank []string `json:"per_rank,omitempty"`
	// Ignored says which attributes of the described variables fail to give them axes or coordinates.
	Ignored []string `json:"ignored,omitempty"`
	// Unreadable says which variables and attributes of the output cannot be read, and why.
	Unreadable []string `json:"unreadable,omitempty"`
}

// A describedObject is a group, which has only a path and attributes, or else a dataset.
type describedObject struct {
	Path       string           `json:"path"`
	Attributes []describedValue `json:"attributes,omitempty"`
	Dimensions []string         `json:"dimensions,omitempty"`
	Shape      []int            `json:"shape,omitempty"`
	// A dataset has either Values, or a Source to read them from.
	Values *describedValue  `json:"values,omitempty"`
	Source *describedSource `json:"source,omitempty"`
}

// A describedValue is a list of strings, or of little-endian numbers whose type has NumPy's name.
type describedValue struct {
	Key     string   `json:"key,omitempty"`
	Type    string   `json:"type"`
	Texts   []string `json:"texts,omitempty"`
	Numbers []byte   `json:"numbers,omitempty"`
}

// A describedSource is a [plan.Array]. Its name is bytes, because JSON would change one that is not UTF-8.
type describedSource struct {
	Name    []byte `json:"name"`
	Steps   []int  `json:"steps"`
	Stacked bool   `json:"stacked"`
	Block   int    `json:"block"`
	Padding []byte `json:"padding,omitempty"`
	// Cuts are, for each axis but the steps, the positions between the blocks of the first step.
	Cuts [][]int `json:"cuts"`
}

// A descriptionCache holds the last description, since C asks for its length and then for its text.
type descriptionCache struct {
	mu          sync.Mutex
	group, text string
	tree        bool
}

//export goDescribe
func goDescribe(id C.sheaf_handle, name *C.const_char, flag C.int, buffer *C.char, capacity C.int64_t, length *C.int64_t) C.int {
	return reading(id, func(ctx context.Context, f *listing) error {
		c, group, tree := &f.description, "/"+strings.Trim(text(name, "the group"), "/"), flag != 0
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.group != group || c.tree != tree {
			d, err := describe(ctx, f.File, group, tree)
			if err != nil {
				return err
			}
			c.group, c.tree, c.text = group, tree, string(orRefuse(json.Marshal(d)))
		}
		giveText(c.text, buffer, capacity, length)
		return nil
	})
}

func describe(ctx context.Context, f *reader.File, group string, tree bool) (*description, error) {
	p, err := plan.New(f, plan.Options{NetCDF: true})
	if err != nil {
		return nil, err
	}
	if err := p.FindCoordinates(ctx); err != nil {
		return nil, err
	}
	if err := p.AvoidDefaultFills(ctx, mostScanned); err != nil {
		return nil, err
	}
	var d description
	var own []*plan.Object
	others := map[string]*plan.Object{}
	// A local array may have millions of members, so they are visited only if they are asked for.
	descend := func(v *plan.Variable) bool { return inGroup(group, v.Path) || tree && inGroup(v.Path, group) }
	err = p.Walk(ctx, descend, func(o *plan.Object) error {
		isMember := !o.Group && cmp.Or(plan.Parent(o.Path), "/") == group
		switch {
		case !inGroup(o.Path, group):
			others[o.Path] = o
		case o.Path == group && !o.Group:
			return fmt.Errorf("group %q %w: that is a variable", group, reader.ErrNotFound)
		case o.Path == group || isMember || tree:
			d.Objects = append(d.Objects, describeObject(o))
			if v := o.Variable; v != nil && v.Path == o.Path {
				d.Ignored = append(d.Ignored, p.Ignored(v)...)
			}
			if err := d.notePerRank(ctx, o); err != nil {
				return err
			}
		case o.Variable != nil:
			d.Below = append(d.Below, o.Path)
		}
		if isMember {
			own = append(own, o)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if d.Objects == nil {
		return nil, fmt.Errorf("group %q %w", group, reader.ErrNotFound)
	}
	// The list grows, since a coordinate may have coordinates and bounds too.
	for i := 0; i < len(own); i++ {
		for _, path := range coordinatePaths(own[i]) {
			if o := others[path]; o != nil && !o.Group {
				delete(others, path)
				own, d.Inherited = append(own, o), append(d.Inherited, describeObject(o))
			}
		}
	}
	for _, cause := range f.Unreadable() {
		d.Unreadable = append(d.Unreadable, cause.Error())
	}
	return &d, nil
}

// notePerRank adds an object to PerRank if it belongs there.
func (d *description) notePerRank(ctx context.Context, o *plan.Object) error {
	v := o.Variable
	if v == nil || v.Kind() != bpindex.Scalar || v.TotalBlocks() == len(v.ChosenSteps) {
		return nil
	}
	for _, step := range v.ChosenSteps {
		blocks, err := v.Blocks(step)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		if plan.RanksDiffer(blocks) {
			d.PerRank = append(d.PerRank, o.Path)
			break
		}
	}
	return nil
}

// inGroup reports whether a path is that of a group, or of something below it.
func inGroup(path, group string) bool {
	return group == "/" || path == group || strings.HasPrefix(path, group+"/")
}

func coordinatePaths(o *plan.Object) (paths []string) {
	for _, d := range o.Dimensions {
		paths = append(paths, d.Path)
	}
	if o.Variable == nil {
		return paths
	}
	for _, c := range o.Variable.Coordinates {
		paths = append(paths, c.Path)
	}
	if o.Variable.Bounds != nil {
		paths = append(paths, o.Variable.Bounds.Path)
	}
	return paths
}

func describeObject(o *plan.Object) describedObject {
	d := describedObject{Path: o.Path}
	for _, a := range o.Attributes {
		d.Attributes = append(d.Attributes, *describeValue(a.Key, a.Value))
	}
	for _, dimension := range o.Dimensions {
		d.Dimensions = append(d.Dimensions, plan.Base(dimension.Path))
		d.Shape = append(d.Shape, dimension.Length)
	}
	if a := o.Array; a != nil {
		d.Source = &describedSource{
			Name: []byte(a.Variable), Steps: a.Steps, Stacked: a.Stacked, Block: a.Block, Padding: a.Padding,
			Cuts: cuts(o.Variable, a),
		}
	} else if o.Values != nil {
		d.Values = describeValue("", o.Values)
	}
	return d
}

func describeValue(key string, value any) *describedValue {
	switch value := value.(type) {
	case string:
		return &describedValue{Key: key, Type: "str", Texts: []string{value}}
	case []string:
		return &describedValue{Key: key, Type: "str", Texts: value}
	}
	t := reflect.TypeOf(value)
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return &describedValue{Key: key, Type: t.Kind().String(), Numbers: orRefuse(binary.Append(nil, binary.LittleEndian, value))}
}

// cuts returns, for each axis, the positions at which a block of the first step starts and which no block spans.
func cuts(v *plan.Variable, a *plan.Array) [][]int {
	var blocks []reader.BlockInfo
	if v.Kind() == bpindex.Global && a.Padding == nil {
		blocks = orRefuse(v.Blocks(a.Steps[0]))
	}
	all := make([][]int, v.Axes())
	for axis := range all {
		slices.SortFunc(blocks, func(a, b reader.BlockInfo) int { return cmp.Compare(a.Box.Start[axis], b.Box.Start[axis]) })
		all[axis] = []int{}
		end := 0
		for _, b := range blocks {
			start := b.Box.Start[axis]
			if start >= end {
				all[axis] = append(all[axis], start)
			}
			end = max(end, start+b.Box.Count[axis])
		}
	}
	return all
}
