package h5ad

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/vibframe"
	"github.com/sheaf/sheaf/layouts/table"
)

// AddGroundTruth gives a file the labels of settings.Input.Source, which must be sources
// that it was imported from. It reads none of their samples, and changes nothing else in the
// file. Ground truth that is there already is an error, unless FeaturePolicy.OnConflict is
// replace. With no Output.Path the result takes the file's place.
func AddGroundTruth(ctx context.Context, path string, settings Settings, opts table.Options) error {
	if err := settings.Check(); err != nil {
		return err
	} else if len(settings.Input.Source) == 0 {
		return errorf(ErrConfiguration, "no source is given to take the ground truth from")
	}
	settings = settings.withDefaults()
	places := []string{snapshotTruthPath, waveformTruthPath, evaluationPath}
	return edit(ctx, path, settings.Output.Path, opts, func(tx *transaction) error {
		if settings.FeaturePolicy.OnConflict != "replace" && slices.ContainsFunc(places, tx.old.hdf.Has) {
			return errorf(ErrConfiguration, "%s has ground truth already, which is replaced only on request", path)
		}
		var sources []*vibframe.Source
		var names []string
		for _, from := range settings.Input.Source {
			source, err := vibframe.Open(ctx, from, filepath.Dir(tx.revision.Temporary))
			if err != nil {
				return withKind(ErrSourceAccess, err)
			}
			defer source.Close()
			name, err := tx.old.nameOf(source)
			if err != nil {
				return err
			} else if slices.Contains(names, name) {
				return errorf(ErrConfiguration, "the source %s is given twice", name)
			}
			sources, names = append(sources, source), append(names, name)
		}
		sidecars, err := newSidecars(ctx, sources, names, settings)
		if err != nil {
			return err
		}
		w, err := tx.begin(ctx, places...)
		if err != nil {
			return err
		}
		details, err := writeTruth(ctx, w, tx.old, sidecars, settings.GroundTruth, opts)
		settings.GroundTruth.Enabled = true
		tx.record(newEvent("add_ground_truth", Settings{Version: 1, Input: settings.Input, GroundTruth: settings.GroundTruth}, details))
		return err
	})
}

// nameOf returns what the file calls a source.
func (f *File) nameOf(source *vibframe.Source) (string, error) {
	var all []string
	for _, known := range f.Sources {
		if all = append(all, known.Name); known.Name == source.Name {
			return known.Name, nil
		}
	}
	return "", errorf(ErrConfiguration, "%s holds the data set %q, and %s was imported from %s", source.Path, source.Name, f.path, strings.Join(all, ", "))
}
