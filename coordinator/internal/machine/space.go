package machine

import (
	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

const (
	// firstExtent is what a rank gets before anything is known about its steps.
	firstExtent = 4 << 10
	// sharedAlign keeps hosts that share a file out of each other's stripes. It is a
	// multiple of any page.
	sharedAlign = 1 << 20
	// maxPage is the largest page that a rank may claim to have.
	maxPage = sharedAlign
	// guessLimit is the size above which a step takes so long to write that one
	// more round trip is cheaper than the hole that a wrong guess would leave.
	guessLimit = 1 << 20
	// defaultFiles is the most subfiles of a job, by default, unless it has more hosts.
	defaultFiles = 64
)

// expect returns the size of a rank's next extent, from those of its last two steps.
func expect(last, before int64) int64 {
	switch {
	case last == before:
		return max(last, 0)
	case last > guessLimit || last < 0:
		return 0
	case before == 0:
		return last
	}
	return last + last/8
}

// isLast reports whether m's extent, with cursor in it, ends its file.
func (j *Job) isLast(m *Member, cursor int64) bool {
	return m.Extent.Length > 0 && m.Extent.End() == j.Files.At(m.File).HighWater && cursor >= m.Extent.Offset && cursor <= m.Extent.End()
}

// grant gives m at least length bytes: after cursor if nothing follows its extent,
// and otherwise at the end of the file. No byte ever goes to two workers, and each
// step lies after the one before, as bpdump needs.
func (j *Job) grant(m *Member, cursor, length int64) {
	f := j.Files.edit(m.File)
	switch {
	case f.Private:
		m.Extent = wire.Extent{Offset: f.HighWater, Length: wire.MaxFile - f.HighWater}
	case j.isLast(m, cursor):
		m.Extent.Length = max(m.Extent.End(), alignUp(cursor+length, f.Align)) - m.Extent.Offset
	default:
		m.Extent = wire.Extent{Offset: alignUp(f.HighWater, f.Align), Length: alignUp(length, f.Align)}
	}
	f.HighWater = m.Extent.End()
}

func alignUp(n, align int64) int64 { return (n + align - 1) / align * align }

func newSubfile(number uint32, private bool) File {
	return File{Number: number, HighWater: label.Size, Align: bpindex.Alignment, Private: private}
}

// WantsSubfiles reports whether a new output of so many ranks has subfiles.
func WantsSubfiles(files, ranks int) bool { return files > 1 || files == 0 && ranks > 1 }

// PlanFiles returns the data files that a job writes, and each rank's position
// among them. files is the user's choice, or 0.
func PlanFiles(o *Open, files int) (_ []File, fileOf []int) {
	switch {
	case !o.Setup.Subfiles:
		files, fileOf = 1, make([]int, len(o.Ranks))
	case files == 0 && len(o.Ranks) > defaultFiles:
		files, fileOf = shareByHost(o.Ranks)
	default:
		if files == 0 || files > len(o.Ranks) {
			files = len(o.Ranks)
		}
		for rank := range o.Ranks {
			fileOf = append(fileOf, rank*files/len(o.Ranks))
		}
	}

	plan, hosts := make([]File, files), map[int]string{}
	for rank, i := range fileOf {
		host, shared := hosts[i]
		if !shared {
			// A single file is never private: the next job must know where it may write.
			plan[i], hosts[i] = newSubfile(o.Granted.NextFile+uint32(i), o.Setup.Subfiles), o.Ranks[rank].Host
			plan[i].Align = max(plan[i].Align, o.Page)
			continue
		}
		plan[i].Private = false
		if host != o.Ranks[rank].Host {
			plan[i].Align = sharedAlign
		}
	}
	plan[0].HighWater = max(plan[0].HighWater, o.Granted.HighWater)
	return plan, fileOf
}

// shareByHost gives each host a subfile, and shares out the rest of defaultFiles
// by the hosts' numbers of ranks.
func shareByHost(ranks []Arrival) (files int, fileOf []int) {
	var hosts []string
	ranksOn := map[string][]int{}
	for rank, a := range ranks {
		if ranksOn[a.Host] == nil {
			hosts = append(hosts, a.Host)
		}
		ranksOn[a.Host] = append(ranksOn[a.Host], rank)
	}
	fileOf = make([]int, len(ranks))
	for _, host := range hosts {
		local := ranksOn[host]
		share := 1 + max(0, defaultFiles-len(hosts))*len(local)/len(ranks)
		for i, rank := range local {
			fileOf[rank] = files + i*share/len(local)
		}
		files += share
	}
	return files, fileOf
}
