package coordinator

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// logVersion is the version of what a voter stores: its identity, the commands in
// its log and its snapshots. Voters of different versions refuse each other. Version 2
// packs the entries that list ranks, and lets one command lose several ranks.
const logVersion = 2

var identityKey = []byte("sheaf")

// A disk is a voter's log, and who the voter is.
type disk struct {
	*raftboltdb.BoltStore
	identity
	dir string
}

type identity struct {
	Version int
	Nonce   string
	// Name and Raft are the addresses under which the cluster knows the voter.
	Name, Raft string
	// Enlisted means that it has founded or joined a cluster.
	Enlisted bool
}

// openDisk opens the log in config.Dir. Where config asks for any port, it puts
// the one that the voter had.
func openDisk(config *Config) (*disk, error) {
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	store, err := raftboltdb.New(raftboltdb.Options{
		Path: filepath.Join(config.Dir, "raft.db"), NoSync: config.NoSync, MsgpackUseNewTimeFormat: true,
		BoltOptions: &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, NoGrowSync: config.NoSync, FreelistType: bbolt.FreelistMapType},
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("another voter is using %s", config.Dir)
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.ENOLCK):
		return nil, fmt.Errorf("the log in %s needs a local disk that has file locks: %w", config.Dir, err)
	case err != nil:
		return nil, fmt.Errorf("the log in %s: %w", config.Dir, err)
	}
	d := &disk{BoltStore: store, dir: config.Dir}
	if err := d.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("the log in %s: %w", config.Dir, err), d.close())
	}
	if d.Enlisted {
		config.Listen, config.Raft = withPortOf(d.Name, config.Listen), withPortOf(d.Raft, config.Raft)
	}
	return d, nil
}

func (d *disk) load() error {
	data, err := d.Get(identityKey)
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		d.identity = identity{Version: logVersion, Nonce: newNonce()}
		return nil
	}
	if err == nil {
		err = wire.Decode(data, &d.identity)
	}
	if err == nil && (d.Version < 1 || d.Version > logVersion) {
		err = fmt.Errorf("it has version %d, and this release of Sheaf reads up to %d", d.Version, logVersion)
	}
	// checkIdentity saves this before raft adds an entry, so an older release then refuses the log.
	d.Version = logVersion
	return err
}

func withPortOf(before, address string) string {
	host, port, _ := splitAddress(address)
	if port == 0 {
		_, port, _ = splitAddress(before)
	}
	return joinAddress(host, port)
}

// checkIdentity records the voter's addresses, which cannot change once a cluster has them.
func (d *disk) checkIdentity(name, raftAddress string) error {
	if d.Enlisted && (name != d.Name || raftAddress != d.Raft) {
		return fmt.Errorf("the log in %s is that of the voter %s, with raft on %s: start it there, or have a voter with a new folder replace it", d.dir, d.Name, d.Raft)
	}
	d.Name, d.Raft = name, raftAddress
	return d.save()
}

func (d *disk) markEnlisted() error {
	d.Enlisted = true
	return d.save()
}

func (d *disk) save() error { return d.Set(identityKey, wire.Encode(&d.identity)) }

// close does nothing for a voter that has no disk.
func (d *disk) close() error {
	if d == nil {
		return nil
	}
	return d.Close()
}

// SetUint64 ignores a log that has been closed. The library handles heartbeats in
// goroutines that its shutdown does not wait for, and panics if one cannot store a
// new term. Votes and entries are not handled there, so no promise is forgotten.
func (d *disk) SetUint64(key []byte, value uint64) error {
	if err := d.BoltStore.SetUint64(key, value); !errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
		return err
	}
	return nil
}
