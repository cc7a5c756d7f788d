package h5ad

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5ad/internal/vibframe"
	"github.com/sheaf/sheaf/layouts/table"
)

// machineRows are the snapshots of one machine, which follow each other in the file.
type machineRows struct {
	source, id string
	first      int
	times      []int64
}

func (m *machineRows) appendID(to []byte, snapshot int64) []byte {
	to = append(append(append(append(to, m.source...), '/'), m.id...), '/')
	return strconv.AppendInt(to, snapshot, 10)
}

// A slot is all that an import keeps of a capture, apart from its speed.
type slot struct {
	// at holds the snapshot's time until the lists are placed, and then the offset of this capture's list.
	at, t           int64
	channel, length int32
	row             int32 // -1 if its snapshot is skipped
}

// A rawPlan says where the captures of a family go.
type rawPlan struct {
	family            Family
	channels          []Channel
	captures, samples *table.Table
	tacho             [2]*table.Table // nil if there are no edges
	wideSpeeds        bool            // whether they are float64, and not float32

	owners []*machineRows // by channel
	slots  []slot         // in the order of the tables
	speeds []byte         // one for each slot, as the table has them
	// order has the slots in the order of the file, and starts each row's first among those.
	order, starts []int32
}

func (r *rawPlan) inRow(row int) []int32 { return r.order[r.starts[row]:r.starts[row+1]] }

// arrange finds the snapshots, and the order of the captures.
func (im *importer) arrange(ctx context.Context) error {
	im.findMachines()
	for _, r := range im.raws {
		if err := r.load(ctx, im.withoutProgress(), im.noteTime); err != nil {
			return err
		}
	}
	for _, m := range im.machines {
		slices.Sort(m.times)
		m.times = slices.Clone(slices.Compact(m.times))
	}
	if err := im.sort(); err != nil || im.settings.RawImport.OnMissingSignal == "nan" {
		return err
	} else if err := im.dropIncomplete(); err != nil || len(im.skipped) == 0 {
		return err
	}
	im.opts.Remarkf("skipped %s for lack of a channel, such as %s", text.Counted(len(im.skipped), "snapshot"), im.skipped[0])
	return im.sort()
}

// withoutProgress returns the options for a scan that is too quick to show.
func (im *importer) withoutProgress() table.Options { return table.Options{Workers: im.opts.Workers} }

func (im *importer) findMachines() {
	known := map[[2]string]*machineRows{}
	for _, r := range im.raws {
		for _, c := range r.channels {
			key := [2]string{c.Source, c.Machine}
			if known[key] == nil {
				known[key] = &machineRows{source: c.Source, id: c.Machine}
				im.machines = append(im.machines, known[key])
			}
			r.owners = append(r.owners, known[key])
		}
	}
	slices.SortFunc(im.machines, func(a, b *machineRows) int { return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.id, b.id)) })
}

// load fills the slots. It gives unusual the times that are not recent.
func (r *rawPlan) load(ctx context.Context, opts table.Options, unusual func(int64) error) error {
	// Half, so that the rows of both families can be counted too.
	if n := r.captures.Rows(); n > math.MaxInt32/2 {
		return errorf(ErrContract, "there are %d %s, and a file takes at most %d", n, r.family, math.MaxInt32/2)
	}
	speedSize := r.captures.Columns[3].Type.Size()
	r.slots, r.speeds = make([]slot, r.captures.Rows()), make([]byte, r.captures.Rows()*speedSize)
	return table.Scan(ctx, r.captures, opts, nil, func(_ *struct{}, b *table.Batch) error {
		channels, snapshots, times := mem.View[int32](b.Columns[0].Data), mem.View[int64](b.Columns[1].Data), mem.View[int64](b.Columns[2].Data)
		lengths := mem.View[int32](b.Columns[4].Data)
		copy(r.speeds[b.First*speedSize:], b.Columns[3].Data)
		for i, channel := range channels {
			if channel < 0 || int(channel) >= len(r.channels) || lengths[i] < 1 {
				return errorf(ErrContract, "row %d of the table %s has the channel %d and the length %d", b.First+i, r.family, channel, lengths[i])
			}
			if !vibframe.Recent(snapshots[i]) || !vibframe.Recent(times[i]) {
				if err := cmp.Or(unusual(snapshots[i]), unusual(times[i])); err != nil {
					return err
				}
			}
			r.slots[b.First+i] = slot{at: snapshots[i], t: times[i], channel: channel, length: lengths[i]}
			r.owners[channel].note(snapshots[i])
		}
		return nil
	})
}

