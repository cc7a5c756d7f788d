package h5ad

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5ad/internal/vibframe"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/table"
)

const (
	snapshotTruthPath = "/obsm/ground_truth"
	waveformTruthPath = "/obsm/waveform_ground_truth"
	ignoreHint        = " (with ground_truth.on_missing: ignore, that is marked unresolved)"
)

// GroundTruth returns the labels of the snapshots, or nil if the file has none.
func (f *File) GroundTruth() (*Frame, error) {
	if !f.hdf.Has(snapshotTruthPath) {
		return nil, nil
	}
	return f.frame(snapshotTruthPath)
}

// snapshotRows finds the snapshots that labels are for.
type snapshotRows struct {
	ids     []string
	rows    map[string]int
	origins []SourceDocuments
	// absent has the ids that were looked up and that the file lacks.
	absent map[string]bool
}

func newSnapshotRows(f *File) (*snapshotRows, error) {
	ids, err := anndata.ReadTexts(f.hdf, "/obs/snapshot_id")
	s := &snapshotRows{ids, make(map[string]int, len(ids)), f.Sources, map[string]bool{}}
	for row, id := range ids {
		s.rows[id] = row
	}
	return s, f.broken(err)
}

func (s *snapshotRows) row(id string) (row int, present bool) {
	if row, present = s.rows[id]; !present {
		s.absent[id] = true
	}
	return row, present
}

func (s *snapshotRows) sourceOf(id string) (source string) {
	for _, origin := range s.origins {
		if strings.HasPrefix(id, origin.Name+"/") && len(origin.Name) > len(source) {
			source = origin.Name
		}
	}
	return source
}

// A truthWriter takes the rows of a table of sidecars to their places in a file.
type truthWriter struct {
	GroundTruthSettings
	raw       RawImportSettings
	opts      table.Options
	archive   *archiver // nil unless the scope is all
	snapshots *snapshotLabels
	waveforms *waveformLabels // nil until there are any
	file      *File
}

// writeTruth joins the labels among the sidecars to the snapshots of f, of which it reads
// the ids and the positions, and writes them with w. It returns the details for the history.
func writeTruth(ctx context.Context, w *anndata.Writer, f *File, sidecars *table.Table, settings Settings, opts table.Options) (map[string]any, error) {
	rows, err := newSnapshotRows(f)
	if err != nil {
		return nil, err
	}
	t := &truthWriter{settings.GroundTruth, settings.RawImport, opts, nil, &snapshotLabels{rows, nil, map[string]bool{}, map[string]bool{}}, nil, f}
	if t.Scope == "all" {
		t.archive = newArchiver(w)
	}
	for part, count := range sidecars.Parts {
		columns := make([]table.Values, len(sidecars.Columns))
		err := cmp.Or(context.Cause(ctx), w.Err, sidecars.Read(ctx, part, columns))
		for i := 0; i < count && err == nil; i++ {
			err = t.add(string(columns[0].Row(i)), string(columns[1].Row(i)), columns[2].Row(i))
		}
		if err != nil {
			return nil, err
		}
	}
	return t.finish(w)
}

// writeTruth needs obs and the companions to have been written.
func (im *importer) writeTruth(ctx context.Context) (map[string]any, error) {
	sidecars := im.set.Table(sidecarsTable)
	if sidecars == nil || !slices.EqualFunc(sidecars.Columns, sidecarColumns, func(a, b table.Column) bool { return a.Kind == b.Kind }) {
		return nil, errorf(ErrContract, "the tables lack the files of ground truth")
	}
	f := &File{Provenance: im.Provenance, hdf: im.out.File, raw: map[Family]*rawStore{}}
	if channels, imported := im.Channels[Waveforms]; imported {
		positions, err := f.hdf.OpenArray(Waveforms.path() + "_positions")
		if err != nil {
			return nil, err
		}
		f.raw[Waveforms] = &rawStore{file: f, channels: channels, positions: positions}
	}
	return writeTruth(ctx, im.out, f, sidecars, im.settings, im.opts)
}

func (t *truthWriter) add(source, path string, data []byte) (err error) {
	file, store := vibframe.Sidecar{Path: path}, t.file.raw[Waveforms]
	if t.archive != nil && path != definitionsPath {
		t.archive.add(source, path, data)
	}
	if file.Unjoined() || file.WaveformTruth() && store == nil {
		t.opts.Remarkf("%s: %s is kept as an evaluation file, but gives no labels", text.Line(source), text.Line(path))
	}
	if file.SnapshotTruth() {
		labels, err := readLabels(source, path, data, t.raw, t.opts)
		if err != nil {
			return err
		}
		return t.snapshots.add(labels)
	} else if store == nil || !file.WaveformTruth() && path != definitionsPath {
		return nil
	}
	if t.waveforms == nil {
		if t.waveforms, err = newWaveformLabels(t.snapshots.snapshotRows, store, t.OnMissing == "error"); err != nil {
			return err
		}
	}
	if path == definitionsPath {
		return withKind(ErrContract, json.Unmarshal(data, &t.waveforms.definitions))
	}
	labels, err := readLabels(source, path, data, t.raw, t.opts)
	if err != nil {
		return err
	}
	return t.waveforms.add(labels)
}

func (t *truthWriter) finish(w *anndata.Writer) (map[string]any, error) {
	details := map[string]any{}
	if len(t.snapshots.sources) > 0 {
		frame, unresolved, err := t.snapshots.frame(func(source string) bool { return t.OnMissing == "error" && t.snapshots.sources[source] })
		if err != nil {
			return nil, err
		}
		w.WriteFrame(snapshotTruthPath, frame)
		details["unresolved_snapshots"] = unresolved
		if unresolved > 0 {
			t.opts.Remarkf("there is no label for %s, marked unresolved", text.Counted(unresolved, "snapshot"))
		}
	}
	if t.waveforms != nil {
		frame, unresolved, err := t.waveforms.frame()
		if err != nil {
			return nil, err
		}
		w.WriteFrame(waveformTruthPath, frame)
		details["waveform_format"], details["unresolved_waveforms"] = waveformTruthFormat, unresolved
		if unresolved > 0 {
			t.opts.Remarkf("%s marked unresolved", text.Counted(unresolved, "waveform record"))
		}
	}
	if absent := len(t.snapshots.absent); absent > 0 {
		details["absent_snapshots"] = absent
		t.opts.Remarkf("there are labels for %s that the file does not have", text.Counted(absent, "snapshot"))
	}
	if t.archive != nil {
		t.archive.finish()
		details["evaluation_files"] = len(t.archive.manifest)
	}
	return details, w.Err
}
