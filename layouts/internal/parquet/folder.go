package parquet

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
)

// partName matches the names that Spark, Dask, pyarrow, DuckDB and polars give to the parts of a table.
var partName = regexp.MustCompile(`^(part[-._]?\d|data_\d+\.|[0-9a-f]{32}-\d|0000\d{4}\.parquet$)`)

// Is reports whether a path is one table in Parquet: a file by its name or its first bytes, or
// a folder of parts. A folder whose files have names of their own, such as ecg.parquet, is none.
func Is(path string) bool {
	if info, err := storage.OS.Stat(path); err != nil || !info.IsDir() {
		return publish.FormatOf(path) == publish.Parquet || err == nil && info.Mode().IsRegular() && hasMagic(path)
	}
	entries, _ := storage.OS.ReadDir(path) // whoever reads the folder reports a failure
	marked := publish.FormatOf(filepath.Clean(path)) == publish.Parquet || slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return e.Name() == "_SUCCESS" || e.Name() == "_metadata" || e.Name() == "_common_metadata" || Unreadable[e.Name()] != ""
	})
	found := false
	for _, e := range entries {
		if IsHidden(e.Name()) {
			continue
		}
		named := partName.MatchString(e.Name()) || e.IsDir() && strings.Contains(e.Name(), "=")
		if (named || marked) && Is(filepath.Join(path, e.Name())) {
			found = true
		} else if format := publish.StreamFormat(e.Name()); !marked && (e.IsDir() || format == publish.Parquet || format == publish.CSV || format == publish.TSV) {
			return false
		}
	}
	return found
}

func hasMagic(path string) bool {
	f, err := storage.OS.OpenToRead(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var start [5]byte // the fifth is the first of a page's header or of the footer, and is no letter
	_, err = f.ReadAt(start[:], 0)
	return err == nil && string(start[:4]) == "PAR1" && start[4] < ' ' && start[4] != '\t' && start[4] != '\n' && start[4] != '\r'
}

// IsHidden reports whether an entry of a table's folder is a marker or a checksum, and no part.
func IsHidden(name string) bool {
	return name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=")
}

// Unreadable has the entries which show that a folder's files are not simply its table.
var Unreadable = map[string]string{
	"_delta_log": "a Delta Lake table, whose files may hold rows that were deleted: export it as plain Parquet",
	".hoodie":    "a Hudi table, whose files may hold rows that were deleted: export it as plain Parquet",
	"_temporary": "being written, or was left unfinished: write it again, or remove that folder",
}

// Parts lists the files of a table's folder, and of its KEY=VALUE folders, in the order of
// [CompareNames]. Names that begin with . or _ are markers and checksums, and are passed over.
func Parts(folder string) (paths []string, _ error) {
	entries, err := storage.OS.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return CompareNames(a.Name(), b.Name()) })
	for _, e := range entries {
		path := filepath.Join(folder, e.Name())
		if why := Unreadable[e.Name()]; why != "" {
			return nil, fmt.Errorf("%s has %s, so it is %s", folder, e.Name(), why)
		} else if IsHidden(e.Name()) {
			continue
		}
		info, err := storage.OS.Stat(path)
		inner := []string{path}
		switch {
		case err != nil:
		case info.IsDir() && strings.Contains(e.Name(), "="):
			inner, err = Parts(path)
		case info.IsDir() || !Is(path):
			err = fmt.Errorf("%s is among the parts of a table, and is neither Parquet nor a KEY=VALUE folder: move it away", path)
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, inner...)
	}
	return paths, nil
}

var runs = regexp.MustCompile(`\d+|\D+`)

// CompareNames orders names with their numbers by value, so that part.2 precedes part.10.
func CompareNames(a, b string) int {
	return cmp.Or(slices.CompareFunc(runs.FindAllString(a, -1), runs.FindAllString(b, -1), func(x, y string) int {
		if strings.Trim(x+y, "0123456789") != "" {
			return cmp.Compare(x, y)
		}
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	}), cmp.Compare(a, b))
}

// PartitionKeys returns the names and values in the KEY=VALUE folders between root and a part. A null is empty.
func PartitionKeys(root, part string) (keys [][2]string) {
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
		return text
	}
	between, _ := filepath.Rel(root, filepath.Dir(part))
	for folder := range strings.SplitSeq(between, string(filepath.Separator)) {
		if key, value, ok := strings.Cut(folder, "="); ok && value == "__HIVE_DEFAULT_PARTITION__" {
			keys = append(keys, [2]string{unescape(key), ""})
		} else if ok {
			keys = append(keys, [2]string{unescape(key), unescape(value)})
		}
	}
	return keys
}
