package csv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/sheaf/sheaf/layouts/table"
)

// The limits.
const (
	// maxLine is the most bytes in a row, with any line breaks in its quoted cells.
	maxLine = 16 << 20
	// maxColumns is the most cells in a row.
	maxColumns = 1 << 16
)

var errLongLine = fmt.Errorf("a line is longer than the limit of %d MiB", maxLine>>20)

// A File is a CSV file, cut into parts. It holds no descriptor of its own between
// reads, and its parts may be read concurrently.
type File struct {
	// Name is the path, or "standard input".
	Name string
	// Columns are the header's names, without the spaces around them.
	Columns []string
	// Header has them as they are written, so that some may be empty or the same.
	Header []string
	// Remarks are what was assumed about the file. Survey passes them on to the user.
	Remarks []string

	opts table.CSV
	dialect
	text     source
	byOption bool // the text was converted from opts.Encoding
	parts    []part
	lines    int
	footer   int   // how many rows at the end are left out
	firsts   []int // the first row of each part, once a survey has counted them
	unnamed  map[int]bool
	twice    map[string]bool

	quotedHeader   bool
	distinctHeader bool // no row of data can be the same as the header
}

// A part is whole rows.
type part struct {
	offset   int64
	size     int
	line     int
	rows     int // if they could be counted without being read
	lineEnds int
}

// Open finds out a file's delimiter and header, and where its parts begin.
// The path "-" is standard input. That, pipes, gzip and encodings other than UTF-8 are
// copied to the temporary folder until Close.
func Open(ctx context.Context, path string, opts table.CSV) (*File, error) {
	return open(ctx, path, opts, dialect{literal: opts.Quoting == "none"})
}

// OpenPlain opens a file that has no header, and in which spaces are text like any other. So are
// quotes, unless the options say otherwise. Its columns are called 0, 1 and so on, and are as many
// as given, or with 0, as the first row has. Rows of nothing but spaces and delimiters are skipped.
func OpenPlain(ctx context.Context, path string, delimiter byte, columns int, opts table.CSV) (*File, error) {
	opts = table.CSV{Delimiter: delimiter, NoHeader: true, Decimal: opts.Decimal, Encoding: opts.Encoding, FooterRows: opts.FooterRows, Quoting: opts.Quoting}
	return open(ctx, path, opts, dialect{plain: true, literal: opts.Quoting != "standard", width: columns})
}

// open returns as soon as ctx ends. A read from a terminal or a pipe cannot be interrupted, so it is
// left running.
func open(ctx context.Context, path string, opts table.CSV, d dialect) (*File, error) {
	if err := checkOptions(opts); err != nil {
		return nil, err
	}
	f := &File{Name: path, opts: opts, dialect: d}
	if path == "-" {
		f.Name = "standard input"
	}
	done := make(chan error, 1)
	go func() { done <- f.layOut(path) }()
	select {
	case err := <-done:
		if err == nil {
			return f, nil
		}
		_ = f.Close() // it has only read
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	case <-ctx.Done():
		go func() {
			<-done
			_ = f.Close()
		}()
		return nil, context.Cause(ctx)
	}
}

func (f *File) layOut(path string) error {
	if err := f.text.open(path); err != nil {
		return err
	} else if err := f.decode(); err != nil {
		return err
	}
	return f.text.with(func(r *io.SectionReader) error {
		var last [1]byte
		if n, _ := r.ReadAt(last[:], r.Size()-1); n == 1 && last[0] == 0x1a && !f.plain {
			r = io.NewSectionReader(r, 0, r.Size()-1) // DOS ends a file so
		}
		err := f.findRows(r)
		if errors.Is(err, errLiteralQuotes) {
			f.Remarks, f.literal, f.width = nil, true, 0
			err = f.findRows(r)
		}
		f.opts.Delimiter = f.delimiter
		return err
	})
}

