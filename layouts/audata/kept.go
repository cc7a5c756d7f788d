package audata

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// A table has the settings that gave its cells their meaning in an attribute that audata ignores.
// On the way to the file, they are under the same name in the table's Meta.
const (
	keptName    = ".sheaf-import"
	keptVersion = 1
)

// keptSettings are what an append needs to read cells as the import did. They leave out what
// belongs to one file, such as its encoding and the rows to skip, which would lose data in another.
type keptSettings struct {
	Version      int               `json:"version"`
	Zone         string            `json:"zone,omitempty"`
	DateOrder    string            `json:"date_order,omitempty"`
	CenturyStart int               `json:"century_start,omitempty"`
	TimeFormats  map[string]string `json:"time_formats,omitempty"`
	DateTime     [2]string         `json:"date_time,omitzero"`
	// Decimal holds for files with this Delimiter, since one with another may come from another locale.
	Decimal         string   `json:"decimal,omitempty"`
	Delimiter       string   `json:"delimiter,omitempty"`
	Missing         []string `json:"missing,omitempty"`
	Quoting         string   `json:"quoting,omitempty"`
	KeepApostrophes bool     `json:"keep_apostrophes,omitempty"`
	Lossy           bool     `json:"lossy,omitempty"`
	// Skipped are the columns that were left out. Fixed are those that were asked to be float32 or of an integer type.
	Skipped []string `json:"skipped,omitempty"`
	Fixed   []string `json:"fixed,omitempty"`
	// Counts say, by column, what numbers for times and timedeltas mean.
	Counts map[string]count `json:"counts,omitempty"`
}

// A count is the meaning of numbers in a time or timedelta column.
type count struct {
	Unit time.Duration `json:"unit_ns,omitempty"`
	// Epoch is "origin", "unix" or a time in RFC 3339. It is Inferred if the numbers' size decided it.
	Epoch    string `json:"epoch,omitempty"`
	Inferred bool   `json:"inferred,omitempty"`
}

// readKept returns the zero value for a table without settings that this version understands.
func (f *File) readKept(path string) (k keptSettings, _ error) {
	value, err := attribute(f.hdf, path, keptName)
	if text, _ := value.(string); json.Unmarshal([]byte(text), &k) != nil || k.Version != keptVersion {
		return keptSettings{}, err
	}
	return k, nil
}

// ImportZone returns the zone that a table's times without one were imported in, or nil if it does not say.
func (f *File) ImportZone(name string) *time.Location {
	path, _ := pathOf(name)
	k, _ := f.readKept(path) // Select reports a table that cannot be read
	return k.zone()
}

// saveKept stores the settings that a table comes with, if any.
func saveKept(f *hdf5.File, path string, t *table.Table) error {
	if t.Meta[keptName] == "" {
		return nil
	}
	return setJSON(f, path, keptName, json.RawMessage(t.Meta[keptName]))
}

// zone returns nil if none is kept.
func (k *keptSettings) zone() *time.Location {
	zone, _ := csv.ParseZone(k.Zone)
	return zone
}

// zoneName returns "" for a zone that has no name which means the same on every machine.
func zoneName(zone *time.Location) string {
	if zone == nil || zone == time.Local {
		return ""
	} else if _, err := csv.ParseZone(zone.String()); err != nil {
		return ""
	}
	return zone.String()
}

// complete fills in the options that were not given, and returns those as flags.
func (k *keptSettings) complete(o *table.CSV) (flags []string) {
	if o.Zone == nil && k.zone() != nil {
		o.Zone, flags = k.zone(), append(flags, "--zone "+k.Zone)
	}
	if o.DateOrder == "" && k.DateOrder != "" {
		o.DateOrder, flags = k.DateOrder, append(flags, "--date-order "+k.DateOrder)
	}
	if o.CenturyStart == 0 && k.CenturyStart != 0 {
		o.CenturyStart, flags = k.CenturyStart, append(flags, fmt.Sprint("--century-start ", k.CenturyStart))
	}
	if o.Quoting == "" && k.Quoting != "" {
		o.Quoting, flags = k.Quoting, append(flags, "--quoting "+k.Quoting)
	}
	if !o.KeepApostrophes && k.KeepApostrophes {
		o.KeepApostrophes, flags = true, append(flags, "--keep-apostrophes")
	}
	// A new word for a missing value does not make data of the old ones.
	for _, word := range k.Missing {
		if !slices.Contains(o.Missing, word) {
			o.Missing, flags = append(slices.Clip(o.Missing), word), append(flags, fmt.Sprintf("--missing %q", word))
		}
	}
	return flags
}

