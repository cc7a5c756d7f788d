package launcher

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
)

// Every process of a launch inherits EnvExport, and only one output may have that export.
// These variables say which.
const (
	// EnvExportClaim, from sheaf run, names a symbolic link that the launch's first
	// output makes to itself.
	EnvExportClaim = "SHEAF_EXPORT_CLAIM"
	// EnvExportTaken serves under other launchers. A process sets it, for its children to
	// inherit, to a hash of the export's name and a hash of its output's.
	EnvExportTaken = "SHEAF_EXPORT_TAKEN"
)

var firstOutput struct {
	sync.Mutex
	path string
}

// ExportOf returns the export that the environment asks for, if it belongs to this
// output, whose path is resolved. It belongs to the first that the launch opens.
func (env Env) ExportOf(output string) (string, error) {
	firstOutput.Lock()
	defer firstOutput.Unlock()
	if firstOutput.path == "" {
		firstOutput.path = output
	}
	export := env[EnvExport]
	if export == "" || firstOutput.path != output {
		return "", nil
	}
	own, err := env.claim(export, output)
	if err != nil {
		return "", fmt.Errorf("cannot claim the export %s: %w", export, err)
	}
	if !own {
		return "", nil
	}
	return export, nil
}

// claim reports whether the export is this output's, by a link if it can make one.
func (env Env) claim(export, output string) (bool, error) {
	if prefix := env[EnvExportClaim]; prefix != "" {
		// A program may give a child another export, which then has a claim of its own.
		link := prefix + digest(export)
		if err := os.Symlink(output, link); err == nil || errors.Is(err, fs.ErrExist) {
			owner, err := os.Readlink(link)
			return owner == output, err
		}
		// The rank is in a container or on another host, and does not see the folder.
	}
	if owner, taken := strings.CutPrefix(env[EnvExportTaken], digest(export)); taken {
		return owner == digest(output), nil
	}
	return true, os.Setenv(EnvExportTaken, digest(export)+digest(output))
}

func digest(path string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(path))) }
