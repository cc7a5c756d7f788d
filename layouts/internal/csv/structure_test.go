package csv

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/layouts/table"
)

func TestATitleHoldsNoData(t *testing.T) {
	const second = "time,temp\n2024-03-01T10:00Z,20.5\n2024-03-01T10:01Z,20.6\ntime,temp,rh\n2024-03-01T11:00Z,21.5,50\n2024-03-01T11:01Z,21.6,50\n"
	check(t, []example{
		{content: second, want: "error: line 4 looks like the header, but line 2 above it looks like data"},
		{content: second, opts: table.CSV{HeaderLine: 4}, want: "time time: 2024-03-01T11:00:00|2024-03-01T11:01:00; temp float64: 21.5|21.6; rh int64: 50|50"},
		{content: "id,v\na,1\n\nid,v,w\nb,2,3\nc,4,5\n", want: "error: --header-line 4"},
		{content: "v\n1\nv,w\n2,3\n4,5\n", want: "error: --header-line 3"},
		{content: "id,v\na,1\nb,2\nx,y,z\nc,2,3\nd,4,5\n", want: "error: --header-line 4"},
		{content: "name,city\nAnn,Oslo\nname,city,age\nBob,Rome,5\n", want: "error: --header-line 3"},
		{content: "# name,city\nAnn,Oslo\nBob,Rome\n", want: "error: line 1 or line 2 could be the header"},
		{content: "# made by hand\nname,city\nAnn,Oslo\n", want: "name text: Ann; city text: Oslo"},
		{content: "# made by hand\n813 \"yes, sir\" x\n", want: "error: --header-line"},
		{content: "a,b\n1,2\na,b\n3,4\na,b\na,b\n5,6\n7,8\n9,0\n", want: "a int64: 1|3|5|7|9; b int64: 2|4|6|8|0"},
		{content: "name,\nx,\nu,note\n", want: "error: --header-line"},
		{content: "Report, March\n\nname,city\nAnn,Oslo\n", want: "error: line 1 or line 3 could be the header"},
		{content: "Report\n\nname,city\nAnn,Oslo\n", want: "name text: Ann; city text: Oslo", remark: "line 3 is taken as the header"},
		{content: "Takes\npath,text\n0.wav,hi\n", want: "path text: 0.wav; text text: hi"},
		{content: "a,b,\n1,2,\n3,4,x\n", want: "a int64: 1|3; b int64: 2|4; Unnamed: 2 text: |x"},
		{content: "a\nx\na\n1\n2\n", opts: table.CSV{HeaderLine: 1, FooterRows: new(int)}, hint: &Hint{Kind: table.Text}, want: "a text: x|a|1|2"},
		{content: "a,b\n1,2\na,b\n3,4\n", want: "a int64: 1|3; b int64: 2|4"},
	})
}

func TestAFirstRowOfDataIsNoHeader(t *testing.T) {
	for _, content := range []string{
		"39,clerk,40\n50,manager,13\n38,cleaner,41\n", "0.wav,hello there\n1.wav,good day\n2.wav,bye\n", "ann,x,NA\nbob,y,5\n", "ann,x,\nbob,y,5\n",
		"0,1\n5,6\n", "s1,Ann\ns2,Bob\n", "Ann,cat\nBob,dog\nEve,cat\n", "Ann,true\nBob,false\n", "1\n2\n", "1 100\n2 200\n", "true 0,5 x\nfalse 1,5 y\n", "1 2 3\n\nSource: somebody\n", "Levels of March\n\n1 2 3\n", "Title\n1;2\n3;4\n", "Title,,\n1,2,3\n",
		"2024-03-01,ERR\n2024-03-02,5\n", "2024-03-01,5\nNaN,6\n", "ann,5,ERR\nbob,6,7\n", "7,2020,2021\n8,2019,2022\n", "# made by\n1 2 3\n4 5 6\n",
		"# made by a logger\n# version 2\n813 \"5\"\" disk\" 0.0002 \"yes, sir\" \"good day\"\n",
	} {
		check(t, []example{{content: content, want: "error: --no-header"}})
	}
	check(t, []example{
		{content: "39,clerk\n50,manager\n", opts: table.CSV{NoHeader: true}, want: "0 int64: 39|50; 1 text: clerk|manager"},
		{content: "Title\n1;2\n3;4\n", opts: table.CSV{NoHeader: true, SkipRows: 1}, want: "0 int64: 1|3; 1 int64: 2|4"},
		{content: ",2019,2020\nx,1,2\n", want: "Unnamed: 0 text: x; 2019 int64: 1; 2020 int64: 2"},
		{content: "name,Jan 2024,all\nx,1,1\n", want: "name text: x; Jan 2024 int64: 1; all int64: 1"},
		{content: "\"TOA5\",\"Oslo\"\n\"a\",\"b\",\"c\"\n1,2,3\n", want: "a int64: 1; b int64: 2; c int64: 3"},
		{content: "x\ty\ng1\t1.5\t2\n", opts: table.CSV{HeaderLine: 1}, want: "Unnamed: 0 text: g1; x float64: 1.5; y int64: 2"},
		{content: "name,2019,2020,all\nx,1,2,3\n", want: "name text: x; 2019 int64: 1; 2020 int64: 2; all int64: 3"},
		{content: "\"a\",\"b\"\n\"1\",\"2\",\n", want: "a int64: 1; b int64: 2"},
		{content: "\"a\" \"b\"\n\"1\" 5 6\n", want: "Unnamed: 0 int64: 1; a int64: 5; b int64: 6"},
	})
}

