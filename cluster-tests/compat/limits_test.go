package compat

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/script"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

var longest = strings.Repeat("n", bpindex.MaxText)

// limits are the edges of the data model, each written by two ranks.
var limits = []struct {
	name   string
	script script.Script
	except oracle.Exceptions
}{
	{"longest variable name", script.Script{Steps: oracle.Steps{{oracle.Row(longest, 1, 2, 0, 1.5, 2.5)}}}, nil},
	{"longest attribute name", script.Script{Steps: oracle.Steps{{oracle.Plain}}, Attributes: oracle.Attributes{longest: 1.5}}, nil},
	{"longest group name", script.Script{Group: longest, Steps: oracle.Steps{{oracle.Plain}}}, nil},
	{"longest strings", script.Script{
		Steps:      oracle.Steps{{{Name: "s", Data: longest}}},
		Attributes: oracle.Attributes{"one": longest, "two": []string{longest, longest}},
	}, nil},
	{"empty strings", script.Script{
		Steps:      oracle.Steps{{{Name: "s", Data: ""}}, {{Name: "s", Data: "a"}}, {{Name: "s", Data: ""}}},
		Attributes: oracle.Attributes{"one": "", "three": []string{"", "a", ""}},
	}, oracle.Exceptions{oracle.Bpls1: shows("s", oracle.ValuesOf, 1, "")}},
	{"names beyond ASCII", script.Script{
		Steps:      oracle.Steps{{oracle.Row("température/θ 水", 0, 2, 0, 1.5, 2.5), {Name: "🌾", Data: "größe"}}},
		Attributes: oracle.Attributes{"température/θ 水/unité": "°C"},
	}, nil},
	{"names with slashes at their ends", script.Script{
		Steps:      oracle.Steps{{oracle.Row("/g/x", 0, 2, 0, 1.5, 2.5), {Name: "/s", Data: 1.5}, oracle.Row("y/", 0, 1, 0, 3.5)}},
		Attributes: oracle.Attributes{"/g/x/units": "K", "/one": []float64{1.5}, "y//units": "m"},
	}, oracle.Exceptions{oracle.H5py: func(f oracle.Facts) {
		given := maps.Clone(f)
		clear(f)
		for key, facts := range given {
			key.Name = strings.Trim(strings.ReplaceAll(key.Name, "//", "/"), "/")
			f[key] = facts
		}
	}}},
	{"two spellings of an attribute", script.Script{
		Steps: oracle.Steps{{oracle.Plain}}, Attributes: oracle.Attributes{"/a": 1.5, "a": 2.5},
	}, oracle.Exceptions{
		oracle.Bpls1: shows("a", "attribute", 0, 1.5),
		// The export has both, as its own tests show, but this judge drops the leading slashes of names.
		oracle.H5py: func(f oracle.Facts) { f.Drop("/a") },
	}},
	{"string that grows", script.Script{Steps: oracle.Steps{{{Name: "s", Data: "ab"}}, {{Name: "s", Data: "longer"}}}},
		oracle.Exceptions{oracle.Bpls1: shows("s", oracle.ValuesOf, 1, "lo")}},
	{"10 axes", script.Script{Steps: oracle.Steps{manyAxes(10, 0), manyAxes(10, 1)}}, nil},
	{"15 axes", script.Script{Steps: oracle.Steps{manyAxes(15, 0), manyAxes(15, 1)}}, oracle.Exceptions{oracle.Bpls1: listedOnly}},
	{"32 axes", script.Script{Steps: oracle.Steps{manyAxes(32, 0), manyAxes(32, 1)}}, bothBpls(listedOnly)},
	{"no steps", script.Script{Attributes: oracle.Attributes{"a": 1.5}},
		oracle.Exceptions{oracle.Bpls1: nil, oracle.Stream: func(f oracle.Facts) { f.Drop("a") }}},
	{"no variables", script.Script{Steps: oracle.Steps{{}, {}}, Attributes: oracle.Attributes{"a": 1.5}}, nil},
	{"late attributes", script.Script{
		Steps:      oracle.Steps{{oracle.Plain}, {oracle.Plain}},
		Attributes: oracle.Attributes{"changed": "before"},
		Late:       oracle.Attributes{"changed": "after", "x/new": []int32{1, 2}},
	}, nil},
	{"growing shape", script.Script{Steps: oracle.Steps{{oracle.Plain}, {oracle.Row("x", 0, 4, 0, 3.5, 4.5), oracle.Row("x", 1, 4, 2, 5.5, 6.5)}}},
		oracle.Exceptions{oracle.Bpls1: all(shows("x", oracle.ShapeOf, 1, 2), shows("x", oracle.ValuesOf, 1, 3.5, 4.5))}},
	{"shrinking shape", script.Script{Steps: oracle.Steps{{oracle.Plain}, {oracle.Row("x", 1, 1, 0, 3.5)}}},
		oracle.Exceptions{oracle.Bpls1: all(shows("x", oracle.ShapeOf, 1, 2), shows("x", oracle.ValuesOf, 1, 0, 0))}},
	{"skipped steps", script.Script{Steps: oracle.Steps{
		{}, {oracle.Plain, {Name: "s", Data: 1.5}, oracle.Piece("l", bpindex.Local, 0.0, 1, 0, 2)}, {oracle.Row("y", 1, 1, 0, 7.5)},
		{oracle.Row("x", 1, 2, 0, 3.5, 4.5), {Name: "s", Data: 2.5}, oracle.Piece("l", bpindex.Local, 0.0, 3, 1, 3)}, {},
	}}, nil},
	{"empty blocks", script.Script{Steps: oracle.Steps{{
		oracle.Row[float64]("x", 0, 2, 0), oracle.Row("x", 1, 2, 0, 1.5, 2.5),
		oracle.Piece("j", bpindex.Joined, uint8(0), 0, 0, 0, 2), oracle.Piece("j", bpindex.Joined, uint8(0), 0, 1, 3, 2),
		oracle.Piece("l", bpindex.Local, int16(0), 0, 0, 0), oracle.Piece("l", bpindex.Local, int16(0), 0, 1, 5),
	}}}, nil},
	{"only empty blocks", script.Script{Steps: oracle.Steps{
		{oracle.Plain, oracle.Row[int8]("never", 0, 0, 0)}, {oracle.Row[float64]("x", 0, 2, 0)}, {oracle.Row("x", 1, 2, 0, 3.5, 4.5)},
	}}, allADIOS(func(f oracle.Facts) {
		clear(f)
		maps.Copy(f, oracle.Implied(&script.Script{Steps: oracle.Steps{{oracle.Plain}, {}, {oracle.Row("x", 1, 2, 0, 3.5, 4.5)}}}))
	})},
	{"NaN", script.Script{Steps: oracle.Steps{{
		oracle.Row("some", 0, 5, 0, oracle.NaN, oracle.NaN), oracle.Row("some", 1, 5, 2, oracle.NaN, 2.5, 1.5),
		oracle.Row("all", 0, 2, 0, oracle.NaN, oracle.NaN), oracle.Row("infinite", 0, 3, 0, oracle.Inf, 0, -oracle.Inf),
	}}}, bothBpls(shows("all", oracle.ValueRange, 0, oracle.Inf, -oracle.Inf))},
	{"NaN scalar", script.Script{Steps: oracle.Steps{{{Name: "s", Data: oracle.NaN}}, {{Name: "s", Data: 1.5}}, {{Name: "s", Data: 2.5}}}},
		bothBpls(shows("s", oracle.ValueRange, 0, oracle.NaN, oracle.NaN))},
	{"fill value", script.Script{Fills: map[string]any{"x": -9.5}, Steps: oracle.Steps{{oracle.Row("x", 1, 4, 1, 1.5, 2.5)}}},
		allADIOS(shows("x", oracle.ValuesOf, 0, 0.0, 1.5, 2.5, 0.0))},
	{"scalar from two ranks", script.Script{Steps: oracle.Steps{
		{{Name: "s", Data: 2.5}, {Rank: 1, Name: "s", Data: 1.5}}, {{Name: "s", Data: 3.5}, {Rank: 1, Name: "s", Data: 4.5}},
	}}, oracle.Exceptions{oracle.Bpls2: shows("s", oracle.ValueRange, 0, 2.5, 3.5)}},
	{"axes of length 1", script.Script{Steps: oracle.Steps{{
		oracle.Piece("l", bpindex.Local, 0.0, 0, 0, 1, 2), oracle.Piece("l", bpindex.Local, 0.0, 0, 1, 1, 2),
		oracle.Share("g", 0.0, []int{1, 4, 1}, 0, 0, 2), oracle.Share("g", 0.0, []int{1, 4, 1}, 0, 1, 2),
	}}}, oracle.Exceptions{oracle.Bpls1: func(f oracle.Facts) {
		shows("l", oracle.ShapeOf, 0, 2)(f)
		delete(f, oracle.Key{Name: "l", Topic: oracle.ShapeOf, Step: 0, Block: 1})
		delete(f, oracle.Key{Name: "l", Topic: oracle.ValuesOf, Step: 0, Block: 1})
	}}},
}

