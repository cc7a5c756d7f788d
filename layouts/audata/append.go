package audata

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// Append is a [table.Layout] that adds to a file that exists: rows to the tables that it
// has, by the names of their columns, and whole tables otherwise. Factors gain levels, and
// an integer column widens to hold its new values. A row that its table already has is an
// error, unless the set's Meta says otherwise. Times are counted from the file's origin,
// which never changes.
//
// The work is done on a copy, which then takes the file's place, so a failure changes nothing.
func Append(ctx context.Context, set *table.Set, target string, opts table.Options) error {
	return new(appender).run(ctx, set, target, opts)
}

type appender struct {
	policy string
	// skipped counts, for each table of the set, the rows that the file already had.
	skipped []int
}

func (a *appender) run(ctx context.Context, set *table.Set, target string, opts table.Options) error {
	a.policy = cmp.Or(set.Meta[duplicatesKey], RefuseDuplicates)
	if a.policy != RefuseDuplicates && a.policy != SkipDuplicates && a.policy != KeepDuplicates {
		return fmt.Errorf("the policy for duplicates, %q, is not error, skip or keep", a.policy)
	}
	zone, _ := csv.ParseZone(set.Meta[zoneKey]) // without one, an origin that needs it is an error
	groups, err := groupMetas(set.Meta)
	if err == nil {
		groups["/"], err = rootMeta(set.Meta)
	}
	if err = cmp.Or(err, checkPaths(set)); err != nil {
		return err
	}
	for path, meta := range groups {
		if meta[originKey] != nil {
			return fmt.Errorf("an append cannot set the time origin of %s, which would move the times that it has", path)
		}
	}
	return publish.Revise(ctx, target, "", publish.Options{NoSync: opts.NoSync}, func(r *publish.Revision) error {
		old, err := Open(target, opts.Remark)
		if err != nil {
			return err
		}
		defer old.Close()
		old.Zone = zone
		if err := r.Copy(ctx); err != nil {
			return err
		}
		return a.extend(ctx, old, r.Temporary, set, groups, opts)
	})
}

// extend adds to a copy of the file.
func (a *appender) extend(ctx context.Context, f *File, copied string, set *table.Set, groups map[string]object, opts table.Options) (err error) {
	out, err := hdf5.Edit(copied)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, out.Close()) }()
	for _, t := range set.Tables {
		skipped, err := a.extendTable(ctx, f, out, t, opts)
		if err != nil {
			return fmt.Errorf("table %s: %w", t.Name, err)
		}
		a.skipped = append(a.skipped, skipped)
	}
	return addMetas(out, groups)
}

func (a *appender) extendTable(ctx context.Context, f *File, out *hdf5.File, t *table.Table, opts table.Options) (skipped int, _ error) {
	path, _ := pathOf(t.Name)
	if !f.hdf.Has(path) {
		origin, err := f.originOf(path, f.Zone)
		if err != nil && (!errors.Is(err, errOriginZone) || slices.ContainsFunc(t.Columns, isAbsolute)) {
			return 0, err
		}
		opts.Remarkf("%s is a new table", path)
		return 0, create(ctx, out, path, t, origin, 0, opts)
	}
	s, err := f.open(path)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	if s.noOrigin != nil && slices.ContainsFunc(t.Columns, isAbsolute) {
		return 0, s.noOrigin
	}
	fields, widened, err := s.merged(ctx, t, opts)
	if err != nil {
		return 0, err
	}
	if err := s.annotate(t, fields); err != nil {
		return 0, err
	}
	fill, err := newRowWriter(narrowed(t, fields), fields, s.origin, 0)
	if err != nil {
		return 0, err
	}
	if skipped, err = s.dropDuplicates(ctx, fields, fill, a.policy, opts); err != nil {
		return 0, err
	}
	// audata fits chunks to a table's first rows, and those can be very few.
	crumbs := 8*s.Chunk < chunkRows(0, s.RowSize()) && fill.table.Rows() > 64*s.Chunk
	if widened || crumbs || !s.Direct || !s.Growable {
		err = s.rewrite(ctx, out, fields, fill, opts)
	} else {
		err = s.grow(ctx, out, fill, opts)
	}
	if err == nil && len(s.meta) > 0 {
		err = setJSON(out, path, metaName, s.meta)
	}
	return skipped, cmp.Or(err, saveKept(out, path, t))
}

