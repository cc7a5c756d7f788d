package h5ad

import (
	"cmp"
	"context"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/table"
)

// A FeatureChange is what an operation did to a file's features.
type FeatureChange struct {
	// Snapshots and Features are the shape of X afterwards.
	Snapshots int `json:"snapshots"`
	Features  int `json:"features"`
	// Added, Replaced and Removed are ids.
	Added    []string `json:"added"`
	Replaced []string `json:"replaced"`
	Removed  []string `json:"removed"`
	// FailedCells counts the cells that are NaN although their capture is there.
	FailedCells int64 `json:"failed_cells"`
}

// Add computes the settings' features from the captures in a file, a block of snapshots at a
// time. The result goes to output.path, or else takes the file's place. Without output.dtype,
// X keeps its type. A failure changes nothing.
func Add(ctx context.Context, file string, settings Settings, opts table.Options) (*FeatureChange, error) {
	return editFeatures(ctx, "add", file, settings, opts, (*featureEdit).add)
}

// Recalculate is [Add] that replaces the features which the file has already. A request may
// also name one by its id or alias, and with no requests all are computed again.
func Recalculate(ctx context.Context, file string, settings Settings, opts table.Options) (*FeatureChange, error) {
	settings.FeaturePolicy.OnConflict = "replace"
	return editFeatures(ctx, "recalculate", file, settings, opts, (*featureEdit).recalculate)
}

// Remove drops the features whose id, name, alias or metric_id a request names, on the
// channels that it selects. It reads no samples, and is otherwise like [Add].
func Remove(ctx context.Context, file string, settings Settings, opts table.Options) (*FeatureChange, error) {
	settings.BlockRows = cmp.Or(settings.BlockRows, 4096)
	return editFeatures(ctx, "remove", file, settings, opts, (*featureEdit).remove)
}

func editFeatures(ctx context.Context, operation, file string, settings Settings, opts table.Options, plan func(*featureEdit) error) (*FeatureChange, error) {
	if err := checkRequests(settings, operation == "recalculate"); err != nil {
		return nil, err
	}
	var e *featureEdit
	err := edit(ctx, file, settings.Output.Path, opts, func(tx *transaction) (err error) {
		if err = tx.old.checkNothingFollowsVar(); err != nil {
			return err
		} else if e, err = newFeatureEdit(tx.old, settings, true); err != nil {
			return err
		} else if err = plan(e); err != nil {
			return err
		}
		out, err := tx.begin(ctx, "/X", "/var")
		if err != nil {
			return err
		}
		tx.record(e.event(operation))
		return e.write(ctx, out, opts)
	})
	if err != nil {
		return nil, err
	}
	return &e.change, nil
}

// checkRequests finds what is wrong with the settings, whatever the file.
func checkRequests(settings Settings, mayBeNone bool) error {
	if err := settings.Check(); err != nil {
		return err
	} else if len(settings.Features) == 0 && !mayBeNone {
		return errorf(ErrConfiguration, "no features are named")
	}
	for _, r := range settings.Features {
		if len(r.Options) > 0 {
			return errorf(ErrConfiguration, "feature %s takes no options: a registered feature has none, and a catalog's descriptor is the whole definition", r.Name)
		}
	}
	return nil
}

// checkNothingFollowsVar refuses a file with elements that belong to the present X and var.
func (f *File) checkNothingFollowsVar() error {
	const format = "%s has %s, which would fall out of step with its features: delete it with anndata first"
	if f.hdf.Has("/raw") && anndata.Encoding(f.hdf, "/raw") != "null" {
		return errorf(ErrContract, format, f.path, "raw")
	}
	for _, name := range []string{"layers", "varm", "varp"} {
		if !f.hdf.Has("/" + name) {
			continue
		} else if entries, err := f.hdf.List("/" + name); err != nil {
			return f.broken(err)
		} else if len(entries) > 0 {
			return errorf(ErrContract, format, f.path, name+"/"+entries[0].Name)
		}
	}
	return nil
}

