package csv

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/table"
)

// TestMain fixes the seed, so that every run checks the same cases. Pass
// -rapid.seed=0 for new ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const guard = text.GuardFormulas

var guards = []text.Guard{text.GuardFormulas, text.GuardCalls}

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	text, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, text)
	w.Close()
	return b.String()
}

func TestVariantsReadAsTheCleanFile(t *testing.T) {
	const clean = "time,level,place\n2024-03-13T08:00:00Z,1.5,Orléans\n2024-03-14T20:30:00Z,1234.25,\"two\nlines\"\n2024-04-01T00:00:00Z,-2,€\n"
	const want = "time time: 2024-03-13T08:00:00|2024-03-14T20:30:00|2024-04-01T00:00:00; level float64: 1.5|1234.25|-2; place text: Orléans|two\nlines|€"
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	trailing := with("place\n", "place,\n", "ans\n", "ans,\n", "\"\n", "\",\n", "€", "€,")
	for name, content := range map[string]string{
		"clean":                clean,
		"no last line break":   strings.TrimSpace(clean),
		"CRLF":                 with("\n", "\r\n"),
		"CR":                   with("\n", "\r"),
		"DOS end":              clean + "\x1a",
		"semicolons":           with(",", ";"),
		"decimal commas":       with(",", ";", ".", ","),
		"thousands":            with("1234", `"1,234`, ".25", `.25"`),
		"German thousands":     with(",", ";", ".", ",", "1234", "1.234"),
		"French thousands":     with(",", ";", ".", ",", "1234", "1\u202f234"),
		"Swiss thousands":      with("1234", "1'234", "-2,", "\u22122,"),
		"tabs":                 with(",", "\t"),
		"pipes":                with(",", "|"),
		"sep line":             "sep=~\n" + with(",", "~"),
		"spaces":               with(",", " , "),
		"no-break spaces":      with(",1", ",\u00a01", "ans", "ans\u00a0"),
		"BOM":                  byteOrderMark + clean,
		"UTF-16":               encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), with(",", "\t", "\n", "\r\n")),
		"gzip":                 zipped(encoded(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean)),
		"title":                "Levels\n" + clean,
		"title with commas":    "Levels, March, 2024\n\n" + clean,
		"title with a quote":   "\"Levels\" of March\n" + clean,
		"padded title":         "Levels,,\nExported:,2024-05-01,\n,,\n" + clean,
		"title and semicolons": "Levels, March\nSite 1, north\n" + with(",", ";", ".", ","),
		"long preamble":        strings.Repeat("gain,2\n", 30) + clean,
		"comments":             "# a, b, c\n# d\n" + clean,
		"empty rows":           "\n\n" + with("ans\n", "ans\n\n,,\n  \n") + ",,\n\n",
		"trailing delimiters":  trailing,
		"empty first column":   "," + with("\n2", "\n,2"),
		"day first":            with("2024-03-13T", "13/03/2024 ", "2024-03-14T", "14/3/2024 ", "2024-04-01T", "01/04/2024 "),
		"month first":          with("2024-03-13T08:00:00Z", "3/13/24 8:00 AM", "2024-03-14T20:30:00Z", "3/14/24 8:30 PM", "2024-04-01T00:00:00Z", "4/1/24"),
	} {
		if got, _ := outcome(t, content, table.CSV{}); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

// An example is a file, and a piece of its outcome.
type example struct {
	content string
	opts    table.CSV
	hint    *Hint
	want    string
	remark  string
}

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		var hints []Hint
		if e.hint != nil {
			hints = append(hints, *e.hint)
		}
		got, remarks := outcome(t, e.content, e.opts, hints...)
		piece, refused := strings.CutPrefix(e.want, "error: ")
		if refused && (!strings.HasPrefix(got, "error: ") || !strings.Contains(got, piece)) || !refused && got != e.want || !strings.Contains(remarks, e.remark) {
			t.Errorf("%.100q\ngot  %.400s\nwant %s\nremarks %q, want %q", e.content, got, e.want, remarks, e.remark)
		}
	}
}

