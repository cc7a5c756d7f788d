package vibframe

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/layouts/internal/parquet"
)

const (
	datasetFile   = "dataset.json"
	machineFile   = "machine.json"
	catalogFile   = "metric_catalog.json"
	machinePrefix = "machine="

	maxDocument = 64 << 20
)

// A Source is an open data set. It is safe for concurrent use.
type Source struct {
	// Path is as it was given, and Name is the data set's own.
	Path, Name string
	// Dataset is dataset.json.
	Dataset json.RawMessage
	// Machines are in the order of their ids.
	Machines []Machine

	tree tree
	opts Options
}

// A Machine has the documents of one. Catalog is nil if it has none.
type Machine struct {
	ID                string
	Document, Catalog json.RawMessage

	folder string
}

// Open reads the documents of a folder or a zip file. Deflated tables are inflated
// when they are first read, on the file system of the folder scratch, unless ctx has ended.
func Open(ctx context.Context, name, scratch string, opts Options) (*Source, error) {
	s := &Source{Path: name, tree: folder(name), opts: opts}
	info, err := storage.OS.Stat(name)
	if err != nil {
		err = errors.Unwrap(err)
	} else if info.Mode().IsRegular() {
		s.tree, err = openArchive(ctx, name, info.Size(), scratch)
	} else if !info.IsDir() {
		err = errors.New("it is neither a folder nor a zip file")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err = s.readDataset(); err == nil {
		err = s.readMachines()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close releases the source, and its scratch space.
func (s *Source) Close() error { return s.tree.Close() }

func (s *Source) readDataset() (err error) {
	var dataset struct {
		Version string `json:"schema_version"`
		Name    string
	}
	if s.Dataset, err = s.document(datasetFile, &dataset); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is not a VibFrame data set: it has no %s", s.Path, datasetFile)
	} else if err != nil {
		return err
	} else if dataset.Version != "" && !strings.HasPrefix(dataset.Version, "0.") {
		return contractErrorf("%s: %s has the schema_version %q, and this release reads 0.2", s.Path, datasetFile, dataset.Version)
	}
	whole, err := filepath.Abs(s.Path)
	s.Name = cmp.Or(dataset.Name, strings.TrimSuffix(strings.TrimSuffix(filepath.Base(whole), ".zip"), ".vibframe"))
	if !isText(s.Name) {
		return contractErrorf("%s: its name %q is not text", s.Path, s.Name)
	}
	return err
}

func (s *Source) readMachines() error {
	folders, err := s.tree.folders()
	if err != nil {
		return err
	}
	taken := map[string]string{}
	for _, name := range folders {
		id, ok := strings.CutPrefix(name, machinePrefix)
		if !ok || unfinished(name) {
			continue
		}
		var document struct{ Machine struct{ ID string } }
		m := Machine{folder: name}
		if m.Document, err = s.document(name+"/"+machineFile, &document); err != nil {
			return err
		} else if m.Catalog, err = s.document(name+"/"+catalogFile, new(struct{ Metrics []struct{} })); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		// A folder's name may have had to escape the id.
		m.ID = cmp.Or(document.Machine.ID, id)
		if m.ID == "" || !isText(m.ID) {
			return contractErrorf("%s: %s: %q cannot be a machine's id", s.Path, name, m.ID)
		} else if taken[m.ID] != "" {
			return contractErrorf("%s: %s and %s both hold the machine %s", s.Path, taken[m.ID], name, m.ID)
		}
		taken[m.ID], s.Machines = name, append(s.Machines, m)
	}
	slices.SortFunc(s.Machines, func(a, b Machine) int { return cmp.Compare(a.ID, b.ID) })
	return nil
}

// isText reports whether HDF5 can hold a string.
func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

func (s *Source) document(name string, into any) (json.RawMessage, error) {
	data, err := s.ReadFile(name, maxDocument)
	if err != nil {
		return nil, err
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if err := json.Unmarshal(data, into); err != nil {
		return nil, contractErrorf("%s: %s: %w", s.Path, name, err)
	} else if !utf8.Valid(data) {
		return nil, contractErrorf("%s: %s is not UTF-8", s.Path, name)
	}
	return data, nil
}

// ReadFile returns the bytes of a file of the tree, unless they are more than limit.
func (s *Source) ReadFile(name string, limit int64) (data []byte, err error) {
	defer s.wrapError(name, &err)
	if !safe(name) {
		return nil, errors.New("the path is unsafe")
	}
	r, size, err := s.tree.stream(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if size > limit {
		return nil, fmt.Errorf("its size of %d bytes is over the limit of %d", size, limit)
	}
	// Reading to the end is what checks a zip entry.
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if n, err := buffer.ReadFrom(io.LimitReader(r, size+1)); err != nil {
		return nil, err
	} else if n != size {
		return nil, errors.New("it changed while it was read")
	}
	return buffer.Bytes(), nil
}

// A Sidecar is a file of labels or metadata. Its path has slashes, and stays inside the tree.
type Sidecar struct {
	Path string
	Size int64
}

// Label reports whether it is in a folder of labels, and so is more than metadata.
func (f Sidecar) Label() bool { return amongLabels(path.Dir(f.Path)) }

// SnapshotTruth reports whether it is a table of labels for snapshots.
func (f Sidecar) SnapshotTruth() bool { return f.tableIn("evaluation/snapshot_truth/") }

// WaveformTruth reports whether it is a table of labels for waveforms.
func (f Sidecar) WaveformTruth() bool { return f.tableIn("evaluation/waveform_truth/") }

func (f Sidecar) tableIn(folder string) bool {
	return strings.HasPrefix(f.Path, folder) && path.Ext(f.Path) == ".parquet" && !strings.Contains(f.Path, "/.")
}

// Unjoined reports whether it is among the tables of labels, but is neither such a table nor a marker.
func (f Sidecar) Unjoined() bool {
	among := strings.HasPrefix(f.Path, "evaluation/snapshot_truth") || strings.HasPrefix(f.Path, "evaluation/waveform_truth")
	return among && !f.SnapshotTruth() && !f.WaveformTruth() && !parquet.IsHidden(path.Base(f.Path))
}

// Sidecars lists, by path, the files under the folders of labels, the JSON and YAML at
// the root, and the machines' JSON. Links, unsafe paths and unfinished files stay out.
func (s *Source) Sidecars() ([]Sidecar, error) {
	files, err := s.tree.files(func(folder string) bool { return amongLabels(folder) || isMachine(folder) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	files = slices.DeleteFunc(files, func(f Sidecar) bool {
		folder, ext := path.Dir(f.Path), strings.ToLower(path.Ext(f.Path))
		wanted := amongLabels(folder) || ext == ".json" || folder == "." && (ext == ".yaml" || ext == ".yml")
		return !wanted || !safe(f.Path) || slices.ContainsFunc(strings.Split(f.Path, "/"), unfinished)
	})
	slices.SortFunc(files, func(a, b Sidecar) int { return cmp.Compare(a.Path, b.Path) })
	return files, nil
}

func amongLabels(folder string) bool {
	first, _, _ := strings.Cut(folder, "/")
	return first == "evaluation" || first == "ground-truth" || first == "ground_truth"
}

func isMachine(folder string) bool {
	return strings.HasPrefix(folder, machinePrefix) && !strings.Contains(folder, "/")
}

func unfinished(name string) bool {
	ext := path.Ext(name)
	return ext == ".inprogress" || ext == ".partial" || ext == ".tmp"
}
