package h5ad

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/layouts/h5ad/internal/vibframe"
	"github.com/sheaf/sheaf/layouts/table"
)

// AddGroundTruth gives a file the labels of settings.Input.Source, which must be sources
// that it was imported from. It reads none of their samples, and changes nothing else in the
// file. Ground truth that is there already is an error, unless FeaturePolicy.OnConflict is
// replace. With no Output.Path the result takes the file's place. RawImport.TimeUnit and Lossy are
// by default those of the import.
func AddGroundTruth(ctx context.Context, path string, settings Settings, opts table.Options) error {
	if err := settings.Check(); err != nil {
		return err
	} else if len(settings.Input.Source) == 0 {
		return errorf(ErrConfiguration, "no source is given to take the ground truth from")
	} else if err := checkPaths(settings.Input.Source, settings.Output.Path); err != nil {
		return err
	}
	settings = settings.withDefaults()
	places := []string{snapshotTruthPath, waveformTruthPath, evaluationPath}
	return edit(ctx, path, settings.Output.Path, opts, func(tx *transaction) error {
		replacing := slices.ContainsFunc(places, tx.old.hdf.Has)
		if replacing && settings.FeaturePolicy.OnConflict != "replace" {
			return errorf(ErrConfiguration, "%s has ground truth already, which is replaced only on request", path)
		}
		var imported Settings
		_ = json.Unmarshal(tx.old.Config, &imported) // a file need not have them
		raw := RawImportSettings{TimeUnit: cmp.Or(settings.RawImport.TimeUnit, imported.RawImport.TimeUnit), Lossy: settings.RawImport.Lossy || imported.RawImport.Lossy}
		settings.RawImport = raw
		var in sources
		defer func() { _ = in.close() }() // they have only been read
		for _, from := range settings.Input.Source {
			source, err := vibframe.Open(ctx, from, filepath.Dir(tx.revision.Temporary), raw.options())
			if err != nil {
				return fromSource(err)
			}
			in = append(in, source)
			if source.Name, err = tx.old.nameOf(source); err != nil {
				return err
			} else if slices.ContainsFunc(in, func(other *vibframe.Source) bool { return other != source && other.Name == source.Name }) {
				return errorf(ErrConfiguration, "the source %s is given twice", source.Name)
			}
		}
		if replacing && len(in) < len(tx.old.Sources) {
			return errorf(ErrConfiguration, "to replace the ground truth of %s needs all of its %d sources, or the labels of the others would be lost", path, len(tx.old.Sources))
		}
		settings.RawImport.Waveforms = new(tx.old.raw[Waveforms] != nil)
		sidecars, err := in.sidecars(ctx, settings)
		if err != nil {
			return err
		}
		w, err := tx.begin(ctx, places...)
		if err != nil {
			return err
		}
		details, err := writeTruth(ctx, w, tx.old, sidecars, settings, opts)
		settings.GroundTruth.Enabled = true
		tx.record(newEvent("add_ground_truth", Settings{Version: 1, Input: settings.Input, RawImport: raw, GroundTruth: settings.GroundTruth}, details))
		return err
	})
}

// nameOf returns what the file calls a source. One of several with the same name is known by where it was.
func (f *File) nameOf(source *vibframe.Source) (string, error) {
	hashed, err := hashedName(source)
	if err != nil {
		return "", fromSource(err)
	}
	var all []string
	for _, known := range f.Sources {
		all = append(all, known.Name)
		if known.Name == source.Name || known.Name == hashed {
			return known.Name, nil
		}
	}
	return "", errorf(ErrConfiguration, "%s holds the data set %q, and %s was imported from %s", source.Path, source.Name, f.path, strings.Join(all, ", "))
}