func TestShapes(t *testing.T) {
	check(t, []example{
		{content: "a;b\n0;1,5\n", want: "a int64: 0; b float64: 1.5"},
		{content: "a;b, in m\n0;1,5\n", want: "a int64: 0; b, in m float64: 1.5"},
		{content: "a,b\nx;y;z,1\nu;v;w,2\n", want: "a text: x;y;z|u;v;w; b int64: 1|2"},
		{content: "a\nx;y\nu\n", want: "a text: x;y|u"},
		{content: "a\n1,5\n2\n3,25\n", want: "a float64: 1.5|2|3.25"},
		{content: "a,b\n", want: "a float64: ; b float64: "},
		{content: "name,2020,2021\nx,5,6\n", want: "name text: x; 2020 int64: 5; 2021 int64: 6"},
		{content: ",a\n0,5\" disk\n", want: `Unnamed: 0 int64: 0; a text: 5" disk`},
		{content: "a,a\n1,2\n", want: "a int64: 1; a.1 int64: 2", remark: "two columns"},
		{content: "a,b,c\n1,x,\n2,y,\n", want: "a int64: 1|2; b text: x|y; c float64: NaN|NaN"},
		{content: "t,v\ns,V\n1,2\n", want: "error: --skip-rows 1"},
		{content: "t,v\ns,V\n1,2\n", opts: table.CSV{SkipRows: 1}, want: "t int64: 1; v int64: 2"},
		{content: "t,v\ns,V\n1,2\n", opts: table.CSV{HeaderLine: 2}, want: "s int64: 1; V int64: 2"},
		{content: "t,v,note\n,V,\n1,2,x\n", want: "error: --skip-rows 1"},
		{content: "a,b\n,-\nx,2\n", want: "error: line 2 has only dashes"},
		{content: "1.5,2\n3,4\n", want: "error: --no-header"},
		{content: "a.wav,1.5\nb.wav,2\n", want: "error: --no-header"},
		{content: "1.5,2\n3,4\n", opts: table.CSV{NoHeader: true}, want: "0 float64: 1.5|3; 1 int64: 2|4"},
		{content: "a b\n1 2\n", opts: table.CSV{Delimiter: ' '}, want: "a int64: 1; b int64: 2"},
		{content: "a,b\n1,2\n\n3\n", want: "error: line 4: it has 1 cell, and the table has 2 columns"},
		{content: "a,b\n1,2,5\n3,4,5\n", want: "error: line 2 has 3 cells"},
		{content: "a,b,c\n1,2\n3,4\n", want: "error: line 2 has 2 cells"},
		{content: "a,b\nx,y,z\nu,v,w\n", want: "error: --header-line"},
		{content: "a,b\n1,2\n3,\"x\n4,y\n", want: "error: line 3: a quote opens"},
		{content: "a,b\n1,\"x\"y\n", want: "error: text follows a closing quote"},
		{content: " \n\n", want: "error: it is empty"},
		{content: "a\n1\n", opts: table.CSV{HeaderLine: 9}, want: "error: --header-line"},
		{content: "PK\x03\x04", want: "error: save the sheet as CSV"},
		{content: "a,b\n1,2\n3,\x004\n", want: "error: line 3 has a zero byte"},
		{content: zipped("a,b\n1,2\n")[:20], want: "error: decompressing"},
		{content: "a\né\n\xe9\n", want: "error: line 3: the byte 0xE9 is not UTF-8"},
		{content: encoded(t, charmap.Windows1251, "a\nМосква\n"), want: "error: --encoding"},
		{content: encoded(t, charmap.Windows1250, "a\nDvořák\n"), want: "error: line 2: the byte 0xF8 is not UTF-8: name the file's encoding with --encoding"},
		{content: encoded(t, charmap.Windows1250, "a\nDvořák\n"), opts: table.CSV{Encoding: "windows-1250"}, want: "a text: Dvořák"},
		{content: byteOrderMark + "a\nDvořák\n", opts: table.CSV{Encoding: "windows-1250"}, want: "a text: Dvořák"},
		{content: "a\nx\n\x81\n", opts: table.CSV{Encoding: "windows-1250"}, want: "error: line 3 is not valid windows-1250"},
		{content: "a\n\ufffd\n\xe9\n", want: "error: line 3: the byte 0xE9 is not UTF-8"},
		{content: encoded(t, japanese.ShiftJIS, "a\n東京\n"), opts: table.CSV{Encoding: "cp932"}, want: "a text: 東京"},
		{content: "a\x00\n\x00x\x00", want: "error: --encoding"},
		{content: "a\x00\n\x00x\x00", opts: table.CSV{Encoding: "utf-16le"}, want: "a text: x"},
		{content: encoded(t, japanese.ShiftJIS, "a\n東京\n"), opts: table.CSV{Encoding: "Shift_JIS"}, want: "a text: 東京"},
		{content: "a\n" + strings.Repeat("x", maxLine+1), opts: table.CSV{Delimiter: ','}, want: "error: line 2: a line is longer than the limit of 16 MiB"},
		{content: "a\n\"" + strings.Repeat(strings.Repeat("x", 1023)+"\n", maxLine>>10), opts: table.CSV{Delimiter: ','}, want: "error: line 2: a quote opens and does not close"},
		{content: strings.Repeat("x,", maxColumns+1), want: "error: limit of 65536 columns"},
	})
}

