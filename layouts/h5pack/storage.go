package h5pack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/text"
)

// The keys of a set's Meta.
const (
	metaStorage   = "storage" // a Storage, as JSON
	metaAttribute = "attrs/"  // and the name of an attribute of the root
)

// Storage says which files a data set becomes. The zero value is one file, not
// compressed, and its checksum.
type Storage struct {
	// Partitions is the number of files. Each has as many rows, and the last the remainder too.
	Partitions int `json:"partitions,omitempty"`
	// RowsPerPartition instead gives each that many rows, and the last what is left.
	RowsPerPartition int `json:"rows_per_partition,omitempty"`
	// Virtual adds a file that joins the partitions, if there are several.
	Virtual      bool `json:"virtual,omitempty"`
	SkipChecksum bool `json:"skip_checksum,omitempty"`
	// Compression is none, gzip or lzf. It applies to fields of a fixed shape.
	Compression string `json:"compression,omitempty"`
	// Level is gzip's, from 0 to 9. Nil means 4.
	Level *int `json:"level,omitempty"`
}

// Check reports settings that no data set could have.
func (s Storage) Check() error {
	switch {
	case s.Partitions < 0 || s.RowsPerPartition < 0:
		return errors.New("the number of partitions, or of their rows, is negative")
	case s.Partitions > 0 && s.RowsPerPartition > 0:
		return errors.New("give the number of partitions or that of their rows, not both")
	case s.Compression != "" && s.Compression != "none" && s.Compression != "gzip" && s.Compression != "lzf":
		return fmt.Errorf("there is no compression %q: there are none, gzip and lzf", s.Compression)
	case s.Level != nil && (*s.Level < 0 || *s.Level > 9):
		return errors.New("the level of compression must be from 0 to 9")
	}
	return nil
}

func (s Storage) compressed() bool { return s.Compression == "gzip" || s.Compression == "lzf" }

func storageOf(meta map[string]string) (s Storage, _ error) {
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(meta[metaStorage], "{}")))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		return s, fmt.Errorf("the setting %q of the tables: %w", metaStorage, err)
	}
	return s, s.Check()
}

// outputs are the files of one data set.
type outputs struct {
	partitions []string
	bounds     []int // the first row of each partition, and then the number of rows
	// whole is the name of a lone partition or of the virtual file, whether or not there is one.
	whole, sums string
	// all are the partitions, the virtual file and the checksums, as far as they are written.
	all []string
}

// wholeName adds .h5 to a name that lacks it.
func wholeName(target string) string { return strings.TrimSuffix(target, ".h5") + ".h5" }

func (s Storage) outputs(target string, rows int) (*outputs, error) {
	if _, name := filepath.Split(target); name == "" || name == "." || name == ".." {
		return nil, fmt.Errorf("%q is not the name of a file", target)
	}
	count := max(1, s.Partitions)
	each := rows / count
	if s.RowsPerPartition > 0 {
		count, each = max(rows-1, 0)/s.RowsPerPartition+1, s.RowsPerPartition
	}
	if count > max(rows, 1) {
		return nil, fmt.Errorf("there cannot be more partitions (%d) than rows (%d)", count, rows)
	}
	o := &outputs{whole: wholeName(target), sums: strings.TrimSuffix(target, filepath.Ext(target)) + ".sha256"}
	for i := range count {
		o.bounds = append(o.bounds, i*each)
		o.partitions = append(o.partitions, fmt.Sprintf("%s.pt%0*d.h5", strings.TrimSuffix(target, ".h5"), len(strconv.Itoa(count)), i))
	}
	o.bounds = append(o.bounds, rows)
	if count == 1 {
		o.partitions[0] = o.whole
	}
	o.all = append(o.all, o.partitions...)
	if s.Virtual && count > 1 {
		o.all = append(o.all, o.whole)
	}
	if !s.SkipChecksum {
		o.all = append(o.all, o.sums)
	}
	return o, nil
}

// Packing again into fewer partitions replaces only some of the old ones. The rest
// look like more of the same data set, and joining them would repeat rows.

var partitionName = regexp.MustCompile(`(?s)^(.+)\.pt[0-9]+\.h5$`)

// wholeOf returns the base name of the data set that a partition is of, or "" for another file.
func wholeOf(path string) string {
	if m := partitionName.FindStringSubmatch(filepath.Base(path)); m != nil {
		return m[1] + ".h5"
	}
	return ""
}

// remarkOnLeftovers tells of the files of an earlier pack that this one has not replaced.
func (w *packWriter) remarkOnLeftovers() {
	for _, name := range []string{w.whole, w.sums} {
		if storage.OS.Exists(name) && !slices.Contains(w.all, name) {
			w.opts.Remarkf("%s is from before, and does not describe the new files", name)
		}
	}
	entries, _ := storage.OS.ReadDir(folderOf(w.whole)) // a folder may allow only writing
	var old []string
	for _, entry := range entries {
		path := namedFrom(w.whole, entry.Name())
		if _, own := slices.BinarySearch(w.partitions, path); !own && wholeOf(path) == filepath.Base(w.whole) {
			old = append(old, path)
		}
	}
	if len(old) > 0 {
		w.opts.Remarkf("an earlier pack has left %s of the same name, from %s on: remove them, or they will pass for more rows",
			text.Counted(len(old), "partition"), old[0])
	}
}

// checkOnePack fails if the checksums beside a data set list only some of its partitions among files.
func checkOnePack(files []string) error {
	sets := map[string][]string{}
	var wholes []string
	for _, path := range files {
		if wholeOf(path) == "" {
			continue
		}
		whole := namedFrom(path, wholeOf(path))
		sets[whole] = append(sets[whole], path)
		if len(sets[whole]) == 1 {
			wholes = append(wholes, whole)
		}
	}
	for _, whole := range wholes {
		list, listed := listedSums(whole)
		unlisted := slices.DeleteFunc(slices.Clone(sets[whole]), func(path string) bool { return listed[path] != "" })
		if len(unlisted) > 0 && len(unlisted) < len(sets[whole]) {
			return fmt.Errorf("%s is not in %s, as other partitions are, so it is from another pack: remove it, or name the files to join", unlisted[0], list)
		}
	}
	return nil
}
