package mesh

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// Sheaf's own attributes, of the output or of a group. docs/reference/meshes.md describes them.
const (
	pointsKey     = "mesh_points"
	cellsKey      = "mesh_cells"
	cellTypeKey   = "mesh_cell_type"
	offsetsKey    = "mesh_offsets"
	baseKey       = "mesh_base"
	blocksKey     = "mesh_blocks"
	originKey     = "mesh_origin"
	spacingKey    = "mesh_spacing"
	refinementKey = "mesh_refinement"
)

var plainKeys = []string{pointsKey, cellsKey, cellTypeKey, offsetsKey, baseKey, blocksKey, originKey, spacingKey, refinementKey}

// defaultName is the name of a mesh that lies in no group.
const defaultName = "mesh"

// A plainGroup is a group, or the output, that has Sheaf's own attributes.
type plainGroup struct {
	in         *reader.File
	name       string
	attributes map[string]reader.Attribute
	variables  map[string]*reader.Variable // all of the output's, by their names without slashes at the ends
	members    []*reader.Variable          // the arrays that may be fields
}

func trimmed(name string) string { return strings.Trim(name, "/") }

func parentOf(name string) string { return name[:max(0, strings.LastIndex(name, "/"))] }

func newPlain(in *reader.File) describer {
	byName, variables := map[string]*plainGroup{}, map[string]*reader.Variable{}
	var groups []*plainGroup
	var unknown []string
	for _, a := range in.Attributes() {
		key, name := path.Base(a.Name), parentOf(trimmed(a.Name))
		if !slices.Contains(plainKeys, key) {
			if strings.HasPrefix(strings.ToLower(key), "mesh_") {
				unknown = append(unknown, trimmed(a.Name))
			}
			continue
		}
		if (key == pointsKey || key == cellsKey || key == blocksKey) && finiteNumbers(a.Value) != nil {
			continue // it is the program's own count, and names no array
		}
		if byName[name] == nil {
			byName[name] = &plainGroup{in: in, name: name, attributes: map[string]reader.Attribute{}, variables: variables}
			groups = append(groups, byName[name])
		}
		byName[name].attributes[key] = a
	}
	remarks, misspelt := judgeUnknown(unknown, byName)
	if groups == nil && remarks == nil {
		return nil
	}
	for _, v := range in.Variables() {
		variables[trimmed(v.Name())] = v
		group := parentOf(trimmed(v.Name()))
		for byName[group] == nil && group != "" {
			group = parentOf(group)
		}
		if stated := textOf(v, "mesh"); byName[trimmed(stated)] != nil && stated != "" {
			group = trimmed(stated)
		}
		if g := byName[group]; g != nil && v.Kind() != bpindex.Scalar && isReal(v.Type()) {
			g.members = append(g.members, v)
		}
	}
	return func(ctx context.Context, step int, d *Description) error {
		if misspelt != nil {
			return misspelt
		}
		d.Remarks = append(d.Remarks, remarks...)
		for _, g := range groups {
			var err error
			switch {
			case g.has(blocksKey):
				err = g.describeBlocks(ctx, step, d)
			case g.has(pointsKey) && !g.has(cellsKey) && (g.has(cellTypeKey) || g.has(offsetsKey)):
				err = fmt.Errorf("%s and %s need %s beside them", g.key(cellTypeKey), offsetsKey, cellsKey)
			case g.has(pointsKey):
				err = g.describePoints(step, d)
			case g.has(cellsKey):
				err = fmt.Errorf("%s needs %s beside it", g.key(cellsKey), pointsKey)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// judgeUnknown returns remarks on the attributes that are named like Sheaf's own, but are none of those. One that is
// nearly an attribute which its mesh lacks is an error, since the mesh would be wrong without it.
func judgeUnknown(names []string, groups map[string]*plainGroup) (remarks []string, _ error) {
	const typos = 2
	for _, name := range names {
		key, g := path.Base(name), groups[parentOf(name)]
		near := slices.IndexFunc(plainKeys, func(known string) bool {
			return levenshtein.ComputeDistance(strings.ToLower(key), known) <= typos && (g == nil || !g.has(known))
		})
		switch {
		case near >= 0 && g != nil && (g.has(pointsKey) || g.has(cellsKey) || g.has(blocksKey)):
			return nil, fmt.Errorf("the attribute %s is unknown, and its mesh has no %s: correct the name", name, plainKeys[near])
		case near >= 0 || g != nil:
			remarks = append(remarks, fmt.Sprintf("the attribute %q is unknown, and is ignored%s", name, text.Nearest(key, plainKeys)))
		}
	}
	return remarks, nil
}

func (g *plainGroup) has(key string) bool { return g.attributes[key].Value != nil }

// key returns the whole name of an attribute.
func (g *plainGroup) key(key string) string { return path.Join(g.name, key) }

func (g *plainGroup) value(key string, step int) any {
	a := g.attributes[key]
	if step < a.ChangedAt {
		a, _ = g.in.AttributeAt(a.Name, step) // it fails only if there is no value yet
	}
	return a.Value
}

// array returns the array that a name stands for: a member of the group, or else of a group above.
func (g *plainGroup) array(key, name string) (*reader.Variable, error) {
	for group := g.name; ; group = parentOf(group) {
		if v := g.variables[trimmed(group+"/"+trimmed(name))]; v != nil && v.Kind() != bpindex.Scalar {
			return v, nil
		}
		if group == "" {
			return nil, fmt.Errorf("%s names %q, and the output has no such array%s", g.key(key), name, text.Nearest(name, slices.Sorted(maps.Keys(g.variables))))
		}
	}
}

// arrays returns those that an attribute names: in a list, or in a text with spaces or commas between them.
func (g *plainGroup) arrays(key string, step int) (arrays []*reader.Variable, _ error) {
	names, _ := g.value(key, step).([]string)
	if words, ok := g.value(key, step).(string); ok {
		if v, err := g.array(key, words); err == nil {
			return []*reader.Variable{v}, nil
		}
		names = strings.Fields(strings.ReplaceAll(words, ",", " "))
	}
	if len(names) == 0 || len(names) > 1 && key != pointsKey {
		return nil, fmt.Errorf("%s must be the name of an array", g.key(key))
	}
	for _, name := range names {
		v, err := g.array(key, name)
		if err != nil {
			return nil, err
		}
		arrays = append(arrays, v)
	}
	return arrays, nil
}

// integer returns an attribute that is one whole number, or otherwise if it is not set.
func (g *plainGroup) integer(key string, step, otherwise int) (int, error) {
	if !g.has(key) {
		return otherwise, nil
	}
	if x := finiteNumbers(g.value(key, step)); len(x) == 1 && x[0] == float64(int32(x[0])) {
		return int(x[0]), nil
	}
	return 0, fmt.Errorf("%s must be an integer", g.key(key))
}

func (g *plainGroup) meshName() string { return cmp.Or(g.name, defaultName) }

func (g *plainGroup) fieldName(v *reader.Variable) string {
	return strings.TrimPrefix(trimmed(v.Name()), g.name+"/")
}

// textOf returns a variable's attribute if it is a text, and otherwise "".
func textOf(v *reader.Variable, key string) string {
	a, _ := v.Attribute(key)
	if list, ok := a.Value.([]string); ok && len(list) == 1 {
		return list[0]
	}
	value, _ := a.Value.(string)
	return value
}

// centerOf returns "point" or "cell" if the writer has said where a variable's values lie, and otherwise "".
func centerOf(v *reader.Variable) string {
	switch strings.ToLower(textOf(v, "center")) {
	case "point", "points", "node", "nodes":
		return "point"
	case "cell", "cells":
		return "cell"
	}
	return ""
}

// finiteNumbers converts a real number or a list of them. It returns nil for anything else.
func finiteNumbers(value any) (numbers []float64) {
	v, float := reflect.ValueOf(value), reflect.TypeFor[float64]()
	if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			numbers = append(numbers, finiteNumbers(v.Index(i).Interface())...)
			if len(numbers) <= i {
				return nil
			}
		}
	} else if v.IsValid() && v.CanConvert(float) && finite(v.Convert(float).Float()) {
		return []float64{v.Convert(float).Float()}
	}
	return numbers
}

// PerAxis returns a number for each stored axis, from one for all or one for each in the writer's order. It returns nil if value is neither.
func PerAxis(value any, axes int, columnMajor bool) []float64 {
	numbers := finiteNumbers(value)
	if len(numbers) == 1 {
		numbers = slices.Repeat(numbers, axes)
	}
	if len(numbers) != axes {
		return nil
	}
	if columnMajor {
		slices.Reverse(numbers)
	}
	return numbers
}

// LatestSources is [Sources] for an array that holds until it is written again, as the cells of a mesh do.
func LatestSources(v *reader.Variable, step int) ([]*Source, error) {
	if after, _ := slices.BinarySearch(v.Steps(), step+1); after > 0 {
		step = v.Steps()[after-1]
	}
	return Sources(v, step)
}

// pairByRank returns for each leader the source that the same rank wrote in the same turn, or nil.
// It reports false if that leaves a source over.
func pairByRank(leaders, sources []*Source) ([]*Source, bool) {
	paired, next := make([]*Source, len(leaders)), 0
	for i, leader := range leaders {
		if next < len(sources) && sources[next].Rank == leader.Rank {
			paired[i] = sources[next]
			next++
		}
	}
	return paired, next == len(sources)
}
