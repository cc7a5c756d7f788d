package bpindex

import (
	"errors"
	"io"

	"github.com/sheaf/sheaf/internal/storage"

	"github.com/sheaf/sheaf/internal/storage/paths"
)

// A Trace is what the journal tells of one job, whether or not its work counts.
type Trace struct {
	// Idle means that none of its segments has a step, committed or not.
	Idle bool
	// HighWater is the highest of the last marks of its segments that have no step.
	HighWater int64
}

// Traces returns the jobs that have a segment in an output's journal. It reads each
// segment only up to its first step, and passes over those that it cannot read.
func Traces(fsys storage.FS, path string) (map[Identity]Trace, error) {
	generations, err := paths.Generations(fsys, path)
	if err != nil {
		return nil, err
	}
	x, traces := &Index{fsys: fsys, path: path}, map[Identity]Trace{}
	defer x.Close()
	for _, g := range generations {
		terms, _ := g.Terms(fsys)
		var unreadable bool
		found := map[Identity]Trace{}
		for _, term := range terms {
			p, err := x.openSegmentAt(generations, Position{g.Number, term, lastMark})
			if err != nil {
				unreadable = true
				continue
			}
			now := p.trace()
			if before, seen := found[p.id]; seen {
				now = Trace{now.Idle && before.Idle, max(now.HighWater, before.HighWater)}
			}
			found[p.id] = now
		}
		for id, trace := range found {
			traces[id] = Trace{trace.Idle && !unreadable, trace.HighWater}
		}
	}
	return traces, nil
}

func (p openSegment) trace() (t Trace) {
	for records := p.scan(LabelSize, p.size); ; {
		switch kind, body, err := records.next(); {
		case err != nil:
			t.Idle = errors.Is(err, io.EOF)
			return t
		case kind == stepRecord:
			return Trace{}
		case kind == markRecord:
			d := decoder{b: body}
			t.HighWater = d.granted().HighWater
		}
	}
}
