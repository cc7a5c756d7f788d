package matrix

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// A LabelFile has one line for each row, or each column, of a Matrix Market file. It is CSV if its name
// says so, and otherwise TSV.
type LabelFile struct {
	Path string
	// Column is a number from 1, or else a name in the file's header. The default is the first, which in
	// the features of 10x Genomics has unique ids. The second has gene symbols, which may repeat.
	Column string
}

// tenXNames are what 10x Genomics calls the label files of each axis. Cell Ranger wrote genes before
// version 3. Archives put a sample's name before these, and before matrix.mtx.
var tenXNames = [2][]string{{"features.tsv", "genes.tsv"}, {"barcodes.tsv"}}

// surveyLabelledMarket reads a Matrix Market file, or the one in a folder, and its label files.
func (im *importer) surveyLabelledMarket(ctx context.Context, in Input) (*piece, error) {
	path := in.Path
	if isFolder(path) {
		found := marketsIn(path)
		if len(found) != 1 {
			return nil, fmt.Errorf("%s is a folder with %d Matrix Market files, and one from 10x Genomics has one: name the files to read", path, len(found))
		}
		path = found[0]
	}
	files, err := labelFilesOf(path, in)
	if err != nil {
		return nil, err
	}
	f, err := im.open(path, func() (*csv.File, error) { return csv.OpenPlain(ctx, path, 0x1f, 1, verbatim(in)) }) // whole lines
	if err != nil {
		return nil, err
	}
	p, err := surveyMarket(ctx, im.crew, f, im.valueRules)
	if err != nil {
		return nil, err
	}
	for axis, file := range files {
		if file.Path == "" {
			continue
		} else if p.labels[axis], err = im.readLabels(ctx, file, in); err != nil {
			return nil, err
		} else if n := p.labels[axis].len(); n != p.shape[axis] {
			return nil, wrongLabelCount(p, axis, file.Path, n)
		}
		if in.Labels[axis].Path == "" && path == in.Path {
			im.crew.Remarkf("%s: the labels of its %ss are from %s", path, axisNouns[axis], file.Path)
		}
	}
	if path != in.Path {
		im.remarkOnUnread(in.Path, path, files[byRow].Path, files[byCol].Path)
	}
	return p, nil
}

// verbatim returns the options with which every line is read as it is.
func verbatim(in Input) table.CSV {
	return table.CSV{Encoding: in.CSV.Encoding, Quoting: "none", FooterRows: new(int)}
}

func wrongLabelCount(p *piece, axis int, path string, labels int) error {
	advice := fmt.Sprintf("name the right file with --%s-labels", axisNames[axis])
	if labels == p.shape[axis]+1 {
		advice = fmt.Sprintf("if the first line is a header, give the column's name to --%s-label-column", axisNames[axis])
	}
	if labels == p.shape[1-axis] {
		advice += "; if the matrix is transposed, name each axis's file with --row-labels and --col-labels"
	}
	return fmt.Errorf("%s has %s, and %s has %s: %s", path, text.Counted(labels, "label"), p.name, text.Counted(p.shape[axis], axisNouns[axis]), advice)
}

// marketsIn returns the paths of a folder's Matrix Market files.
func marketsIn(folder string) (found []string) {
	entries, _ := os.ReadDir(folder) // the caller reports that there are none
	for _, e := range entries {
		if name := e.Name(); strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".mtx") && name[0] != '.' {
			found = append(found, filepath.Join(folder, name))
		}
	}
	return found
}

func (im *importer) remarkOnUnread(folder string, read ...string) {
	entries, _ := os.ReadDir(folder) // it has just been listed
	for _, e := range entries {
		if path := filepath.Join(folder, e.Name()); !slices.ContainsFunc(read, func(other string) bool { return filepath.Clean(other) == path }) && e.Name()[0] != '.' {
			im.crew.Remarkf("%s is passed over", path)
		}
	}
}

