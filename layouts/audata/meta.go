package audata

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/sheaf/sheaf/internal/hdf5"
)

// The attribute that has an object's JSON, and keys in that.
const (
	metaName       = ".meta"
	originKey      = "time_origin"
	columnsKey     = "columns"
	metaColumnsKey = "meta-columns"
)

// Settings in the Meta of a set or a table that are not stored.
const (
	duplicatesKey = "duplicates"
	zoneKey       = "zone"
	lossyKey      = "lossy"
)

// An object is JSON whose unknown keys, and the digits of whose numbers, survive a rewrite.
type object = map[string]any

// parseObject takes an empty text for an empty object.
func parseObject(text string) (object, error) {
	o := object{}
	if strings.TrimSpace(text) == "" {
		return o, nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&o); err != nil {
		return nil, fmt.Errorf("it is not a JSON object: %w", err)
	} else if _, err := decoder.Token(); o == nil || !errors.Is(err, io.EOF) {
		return nil, errors.New("it is not one JSON object")
	}
	return o, nil
}

// child returns the object under a key, which it puts there if there is none.
func child(o object, key string) object {
	c, ok := o[key].(object)
	if !ok {
		c = object{}
		o[key] = c
	}
	return c
}

func textAt(o object, key string) string {
	text, _ := o[key].(string)
	return text
}

// attribute returns the value of one, or nil.
func attribute(f *hdf5.File, path, name string) (any, error) {
	all, err := f.Attributes(path)
	if list, ok := all[name].([]string); ok && len(list) == 1 {
		return list[0], err
	}
	return all[name], err
}

func readMeta(f *hdf5.File, path string) (object, error) {
	value, err := attribute(f, path, metaName)
	if err != nil {
		return nil, err
	}
	text, ok := value.(string)
	if !ok && value != nil {
		return nil, fmt.Errorf("the .meta of %s is not text", path)
	}
	o, err := parseObject(text)
	if err != nil {
		return nil, fmt.Errorf("the .meta of %s: %w", path, err)
	}
	return o, nil
}

func setJSON(f *hdf5.File, path, name string, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := cmp.Or(encoder.Encode(value), f.DeleteAttribute(path, name)); err != nil {
		return err
	}
	return f.SetAttribute(path, name, strings.TrimSpace(text.String()))
}

// rootMeta returns the root's keys that a set's Meta gives.
func rootMeta(settings map[string]string) (object, error) {
	root, err := parseObject(settings[metaName])
	if err != nil {
		return nil, fmt.Errorf("the .meta of the file: %w", err)
	}
	for _, key := range []string{originKey, "title", "author", "organization"} {
		if settings[key] != "" {
			root[key] = settings[key]
		}
	}
	return root, nil
}

// groupMetas returns, by path, the groups' keys that a set's Meta gives.
func groupMetas(settings map[string]string) (map[string]object, error) {
	groups := map[string]object{}
	for _, key := range keys(settings) {
		if name, ok := strings.CutSuffix(key, "/"+metaName); ok {
			path, err := pathOf(name)
			if err == nil {
				groups[path], err = parseObject(settings[key])
			}
			if err != nil {
				return nil, fmt.Errorf("the .meta of group %s: %w", name, err)
			}
		}
	}
	return groups, nil
}

// softwareVersion is Sheaf's, as far as the build knows it.
func softwareVersion() (version [3]int) {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/sheaf/sheaf" {
				_, _ = fmt.Sscanf(module.Version, "v%d.%d.%d", &version[0], &version[1], &version[2]) // or zeros
			}
		}
	}
	return version
}

// timeRange returns the columns that bound a meta-column, if it is a time range.
func timeRange(meta object, name string) (start, end string, ok bool) {
	all, _ := meta[metaColumnsKey].(object)
	entry, _ := all[name].(object)
	return textAt(entry, "start"), textAt(entry, "end"), textAt(entry, "type") == "time-range"
}

// checkRanges reports a time range that is not bounded by two time columns.
func checkRanges(meta object, fields []field) error {
	all, _ := meta[metaColumnsKey].(object)
	for _, name := range keys(all) {
		start, end, ok := timeRange(meta, name)
		if ok && find(fields, name) >= 0 {
			return fmt.Errorf("the time range %s has the name of a column", name)
		}
		for _, bound := range []string{start, end} {
			if i := find(fields, bound); ok && (i < 0 || fields[i].kind != kindTime) {
				return fmt.Errorf("the time range %s is bounded by %q, which is not a time column", name, bound)
			}
		}
	}
	return nil
}

// pathOf returns where a table or a group of that name is in a file.
func pathOf(name string) (string, error) {
	name = strings.TrimPrefix(name, "/")
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || strings.ContainsRune(part, 0) {
			return "", fmt.Errorf("%q is not a path in an HDF5 file", name)
		}
	}
	return "/" + name, nil
}

// groupsOf returns the groups that a path leads through, the outermost first, without the root.
func groupsOf(path string) (groups []string) {
	for i := 1; i < len(path); i++ {
		if path[i] == '/' {
			groups = append(groups, path[:i])
		}
	}
	return groups
}
