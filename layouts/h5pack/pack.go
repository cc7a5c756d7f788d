package h5pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/table"
)

// PackOptions adjust [Pack]. The zero value works.
type PackOptions struct {
	table.Options
	Storage
	// CSV settles what the CSV file leaves open. It overrides the configuration's data.csv.
	CSV table.CSV
	// SkipFilepaths leaves out FIELD__filepath.
	SkipFilepaths bool
	// Lossy allows audio to be stored with fewer bits than it has.
	Lossy bool
	// DryRun checks everything, and writes nothing.
	DryRun bool
	// Confirm, if set, can stop the work with an error after the checks, before anything is written.
	Confirm func(Plan) error
}

// A Plan is what [Pack] writes.
type Plan struct {
	Rows   int      `json:"rows"`
	Fields []string `json:"fields"`
	Files  []string `json:"files"`
}

// Pack writes one data set of a configuration file, as [Write] does. It first checks
// every cell, and the header of every sound. If target ends in .bp it writes a BP file
// instead, which has all that Write needs.
//
// Under a launcher every rank must call it, as for [table.Convert].
func Pack(ctx context.Context, config, dataset, target string, opts PackOptions) (plan Plan, err error) {
	toBP := table.IsBP(target)
	if err = cmp.Or(opts.Check(), table.CheckName(target, publish.HDF5)); err == nil && !toBP && !opts.DryRun {
		err = hdf5.Available()
	}
	if err != nil {
		return plan, err
	}
	d, err := readConfig(config, dataset)
	if err != nil {
		return plan, err
	}
	source := func(ctx context.Context, crew *table.Crew) (*table.Set, error) {
		set, err := readDataset(ctx, crew, d, target, &opts)
		if err != nil {
			return nil, err
		}
		plan, err = planFor(set.Tables[0].Rows(), target, &opts)
		plan.Fields = d.Data.Fields.Keys()
		if err == nil && opts.Confirm != nil && !opts.DryRun {
			err = opts.Confirm(plan)
		}
		if err != nil {
			return nil, cmp.Or(err, set.Close())
		}
		return set, nil
	}
	if opts.DryRun {
		set, err := source(ctx, &table.Crew{Options: opts.Options})
		if err != nil {
			return plan, err
		}
		return plan, set.Close()
	}
	name := target
	if !toBP {
		name = wholeName(target)
	}
	err = table.Convert(ctx, source, func(ctx context.Context, set *table.Set, _ string, opts table.Options) error {
		return Write(ctx, set, target, opts)
	}, name, opts.Options)
	return plan, err
}

// files returns the names of all that packing so many rows writes.
func (opts *PackOptions) files(target string, rows int) ([]string, error) {
	o, err := opts.outputs(target, rows)
	if err != nil || table.IsBP(target) {
		return []string{target}, err
	}
	return o.all, nil
}

func planFor(rows int, target string, opts *PackOptions) (Plan, error) {
	files, err := opts.files(target, rows)
	plan := Plan{Rows: rows, Files: files}
	for _, name := range plan.Files {
		err = cmp.Or(err, publish.Check(storage.OS, name, opts.Replace))
	}
	if _, missing := storage.OS.Stat(filepath.Dir(target)); err == nil && missing != nil {
		err = fmt.Errorf("the folder of %s: %w", target, errors.Unwrap(missing))
	}
	return plan, err
}
