package h5ad

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5ad/internal/feature"
)

// A featureEdit is the columns that X is to have, and where each comes from.
type featureEdit struct {
	file     *File
	settings Settings // with their defaults
	registry *feature.Registry
	old      *Frame // var

	planned []plannedColumn
	byID    map[string]int // an index into planned
	change  FeatureChange
}

// A plannedColumn is a column of the new X.
type plannedColumn struct {
	id       string
	old      int             // its column in the old X, or -1
	computed *feature.Column // nil if its values are kept
}

// newFeatureEdit starts from the file's features if they are to be kept, or else from none.
func newFeatureEdit(f *File, settings Settings, keep bool) (e *featureEdit, err error) {
	if settings.Output.Dtype == "" && f.x != nil && f.x.Type.Size == 4 {
		settings.Output.Dtype = "float32"
	}
	e = &featureEdit{file: f, settings: settings.withDefaults(), old: &Frame{}, byID: map[string]int{}}
	e.change = FeatureChange{Snapshots: f.Rows, Added: []string{}, Replaced: []string{}, Removed: []string{}}
	if keep {
		if e.old, err = f.Var(); err != nil {
			return nil, err
		}
	}
	for i, id := range e.old.Index {
		e.planned, e.byID[id] = append(e.planned, plannedColumn{id: id, old: i}), i
	}
	e.registry, err = f.registry()
	return e, err
}

// planFeatures plans just the settings' features, whatever others the file has.
func planFeatures(f *File, settings Settings) (*featureEdit, error) {
	e, err := newFeatureEdit(f, settings, false)
	if err != nil {
		return nil, err
	}
	return e, e.add()
}

func (e *featureEdit) narrow() bool { return e.settings.Output.Dtype == "float32" }

func (p *Provenance) registry() (*feature.Registry, error) {
	var channels []feature.Channel
	for _, family := range families {
		for i, c := range p.Channels[family] {
			channels = append(channels, feature.Channel{
				ID: c.ID, Source: c.Source, Machine: c.Machine, Point: c.PointID, Mode: c.ProcModeID, Config: c.ConfigID, Unit: c.Unit, Family: c.SignalFamily,
				Spectrum: family == Spectra, Index: i, Rate: c.SampleRateHz,
				FMin: c.FminHz, FMax: c.FmaxHz, Lines: c.Lines, Window: c.Window, Detector: c.Detector, Power: c.Power,
			})
		}
	}
	var machines []feature.Machine
	for _, s := range p.Sources {
		name := cmp.Or(s.Name, s.datasetName())
		for _, id := range slices.Sorted(maps.Keys(s.Machines)) {
			machines = append(machines, feature.Machine{Source: name, ID: id, Document: s.Machines[id].Machine, Catalog: s.Machines[id].Catalog})
		}
	}
	registry, err := feature.NewRegistry(channels, machines)
	return registry, withKind(ErrContract, err)
}

func (r *Request) resolve(registry *feature.Registry) ([]feature.Column, error) {
	s := &r.Select
	columns, err := registry.Resolve(feature.Request{Name: r.Name, Alias: r.Alias, Source: r.Source, Select: map[string][]string{
		"channel_id": s.ChannelID, "source": s.Source, "machine": s.Machine, "point_id": s.PointID,
		"proc_mode_id": s.ProcModeID, "config_id": s.ConfigID, "unit": s.Unit, "signal_family": s.SignalFamily,
	}})
	return columns, withKind(ErrFeature, err)
}

func (e *featureEdit) add() error {
	for _, r := range e.settings.Features {
		if err := e.addRequest(r); err != nil {
			return err
		}
	}
	return nil
}

func (e *featureEdit) addRequest(r Request) error {
	columns, err := r.resolve(e.registry)
	for i := 0; i < len(columns) && err == nil; i++ {
		err = e.put(&columns[i])
	}
	return err
}

// put appends a column to the plan, or puts it where the column that it replaces was.
func (e *featureEdit) put(c *feature.Column) error {
	policy := e.settings.FeaturePolicy.OnConflict
	at, taken := e.byID[c.ID]
	if taken && policy == "variant" && !same(e.planned[at].computed, c) {
		c.ID += "#" + c.Hash()[:8]
		at, taken = e.byID[c.ID]
	}
	if !taken {
		e.byID[c.ID] = len(e.planned)
		e.planned, e.change.Added = append(e.planned, plannedColumn{c.ID, -1, c}), append(e.change.Added, c.ID)
		return nil
	}
	switch rival := e.planned[at].computed; {
	case rival != nil && !same(rival, c):
		return errorf(ErrFeature, "two different features would be called %s: give one an alias, or select its channels", c.ID)
	case rival != nil: // it was asked for twice
	case policy == "error":
		return errorf(ErrFeature, "%s has the feature %s already: recalculate it, or set on_conflict to replace or variant", e.file.path, c.ID)
	default:
		e.planned[at].computed, e.change.Replaced = c, append(e.change.Replaced, c.ID)
	}
	return nil
}

func same(planned, c *feature.Column) bool {
	return planned != nil && planned.Name == c.Name && planned.Definition == c.Definition && planned.Channel == c.Channel
}

