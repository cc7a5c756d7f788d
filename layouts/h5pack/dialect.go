package h5pack

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sheaf/sheaf/layouts/table"
)

// A dialect is the key data.csv of a configuration, which says how to read the CSV file. It makes [Pack]
// read the rows that [Init] saw, or that [Unpack] wrote. The h5pack tool ignores it.
type dialect struct {
	Delimiter       string   `yaml:"delimiter,omitempty"`
	Decimal         string   `yaml:"decimal,omitempty"`
	Quoting         string   `yaml:"quoting,omitempty"`
	Encoding        string   `yaml:"encoding,omitempty"`
	HeaderLine      int      `yaml:"header_line,omitempty"`
	NoHeader        bool     `yaml:"no_header,omitempty"`
	SkipRows        int      `yaml:"skip_rows,omitempty"`
	FooterRows      *int     `yaml:"footer_rows,omitempty"`
	KeepApostrophes bool     `yaml:"keep_apostrophes,omitempty"`
	Missing         []string `yaml:"missing,omitempty"`
}

func dialectOf(o table.CSV) dialect {
	mark := func(c byte) string {
		if c == 0 {
			return ""
		}
		return string(rune(c))
	}
	return dialect{
		Delimiter: mark(o.Delimiter), Decimal: mark(o.Decimal), Quoting: o.Quoting, Encoding: o.Encoding,
		HeaderLine: o.HeaderLine, NoHeader: o.NoHeader, SkipRows: o.SkipRows, FooterRows: o.FooterRows,
		KeepApostrophes: o.KeepApostrophes, Missing: o.Missing,
	}
}

// check reports what the CSV reader cannot, since it is given each mark as a byte.
func (d dialect) check() error {
	if len(d.Delimiter) > 1 || len(d.Decimal) > 1 {
		return errors.New(`the delimiter and the decimal mark of data.csv must each be one ASCII character, such as "," or "\t"`)
	}
	return nil
}

// fill returns the options with the dialect's settings wherever they have none.
func (d dialect) fill(o table.CSV) table.CSV {
	mark := func(text string) byte { return (text + "\x00")[0] }
	o.Delimiter, o.Decimal = cmp.Or(o.Delimiter, mark(d.Delimiter)), cmp.Or(o.Decimal, mark(d.Decimal))
	o.Quoting, o.Encoding = cmp.Or(o.Quoting, d.Quoting), cmp.Or(o.Encoding, d.Encoding)
	if o.HeaderLine == 0 && !o.NoHeader {
		o.HeaderLine, o.NoHeader = d.HeaderLine, d.NoHeader
	}
	o.SkipRows, o.FooterRows = cmp.Or(o.SkipRows, d.SkipRows), cmp.Or(o.FooterRows, d.FooterRows)
	o.KeepApostrophes = o.KeepApostrophes || d.KeepApostrophes
	o.Missing = slices.Concat(o.Missing, d.Missing)
	return o
}
