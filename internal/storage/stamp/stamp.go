// Package stamp records which output an export was made from, so that a job can tell
// its own earlier export from any other file without libhdf5.
//
// The stamp is the file's last line. It lies beyond HDF5's end-of-file address, where
// no reader looks, and a program that changes the file through HDF5 thereby removes it.
//
//	\n sheaf-export UUID NAME "LINKS" \n
package stamp

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

const (
	prefix = "\nsheaf-export "
	// maxSize has room for the longest path, with every byte escaped.
	maxSize = 20 << 10
)

// A Stamp says where an export comes from.
type Stamp struct {
	// Output is the source's identity, which appends, rewinds and moves keep.
	Output uuid.UUID
	// Name is a hash of the source's path.
	Name string
	// Links is the folder of the hard links through which the export reads, if it has one.
	Links string
}

// Of returns the stamp for an export of the output at source, which has that identity.
func Of(fsys storage.FS, source string, output uuid.UUID) Stamp {
	resolved, _ := paths.Resolve(fsys, source) // it has just been opened
	return Stamp{Output: output, Name: fmt.Sprintf("%.8x", sha256.Sum256([]byte(resolved)))}
}

// IsFrom reports whether the export was made from this output, or from one that had its
// path before: a job that replaces an output and then dies leaves the old one's export.
func (s Stamp) IsFrom(fsys storage.FS, source string, output uuid.UUID) bool {
	return s.Output == output || s.Name == Of(fsys, source, output).Name
}

func (s Stamp) encode() []byte {
	return fmt.Appendf(nil, "%s%s %s %q\n", prefix, s.Output, s.Name, s.Links)
}

// Append stamps a file that is otherwise complete.
func (s Stamp) Append(fsys storage.FS, path string) error {
	file, err := fsys.Open(path)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		_, err = file.WriteAt(s.encode(), info.Size())
	}
	return cmp.Or(err, file.Close())
}

// Read returns a file's stamp. It reports false if there is none, or if it cannot be read.
func Read(fsys storage.FS, path string) (Stamp, bool) {
	info, err := fsys.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return Stamp{}, false
	}
	file, err := fsys.OpenToRead(path)
	if err != nil {
		return Stamp{}, false
	}
	defer file.Close()
	tail := make([]byte, min(info.Size(), maxSize))
	if _, err := file.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return Stamp{}, false
	}
	_, line, _ := bytes.Cut(tail[max(0, bytes.LastIndex(tail, []byte(prefix))):], []byte(prefix))
	var s Stamp
	var output string
	if _, err := fmt.Sscanf(string(line), "%s %s %q", &output, &s.Name, &s.Links); err != nil {
		return Stamp{}, false
	}
	s.Output, err = uuid.Parse(output)
	if err != nil || !bytes.HasSuffix(tail, s.encode()) {
		return Stamp{}, false
	}
	return s, true
}
