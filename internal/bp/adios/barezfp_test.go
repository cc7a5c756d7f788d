package adios_test

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/reader/zfp"
)

func TestEarlyZfpReadsAsItsWriterReadsIt(t *testing.T) {
	tools.Need(t, zfp.Available())
	for line := range strings.SplitSeq(strings.TrimSpace(string(load(t, "testdata/zfp.crc32"))), "\n") {
		var path, name string
		var want uint32
		_, err := fmt.Sscanf(line, "%s %s %x", &path, &name, &want)
		must(t, err)
		f := open(t, "testdata", path)
		v := variable(t, f, name)
		blocks, err := v.Blocks(0)
		must(t, err)
		// The blocks follow one another along the first axis.
		sum := crc32.NewIEEE()
		for i, b := range blocks {
			cells := make([]byte, partition.Whole(b.Box.Count).Cells()*v.Type().Size())
			must(t, f.ReadBytes(t.Context(), cells, name, reader.Step(0), reader.Block(i)))
			sum.Write(cells)
		}
		if least, _ := v.Range(); sum.Sum32() != want || least != nil {
			t.Errorf("%s: got %08x, and a range from %v", line, sum.Sum32(), least)
		}
	}
}

func TestEarlyZfpThatIsInDoubtIsRefused(t *testing.T) {
	tools.Need(t, zfp.Available())
	dir := copies(t)
	whole := load(t, dir, "adios2_zfp4.bp/md.0")
	for _, test := range []struct {
		name, old, new string
		want           error
		phrase         string
	}{
		{"rate", "\x02\x00\x00\x009.5", "\x03\x00\x00\x009.5", reader.ErrDamaged, "the mode 3"},
		{"rate", "9.5", "8.5", reader.ErrDamaged, "does not decompress"},
		// The stream then has the length that it would have without the axis of one cell.
		{"row", "12.0", "48.0", errors.ErrUnsupported, "builds of ADIOS2 2.7 differ"},
	} {
		store(t, bytes.ReplaceAll(whole, []byte(test.old), []byte(test.new)), dir, "adios2_zfp4.bp/md.0")
		f, err := reader.Open(filepath.Join(dir, "adios2_zfp4.bp"))
		if err == nil {
			_, err = reader.Read[float32](t.Context(), f, test.name)
			must(t, f.Close())
		}
		if !errors.Is(err, test.want) || !strings.Contains(err.Error(), test.phrase) {
			t.Errorf("%s with %q: got %v, want %q", test.name, test.new, err, test.phrase)
		}
	}
}
