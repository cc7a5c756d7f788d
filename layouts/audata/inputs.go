package audata

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/internal/parquet"
	"github.com/sheaf/sheaf/layouts/table"
)

// An input is a CSV file, a Parquet file or a folder of Parquet parts, and the table that it becomes.
type input struct {
	path, table string
	parquet     bool
}

// stem returns a name without its extension, and whether that is .csv or .csv.gz, in any case.
func stem(name string) (string, bool) {
	for _, suffix := range []string{".csv", ".csv.gz", ".parquet.gzip", ".snappy.parquet"} {
		if cut := len(name) - len(suffix); cut >= 0 && strings.EqualFold(name[cut:], suffix) {
			return name[:cut], strings.HasPrefix(suffix, ".csv")
		}
	}
	return strings.TrimSuffix(name, path.Ext(name)), false
}

// partsStem is stem for a folder of parts, in whose name only Parquet's own extension is one.
func partsStem(name string) string {
	if publish.FormatOf(name) == publish.Parquet {
		name, _ = stem(name)
	}
	return name
}

// findInputs returns the tables of a source, and a remark for each other file in it.
func findInputs(source, name string) (inputs []input, passed []string, _ error) {
	name = strings.Trim(name, "/")
	info, err := os.Stat(source)
	if err != nil && source != "-" {
		return nil, nil, err
	} else if isParquet := source != "-" && parquet.Is(source); source == "-" || !info.IsDir() || isParquet {
		own, _ := stem(filepath.Base(source))
		if whole, err := filepath.Abs(source); isParquet && info.IsDir() && err == nil {
			own = partsStem(filepath.Base(whole))
		}
		if name == "" && (source == "-" || own == "" || own[0] == '.') {
			return nil, nil, fmt.Errorf("%s gives its table no name that would be listed: --table gives one", source)
		}
		return []input{{source, cmp.Or(name, strings.ToValidUTF8(own, "_")), isParquet}}, nil, nil
	}
	// With the separator, a link to a folder is followed.
	root := source + string(filepath.Separator)
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == root {
			return err
		}
		relative, err := filepath.Rel(root, file)
		own, isCSV := stem(filepath.ToSlash(relative))
		info, _ := os.Stat(file) // whoever opens it reports a failure
		isFolder := info != nil && info.IsDir()
		if isFolder {
			own, isCSV = partsStem(filepath.ToSlash(relative)), false
		}
		switch hidden := strings.HasPrefix(entry.Name(), "."); {
		case hidden: // audata would not list these, and they are what editors and macOS leave behind
			passed = append(passed, file+" is passed over, since it is hidden")
		case isCSV || parquet.Is(file):
			inputs = append(inputs, input{file, path.Join(name, strings.ToValidUTF8(own, "_")), parquet.Is(file)})
		case entry.IsDir():
			return err
		case isFolder:
			passed = append(passed, file+" is passed over, since it is a link to a folder")
		default:
			passed = append(passed, file+" is passed over, since it is not named .csv or .parquet")
		}
		if entry.IsDir() {
			return cmp.Or(err, fs.SkipDir)
		}
		return err
	})
	if err == nil && len(inputs) == 0 {
		err = fmt.Errorf("there is no .csv or .parquet file in or below %s", source)
	}
	return inputs, passed, err
}

// files returns those that are read.
func (in input) files() []string {
	if in.parquet {
		if parts, err := parquet.Parts(in.path); err == nil {
			return parts
		}
	}
	return []string{in.path}
}

// open keeps an input's file in its plan, and returns its header.
func (in input) open(ctx context.Context, p *plan) (_ *csv.File, err error) {
	if !in.parquet {
		return csv.Open(ctx, in.path, p.csv)
	} else if p.parquet, err = parquet.Open(in.path, p.csv); err != nil {
		return nil, err
	}
	return p.parquet.Header(), nil
}

// surveyed is what the first pass makes of an input of either format. See [csv.Table].
type surveyed struct {
	*table.Table
	Facts     []csv.Facts
	Settled   table.CSV
	CountTime func(column int, kind table.Kind, unit time.Duration, origin int64) error
	Errorf    func(row, column int, format string, args ...any) error
}

// surveyAll is the first pass. The CSV files share one, so that many small ones keep all ranks busy.
func (m *importer) surveyAll(ctx context.Context, crew *table.Crew, plans []*plan) (all []*surveyed, _ error) {
	var files []*csv.File
	var hints [][]csv.Hint
	for i, p := range plans {
		if p.parquet == nil {
			files, hints = append(files, m.files[i]), append(hints, p.hints)
		}
	}
	texts, err := csv.Survey(ctx, crew, files, hints)
	if err != nil {
		return nil, err
	}
	for _, p := range plans {
		if p.parquet == nil {
			t := texts[0]
			all, texts = append(all, &surveyed{t.Table, t.Facts, t.Settled, t.CountTime, t.Errorf}), texts[1:]
			continue
		}
		t, err := p.parquet.Survey(ctx, crew, p.hints)
		if err != nil {
			return nil, err
		}
		// A table that exists already keeps its own order, or its lack of one.
		for i := 0; i < len(t.Columns) && p.stored == nil; i++ {
			maps.Copy(p.metas[t.Facts[i].Column], t.Columns[i].Meta)
		}
		all = append(all, &surveyed{t.Table, t.Facts, t.Settled, t.CountTime, t.Errorf})
	}
	return all, nil
}

// checkNamed reports a column that the options for cells name, and that no input has.
func (m *importer) checkNamed() (err error) {
	for _, name := range slices.Concat(m.CSV.Text, m.CSV.Numbers, m.CSV.DateTime[:], keys(m.CSV.TimeFormats)) {
		if name != "" && !slices.ContainsFunc(m.files, func(f *csv.File) bool {
			_, err = f.Find(name)
			return err == nil
		}) {
			return err
		}
	}
	return nil
}
