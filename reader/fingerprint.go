package reader

import (
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
)

const (
	// sampleBytes is what a digest reads of an output. The variables share it equally.
	sampleBytes = 1 << 20
	// leastSample is what a block counts for at least, which bounds the number of reads.
	leastSample = 1 << 10
	// mostPieces is the number of places in one block from which values are taken.
	mostPieces = 32
)

// A fingerprint stands in for the identity that ADIOS does not give its files.
type fingerprint struct {
	// size and modified are those of the index, if the output was finished. An append makes the
	// index longer, so one that has changed without growing is that of another run.
	size, modified int64
	// digest tells an output that has grown from another run of a different length.
	digest uint64
}

// statIndex looks at the file that has the index of an output of ADIOS's.
func (f *File) statIndex() (fs.FileInfo, error) {
	info, err := f.fsys.Stat(f.path)
	if err != nil || !info.IsDir() {
		return info, err
	}
	return f.fsys.Stat(filepath.Join(f.path, "md.0"))
}

func (f *File) fingerprint(index fs.FileInfo) fingerprint {
	mark := fingerprint{digest: f.digest()}
	if index != nil && f.Finished() {
		mark.size, mark.modified = index.Size(), index.ModTime().UnixNano()
	}
	return mark
}

// outdated reports whether the output was finished, and its index has changed since.
func (m fingerprint) outdated(index fs.FileInfo) bool {
	return m.size > 0 && (index.Size() != m.size || index.ModTime().UnixNano() != m.modified)
}

// matches reports whether f, whose index is now as given, appears to have the steps of a fingerprint.
func (f *File) matches(mark fingerprint, index fs.FileInfo) bool {
	rewritten := mark.outdated(index) && index.Size() <= mark.size
	return !rewritten && f.digest() == mark.digest
}

// digest hashes each variable's blocks from the last step backwards, since two runs
// differ most at their ends. A small output is hashed whole. Of a large one it takes at least
// the place, min and max of each block of a variable's last write, and a sample of the values.
func (f *File) digest() uint64 {
	sum := fnv.New64a()
	variables := f.Variables()
	for _, v := range variables {
		steps, left := v.Steps(), sampleBytes/len(variables)
		fmt.Fprintln(sum, v.Name(), v.Type(), len(steps))
		for _, step := range slices.Backward(steps) {
			// The cache of block lists is bypassed, because it would hide a change.
			blocks, err := f.index.Blocks(v.summary, step)
			fmt.Fprintln(sum, step, v.Shape(step), err == nil)
			each := max(left/max(len(blocks), 1), leastSample)
			for i := range blocks {
				b := &blocks[i]
				fmt.Fprintln(sum, b.File, b.Payload, b.Box, b.Range, string(b.Value))
				if left >= 0 {
					left -= max(v.sample(sum, step, b, each), leastSample)
				}
			}
			if left <= 0 {
				break
			}
		}
	}
	return sum.Sum64()
}

// sample writes up to limit bytes from places all over a block, and returns how many. It writes
// none if they cannot be read, or if far more would have to be decompressed.
func (v *Variable) sample(to io.Writer, step int, b *bpindex.Block, limit int) int {
	index, cell := v.file.index, v.Type().Size()
	cells := b.Box.Cells()
	taken := min(cells, limit/max(cell, 1))
	if v.Kind() == bpindex.Scalar || b.Value != nil || taken <= 0 || taken < cells && !index.Plain(b) {
		return 0
	}
	pieces := 1
	if taken < cells {
		pieces = max(1, min(mostPieces, taken*cell/leastSample))
	}
	piece, gap := taken/pieces, cells/pieces
	values := make([]byte, pieces*piece*cell)
	err := v.file.withDataFile(b.File, func(file *dataFile) (err error) {
		read, done := index.Payload(file, v.summary, step, b, int64(cells*cell))
		defer done()
		for i := 0; i < pieces && err == nil; i++ {
			err = read(values[i*piece*cell:][:piece*cell], int64((i*gap+(gap-piece)/2)*cell))
		}
		return err
	})
	if err != nil {
		return 0
	}
	n, _ := to.Write(values) // a hash cannot fail
	return n
}
