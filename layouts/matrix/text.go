package matrix

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

func (im *importer) surveyTSV(ctx context.Context, in Input) (*piece, error) {
	f, err := im.open(in.Path, func() (*csv.File, error) { return csv.OpenPlain(ctx, in.Path, '\t', 3, in.CSV) })
	if err != nil {
		return im.gridInstead(ctx, in, err)
	}
	first := firstRows(f)
	if in.Format == "" && isEntry(first) {
		if err := checkHeaderless(f, first, true); err != nil {
			return nil, err
		}
	}
	p := &piece{name: f.Name, triples: textTriples(im.valueType)}
	if in.MissingAs == "" && in.FooterCols == nil && in.CSV.Decimal != ',' && !mayHaveThousands(first) && startsWithPlainTriples(f, p.triples) {
		for _, remark := range f.Remarks {
			im.crew.Remarkf("%s", remark)
		}
		err = countTriples(ctx, im.crew, f, p.triples)
	} else {
		p, err = im.surveyTriples(in, im.sheetOf(ctx, f), nil)
	}
	if err == nil && in.CSV.Quoting == "" {
		refuseQuotes(f, p.triples)
	} else if err != nil && !beginsWithEntry(f) {
		return im.gridInstead(ctx, in, fmt.Errorf("%w (--format csv reads a header and other delimiters, --format grid a grid, and --format mtx Matrix Market)", err))
	}
	return p, err
}

// gridInstead reads a file that is not TSV triples as a grid, if it is clearly one. Otherwise it returns the failure.
func (im *importer) gridInstead(ctx context.Context, in Input, failure error) (*piece, error) {
	if in.Format != "" || !isRegular(in.Path) {
		return nil, failure
	}
	f, err := im.openUnderHeader(ctx, in)
	if err != nil || !isGrid(f) {
		return nil, failure
	}
	return im.surveyUnderHeader(ctx, in, f)
}

// refuseQuotes makes the second pass over TSV fail at a label in quotes. The reader has only looked at
// the first cell, and pandas quotes just the labels that need it.
func refuseQuotes(f *csv.File, t *table.Table) {
	read := t.Read
	t.Read = func(ctx context.Context, part int, into []table.Values) error {
		err := read(ctx, part, into)
		for _, texts := range into[:2] {
			if err != nil || bytes.IndexByte(texts.Data, '"') < 0 {
				continue
			}
			for row := range texts.Ends {
				if label := texts.Row(row); isQuoted(label) {
					return rowError(f, part, row, "the quotes of %.40s could enclose the label or be part of it: say which with --quoting standard or --quoting none", label)
				}
			}
		}
		return err
	}
}

func isQuoted(label []byte) bool {
	return len(label) > 2 && label[0] == '"' && label[len(label)-1] == '"'
}

func rowError(f *csv.File, part, row int, format string, args ...any) error {
	var b csv.Block
	if err := f.ReadPart(part, &b); err != nil {
		return err
	}
	return b.Errorf(row, -1, format, args...)
}

// openUnderHeader opens CSV that has a header. An empty first cell shows a row of numbers to be that of a grid.
func (im *importer) openUnderHeader(ctx context.Context, in Input) (*csv.File, error) {
	f, err := im.openCSV(ctx, in.Path, in.CSV)
	if errors.Is(err, csv.ErrNoHeader) && isRegular(in.Path) {
		in.CSV.HeaderLine = 1
		if f, again := im.openCSV(ctx, in.Path, in.CSV); again == nil && isGrid(f) {
			return f, nil
		}
		err = fmt.Errorf("%w (--format grid --no-labels reads a grid of nothing but values)", err)
	}
	return f, err
}

func (im *importer) openCSV(ctx context.Context, path string, opts table.CSV) (*csv.File, error) {
	return im.open(path, func() (*csv.File, error) { return csv.Open(ctx, path, opts) })
}