// completeFile is complete for the settings that hold only if an open file has their columns, or their delimiter.
func (k *keptSettings) completeFile(f *csv.File, o *table.CSV) (flags []string) {
	if o.Decimal == 0 && k.Decimal != "" && k.Delimiter == string(o.Delimiter) {
		o.Decimal, flags = k.Decimal[0], append(flags, "--decimal "+k.Decimal)
	}
	if o.DateTime[0] == "" && f.Place(k.DateTime[0]) >= 0 && f.Place(k.DateTime[1]) >= 0 {
		o.DateTime, flags = k.DateTime, append(flags, "--date-time "+k.DateTime[0]+","+k.DateTime[1])
	}
	formats := map[string]string{}
	for _, name := range keys(k.TimeFormats) {
		overrides := func(given string) bool { return given == "" || f.Place(given) == f.Place(name) }
		if f.Place(name) >= 0 && !slices.ContainsFunc(keys(o.TimeFormats), overrides) {
			formats[name], flags = k.TimeFormats[name], append(flags, fmt.Sprintf("--time-format %q", name+"="+k.TimeFormats[name]))
		}
	}
	maps.Copy(formats, o.TimeFormats)
	o.TimeFormats = formats
	return flags
}

// learn adds how a file's cells were read. What is kept already stays, so an append's flag
// overrides it only for that append.
func (k *keptSettings) learn(settled table.CSV, counts map[string]count) {
	k.Version = keptVersion
	k.Zone, k.DateOrder = cmp.Or(k.Zone, zoneName(settled.Zone)), cmp.Or(k.DateOrder, settled.DateOrder)
	k.CenturyStart, k.DateTime = cmp.Or(k.CenturyStart, settled.CenturyStart), cmp.Or(k.DateTime, settled.DateTime)
	k.Quoting, k.KeepApostrophes = cmp.Or(k.Quoting, settled.Quoting), k.KeepApostrophes || settled.KeepApostrophes
	if k.Decimal == "" && settled.Decimal != 0 {
		k.Decimal, k.Delimiter = string(settled.Decimal), string(settled.Delimiter)
	}
	formats := map[string]string{}
	maps.Copy(formats, settled.TimeFormats)
	maps.Copy(formats, k.TimeFormats)
	k.TimeFormats = formats
	if len(k.Missing) == 0 {
		k.Missing = settled.Missing
	}
	maps.Copy(counts, k.Counts)
	k.Counts = counts
}

// noteType records what the name of a type, as in [Options.Types], means for later appends.
func (k *keptSettings) noteType(column, name string) {
	hint := typeHints[name]
	if hint.Skip && !slices.Contains(k.Skipped, column) {
		k.Skipped = append(k.Skipped, column)
	}
	k.Fixed = slices.DeleteFunc(k.Fixed, func(fixed string) bool { return fixed == column })
	if hint.Typed && (hint.Type == bpindex.Float32 || plainKind(numberTypes[hint.Type]) == kindInteger) {
		k.Fixed = append(k.Fixed, column)
	}
}

// noteCount adds to the applied settings the parts of a column's count that no option overrides.
func (p *plan) noteCount(kept count, o *Options) {
	var flags []string
	for name, unit := range Units {
		if unit == kept.Unit && o.Unit == 0 {
			flags = append(flags, "--time-unit "+name)
		}
	}
	if kept.Epoch != "" && o.Epoch == "" {
		flags = append(flags, "--epoch "+kept.Epoch)
	}
	for _, flag := range flags {
		if !slices.Contains(p.applied, flag) {
			p.applied = append(p.applied, flag)
		}
	}
}

// remark says which settings an append has taken from the table.
func (p *plan) remark(file string, opts *table.Options) {
	if len(p.applied) > 0 {
		opts.Remarkf("%s is read with the settings of its table, unless flags override them: %s", file, strings.Join(p.applied, " "))
	} else if p.continues && p.kept.Version == 0 && len(p.csv.Missing) == 0 {
		opts.Remarkf("%s: its table does not say how it was imported; if a word or a number stands for a missing value, give --missing", file)
	}
}
