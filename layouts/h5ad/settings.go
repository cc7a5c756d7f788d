package h5ad

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5ad/internal/vibframe"
	"github.com/sheaf/sheaf/layouts/internal/config"
)

// Settings say what to import and to compute. The zero value of each is its default.
type Settings struct {
	// Version is 1.
	Version       int                 `yaml:"version" json:"version"`
	Input         InputSettings       `yaml:"input" json:"input,omitzero"`
	RawImport     RawImportSettings   `yaml:"raw_import" json:"raw_import,omitzero"`
	Output        OutputSettings      `yaml:"output" json:"output,omitzero"`
	Obs           ObsSettings         `yaml:"obs" json:"obs,omitzero"`
	FeaturePolicy FeaturePolicy       `yaml:"feature_policy" json:"feature_policy,omitzero"`
	Features      []Request           `yaml:"features" json:"features,omitempty"`
	GroundTruth   GroundTruthSettings `yaml:"ground_truth" json:"ground_truth,omitzero"`
	// BlockRows is the most snapshots whose features are computed at a time: 512, or 4096 for a removal.
	BlockRows int `yaml:"block_rows" json:"block_rows,omitempty"`
	// BlockSizeMiB bounds the samples that an import holds at a time: 32.
	BlockSizeMiB int `yaml:"block_size_mib" json:"block_size_mib,omitempty"`
}

// Strings is a list of strings. In YAML a single value stands for a list of one.
type Strings []string

// UnmarshalYAML implements [yaml.Unmarshaler].
func (s *Strings) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		*s = Strings{n.Value}
		return nil
	}
	return n.Decode((*[]string)(s))
}

// InputSettings name the data.
type InputSettings struct {
	// Source has VibFrame folders or zip files, which are merged.
	Source Strings `yaml:"source" json:"source,omitempty"`
}

// RawImportSettings choose the captures.
type RawImportSettings struct {
	// Waveforms and Spectra are imported unless false.
	Waveforms *bool `yaml:"waveforms" json:"waveforms,omitempty"`
	Spectra   *bool `yaml:"spectra" json:"spectra,omitempty"`
	// OnMissingSignal is nan, error or skip_snapshot.
	OnMissingSignal string `yaml:"on_missing_signal" json:"on_missing_signal,omitempty"`
	// TimeUnit is that of times which are bare numbers, in captures and labels: s, ms, us, ns, or auto for
	// whichever puts each between 1980 and 2261. By default it is us, and numbers that are plainly not are refused.
	TimeUnit string `yaml:"time_unit" json:"time_unit,omitempty"`
	// Lossy allows samples to be rounded to float32, and times to be cut to microseconds.
	Lossy bool `yaml:"lossy" json:"lossy,omitempty"`
}

func (s RawImportSettings) options() vibframe.Options {
	return vibframe.Options{TimeUnit: s.TimeUnit, Lossy: s.Lossy}
}

// OutputSettings describe the file.
type OutputSettings struct {
	Path string `yaml:"path" json:"path,omitempty"`
	// Dtype is that of X: float64 or float32.
	Dtype string `yaml:"dtype" json:"dtype,omitempty"`
	// RawCompression is none, lzf or gzip.
	RawCompression string `yaml:"raw_compression" json:"raw_compression,omitempty"`
	// RawCompressionLevel is gzip's, from 1 to 9: 4.
	RawCompressionLevel int `yaml:"raw_compression_level" json:"raw_compression_level,omitempty"`
}

// ObsSettings choose the columns of obs.
type ObsSettings struct {
	// Include is all of them if nil. snapshot_id is always there.
	Include Strings `yaml:"include" json:"include,omitzero"`
}

// A FeaturePolicy says what to do about trouble.
type FeaturePolicy struct {
	// OnConflict is for a feature that the file has already: error, replace or variant.
	OnConflict string `yaml:"on_conflict" json:"on_conflict,omitempty"`
	// OnError is for a cell that cannot be computed: nan or error.
	OnError string `yaml:"on_error" json:"on_error,omitempty"`
}

