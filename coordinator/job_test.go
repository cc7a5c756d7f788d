package coordinator

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/partition"
)

// An offlineJob is a job on a real voter with real files, whose requests and answers cross no
// network. Its ranks, 100 to a host, describe blocks that they never write.
type offlineJob struct {
	*testing.B
	job      *job
	rules    *machine.Leader
	workers  []uuid.UUID
	extents  []wire.Extent
	seq      uint64
	fragment bpindex.Step // which each rank fills in turn
	entry    int          // the bytes in raft's last entry

	cpu, wall time.Duration // of the leader, in the last round
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func openOffline(b *testing.B, ranks int) *offlineJob {
	c, err := Start(b.Context(), Config{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { c.Close() })
	l, path := c.leader.Load(), filepath.Join(b.TempDir(), "out.bp")
	j := &offlineJob{B: b, rules: machine.NewLeader(l.term, false, uuid.New), extents: make([]wire.Extent, ranks)}
	j.job = &job{leader: l, log: l.log, path: path, store: store{fsys: l.config.FS, path: path}}
	for rank := range ranks {
		j.workers = append(j.workers, uuid.UUID{0: 1, 1: byte(rank >> 16), 2: byte(rank >> 8), 3: byte(rank)})
	}
	settings := wire.Settings{OnLoss: wire.Abort, Lease: time.Minute, JoinTimeout: time.Minute, NoSync: true}
	j.round(func(rank int) wire.Request {
		return wire.Request{Join: &wire.Join{Path: path, Token: "job", Rank: rank, Size: ranks, Host: fmt.Sprint("node", rank/100), Settings: settings}}
	})
	return j
}

// round has each rank make a request, and times the leader from the first request to the last answer.
func (j *offlineJob) round(request func(rank int) wire.Request) {
	j.seq++
	requests := make([]wire.Request, len(j.workers))
	for rank, worker := range j.workers {
		requests[rank] = request(rank)
		requests[rank].From, requests[rank].Seq = worker, j.seq
	}
	began, cpu := time.Now(), cpuTime()
	for i := range requests {
		if started := j.rules.Receive(&requests[i], began).Started; started != nil {
			j.job.controller, j.job.state = started, started.Job()
		}
	}
	for answers, result := 0, (machine.Result{}); answers < len(requests); {
		a := j.job.controller.Step(result)
		result = machine.Result{}
		switch a.Op {
		case machine.Wait:
		case machine.Send:
			for _, m := range a.Messages {
				if m.Reply.Err != nil {
					j.Fatal(m.Reply.Err)
				}
				from := m.Request.From
				j.extents[int(from[1])<<16|int(from[2])<<8|int(from[3])] = m.Reply.Extent
				answers++
			}
		default:
			if err := j.job.perform(context.Background(), &a, &result); err != nil {
				j.Fatal(a.Op, ": ", err)
			}
		}
		if a.Op == machine.Propose && len(requests) > 2 {
			j.entry = len(a.Command.Encode())
		}
	}
	j.wall, j.cpu = time.Since(began), cpuTime()-cpu
}

// step commits a step in which each rank has a cube of each variable. cell places a rank in the grid.
func (j *offlineJob) step(variables int, cell func(rank int) int) {
	const entry = 768
	fragment := &j.fragment
	for v := len(fragment.Variables); v < variables; v++ {
		def := bpindex.Definition{Name: fmt.Sprint("variable", v), Type: bpindex.Float64, Kind: bpindex.Global, Dims: 3}
		fragment.Variables = append(fragment.Variables, bpindex.Variable{Definition: def, Shape: []int{4000, 200, 200}, Blocks: make([]bpindex.Block, 1)})
	}
	used := int64(variables * entry)
	j.round(func(rank int) wire.Request {
		at, offset := cell(rank), j.extents[rank].Offset
		box := partition.Box{Start: []int{at / 2500 * 4, at / 50 % 50 * 4, at % 50 * 4}, Count: []int{4, 4, 4}}
		fragment.Groups = append(fragment.Groups[:0], bpindex.Group{Rank: rank, File: uint32(rank / 100), Offset: offset})
		for v := range fragment.Variables {
			start := offset + int64(v*entry)
			fragment.Variables[v].Blocks[0] = bpindex.Block{Rank: rank, File: uint32(rank / 100), Entry: start, Payload: start + 192, Box: box}
		}
		data, _ := fragment.AppendBinary(make([]byte, 0, 64*variables))
		return wire.Request{Page: &wire.Page{Data: data, Commit: &wire.Commit{Cursor: offset + used, Used: used}}}
	})
}

// BenchmarkLeader is all that the leader does for seven steps of ten variables and the close, but
// for sending and receiving. In "scattered", the order of the ranks is not that of their blocks.
func BenchmarkLeader(b *testing.B) {
	for _, ranks := range []int{10_000, 100_000} {
		for _, order := range []struct {
			name   string
			stride int
		}{{"ordered", 1}, {"scattered", 7919}} {
			b.Run(fmt.Sprint(ranks, "/", order.name), func(b *testing.B) {
				for b.Loop() {
					runOffline(b, ranks, func(rank int) int { return rank * order.stride % ranks })
				}
			})
		}
	}
}

func runOffline(b *testing.B, ranks int, cell func(rank int) int) {
	report := func(d time.Duration, what string) { b.ReportMetric(d.Seconds()*1e3, what+"-ms") }
	j := openOffline(b, ranks)
	report(j.cpu, "open-cpu")
	b.ReportMetric(float64(j.entry), "open-entry-B")
	j.step(10, cell)
	report(j.cpu, "first-step-cpu")
	var cpu, wall time.Duration
	for range 6 {
		j.step(10, cell)
		cpu, wall = cpu+j.cpu, wall+j.wall
	}
	report(cpu/6, "step-cpu")
	report(wall/6, "step")
	b.ReportMetric(float64(j.entry), "step-entry-B")
	empty, _ := new(bpindex.Step).AppendBinary(nil)
	j.round(func(int) wire.Request { return wire.Request{Page: &wire.Page{Data: empty, Close: new(wire.Close)}} })
	report(j.cpu, "close-cpu")
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys>>20), "MiB-so-far")
}

// BenchmarkSmallCommit is the leader's work on a step of two ranks with 50 blocks each.
func BenchmarkSmallCommit(b *testing.B) {
	j := openOffline(b, 2)
	var wall time.Duration
	for b.Loop() {
		j.step(50, func(rank int) int { return rank })
		wall += j.wall
	}
	b.ReportMetric(float64(wall.Nanoseconds())/float64(b.N), "ns/op")
}
