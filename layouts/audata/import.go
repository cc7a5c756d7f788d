package audata

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// Options say how CSV and Parquet files become tables. The zero value works. What is said of a
// column holds in every file that has it, and it is an error if none has.
type Options struct {
	table.Options
	CSV table.CSV
	// Table is the path of a file's table, instead of its name, or the group of a folder's tables.
	Table string
	// Meta is that of the [table.Set]: see the package's comment.
	Meta map[string]string
	// Types overrides what is inferred, by column. [CheckType] has the names.
	Types map[string]string
	// Levels makes columns factors with just these levels, in this order.
	Levels map[string][]string
	// Ordered are factors whose levels have an order.
	Ordered  []string
	Comments map[string]string
	// Ranges are time-range meta-columns, each with its start and end column.
	Ranges map[string][2]string
	// Unit is that of numbers in time and timedelta columns. The default is a second.
	Unit time.Duration
	// Epoch is what numbers in time columns count from: "origin", "unix" or a time. The
	// default is the origin, or 1970 for a column whose numbers would then all lie in 2001 to 2038.
	Epoch string
	// Lossy lets times be rounded that are too far from the origin to keep their nanoseconds, and
	// reals that are appended to a float32 column.
	Lossy bool
	// Duplicates is what an append does with rows that the table has. The default is [RefuseDuplicates].
	Duplicates string
	// Fresh has an append read cells as an import would, without the settings that are kept with the table.
	Fresh bool
}

// A Summary is a table, and the rows that it has gained.
type Summary struct {
	Path string `json:"path"`
	Rows int    `json:"rows"`
	// Skipped counts the rows that an append left out, since the table had them.
	Skipped int `json:"skipped,omitempty"`
}

// Import converts a CSV or Parquet file, or all below a folder, as [table.Convert] does. Each
// becomes the table of its relative path, without the extension. "-" is standard input.
func Import(ctx context.Context, source, target string, opts Options) ([]Summary, error) {
	if !table.IsBP(target) {
		if err := hdf5.Available(); err != nil {
			return nil, err
		}
	}
	return (&importer{Options: opts}).run(ctx, source, target, Write)
}

// AppendCSV is [Import] into a file that exists, through [Append]. Cells are read as
// the types that the file's columns have, and with the settings of each table's import,
// such as its zone and unit, unless the options give others.
func AppendCSV(ctx context.Context, source, target string, opts Options) ([]Summary, error) {
	if table.IsBP(target) {
		return nil, fmt.Errorf("%s: rows are appended to an HDF5 file, not to a BP file", target)
	}
	old, err := Open(target, nil) // Append makes the remarks
	if err != nil {
		return nil, err
	}
	defer old.Close()
	opts.Replace = true
	settings := map[string]string{duplicatesKey: opts.Duplicates}
	if opts.CSV.Zone != nil {
		settings[zoneKey] = opts.CSV.Zone.String()
	}
	maps.Copy(settings, opts.Meta)
	opts.Meta = settings
	var a appender
	done, err := (&importer{Options: opts, old: old}).run(ctx, source, target, a.run)
	for i := range min(len(done), len(a.skipped)) {
		done[i].Rows, done[i].Skipped = done[i].Rows-a.skipped[i], a.skipped[i]
	}
	return done, err
}

type importer struct {
	Options
	old   *File       // that is appended to, or nil
	files []*csv.File // of Parquet, only the header
	// used has the names, of columns and ranges, that some file has.
	used map[string]bool
}

func (m *importer) run(ctx context.Context, source, target string, layout table.Layout) (done []Summary, _ error) {
	inputs, passed, err := findInputs(source, m.Table)
	if err != nil {
		return nil, err
	}
	victims := publish.VictimsOf(target)
	for _, in := range inputs {
		if err := victims.Spare(in.files()...); err != nil {
			return nil, err
		}
	}
	if m.old == nil {
		if err := table.CheckName(target, publish.HDF5); err != nil {
			return nil, err
		}
	}
	defer func() {
		for _, f := range m.files {
			_ = f.Close() // it was only read
		}
	}()
	err = table.Convert(ctx, func(ctx context.Context, crew *table.Crew) (*table.Set, error) {
		for _, remark := range passed {
			crew.Remarkf("%s", remark)
		}
		set, err := m.survey(ctx, crew, inputs)
		for i := 0; err == nil && i < len(set.Tables); i++ {
			done = append(done, Summary{Path: "/" + set.Tables[i].Name, Rows: set.Tables[i].Rows()})
		}
		return set, err
	}, layout, target, m.Options.Options)
	if err != nil {
		return nil, err
	}
	return done, nil
}

func (m *importer) survey(ctx context.Context, crew *table.Crew, inputs []input) (*table.Set, error) {
	set := &table.Set{Layout: layoutName, Meta: m.Meta}
	for _, in := range inputs {
		set.Tables = append(set.Tables, &table.Table{Name: in.table})
	}
	if err := cmp.Or(checkPaths(set), checkSettings(m.Meta)); err != nil {
		return nil, err
	}
	m.used = map[string]bool{}
	plans := make([]*plan, len(inputs))
	for i, in := range inputs {
		if in.path == "-" && crew.Job.Size > 1 {
			return nil, errors.New("ranks cannot share standard input: give a file, or --alone")
		}
		p, err := m.newPlan(in.table)
		if err != nil {
			return nil, err
		}
		f, err := in.open(ctx, p)
		if err != nil {
			return nil, err
		}
		m.files = append(m.files, f)
		options := f.Options()
		if in.parquet {
			options = p.parquet.Options()
		}
		p.applied = append(p.applied, p.kept.completeFile(f, options)...)
		if err := m.planColumns(p, f); err != nil {
			return nil, err
		}
		p.remark(f.Name, &crew.Options)
		plans[i] = p
	}
	if err := cmp.Or(m.checkUsed(), m.checkNamed()); err != nil {
		return nil, err
	}
	tables, err := m.surveyAll(ctx, crew, plans)
	if err != nil {
		return nil, err
	}
	for i, t := range tables {
		if err := m.annotateTable(t, plans[i], &crew.Options); err != nil {
			return nil, err
		}
		t.Name, set.Tables[i] = inputs[i].table, t.Table
	}
	return set, nil
}

// checkSettings finds, before the input is read, what [Write] would refuse in a set's Meta.
func checkSettings(settings map[string]string) error {
	root, err := rootMeta(settings)
	if value, has := root[originKey]; has {
		_, err = givenOrigin(value, table.Options{})
	}
	if err == nil {
		_, err = groupMetas(settings)
	}
	return err
}