func TestSpacesAsDelimiters(t *testing.T) {
	const want = "time int64: 1|2|3; v int64: 100|200|300"
	check(t, []example{
		{content: "time v\n1 100\n2 200\n3 300\n", want: want},
		{content: "Run 5, north\n time    v \r\n    1  100\n    2  200\n    3  300\n", want: want},
		{content: "time v\n1 100\n2 200\n3 300\n\nSource: somebody\n", want: want},
		{content: "time  v\n1   100\n2 200\n3 300\n", opts: table.CSV{Delimiter: ' '}, want: want},
		{content: "a b c\n1  3\n", opts: table.CSV{Delimiter: ' '}, want: "a int64: 1; b float64: NaN; c int64: 3"},
		{content: "# time v\n1 100\n2 200\n3 300\n", opts: table.CSV{HeaderLine: 1}, want: want},
		{content: "# time v\n1 100\n2 200\n3 300\n", opts: table.CSV{HeaderLine: 1, Delimiter: ' '}, want: want},
		{content: "0.wav|Hello \"you\" there.|Hello\n1.wav|\"Good,\" he said|Good\n", opts: table.CSV{NoHeader: true}, want: "error: --quoting none"},
		{content: "time v\n1 100\n2\n3 300\n", want: "error: line 3: it has 1 cell"},
		{content: "full name\nAnn Lee\nBob Ray\n", want: "error: --delimiter space or --delimiter comma"},
		{content: "id,a b,c d\n1/13/2020 9:42 AM,8,1\n1/14/2020 9:42 AM,8,1\n\nNotes\nSee this, too\n", want: "error: --footer-rows 2"},
		{content: "false \"yes, sir\"\n", want: "error: --delimiter space"},
		{content: "name\nAnn Lee\nBob Ray\n", want: "name text: Ann Lee|Bob Ray"},
		{content: "start time\n2024-03-01 10:00\n", want: "start time time: 2024-03-01T10:00:00"},
	})
}

func TestABlankLineInOneColumnIsMissing(t *testing.T) {
	check(t, []example{
		{content: "v\n1\n\n3\n", want: "v float64: 1|NaN|3"},
		{content: "v\r\n\r\n1\r\n3\r\n\r\n\r\n", want: "v float64: NaN|1|3"},
		{content: "v\na\n\nb\n", want: "v text: a||b"},
	})
}

