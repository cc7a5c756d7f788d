package h5ad

import (
	"context"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/table"
)

// Info is a summary of a file.
type Info struct {
	Snapshots int `json:"snapshots"`
	// FirstTime and LastTime are those of the snapshots, in RFC 3339, or empty if there are none.
	FirstTime string `json:"first_time,omitempty"`
	LastTime  string `json:"last_time,omitempty"`
	// TimeProblem says why those cannot be right, if they are plainly in another unit than microseconds.
	TimeProblem string `json:"time_problem,omitempty"`
	// Machines has the ids of each source's.
	Machines map[string][]string `json:"machines"`
	// Captures has an entry for each family that was imported.
	Captures map[Family]*FamilyInfo `json:"captures"`
	// Features are in the order of X, whose type is Dtype.
	Features []FeatureInfo `json:"features"`
	Dtype    string        `json:"dtype,omitempty"`
	// Labels are the columns of the snapshots' ground truth.
	Labels          []string `json:"labels"`
	WaveformLabels  bool     `json:"waveform_labels"`
	EvaluationFiles int      `json:"evaluation_files"`
	History         []Event  `json:"history"`
}

// FamilyInfo is a summary of the waveforms, or of the spectra.
type FamilyInfo struct {
	Captures int64 `json:"captures"`
	Samples  int64 `json:"samples"`
	// Compression is none, lzf or gzip.
	Compression string        `json:"compression"`
	Channels    []ChannelInfo `json:"channels"`
}

// ChannelInfo is a channel, with the number of its captures and their least and greatest lengths.
type ChannelInfo struct {
	Channel
	Captures int64 `json:"captures"`
	Shortest int64 `json:"shortest"`
	Longest  int64 `json:"longest"`
}

// FeatureInfo is a column of X.
type FeatureInfo struct {
	ID        string `json:"id"`
	Name      string `json:"feature_name"`
	ChannelID string `json:"channel_id"`
	Unit      string `json:"unit"`
}

// Info summarises the file. It reads neither the samples nor X.
func (f *File) Info(ctx context.Context) (*Info, error) {
	info := &Info{
		Snapshots: f.Rows, Machines: map[string][]string{}, Captures: map[Family]*FamilyInfo{}, Features: []FeatureInfo{}, Labels: []string{},
		WaveformLabels: f.hdf.Has(waveformTruthPath), History: append([]Event{}, f.History...),
	}
	if err := f.summariseTimes(ctx, info); err != nil {
		return nil, err
	}
	for family, s := range f.raw {
		var err error
		if info.Captures[family], err = s.summarise(ctx); err != nil {
			return nil, err
		}
		for _, c := range s.channels {
			info.Machines[c.Source] = append(info.Machines[c.Source], c.Machine)
		}
	}
	for source, ids := range info.Machines {
		info.Machines[source] = slices.Compact(slices.Sorted(slices.Values(ids)))
	}
	features, err := f.Var()
	if err != nil {
		return nil, err
	}
	e := &featureEdit{old: features}
	for i, id := range features.Index {
		info.Features = append(info.Features, FeatureInfo{id, e.oldField("feature_name", i), e.oldField("channel_id", i), e.oldField("unit", i)})
	}
	if f.x != nil {
		info.Dtype = fmt.Sprint("float", 8*f.x.Type.Size)
	}
	if f.hdf.Has(snapshotTruthPath) {
		_, labels, err := anndata.FrameKeys(f.hdf, snapshotTruthPath)
		if err != nil {
			return nil, f.broken(err)
		}
		info.Labels = append(info.Labels, labels...)
	}
	files, err := f.EvaluationFiles()
	info.EvaluationFiles = len(files)
	return info, err
}

func (f *File) summariseTimes(ctx context.Context, info *Info) error {
	var ends []int64
	err := f.eachSnapshotTime(ctx, func(first int, times []int64) error {
		if err := f.checkTimeBlock("/obs", first, 1, times); err != nil && info.TimeProblem == "" {
			info.TimeProblem = err.Error()
		}
		times = append(slices.DeleteFunc(times, func(t int64) bool { return t == table.Missing }), ends...)
		if len(times) > 0 {
			ends = []int64{slices.Min(times), slices.Max(times)}
		}
		return nil
	})
	if ends != nil {
		info.FirstTime, info.LastTime = string(appendTimestamp(nil, ends[0])), string(appendTimestamp(nil, ends[1]))
	}
	return err
}

func (s *rawStore) summarise(ctx context.Context) (*FamilyInfo, error) {
	info := &FamilyInfo{Compression: "none", Channels: make([]ChannelInfo, len(s.channels))}
	if s.Data.LZF {
		info.Compression = "lzf"
	} else if s.Data.Gzip > 0 {
		info.Compression = "gzip"
	}
	for i, c := range s.channels {
		info.Channels[i].Channel = c
	}
	var lengths []int64
	return info, s.eachBlock(ctx, func(first, count int) (err error) {
		lengths, err = anndata.ReadRows(s.lengths, first, count, lengths)
		for cell, n := range lengths {
			if n <= 0 {
				continue
			}
			c := &info.Channels[cell%len(s.channels)]
			if c.Captures == 0 || n < c.Shortest {
				c.Shortest = n
			}
			c.Captures, c.Longest = c.Captures+1, max(c.Longest, n)
			info.Captures, info.Samples = info.Captures+1, info.Samples+n
		}
		return err
	})
}
