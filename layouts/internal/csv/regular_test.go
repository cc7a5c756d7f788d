package csv

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
)

// The scanner, which takes one row at a time, is the judge of the quick way.
func TestRegularRowsAreReadAsTheScannerWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := dialect{
			delimiter: rapid.SampledFrom([]byte(",\t ")).Draw(t, "delimiter"), eol: rapid.SampledFrom([]byte("\n\n\r")).Draw(t, "eol"),
			crlf: rapid.Bool().Draw(t, "crlf"), plain: rapid.Bool().Draw(t, "plain"), width: rapid.IntRange(1, 4).Draw(t, "width"),
		}
		d.literal, d.aligned = rapid.Bool().Draw(t, "literal"), d.delimiter == ' ' && rapid.Bool().Draw(t, "aligned")
		cell := rapid.SampledFrom([]string{"a", "a", "bc", "bc", "1.5", "", " ", "\r", "x\r", "\r\r", " x", "x y", `5"`, `"q,` + "\n\"", `="7"`, "à", "\u00a0x", strings.Repeat("long", 1500)})
		var text strings.Builder
		for range rapid.IntRange(0, 60).Draw(t, "rows") {
			width := rapid.SampledFrom([]int{d.width, d.width, d.width, d.width, 0, d.width + 1}).Draw(t, "cells")
			text.WriteString(strings.Join(rapid.SliceOfN(cell, width, width).Draw(t, "row"), string(d.delimiter)) + string(d.eol))
		}
		text.WriteString(cell.Draw(t, "end"))
		read := func(quickly bool) (rows []string) {
			b := Block{scanner: scanner{dialect: d, data: []byte(text.String())}}
			for {
				b.cells, b.lines = b.cells[:0], b.lines[:0]
				if quickly {
					b.regularRows()
				}
				cells := make([]string, len(b.cells))
				for i, c := range b.cells {
					cells[i] = string(b.data[c.start:c.end])
				}
				for row, line := range b.lines {
					rows = append(rows, fmt.Sprintf("%d %.20q", line, cells[row*d.width:][:d.width]))
				}
				if b.at == len(b.data) {
					return rows
				}
				line := b.line
				b.cells, cells = b.cells[:0], nil
				filled, err := b.row()
				if err != nil {
					return append(rows, err.Error())
				}
				for _, c := range b.cells {
					cells = append(cells, string(b.data[c.start:c.end]))
				}
				if filled {
					rows = append(rows, fmt.Sprintf("%d %.20q", line, cells))
				}
			}
		}
		if got, want := read(true), read(false); !slices.Equal(got, want) {
			t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}

func TestRowsAreCountedAsTheyAreRead(t *testing.T) {
	for text, want := range map[string]int{
		"a\tb\nc\td\n": 2, "a\tb\nc\td": 2, "a\tb\r\nc\td\r\n": 2, "a\tb\rc\td\r": 2, "é\tb\n": 1, "\ufeffa\tb\n": 1,
		"a\tb\r\n\r\nc\td": 2, "a\tb\r\rc\td": 2, "a\tb\n\t\n": 1, "a\tb\n  ": 1, "a\tb\n c\td\n": 2,
	} {
		f, err := OpenPlain(t.Context(), save(t, text), '\t', 2, table.CSV{})
		if err != nil {
			t.Fatal(err)
		}
		rows, _ := allRows(t, f)
		if got, err := f.CountRows(0); got != want || len(rows) != want || err != nil {
			t.Errorf("%q has %d rows: %d were read, and %d counted (%v)", text, want, len(rows), got, err)
		}
	}
}

func TestColumnsAreAppendedAsTheirCellsAre(t *testing.T) {
	numbers := []string{"0", "7", "007", "9999999", "16777218", "-3", "1e3", "x"}
	texts := []string{"a", strings.Repeat("b", 15), strings.Repeat("c", 16), strings.Repeat("d", 17), "", "é", "", "z"}
	var content string
	for i := range numbers {
		content += numbers[i] + "\t" + texts[i] + "\n"
	}
	var b Block
	f, err := OpenPlain(t.Context(), save(t, content), '\t', 2, table.CSV{})
	if err != nil || f.ReadPart(0, &b) != nil {
		t.Fatal(err)
	}
	got, want := table.Texts([]string{"first"}), table.Texts(append([]string{"first"}, texts...))
	if empty := b.AppendTexts(&got, 1); empty != 4 || string(got.Data) != string(want.Data) || !slices.Equal(got.Ends, want.Ends) {
		t.Errorf("got %q ending at %v, and row %d empty", got.Data, got.Ends, empty)
	}
	for dtype, want := range map[bpindex.Type]table.Values{
		bpindex.Float64: table.Numbers([]float64{0, 7, 7, 9999999, 16777218, -3, 1000}),
		bpindex.Float32: table.Numbers([]float32{0, 7, 7, 9999999, 16777218, -3, 1000}),
		bpindex.Int64:   table.Numbers([]int64{0, 7, 7, 9999999, 16777218, -3, 1000}),
		bpindex.Int32:   table.Numbers([]int32{0, 7, 7, 9999999, 16777218, -3, 1000}),
	} {
		var got table.Values
		if row, err := b.AppendNumbers(&got, 0, dtype); row != 7 || err == nil || string(got.Data) != string(want.Data) {
			t.Errorf("%v gave %v, and at row %d %v", dtype, got.Data, row, err)
		}
	}
}
