package h5ad

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/h5ad/internal/vibframe"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// Import merges the sources of settings.Input into the file of settings.Output, which then
// has the captures and no features. If its name ends in .bp it is a BP file, for [Write].
// Under a launcher every rank must call it.
func Import(ctx context.Context, settings Settings, opts table.Options) error {
	return importTo(ctx, settings, Write, opts)
}

func importTo(ctx context.Context, settings Settings, layout table.Layout, opts table.Options) error {
	target := settings.Output.Path
	if err := settings.Check(); err != nil {
		return err
	} else if len(settings.Input.Source) == 0 {
		return errorf(ErrConfiguration, "there is no source: input.source is not set")
	} else if target == "" {
		return errorf(ErrConfiguration, "there is no output: output.path is not set")
	} else if err := checkPaths(settings.Input.Source, target); err != nil {
		return err
	} else if err := table.CheckName(target, publish.AnnData, publish.HDF5); err != nil {
		return withKind(ErrConfiguration, err)
	} else if err := hdf5.Available(); err != nil && !table.IsBP(target) {
		return withKind(ErrSerialization, err)
	}
	source := func(ctx context.Context, crew *table.Crew) (*table.Set, error) {
		in, err := openSources(ctx, settings.Input.Source, filepath.Dir(target), settings.RawImport.options())
		if err != nil {
			return nil, err
		}
		set, err := in.tables(ctx, crew, settings.withDefaults())
		if err != nil {
			return nil, cmp.Or(fromSource(err), in.close())
		}
		return set, nil
	}
	return withKind(ErrSerialization, table.Convert(ctx, source, layout, target, opts))
}

func checkPaths(sources []string, target string) error {
	output, _ := os.Stat(target) // it need not exist
	infos := make([]os.FileInfo, len(sources))
	for i, path := range sources {
		info, err := os.Stat(path)
		if err != nil {
			return errorf(ErrSourceAccess, "%s: %w", path, errors.Unwrap(err))
		} else if os.SameFile(info, output) {
			return errorf(ErrConfiguration, "%s is both a source and the output", path)
		} else if output != nil && info.IsDir() && paths.PartOf(storage.OS, path, target) && !isResult(target) {
			return errorf(ErrConfiguration, "%s is a file of the source %s: give the output another name", target, path)
		} else if slices.ContainsFunc(infos[:i], func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			return errorf(ErrConfiguration, "the source %s is given twice", path)
		}
		infos[i] = info
	}
	return nil
}

// isResult reports whether a file is one that an earlier import has left.
func isResult(path string) bool {
	if f, err := Open(path); err == nil {
		_ = f.Close() // it was only read
		return true
	}
	f, err := reader.Open(path)
	return err == nil && f.Close() == nil
}

// fromSource gives an error of the adapter its kind.
func fromSource(err error) error {
	if errors.Is(err, vibframe.ErrContract) {
		return withKind(ErrContract, err)
	}
	return withKind(ErrSourceAccess, err)
}

// sources are open, and in the order of their names, which differ.
type sources []*vibframe.Source

// openSources may use space in the folder scratch.
func openSources(ctx context.Context, sourcePaths []string, scratch string, opts vibframe.Options) (in sources, err error) {
	uses := map[string]int{}
	for _, path := range sourcePaths {
		s, err := vibframe.Open(ctx, path, scratch, opts)
		if err != nil {
			return nil, cmp.Or(fromSource(err), in.close())
		}
		in = append(in, s)
		uses[s.Name]++
	}
	for _, s := range in {
		if uses[s.Name] == 1 {
			continue
		} else if s.Name, err = hashedName(s); err != nil {
			return nil, cmp.Or(fromSource(err), in.close())
		}
	}
	slices.SortFunc(in, func(a, b *vibframe.Source) int { return cmp.Compare(a.Name, b.Name) })
	return in, nil
}

// hashedName tells a source from others of the same name.
func hashedName(s *vibframe.Source) (string, error) {
	whole, err := filepath.Abs(s.Path)
	return fmt.Sprintf("%s-%.4x", s.Name, sha256.Sum256([]byte(whole))), err
}

func (in sources) close() (err error) {
	for _, s := range in {
		err = errors.Join(err, s.Close())
	}
	return err
}

func (in sources) documents() (all []SourceDocuments) {
	for _, s := range in {
		d := SourceDocuments{s.Name, s.Dataset, map[string]MachineDocuments{}}
		for _, m := range s.Machines {
			d.Machines[m.ID] = MachineDocuments{Catalog: m.Catalog, Machine: m.Document}
		}
		all = append(all, d)
	}
	return all
}

