package csv

import (
	"cmp"

	"github.com/sheaf/sheaf/layouts/table"
)

// Delimiter returns the character between the cells, whether it was given or detected.
func (f *File) Delimiter() byte { return f.delimiter }

// Options returns the file's options. Those that say what cells mean may be changed until the survey.
func (f *File) Options() *table.CSV { return &f.opts }

// TimeFormats returns the options' format for each column that is read with one, by its name in the file.
func (t *Table) TimeFormats() map[string]string {
	given, used := map[int]string{}, map[string]string{}
	for name, format := range t.File.opts.TimeFormats {
		given[t.find(name)] = format
	}
	for _, c := range t.columns {
		if c.format != "" {
			used[t.File.Columns[c.hint.Column]] = cmp.Or(given[c.hint.Column], t.File.opts.TimeFormats[""])
		}
	}
	return used
}
