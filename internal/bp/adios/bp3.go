package adios

import (
	"bytes"
	"fmt"
	"io"

	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
)

// The footer of versions 1 to 3 is the last 56 bytes:
//
//	0  "ADIOS-BP v", text      28  u64 offset of the PG index      52  u8 not 0: big-endian
//	24 3 x u8 release          36  u64 offset of the vars index    54  u8 flags
//	                           44  u64 ... attributes index        55  u8 BP version
//
// Early files of version 1 have only the last 28.
type footer [56]byte

const (
	tag          = "ADIOS-BP v"
	flagSubfiles = 1
)

func readFooter(r io.ReaderAt, size int64) (*footer, error) {
	f := new(footer)
	if size < int64(len(f)) {
		return nil, field.Damaged("it is too short to have a footer")
	}
	return f, checksum.ReadFull(r, f[:], size-int64(len(f)))
}

func (f *footer) tagged() bool    { return bytes.HasPrefix(f[:], []byte(tag)) }
func (f *footer) bigEndian() bool { return f[52] != 0 }

// bounds returns where the three indexes begin and the last ends, and whether that can be.
func (f *footer) bounds(size int64) (at [4]int64, ok bool) {
	for i := range 3 {
		at[i] = int64(number(f[28+8*i:][:8], f.bigEndian()))
	}
	at[3] = size - 28
	return at, rising(at)
}

func rising(at [4]int64) bool { return 0 <= at[0] && at[0] < at[1] && at[1] < at[2] && at[2] < at[3] }

// HasFooter reports whether r ends in a footer of ADIOS's and has none of the signs
// of Sheaf's files, which must not pass for ADIOS's however they are damaged.
func HasFooter(r io.ReaderAt, size int64) bool {
	f, err := readFooter(r, size)
	if err != nil {
		return false
	}
	start := make([]byte, 6)
	if checksum.ReadFull(r, start, 0) != nil || string(start) == "\x89SHEAF" || string(f[16:21]) == "SHEAF" {
		return false
	}
	at, plausible := f.bounds(size)
	// Sheaf signs as ADIOS2 2.8.0, whose own main files begin with the PG index.
	if at[0] != 0 && (string(f[10:16]) == "2.8.0\x00" || string(f[24:27]) == "280") {
		return false
	}
	return f.tagged() || plausible && f[52]&^0x80 == 0 && f[53] == 0 && f[54] <= 3 && (f[55] == 1 || f[55] == 2)
}

func (f *File) openFile() error {
	file, size, err := openRegular(f.fsys, f.path)
	if err != nil {
		return err
	}
	f.index = file
	foot, err := readFooter(f.index, size)
	if err != nil {
		return err
	}
	f.version, f.bigEndian, f.subfiles = int(foot[55]), foot.bigEndian(), foot[54]&flagSubfiles != 0
	switch {
	case !foot.tagged():
		f.adios1, f.writer = true, "ADIOS 1"
	case foot[len(tag)] == '1':
		f.adios1, f.writer = true, fmt.Sprintf("ADIOS %d.%d.%d", foot[24], foot[25], foot[26])
	default:
		f.setRelease(foot[24:])
	}
	at, ok := foot.bounds(size)
	if f.version < 1 || f.version > 3 {
		return codec.Unsupported("its footer gives the BP version %d, and Sheaf knows footers of versions 1 to 3", f.version)
	} else if !ok {
		return field.Damaged("the footer does not lead to the index")
	}
	s := newScan(f)
	s.d.limit = at[3]
	s.readGroups(at[0], at[1])
	s.numberSteps()
	s.readEntries(at, s.stepOfSet)
	return s.finish()
}
