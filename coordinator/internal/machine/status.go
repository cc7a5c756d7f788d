package machine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// shownRanks is how many ranks a message or a status names.
const shownRanks = 8

// NameRanks lists the first few ranks that match, as in "ranks 2, 5".
func NameRanks(size int, match func(rank int) bool) string {
	var names []string
	for rank := range size {
		if match(rank) {
			names = append(names, strconv.Itoa(rank))
		}
	}
	switch {
	case len(names) == 0:
		return "no rank"
	case len(names) == 1:
		return "rank " + names[0]
	case len(names) > shownRanks:
		return fmt.Sprintf("ranks %s and %d more", strings.Join(names[:shownRanks], ", "), len(names)-shownRanks)
	}
	return "ranks " + strings.Join(names, ", ")
}

// Status describes as many jobs as fit in a reply, by path, and counts the others. It needs
// nothing of their drivers, which may be stuck in the very way that somebody asks about.
func (l *Leader) Status(now time.Time) (jobs []wire.JobStatus, omitted int) {
	jobs, room := []wire.JobStatus{}, wire.PageSize
	for _, c := range slices.SortedFunc(slices.Values(l.jobs), func(a, b *Controller) int { return byPath(a.job, b.job) }) {
		switch {
		case c.job.Phase == "":
		case room < 0:
			omitted++
		default:
			job := c.status(now)
			jobs, room = append(jobs, job), room-len(wire.Encode(&job))
		}
	}
	return jobs, omitted
}

func (c *Controller) status(now time.Time) wire.JobStatus {
	j := c.job
	status := wire.JobStatus{
		Path: j.Path, Phase: string(j.Phase), Ranks: j.Size, Steps: j.Steps,
		Stragglers: []wire.RankStatus{}, Lost: []wire.RankStatus{},
	}
	if j.Failure != nil {
		status.Failure = j.Failure.Text
	}
	for rank, m := range j.Members.All() {
		if m.Lost != "" && len(status.Lost) < shownRanks {
			status.Lost = append(status.Lost, wire.RankStatus{Rank: rank, Host: m.Host, State: m.Lost})
		}
	}
	opening := j.Members.Len() == 0
	if j.Phase == Done || !opening && j.Phase != Writing {
		return status
	}

	arrived := map[int]bool{}
	for _, s := range c.sessions {
		if s.held != nil {
			arrived[s.rank], status.Waited = true, max(status.Waited, now.Sub(s.since))
		}
	}
	status.Waiting = len(arrived)
	for rank := 0; status.Waiting > 0 && rank < j.Size && len(status.Stragglers) < shownRanks; rank++ {
		switch {
		case arrived[rank]:
		case opening:
			status.Stragglers = append(status.Stragglers, wire.RankStatus{Rank: rank, State: "has not joined"})
		case j.Members.At(rank).Lost == "":
			m := j.Members.At(rank)
			straggler := wire.RankStatus{Rank: rank, Host: m.Host, State: "is alive"}
			if s := c.sessions[m.Worker]; c.isQuiet(s) {
				straggler.State = fmt.Sprintf("has been silent for %v", s.silence)
				if s.presence == Present {
					straggler.State += ", and is stopped"
				}
			}
			status.Stragglers = append(status.Stragglers, straggler)
		}
	}
	return status
}
