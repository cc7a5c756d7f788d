// Package layouts picks, by name, one of the HDF5 layouts for the tables in a BP file.
// Package table is the pipeline that they share, and each has a package of its own.
package layouts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/audata"
	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/h5pack"
	"github.com/sheaf/sheaf/layouts/matrix"
	"github.com/sheaf/sheaf/layouts/table"
)

var byName = map[string]table.Layout{
	"audata": audata.Write,
	"h5ad":   h5ad.Write,
	"h5pack": h5pack.Write,
	"matrix": matrix.Write,
}

// Names returns those of the layouts.
func Names() []string { return slices.Sorted(maps.Keys(byName)) }

// Check reports a name that is not a layout's.
func Check(name string) error {
	if byName[name] == nil {
		return fmt.Errorf("there is no layout %q: there are %s", name, strings.Join(Names(), ", "))
	}
	return nil
}

// Export writes the tables in a BP file to target, in the layout of that name.
func Export(ctx context.Context, source, target, name string, opts table.Options) error {
	if err := Check(name); err != nil {
		return err
	} else if paths.PartOf(storage.OS, source, target) {
		return fmt.Errorf("%s is part of the source", target)
	}
	formats := []publish.Format{publish.HDF5}
	if name == "h5ad" {
		formats = []publish.Format{publish.AnnData, publish.HDF5}
	}
	if err := publish.CheckFormat(target, formats...); err != nil {
		return err
	}
	set, err := table.Open(ctx, source)
	if err != nil {
		return err
	}
	if set.Layout != "" && set.Layout != name {
		opts.Remarkf("its tables were written for the layout %s", set.Layout)
	}
	return cmp.Or(byName[name](ctx, set, target, opts), set.Close())
}
