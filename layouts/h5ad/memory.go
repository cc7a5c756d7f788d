package h5ad

import (
	"context"
	"os"
	"path/filepath"

	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/worker"
)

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
