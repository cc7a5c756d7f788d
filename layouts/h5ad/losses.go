package h5ad

import (
	"slices"
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5ad/internal/vibframe"
	"github.com/sheaf/sheaf/layouts/table"
)

// checkSnapshotsStayApart refuses to cut the times of two snapshots of a machine to the same microsecond.
func checkSnapshotsStayApart(files []*signalFile) error {
	for _, own := range byMachine(files) {
		var times []int64
		for _, f := range own {
			times = append(times, f.Snapshots...)
		}
		slices.Sort(times)
		times = slices.Compact(times)
		for i := 1; i < len(times); i++ {
			if a, b := time.Unix(0, times[i-1]).UTC(), time.Unix(0, times[i]).UTC(); a.UnixMicro() == b.UnixMicro() {
				return errorf(ErrContract, "%s: the snapshots of %s at %s and %s would become one, because times are stored in microseconds: round snap_t in the source if they are one",
					own[0].source.Path, own[0].source.Machines[own[0].machine].ID, a.Format(time.RFC3339Nano), b.Format(time.RFC3339Nano))
			}
		}
	}
	return nil
}

// remarkOnRounding says how many times lose digits.
func remarkOnRounding(files []*signalFile, opts table.Options) {
	var times int64
	for _, f := range files {
		times += f.CutTimes
	}
	if times > 0 {
		opts.Remarkf("cut the times of %s to microseconds", text.Counted(times, "capture"))
	}
}

// remarkOnOthers names each file of a source that an import does not read.
func remarkOnOthers(s *vibframe.Source, files []*signalFile, truth GroundTruthSettings, opts table.Options) error {
	if opts.Remark == nil {
		return nil
	}
	var parts []*vibframe.Part
	for _, f := range files {
		if f.source == s {
			parts = append(parts, f.Part)
		}
	}
	var sidecars []vibframe.Sidecar
	if truth.Enabled {
		var err error
		if sidecars, err = chooseSidecars(s, truth); err != nil {
			return err
		}
	}
	for _, name := range s.Others(parts, sidecars) {
		hint := ""
		if strings.HasPrefix(name, ".sheaf-") { // the output may be under way there
			continue
		} else if !truth.Enabled && (vibframe.Sidecar{Path: name}).Label() {
			hint = " (--ground-truth takes in the labels)"
		}
		opts.Remarkf("passed over %s%s", text.Line(strings.TrimSuffix(s.Path, "/")+"/"+name), hint)
	}
	return nil
}
