package h5pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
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

// Init writes a configuration for a CSV file, with a parser for each column that gives all its
// digits or samples back. A column that none suits is left out, with a remark.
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
		hints[i].OrList, hints[i].Narrow, hints[i].TimesAsText = true, true, true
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
			facts := nanAsValue(ctx, rows, i)
			parser, why = guessParser(c, facts, rows.Rows())
			remarkOnWideIntegers(c.Name, parser, facts, &opts.Options)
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
	text, err := formatConfig(g.Dataset, relative, dialectOf(opts.CSV), nil, g.Fields, &opts.Options)
	if err != nil {
		return g, err
	}
	return g, publish.File(ctx, target, publish.Options{Replace: opts.Replace, NoSync: opts.NoSync}, func(temporary string) error {
		return os.WriteFile(temporary, text, 0o666)
	})
}

// guessSound returns the narrowest parser that keeps a column's sounds, or "" if its first rows name none.
// One sound is enough: packing then reports those that are missing or damaged.
func guessSound(ctx context.Context, rows *csvRows, i int, folder string, opts *table.Options) string {
	const probed = 100
	if kind := rows.Columns[i].Kind; kind != table.Text && kind != table.Category {
		return ""
	}
	var (
		widest bpindex.Type
		found  bool
		seen   int
	)
	err := rows.each(ctx, rows.Facts[i].Column, 0, rows.Rows(), func(cell string) error {
		path := locate(folder, cell)
		if !found && !audio.HasExtension(path) {
			return errNoSoundName
		}
		seen++
		info, err := probe(path)
		if err == nil && (!found || sampleType(info).Size() > widest.Size()) {
			widest, found = sampleType(info), true
		}
		if !found && seen == min(probed, rows.Rows()) {
			return err
		}
		return nil
	})
	if err == nil {
		return fmt.Sprint("as_audio", widest)
	} else if !errors.Is(err, errNoSoundName) {
		opts.Remarkf("column %s is taken for text: %v", rows.Columns[i].Name, err)
	}
	return ""
}

var errNoSoundName = errors.New("is not the name of a sound")

// nanAsValue returns the facts of a column. If its only missing numbers are NaN, which a float field
// stores, they count as reals.
func nanAsValue(ctx context.Context, rows *csvRows, i int) csv.Facts {
	f, nans := rows.Facts[i], 0
	if rows.Columns[i].Kind != table.Number || f.Missing == 0 {
		return f
	}
	err := rows.each(ctx, f.Column, 0, rows.Rows(), func(cell string) error {
		if strings.EqualFold(cell, "nan") {
			nans++
		}
		return nil
	})
	if err != nil || nans < f.Missing {
		return f
	}
	if f.Whole || f.Narrowest != bpindex.Float64 {
		f.Narrowest = bpindex.Float32
	}
	if f.Whole && max(-f.Min, f.Max) > exactInFloat32 {
		f.Narrowest = bpindex.Float64
	}
	f.Missing, f.Whole = 0, false
	return f
}

// exactInFloat32 is the size up to which float32 holds every integer.
const exactInFloat32 = 1 << 24

func guessParser(c table.Column, f csv.Facts, rows int) (string, error) {
	switch {
	case f.Missing == rows:
		return "", errors.New("it is empty")
	case f.Missing > 0:
		return "", fmt.Errorf("it lacks a value in %s", text.Counted(f.Missing, "row"))
	case c.Kind == table.Bool:
		return "", errors.New("it is boolean, which as_int8 can store as 1 and 0")
	case f.Narrowest == bpindex.Uint64: // no parser holds such numbers, so their digits are kept as text
	case c.Kind == table.List:
		return fmt.Sprint("as_list", guessType(f, true)), nil
	case c.Kind == table.Number:
		return fmt.Sprint("as_", guessType(f, false)), nil
	case f.Distinct > 0 && f.Distinct <= 256 && 2*f.Distinct < rows:
		return "as_categorical", nil
	}
	return "as_utf8str", nil
}

// remarkOnWideIntegers names the choice that integers beyond int16 leave: floats, or a type that the h5pack tool lacks.
func remarkOnWideIntegers(column, chosen string, f csv.Facts, opts *table.Options) {
	p, _ := parserNamed(chosen)
	if p.float() && f.Whole {
		integer := strings.TrimSuffix(chosen, p.element.String()) + f.Narrowest.String()
		opts.Remarkf("column %s has integers beyond int16, which %s holds exactly. To read them as integers, change that to %s, which the h5pack tool cannot pack or unpack", column, chosen, integer)
	} else if p.element == bpindex.Int64 {
		opts.Remarkf("column %s needs %s, which the h5pack tool cannot pack or unpack", column, chosen)
	}
}

// guessType returns a type that gives every number's digits back. The h5pack tool has no integers beyond
// int16, so wider ones go in the float that it would choose, as long as that is exact.
func guessType(f csv.Facts, list bool) bpindex.Type {
	switch size := max(-f.Min, f.Max); {
	case !f.Whole || f.Narrowest.Size() <= 2 || size >= 1<<53:
		return f.Narrowest
	case list && size <= exactInFloat32:
		return bpindex.Float32
	}
	return bpindex.Float64
}
