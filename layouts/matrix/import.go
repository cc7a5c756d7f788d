package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/internal/parquet"
	"github.com/sheaf/sheaf/layouts/table"
)

// An Input is a file of entries.
type Input struct {
	// Path may be "-", for standard input, or a folder from 10x Genomics or of Parquet parts. Text may be gzipped.
	Path string
	// Format is one of these, and by default follows from the name:
	//
	//	tsv      row, TAB, column, TAB, value. There is no header, and spaces are part of a label
	//	csv      the same three columns as a spreadsheet saves them, with or without a header
	//	parquet  the same three columns
	//	grid     a table in CSV, TSV or Parquet, with column labels in its header and row labels in its
	//	         first column. Text whose first cell is empty is recognised as one
	//	mtx      Matrix Market. Without label files, the labels are the numbers from 1
	Format string
	// Columns names those of the row, the column and the value, if they are not the only three or not in
	// that order. For a grid it names that of the row labels, and then those to take.
	Columns []string
	// CSV is for csv and grid. All text uses its Encoding, and tsv also its Quoting, Decimal and FooterRows.
	CSV table.CSV
	// FooterCols is how many of a grid's last columns to leave out. If it is nil, one of totals is an error.
	FooterCols *int
	// MissingAs is zero or nan, and stands for an empty cell, a null or NA. By default those are errors.
	MissingAs string
	// Labels are the files that name the rows and the columns of Matrix Market. Unless NoLabels is set,
	// they default to those that [Matrix.Export] writes, or that 10x Genomics puts beside a matrix.mtx.
	Labels [2]LabelFile
	// NoLabels also says that a grid has nothing but values. Its labels are then the numbers from 1.
	NoLabels bool
	// RepeatedLabels says what becomes of a label that a grid or a label file has twice. With number, the later
	// ones get -1, -2 and so on, as in anndata. With merge, they are one. By default it is an error.
	RepeatedLabels string
	// Prefixes are put before the labels of the rows and of the columns.
	Prefixes [2]string
}

// A Report says what a build did. Under a launcher, only rank 0 gets it.
type Report struct {
	// Merged is the number of entries that were combined with an earlier one of their cell.
	Merged int64
}

// Check reports a format that does not exist, and options that are for another format. If the format is
// to be told from an input that is missing, those options pass, and the import reports what is missing.
func (in Input) Check() error {
	format := in.format()
	if err := choose("format", &format, "tsv", "csv", "parquet", "grid", "mtx"); err != nil {
		return err
	}
	tabular := in.CSV
	tabular.Encoding = ""
	if format == "tsv" {
		tabular.Quoting, tabular.Decimal, tabular.FooterRows = "", 0, nil
	}
	switch {
	case in.Columns != nil && len(in.Columns) != 3 && (format != "grid" || len(in.Columns) == 0):
		return errors.New("the columns must be three: of the row, the column and the value")
	case in.Format == "" && in.find() != nil:
	case format != "csv" && format != "grid" && (in.Columns != nil && format != "parquet" || !reflect.ValueOf(tabular).IsZero()):
		return fmt.Errorf("%s is read as %s, and the options for CSV need --format csv or --format grid", in.Path, format)
	case format != "mtx" && in.Labels != [2]LabelFile{}:
		return fmt.Errorf("%s is read as %s, and label files are for Matrix Market", in.Path, format)
	case format == "mtx" && in.MissingAs != "":
		return fmt.Errorf("%s is Matrix Market, which has no missing values for --missing-as", in.Path)
	case in.FooterCols != nil && *in.FooterCols < 0:
		return errors.New("the columns to leave out cannot be negative")
	}
	return cmp.Or(choose("missing value", &in.MissingAs, "zero", "nan"), choose("rule for repeated labels", &in.RepeatedLabels, "number", "merge"))
}

// find reports an input that does not exist or cannot be reached.
func (in Input) find() error {
	if in.Path == "-" {
		return nil
	}
	_, err := os.Stat(in.Path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Op = "open"
	}
	return err
}

// Import is [ImportAll] for one input.
func Import(ctx context.Context, in Input, target string, s Settings, opts table.Options) error {
	_, err := ImportAll(ctx, []Input{in}, target, s, opts)
	return err
}

// ImportAll writes the matrix that has the entries of all inputs, in their order. If target ends in .bp,
// it writes the triples as a table. Under a launcher the ranks share the reading, as [table.Convert] says.
//
// The default order of labels is that of the input, if every input is a grid or Matrix Market. Two of
// those may have cells in common only if the settings name a rule for duplicates.
func ImportAll(ctx context.Context, inputs []Input, target string, s Settings, opts table.Options) (report Report, err error) {
	if err := checkImport(inputs, target, s); err != nil {
		return report, err
	}
	opts.Workers = s.workers(opts, surveyorMemory)
	source := func(ctx context.Context, crew *table.Crew) (*table.Set, error) {
		im := &importer{crew: crew, valueRules: rulesFor(inputs, s), victims: publish.VictimsOf(target)}
		set, err := im.surveyAll(ctx, inputs, s)
		if err != nil {
			return nil, cmp.Or(err, im.close())
		}
		return set, nil
	}
	err = table.Convert(ctx, source, func(ctx context.Context, set *table.Set, target string, opts table.Options) (err error) {
		report, err = writeSet(ctx, set, target, opts)
		return err
	}, target, opts)
	return report, suggestDType(err)
}

