package matrix

import (
	"context"
	"fmt"
	"math"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/internal/parquet"
	"github.com/sheaf/sheaf/layouts/table"
)

// A sheet is a file of named columns, in CSV or Parquet. It holds triples or a grid.
type sheet struct {
	name   string
	header []string
	find   func(name string) (int, error)
	survey func([]csv.Hint) (*table.Table, error)
	// footer is how many of the surveyed rows a grid must leave out. The CSV reader leaves out its own.
	footer int
}

func (im *importer) sheetOf(ctx context.Context, f *csv.File) sheet {
	header := make([]string, len(f.Columns))
	copy(header, f.Header)
	return sheet{f.Name, header, f.Find, func(hints []csv.Hint) (*table.Table, error) {
		t, err := f.Survey(ctx, im.crew, hints)
		if err != nil {
			return nil, err
		}
		return t.Table, nil
	}, 0}
}

func (im *importer) surveyParquet(ctx context.Context, in Input) (*piece, error) {
	f, err := parquet.Open(in.Path, in.CSV)
	if err != nil {
		return nil, err
	} else if err := im.victims.Spare(f.Files...); err != nil {
		return nil, err
	}
	s := sheet{f.Name, f.Columns, f.Find, func(hints []csv.Hint) (*table.Table, error) {
		t, err := f.Survey(ctx, im.crew, hints)
		if err != nil {
			return nil, err
		}
		return t.Table, nil
	}, 0}
	if in.CSV.FooterRows != nil {
		s.footer = *in.CSV.FooterRows
	}
	if in.Format == "grid" && in.Columns == nil && !in.NoLabels && f.BeginsWithNumbers() {
		return nil, fmt.Errorf("%s: its first column, %q, has numbers, which could be row labels or values: say which with --columns LABELS,VALUES,... or --no-labels", f.Name, f.Columns[0])
	} else if in.Format == "grid" {
		return im.surveyGrid(ctx, in, s)
	}
	var columns []int
	indexed := in.Columns == nil && f.RowNumbers > 0 && len(f.Columns) == f.RowNumbers+3
	if n := f.RowNumbers; indexed {
		columns = []int{n, n + 1, n + 2}
	}
	p, err := im.surveyTriples(in, s, columns)
	if err == nil && indexed {
		im.crew.Remarkf("%s: pandas' index has no name, and is left out", f.Name)
	}
	if err != nil || in.Columns != nil || len(p.triples.Parts) == 0 || namesTriples(f.Columns[len(f.Columns)-3:]) {
		return p, err
	}
	first := make(labelSample, 3)
	if err := p.triples.Read(ctx, 0, first); err != nil {
		return nil, err
	}
	// An index without a name may number the triples, or label the rows of a grid.
	if couldBeGrid(first) || indexed && all(first, 0, csv.IsNumberOrMissing) && all(first, 1, csv.IsNumberOrMissing) {
		return nil, gridOrTriples(f.Name, "--columns", f.Columns)
	}
	return p, nil
}

// positions returns those of the named columns. Without names, it returns those of all.
func (s sheet) positions(names []string) (found []int, _ error) {
	for _, name := range names {
		i, err := s.find(name)
		if err != nil {
			return nil, err
		}
		found = append(found, i)
	}
	for i := 0; names == nil && i < len(s.header); i++ {
		found = append(found, i)
	}
	return found, nil
}

// surveyColumns makes the first pass over some columns, of which so many have labels and the others values.
func (im *importer) surveyColumns(in Input, s sheet, columns []int, labelled int, advice string) (*table.Table, error) {
	hints := make([]csv.Hint, len(columns))
	for i, column := range columns {
		hints[i] = csv.Hint{Column: column, Name: fmt.Sprint(i), Kind: table.Text, Required: true}
		if h := &hints[i]; i >= labelled {
			h.Kind, h.Type, h.Typed, h.Required = table.Number, im.valueType, true, in.MissingAs == ""
			h.Advice, h.IfMissing = advice, "say what that stands for with --missing-as zero or --missing-as nan"
		}
	}
	t, err := s.survey(hints)
	if err != nil || in.MissingAs != "zero" {
		return t, err
	}
	read := t.Read
	t.Read = func(ctx context.Context, part int, into []table.Values) error {
		err := read(ctx, part, into)
		for _, v := range into[labelled:] {
			if im.valueType == bpindex.Float32 {
				zeroNaNs(mem.View[float32](v.Data))
			} else {
				zeroNaNs(mem.View[float64](v.Data))
			}
		}
		return err
	}
	return t, nil
}

func zeroNaNs[T float32 | float64](values []T) {
	for i, x := range values {
		if math.IsNaN(float64(x)) {
			values[i] = 0
		}
	}
}

