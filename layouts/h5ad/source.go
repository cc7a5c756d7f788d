package h5ad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/h5ad/internal/vibframe"
	"github.com/sheaf/sheaf/layouts/table"
)

// A signalFile is one machine's table of one family, or one part of that table.
type signalFile struct {
	*vibframe.Part
	source  *vibframe.Source
	machine int
	family  Family
	// columns are its machine's channels' places among all of the family.
	columns map[vibframe.Channel]int32
}

var adapted = map[Family]vibframe.Family{Waveforms: vibframe.Waveforms, Spectra: vibframe.Spectra}

// survey returns the files that are wanted, by source and machine.
func (in sources) survey(ctx context.Context, crew *table.Crew, settings Settings) (files []*signalFile, _ error) {
	for _, s := range in {
		for machine := range s.Machines {
			for _, family := range families {
				if !settings.imports(family) {
					continue
				}
				parts, err := s.Parts(machine, adapted[family])
				if err != nil {
					return nil, err
				}
				for _, p := range parts {
					files = append(files, &signalFile{Part: p, source: s, machine: machine, family: family})
				}
			}
		}
	}
	if err := surveyAll(ctx, crew, files); err != nil {
		return nil, err
	}
	for _, s := range in {
		if !slices.ContainsFunc(files, func(f *signalFile) bool { return f.source == s && len(f.Spans) > 0 }) {
			return nil, errorf(ErrMissingSignal, "%s has no captures to import, which would be in machine=ID/waves.parquet or spectra.parquet", s.Path)
		}
	}
	return files, checkSnapshotsStayApart(files)
}

// byMachine splits files that are in the order of the machines.
func byMachine(files []*signalFile) (groups [][]*signalFile) {
	for i, f := range files {
		if i == 0 || f.source != files[i-1].source || f.machine != files[i-1].machine {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], f)
	}
	return groups
}

// A surveyResult is a file's survey or its error. It carries the error's kind to other ranks, to which
// Fold would pass only the text.
type surveyResult struct {
	Survey *vibframe.Survey
	Fault  string
	Breach bool
}

// surveyAll gives each file its survey, or all ranks the error of the first file that has one.
func surveyAll(ctx context.Context, crew *table.Crew, files []*signalFile) error {
	own := make([]error, len(files))
	var failed atomic.Int64 // 1 more than a file that has a fault
	all, err := table.Map(ctx, crew, len(files), func(i int) (o surveyResult, _ error) {
		if after := failed.Load(); after > 0 && int64(i) >= after {
			return o, nil
		}
		o.Survey, own[i] = files[i].Examine()
		if own[i] != nil {
			o.Fault, o.Breach = own[i].Error(), errors.Is(own[i], vibframe.ErrContract)
			failed.Store(int64(i) + 1)
		}
		return o, nil
	})
	if err != nil {
		return err
	}
	for i, f := range files {
		o := all[i]
		f.Survey = o.Survey
		if o.Fault == "" {
			continue
		}
		// This is a barrier: the first rank to return ends the job, so every rank must have the error by then.
		_, _ = table.Map[int](ctx, crew, 0, nil)
		if o.Breach {
			return withKind(ErrContract, cmp.Or(own[i], errors.New(o.Fault)))
		}
		return withKind(ErrSourceAccess, cmp.Or(own[i], errors.New(o.Fault)))
	}
	return nil
}

func compareChannels(a, b vibframe.Channel) int {
	power := map[bool]int{true: 1}
	return cmp.Or(cmp.Compare(a.Point, b.Point), cmp.Compare(a.Mode, b.Mode), cmp.Compare(a.Config, b.Config), cmp.Compare(a.Unit, b.Unit),
		cmp.Compare(a.SignalFamily, b.SignalFamily), cmp.Compare(a.SampleRate, b.SampleRate), cmp.Compare(a.Fmin, b.Fmin), cmp.Compare(a.Fmax, b.Fmax),
		cmp.Compare(a.Lines, b.Lines), cmp.Compare(a.Window, b.Window), cmp.Compare(a.Detector, b.Detector), power[a.Power]-power[b.Power])
}