// suggestDType names a type for a value that did not fit. The readers' errors are only text, as they come from any rank.
func suggestDType(err error) error {
	says := func(cause error, rest string) bool {
		return err != nil && strings.Contains(err.Error(), cause.Error()+rest)
	}
	switch {
	case says(fit.ErrInexact, " than float64"):
		return fmt.Errorf("%w: if all values are integers, use --dtype int64", err)
	case says(fit.ErrInexact, " than float32"), says(fit.ErrUnderflow, " for float32"), says(fit.ErrOverflow, " for float32"):
		return fmt.Errorf("%w: use --dtype float64", err)
	}
	return err
}

func checkImport(inputs []Input, target string, s Settings) error {
	if len(inputs) == 0 {
		return errors.New("there is no input")
	}
	seen := map[[3]string]bool{}
	for _, in := range inputs {
		if err := cmp.Or(in.Check(), in.find()); err != nil {
			return err
		} else if in.Path != "-" && !isFolder(in.Path) && paths.PartOf(storage.OS, in.Path, target) {
			return fmt.Errorf("%s is the input itself", target)
		}
		key := [3]string{filepath.Clean(in.Path), in.Prefixes[byRow], in.Prefixes[byCol]}
		if seen[key] {
			return fmt.Errorf("%s is given twice", in.Path)
		}
		seen[key] = true
	}
	if table.IsBP(target) {
		return s.Check()
	}
	return cmp.Or(s.Check(), checkName(target))
}

func rulesFor(inputs []Input, s Settings) valueRules {
	rules := valueRules{valueType: valueTypes[cmp.Or(s.DType, "float64")]}
	for _, in := range inputs {
		if in.MissingAs != "" && dtype(rules.valueType).integer() {
			rules.valueType = bpindex.Float64 // which can mark what is missing. The builder converts it
		}
		if (len(inputs) > 1 || in.RepeatedLabels == "merge") && cmp.Or(s.Duplicates, "sum") != "sum" {
			rules.keepZeros = true
		}
	}
	return rules
}

// An importer makes the first pass over the inputs, and keeps their files open for the second.
type importer struct {
	valueRules
	crew    *table.Crew
	victims publish.Victims
	files   []*csv.File
}

func (im *importer) close() (err error) {
	for _, f := range im.files {
		err = cmp.Or(err, f.Close())
	}
	return err
}

// open opens text with csv.Open or its like, unless it is the output or the ranks cannot all read it.
func (im *importer) open(path string, open func() (*csv.File, error)) (*csv.File, error) {
	if _, err := os.Stat(path); im.crew.Job.Size > 1 && (path == "-" || err == nil && !isRegular(path)) {
		return nil, errors.New("ranks cannot share standard input or a pipe: give a file, or --alone")
	} else if err := im.victims.Spare(path); err != nil {
		return nil, err
	}
	f, err := open()
	if err == nil {
		im.files = append(im.files, f)
	}
	return f, err
}

func (im *importer) surveyAll(ctx context.Context, inputs []Input, s Settings) (*table.Set, error) {
	var pieces []*piece
	for _, in := range inputs {
		p, err := im.survey(ctx, in)
		for axis := 0; axis < 2 && err == nil; axis++ {
			if p.labels[axis] != nil {
				p.labels[axis], err = settleRepeats(im.crew, p.labels[axis], p.name, axis, in.RepeatedLabels)
			}
		}
		if err != nil {
			return nil, err
		} else if p.triples.Rows() == 0 {
			im.crew.Remarkf("%s has no entries", p.name)
		}
		p.prefixes = in.Prefixes
		pieces = append(pieces, p)
	}
	if s.Duplicates == "" {
		if err := checkApart(pieces); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(pieces, func(p *piece) bool { return !p.numbered }) {
		s.Order = cmp.Or(s.Order, "input")
	}
	set, _ := s.Describe() // it has been checked
	set.Tables, set.Close = join(pieces), im.close
	return set, nil
}

func (im *importer) survey(ctx context.Context, in Input) (*piece, error) {
	switch format := in.format(); {
	case format == "mtx":
		return im.surveyLabelledMarket(ctx, in)
	case format == "parquet" || format == "grid" && parquet.Is(in.Path):
		return im.surveyParquet(ctx, in)
	case format == "tsv":
		return im.surveyTSV(ctx, in)
	}
	return im.surveyCSV(ctx, in)
}

// format returns the one that is given, or else that of the name. Text that is said to have a header is not tsv.
func (in Input) format() string {
	format := cmp.Or(in.Format, guessFormat(in.Path))
	if in.Format == "" && format == "tsv" && (in.CSV.HeaderLine > 0 || in.Columns != nil) {
		return "csv"
	}
	return format
}

func guessFormat(path string) string {
	switch extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")); {
	case isFolder(path) && (len(marketsIn(path)) > 0 || !parquet.Is(path)):
		return "mtx"
	case extension == ".parquet" || (isRegular(path) || isFolder(path)) && parquet.Is(path):
		return "parquet"
	case extension == ".csv" || extension == ".mtx":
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

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && path != "-"
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && path != "-"
}
