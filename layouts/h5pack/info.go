package h5pack

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
)

// A Description is what a file holds.
type Description struct {
	Path       string         `json:"path"`
	Attributes map[string]any `json:"attributes"`
	Datasets   []DatasetInfo  `json:"datasets"`
	// Sources are the partitions of a virtual file.
	Sources []SourceInfo `json:"sources,omitempty"`
}

// A DatasetInfo describes a member of /data.
type DatasetInfo struct {
	Name        string         `json:"name"`
	Type        string         `json:"type"`
	Shape       []int          `json:"shape"`
	Compression string         `json:"compression,omitempty"`
	Attributes  map[string]any `json:"attributes"`
}

// A SourceInfo describes a partition. Its status is ok, missing or changed.
type SourceInfo struct {
	Name    string `json:"name"`
	Status  string `json:"status"`
	Problem string `json:"problem,omitempty"`
}

// Describe reads no rows. Unlike [Open], it accepts a virtual file with bad partitions.
func Describe(path string) (*Description, error) {
	top, links, err := inspectWhole(path)
	if err != nil {
		return nil, err
	}
	d := &Description{Path: path, Attributes: top.attributes, Datasets: []DatasetInfo{}}
	members, sound := top.members, true
	for _, l := range links {
		source := SourceInfo{Name: l.name, Status: "ok"}
		if l.err != nil {
			source.Status, source.Problem, sound = "changed", l.err.Error(), false
		}
		if errors.Is(l.err, fs.ErrNotExist) {
			source.Status = "missing"
		}
		d.Sources = append(d.Sources, source)
	}
	if links != nil && sound {
		if members, err = top.stacked(links); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		m := members[name]
		dataset := DatasetInfo{Name: name, Type: m.Type.String(), Shape: append([]int{}, m.Shape...), Attributes: m.attributes}
		if m.LZF {
			dataset.Compression = "lzf"
		} else if m.Gzip > 0 {
			dataset.Compression = fmt.Sprint("gzip ", m.Gzip)
		}
		d.Datasets = append(d.Datasets, dataset)
	}
	return d, nil
}
