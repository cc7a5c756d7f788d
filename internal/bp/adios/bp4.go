package adios

import (
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/storage"
)

// BP4 is a directory. md.0 has the three indexes for each step, and md.idx is
//
//	0  "ADIOS-BP v", text | 32  3 x u8 release | 36  u8 big-endian | u8 version | u8 active
//	64 for each step: u64 time index | u64 | 4 x u64 offsets in md.0 | 2 x u64
//
// A row is added after the bytes that it names.
const (
	headerSize = 64
	rowSize    = 64
)

// IsDirectory reports whether path is a directory of BP4 or BP5, or the remains of one.
func IsDirectory(fsys storage.FS, path string) bool {
	return holds(fsys, path, "md.idx") || holds(fsys, path, "md.0")
}

// IsBeingCreated reports whether path is a directory that has no more than what ADIOS2 creates
// before md.idx, and no metadata yet.
func IsBeingCreated(fsys storage.FS, path string) bool {
	entries, err := fsys.ReadDir(path)
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		name := entry.Name()
		return !strings.HasPrefix(name, "data.") && name != "mmd.0" && (name != "md.0" || !isEmpty(fsys, filepath.Join(path, name)))
	})
}

func holds(fsys storage.FS, dir, name string) bool {
	_, err := fsys.Stat(filepath.Join(dir, name))
	return err == nil
}

func isEmpty(fsys storage.FS, path string) bool {
	info, err := fsys.Stat(path)
	return err == nil && info.Size() == 0
}

func (f *File) openDirectory() error {
	rows, rowsSize, err := openPart(f.fsys, filepath.Join(f.path, "md.idx"))
	if err != nil {
		return err
	}
	defer rows.Close()
	header := make([]byte, headerSize)
	// The headers come with the first step. A writer of BP5 begins md.idx after that step's md.0.
	if rowsSize < headerSize && isEmpty(f.fsys, filepath.Join(f.path, "md.0")) || rowsSize == 0 && holds(f.fsys, f.path, "mmd.0") {
		f.version, f.writer, f.subfiles, f.active = 4, "ADIOS2", true, true
		if holds(f.fsys, f.path, "mmd.0") {
			f.version = 5
		}
		return nil
	} else if rowsSize < headerSize {
		return field.Damaged("md.idx has no header: it was cut off, or its writer has not finished a step")
	} else if err := checksum.ReadFull(rows, header, 0); err != nil {
		return err
	}
	// The writer adds its last rows and then clears the flag, so the sizes are taken after the flag is read.
	info, err := rows.Stat()
	if err != nil {
		return err
	}
	index, size, err := openPart(f.fsys, filepath.Join(f.path, "md.0"))
	if err != nil {
		return err
	}
	f.index = index
	return f.readDirectory(header, rows, info.Size(), size)
}

func (f *File) readDirectory(header []byte, table io.ReaderAt, tableSize, size int64) error {
	f.version, f.subfiles = int(header[37]), true
	f.setRelease(header[32:])
	f.bigEndian, f.active = header[36] != 0, header[38] != 0
	switch {
	case !strings.HasPrefix(string(header), tag):
		return field.Damaged("md.idx does not begin as ADIOS2's does")
	case f.version != 4:
		return codec.Unsupported("md.idx gives the BP version %d, and Sheaf reads up to 5", f.version)
	case tableSize%rowSize != 0 && !f.active:
		return field.Damaged("md.idx is cut off within a row")
	}
	s := newScan(f)
	s.d.limit = size
	rows := &decoder{file: table, bigEndian: f.bigEndian}
	rows.seek(headerSize, tableSize-tableSize%rowSize)
	var last uint64
	end := int64(headerSize)
	for rows.at < rows.end && s.d.err == nil {
		time := rows.number(8)
		rows.skip(8)
		at := [4]int64{rows.offset(), rows.offset(), rows.offset(), rows.offset()}
		rows.skip(16)
		if rows.err != nil {
			return rows.err
		}
		if time < last || at[0] < end || !rising(at) {
			return field.Damaged("the row at offset %d of md.idx is out of order", rows.at-rowSize)
		} else if at[3] > size && f.active {
			break // a network file system may show the row first
		} else if at[3] > size {
			return field.Damaged("md.0 is cut off at %d of at least %d bytes", size, at[3])
		}
		if time > last || f.StepCount == 0 {
			f.StepCount++
		}
		last, end = time, at[3]
		s.readRow(at, f.StepCount-1)
	}
	if !f.active && end < size {
		f.failure = "md.0 describes more steps than md.idx lists"
	}
	return s.finish()
}

func (s *scan) readRow(at [4]int64, step int) {
	first := len(s.groups)
	s.readGroups(at[0], at[1])
	for i := first; i < len(s.groups); i++ {
		s.groups[i].Step = step
	}
	s.readEntries(at, func(*set) int { return step })
}
