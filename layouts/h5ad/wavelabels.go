package h5ad

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/layouts/internal/anndata"
)

const (
	waveformTruthFormat = "snapshot-aligned-json-records/1"
	recordsColumn       = "records_json"
	boundStatus         = "bound"
	unresolvedStatus    = "unresolved"
	definitionColumn    = "mode_definition_id"
)

// A WaveformLabel is a row of a table of labels, or the lack of one.
type WaveformLabel struct {
	// ChannelID is empty for a label that fits no capture, or several.
	ChannelID string `json:"channel_id"`
	// Fields is the row as a JSON object, and Path is its file. A capture with no label has neither.
	Fields json.RawMessage `json:"fields"`
	Path   string          `json:"path"`
	// Status is bound or unresolved.
	Status string `json:"status"`
}

// WaveformTruth returns the labels of a snapshot's waveforms, if the file has any.
func (f *File) WaveformTruth(row int) (labels []WaveformLabel, _ error) {
	if err := f.checkRow(row); err != nil || !f.hdf.Has(waveformTruthPath) {
		return nil, err
	}
	texts, err := f.texts(waveformTruthPath+"/"+recordsColumn, row, 1)
	if err == nil {
		err = json.Unmarshal([]byte(texts[0]), &labels)
	}
	return labels, f.broken(err)
}

// waveformLabels gathers the records of obsm/waveform_ground_truth.
type waveformLabels struct {
	*snapshotRows
	store  *rawStore
	strict bool
	// definitions has the mode_definition_id of captures, by definitionKey, where labels ask for it.
	definitions map[string][]string
	captures    [][]int32 // each row's channels
	records     [][]record
	sources     map[string]bool
	// keys has the keys of unbound labels, to detect duplicates among them.
	keys map[string]bool
}

type record struct {
	channel int // or the number of channels
	text    []byte
}

func definitionKey(snapshot, point, mode, config string, rate float64) string {
	return fmt.Sprintf("%q%q%q%q%v", snapshot, point, mode, config, float32(rate))
}

func newWaveformLabels(rows *snapshotRows, store *rawStore, strict bool) (*waveformLabels, error) {
	n, channels := len(rows.ids), len(store.channels)
	l := &waveformLabels{rows, store, strict, map[string][]string{}, make([][]int32, n), make([][]record, n), map[string]bool{}, map[string]bool{}}
	var positions []int32
	for first, step := 0, max(1, validateCells/max(1, channels)); first < n; first += step {
		var err error
		if positions, err = anndata.ReadRows(store.positions, first, min(step, n-first), positions); err != nil {
			return nil, store.file.broken(err)
		}
		for cell, position := range positions {
			if row := first + cell/channels; position >= 0 {
				l.captures[row] = append(l.captures[row], int32(cell%channels))
			}
		}
	}
	return l, nil
}

// waveformKey is a label's point, mode, config and definition. All but the first may be nil.
type waveformKey [4]*string

func (t *labelTable) waveformKey(row int) (key waveformKey, err error) {
	for i, name := range []string{"point_id", "proc_mode_id", "config_id", definitionColumn} {
		if err == nil {
			key[i], err = t.key(row, name, i == 0)
		}
	}
	return key, err
}

// matches returns the channels of the snapshot's captures that a label fits.
func (l *waveformLabels) matches(row int, key waveformKey) (found []int) {
	fits := func(given *string, value string) bool { return given == nil || *given == value }
	for _, channel := range l.captures[row] {
		c := &l.store.channels[channel]
		if fits(key[0], c.PointID) && fits(key[1], c.ProcModeID) && fits(key[2], c.ConfigID) &&
			(key[3] == nil || slices.Contains(l.definitions[definitionKey(l.ids[row], c.PointID, c.ProcModeID, c.ConfigID, c.SampleRateHz)], *key[3])) {
			found = append(found, int(channel))
		}
	}
	return found
}

func (l *waveformLabels) add(t *labelTable) error {
	l.sources[t.source] = true
	for i, id := range t.snapshots {
		key, err := t.waveformKey(i)
		if err != nil {
			return err
		}
		var found []int
		row, present := l.row(id)
		if present {
			found = l.matches(row, key)
		}
		label, channel := WaveformLabel{Path: t.path, Status: unresolvedStatus}, len(l.store.channels)
		if len(found) == 1 {
			channel = found[0]
			label.ChannelID, label.Status = l.store.channels[channel].ID, boundStatus
			if l.has(row, channel) {
				return t.errorf(i, "the capture of %s in snapshot %s has a label already", label.ChannelID, id)
			}
		} else if err := l.unbound(t, i, key, present, found); err != nil {
			return err
		}
		if !present {
			continue
		}
		fields := map[string]any{}
		for j, c := range t.Columns {
			fields[c.Name] = encodable(t.Rows[i][j])
		}
		delete(fields, "")
		if label.Fields, err = json.Marshal(fields); err != nil {
			return t.errorf(i, "%v", err)
		}
		l.append(row, channel, label)
	}
	return nil
}

// unbound returns the error, if any, for a label that does not fit just one capture.
func (l *waveformLabels) unbound(t *labelTable, i int, key waveformKey, present bool, found []int) error {
	id := t.snapshots[i]
	text, _ := json.Marshal([]any{id, key})
	if l.keys[string(text)] {
		return t.errorf(i, "point %s of snapshot %s has a label with the same keys already", *key[0], id)
	}
	l.keys[string(text)] = true
	if !present || !l.strict {
		return nil
	} else if found == nil {
		return t.errorf(i, "the label of point %s fits no waveform of snapshot %s%s", *key[0], id, ignoreHint)
	}
	return t.errorf(i, "the label is ambiguous: in snapshot %s it fits both %s and %s%s", id, l.store.channels[found[0]].ID, l.store.channels[found[1]].ID, ignoreHint)
}

func (l *waveformLabels) has(row, channel int) bool {
	return slices.ContainsFunc(l.records[row], func(r record) bool { return r.channel == channel })
}

func (l *waveformLabels) append(row, channel int, label WaveformLabel) {
	text, _ := json.Marshal(label) // whose Fields are JSON already
	l.records[row] = append(l.records[row], record{channel, text})
}

// frame returns the records, each snapshot's in the order of the channels, and how many are unresolved.
func (l *waveformLabels) frame() (_ *Frame, unresolved int, _ error) {
	texts := make([]string, len(l.ids))
	for row, id := range l.ids {
		for _, channel := range l.captures[row] {
			if c := &l.store.channels[channel]; l.sources[c.Source] && !l.has(row, int(channel)) {
				if l.strict {
					return nil, 0, errorf(ErrContract, "the capture of %s in snapshot %s has no label%s", c.ID, id, ignoreHint)
				}
				l.append(row, int(channel), WaveformLabel{ChannelID: c.ID, Status: unresolvedStatus})
				unresolved++
			}
		}
		slices.SortStableFunc(l.records[row], func(a, b record) int { return cmp.Compare(a.channel, b.channel) })
		var all []string
		for _, r := range l.records[row] {
			all = append(all, string(r.text))
			if r.channel == len(l.store.channels) {
				unresolved++
			}
		}
		texts[row], l.records[row] = "["+strings.Join(all, ",")+"]", nil
	}
	return &Frame{Index: l.ids, Columns: []Column{{Name: recordsColumn, Values: texts}}}, unresolved, nil
}