func TestFootersAndTotals(t *testing.T) {
	const rows, want = "day,v\n2024-03-01,1\n2024-03-02,2\n", "day time: 2024-03-01T00:00:00|2024-03-02T00:00:00; v int64: 1|2"
	last := func(n int) table.CSV { return table.CSV{FooterRows: &n} }
	check(t, []example{
		{content: rows + "\nSource: somebody\n", want: want, remark: "line 5 and any below it are taken as a footer"},
		{content: rows + ",\nNotes,\nmore,\n,\nand more,\nthe end,\n", want: want},
		{content: rows + "\nSource: somebody\n", opts: last(0), want: "error: it has 1 cell"},
		{content: rows + "Source: somebody\n", want: "error: --footer-rows"},
		{content: rows + "\nSource: Ann, Bob\n", want: "error: --footer-rows 1"},
		{content: rows + "Total,3\n", want: `error: line 4 begins with "Total"`},
		{content: rows + "\nMin,1\nMax,2\n\nSource: somebody\n", want: "error: leave it out with --footer-rows 3"},
		{content: rows + "Mean,1\n\nSource: somebody\n", want: "error: --footer-rows 2"},
		{content: rows + ",\n,3\n", want: "error: --footer-rows 1"},
		{content: "k;v\nA;1\nB;2\nGesamtergebnis;3\n", want: "error: --footer-rows 1"},
		{content: "k,v\nA,1\nB,2\nAll,3\n", want: "error: --footer-rows 1"},
		{content: "k,v\nA,1\nB,2\nmean,1.5\n", want: "error: --footer-rows 1"},
		{content: "k,v\nA,1\nAll,1\nB,2\nAll,2\n", want: "k text: A|All|B|All; v int64: 1|1|2|2"},
		{content: "k,s,v\nA,x,1\nall,y,2\n", want: "k text: A|all; s text: x|y; v int64: 1|2"},
		{content: rows + ",3\n", want: "error: --footer-rows 1"},
		{content: "k;v\n" + strings.Repeat("A;1,5\n", 1000) + ";1500\n", want: "error: --footer-rows 1"},
		{content: "k,v\n" + strings.Repeat("A,5\nB,-6\n", 1000) + ",-1000\n", want: "error: --footer-rows 1"},
		{content: "k,v\nA,1\nB,2\n,7\n", want: "k text: A|B|; v int64: 1|2|7"},
		{content: "k,v\nA,1\n,2\n,3\n", want: "k text: A||; v int64: 1|2|3"},
		{content: rows + "# the end\n", want: want},
		{content: rows + "Total,3\n", opts: last(1), want: want},
		{content: "a,b\nx,1\nTotal,1\n", want: "error: --footer-rows 1"},
		{content: "a,b\nx,1\nTotal,1\n", opts: last(0), want: "a text: x|Total; b int64: 1|1"},
		{content: "a,b\nx,1\n,\ny,\n", want: "error: --footer-rows 1"},
	})
	// The footer may begin in any part.
	for spare := -12; spare < 8; spare += 4 {
		n := (partBytes + spare) / 4
		f, err := Open(t.Context(), save(t, "a,b\n"+strings.Repeat("1,2\n", n)+"3,4\nSum,5\n\nEnd\n"), last(2))
		if err != nil {
			t.Fatal(err)
		}
		count := 0
		for part := range f.Parts() {
			rows, err := f.CountRows(part)
			if err != nil {
				t.Fatal(err)
			}
			count += rows
		}
		if count != n+1 {
			t.Errorf("%d rows were read as %d", n+1, count)
		}
	}
}

func TestQuotesBetweenTabs(t *testing.T) {
	check(t, []example{
		{content: "path\tsentence\n0.wav\t\"Good day,\" he said.\n", want: `path text: 0.wav; sentence text: "Good day," he said.`},
		{content: "n\ts\n1\t\"Hi\"\n2\t\"Open\n", want: `n int64: 1|2; s text: "Hi"|"Open`},
		{content: "n\ts\n1\t\"Hi\"\n2\tHe said \"no\".\n", want: `n int64: 1|2; s text: "Hi"|He said "no".`},
		{content: "n\ts\n1\t\"a \"\"b\"\"\"\n", want: `n int64: 1; s text: a "b"`},
		{content: "n\ts\n1\t\"Open\n2\tshut\"\n", want: "error: --quoting standard or --quoting none"},
		{content: "\"n\"\t\"s\"\n1\t\"a \\\"b\\\"\"\n", want: "error: text follows a closing quote"},
		{content: "n,s\n1,\"Hi\" he said\n", opts: table.CSV{Quoting: "none"}, want: `n int64: 1; s text: "Hi" he said`},
	})
}

func TestPlainFilesAsk(t *testing.T) {
	for _, e := range []example{
		{content: "\"ann\"\t\"x\"\t4\n", want: "--quoting standard or --quoting none"},
		{content: "\"ann\"\t\"x\"\t4\n", opts: table.CSV{Quoting: "standard"}, want: "[[ann x 4]]"},
		{content: "\"ann\"\t\"x\"\t4\n", opts: table.CSV{Quoting: "none"}, want: `[["ann" "x" 4]]`},
		{content: "ann\tx\t4\nTotal\tall\t4\n", want: "--footer-rows 1"},
		{content: "ann\tx\t4\n\nSource: somebody\n", want: "[[ann x 4]]"},
	} {
		f, err := OpenPlain(t.Context(), save(t, e.content), '\t', 3, e.opts)
		got := fmt.Sprint(err)
		if err == nil {
			rows, _ := allRows(t, f)
			got = fmt.Sprint(rows)
		}
		if !strings.Contains(got, e.want) {
			t.Errorf("%q: got %s, want %s", e.content, got, e.want)
		}
	}
}

func TestOthersApostrophesStay(t *testing.T) {
	check(t, []example{
		{content: "n,s\n1,\"'-x\"\n", want: "n int64: 1; s text: -x"},
		{content: "n,s\n1,\"'-x\"\n", opts: table.CSV{KeepApostrophes: true}, want: "n int64: 1; s text: '-x"},
		{content: "n,s\n1,'-x\n", want: "n int64: 1; s text: '-x"},
		{content: "n;s\n1;\"'-x\"\n", want: "n int64: 1; s text: '-x"},
		{content: "\"n\",\"s\"\n1,\"'-x\"\n", want: "n int64: 1; s text: '-x"},
	})
}