func (e *featureEdit) recalculate() error {
	requests := e.settings.Features
	if len(requests) == 0 && len(e.planned) == 0 {
		return errorf(ErrConfiguration, "no features are named, and %s has none", e.file.path)
	} else if len(requests) == 0 {
		for _, id := range e.old.Index {
			requests = append(requests, Request{Name: id})
		}
	}
	for _, r := range requests {
		var err error
		if at, isID := e.byID[r.Name]; isID && e.planned[at].old >= 0 {
			err = e.replan(at)
		} else if aliased := e.aliased(r); len(aliased) > 0 {
			for _, at := range aliased {
				err = cmp.Or(err, e.replan(at))
			}
		} else {
			err = e.addRequest(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// aliased returns the old columns whose alias a request names, unless a feature has that name.
func (e *featureEdit) aliased(r Request) (columns []int) {
	for i, id := range e.old.Index {
		if strings.HasPrefix(id, r.Name+"@") && e.matchesOld(&r, i) {
			columns = append(columns, i)
		}
	}
	if len(columns) > 0 {
		if _, err := r.resolve(e.registry); err == nil {
			return nil
		}
	}
	return columns
}

// replan plans an old column from what var says about it.
func (e *featureEdit) replan(old int) error {
	id, field := e.old.Index[old], func(name string) string { return e.oldField(name, old) }
	columns, _ := e.registry.Resolve(feature.Request{ // the error below says more than Resolve's would
		Name: cmp.Or(field("metric_id"), field("feature_name")), Source: field("algorithm"), Select: map[string][]string{"channel_id": {field("channel_id")}},
	})
	// Another writer may spell the same descriptor differently, so its hash only breaks a tie.
	if len(columns) > 1 {
		columns = slices.DeleteFunc(columns, func(c feature.Column) bool { return c.Hash() != field("config_hash") })
	}
	if len(columns) == 0 {
		return errorf(ErrFeature, "%s cannot be recalculated: its row of var names no supported feature and channel", id)
	}
	columns[0].ID = id
	return e.put(&columns[0])
}

func (e *featureEdit) oldField(name string, row int) string {
	if texts := e.old.Texts(name); texts != nil {
		return texts[row]
	}
	return ""
}

func (e *featureEdit) remove() error {
	doomed := make([]bool, len(e.planned))
	for _, r := range e.settings.Features {
		found, err := e.findOld(&r)
		if err != nil {
			return err
		}
		for _, i := range found {
			doomed[i] = true
		}
	}
	e.planned = slices.DeleteFunc(e.planned, func(p plannedColumn) bool {
		if doomed[p.old] {
			e.change.Removed = append(e.change.Removed, p.id)
		}
		return doomed[p.old]
	})
	return nil
}

// findOld returns the old columns that a request means. It is an error if there are none.
func (e *featureEdit) findOld(r *Request) (found []int, _ error) {
	for i := range e.old.Index {
		if e.matchesOld(r, i) {
			found = append(found, i)
		}
	}
	if found != nil {
		return found, nil
	}
	known := slices.Concat(e.old.Index, e.old.Texts("feature_name"))
	if slices.Contains(known, r.Name) {
		return nil, errorf(ErrFeature, "%s has no feature %q on the channels that are selected", e.file.path, r.Name)
	}
	return nil, errorf(ErrFeature, "%s has no feature %q%s", e.file.path, r.Name, text.Nearest(r.Name, known))
}

// matchesOld reports whether a request means an old column.
func (e *featureEdit) matchesOld(r *Request, old int) bool {
	id, channel, source := e.old.Index[old], e.oldField("channel_id", old), e.oldField("signal_source", old)
	name, algorithm := cmp.Or(r.Alias, r.Name), e.oldField("algorithm", old)
	if r.Alias == "" && algorithm != "catalog" { // a descriptor is stored under the very name that it has
		name = feature.Canonical(name)
	}
	named := name == id || strings.HasPrefix(id, name+"@"+channel) ||
		r.Alias == "" && (name == e.oldField("feature_name", old) || name == e.oldField("metric_id", old))
	if !named || !slices.Contains([]string{"", source, algorithm}, r.Source) {
		return false
	}
	channels := e.file.Channels[Waveforms]
	if source == "spectrum" {
		channels = e.file.Channels[Spectra]
	}
	if i := slices.IndexFunc(channels, func(c Channel) bool { return c.ID == channel }); i >= 0 {
		return r.Select.matches(&channels[i])
	}
	return r.Select.matches(&Channel{}) // a column of the user's own
}

// featureFields are the columns of var, in the order of [fieldsOf].
var featureFields = []string{
	"feature_name", "signal_source", "unit", "machine", "point_id", "proc_mode_id", "channel_id", "algorithm", "metric_id", "descriptor_json", "config_hash",
}

func fieldsOf(c *feature.Column) []string {
	source, algorithm := "waveform", "registered"
	if c.Channel.Spectrum {
		source = "spectrum"
	}
	if c.MetricID != "" {
		algorithm = "catalog"
	}
	return []string{c.Name, source, c.Unit, c.Channel.Machine, c.Channel.Point, c.Channel.Mode, c.Channel.ID, algorithm, c.MetricID, c.Definition, c.Hash()}
}

// frame returns the new var. Columns that the user added stay, with gaps for new features.
func (e *featureEdit) frame() *Frame {
	frame, fields := new(*e.old), make([][]string, len(featureFields)) // a copy keeps the name of the index
	frame.Index, frame.Columns = []string{}, nil
	var oldRows []int64
	for _, p := range e.planned {
		frame.Index, oldRows = append(frame.Index, p.id), append(oldRows, int64(p.old))
		var row []string
		if p.computed != nil {
			row = fieldsOf(p.computed)
		}
		for i, name := range featureFields {
			if row != nil {
				fields[i] = append(fields[i], row[i])
			} else {
				fields[i] = append(fields[i], e.oldField(name, p.old))
			}
		}
	}
	for i, name := range featureFields {
		frame.Columns = append(frame.Columns, Column{Name: name, Values: fields[i]})
	}
	for _, c := range e.old.Columns {
		if !slices.Contains(featureFields, c.Name) {
			frame.Columns = append(frame.Columns, c.Take(oldRows))
		}
	}
	return frame
}