// shows is an exception by which a reader gives other values for one fact.
func shows(name string, about oracle.Topic, step int, values ...any) func(oracle.Facts) {
	return func(f oracle.Facts) { f[oracle.Key{Name: name, Topic: about, Step: step, Block: 0}] = values }
}

func listedOnly(f oracle.Facts) { f.Drop("x", oracle.ShapeOf, oracle.ValuesOf) }

func all(amendments ...func(oracle.Facts)) func(oracle.Facts) {
	return func(f oracle.Facts) {
		for _, amend := range amendments {
			amend(f)
		}
	}
}

func bothBpls(amend func(oracle.Facts)) oracle.Exceptions {
	return oracle.Exceptions{oracle.Bpls1: amend, oracle.Bpls2: amend}
}

func allADIOS(amend func(oracle.Facts)) oracle.Exceptions {
	return oracle.Exceptions{oracle.Bpls1: amend, oracle.Bpls2: amend, oracle.Stream: amend, oracle.RandomAccess: amend}
}

func manyAxes(axes, step int) []script.Put {
	shape := slices.Repeat([]int{1}, axes)
	shape[0], shape[axes/2], shape[axes-1] = 2, 3, 2
	return []script.Put{oracle.Share("x", 0.0, shape, step, 0, 2), oracle.Share("x", 0.0, shape, step, 1, 2)}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for _, c := range limits {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.script.Files = 1
			oracle.TryAll(t, oracle.Write(t, 2, &c.script), c.except)
		})
	}
}

func TestBpdumpLimits(t *testing.T) {
	t.Parallel()
	text := func(n int) script.Put { return script.Put{Name: "s", Data: longest[:n]} }
	walk(t, oracle.Write(t, 2, &script.Script{Files: 1, Steps: oracle.Steps{{text(97), oracle.Row(longest, 1, 1, 0, 1.5)}, manyAxes(32, 1)}}), 2)

	o := oracle.Write(t, 1, &script.Script{Files: 1, Steps: oracle.Steps{{text(98)}}})
	if r := rig.In(filepath.Dir(o.BP), tools.ADIOS1(t, "bpdump"), o.BP).Run(t); r.Code == 0 {
		t.Error("bpdump now takes a string of 98 bytes, and the manual says that it does not")
	}
}
