package audata

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/table"
)

// layoutName is the layout's, as in [table.Set] and sheaf export --layout.
const layoutName = "audata"

// Write is the [table.Layout]. The package's comment lists the settings that it takes.
func Write(ctx context.Context, set *table.Set, target string, opts table.Options) error {
	if err := cmp.Or(hdf5.Available(), publish.CheckFormat(target, publish.HDF5), checkPaths(set)); err != nil {
		return err
	}
	root, err := rootMeta(set.Meta)
	if err != nil {
		return err
	}
	origin, err := chooseOrigin(ctx, set, root, opts)
	if err != nil {
		return err
	}
	maps.Copy(root, object{originKey: origin.Format(originLayout), "audata_version": "1.1", "data_version": 1, "version": softwareVersion()})
	groups, err := groupMetas(set.Meta)
	if err != nil {
		return err
	}
	// audata knows only the root's origin, so what counts from a group's is rebased.
	shifts := map[string]float64{}
	for path, meta := range groups {
		if value, has := meta[originKey]; has {
			own, err := givenOrigin(value, opts)
			if err != nil {
				return fmt.Errorf("group %s: %w", path, err)
			}
			shifts[path] = secondsSince(origin, own.UnixNano())
			delete(meta, originKey)
		}
	}
	return publish.File(ctx, target, publish.Options{Replace: opts.Replace, NoSync: opts.NoSync}, func(temporary string) (err error) {
		f, err := hdf5.Create(temporary, hdf5.Style{Earliest: true})
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, f.Close()) }()
		for _, t := range set.Tables {
			path, _ := pathOf(t.Name)
			var shift float64
			for _, group := range groupsOf(path) {
				if own, has := shifts[group]; has {
					shift = own
				}
			}
			if err := create(ctx, f, path, t, origin, shift, opts); err != nil {
				return fmt.Errorf("table %s: %w", t.Name, err)
			}
		}
		groups["/"] = root
		return addMetas(f, groups)
	})
}

// checkPaths reports tables that cannot all be in one file.
func checkPaths(set *table.Set) error {
	taken := map[string]bool{}
	for _, t := range set.Tables {
		path, err := pathOf(t.Name)
		if err != nil {
			return err
		} else if taken[path] {
			return fmt.Errorf("two tables would be %s", path)
		}
		taken[path] = true
	}
	for _, path := range keys(taken) {
		for _, group := range groupsOf(path) {
			if taken[group] {
				return fmt.Errorf("%s would be both a table and the group of %s", group, path)
			}
		}
	}
	return nil
}

func givenOrigin(value any, opts table.Options) (time.Time, error) {
	origin, err := parseOrigin(value, time.UTC, opts.Remarkf)
	switch {
	case err != nil:
		return origin, err
	case origin.Nanosecond()%1e3 != 0:
		return origin, fmt.Errorf("the time origin %v is finer than the microseconds that audata keeps", value)
	case max(origin.Unix(), -origin.Unix()) > maxSeconds:
		return origin, fmt.Errorf("the time origin %v is outside the years 1678 to 2261", value)
	}
	return origin, nil
}

// chooseOrigin picks an origin near the data, where float64 seconds are most precise. It never uses the
// current time, so the result is reproducible. Times that count from an origin which nobody gave count
// from 1970, so that the dates of other columns never lend them a plausible day.
func chooseOrigin(ctx context.Context, set *table.Set, root object, opts table.Options) (time.Time, error) {
	if value, has := root[originKey]; has {
		return givenOrigin(value, opts)
	}
	for _, t := range set.Tables {
		if i := slices.IndexFunc(t.Columns, isRelative); i >= 0 {
			opts.Remarkf("no origin was given, so numbers for times, as in column %s of %s, count from 1970; --origin gives their start", t.Columns[i].Name, t.Name)
			return unixEpoch, nil
		}
	}
	return firstMidnight(ctx, set)
}

