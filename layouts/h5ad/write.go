package h5ad

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/table"
)

// A family is a table of that name, with a row for each capture, in any order. Each of its
// lists is a table of one column with the same rows, so that the captures can be placed
// before a sample is read.
const (
	samplesTable = "_samples"
	listColumn   = "values"

	// The keys of the set's Meta, whose values are JSON.
	settingsKey     = "settings"
	sourcesKey      = "sources"
	timesCheckedKey = "times_checked"
)

var tachoTables = [2]string{"_tacho_rising", "_tacho_falling"}

// captureColumns returns those of a family's table. Its speeds are float64 only if float32 would change one.
func captureColumns(wideSpeeds bool) []table.Column {
	speed := bpindex.Float32
	if wideSpeeds {
		speed = bpindex.Float64
	}
	return []table.Column{
		{Name: "channel", Kind: table.Number, Type: bpindex.Int32},
		{Name: "snap_t", Kind: table.Number, Type: bpindex.Int64},
		{Name: "t", Kind: table.Number, Type: bpindex.Int64},
		{Name: "speed_hz", Kind: table.Number, Type: speed},
		{Name: "length", Kind: table.Number, Type: bpindex.Int32},
	}
}

func channelsKey(family Family) string { return string(family) + "_channels" }

// Write is the [table.Layout] awkward-ragged-v1, for the tables that [Import] makes.
func Write(ctx context.Context, set *table.Set, target string, opts table.Options) error {
	return writeThen(ctx, set, target, opts, func(temporary string) error { return validateAs(ctx, temporary, target) })
}

// writeThen gives the complete file to finish, before it gets its name.
func writeThen(ctx context.Context, set *table.Set, target string, opts table.Options, finish func(temporary string) error) error {
	if err := publish.CheckFormat(target, publish.AnnData, publish.HDF5); err != nil {
		return withKind(ErrConfiguration, err)
	}
	return withKind(ErrSerialization, publish.File(ctx, target, publish.Options{Replace: opts.Replace, NoSync: opts.NoSync, Sweep: true}, func(temporary string) error {
		im, err := newImporter(set, opts)
		if err != nil {
			return withKind(ErrContract, err)
		} else if err := im.arrange(ctx); err != nil {
			return withKind(ErrSourceAccess, err)
		} else if err := storage.CheckRoom(temporary, im.leastSize()); err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		f, err := hdf5.Create(temporary, hdf5.Style{})
		if err != nil {
			return err
		}
		im.out, im.folder = anndata.NewWriter(f), filepath.Dir(temporary)
		if err := cmp.Or(im.write(ctx), f.Close()); err != nil {
			return err
		}
		return finish(temporary)
	}))
}

// An importer writes one file.
type importer struct {
	set      *table.Set
	opts     table.Options
	settings Settings
	Provenance

	machines []*machineRows
	rows     int
	raws     []*rawPlan
	skipped  []string
	// earlyTimes means that some times are meant to be in 1970.
	earlyTimes bool

	out    *anndata.Writer
	folder string
	done   int64 // captures
}

func newImporter(set *table.Set, opts table.Options) (*importer, error) {
	im := &importer{set: set, opts: opts, Provenance: Provenance{Channels: map[Family][]Channel{}}}
	if set.Meta[settingsKey] == "" {
		return nil, errors.New("the layout h5ad takes only the tables of a VibFrame import")
	}
	get := func(key string, into any) error {
		if err := json.Unmarshal([]byte(set.Meta[key]), into); err != nil {
			return fmt.Errorf("the tables' %s: %w", key, err)
		}
		return nil
	}
	if err := cmp.Or(get(settingsKey, &im.settings), get(sourcesKey, &im.Sources)); err != nil {
		return nil, err
	} else if err := im.settings.Check(); err != nil {
		return nil, err
	}
	im.Config, im.settings = json.RawMessage(set.Meta[settingsKey]), im.settings.withDefaults()
	for _, family := range families {
		if !im.settings.imports(family) {
			continue
		}
		r := &rawPlan{family: family}
		if err := cmp.Or(get(channelsKey(family), &r.channels), r.findTables(set)); err != nil {
			return nil, err
		}
		im.Channels[family], im.raws = r.channels, append(im.raws, r)
	}
	return im, nil
}

func (r *rawPlan) findTables(set *table.Set) error {
	fits := func(t *table.Table, columns ...table.Column) bool {
		return t != nil && t.Rows() == r.captures.Rows() &&
			slices.EqualFunc(t.Columns, columns, func(a, b table.Column) bool { return a.Name == b.Name && a.Kind == b.Kind && a.Type == b.Type })
	}
	name, list := string(r.family), table.Column{Name: listColumn, Kind: table.List, Type: bpindex.Float32}
	r.captures, r.samples = set.Table(name), set.Table(name+samplesTable)
	r.wideSpeeds = fits(r.captures, captureColumns(true)...)
	whole := fits(r.captures, captureColumns(r.wideSpeeds)...) && fits(r.samples, list)
	for i, suffix := range tachoTables {
		r.tacho[i] = set.Table(name + suffix)
		whole = whole && (r.tacho[i] == nil || fits(r.tacho[i], list))
	}
	if !whole || len(r.channels) > 0 && r.captures.Rows() == 0 {
		return fmt.Errorf("the tables of %s are not complete: the import that wrote them may have been cut short", name)
	}
	return nil
}

// leastSize is that of the companions and the samples.
func (im *importer) leastSize() (bytes int64) {
	for _, r := range im.raws {
		bytes += 21 * int64(im.rows) * int64(len(r.channels))
		for _, i := range r.order {
			bytes += 4 * int64(r.slots[i].length)
		}
	}
	return bytes
}

func (im *importer) write(ctx context.Context) error {
	w := im.out
	w.Root()
	w.WriteFrame("/var", &Frame{})
	if im.settings.Output.Dtype == "float32" {
		anndata.Put[float32](w, "/X", nil, im.rows, 0)
	} else {
		anndata.Put[float64](w, "/X", nil, im.rows, 0)
	}
	details := map[string]any{"snapshots": im.rows}
	if len(im.skipped) > 0 {
		details["skipped_snapshots"] = im.skipped
	}
	if im.earlyTimes {
		details[earlyTimesDetail] = true
	}
	// Writing obs waits mostly for libhdf5, which the companions bypass, so the two overlap.
	beside := anndata.NewWriter(w.File)
	beside.Err = w.Err
	var companions errgroup.Group
	companions.Go(func() error {
		for _, r := range im.raws {
			r.writeCompanions(ctx, beside)
		}
		return beside.Err
	})
	im.writeObs(ctx)
	w.Err = cmp.Or(w.Err, companions.Wait())
	if w.Err == nil && im.settings.GroundTruth.Enabled { // before the samples, since labels can fail
		details["ground_truth"], w.Err = im.writeTruth(ctx)
	}
	im.History = []Event{newEvent("import", im.settings, details)}
	im.Provenance.write(w)

	for _, r := range im.raws {
		if w.Err == nil {
			w.Err = im.writeLists(ctx, r)
		}
	}
	return w.Err
}
