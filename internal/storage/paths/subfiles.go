package paths

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sheaf/sheaf/internal/storage"
)

// SubfileDir returns the directory that holds an output's subfiles.
func SubfileDir(output string) string { return output + ".dir" }

// Data returns the file that holds the process groups of the given file number.
func Data(output string, subfiles bool, file uint32) string {
	if !subfiles {
		return output
	}
	return filepath.Join(SubfileDir(output), filepath.Base(output)+"."+decimal(file))
}

// Temporary returns the name that a subfile has while one output is moved over another,
// and both are in the directory. salt is that of the job that finished its output.
func Temporary(output string, salt, file uint32) string {
	return filepath.Join(SubfileDir(output), fmt.Sprintf("~%08x.%d", salt, file))
}

var temporaryBase = regexp.MustCompile(`^~[0-9a-f]{8}$`)

// A Subfile is an entry of a subfile directory whose name ends in a number.
type Subfile struct {
	Path   string
	Number uint32
	// Standard means that it has the name that Data gives. The subfiles of an
	// output that was renamed by hand have not.
	Standard bool
	// Temporary means that it has a name that Temporary gives.
	Temporary bool
}

// Numbered lists all that may be subfiles of an output. Their labels tell which are.
func Numbered(fsys storage.FS, output string) (found []Subfile, err error) {
	dir := SubfileDir(output)
	entries, err := fsys.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		base, number, ok := splitNumber(entry.Name())
		if !ok || entry.Type() == fs.ModeSymlink && IsAlias(fsys, WithoutBP(output), number) {
			continue
		}
		standard := base == filepath.Base(output)
		temporary := !standard && temporaryBase.MatchString(base)
		found = append(found, Subfile{filepath.Join(dir, entry.Name()), number, standard, temporary})
	}
	return found, nil
}

// Subfiles lists the subfiles that have the output's name, in use or not.
func Subfiles(fsys storage.FS, output string) (found []string, err error) {
	numbered, err := Numbered(fsys, output)
	for _, subfile := range numbered {
		if subfile.Standard {
			found = append(found, subfile.Path)
		}
	}
	return found, err
}

// Numbers lists the number of every entry of a directory that has one, alias or not.
func Numbers(fsys storage.FS, dir string) (numbers []uint32, err error) {
	entries, err := fsys.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if _, number, ok := splitNumber(entry.Name()); ok {
			numbers = append(numbers, number)
		}
	}
	return numbers, nil
}

func splitNumber(name string) (base string, number uint32, ok bool) {
	extension := filepath.Ext(name)
	n, ok := parse(strings.TrimPrefix(extension, "."), 32)
	return strings.TrimSuffix(name, extension), uint32(n), ok
}

const bpSuffix = ".bp"

// NeedsAliases reports whether ADIOS2 may look for an output's subfiles under other names
// than ADIOS 1 does. It adds ".bp" to a path unless the first ".bp" in that ends it.
func NeedsAliases(output string) bool {
	_, rest, found := strings.Cut(output, bpSuffix)
	return !found || rest != ""
}

// WithoutBP returns the name of the output whose aliases would lie among this one's subfiles.
func WithoutBP(output string) string { return strings.TrimSuffix(output, bpSuffix) }

// AliasDir returns the directory in which ADIOS2 then looks.
func AliasDir(output string) string { return SubfileDir(output + bpSuffix) }

// Alias returns the symbolic link by which ADIOS2 finds a subfile, and its target.
func Alias(output string, file uint32) (link, target string) {
	return Data(output+bpSuffix, true, file), filepath.Join("..", Data(filepath.Base(output), true, file))
}

// IsAlias reports whether that link exists. Its name may instead be that of a
// subfile of another output, whose name is this one's with ".bp".
func IsAlias(fsys storage.FS, output string, file uint32) bool {
	link, target := Alias(output, file)
	found, err := fsys.Readlink(link)
	return err == nil && found == target
}

// OwnerOf returns the output in whose subfile directory a file lies, if it does.
func OwnerOf(path string) (output string, found bool) {
	_, _, numbered := splitNumber(filepath.Base(path))
	output, found = strings.CutSuffix(filepath.Dir(path), SubfileDir(""))
	return output, found && numbered
}
