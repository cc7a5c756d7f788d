package text

import (
	"encoding/csv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCSVCell(t *testing.T) {
	for text, want := range map[string]string{
		"":         `""`,
		"a-b c":    "a-b c",
		"'tis":     "'tis",
		`say "a",`: `"say ""a"","`,
		"=1+1":     `"'=1+1"`,
		"-x":       `"'-x"`,
		" +1":      `"' +1"`,
		"＠x":       `"'＠x"`,
		"\u3000=1": "\"'\u3000=1\"",
		"a =1":     `"a =1"`,
		"\t=1":     `\t=1`,
		"a;=1;b":   `"a;'=1;b"`,
		`a;"@1`:    `"a;'""@1"`,
		"\xff\r\n": `\xff\r\n`,
	} {
		if got := GuardFormulas.CSVCell(text); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestACellIsNoFormulaAndReadsBackExactly(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", ",", ";", `"`, "'", "=", "-", "＝", " ", "\u00a0", "\n", "\t", "\xef"})
	rapid.Check(t, func(t *rapid.T) {
		want := strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "pieces"), "")
		cells, err := csv.NewReader(strings.NewReader(string(AppendCSVCell(nil, want, GuardFormulas)))).Read()
		if err != nil || len(cells) != 1 {
			t.Fatalf("it is read as %q: %v", cells, err)
		}
		for part := range strings.SplitSeq(cells[0], ";") {
			part = strings.TrimLeft(part, " \u00a0\"\n")
			if strings.IndexAny(part, "=-＝\t") == 0 {
				t.Errorf("%q has the formula %q", cells[0], part)
			}
		}
		if got := string(UnguardCSV([]byte(cells[0]))); got != want {
			t.Errorf("%q comes back as %q", want, got)
		}
	})
}

func TestNarrowerGuards(t *testing.T) {
	for text, want := range map[string][2]string{
		"- yes!":       {"- yes!", "- yes!"},
		"'- yes":       {"'- yes", "'- yes"},
		"- yes, sir":   {`"- yes, sir"`, `"- yes, sir"`},
		"'- yes, sir":  {`"''- yes, sir"`, `"'- yes, sir"`},
		"a (b)":        {"a (b)", "a (b)"},
		"=SUM(A1)":     {`"'=SUM(A1)"`, "=SUM(A1)"},
		"a;+x|y":       {`"a;'+x|y"`, `"a;+x|y"`},
		"=book.ods!A1": {`"'=book.ods!A1"`, "=book.ods!A1"},
	} {
		if got := [2]string{GuardCalls.CSVCell(text), GuardNothing.CSVCell(text)}; got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		} else if GuardCalls.Changes(text) != (want[0] != want[1]) || GuardNothing.Changes(text) {
			t.Errorf("the change to %q is misreported", text)
		}
	}
}

func TestOnlyAGuardsApostrophesAreRemoved(t *testing.T) {
	for cell, want := range map[string]string{"'=1;'=2": "=1;=2", "'=1;=2": "'=1;=2", "'tis;'-": "'tis;-"} {
		if got := string(UnguardCSV([]byte(cell))); got != want {
			t.Errorf("%q gives %q, want %q", cell, got, want)
		}
	}
}