// tables is the first pass.
func (in sources) tables(ctx context.Context, crew *table.Crew, settings Settings) (*table.Set, error) {
	files, err := in.survey(ctx, crew, settings)
	if err != nil {
		return nil, err
	}
	// The content does not depend on where it is put.
	settings.Output.Path = ""
	set := &table.Set{Layout: "h5ad", Meta: map[string]string{timesCheckedKey: "true"}, Close: in.close}
	err = errors.Join(putJSON(set.Meta, settingsKey, settings), putJSON(set.Meta, sourcesKey, in.documents()))
	for _, family := range families {
		if settings.imports(family) {
			own := slices.DeleteFunc(slices.Clone(files), func(f *signalFile) bool { return f.family != family })
			err = errors.Join(err, putJSON(set.Meta, channelsKey(family), numberChannels(own, len(in) > 1)))
			set.Tables = append(append(set.Tables, captureTable(family, own)), listTables(family, own)...)
		}
	}
	if err == nil && settings.GroundTruth.Enabled {
		var sidecars *table.Table
		sidecars, err = in.sidecars(ctx, settings)
		set.Tables = append(set.Tables, sidecars)
	}
	for _, s := range in {
		if err == nil {
			err = remarkOnOthers(s, files, settings.GroundTruth, crew.Options)
		}
	}
	if err == nil {
		remarkOnRounding(files, crew.Options)
	}
	return set, err
}

func putJSON(meta map[string]string, key string, value any) error {
	text, err := json.Marshal(value)
	meta[key] = string(text)
	return err
}

// ImportToMemory is [Import] with no output path, and works alone. The result lives in
// Linux's shared memory until it is closed, and nothing is left there. A system that has
// none lends its temporary folder.
func ImportToMemory(ctx context.Context, settings Settings, opts table.Options) (*File, error) {
	folder, err := os.MkdirTemp("/dev/shm", "sheaf-")
	if err != nil {
		if folder, err = os.MkdirTemp("", "sheaf-"); err != nil {
			return nil, withKind(ErrSerialization, err)
		}
	}
	defer os.RemoveAll(folder) // an open file needs no name
	settings.Output.Path = filepath.Join(folder, "import.h5ad")
	opts.NoSync, opts.Job = true, &worker.Job{Size: 1}
	if err := Import(ctx, settings, opts); err != nil {
		return nil, err
	}
	return openAs(settings.Output.Path, "the import in memory")
}

// Convert is [Import] and [Add] in one transaction, without the copy that Add makes. A
// feature that is unsupported fails before any sample is read. Under a launcher every rank
// must call it; rank 0 computes the features, and the others get a nil change.
func Convert(ctx context.Context, settings Settings, opts table.Options) (change *FeatureChange, err error) {
	target := settings.Output.Path
	if err := checkRequests(settings, false); err != nil {
		return nil, err
	} else if table.IsBP(target) {
		return nil, errorf(ErrConfiguration, "%s: a BP file cannot hold features: import to it, export it and then add them", target)
	}
	err = importTo(ctx, settings, func(ctx context.Context, set *table.Set, target string, opts table.Options) error {
		im, err := newImporter(set, opts)
		if err != nil {
			return withKind(ErrContract, err)
		} else if _, err := planFeatures(&File{Provenance: im.Provenance, path: target}, settings); err != nil {
			return err
		}
		return writeThen(ctx, set, target, opts, func(temporary string) (err error) {
			if change, err = addInPlace(ctx, temporary, target, settings, opts); err != nil {
				return err
			}
			return validateAs(ctx, temporary, target)
		})
	}, opts)
	if err != nil {
		return nil, err
	}
	return change, nil
}

// addInPlace gives a fresh import, which has no name yet, its features.
func addInPlace(ctx context.Context, temporary, name string, settings Settings, opts table.Options) (_ *FeatureChange, err error) {
	hdf, err := hdf5.Edit(temporary)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, hdf.Close()) }()
	f := &File{path: name, hdf: hdf, raw: map[Family]*rawStore{}}
	if err := f.load(); err != nil {
		return nil, f.broken(err)
	}
	e, err := planFeatures(f, settings)
	if err != nil {
		return nil, err
	}
	tx := &transaction{old: f, out: anndata.NewWriter(hdf)}
	tx.out.Remove("/X")
	tx.out.Remove("/var")
	tx.record(e.event("add"))
	return &e.change, e.write(ctx, tx.out, opts)
}
