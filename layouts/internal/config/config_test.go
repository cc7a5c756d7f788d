package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

type item struct {
	Name  string   `yaml:"name"`
	Count int      `yaml:"count"`
	Gains []string `yaml:"gains"`
	On    *bool    `yaml:"on"`
}

type file struct {
	Items Map[item]   `yaml:"items"`
	Notes Map[Scalar] `yaml:"notes"`
}

const clean = `items:
  z: &base
    name: Zoë
    count: 3
    gains:
      - 007
      - 1.10
  a:
    <<: *base
    count: 4
    on: yes
notes:
  year: 2020
`

func TestEncodingsAndLineEnds(t *testing.T) {
	gains := []string{"007", "1.10"}
	want := file{
		Map[item]{{2, "z", item{"Zoë", 3, gains, nil}}, {9, "a", item{"Zoë", 4, gains, new(true)}}},
		Map[Scalar]{{13, "year", Scalar{"2020", false}}},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "an end mark": clean + "---\n", "UTF-16": utf16,
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
	} {
		var got file
		if err := decode([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestTextIsNotAltered(t *testing.T) {
	var got file
	err := decode([]byte("notes:\n  a: |\n    \u00a0indented\n    unit:\u00a0mm\n"), &got)
	if want := "\u00a0indented\nunit:\u00a0mm\n"; err != nil || got.Notes[0].Value.Text != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"items:\n  a:\n    nmae: x":           "line 3: field nmae not found",
		"notes:\n  a: 1\n  a: 2":              `line 3: mapping key "a" already defined at line 2`,
		"items: {a: {on: perhaps}}":           "line 1: cannot unmarshal !!str `perhaps` into bool",
		"items: [a]":                          "line 1: cannot unmarshal !!seq",
		"notes: {a: [1]}":                     "line 1: cannot unmarshal !!seq",
		"notes:\n  null: x":                   "line 2: a key or an item of a list is empty or null",
		"items: {a: {gains: [1, ~]}}":         "line 1: a key or an item of a list is empty or null",
		"notes:\n\ta: 1":                      "line 2: found character that cannot start any token: look for a tab",
		"```yaml\nnotes:\n```":                "a ``` line",
		"notes:\n  a: \xe9t\xe9\n":            "save the file as UTF-8",
		"n\x00o\x00":                          "save the file as UTF-8",
		"notes:\n---\nnotes:":                 "second document",
		"# nothing":                           "it is empty",
		"a: &a [*a]":                          "limit of 64 levels",
		strings.Repeat("[", 500_000):          "exceeded max depth",
		strings.Repeat("- ", 100) + "x":       "limit of 64 levels",
		laughs:                                "aliases written out",
		"#" + strings.Repeat("x", MaxBytes+1): "limit of 1 MiB",
	} {
		if err := decode([]byte(text), new(file)); err == nil || !strings.Contains(describe(err).Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	for _, text := range []string{"plain", "“q”", "a\n\u00a0b", "k:\u00a0v", "\ta\nb", "a\r\n", " a", "<<", "1.0", "yes", "null", "~", "-", ""} {
		written, err := Format(Pairs{"notes", Pairs{text, text}})
		var got file
		if err != nil || decode(written, &got) != nil || len(got.Notes) != 1 {
			t.Errorf("%q was written as %q: %v", text, written, err)
		} else if n := got.Notes[0]; n.Key != text || n.Value.Text != text || !n.Value.IsString {
			t.Errorf("%q came back as %+v", text, n)
		}
	}
}

func TestAnIntegerIsNeverChanged(t *testing.T) {
	var into struct {
		Rows  int    `yaml:"rows"`
		Limit *int64 `yaml:"limit"`
		Items []item `yaml:"items"`
	}
	for text, want := range map[string]string{
		"rows: 1.5":                            "line 1: rows must be a whole number with no leading zero, not 1.5",
		"rows: 010":                            "rows must be",
		"rows: 1_000.5":                        "rows must be",
		"limit: -0.5":                          "limit must be",
		"items:\n- count: 1\n- count: 25e-1":   "line 3: count must be",
		"items: [{name: &x 1.5}]\nrows: *x":    "rows must be",
		"items: [{<<: {count: 2.5}}]":          "count must be",
		"rows: 1e3\nlimit: 0x10":               "<nil>",
		"rows: 512.0\nlimit:\nitems: [{on: }]": "<nil>",
	} {
		if err := decode([]byte(text), &into); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
