package parts

import (
	"context"
	"crypto/sha256"
	"io"
	"os"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp"
	"github.com/sheaf/sheaf/internal/storage"
)

// A move or a rotation that was cut short leaves links or copies behind. Only files with
// the same bytes pass for those: a user's copy has the same labels, and may be incomplete.

// sameBytes reports whether two names are those of one file, or of two that are equal.
func sameBytes(fsys storage.FS, a, b string) bool {
	infoA, errA := fsys.Stat(a)
	infoB, errB := fsys.Stat(b)
	if errA != nil || errB != nil || infoA.Size() != infoB.Size() {
		return false
	}
	if os.SameFile(infoA, infoB) {
		return true
	}
	sumA, errA := digest(fsys, a, infoA.Size())
	sumB, errB := digest(fsys, b, infoB.Size())
	return errA == nil && errB == nil && sumA == sumB
}

func digest(fsys storage.FS, path string, size int64) (string, error) {
	file, err := fsys.OpenToRead(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, io.NewSectionReader(file, 0, size))
	return string(sum.Sum(nil)), err
}

// duplicates reports whether s is a link to, or a copy of, one of the subfiles of index.
func duplicates(fsys storage.FS, s subfile, index bpindex.Source) bool {
	return sameBytes(fsys, s.Path, index.DataPath(s.Number))
}

// isAlsoAt reports whether the finished output at path, whose index is given, is whole
// under another name too.
func isAlsoAt(ctx context.Context, fsys storage.FS, index bpindex.Source, path, other string) bool {
	twin, err := bp.OpenMain(fsys, other)
	if err != nil {
		return false
	}
	defer twin.Close()
	if twin.Identity() != index.Identity() || !sameBytes(fsys, path, other) {
		return false
	}
	if !index.Setup().Subfiles {
		return true
	}
	used, err := bpindex.DataFiles(ctx, index)
	for number := range used {
		if !sameBytes(fsys, index.DataPath(number), twin.DataPath(number)) {
			return false
		}
	}
	return err == nil
}