// annotate adds the comments, orders, time ranges and other keys that new rows come with.
func (s *storedTable) annotate(t *table.Table, fields []field) error {
	meta, err := parseObject(t.Meta[metaName])
	if err != nil {
		return fmt.Errorf("its .meta: %w", err)
	}
	if ranges, ok := meta[metaColumnsKey].(object); ok {
		if err := checkRanges(meta, s.fields); err != nil {
			return err
		}
		maps.Copy(child(s.meta, metaColumnsKey), ranges)
	}
	delete(meta, metaColumnsKey)
	delete(meta, columnsKey)
	maps.Copy(s.meta, meta)
	for _, c := range t.Columns {
		i := find(fields, c.Name)
		if i < 0 {
			continue
		}
		f := fields[i]
		if f.kind == kindFactor && c.Meta["ordered"] == "true" {
			f.entry["ordered"] = true
		}
		if c.Meta["comment"] == "" {
			continue
		}
		f.entry = child(child(s.meta, columnsKey), c.Name)
		f.entry["comment"] = c.Meta["comment"]
		if f.entry["type"] == nil { // audata needs it in any entry
			f.describeType()
		}
	}
	return nil
}

// grow adds rows to the table where it is, and brings the bounds of the old ones up to date.
func (s *storedTable) grow(ctx context.Context, out *hdf5.File, fill *rowWriter, opts table.Options) error {
	known, err := s.readBounds()
	if err != nil {
		return err
	}
	a, err := out.OpenArray(s.path)
	if err != nil {
		return err
	}
	w, err := a.Extend(fill.table.Rows())
	if err != nil {
		return err
	}
	bounds := newTracker(a, s.fields)
	bounds.row = s.Rows()
	for name, spans := range bounds.spans {
		for c := range chunksOf(s.Rows(), s.Chunk) {
			if known[name] != nil && known[name][c] != unknownSpan {
				spans[c] = known[name][c]
				continue
			}
			seconds, err := s.seconds(c*s.Chunk, min(s.Chunk, s.Rows()-c*s.Chunk), find(s.fields, name), nil)
			if err = cmp.Or(err, context.Cause(ctx)); err != nil {
				return err
			}
			for _, x := range seconds {
				spans[c].add(x)
			}
		}
	}
	return errors.Join(writeRows(ctx, out, s.path, w, bounds, opts, fill), a.Close())
}

// copier returns a writer of the stored rows in a window, or of all, as records of other fields.
// They are copied as their stored numbers, without being interpreted.
func (s *storedTable) copier(fields []field, w *window) (*rowWriter, error) {
	var from, to []field
	var places []int
	for i := range fields {
		from, to, places = append(from, s.fields[i].plain()), append(to, fields[i].plain()), append(places, i)
	}
	old, err := newRowWriter(s.table(from, places, w), to, s.origin, 0)
	if err == nil {
		old.stored = true
	}
	return old, err
}

// rewrite replaces the table by one of other fields, with the old rows and then the new.
func (s *storedTable) rewrite(ctx context.Context, out *hdf5.File, fields []field, fill *rowWriter, opts table.Options) error {
	kept, err := s.copier(fields, nil)
	if err = cmp.Or(err, out.Delete(s.path)); err != nil {
		return err
	}
	a, err := newArray(out, s.path, fields, s.Rows()+fill.table.Rows())
	if err == nil {
		err = out.CopyAttributes(s.file.hdf, s.path)
	}
	if err != nil {
		return err
	}
	return errors.Join(writeRows(ctx, out, s.path, a.NewWriter(0), newTracker(a, fields), opts, kept, fill), a.Close())
}