func (f *File) findRows(r *io.SectionReader) error {
	start, err := f.sniff(r)
	if err != nil {
		return err
	} else if err := f.split(r, start); err != nil {
		return err
	}
	return f.cutFooter(r)
}

// CanDelimit reports whether a character can separate cells.
func CanDelimit(c byte) bool { return c > 0 && c < 0x80 && c != '"' && c != '\n' && c != '\r' }

func checkOptions(o table.CSV) error {
	switch _, known := orders[o.DateOrder]; {
	case o.Delimiter != 0 && !CanDelimit(o.Delimiter):
		return fmt.Errorf("%q cannot be the delimiter", o.Delimiter)
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return fmt.Errorf("%q cannot be the decimal mark", o.Decimal)
	case o.DateOrder != "" && !known:
		return fmt.Errorf("the date order %q is not dmy, mdy or ymd", o.DateOrder)
	case o.HeaderLine < 0 || o.SkipRows < 0 || o.FooterRows != nil && *o.FooterRows < 0:
		return errors.New("the header's line and the rows to skip cannot be negative")
	case o.Quoting != "" && o.Quoting != "standard" && o.Quoting != "none":
		return fmt.Errorf("the quoting %q is not standard or none", o.Quoting)
	case o.HeaderLine > 0 && o.NoHeader:
		return errors.New("--header-line and --no-header contradict each other")
	}
	return CheckEncoding(o.Encoding)
}

// Close releases the temporary copy, if there is one. It may be called twice.
func (f *File) Close() error { return f.text.close() }

// Options returns the file's options, with its delimiter. Those that say what cells mean may be changed until the survey.
func (f *File) Options() *table.CSV { return &f.opts }

// Parts returns the number of parts. It is 0 if nothing follows the header.
func (f *File) Parts() int { return len(f.parts) }

// Find returns the position of a column. An exact name comes first; otherwise letter
// case and spaces do not count, nor then underscores and hyphens. The error lists the columns.
func (f *File) Find(name string) (int, error) {
	if f.twice[name] {
		return 0, fmt.Errorf("%s: two columns are called %q: rename one", f.Name, name)
	} else if i := slices.Index(f.Columns, name); i >= 0 {
		return i, nil
	}
	for _, ignored := range []string{"", "_-"} {
		found, wanted := -1, fold(name, ignored)
		for i, column := range f.Columns {
			if fold(column, ignored) != wanted {
				continue
			} else if found >= 0 {
				return 0, fmt.Errorf("%s: %q could be the column %q or %q: spell it exactly", f.Name, name, f.Columns[found], column)
			}
			found = i
		}
		if found >= 0 {
			return found, nil
		}
	}
	list := fmt.Sprintf("%.40q", f.Columns[:min(len(f.Columns), 20)])
	list = list[1 : len(list)-1]
	if len(f.Columns) > 20 {
		list += " and more"
	}
	return 0, fmt.Errorf("%s has no column %q: it has %s", f.Name, name, list)
}

// Place is [File.Find] for a name that may be empty or that the file may lack, for which it returns -1.
func (f *File) Place(name string) int {
	if i, err := f.Find(name); err == nil && name != "" {
		return i
	}
	return -1
}

func fold(name, ignored string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune(ignored, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(name))
}

func (f *File) remarkf(format string, args ...any) {
	f.Remarks = append(f.Remarks, f.Name+": "+fmt.Sprintf(format, args...))
}

// where names a row of a part, and a column unless that is negative. Rows count from 1, and
// before a survey has counted them there is only the line.
func (f *File) where(part, row, line, column int) string {
	place := fmt.Sprintf("%s: line %d", f.Name, line)
	if part < len(f.firsts) {
		place = fmt.Sprintf("%s: row %d (line %d)", f.Name, f.firsts[part]+row+1, line)
	}
	if column >= 0 {
		place += ", column " + f.Columns[column]
	}
	return place
}
