package parquet

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/table"
)

func TestPartsShareALongPage(t *testing.T) {
	type row struct {
		Plain   int64
		Indexed int64   `parquet:",dict"`
		List    []int64 `parquet:",list"`
	}
	var rows []row
	var want [3][]int64
	for i := range int64(9*partRows + 7) {
		r := row{i, i % 1000, []int64{i, -i}[:i%3]}
		rows, want = append(rows, r), [3][]int64{append(want[0], r.Plain), append(want[1], r.Indexed), append(want[2], r.List...)}
	}
	path := filepath.Join(t.TempDir(), "t.parquet")
	must(t, parquet.WriteFile(path, rows, parquet.PageBufferSize(1<<30), parquet.MaxRowsPerRowGroup(5*partRows)))
	for _, workers := range []int{1, 3} {
		found, got, err := readAll(t, path, table.CSV{}, workers)
		must(t, err)
		for i, c := range found.columns {
			if !slices.Equal(mem.View[int64](got[i].Data), want[i]) {
				t.Errorf("%d workers: the values of %s differ", workers, c.Name)
			}
			if sharers := found.parts[0].Spans[i].Sharers; sharers != 5 || len(c.shared.pages) > 0 {
				t.Errorf("%d workers: %d parts share the page of %s, and %d pages are still held", workers, sharers, c.Name, len(c.shared.pages))
			}
		}
	}
}

func TestAPageThatClaimsTooManyValues(t *testing.T) {
	type row struct {
		N int64 `parquet:",dict"`
	}
	var file bytes.Buffer
	w := parquet.NewGenericWriter[row](&file, parquet.DataPageVersion(1))
	for _, rows := range [][]row{{{1}, {2}, {3}, {4}, {5}}, {{6}, {7}, {8}}} {
		_, err := w.Write(rows)
		must(t, err)
		must(t, w.ColumnWriters()[0].Flush())
	}
	must(t, w.Close())
	// No checksum covers a header. These bytes say, in Thrift, that a page has 5 values in RLE_DICTIONARY.
	damaged := bytes.Replace(file.Bytes(), []byte{0x15, 2 * 5, 0x15, 2 * 8}, []byte{0x15, 2 * 6, 0x15, 2 * 8}, 1)
	path := filepath.Join(t.TempDir(), "t.parquet")
	must(t, os.WriteFile(path, damaged, 0o666))
	if _, got, err := readAll(t, path, table.CSV{}, 1); err == nil || !strings.Contains(err.Error(), "more values than") {
		t.Errorf("got %v and %v", got, err)
	}
}
