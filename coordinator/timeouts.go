package coordinator

import (
	"time"

	"github.com/hashicorp/raft"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
)

// loadTimeout returns for how long the messages of so many ranks may hold up raft's heartbeats.
// Its bound lets a small job on the same cluster see a failover within the default lease.
func loadTimeout(ranks int) time.Duration {
	return min(time.Duration(ranks)*200*time.Microsecond, 2*time.Second)
}

// followLoad lengthens raft's timeouts beyond the configured one while the jobs are large, until
// the voter closes.
func (v *voter) followLoad(least time.Duration) {
	ticker := time.NewTicker(least / 4)
	defer ticker.Stop()
	for set := least; ; {
		select {
		case <-v.closed:
			return
		case <-ticker.C:
		}
		ranks := 0
		for _, job := range v.fsm.jobs() {
			if job.Phase != machine.Done {
				ranks += job.Size
			}
		}
		timeout := max(least, loadTimeout(ranks))
		v.network.slack.Store(int64(timeout - least))
		if v.raft.State() == raft.Leader {
			timeout = least // which for a leader sets only how often it sends heartbeats
		}
		if timeout != set {
			config := v.raft.ReloadableConfig()
			config.HeartbeatTimeout, config.ElectionTimeout, set = timeout, timeout, timeout
			_ = v.raft.ReloadConfig(config) // only a timeout below the first would be refused
		}
	}
}

// A raftHeartbeat is one that is on its way to a follower.
type raftHeartbeat struct {
	began    time.Time
	done     chan struct{}
	response raft.AppendEntriesResponse
	err      error
}

// heartbeat sends raft's heartbeat. A leader steps down when a majority's answers are late by its
// lease, which the library cannot change while it runs. So an answer that is late by less than
// the slack is reported as having come. That only delays stepping down: nothing is acknowledged
// on the strength of a heartbeat.
func (n *network) heartbeat(id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	slack := time.Duration(n.slack.Load())
	if _, down := n.down.Load(id); down || slack == 0 {
		n.heartbeats.Delete(id)
		err := n.NetworkTransport.AppendEntries(id, target, request, response)
		n.note(id, err)
		return err
	}
	found, earlier := n.heartbeats.LoadOrStore(id, &raftHeartbeat{began: time.Now(), done: make(chan struct{})})
	h := found.(*raftHeartbeat)
	if !earlier {
		go func(request raft.AppendEntriesRequest) {
			defer close(h.done)
			h.err = n.NetworkTransport.AppendEntries(id, target, &request, &h.response)
		}(*request)
	}
	select {
	case <-h.done:
	case <-time.After(n.lease / 4):
		if time.Since(h.began) < slack {
			return nil
		}
		<-h.done
	}
	n.heartbeats.Delete(id)
	n.note(id, h.err)
	*response = h.response
	return h.err
}