// firstMidnight returns midnight UTC before the first time that is not missing, or else the start of 1970.
// It looks at the first Time column of each table.
func firstMidnight(ctx context.Context, set *table.Set) (time.Time, error) {
	for _, t := range set.Tables {
		i := slices.IndexFunc(t.Columns, isAbsolute)
		for part := 0; i >= 0 && part < len(t.Parts); part++ {
			batch := make([]table.Values, len(t.Columns))
			if err := cmp.Or(context.Cause(ctx), t.Read(ctx, part, batch)); err != nil {
				return unixEpoch, err
			}
			for _, ns := range mem.View[int64](batch[i].Data) {
				if ns != table.Missing {
					return time.Unix(0, ns).UTC().Truncate(24 * time.Hour), nil
				}
			}
		}
	}
	return unixEpoch, nil
}

// addMetas adds keys to those that groups have, and makes the groups if need be.
func addMetas(f *hdf5.File, groups map[string]object) error {
	for _, path := range keys(groups) {
		if len(groups[path]) == 0 {
			continue
		} else if err := makeGroups(f, path+"/"); err != nil {
			return err
		} else if _, err := f.List(path); err != nil {
			return fmt.Errorf("%s was given a group's .meta, and is not a group", path)
		}
		meta, err := readMeta(f, path)
		if err != nil {
			return err
		}
		maps.Copy(meta, groups[path])
		if err := setJSON(f, path, metaName, meta); err != nil {
			return err
		}
	}
	return nil
}

func makeGroups(f *hdf5.File, path string) error {
	for _, group := range groupsOf(path) {
		if !f.Has(group) {
			if err := f.CreateGroup(group); err != nil {
				return err
			}
		}
	}
	return nil
}

// create writes a new table.
func create(ctx context.Context, f *hdf5.File, path string, t *table.Table, origin time.Time, shift float64, opts table.Options) error {
	meta, err := parseObject(t.Meta[metaName])
	if err != nil {
		return fmt.Errorf("its .meta: %w", err)
	}
	entries, fields := child(meta, columnsKey), make([]field, len(t.Columns))
	for i := range t.Columns {
		if fields[i], err = newField(&t.Columns[i], child(entries, t.Columns[i].Name)); err != nil {
			return err
		}
	}
	for _, name := range keys(entries) {
		if len(entries) > len(fields) && find(fields, name) < 0 {
			return fmt.Errorf("its .meta describes a column %s, which it lacks", name)
		}
	}
	fill, err := newRowWriter(t, fields, origin, shift)
	if err = cmp.Or(err, checkWidth(fields), checkRanges(meta, fields), makeGroups(f, path)); err != nil {
		return err
	}
	a, err := newArray(f, path, fields, t.Rows())
	if err != nil {
		return err
	}
	if err := writeRows(ctx, f, path, a.NewWriter(0), newTracker(a, fields), opts, fill); err != nil {
		return err
	}
	return cmp.Or(setJSON(f, path, metaName, meta), saveKept(f, path, t), a.Close())
}

// chunkRows returns the rows in a chunk: enough for the shuffle filter to be effective, and few enough to
// fit the default chunk cache of 1 MiB.
func chunkRows(rows, rowSize int) int {
	return max(1, min(max(rows, 1<<10), 1<<13, 1<<19/rowSize))
}

func newArray(f *hdf5.File, path string, fields []field, rows int) (*hdf5.Array, error) {
	record := recordOf(fields)
	return f.NewArray(path, hdf5.Plan{
		Type: record, Shape: []int{rows}, Chunk: chunkRows(rows, record.Stored()), Growable: true,
		Filters: hdf5.Filters{Shuffle: true, Gzip: 4, Fletcher: true},
	})
}

// writeRows runs the row writers in turn, and then saves the time bounds of their chunks.
func writeRows(ctx context.Context, f *hdf5.File, path string, w *hdf5.Writer, bounds *boundsTracker, opts table.Options, fills ...*rowWriter) (err error) {
	for _, fill := range fills {
		if err == nil {
			err = fill.run(ctx, f, w, bounds.observe, opts)
		}
	}
	if err = cmp.Or(err, w.Close()); err != nil {
		return err
	}
	return bounds.save(f, path)
}