// A Request asks for a registered feature, or for one of the catalog, on the channels that it selects.
type Request struct {
	Name string `yaml:"name" json:"name"`
	// Source narrows the name to waveform, spectrum, registered or catalog.
	Source string `yaml:"source" json:"source,omitempty"`
	// Alias takes the place of the name in the feature's id.
	Alias   string         `yaml:"alias" json:"alias,omitempty"`
	Select  Selection      `yaml:"select" json:"select,omitzero"`
	Options map[string]any `yaml:"options" json:"options,omitempty"`
}

// A Selection picks the channels that have one of the values in each list that is not empty.
type Selection struct {
	ChannelID    Strings `yaml:"channel_id" json:"channel_id,omitempty"`
	Source       Strings `yaml:"source" json:"source,omitempty"`
	Machine      Strings `yaml:"machine" json:"machine,omitempty"`
	PointID      Strings `yaml:"point_id" json:"point_id,omitempty"`
	ProcModeID   Strings `yaml:"proc_mode_id" json:"proc_mode_id,omitempty"`
	ConfigID     Strings `yaml:"config_id" json:"config_id,omitempty"`
	Unit         Strings `yaml:"unit" json:"unit,omitempty"`
	SignalFamily Strings `yaml:"signal_family" json:"signal_family,omitempty"`
}

func (s *Selection) matches(c *Channel) bool {
	among := func(values []string, value string) bool { return len(values) == 0 || slices.Contains(values, value) }
	return among(s.ChannelID, c.ID) && among(s.Source, c.Source) && among(s.Machine, c.Machine) && among(s.PointID, c.PointID) &&
		among(s.ProcModeID, c.ProcModeID) && among(s.ConfigID, c.ConfigID) && among(s.Unit, c.Unit) && among(s.SignalFamily, c.SignalFamily)
}

// GroundTruthSettings say which labels go into the file.
type GroundTruthSettings struct {
	Enabled bool `yaml:"enabled" json:"enabled"`
	// Scope is all, or snapshot for just the labels of snapshots.
	Scope string `yaml:"scope" json:"scope,omitempty"`
	// OnMissing is for labels that are missing or ambiguous: error or ignore.
	OnMissing string `yaml:"on_missing" json:"on_missing,omitempty"`
	// MaxSidecarMiB bounds the files that are kept: 512.
	MaxSidecarMiB float64 `yaml:"max_sidecar_mib" json:"max_sidecar_mib,omitempty"`
}

// obsColumns are those that obs can have, in their order.
var obsColumns = []string{"snapshot_id", "source", "machine", "snap_t", "timestamp", "has_waveform", "has_spectrum"}

// ReadSettings reads and checks a YAML file. Its relative paths start at its folder.
func ReadSettings(path string) (s Settings, err error) {
	// Zero stands for a default in Go, but whoever types it means zero.
	const unset = math.MinInt32
	numbers := []*int{&s.Version, &s.Output.RawCompressionLevel, &s.BlockRows, &s.BlockSizeMiB}
	for _, n := range numbers {
		*n = unset
	}
	s.GroundTruth.MaxSidecarMiB = unset
	if err := config.Read(path, &s); err != nil {
		return Settings{}, withKind(ErrConfiguration, err)
	}
	if err := s.check(unset); err != nil {
		return Settings{}, errorf(ErrConfiguration, "%s: %w", path, err)
	}
	for _, n := range numbers {
		*n = max(*n, 0)
	}
	s.GroundTruth.MaxSidecarMiB = max(s.GroundTruth.MaxSidecarMiB, 0)
	anchor := func(name *string) {
		if folder, _ := filepath.Split(path); *name != "" && !filepath.IsAbs(*name) && !strings.HasPrefix(folder, "/dev/") {
			*name = folder + *name
		}
	}
	anchor(&s.Output.Path)
	for i := range s.Input.Source {
		anchor(&s.Input.Source[i])
	}
	return s, nil
}

// Check finds what is wrong with the settings in themselves.
func (s Settings) Check() error { return s.check(0) }

