package native

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/adios"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/label"
)

// The footer is the last 56 bytes of a finished main file:
//
//	0  "ADIOS-BP v2.8.0\0"     28  u64 offset of the PG index      52  u8 0: little-endian
//	16 "SHEAF\0\0\0"           36  u64 offset of the vars index    53  u8 0
//	24 "280\0"                 44  u64 ... attributes index        54  u8 flags, u8 BP version
//
// It claims ADIOS2 2.8.0 because ADIOS2 picks its parsing rules by that number.
type footer struct {
	groups, variables, attributes int64
	subfiles                      bool
}

const (
	footerSize = 56
	footerTag  = "ADIOS-BP v2.8.0\x00SHEAF\x00\x00\x00280\x00"

	flagSubfiles  = 1
	flagTimeIndex = 2
	bpVersion     = 3
)

func (f footer) encode() []byte {
	flags := byte(flagTimeIndex)
	if f.subfiles {
		flags |= flagSubfiles
	}
	b := field.AppendU64(field.AppendU64(field.AppendU64([]byte(footerTag), f.groups), f.variables), f.attributes)
	return append(b, 0, 0, flags, bpVersion)
}

// readFooter returns the footer's bytes and the offset of the private index's label,
// or says what the file is if it does not end in a footer of Sheaf's.
func readFooter(r io.ReaderAt, size int64) (b []byte, labelAt int64, err error) {
	if size == 0 {
		return nil, 0, fmt.Errorf("%w: it is empty", bpindex.ErrNotBP)
	}
	b = make([]byte, min(size, footerSize))
	if err := checksum.ReadFull(r, b, size-int64(len(b))); err != nil {
		return nil, 0, err
	}
	if len(b) < footerSize {
		return nil, 0, explainNoFooter(r, false)
	}
	groups := le.Uint64(b[28:])
	if groups < uint64(size) && groups >= label.Size {
		labelAt = int64(groups) - label.Size
		if _, err := label.Read(r, labelAt, label.Index); !errors.Is(err, label.ErrMissing) {
			return b, labelAt, nil
		}
	}
	if bytes.HasPrefix(b, []byte(footerTag)) {
		return nil, 0, errLostIndex
	}
	if adios.HasFooter(r, size) {
		return nil, 0, adios.ErrReadOnly
	}
	return nil, 0, explainNoFooter(r, bytes.HasPrefix(b, []byte("ADIOS-BP")))
}

var errLostIndex = field.Damaged("the footer does not lead to the index")

func explainNoFooter(r io.ReaderAt, tagged bool) error {
	start := make([]byte, 8)
	n, _ := r.ReadAt(start, 0)
	switch start := string(start[:n]); {
	case start == label.Magic(label.Data):
		return field.Damaged("it has no footer and no journal: it was cut off, copied before it was finished, or is a subfile")
	case tagged:
		return errLostIndex
	case start == "ADIOS-BP":
		return fmt.Errorf("%w: it is one part of a BP4 or BP5 output: give the directory", bpindex.ErrNotBP)
	case start == "\x89HDF\r\n\x1a\n":
		return fmt.Errorf("%w: it is an HDF5 file", bpindex.ErrNotBP)
	}
	return fmt.Errorf("%w, or one that was cut off: it does not end in a BP footer", bpindex.ErrNotBP)
}