// note adds a snapshot's time. Duplicates are removed before the slice grows.
func (m *machineRows) note(time int64) {
	n := len(m.times)
	if n > 0 && m.times[n-1] == time {
		return
	} else if n == cap(m.times) {
		slices.Sort(m.times)
		m.times = slices.Compact(m.times)
		m.times = slices.Grow(m.times, len(m.times)/2)
	}
	m.times = append(m.times, time)
}

// find returns a time's position. Most sources are in time order, so it first tries the last position and
// the one after.
func (m *machineRows) find(time int64, last int) (int, bool) {
	for k := last; k < min(last+2, len(m.times)); k++ {
		if m.times[k] == time {
			return k, true
		}
	}
	return slices.BinarySearch(m.times, time)
}

func (im *importer) sort() error {
	im.rows = 0
	for _, m := range im.machines {
		m.first, im.rows = im.rows, im.rows+len(m.times)
	}
	for _, r := range im.raws {
		if err := r.sort(im.rows); err != nil {
			return err
		}
	}
	return nil
}

// sort groups the captures by row with a counting sort, and orders each row by channel.
func (r *rawPlan) sort(rows int) error {
	r.starts = make([]int32, rows+2)
	k, kept := 0, false
	for i := range r.slots {
		s := &r.slots[i]
		m := r.owners[s.channel]
		if k, kept = m.find(s.at, k); kept {
			s.row = int32(m.first + k)
			r.starts[s.row+2]++
		} else {
			s.row = -1
		}
	}
	for row := range rows {
		r.starts[row+2] += r.starts[row+1]
	}
	r.order = make([]int32, r.starts[rows+1])
	for i := range r.slots {
		if row := r.slots[i].row; row >= 0 {
			r.order[r.starts[row+1]] = int32(i)
			r.starts[row+1]++
		}
	}
	r.starts = r.starts[:rows+1]
	for row := range rows {
		own := r.inRow(row)
		slices.SortFunc(own, func(a, b int32) int { return cmp.Compare(r.slots[a].channel, r.slots[b].channel) })
		for k := 1; k < len(own); k++ {
			if s := &r.slots[own[k]]; s.channel == r.slots[own[k-1]].channel {
				return errorf(ErrContract, "snapshot %s has two %s of the channel %s", r.owners[s.channel].appendID(nil, s.at), r.family, r.channels[s.channel].ID)
			}
		}
	}
	return nil
}

// dropIncomplete applies on_missing_signal to the snapshots that lack a channel of their machine.
func (im *importer) dropIncomplete() error {
	wanted, left := map[*machineRows]int{}, 0
	for _, r := range im.raws {
		for _, m := range r.owners {
			wanted[m]++
		}
	}
	for _, m := range im.machines {
		kept := m.times[:0]
		for k, time := range m.times {
			has := 0
			for _, r := range im.raws {
				has += len(r.inRow(m.first + k))
			}
			if has == wanted[m] {
				kept = append(kept, time)
			} else if id := m.appendID(nil, time); im.settings.RawImport.OnMissingSignal == "error" {
				return errorf(ErrMissingSignal, "snapshot %s lacks %s, and on_missing_signal is error", id, im.firstMissingChannel(m, m.first+k))
			} else {
				im.skipped = append(im.skipped, string(id))
			}
		}
		m.times, left = kept, left+len(kept)
	}
	if left == 0 && im.rows > 0 {
		return errorf(ErrMissingSignal, "every snapshot lacks a channel of its machine, so skip_snapshot leaves none")
	}
	return nil
}

// firstMissingChannel names the first channel of a machine that a row does not have.
func (im *importer) firstMissingChannel(m *machineRows, row int) string {
	for _, r := range im.raws {
		for channel, owner := range r.owners {
			if owner == m && !slices.ContainsFunc(r.inRow(row), func(i int32) bool { return int(r.slots[i].channel) == channel }) {
				return fmt.Sprintf("the channel %s among its %s", r.channels[channel].ID, r.family)
			}
		}
	}
	return "a channel"
}