// check takes the number unset for one that was not given.
func (s Settings) check(unset int) (err error) {
	must := func(holds bool, format string, args ...any) {
		if err == nil && !holds {
			err = errorf(ErrConfiguration, format, args...)
		}
	}
	oneOf := func(key, value string, allowed ...string) {
		last := len(allowed) - 1
		must(value == "" || slices.Contains(allowed, value), "%s must be %s or %s, not %.60q", key, strings.Join(allowed[:last], ", "), allowed[last], value)
	}
	upTo := func(key string, value, most int) {
		must(value == unset || value >= 1 && value <= most, "%s must be from 1 to %d, not %d", key, most, value)
	}
	must(s.Version == unset || s.Version == 1, "version must be 1, not %d", s.Version)
	must(!slices.Contains(s.Input.Source, ""), "input.source has an empty path")
	must(s.imports(Waveforms) || s.imports(Spectra), "raw_import leaves out both waveforms and spectra")
	oneOf("raw_import.on_missing_signal", s.RawImport.OnMissingSignal, "nan", "error", "skip_snapshot")
	oneOf("raw_import.time_unit", s.RawImport.TimeUnit, "s", "ms", "us", "ns", "auto")
	oneOf("output.dtype", s.Output.Dtype, "float64", "float32")
	oneOf("output.raw_compression", s.Output.RawCompression, "none", "lzf", "gzip")
	upTo("output.raw_compression_level", s.Output.RawCompressionLevel, 9)
	for _, name := range s.Obs.Include {
		must(slices.Contains(obsColumns, name), "obs.include: there is no column %.60q%s", name, text.Nearest(name, obsColumns))
	}
	oneOf("feature_policy.on_conflict", s.FeaturePolicy.OnConflict, "error", "replace", "variant")
	oneOf("feature_policy.on_error", s.FeaturePolicy.OnError, "nan", "error")
	for i, r := range s.Features {
		must(r.Name != "", "features[%d] has no name", i)
		oneOf(fmt.Sprintf("features[%d].source", i), r.Source, "waveform", "spectrum", "registered", "catalog")
		_, unfit := json.Marshal(r.Options)
		must(unfit == nil, "features[%d].options cannot be stored as JSON: %v", i, unfit)
	}
	oneOf("ground_truth.scope", s.GroundTruth.Scope, "all", "snapshot")
	oneOf("ground_truth.on_missing", s.GroundTruth.OnMissing, "error", "ignore")
	most := s.GroundTruth.MaxSidecarMiB
	must(most == float64(unset) || most > 0 && most <= 1<<20, "ground_truth.max_sidecar_mib must be above 0 and at most %d, not %v", 1<<20, most)
	upTo("block_rows", s.BlockRows, 1<<30)
	upTo("block_size_mib", s.BlockSizeMiB, 1<<16)
	return err
}

// imports reports whether a family's captures are wanted.
func (s Settings) imports(family Family) bool {
	wanted := s.RawImport.Waveforms
	if family == Spectra {
		wanted = s.RawImport.Spectra
	}
	return wanted == nil || *wanted
}

// withDefaults spells out every default but that of BlockRows, which depends on the
// operation. Obs.Include is put in the order of obsColumns.
func (s Settings) withDefaults() Settings {
	s.Version = 1
	s.RawImport.Waveforms, s.RawImport.Spectra = new(s.imports(Waveforms)), new(s.imports(Spectra))
	s.RawImport.OnMissingSignal = cmp.Or(s.RawImport.OnMissingSignal, "nan")
	s.Output.Dtype = cmp.Or(s.Output.Dtype, "float64")
	s.Output.RawCompression = cmp.Or(s.Output.RawCompression, "none")
	if s.Output.RawCompression == "gzip" {
		s.Output.RawCompressionLevel = cmp.Or(s.Output.RawCompressionLevel, 4)
	}
	s.Obs.Include = slices.DeleteFunc(slices.Clone(obsColumns), func(name string) bool {
		return s.Obs.Include != nil && name != "snapshot_id" && !slices.Contains(s.Obs.Include, name)
	})
	s.FeaturePolicy = FeaturePolicy{cmp.Or(s.FeaturePolicy.OnConflict, "error"), cmp.Or(s.FeaturePolicy.OnError, "nan")}
	truth := &s.GroundTruth
	truth.Scope, truth.OnMissing, truth.MaxSidecarMiB = cmp.Or(truth.Scope, "all"), cmp.Or(truth.OnMissing, "error"), cmp.Or(truth.MaxSidecarMiB, 512)
	s.BlockSizeMiB = cmp.Or(s.BlockSizeMiB, 32)
	return s
}
