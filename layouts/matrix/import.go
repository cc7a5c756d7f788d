package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// An Input is a file of entries.
type Input struct {
	// Path may be "-", for standard input. The file may be gzipped.
	Path string
	// Format is one of these, and by default follows from the name:
	//
	//	tsv  row, TAB, column, TAB, value. There is no header, and quotes and spaces are part of a label
	//	csv  the same three columns as a spreadsheet saves them, with or without a header
	//	mtx  Matrix Market coordinates. Labels are the numbers from 1, by default in their order
	Format string
	// Columns, for that format, names those of the row, the column and the value, if
	// they are not the only three or not in that order.
	Columns []string
	// CSV is for the format csv, except for its Encoding, FooterRows and Quoting, which all formats use.
	CSV table.CSV
}

// Check reports a format that does not exist, and CSV options for another format.
func (in Input) Check() error {
	if in.Format == "" {
		in.Format = guessFormat(in.Path)
	}
	in.CSV.Encoding, in.CSV.FooterRows, in.CSV.Quoting = "", nil, "" // they apply to every format
	if in.Columns != nil && len(in.Columns) != 3 {
		return errors.New("the columns must be three: of the row, the column and the value")
	} else if in.Format != "csv" && (in.Columns != nil || !reflect.ValueOf(in.CSV).IsZero()) {
		return fmt.Errorf("%s is read as %s, and the options for CSV need --format csv", in.Path, in.Format)
	}
	return choose("format", &in.Format, "tsv", "csv", "mtx")
}

// Import writes the matrix in a file, or if target ends in .bp, its triples as a table.
// Under a launcher the ranks share the reading, as [table.Convert] says.
func Import(ctx context.Context, in Input, target string, s Settings, opts table.Options) error {
	if in.Format == "" {
		in.Format = guessFormat(in.Path)
	}
	if err := cmp.Or(in.Check(), s.Check()); err != nil {
		return err
	} else if in.Path != "-" && paths.PartOf(storage.OS, in.Path, target) {
		return fmt.Errorf("%s is the input itself", target)
	}
	if err := cmp.Or(publish.VictimsOf(target).Spare(in.Path), table.CheckName(target, publish.HDF5)); err != nil {
		return err
	}
	if in.Format == "mtx" {
		s.Order = cmp.Or(s.Order, "input")
	}
	opts.Workers = s.workers(opts, surveyorMemory)
	return table.Convert(ctx, func(ctx context.Context, crew *table.Crew) (*table.Set, error) {
		if _, err := os.Stat(in.Path); crew.Job.Size > 1 && (in.Path == "-" || err == nil && !isRegular(in.Path)) {
			return nil, errors.New("ranks cannot share standard input or a pipe: give a file, or --alone")
		}
		set, _ := s.Describe() // it has been checked
		f, err := in.open(ctx)
		if err != nil {
			return nil, err
		}
		set.Close = f.Close
		if in.Format == "mtx" {
			err = surveyMarket(ctx, crew, f, set)
		} else if in.Format == "tsv" && startsWithPlainTriples(f, set.Tables[0]) {
			err = countTriples(ctx, crew, f, set.Tables[0])
		} else if err = surveyTriples(ctx, crew, f, in.Columns, set.Tables[0]); err != nil && in.Format == "tsv" && !beginsWithTriple(f) {
			err = fmt.Errorf("%w (--format csv reads a header, quotes and other delimiters, and --format mtx reads Matrix Market)", err)
		}
		if err != nil {
			return nil, cmp.Or(err, f.Close())
		}
		if set.Tables[0].Rows() == 0 {
			crew.Remarkf("%s has no entries", f.Name)
		}
		return set, nil
	}, Write, target, opts)
}

func guessFormat(path string) string {
	if extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")); extension == ".csv" || extension == ".mtx" {
		return extension[1:]
	}
	if isRegular(path) {
		if f, err := os.Open(path); err == nil {
			defer f.Close()
			if start, _ := io.ReadAll(io.LimitReader(f, int64(len(marketBanner)))); strings.EqualFold(string(start), marketBanner) {
				return "mtx"
			}
		}
	}
	return "tsv"
}

func (in *Input) open(ctx context.Context) (*csv.File, error) {
	switch in.Format {
	case "tsv":
		return csv.OpenPlain(ctx, in.Path, '\t', 3, in.CSV)
	case "mtx":
		return csv.OpenPlain(ctx, in.Path, 0x1f, 1, in.CSV) // whole lines
	}
	// A first row that is a triple is no header. Only a file can be opened twice to find that out.
	if bare := in.CSV; bare.HeaderLine == 0 && in.Columns == nil && isRegular(in.Path) {
		bare.NoHeader = true
		if f, err := csv.Open(ctx, in.Path, bare); err == nil && beginsWithTriple(f) {
			return f, nil
		} else if err == nil {
			_ = f.Close() // it has only read
		}
	}
	f, err := csv.Open(ctx, in.Path, in.CSV)
	if err == nil && !in.CSV.NoHeader && in.CSV.HeaderLine == 0 && in.Columns == nil && len(f.Columns) == 3 && csv.IsNumber([]byte(f.Columns[2])) {
		return nil, cmp.Or(fmt.Errorf("%s: the first row is an entry and not a header: use --no-header", f.Name), f.Close())
	}
	return f, err
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && path != "-"
}

func beginsWithTriple(f *csv.File) bool {
	var b csv.Block
	if f.Parts() > 0 && len(f.Columns) == 3 {
		_ = f.ReadPart(0, &b) // the rows before a bad one are there
	}
	return b.Rows() > 0 && csv.IsNumber(b.Cell(0, 2))
}

func surveyTriples(ctx context.Context, crew *table.Crew, f *csv.File, names []string, t *table.Table) (err error) {
	if names == nil && len(f.Columns) != 3 {
		return fmt.Errorf("%s has %d columns, and triples have three: choose them with --columns ROW,COL,VALUE", f.Name, len(f.Columns))
	}
	var hints []csv.Hint
	for i, c := range t.Columns {
		if names != nil {
			if i, err = f.Find(names[i]); err != nil {
				return err
			}
		}
		hints = append(hints, csv.Hint{Column: i, Name: c.Name, Kind: c.Kind, Type: c.Type, Typed: c.Kind == table.Number, Required: true})
	}
	if names == nil {
		hints[2].Advice = "the third column is taken for the value, and --columns ROW,COL,VALUE chooses another in a CSV file"
	}
	surveyed, err := f.Survey(ctx, crew, hints)
	if err == nil {
		t.Parts, t.Read = surveyed.Parts, surveyed.Read
	}
	return err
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
