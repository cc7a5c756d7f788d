package vibframe

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestAPageThatClaimsTooManyValuesShiftsNoCapture(t *testing.T) {
	type row struct {
		N int64 `parquet:",dict"`
	}
	var stored bytes.Buffer
	w := parquet.NewGenericWriter[row](&stored, parquet.DataPageVersion(1))
	for _, n := range []int{7, 2} {
		_, err := w.Write(make([]row, n))
		if err := errors.Join(err, w.ColumnWriters()[0].Flush()); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	// These bytes say, in Thrift, how many values a page has in RLE_DICTIONARY.
	for claimed, damaged := range map[byte]bool{7: false, 8: true} {
		data := bytes.Replace(stored.Bytes(), []byte{0x15, 2 * 7, 0x15, 2 * 8}, []byte{0x15, 2 * claimed, 0x15, 2 * 8}, 1)
		f := &file{ReaderAt: bytes.NewReader(data), size: int64(len(data))}
		footer, err := readFooter(f)
		if err != nil {
			t.Fatal(err)
		}
		s := &surveyor{footer: footer, schema: &schemas[Waveforms], file: f}
		if _, err := s.addSpans(0, 0, 9); (err != nil) != damaged || damaged && !strings.Contains(err.Error(), "more values than") {
			t.Errorf("a page of 7 values that claims %d: %v", claimed, err)
		}
	}
}