func (im *importer) surveyCSV(ctx context.Context, in Input) (*piece, error) {
	in.CSV.NoHeader = in.CSV.NoHeader || in.Format == "grid" && in.NoLabels
	undecided := in.Format != "grid" && in.Columns == nil && !in.CSV.NoHeader && in.CSV.HeaderLine == 0
	// A first row that is an entry is no header. Only a file can be opened twice to find that out.
	var asEntries error
	if undecided && isRegular(in.Path) {
		var f *csv.File
		bare := in.CSV
		bare.NoHeader = true
		if f, asEntries = im.openCSV(ctx, in.Path, bare); asEntries == nil && beginsWithEntry(f) {
			if err := checkHeaderless(f, firstRows(f), false); err != nil {
				return nil, err
			}
			return im.surveyTriples(in, im.sheetOf(ctx, f), nil)
		} else if asEntries == nil {
			_ = f.Close() // it has only read
		}
	}
	f, err := im.openUnderHeader(ctx, in)
	switch {
	case errors.Is(err, csv.ErrNoHeader) && asEntries != nil:
		return nil, asEntries
	case err != nil:
		return nil, err
	case in.Format == "grid":
		return im.surveyGrid(ctx, in, im.sheetOf(ctx, f))
	case in.Columns != nil || in.CSV.NoHeader:
		return im.surveyTriples(in, im.sheetOf(ctx, f), nil)
	case undecided && len(f.Header) == 3 && f.Header[1] != "" && isValue([]byte(f.Header[2])) && !isGrid(f):
		return nil, fmt.Errorf("%s: the first row looks like an entry: use --no-header if it is one, and otherwise --header-line", f.Name)
	}
	return im.surveyUnderHeader(ctx, in, f)
}

// surveyUnderHeader tells triples from a grid.
func (im *importer) surveyUnderHeader(ctx context.Context, in Input, f *csv.File) (*piece, error) {
	b, s := firstRows(f), im.sheetOf(ctx, f)
	// pandas and R write row numbers in a first column that has no name.
	counted := len(f.Header) == 4 && f.Header[0] == "" && b.Rows() > 0 && all(b, 0, isDigits)
	numberedGrid := counted && (all(b, 1, csv.IsData) && all(b, 2, csv.IsData) || couldBeGrid(afterNumbers{b}))
	switch {
	case counted && (namesTriples(f.Header[1:]) || !numberedGrid):
		im.crew.Remarkf("%s: the first column has row numbers, and is left out", f.Name)
		return im.surveyTriples(in, s, []int{1, 2, 3})
	case counted, len(f.Header) == 3 && f.Header[0] != "" && !namesTriples(f.Header) && couldBeGrid(b):
		return nil, gridOrTriples(f.Name, "--format csv --columns", f.Columns)
	case isGrid(f):
		return im.surveyGrid(ctx, in, s)
	}
	return im.surveyTriples(in, s, nil)
}

// isGrid reports whether the first column has no name and the second has one, and the second does not
// hold the column labels of triples.
func isGrid(f *csv.File) bool {
	return len(f.Header) > 1 && f.Header[0] == "" && f.Header[1] != "" && (len(f.Header) != 3 || all(firstRows(f), 1, csv.IsData))
}

var year = regexp.MustCompile(`^(19|20)\d\d$`)

