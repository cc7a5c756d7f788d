package h5pack

import (
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
)

// A parser says what a field makes of its column.
type parser struct {
	name    string
	kind    table.Kind
	element bpindex.Type
}

const flacParser = "as_audioflac"

var parsers = []parser{
	{"as_int8", table.Number, bpindex.Int8},
	{"as_int16", table.Number, bpindex.Int16},
	{"as_float32", table.Number, bpindex.Float32},
	{"as_float64", table.Number, bpindex.Float64},
	{"as_listint8", table.List, bpindex.Int8},
	{"as_listint16", table.List, bpindex.Int16},
	{"as_listfloat32", table.List, bpindex.Float32},
	{"as_listfloat64", table.List, bpindex.Float64},
	{name: "as_utf8str", kind: table.Text},
	{name: "as_categorical", kind: table.Category},
	{"as_audioint16", table.List, bpindex.Int16},
	{"as_audiofloat32", table.List, bpindex.Float32},
	{"as_audiofloat64", table.List, bpindex.Float64},
	{flacParser, table.List, bpindex.Uint8},
	// h5pack itself has none of these.
	{"as_int32", table.Number, bpindex.Int32},
	{"as_int64", table.Number, bpindex.Int64},
	{"as_listint32", table.List, bpindex.Int32},
	{"as_listint64", table.List, bpindex.Int64},
}

func (p parser) audio() bool { return strings.HasPrefix(p.name, "as_audio") }

func (p parser) float() bool { return p.element == bpindex.Float32 || p.element == bpindex.Float64 }

func parserNamed(name string) (parser, bool) {
	if i := slices.IndexFunc(parsers, func(p parser) bool { return p.name == name }); i >= 0 {
		return parsers[i], true
	}
	return parser{}, false
}

func parserNames() (names []string) {
	for _, p := range parsers {
		names = append(names, p.name)
	}
	return names
}