func TestFind(t *testing.T) {
	f, err := Open(t.Context(), save(t, " File Name ,x,X,é\n"), table.CSV{})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]int{"file name": 0, "file_name": 0, "x": 1, "X": 2, "E\u0301": 3} {
		if got, err := f.Find(name); got != want || err != nil {
			t.Errorf("%q is column %d, %v", name, got, err)
		}
	}
	for name, want := range map[string]string{" x": "spell it exactly", "y": `it has "File Name" "x"`} {
		if _, err := f.Find(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func allRows(t interface{ Fatal(...any) }, f *File) (rows [][]string, lines []int) {
	var b Block
	for part := range f.Parts() {
		if err := f.ReadPart(part, &b); err != nil {
			t.Fatal(err)
		}
		for row := range b.Rows() {
			cells := make([]string, len(f.Columns))
			for i := range cells {
				cells[i] = string(b.Cell(row, i))
			}
			rows, lines = append(rows, cells), append(lines, b.Line(row))
		}
	}
	return rows, lines
}

func TestPlain(t *testing.T) {
	f, err := OpenPlain(t.Context(), save(t, "\"a\t b \t1\r\n\r\n\t\t\r\n  \r\n\tc\t\r\n"), '\t', 3, table.CSV{})
	if err != nil {
		t.Fatal(err)
	}
	if rows, _ := allRows(t, f); fmt.Sprintf("%q", rows) != `[["\"a" " b " "1"] ["" "c" ""]]` {
		t.Errorf("got %q", rows)
	}
}

func TestPartsEndBetweenRows(t *testing.T) {
	content := "n,text\n"
	texts := []string{"a\nb,\"\n\"", "5\" disk", "", strings.Repeat("\"\n", 40), strings.Repeat("long\n", partBytes/2)}
	var body []byte
	var want [][]string
	var wantLines []int
	for i, line := 0, 2; i < 60000; i++ {
		text := texts[i%4]
		if i == 30000 {
			text = texts[4]
		}
		start := len(body)
		body = AppendInt(body, int64(i))
		if i%4 == 1 {
			body = append(body, text+"\n"...)
		} else {
			body = EndRow(AppendCell(body, text, guard), start)
		}
		want, wantLines = append(want, []string{fmt.Sprint(i), text}), append(wantLines, line)
		line += 1 + strings.Count(text, "\n")
	}
	f, err := Open(t.Context(), save(t, content+string(body)), table.CSV{})
	if err != nil {
		t.Fatal(err)
	}
	if rows, lines := allRows(t, f); f.Parts() < 4 || !slices.EqualFunc(rows, want, slices.Equal) || !slices.Equal(lines, wantLines) {
		t.Errorf("%d parts gave %d rows, which are not those written", f.Parts(), len(rows))
	}
}

func TestWrittenTextIsReadBackExactly(t *testing.T) {
	path := save(t, "")
	piece := rapid.SampledFrom([]string{"", "a", "1", ",", ";", "\t", "|", "\"", "'", "=", "-", "@", " ", "\n", "\r", "\r\n", "\u00a0", "à", "\x1a", "(", "# ", byteOrderMark, "sep="})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 4), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(1, 3).Draw(t, "width")
		want := rapid.SliceOfN(rapid.SliceOfN(text, width, width), 1, 8).Draw(t, "rows")
		guard := rapid.SampledFrom(guards).Draw(t, "guard")
		var content []byte
		for _, row := range append([][]string{[]string{"a", "b", "c"}[:width]}, want...) {
			start := len(content)
			for _, cell := range row {
				content = AppendCell(content, cell, guard)
			}
			content = EndRow(content, start)
		}
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		f, err := Open(t.Context(), path, table.CSV{HeaderLine: 1})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := allRows(t, f); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q was read as %q", content, got)
		}
	})
}

func TestAWrittenDashIsNoRule(t *testing.T) {
	f, err := Open(t.Context(), save(t, "a,b\n\"'-\",\n1,\n"), table.CSV{})
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := allRows(t, f); fmt.Sprint(got) != "[[- ] [1 ]]" {
		t.Errorf("%q", got)
	}
}

func TestFormulasAreWrittenAsText(t *testing.T) {
	for text, want := range map[string]string{"=1+1": `"'=1+1",`, "-x": `"'-x",`, " @a": `"' @a",`, "'+": `"''+",`, "a;=b": `"a;'=b",`, "'tis": "'tis,"} {
		if got := string(AppendCell(nil, text, guard)); got != want {
			t.Errorf("%q is written as %s", text, got)
		}
	}
}

func TestPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	written := make(chan error)
	go func() { written <- os.WriteFile(path, []byte("a;b\n1;2\n"), 0o600) }()
	f, err := Open(t.Context(), path, table.CSV{})
	if err != nil || <-written != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if rows, _ := allRows(t, f); fmt.Sprint(rows) != "[[1 2]]" {
		t.Errorf("got %q", rows)
	}
}

func TestFilesHoldNoDescriptors(t *testing.T) {
	count := func() int {
		open, _ := os.ReadDir("/dev/fd")
		return len(open)
	}
	paths, before := []string{save(t, "a\n1\n"), save(t, zipped("a\n1\n"))}, count()
	for i := range 100 {
		f, err := Open(t.Context(), paths[i%2], table.CSV{})
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
	}
	if after := count(); after > before+1 {
		t.Errorf("%d descriptors became %d", before, after)
	}
}

func TestChangedFileIsRefused(t *testing.T) {
	path := save(t, "a\n1\n2\n")
	f, err := Open(t.Context(), path, table.CSV{})
	if err != nil || os.Truncate(path, 4) != nil {
		t.Fatal(err)
	}
	if err := f.ReadPart(0, new(Block)); err == nil || !strings.Contains(err.Error(), "changed") {
		t.Errorf("got %v", err)
	}
}
