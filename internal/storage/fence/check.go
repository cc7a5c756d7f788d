package fence

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/internal/bp/adios"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
)

// Preflight finds, without changing anything, the common reasons why a job with
// these settings cannot have the output. Any rank may ask before it has joined.
func Preflight(fsys storage.FS, output string, settings wire.Settings) error {
	if settings.Append && adios.Wrote(fsys, output) {
		return fmt.Errorf("cannot append: %w", adios.ErrReadOnly)
	}
	if err := checkName(fsys, output); errors.Is(err, unix.EISDIR) && adios.IsDirectory(fsys, output) {
		return fmt.Errorf("%w: it is a BP4 or BP5 output of ADIOS2, which Sheaf does not replace: remove it, or choose another name", err)
	} else if err != nil {
		return err
	}
	generations, err := paths.Generations(fsys, output)
	if err != nil {
		return err
	}
	subfiles, err := paths.Subfiles(fsys, output)
	if err != nil {
		return err
	}
	var found string
	if _, err := fsys.Lstat(output); err == nil {
		found = "it already exists"
	} else if HasSegment(fsys, generations) {
		found = "it already exists, unfinished"
	} else if len(subfiles) > 0 {
		found = "subfiles of that name already exist in " + paths.SubfileDir(output)
	}
	if found != "" && !settings.Replace && !settings.Append {
		return exists(found + `: remove it, append to it, or have the program replace it (Replace, SHEAF_REPLACE, Mode::replace or the mode "w")`)
	}
	if settings.Export == "" {
		return nil
	}
	if settings.Export == output {
		return errors.New("it cannot be its own export")
	}
	if paths.Within(settings.Export, paths.SubfileDir(output)) || paths.Within(settings.Export, paths.Journal(output)) {
		return fmt.Errorf("export to %s: that is part of the output", settings.Export)
	}
	// Whether an export is this output's own is for the coordinator to find out.
	err = CheckExport(fsys, settings.Export, settings.ReplaceExport || settings.Append && found != "")
	if errors.Is(err, fs.ErrExist) && settings.Append {
		return ForeignExport(settings.Export, "the output is new")
	}
	return err
}

// ResolveExport is [paths.Resolve] for an export. The file that a symbolic link leads to
// decides the format, so the link's own name must not stand for another.
func ResolveExport(fsys storage.FS, name string) (string, error) {
	target, err := paths.Resolve(fsys, name)
	if err != nil {
		return "", fmt.Errorf("export to %w", err)
	}
	if promised := publish.FormatOf(name); promised != "" && promised != cmp.Or(publish.FormatOf(target), publish.HDF5) {
		return "", fmt.Errorf("export to %s: it is a link to %s, whose name stands for another format", name, target)
	}
	return target, nil
}

// CheckExport is Preflight for the file to which an output is to be exported.
func CheckExport(fsys storage.FS, target string, replace bool) error {
	err := cmp.Or(checkName(fsys, target), publish.CheckFormat(target, publish.HDF5, publish.NetCDF, publish.VTKHDF))
	if _, absent := fsys.Lstat(target); err == nil && absent == nil && !replace {
		err = exists("it already exists: remove it, or ask for it to be replaced (--force, or the Replace option)")
	}
	if err != nil {
		return fmt.Errorf("export to %s: %w", target, err)
	}
	return nil
}

// ForeignExport is the error for an append whose export would replace some other file.
func ForeignExport(target, why string) error {
	return exists(fmt.Sprintf("%s already exists, and is not an earlier export of this output (%s): move it away, or give the export another name", target, why))
}

func exists(text string) error { return &wire.Error{Errno: uint32(unix.EEXIST), Text: text} }

// checkName reports why path cannot be the name of a new regular file.
func checkName(fsys storage.FS, path string) error {
	dir := filepath.Dir(path)
	if info, err := fsys.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s: %w", dir, unix.ENOTDIR)
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("cannot write in the folder %s: %w", dir, err)
	}
	switch info, err := fsys.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return unix.EISDIR
	case !info.Mode().IsRegular():
		return errors.New("it exists and is not a regular file")
	}
	return nil
}
