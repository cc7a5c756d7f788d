package vibframe

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

type waveRow struct {
	Data []float32 `parquet:"data,list"`
}

// A listReader appends the samples of some rows of a file's one column to data. Every row has length samples.
type listReader func(stored []byte, first, rows, length int, data *[]byte) error

func readWithPageReader(stored []byte, first, rows, length int, data *[]byte) error {
	f := &file{ReaderAt: bytes.NewReader(stored), size: int64(len(stored))}
	footer, err := readFooter(f)
	if err != nil {
		return err
	}
	chunk, err := footer.Chunk(0, 0)
	if err != nil {
		return err
	}
	p := page.NewReader(f, chunk)
	defer p.Release()
	place, err := page.NewLocator(p).Find(int64(first * length))
	if err != nil {
		return err
	}
	take := func(first, end int) (err error) {
		*data, err = appendFloats(p, *data, first, end, false, false)
		return err
	}
	return eachList(p, place, int64(rows*length), int64(first), take, func(int64) error { return nil })
}

// readWithPages takes parquet-go's shortest path: whole pages, with no Value for each sample.
// It leaves the page index unread, because pyarrow writes none by default.
func readWithPages(stored []byte, first, rows, length int, data *[]byte) error {
	f, err := parquet.OpenFile(bytes.NewReader(stored), int64(len(stored)), parquet.SkipPageIndex(true))
	if err != nil {
		return err
	}
	pages := f.RowGroups()[0].ColumnChunks()[0].Pages()
	defer pages.Close()
	if err := pages.SeekToRow(int64(first)); err != nil {
		return err
	}
	for left := rows * length; left > 0; {
		page, err := pages.ReadPage()
		if err != nil {
			return err
		}
		values := page.Data()
		samples := values.Float()[:min(left, len(values.Float()))]
		*data = append(*data, mem.Bytes(samples)...)
		left -= len(samples)
		parquet.Release(page)
	}
	return nil
}

// BenchmarkLists compares pageReader with parquet-go on a row group of 32 MiB of 12-bit samples.
// It is read whole, and in pieces of 4 MiB, as an import hands them to its workers.
func BenchmarkLists(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	samples := make([]float32, 8*usualEntries)
	for i := range samples {
		samples[i] = float32(random.IntN(4096)-2048) / 2048
	}
	for _, length := range []int{256, 16384} {
		var rows []waveRow
		for capture := range slices.Chunk(samples, length) {
			rows = append(rows, waveRow{capture})
		}
		var stored bytes.Buffer
		if err := parquet.Write(&stored, rows, parquet.Compression(&parquet.Snappy)); err != nil {
			b.Fatal(err)
		}
		for _, pieces := range []int{1, 8} {
			for name, read := range map[string]listReader{"pageReader": readWithPageReader, "parquet-go": readWithPages} {
				b.Run(fmt.Sprintf("length=%d/pieces=%d/%s", length, pieces, name), func(b *testing.B) {
					data, each := make([]byte, 0, 4*len(samples)), len(rows)/pieces
					for b.Loop() {
						data = data[:0]
						for piece := range pieces {
							if err := read(stored.Bytes(), piece*each, each, length, &data); err != nil {
								b.Fatal(err)
							}
						}
					}
					if !bytes.Equal(data, mem.Bytes(samples)) {
						b.Fatal("the samples differ")
					}
				})
			}
		}
	}
}
