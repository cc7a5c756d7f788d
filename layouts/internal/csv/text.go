package csv

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/layouts/internal/scratch"
)

// A source is bytes that can be read at any offset: a regular file, or a piece of the spool.
type source struct {
	path string
	info fs.FileInfo
	copy *io.SectionReader
}

// All copies share one file, so that thousands need one descriptor. It has no name,
// so a crash leaves nothing behind.
var spool struct {
	sync.Mutex
	file  *storage.File
	end   int64
	users int
}

func (t *source) open(path string) (err error) {
	file := os.Stdin
	if path != "-" {
		storage.OS.Revalidate(path) // every rank must find the same file, though another host has just replaced it
		if file, err = os.Open(path); err != nil {
			return errors.Unwrap(err)
		}
		defer file.Close()
	}
	if t.info, err = file.Stat(); err != nil {
		return err
	} else if t.info.IsDir() {
		return errors.New("it is a folder")
	}
	r := bufio.NewReader(file)
	if magic, _ := r.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(r)
		if err == nil {
			err = t.replace(unzipped)
		}
		if err != nil {
			return fmt.Errorf("decompressing it: %w", err)
		}
		return nil
	} else if path == "-" || !t.info.Mode().IsRegular() {
		return t.replace(r)
	}
	t.path = path
	return nil
}

// replace makes the text a copy of what r has.
func (t *source) replace(r io.Reader) (err error) {
	spool.Lock()
	defer spool.Unlock()
	if spool.file == nil {
		if spool.file, err = scratch.New(storage.OS, ""); err != nil {
			return fmt.Errorf("making a temporary copy (TMPDIR says where): %w", err)
		}
	}
	if t.copy == nil {
		spool.users++
	}
	size, err := io.Copy(&lineGuard{to: io.NewOffsetWriter(spool.file, spool.end)}, r)
	t.copy = io.NewSectionReader(spool.file, spool.end, size)
	spool.end += size
	return err
}

// A lineGuard stops a copy at a line that is too long, before it fills the disk.
type lineGuard struct {
	to  io.Writer
	run int
}

func (g *lineGuard) Write(p []byte) (int, error) {
	g.run += len(p)
	if bytes.IndexByte(p, '\n') >= 0 || bytes.IndexByte(p, '\r') >= 0 {
		g.run = 0
	} else if g.run > 2*maxLine { // UTF-16 may yet shrink by half
		return 0, errLongLine
	}
	n, err := g.to.Write(p)
	if err != nil {
		err = fmt.Errorf("making a temporary copy (TMPDIR says where): %w", err)
	}
	return n, err
}

func (t *source) close() (err error) {
	spool.Lock()
	defer spool.Unlock()
	if t.copy == nil {
		return nil
	}
	t.copy, t.path = nil, ""
	spool.users--
	if spool.users == 0 {
		err = spool.file.Close()
		spool.file, spool.end = nil, 0
	}
	return err
}

func (t *source) with(use func(*io.SectionReader) error) error {
	if t.copy != nil {
		return use(io.NewSectionReader(t.copy, 0, t.copy.Size()))
	} else if t.path == "" {
		return fs.ErrClosed
	}
	file, err := os.Open(t.path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	now, err := file.Stat()
	if err != nil {
		return err
	}
	// A log may grow meanwhile: the rows that it had are read.
	if size := t.info.Size(); !os.SameFile(now, t.info) || now.Size() < size || now.Size() == size && !now.ModTime().Equal(t.info.ModTime()) {
		return errors.New("it was changed while it was being read")
	}
	return use(io.NewSectionReader(file, 0, t.info.Size()))
}

// CheckEncoding reports a name that is not that of an encoding. The empty one is valid.
func CheckEncoding(name string) error {
	if name != "" && encodingOf(name) == nil {
		return fmt.Errorf("the encoding %q is unknown: try a name such as utf-8, utf-16le, windows-1250 or shift_jis", name)
	}
	return nil
}

func encodingOf(name string) encoding.Encoding {
	name = strings.Replace(strings.TrimSuffix(strings.ToLower(name), "-sig"), "cp932", "windows-31j", 1)
	for _, spelling := range []string{name, strings.ReplaceAll(name, "-", ""), strings.Replace(name, "utf", "utf-", 1)} {
		if e, err := htmlindex.Get(spelling); err == nil && e != encoding.Replacement {
			return e
		} else if e, _ := ianaindex.IANA.Encoding(spelling); e != nil {
			return e
		}
	}
	return nil
}

const byteOrderMark = "\xef\xbb\xbf"

// decode converts the text to UTF-8 from what its byte order mark says, or else the options.
func (f *File) decode() error {
	return f.text.with(func(r *io.SectionReader) error {
		head, err := io.ReadAll(io.NewSectionReader(r, 0, 8))
		if err != nil {
			return err
		}
		begins := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
		var from encoding.Encoding
		switch {
		case begins("PK\x03\x04"), begins("\xd0\xcf\x11\xe0"):
			return errors.New("it is a workbook or a ZIP archive, not CSV: save the sheet as CSV")
		case begins("\x89HDF"), begins("PAR1\x15"), begins("\x28\xb5\x2f\xfd"), begins("\xfd7zXZ"):
			return errors.New("it is HDF5, Parquet, zstd or xz, not CSV")
		case begins("\xff\xfe\x00\x00"), begins("\x00\x00\xfe\xff"):
			from = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
		case begins("\xff\xfe"), begins("\xfe\xff"):
			from = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
		case begins(byteOrderMark), f.opts.Encoding == "", encodingOf(f.opts.Encoding) == unicode.UTF8:
			return nil
		default:
			from, f.byOption = encodingOf(f.opts.Encoding), true
		}
		return f.text.replace(from.NewDecoder().Reader(r))
	})
}

// checkText refuses data that is not text, given the line on which it begins.
func (f *File) checkText(data []byte, line int) error {
	if i := bytes.IndexByte(data, 0); i >= 0 {
		return fmt.Errorf("line %d has a zero byte: the file is damaged, is not text, or needs --encoding, such as utf-16le", line+f.count(data[:i]))
	}
	if !f.byOption && utf8.Valid(data) {
		return nil
	}
	// A decoder writes U+FFFD for bytes that its encoding does not define.
	for i := 0; ; i += utf8.RuneLen(utf8.RuneError) {
		skip := bytes.IndexRune(data[i:], utf8.RuneError)
		if skip < 0 {
			return nil
		}
		i += skip
		if f.byOption {
			return fmt.Errorf("line %d is not valid %s: name the file's encoding with --encoding", line+f.count(data[:i]), f.opts.Encoding)
		} else if _, size := utf8.DecodeRune(data[i:]); size == 1 {
			return fmt.Errorf("line %d: the byte 0x%02X is not UTF-8: name the file's encoding with --encoding, such as windows-1252", line+f.count(data[:i]), data[i])
		}
	}
}
