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
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/csv"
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
}

func (m *importer) newPlan(f *csv.File, name string) (*plan, error) {
	p := &plan{hints: f.Hints(), ranges: object{}, complex: map[int]bpindex.Type{}}
	for i, column := range f.Columns {
		p.metas = append(p.metas, map[string]string{})
		if strings.EqualFold(column, "time") || strings.EqualFold(column, "timestamp") {
			p.hints[i] = typeHints[kindTime]
			p.hints[i].Advice = fmt.Sprintf("--type %s=timedelta keeps times of day such as 12:30:00, and --type %[1]s=string any text", column)
		}
	}
	if path, _ := pathOf(name); m.old != nil && m.old.hdf.Has(path) {
		if err := p.matchExisting(m.old, path, f); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", m.old.path, path, err)
		}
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
			return nil, err
		}
	}
	replace := func(i int, hint csv.Hint) {
		hint.Name = p.hints[i].Name
		p.hints[i] = hint
	}
	each(keys(m.Types), func(name string, i int) { replace(i, typeHints[m.Types[name]]) })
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
	return p, nil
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

// matchExisting asks for the types that a table already has, so that a cell which does not fit is named by its line.
func (p *plan) matchExisting(old *File, path string, f *csv.File) error {
	s, err := old.open(path)
	if err != nil {
		return err
	}
	defer s.Close()
	for _, field := range s.fields {
		i, err := f.Find(field.Name)
		if err != nil {
			return err
		}
		switch c := field.column(); c.Kind {
		case table.Number, table.List:
			p.hints[i] = csv.Hint{Kind: c.Kind, Type: c.Type, Typed: true}
		case table.Category:
			p.hints[i] = csv.Hint{Kind: c.Kind, WholeLevels: field.numbered()}
		default:
			p.hints[i] = typeHints[field.kind]
		}
		p.hints[i].Name = field.Name
	}
	return nil
}

// annotateTable gives a surveyed table its Meta, and decides what the numbers in its time columns mean.
func (m *importer) annotateTable(t *csv.Table, p *plan, opts *table.Options) (err error) {
	var blank []string
	for i := 0; i < len(t.Columns) && err == nil; i++ {
		c, facts := &t.Columns[i], t.Facts[i]
		hint := p.hints[facts.Column]
		c.Meta = p.metas[facts.Column]
		// audata takes any numbers under this name for seconds, but whole ones count rows.
		isIndex := hint.Kind == "" && strings.EqualFold(c.Name, "index") && !facts.Whole && facts.Min <= facts.Max
		if hint.Kind == "" && c.Kind == table.Number && facts.Missing == t.Rows() {
			blank = append(blank, c.Name)
		}
		switch number, isComplex := p.complex[facts.Column]; {
		case isComplex:
			parseComplex(t, i, number)
		case c.Kind != table.Number:
		case hint.Kind == table.Time || isIndex:
			err = m.countTimes(t, i, opts)
		case hint.Kind == table.Duration && cmp.Or(m.Unit, time.Second) != time.Second:
			err = t.CountTime(i, table.Duration, m.Unit, 0)
		case hint.Kind == table.Duration:
			c.Meta["type"] = kindTimedelta
		}
	}
	if err == nil && len(blank) > 0 {
		opts.Remarkf("%s: columns without any value, such as %s, are real, so no text can be appended to them; --type says otherwise", t.File.Name, blank[0])
	}
	if err != nil || len(p.ranges) == 0 {
		return err
	}
	meta, err := json.Marshal(object{metaColumnsKey: p.ranges})
	t.Meta = map[string]string{metaName: string(meta)}
	return err
}

// Seconds that reach these are more likely to count from 1970 than from a recording's start.
const (
	allSince1970  = 3e8 // 1979
	someSince1970 = 1e9 // 2001
)

// likeDate reports whether a whole number reads as 20240301, 2024030112, or so on to the second.
func likeDate(number float64) bool {
	const layout = "20060102150405"
	digits := strconv.FormatFloat(number, 'f', 0, 64)
	if len(digits) < 8 || len(digits) > len(layout) || len(digits)%2 != 0 {
		return false
	}
	date, err := time.Parse(layout[:len(digits)], digits)
	return err == nil && date.Year() >= 1900 && date.Year() < 2100
}

func (m *importer) countTimes(t *csv.Table, i int, opts *table.Options) error {
	c, unit, epoch := &t.Columns[i], cmp.Or(m.Unit, time.Second), m.Epoch
	least, most := t.Facts[i].Min*unit.Seconds(), t.Facts[i].Max*unit.Seconds()
	where := fmt.Sprintf("%s, column %s", t.File.Name, c.Name)
	switch {
	case least > most:
	case epoch == "" && m.Unit == 0 && t.Facts[i].Whole && likeDate(least) && likeDate(most):
		return fmt.Errorf("%s: its numbers, %.0f to %.0f, may be dates without separators: --type %s=integer keeps them as they are, and --time-unit s takes them for seconds",
			where, least, most, c.Name)
	case max(most, -least) > float64(maxSeconds):
		return fmt.Errorf("%s: %.0f is too large for a time in units of %v: --time-unit ms, us or ns gives the unit, and --type %s=real keeps the numbers",
			where, max(t.Facts[i].Max, -t.Facts[i].Min), unit, c.Name)
	case epoch != "":
	case least >= allSince1970:
		epoch = "unix"
		opts.Remarkf("%s: its numbers are taken to count from 1970; --epoch says otherwise", where)
	case most >= someSince1970:
		return fmt.Errorf("%s: its numbers, %g to %g, may count from 1970 or from the origin: --epoch unix or --epoch origin says which", where, t.Facts[i].Min, t.Facts[i].Max)
	}
	// The file does not say how its own rows were spelled, and a spreadsheet turns dates into counts of days.
	if epoch == "" && m.old != nil && least <= most {
		opts.Remarkf("%s: its numbers are taken to count from the origin, in units of %v; --epoch and --time-unit say otherwise", where, unit)
	}
	switch epoch {
	case "", "origin":
		c.Meta["type"] = kindTime
		if unit != time.Second {
			return t.CountTime(i, table.Duration, unit, 0)
		}
		return nil
	case "unix":
		return t.CountTime(i, table.Time, unit, 0)
	}
	from, err := csv.ParseTime(epoch, m.CSV)
	if err != nil {
		return fmt.Errorf("the epoch: %w", err)
	}
	return t.CountTime(i, table.Time, unit, from)
}

// readAsText asks for the text of a complex column, since the CSV reader knows no such numbers.
func (p *plan) readAsText(i int) {
	if h := &p.hints[i]; h.Kind == table.Number && (h.Type == bpindex.Complex64 || h.Type == bpindex.Complex128) {
		p.complex[i] = h.Type
		*h = csv.Hint{Column: i, Name: h.Name, Kind: table.Text}
	}
}

// parseComplex turns a column of texts such as (1+2j) or 1+2i into numbers. An empty one is NaN.
func parseComplex(t *csv.Table, column int, number bpindex.Type) {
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
