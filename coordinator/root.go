package coordinator

import (
	"fmt"

	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/parts"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// confine refuses a job that would have the coordinator write outside root, also
// by way of a link.
func confine(fsys storage.FS, root, output string, settings wire.Settings) error {
	if root == "" {
		return nil
	}
	outputs, all := []string{output}, []string{settings.Export}
	if settings.Keep > 1 {
		outputs = append(outputs, paths.Outgoing(output))
	}
	// A rotation goes no further than the first free name.
	for age, taken := 1, true; taken && age < settings.Keep; age++ {
		outputs = append(outputs, paths.Kept(output, age))
		taken = parts.Occupied(fsys, paths.Kept(output, age))
	}
	for _, output := range outputs {
		all = append(all, output, paths.SubfileDir(output), paths.AliasDir(output), paths.Journal(output))
	}
	for _, path := range all {
		if path == "" {
			continue
		}
		// A path outside is not resolved, so that the error does not reveal whether it exists.
		inside := paths.Within(path, root) && path != root
		if inside {
			resolved, err := paths.Resolve(fsys, path)
			if err != nil {
				return err
			}
			inside = paths.Within(resolved, root) && resolved != root
		}
		if !inside {
			return fmt.Errorf("%s is outside %s, the only folder in which this coordinator writes", path, root)
		}
	}
	return nil
}
