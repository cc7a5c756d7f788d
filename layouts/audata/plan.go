package audata

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/internal/parquet"
	"github.com/sheaf/sheaf/layouts/table"
)

var typeHints = func() map[string]csv.Hint {
	hints := map[string]csv.Hint{
		kindTime:      {Kind: table.Time, OrNumbers: true},
		kindTimedelta: {Kind: table.Duration, OrNumbers: true, Required: true},
		kindReal:      {Kind: table.Number, Type: bpindex.Float64, Typed: true},
		kindInteger:   {Kind: table.Number, Type: bpindex.Int64, Typed: true},
		kindComplex:   {Kind: table.Number, Type: bpindex.Complex128, Typed: true}, // see readAsText
		kindBoolean:   {Kind: table.Bool},
		kindString:    {Kind: table.Text},
		kindFactor:    {Kind: table.Category, WholeLevels: true},
		"skip":        {Skip: true},
	}
	for number := range numberTypes {
		hints[number.String()] = csv.Hint{Kind: table.Number, Type: number, Typed: true}
	}
	return hints
}()

// CheckType reports a name that is not one for [Options.Types]: time, timedelta, real, integer,
// complex, boolean, string, factor, a sized number such as uint16 or float32, or skip.
func CheckType(name string) error {
	if _, ok := typeHints[name]; !ok {
		return fmt.Errorf("there is no type %q: there are %s", name, strings.Join(slices.Sorted(maps.Keys(typeHints)), ", "))
	}
	return nil
}

// A plan is what is wanted of the columns of one file.
type plan struct {
	hints  []csv.Hint
	metas  []map[string]string
	ranges object
	// complex has the types of the complex columns, by their places in the file.
	complex map[int]bpindex.Type

	// csv is the options, completed by the settings that are kept with the table. applied has those, as flags.
	csv     table.CSV
	kept    keptSettings
	applied []string
	// parquet is the input, unless that is CSV.
	parquet *parquet.File
	// stored are the fields of the table that is appended to. It continues rows, which the new ones must agree with.
	stored    []field
	continues bool
}

// newPlan begins a plan with what the file that is appended to says of a table.
func (m *importer) newPlan(name string) (*plan, error) {
	p := &plan{csv: m.CSV, ranges: object{}, complex: map[int]bpindex.Type{}}
	path, _ := pathOf(name)
	if m.old == nil || !m.old.hdf.Has(path) {
		return p, nil
	}
	s, err := m.old.open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", m.old.path, path, err)
	}
	p.stored = s.fields
	if !m.Fresh {
		p.kept, p.continues = s.kept, s.Rows() > 0
		p.applied = p.kept.complete(&p.csv)
	}
	return p, s.Close()
}

