package coordinator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
)

// A voter is the state machine on raft.
//
// Its raft ID is NONCE@NAME, and its raft address NONCE@HOST:PORT. The name is
// where workers reach it, so any voter can redirect them to the leader. The nonce
// is drawn for each new log: a voter that has lost its log, and so its votes, counts as a new one.
type voter struct {
	raft     *raft.Raft
	fsm      *fsm
	self     raft.Server
	closed   chan struct{}
	applying sync.RWMutex
	// A lone voter has neither of these.
	disk    *disk
	network *network
}

func newNonce() string { return strings.ToLower(rand.Text()[:10]) }

// bare returns a raft ID or address without its nonce.
func bare[S ~string](s S) string {
	_, rest, _ := strings.Cut(string(s), "@")
	return rest
}

func startLoneVoter(name string) (*voter, error) {
	address, transport := raft.NewInmemTransport("")
	v := &voter{fsm: new(fsm), closed: make(chan struct{}), self: raft.Server{ID: raft.ServerID(newNonce() + "@" + name), Address: address}}
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = v.self.ID, hclog.NewNullLogger()
	// The log is in memory, and no follower will need its old entries.
	config.SnapshotInterval, config.SnapshotThreshold, config.TrailingLogs = 500*time.Millisecond, 64, 1

	store, snapshots := raft.NewInmemStore(), raft.NewInmemSnapshotStore()
	if err := raft.BootstrapCluster(config, store, store, snapshots, transport, v.founders()); err != nil {
		return nil, err
	}
	var err error
	if v.raft, err = raft.NewRaft(config, v.fsm, store, store, snapshots, transport); err != nil {
		return nil, err
	}
	return v, v.campaign()
}

func (v *voter) founders() raft.Configuration {
	return raft.Configuration{Servers: []raft.Server{v.self}}
}

func startClusterVoter(c *Config, d *disk, name string) (_ *voter, err error) {
	v := &voter{fsm: new(fsm), closed: make(chan struct{}), disk: d}
	logger := hclog.New(&hclog.LoggerOptions{Output: raftLog{c.Logger}, Level: hclog.Info, DisableTime: true})
	if v.network, err = listenForVoters(c, d.Nonce, logger); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, v.network.Close())
		}
	}()
	if len(c.NATS) > 0 {
		name = bare(v.network.LocalAddr())
	}
	v.self = raft.Server{ID: raft.ServerID(d.Nonce + "@" + name), Address: v.network.LocalAddr()}
	if err := d.checkIdentity(name, bare(v.self.Address)); err != nil {
		return nil, err
	}

	config := raft.DefaultConfig()
	config.LocalID, config.Logger, config.BatchApplyCh = v.self.ID, logger, true
	config.HeartbeatTimeout, config.ElectionTimeout = c.ElectionTimeout, c.ElectionTimeout
	config.LeaderLeaseTimeout = c.ElectionTimeout - time.Millisecond // campaign lowers the others
	// The state is small, so snapshots are cheap and the log can be short.
	config.SnapshotInterval, config.SnapshotThreshold, config.TrailingLogs = time.Second, 1024, 256

	snapshots, err := raft.NewFileSnapshotStoreWithLogger(c.Dir, 2, logger)
	if err != nil {
		return nil, err
	}
	if !d.Enlisted && len(c.Join) == 0 {
		// It has a state already if it died before it could note that down.
		if err := raft.BootstrapCluster(config, d, d, snapshots, v.network, v.founders()); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
			return nil, err
		}
		if err := d.markEnlisted(); err != nil {
			return nil, err
		}
	}
	logs, _ := raft.NewLogCache(128, d) // only a bad size fails
	if v.raft, err = raft.NewRaft(config, v.fsm, logs, d, snapshots, v.network); err != nil {
		return nil, fmt.Errorf("the log in %s: %w", c.Dir, err)
	}
	v.network.raft.Store(v.raft)
	go v.followLoad(c.ElectionTimeout)
	if !v.alone() {
		return v, nil
	}
	return v, v.campaign()
}

// campaign saves the first election its wait of a second or two. A follower whose
// heartbeat timeout is lowered, by however little, checks it at once.
func (v *voter) campaign() error {
	config := v.raft.ReloadableConfig()
	config.HeartbeatTimeout -= time.Nanosecond
	return v.raft.ReloadConfig(config)
}

func (v *voter) members() []raft.Server { return v.raft.GetConfiguration().Configuration().Servers }

func (v *voter) alone() bool {
	members := v.members()
	return len(members) == 1 && members[0].ID == v.self.ID
}

// leaderName is empty if no leader is known.
func (v *voter) leaderName() string {
	_, id := v.raft.LeaderWithID()
	return bare(id)
}

// apply commits a command. After machine.ErrDeposed it may or may not have taken
// effect, which the next leader will find out.
func (v *voter) apply(c machine.Command) (*machine.Job, error) {
	wait := v.await
	if v.disk == nil {
		// A lone voter answers at once, so close can wait, and no goroutine need watch.
		v.applying.RLock()
		defer v.applying.RUnlock()
		if v.raft.State() != raft.Shutdown {
			wait = raft.Future.Error
		}
	}
	future := v.raft.Apply(c.Encode(), 0)
	if err := wait(future); err != nil {
		return nil, fmt.Errorf("%w: %w", machine.ErrDeposed, err)
	}
	result := future.Response().(outcome)
	return result.job, result.err
}

// await waits for a future. The library never answers those that were in one of
// its queues when it shut down.
func (v *voter) await(future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-v.closed:
		return raft.ErrRaftShutdown
	}
}

// handOver spares the workers an election timeout when a leader is shut down.
func (v *voter) handOver() {
	if v.raft.State() == raft.Leader && !v.alone() {
		_ = v.raft.LeadershipTransfer().Error() // or else there is an election
	}
}

func (v *voter) close() error {
	if v.network != nil {
		v.network.hangUp()
	}
	v.applying.Lock()
	defer v.applying.Unlock()
	defer close(v.closed)
	return errors.Join(v.raft.Shutdown().Error(), v.disk.close())
}

// raftLog passes on the library's lines, which are many while a voter is down.
type raftLog struct{ *slog.Logger }

func (r raftLog) Write(line []byte) (int, error) {
	text, level := strings.TrimSpace(string(line)), slog.LevelDebug
	// These are about the voter's own disk.
	for _, trouble := range []string{"failed to commit logs", "failed to append to logs", "failed to take snapshot", "failed to persist vote"} {
		if strings.Contains(text, trouble) {
			level = slog.LevelError
		}
	}
	r.Log(context.Background(), level, "raft", "line", text)
	return len(line), nil
}
