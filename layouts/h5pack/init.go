package h5pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5pack/internal/audio"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// InitOptions adjust [Init]. The zero value works.
type InitOptions struct {
	table.Options
	CSV table.CSV
	// Dataset is its name. The default is the CSV file's, without the extension.
	Dataset string
}

// A Guess is the configuration that [Init] wrote.
type Guess struct {
	Dataset string         `json:"dataset"`
	Fields  []GuessedField `json:"fields"`
}

// A GuessedField is a field of a [Guess].
type GuessedField struct {
	Name   string `json:"name"`
	Column string `json:"column"`
	Parser string `json:"parser"`
}

// Init writes a configuration for a CSV file, with a parser that suits all rows of each
// column. A column that none suits is left out, with a remark.
func Init(ctx context.Context, csvPath, target string, opts InitOptions) (g Guess, _ error) {
	if err := publish.Check(storage.OS, target, opts.Replace); err != nil {
		return g, err
	}
	source, _, err := openRegular(csvPath)
	if err != nil {
		return g, err
	}
	_ = source.Close() // it has not even been read
	if publish.VictimsOf(target).Spare(csvPath) != nil {
		return g, fmt.Errorf("%s is the CSV file itself", target)
	}
	if err := publish.CheckFormat(target, publish.YAML, publish.Text); err != nil {
		return g, err
	}
	relative, err := nameFrom(target, csvPath, false)
	if err != nil {
		return g, err
	}
	file, err := csv.Open(ctx, csvPath, opts.CSV)
	if err != nil {
		return g, err
	}
	defer file.Close()
	hints := file.Hints()
	for i := range hints {
		hints[i].OrList = true
	}
	t, err := file.Survey(ctx, &table.Crew{Options: opts.Options}, hints)
	if err != nil {
		return g, err
	} else if t.Rows() == 0 {
		return g, fmt.Errorf("%s has no rows", csvPath)
	}
	rows, taken := newCSVRows(t), map[string]bool{}
	g.Dataset = cmp.Or(opts.Dataset, strings.TrimSuffix(filepath.Base(csvPath), filepath.Ext(csvPath)))
	for i, c := range rows.Columns {
		parser, why := guessSound(ctx, rows, i, folderOf(target), &opts.Options), error(nil)
		if parser == "" {
			parser, why = guessParser(c, rows.Facts[i], rows.Rows())
		}
		if why != nil {
			opts.Remarkf("column %s is left out: %v", c.Name, why)
			continue
		}
		name := strings.ReplaceAll(strings.TrimSuffix(c.Name, "__filepath"), "/", "_")
		for taken[name] || checkFieldName(name) != nil {
			name = strings.ReplaceAll(name, "\x00", "") + "_"
		}
		taken[name], g.Fields = true, append(g.Fields, GuessedField{name, c.Name, parser})
	}
	if len(g.Fields) == 0 {
		return g, fmt.Errorf("%s has no column that can be packed", csvPath)
	}
	text, err := formatConfig(g.Dataset, relative, nil, g.Fields, &opts.Options)
	if err != nil {
		return g, err
	}
	return g, publish.File(ctx, target, publish.Options{Replace: opts.Replace, NoSync: opts.NoSync}, func(temporary string) error {
		return os.WriteFile(temporary, text, 0o666)
	})
}

// guessSound returns the parser for a column whose first rows name sounds, and otherwise "".
func guessSound(ctx context.Context, rows *csvRows, i int, folder string, opts *table.Options) string {
	const probed = 100
	if kind := rows.Columns[i].Kind; kind != table.Text && kind != table.Category {
		return ""
	}
	wider, widest, seen, named := false, false, 0, false
	err := rows.each(ctx, rows.Facts[i].Column, 0, rows.Rows(), func(cell string) error {
		path := locate(folder, cell)
		info, err := probe(path)
		seen++
		if err != nil && seen <= probed {
			named = audio.HasExtension(path)
			return err
		} else if err == nil { // packing reports a later one that is missing
			wider, widest = wider || !info.Lossy && !audio.Holds[int16](info), widest || info.Float && !audio.Holds[float32](info)
		}
		return nil
	})
	switch {
	case err != nil && named:
		opts.Remarkf("column %s is taken for text: %v", rows.Columns[i].Name, err)
		return ""
	case err != nil:
		return ""
	case widest:
		return "as_audiofloat64"
	case wider:
		return "as_audiofloat32"
	}
	return "as_audioint16"
}

func guessParser(c table.Column, f csv.Facts, rows int) (string, error) {
	switch {
	case f.Missing == rows:
		return "", errors.New("it is empty")
	case f.Missing > 0:
		return "", fmt.Errorf("it lacks a value in %s", text.Counted(f.Missing, "row"))
	case c.Kind == table.Bool:
		return "", errors.New("it is boolean, which as_int8 can store as 1 and 0")
	case c.Kind == table.List:
		return "as_list" + guessType(f, true), nil
	case c.Kind == table.Number:
		return "as_" + guessType(f, false), nil
	case f.Distinct > 0 && f.Distinct <= 256 && 2*f.Distinct < rows:
		return "as_categorical", nil
	}
	return "as_utf8str", nil
}

// guessType is h5pack's choice, unless that would change the whole part of a number.
func guessType(f csv.Facts, list bool) string {
	size := max(-f.Min, f.Max)
	switch {
	case f.Min > f.Max && !list: // all are NaN
		return "float32"
	case f.Min > f.Max, f.Whole && f.Min >= math.MinInt8 && f.Max <= math.MaxInt8:
		return "int8"
	case f.Whole && f.Min >= math.MinInt16 && f.Max <= math.MaxInt16:
		return "int16"
	case f.Whole && size >= 1<<53 && size < 1<<63:
		return "int64"
	case f.Whole && !list, size > 1<<24:
		return "float64"
	}
	return "float32"
}
