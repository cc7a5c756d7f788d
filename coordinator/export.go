package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/sheaf/sheaf/internal/bp"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/storage/stamp"
)

// Each leader exports in a stage of its own, a hidden folder beside the target. A
// new leader removes the older ones. That clears away half-written files, and
// leaves a deposed leader nothing to publish.
func (j *job) stagePrefix() string { return ".sheaf-" + j.state.ID.String() + "." }

// checkExport refuses an export that would replace an output, and an append whose export
// would replace any file but an earlier one of its own. It is called before the output is touched.
func (j *job) checkExport() error {
	settings := j.state.Settings
	if _, err := j.store.fsys.Lstat(settings.Export); err != nil {
		return nil
	}
	if settings.ReplaceExport || !settings.Append {
		return spareOutput(j.store.fsys, settings.Export)
	}
	index, err := bp.Open(j.store.fsys, j.path)
	if err != nil {
		return fmt.Errorf("cannot append: %w", err)
	}
	output := index.Identity().Output
	if err := index.Close(); err != nil {
		return err
	}
	earlier, stamped := stamp.Read(j.store.fsys, settings.Export)
	if !stamped {
		return j.adoptExport()
	}
	if !earlier.IsFrom(j.store.fsys, j.path, output) {
		return fence.ForeignExport(settings.Export, "it was made from another")
	}
	return nil
}

// spareOutput refuses a target that is a BP output, though its name does not say so.
func spareOutput(fsys storage.FS, target string) error {
	index, err := bp.Open(fsys, target)
	if err != nil {
		return nil
	}
	_ = index.Close() // it was only read
	return fmt.Errorf("%s is a BP output: give the export another name%.0w", target, fs.ErrExist)
}

// adoptExport has the exporter judge a file that has no stamp, by way of a symbolic link in
// the stage. If it is an export of this output, a stamped one of all the steps so far takes
// its place. That cannot wait until the close, by when a rewind may have dropped its steps.
func (j *job) adoptExport() error {
	target := j.state.Settings.Export
	before, err := j.store.fsys.Stat(target)
	if err != nil {
		return err
	}
	staged, err := j.stage()
	if err != nil {
		return err
	}
	err = j.store.fsys.Symlink(target, staged)
	if err == nil {
		err = j.runExporter(staged)
	}
	if err == nil && j.store.fsys.Changed(target, before) {
		err = fmt.Errorf("%s has changed meanwhile", target)
	}
	if err == nil {
		err = publish.Move(staged, target, publish.Options{FS: j.store.fsys, Replace: true})
	}
	err = errors.Join(err, j.store.fsys.RemoveAll(filepath.Dir(staged)))
	if err != nil {
		return fmt.Errorf("cannot replace the export: %v; move it away, or give the export another name%.0w", err, fs.ErrExist)
	}
	return nil
}

// export writes the export and gives it its name. Unless the job may replace any file
// there, it replaces only an export of this output, which an earlier leader may have made.
func (j *job) export() error {
	settings := j.state.Settings
	staged, err := j.stage()
	if err == nil {
		err = j.runExporter(staged)
	}
	if err == nil {
		err = spareOutput(j.store.fsys, settings.Export) // a rotation may have moved an output to the export's name
	}
	if err != nil {
		return err
	}
	earlier, stamped := stamp.Read(j.store.fsys, settings.Export)
	own := stamped && earlier.IsFrom(j.store.fsys, j.path, j.state.Identity.Output)
	err = publish.Move(staged, settings.Export, publish.Options{FS: j.store.fsys, Replace: own || settings.ReplaceExport})
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s has appeared or changed since the job began, and is left alone: run sheaf export to make the export%.0w", settings.Export, fs.ErrExist)
	}
	if err == nil {
		earlier.DropLinks(j.store.fsys, settings.Export)
	}
	return err
}

// stage makes this leader's stage, and returns the export's name in it.
func (j *job) stage() (string, error) {
	target := j.state.Settings.Export
	if j.leader.config.Exporter == nil {
		return "", errors.New("the voter that leads now has no exporter")
	}
	if err := confine(j.store.fsys, j.leader.config.Root, j.path, j.state.Settings); err != nil {
		return "", err
	}
	dir, name := filepath.Split(target)
	stage := filepath.Join(dir, fmt.Sprint(j.stagePrefix(), j.leader.term))
	if err := j.store.fsys.EnsureDir(stage); err != nil {
		return "", err
	}
	// If this voter still leads, any successor is elected after the stage was made, and will find it.
	if err := j.leader.confirm(); err != nil {
		_ = j.store.fsys.Remove(stage) // the successor may have looked already
		return "", err
	}
	return filepath.Join(stage, name), j.clearStages(j.leader.term)
}

func (j *job) runExporter(staged string) error {
	err := j.leader.config.Exporter(j.exporting, j.path, staged, false)
	if err == nil {
		return nil
	}
	packed := wire.Pack(err)
	packed.Text = strings.ReplaceAll(packed.Text, staged, j.state.Settings.Export)
	packed.Text = strings.TrimSuffix(packed.Text, ": --force replaces it") // a job has no such flag
	if j.exporting.Err() != nil {
		packed.Text = context.Cause(j.exporting).Error()
	}
	return packed
}

// clearStages removes the stages of the terms before one.
func (j *job) clearStages(before uint64) error {
	dir := filepath.Dir(j.state.Settings.Export)
	entries, err := j.store.fsys.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		var term uint64
		if _, scanErr := fmt.Sscanf(entry.Name(), j.stagePrefix()+"%d", &term); scanErr == nil && term < before {
			err = errors.Join(err, j.store.fsys.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
