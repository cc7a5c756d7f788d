package h5pack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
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