// planColumns gives each column of a file its hint.
func (m *importer) planColumns(p *plan, f *csv.File) error {
	p.hints = f.Hints()
	for i, column := range f.Columns {
		p.metas = append(p.metas, map[string]string{})
		if strings.EqualFold(column, "time") || strings.EqualFold(column, "timestamp") {
			p.hints[i] = typeHints[kindTime]
			p.hints[i].Guessed = true
			p.hints[i].Advice = fmt.Sprintf("--date-time DATE,%s joins times of day such as 12:30:00 to their dates, --type %[1]s=timedelta keeps them alone, and --type %[1]s=string keeps any text", column)
		}
	}
	if err := m.matchStored(p, f); err != nil {
		return err
	}
	each := func(names []string, apply func(name string, i int)) {
		for _, name := range names {
			if i, err := f.Find(name); err == nil {
				m.used[name] = true
				apply(name, i)
			}
		}
	}
	for _, kind := range m.Types {
		if err := CheckType(kind); err != nil {
			return err
		}
	}
	// Numbers that only their column's name would make times stay numbers.
	each(m.CSV.Numbers, func(_ string, i int) {
		p.hints[i].Guessed = false
		if p.hints[i].Advice != "" || p.hints[i].Kind == "" {
			p.hints[i] = csv.Hint{Kind: table.Number}
		}
	})
	replace := func(i int, hint csv.Hint) {
		hint.Name = p.hints[i].Name
		p.hints[i] = hint
	}
	each(keys(m.Types), func(name string, i int) {
		replace(i, typeHints[m.Types[name]])
		if p.stored != nil && p.hints[i].Type == bpindex.Float64 {
			p.metas[i][widenKey] = "true"
		}
		p.kept.noteType(cmp.Or(p.hints[i].Name, f.Columns[i]), m.Types[name])
	})
	each(m.Ordered, func(_ string, i int) {
		replace(i, typeHints[kindFactor])
		p.metas[i]["ordered"] = "true"
	})
	each(keys(m.Levels), func(name string, i int) { replace(i, csv.Hint{Kind: table.Category, Levels: m.Levels[name]}) })
	each(keys(m.Comments), func(name string, i int) { p.metas[i]["comment"] = m.Comments[name] })
	for name, bounds := range m.Ranges {
		start, noStart := f.Find(bounds[0])
		end, noEnd := f.Find(bounds[1])
		if noStart != nil || noEnd != nil {
			continue
		}
		m.used[rangeLabel(name, bounds)] = true
		replace(start, typeHints[kindTime])
		replace(end, typeHints[kindTime])
		p.ranges[name] = object{"type": "time-range", "start": cmp.Or(p.hints[start].Name, f.Columns[start]), "end": cmp.Or(p.hints[end].Name, f.Columns[end])}
	}
	for i := range p.hints {
		p.hints[i].Column = i
		p.readAsText(i)
	}
	return p.checkOrders()
}

func keys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func rangeLabel(name string, bounds [2]string) string {
	return name + "=" + bounds[0] + "," + bounds[1]
}

func (m *importer) checkUsed() error {
	for _, name := range slices.Concat(keys(m.Types), keys(m.Levels), keys(m.Comments), m.Ordered) {
		if _, err := m.files[0].Find(name); !m.used[name] {
			return err
		}
	}
	for _, name := range keys(m.Ranges) {
		if label := rangeLabel(name, m.Ranges[name]); !m.used[label] {
			return fmt.Errorf("no file has both columns of the time range %s", label)
		}
	}
	return nil
}

// matchStored asks for the types that a table already has, so that a cell which does not fit is named by its line.
func (m *importer) matchStored(p *plan, f *csv.File) error {
	for _, name := range p.kept.Skipped {
		if i, err := f.Find(name); err == nil && find(p.stored, name) < 0 {
			p.hints[i], p.applied = typeHints["skip"], append(p.applied, "--type "+name+"=skip")
		}
	}
	for _, field := range p.stored {
		i, err := f.Find(field.Name)
		if err != nil {
			return err
		}
		switch c, fixed := field.column(), slices.Contains(p.kept.Fixed, field.Name); {
		case field.kind == kindInteger && !fixed:
			p.hints[i] = csv.Hint{Kind: c.Kind, Guessed: true} // it widens if need be
		case field.holdsFloat32() && !fixed:
			p.hints[i] = csv.Hint{Kind: c.Kind, Type: bpindex.Float64, Typed: true} // see narrowed
		case c.Kind == table.Number || c.Kind == table.List:
			p.hints[i] = csv.Hint{Kind: c.Kind, Type: c.Type, Typed: true}
			if fixed && m.Types[field.Name] == "" {
				p.applied = append(p.applied, fmt.Sprintf("--type %s=%v", field.Name, c.Type))
			}
		case c.Kind == table.Category:
			p.hints[i] = csv.Hint{Kind: c.Kind, WholeLevels: field.numbered()}
		default:
			p.hints[i] = typeHints[field.kind]
		}
		p.hints[i].Name = field.Name
		p.noteCount(p.kept.Counts[field.Name], &m.Options)
	}
	return nil
}