// checkHeaderless refuses a first row that has a number where an entry does, and may yet be a header. pandas
// calls a column of counts 0, and a grid's columns may be numbers. It also refuses what may be a grid of bare values.
func checkHeaderless(f *csv.File, b *csv.Block, isTSV bool) error {
	asEntry := "--no-header"
	if b.Rows() < 2 {
		return nil
	} else if isTSV {
		asEntry = "--format tsv"
	}
	named := func(column int) bool {
		label, seen := b.Cell(0, column), 0
		return !csv.IsNumber(label) && all(b, column, func(cell []byte) bool {
			if bytes.Equal(cell, label) {
				seen++
			}
			return seen < 2
		})
	}
	years := year.Match(b.Cell(0, 1)) && year.Match(b.Cell(0, 2))
	if string(b.Cell(0, 2)) == "0" && !isTSV && named(0) && named(1) {
		return fmt.Errorf("%s: line %d could be an entry or a header: say which with --no-header or --header-line %[2]d", f.Name, b.Line(0))
	} else if couldBeBareGrid(b, f.Parts() == 1) || years && couldBeGrid(b) {
		return fmt.Errorf("%s could be a grid or triples: say which with --format grid --header-line %d, with --format grid --no-labels if it has only values, or with %s",
			f.Name, b.Line(0), asEntry)
	}
	return nil
}

// firstRows returns a file's first part, as far as it can be read. The first pass reports a bad row.
func firstRows(f *csv.File) *csv.Block {
	b := new(csv.Block)
	if f.Parts() > 0 {
		_ = f.ReadPart(0, b)
	}
	return b
}

func isDigits(cell []byte) bool { return len(cell) > 0 && len(bytes.Trim(cell, "0123456789")) == 0 }

// spoiltValue matches what is meant as a value and is none, such as 5 kg, <0.1, about 7 or #DIV/0!. A name
// may have digits too, as day1 and Sales 2024 do.
var spoiltValue = regexp.MustCompile(`^\PL*\p{Nd}| \d{1,3}([.,]\d+)*$|^#.*[!?]$`)

// isValue reports whether a cell is meant as a value, good or bad, and not as a column's name.
func isValue(cell []byte) bool { return csv.IsData(cell) || spoiltValue.Match(cell) }

func beginsWithEntry(f *csv.File) bool { return len(f.Columns) == 3 && isEntry(firstRows(f)) }

// isEntry reports whether the first of some rows of three cells has two labels and a value.
func isEntry(b *csv.Block) bool {
	return b.Rows() > 0 && len(b.Cell(0, 0)) > 0 && len(b.Cell(0, 1)) > 0 && isValue(b.Cell(0, 2))
}

// mayHaveThousands reports whether some values have no point, and the others have three digits after theirs.
func mayHaveThousands(b *csv.Block) bool {
	pointed := 0
	for row := range b.Rows() {
		if _, digits, found := bytes.Cut(b.Cell(row, 2), []byte(".")); len(digits) == 3 {
			pointed++
		} else if found {
			return false
		}
	}
	return pointed > 0 && pointed < b.Rows()
}

// startsWithPlainTriples reports whether a TSV file's first part can be read without inferring its number
// format. The rest must then have the same format. Skipping the inference saves a third of a build.
func startsWithPlainTriples(f *csv.File, t *table.Table) bool {
	return f.Parts() > 0 && readPlain(f, 0, t, make([]table.Values, len(t.Columns))) == nil
}

// countTriples is a first pass that only counts rows. The second pass checks them.
func countTriples(ctx context.Context, crew *table.Crew, f *csv.File, t *table.Table) (err error) {
	t.Read = func(_ context.Context, part int, into []table.Values) error { return readPlain(f, part, t, into) }
	t.Parts, err = table.Map(ctx, crew, f.Parts(), f.CountRows)
	return err
}

func readPlain(f *csv.File, part int, t *table.Table, into []table.Values) (err error) {
	b := csv.Blocks.Get().(*csv.Block)
	defer csv.Blocks.Put(b)
	if err := f.ReadPart(part, b); err != nil {
		return err
	}
	row, err := b.AppendNumbers(&into[2], 2, t.Columns[2].Type)
	if empty := min(b.AppendTexts(&into[byRow], 0), b.AppendTexts(&into[byCol], 1)); empty <= row && empty < b.Rows() {
		return b.Errorf(empty, -1, "a label is empty")
	} else if err != nil {
		return b.Errorf(row, -1, "the value: %w", err)
	}
	return nil
}