// labelFilesOf returns the label files that an input names, and for the others those beside its matrix.
func labelFilesOf(path string, in Input) (files [2]LabelFile, _ error) {
	files = in.Labels
	candidates, detected := labelFilesBeside(path), false
	endings := []string{"", ".gz"}
	if isGzipped(path) {
		slices.Reverse(endings)
	}
	for axis := range files {
		if in.NoLabels || files[axis].Path != "" {
			continue
		}
		for _, name := range candidates[axis] {
			i := slices.IndexFunc(endings, func(ending string) bool { return isRegular(name + ending) })
			if i < 0 {
				continue
			} else if files[axis].Path != "" {
				return files, fmt.Errorf("%s and %s could both have the labels: choose with --%s-labels", files[axis].Path, name+endings[i], axisNames[axis])
			}
			files[axis].Path, detected = name+endings[i], true
		}
	}
	for axis, file := range files {
		if file.Path == "" && (detected || file.Column != "" || path != in.Path && !in.NoLabels) {
			var names []string
			for _, name := range candidates[axis] {
				names = append(names, filepath.Base(name))
			}
			return files, fmt.Errorf("%s has no %s beside it: name the file of labels with --%s-labels, or do without them with --no-labels",
				path, strings.Join(names, " or "), axisNames[axis])
		}
	}
	return files, nil
}

// labelFilesBeside returns for each axis the paths, without any .gz, at which a Matrix Market file may have its labels.
func labelFilesBeside(path string) (found [2][]string) {
	stem, isTenX := strings.CutSuffix(strings.TrimSuffix(path, ".gz"), "matrix.mtx")
	for axis, names := range tenXNames {
		for i := 0; isTenX && i < len(names); i++ {
			found[axis] = append(found[axis], stem+names[i])
		}
		found[axis] = append(found[axis], exportedLabelFile(path, axis))
	}
	return found
}

func (im *importer) readLabels(ctx context.Context, file LabelFile, in Input) (*labels, error) {
	column, err := strconv.Atoi(file.Column)
	hasHeader := err != nil && file.Column != ""
	if file.Column == "" {
		column = 1
	}
	isCSV := strings.HasSuffix(strings.TrimSuffix(strings.ToLower(file.Path), ".gz"), ".csv")
	f, err := im.open(file.Path, func() (*csv.File, error) {
		opts := table.CSV{Encoding: in.CSV.Encoding, FooterRows: new(int), NoHeader: !hasHeader}
		if hasHeader {
			opts.HeaderLine = 1
		} else if !isCSV {
			return csv.OpenPlain(ctx, file.Path, '\t', 0, verbatim(in))
		}
		return csv.Open(ctx, file.Path, opts)
	})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	column--
	if hasHeader {
		if column, err = f.Find(file.Column); err != nil {
			return nil, err
		}
	} else if f.Parts() > 0 && (column < 0 || column >= len(f.Columns)) {
		return nil, fmt.Errorf("%s has %s, and no column %s", f.Name, text.Counted(len(f.Columns), "column"), file.Column)
	}
	l := new(labels)
	var b csv.Block
	for part := range f.Parts() {
		if err := f.ReadPart(part, &b); err != nil {
			return nil, err
		}
		for row := range b.Rows() {
			if empty := len(b.Cell(row, column)) == 0; empty && !hasHeader && l.len() == 0 {
				return nil, b.Errorf(row, -1, "a label is empty: if this is a header, give the column's name to --row-label-column or --col-label-column")
			} else if empty {
				return nil, b.Errorf(row, -1, "a label is empty")
			}
			l.push(b.Cell(row, column))
		}
	}
	if !hasHeader && !isCSV {
		l = l.unquoted()
	}
	return l, nil
}

// unquoted removes the quotes, if they are around every label as R writes them.
func (l *labels) unquoted() *labels {
	bare := new(labels)
	for id := range l.len() {
		label := l.at(id)
		if !isQuoted(label) {
			return l
		}
		bare.push(bytes.ReplaceAll(bytes.ReplaceAll(label[1:len(label)-1], []byte(`\"`), []byte(`"`)), []byte(`""`), []byte(`"`)))
	}
	return bare
}