// checkOrders refuses levels that would reorder an ordered factor. Others say where its new levels go.
func (p *plan) checkOrders() error {
	for i, h := range p.hints {
		k := find(p.stored, h.Name)
		if k < 0 || h.Levels == nil || p.stored[k].entry["ordered"] != true {
			continue
		}
		if codes := codesOf(&p.stored[k], h.Levels); !slices.IsSortedFunc(codes, func(a, b int32) int { return cmp.Compare(uint32(a), uint32(b)) }) {
			return fmt.Errorf("column %s has the order %.30q, and can gain levels only above those", h.Name, p.stored[k].labels())
		}
		p.metas[i]["ordered"] = "true"
	}
	return nil
}

// annotateTable gives a surveyed table its Meta, and decides what the numbers in its time columns mean.
func (m *importer) annotateTable(t *surveyed, p *plan, opts *table.Options) error {
	if p.continues && p.csv.Zone == nil && t.Settled.Zone != nil {
		return fmt.Errorf("%s: its times state no zone, and its table does not say which it was imported with: give one, as in --zone UTC", t.Name)
	}
	var blank []string
	for i := range t.Columns {
		c, facts := &t.Columns[i], t.Facts[i]
		c.Meta = p.metas[facts.Column]
		if p.hints[facts.Column].Kind == "" && c.Kind == table.Number && facts.Missing == t.Rows() {
			blank = append(blank, c.Name)
		}
		if number, isComplex := p.complex[facts.Column]; isComplex {
			parseComplex(t, i, number)
		}
	}
	given, err := m.givenCount()
	if err != nil {
		return err
	}
	counts, err := p.countTimes(t, given)
	if err = cmp.Or(err, p.checkNamedTimes(t, given)); err != nil {
		return err
	}
	if len(blank) > 0 {
		opts.Remarkf("%s: columns without any value, such as %s, are real, so no text can be appended to them; --type says otherwise", t.Name, blank[0])
	}
	t.Meta = map[string]string{lossyKey: strconv.FormatBool(m.Lossy || p.kept.Lossy)}
	if len(p.ranges) > 0 {
		t.Meta[metaName] = jsonText(object{metaColumnsKey: p.ranges})
	}
	if !m.Fresh || p.stored == nil {
		p.kept.Lossy = p.kept.Lossy || m.Lossy
		p.kept.learn(t.Settled, counts)
		t.Meta[keptName] = jsonText(p.kept)
	}
	return nil
}

// jsonText is for values of texts, integers and booleans, which always marshal.
func jsonText(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// readAsText asks for the text of a complex column, since the CSV reader knows no such numbers.
func (p *plan) readAsText(i int) {
	if h := &p.hints[i]; h.Kind == table.Number && (h.Type == bpindex.Complex64 || h.Type == bpindex.Complex128) {
		p.complex[i] = h.Type
		*h = csv.Hint{Column: i, Name: h.Name, Kind: table.Text}
	}
}

// parseComplex turns a column of texts such as (1+2j) or 1+2i into numbers. An empty one is NaN.
func parseComplex(t *surveyed, column int, number bpindex.Type) {
	t.Columns[column].Kind, t.Columns[column].Type = table.Number, number
	read := t.Read
	t.Read = func(ctx context.Context, part int, into []table.Values) error {
		if err := read(ctx, part, into); err != nil {
			return err
		}
		texts, numbers := &into[column], []byte(nil)
		for row := range texts.Ends {
			z, err := complex(math.NaN(), math.NaN()), error(nil)
			if text := string(texts.Row(row)); text != "" {
				z, err = strconv.ParseComplex(strings.ReplaceAll(text, "j", "i"), 8*number.Size())
			}
			if err != nil {
				return t.Errorf(t.FirstRows()[part]+row, column, "%.60q is not a %v such as (1+2j)", texts.Row(row), number)
			} else if number == bpindex.Complex64 {
				numbers = mem.Append(numbers, complex64(z))
			} else {
				numbers = mem.Append(numbers, z)
			}
		}
		*texts = table.Values{Data: numbers}
		return nil
	}
}
