package h5ad

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/h5ad/internal/vibframe"
	"github.com/sheaf/sheaf/layouts/table"
)

const (
	// sidecarsTable carries the files of ground truth from the sources to the layout, as they are.
	sidecarsTable = "sidecars"
	// definitionsPath marks a row that is no file: the mode definitions that a source's labels ask for.
	definitionsPath = ""
)

var sidecarColumns = []table.Column{{Name: "source", Kind: table.Text}, {Name: "path", Kind: table.Text}, {Name: "bytes", Kind: table.List, Type: bpindex.Uint8}}

type sidecar struct {
	vibframe.Sidecar
	source *vibframe.Source
}

// sidecars returns the table, with one file in a part.
func (in sources) sidecars(ctx context.Context, settings Settings) (*table.Table, error) {
	var files []sidecar
	var total float64
	for _, source := range in {
		found, err := chooseSidecars(source, settings.GroundTruth)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			files, total = append(files, sidecar{file, source}), total+float64(file.Size)/(1<<20)
		}
	}
	if most := settings.GroundTruth.MaxSidecarMiB; total > most {
		return nil, errorf(ErrConfiguration, "the files of ground truth have %.4g MiB, and ground_truth.max_sidecar_mib is %v", total, most)
	}
	// Labels that are wrong in themselves should fail before any samples are written.
	for _, file := range slices.Clone(files) {
		defined, err := file.check(ctx, settings.RawImport)
		if err != nil {
			return nil, err
		}
		if row := (sidecar{vibframe.Sidecar{Path: definitionsPath}, file.source}); defined && settings.imports(Waveforms) && !slices.Contains(files, row) {
			files = append(files, row)
		}
	}
	slices.SortFunc(files, func(a, b sidecar) int {
		return cmp.Or(cmp.Compare(a.source.Name, b.source.Name), cmp.Compare(a.Path, b.Path))
	})
	return &table.Table{
		Name:    sidecarsTable,
		Columns: slices.Clone(sidecarColumns),
		Parts:   slices.Repeat([]int{1}, len(files)),
		Read: func(_ context.Context, part int, into []table.Values) error {
			data, err := files[part].read()
			for i, cell := range [][]byte{[]byte(files[part].source.Name), []byte(files[part].Path), data} {
				into[i].Data = append(into[i].Data, cell...)
				into[i].EndRow()
			}
			return err
		},
	}, nil
}

// chooseSidecars returns a source's files that are in scope.
func chooseSidecars(source *vibframe.Source, settings GroundTruthSettings) ([]vibframe.Sidecar, error) {
	files, err := source.Sidecars()
	if err != nil {
		return nil, fromSource(err)
	}
	where := "files under evaluation, ground-truth or ground_truth"
	if settings.Scope == "snapshot" {
		files, where = slices.DeleteFunc(files, func(f vibframe.Sidecar) bool { return !f.SnapshotTruth() }), "tables under evaluation/snapshot_truth"
	}
	if settings.OnMissing == "error" && !slices.ContainsFunc(files, vibframe.Sidecar.Label) {
		return nil, errorf(ErrContract, "%s has no ground truth: there are no %s (ground_truth.on_missing: ignore allows that)", source.Path, where)
	}
	return files, nil
}

// check reads a table of labels, and reports whether they name mode definitions.
func (s *sidecar) check(ctx context.Context, raw RawImportSettings) (defined bool, _ error) {
	if !s.SnapshotTruth() && !s.WaveformTruth() {
		return false, nil
	}
	data, err := s.read()
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return false, err
	}
	labels, err := readLabels(s.source.Name, s.Path, data, raw, table.Options{})
	return err == nil && s.WaveformTruth() && labels.column(definitionColumn) >= 0, err
}

func (s *sidecar) read() ([]byte, error) {
	if s.Path != definitionsPath {
		data, err := s.source.ReadFile(s.Path, s.Size)
		return data, fromSource(err)
	}
	definitions := map[string][]string{}
	for i, machine := range s.source.Machines {
		err := s.source.ReadDefinitions(i, func(c *vibframe.Capture, definition string) {
			snapshot := strings.Join([]string{s.source.Name, machine.ID, strconv.FormatInt(c.Snapshot, 10)}, "/")
			key := definitionKey(snapshot, c.Channel.Point, c.Channel.Mode, c.Channel.Config, c.Channel.SampleRate)
			definitions[key] = append(definitions[key], definition)
		})
		if err != nil {
			return nil, fromSource(err)
		}
	}
	return json.Marshal(definitions)
}