// numberChannels returns those of a family's files in order, and tells each file the places of its own.
func numberChannels(files []*signalFile, merged bool) []Channel {
	channels, uses := []Channel{}, map[string]int{}
	for _, parts := range byMachine(files) {
		f, columns := parts[0], map[vibframe.Channel]int32{}
		for _, part := range parts {
			part.columns = columns
			for _, c := range part.Channels {
				columns[c] = 0
			}
		}
		machine := f.source.Machines[f.machine].ID
		for _, c := range slices.SortedFunc(maps.Keys(columns), compareChannels) {
			id := machine + "/" + c.Point + "/" + c.Mode
			if merged {
				id = f.source.Name + "/" + id
			}
			uses[id]++
			columns[c], channels = int32(len(channels)), append(channels, Channel{
				ID: id, Source: f.source.Name, Machine: machine, PointID: c.Point, ProcModeID: c.Mode, ConfigID: c.Config, Unit: c.Unit,
				SignalFamily: c.SignalFamily, SampleRateHz: c.SampleRate, FminHz: c.Fmin, FmaxHz: c.Fmax,
				Lines: int(c.Lines), Window: c.Window, Detector: c.Detector, Power: c.Power,
			})
		}
	}
	last := map[string]int{}
	for i := range channels {
		// A suffix may make an id that another channel has by itself.
		for id, clash := channels[i].ID, uses[channels[i].ID] > 1; clash; clash = uses[channels[i].ID] > 0 {
			last[id]++
			channels[i].ID = fmt.Sprintf("%s~%d", id, last[id])
		}
	}
	return channels
}

// A rowRange is a span or a piece of a file.
type rowRange struct {
	*signalFile
	index int
}

// A partition joins row ranges into the parts of a table, so that small row groups do not make small parts.
type partition struct {
	*table.Table
	parts [][]rowRange
	bytes int64 // of the last
}

func (p *partition) add(s rowRange, rows int, bytes int64) {
	if len(p.parts) == 0 || p.bytes+bytes > 1<<20 {
		p.parts, p.Parts, p.bytes = append(p.parts, nil), append(p.Parts, 0), 0
	}
	last := len(p.parts) - 1
	p.parts[last], p.Parts[last], p.bytes = append(p.parts[last], s), p.Parts[last]+rows, p.bytes+bytes
}

func (p *partition) readBy(read func(rowRange, []table.Values) error) *table.Table {
	p.Read = func(_ context.Context, part int, into []table.Values) error {
		for _, s := range p.parts[part] {
			if err := read(s, into); err != nil {
				return fromSource(err)
			}
		}
		return nil
	}
	return p.Table
}

// extend adds n numbers, and returns them to be filled.
func extend[T bpindex.Element](v *table.Values, n int) []T {
	before, size := len(v.Data), n*len(mem.Bytes(make([]T, 1)))
	v.Data = slices.Grow(v.Data, size)[:before+size]
	return mem.View[T](v.Data[before:])
}

func captureTable(family Family, files []*signalFile) *table.Table {
	wideSpeeds := slices.ContainsFunc(files, func(f *signalFile) bool { return f.WideSpeeds })
	p := partition{Table: &table.Table{Name: string(family), Columns: captureColumns(wideSpeeds)}}
	for _, f := range files {
		for i := range f.Spans {
			p.add(rowRange{f, i}, f.Spans[i].Rows, 32*int64(f.Spans[i].Rows))
		}
	}
	return p.readBy(func(s rowRange, into []table.Values) error {
		columns, row, n := map[*vibframe.Channel]int32{}, 0, s.Spans[s.index].Rows
		channels, snapshots, times := extend[int32](&into[0], n), extend[int64](&into[1], n), extend[int64](&into[2], n)
		lengths := extend[int32](&into[4], n)
		return s.ReadCaptures(&s.Spans[s.index], func(c *vibframe.Capture) error {
			column, ok := columns[c.Channel]
			if !ok {
				if column, ok = s.columns[*c.Channel]; !ok {
					return errors.New("it changed after it was first read")
				}
				columns[c.Channel] = column
			}
			t := c.T
			if !c.Timed {
				t = table.Missing
			}
			channels[row], snapshots[row], times[row], lengths[row] = column, c.Snapshot, t, c.Length
			if wideSpeeds {
				extend[float64](&into[3], 1)[0] = c.Speed
			} else {
				extend[float32](&into[3], 1)[0] = float32(c.Speed)
			}
			row++
			return nil
		})
	})
}

// listTables returns that of the samples, and those of the tachometer that have any edges.
func listTables(family Family, files []*signalFile) (tables []*table.Table) {
	for column, suffix := range [...]string{vibframe.Samples: samplesTable, vibframe.TachoRising: tachoTables[0], vibframe.TachoFalling: tachoTables[1]} {
		values := table.Column{Name: listColumn, Kind: table.List, Type: bpindex.Float32}
		p := partition{Table: &table.Table{Name: string(family) + suffix}}
		for _, f := range files {
			for i, piece := range f.Pieces[column] {
				p.add(rowRange{f, i}, piece.Rows, 4*piece.Elements+8*int64(piece.Rows))
				values.Total += piece.Elements
			}
		}
		p.Columns = []table.Column{values}
		if column == vibframe.Samples || values.Total > 0 {
			tables = append(tables, p.readBy(func(s rowRange, into []table.Values) error {
				return s.ReadLists(column, &s.Pieces[column][s.index], &into[0].Data, &into[0].Ends)
			}))
		}
	}
	return tables
}