func (e *featureEdit) event(operation string) Event {
	details := map[string]any{}
	for key, ids := range map[string][]string{"added": e.change.Added, "replaced": e.change.Replaced, "removed": e.change.Removed} {
		if len(ids) > 0 {
			details[key] = ids
		}
	}
	// The settings of an import have no effect here, and would mislead.
	s := e.settings
	return newEvent(operation, Settings{
		Version: s.Version, Output: OutputSettings{Dtype: s.Output.Dtype}, FeaturePolicy: s.FeaturePolicy, Features: s.Features, BlockRows: s.BlockRows,
	}, details)
}

// write adds var and X. The metadata goes first, so that what cannot be stored fails before the costly part.
func (e *featureEdit) write(ctx context.Context, out *anndata.Writer, opts table.Options) error {
	out.WriteFrame("/var", e.frame())
	plan := hdf5.Plan{Type: anndata.TypeOf[float64](), Shape: []int{e.file.Rows, len(e.planned)}}
	if e.narrow() {
		plan.Type = anndata.TypeOf[float32]()
	}
	x := out.Reserve("/X", plan)
	if out.Err != nil {
		return out.Err
	} else if err := x.Preallocate(); err != nil {
		return err
	}
	return e.run(ctx, opts, func(first int, b *block) error {
		data := mem.Bytes(b.cells)
		if e.narrow() {
			b.narrowed = b.narrowed[:0]
			for _, v := range b.cells {
				b.narrowed = append(b.narrowed, float32(v))
			}
			data = mem.Bytes(b.narrowed)
		}
		_, err := x.WriteAt(data, int64(first)*int64(plan.RowSize()))
		return err
	})
}

// Features are in memory.
type Features struct {
	// Var describes them, and its index has their ids.
	Var *Frame
	// X has a row of them for each snapshot.
	X []float64
}

// Compute returns the settings' features, and leaves the file as it is. They have the very
// bits that [Add] would store.
func (f *File) Compute(ctx context.Context, settings Settings, opts table.Options) (*Features, error) {
	if err := checkRequests(settings, false); err != nil {
		return nil, err
	}
	e, err := planFeatures(f, settings)
	if err != nil {
		return nil, err
	}
	x := make([]float64, f.Rows*len(e.planned))
	err = e.run(ctx, opts, func(first int, b *block) error {
		copy(x[first*len(e.planned):], b.cells)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &Features{e.frame(), x}, nil
}

// A Verdict says whether a catalog's descriptor can be computed.
type Verdict struct {
	Source    string `json:"source"`
	Machine   string `json:"machine"`
	MetricID  string `json:"metric_id"`
	Name      string `json:"name"`
	Statistic string `json:"statistic"`
	Supported bool   `json:"supported"`
	// Channels are the ids of those that a supported descriptor binds to.
	Channels []string `json:"channels,omitempty"`
	// Reason is a code, such as phase or unknown_role, and Detail says it in words.
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Audit judges every descriptor of the file's catalogs. It reads no samples.
func (f *File) Audit() ([]Verdict, error) {
	registry, err := f.registry()
	if err != nil {
		return nil, err
	}
	verdicts := []Verdict{}
	for _, v := range registry.Audit() {
		verdict := Verdict{Source: v.Source, Machine: v.Machine, MetricID: v.MetricID, Name: v.Name, Statistic: v.Statistic, Supported: v.Refusal == nil}
		if v.Refusal != nil {
			verdict.Reason, verdict.Detail = v.Refusal.Reason, v.Refusal.Detail
		}
		for _, c := range v.Columns {
			verdict.Channels = append(verdict.Channels, c.Channel.ID)
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}

// RequestCatalog adds a request for each supported descriptor in the catalogs of a file. It is an
// error if the settings then have no feature. Of the options only Remark counts.
func (s *Settings) RequestCatalog(file string, opts table.Options) error {
	f, err := Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	verdicts, err := f.Audit()
	if err != nil {
		return err
	}
	unsupported := 0
	for _, v := range verdicts {
		if v.Supported {
			s.Features = append(s.Features, Request{Name: v.MetricID, Source: "catalog", Select: Selection{ChannelID: v.Channels}})
		} else {
			unsupported++
		}
	}
	if len(s.Features) == 0 {
		return errorf(ErrFeature, "%s has no supported descriptor: sheaf h5ad audit says why", file)
	} else if unsupported > 0 {
		opts.Remarkf("leaving out %s, which sheaf h5ad audit lists", text.Counted(unsupported, "unsupported descriptor"))
	}
	return nil
}