// surveyTriples takes the columns that the input names, or else the given ones, or else the only three.
func (im *importer) surveyTriples(in Input, s sheet, columns []int) (_ *piece, err error) {
	if in.Columns != nil || columns == nil {
		if columns, err = s.positions(in.Columns); err != nil {
			return nil, err
		}
	}
	if in.FooterCols != nil {
		return nil, fmt.Errorf("%s is read as triples, and --footer-cols needs --format grid", s.name)
	} else if len(columns) != 3 {
		return nil, fmt.Errorf("%s has %d columns, and triples have three: choose them with --columns ROW,COL,VALUE, or use --format grid", s.name, len(columns))
	}
	advice := ""
	if in.Columns == nil && s.header[columns[2]] == "" {
		advice = "if that line is a header, say so with --header-line"
	} else if in.Columns == nil {
		advice = "the third column is taken for the value, and --columns ROW,COL,VALUE chooses another in a CSV or Parquet file"
	}
	surveyed, err := im.surveyColumns(in, s, columns, 2, advice)
	if err != nil {
		return nil, err
	}
	t := textTriples(im.valueType)
	t.Parts, t.Read = surveyed.Parts, surveyed.Read
	return &piece{name: s.name, triples: t}, nil
}

// gridColumns returns the position of a grid's row labels, and then those of its values.
func (s sheet) gridColumns(in Input) ([]int, error) {
	columns, err := s.positions(in.Columns)
	if err != nil {
		return nil, err
	} else if in.FooterCols != nil {
		columns = columns[:max(len(columns)-*in.FooterCols, 0)]
	}
	if in.FooterCols != nil || in.Columns != nil || len(columns) == 0 {
		return columns, nil
	}
	if last := s.header[len(columns)-1]; isMargin([]byte(last)) {
		return nil, fmt.Errorf("%s: the last column, %q, looks like totals: --footer-cols 1 leaves it out, as --footer-rows 1 does a last row, and --footer-cols 0 keeps it", s.name, last)
	}
	return columns, nil
}

// isMargin reports whether a label is that of a pivot table's totals, which pandas calls All.
func isMargin(label []byte) bool { return csv.IsTotal(label) || string(label) == "All" }

func (s sheet) labelsOf(columns []int) (*labels, error) {
	l := new(labels)
	for _, i := range columns {
		if s.header[i] == "" {
			return nil, fmt.Errorf("%s: column %d has no label: choose the others with --columns", s.name, i+1)
		}
		l.push([]byte(s.header[i]))
	}
	return l, nil
}

func (im *importer) surveyGrid(ctx context.Context, in Input, s sheet) (*piece, error) {
	columns, err := s.gridColumns(in)
	if err != nil {
		return nil, err
	}
	p := &piece{name: s.name, triples: numberedTriples(im.valueType), numbered: true}
	labelled := 0 // how many of the columns have labels
	if !in.NoLabels {
		labelled, p.labels[byRow] = 1, new(labels)
	}
	if len(columns) <= labelled {
		return nil, fmt.Errorf("%s: the grid has no column of values", s.name)
	} else if !in.NoLabels && !in.CSV.NoHeader {
		if p.labels[byCol], err = s.labelsOf(columns[1:]); err != nil {
			return nil, err
		}
	}
	grid, err := im.surveyColumns(in, s, columns, labelled, "it is read as a grid, and --format grid --columns LABELS,VALUES,... chooses among its columns")
	if err != nil {
		return nil, err
	}
	firsts, size, rows := grid.FirstRows(), im.valueType.Size(), max(grid.Rows()-s.footer, 0)
	// read visits a part's entries, and returns its row labels.
	read := func(ctx context.Context, part int, visit func(row, col int, value []byte)) (table.Values, error) {
		cells := make([]table.Values, len(columns))
		err := grid.Read(ctx, part, cells)
		if err == nil && len(cells[labelled].Data) != grid.Parts[part]*size {
			err = fmt.Errorf("%s was changed while it was being read", s.name)
		}
		for col := labelled; col < len(cells) && err == nil; col++ {
			for row := range min(grid.Parts[part], rows-firsts[part]) {
				if value := cells[col].Data[row*size:][:size]; im.isListed(value) {
					visit(firsts[part]+row+1, col-labelled+1, value)
				}
			}
		}
		if labelled == 0 {
			return table.Values{}, err
		}
		return cells[0], err
	}
	type tally struct {
		Entries int
		Labels  table.Values
	}
	found, err := table.Map(ctx, im.crew, len(grid.Parts), func(part int) (n tally, err error) {
		n.Labels, err = read(ctx, part, func(int, int, []byte) { n.Entries++ })
		return n, err
	})
	if err != nil {
		return nil, err
	}
	for i, part := range found {
		p.triples.Parts = append(p.triples.Parts, part.Entries)
		for row := range min(len(part.Labels.Ends), rows-firsts[i]) {
			p.labels[byRow].push(part.Labels.Row(row))
		}
	}
	if labelled > 0 && rows > 1 && in.CSV.FooterRows == nil && isMargin(p.labels[byRow].at(rows-1)) {
		return nil, fmt.Errorf("%s: the last row, %q, looks like totals: --footer-rows 1 leaves it out, and --footer-rows 0 keeps it", s.name, p.labels[byRow].at(rows-1))
	}
	p.shape = [2]int{rows, len(columns) - labelled}
	p.triples.Read = func(ctx context.Context, part int, into []table.Values) error {
		_, err := read(ctx, part, appender(into, p.triples, part))
		return err
	}
	return p, nil
}
