package fence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

const (
	leaseSuffix = ".lease"
	// The fields have fixed widths so that a beat needs no new space.
	leaseFormat = "lease_ms %010d\nbeat %020d\nprocess %016x %010d %020d\nmovable %1d\nfile %016x\n"
	// bidTime is how long a generation may be without a lease. A claimant that
	// is slower loses only its claim, and tries again.
	bidTime = 300 * time.Millisecond
)

// A Lease is the terms on which a job holds a generation.
type Lease struct {
	// Duration is how long the job may be silent before another may take over.
	Duration time.Duration
	// Movable means that the job may go on in another process, under a new leader.
	// The death of this process then proves nothing.
	Movable bool
	// Waiting, if set, is told why a claim has to wait: soon, and then rarely.
	Waiting func(why string)
}

// A record is the content of a lease file.
type record struct {
	milliseconds int64
	count        uint64
	// holder is the process that beats. A file may end before it.
	holder  process.ID
	movable int
	// file identifies the file that the holder beats, or is 0 while it beats none.
	// It keeps a copy of a live output from passing for the original.
	file uint64
}

func (l Lease) record() record {
	r := record{milliseconds: l.Duration.Milliseconds(), holder: process.Self()}
	if l.Movable {
		r.movable = 1
	}
	return r
}

func (r record) text() []byte {
	return fmt.Appendf(nil, leaseFormat, r.milliseconds, r.count, r.holder.Scope, r.holder.PID, r.holder.Start, r.movable, r.file)
}

func leasePath(g paths.Generation, job uuid.UUID) string {
	return filepath.Join(g.Dir(), job.String()+leaseSuffix)
}

// fileID returns a number that a copy of the file would not have, or 0 if it is not there.
func fileID(fsys storage.FS, path string) uint64 {
	info, err := fsys.Stat(path)
	if err != nil {
		return 0
	}
	stat := info.Sys().(*syscall.Stat_t)
	return uint64(stat.Dev)<<40 ^ stat.Ino
}

// write opens and closes the file every time, which is what makes NFS pass it on.
func (r record) write(fsys storage.FS, path string) error {
	file, err := fsys.OpenOften(path)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(r.text(), 0)
	return errors.Join(err, file.Close())
}

// beat renews the lease at path, for the leader of a raft term, until ctx ends or stop
// is called.
func (l Lease) beat(ctx context.Context, fsys storage.FS, path string, term uint64) (stop func(), err error) {
	r := l.record()
	r.count = term << 32 // terms rise, so no two leaders ever write the same count
	r.file = fileID(fsys, path)
	if err := r.write(fsys, path); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrLost
	} else if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		interval := wire.BeatInterval(l.Duration, 1)
		for pause := interval; sleep(ctx, pause) == nil; {
			began := time.Now()
			r.count++
			_ = r.write(fsys, path) // Hold.Check notices what matters
			// A busy file server gets fewer beats, as far as the lease allows.
			pause = max(interval, min(20*time.Since(began), l.Duration/10))
		}
		// The process may live on, and must no longer be taken for a sign of the job's life.
		r.file = 0
		_ = r.write(fsys, path)
	}()
	return func() {
		cancel()
		<-stopped
	}, nil
}

// A LeaseState is one look at a generation's lease. Two that differ prove that its
// job was alive in between.
type LeaseState string

// ReadLease reads a generation's lease. It is empty if there is none yet.
func ReadLease(fsys storage.FS, g paths.Generation) (LeaseState, error) {
	path, err := findLease(fsys, g)
	if path == "" {
		return "", err
	}
	text, err := fsys.ReadFile(path)
	return LeaseState(text), err
}

func findLease(fsys storage.FS, g paths.Generation) (path string, err error) {
	entries, err := fsys.ReadDir(g.Dir())
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), leaseSuffix) {
			return filepath.Join(g.Dir(), entry.Name()), nil
		}
	}
	return "", err
}

func (p LeaseState) record() record {
	var r record
	fields, err := fmt.Sscanf(string(p), "lease_ms %d\nbeat %d\nprocess %x %d %d\nmovable %d\nfile %x",
		&r.milliseconds, &r.count, &r.holder.Scope, &r.holder.PID, &r.holder.Start, &r.movable, &r.file)
	if fields < 2 {
		r.milliseconds = bidTime.Milliseconds()
	}
	if err != nil {
		r.holder = process.ID{}
	}
	return r
}

// Lease returns how long the holder may stay silent.
func (p LeaseState) Lease() time.Duration {
	return time.Duration(min(p.record().milliseconds, wire.MaxLease.Milliseconds())) * time.Millisecond
}

// Job returns what this host's kernel proves about the job whose lease in g this is.
func (p LeaseState) Job(fsys storage.FS, g paths.Generation) process.State {
	r := p.record()
	if r.holder == process.Self() {
		return process.Unknown // this process is not stopped, so its beats tell all
	}
	state := r.holder.State()
	if state == process.Gone && r.movable != 0 {
		return process.Unknown
	}
	if state.Exists() && !r.isBeating(fsys, g) {
		return process.Unknown
	}
	return state
}

// isBeating reports whether the holder beats the lease of g, and not one that this is a copy of.
func (r record) isBeating(fsys storage.FS, g paths.Generation) bool {
	path, _ := findLease(fsys, g)
	return r.file != 0 && r.file == fileID(fsys, path)
}

// beatsHere reports whether this very process holds the lease.
func (p LeaseState) beatsHere(fsys storage.FS, g paths.Generation) bool {
	r := p.record()
	return r.holder == process.Self() && r.isBeating(fsys, g)
}

// Busy returns the error for a job that is silent, and whose process exists.
func (p LeaseState) Busy() error {
	return fmt.Errorf("%w: its process %d on this host is stopped or stalled: let it go on, or kill it", wire.Busy, p.record().holder.PID)
}

// awaitDeath returns nil once g's job is provably dead, or cannot be shown to live and
// has let its counter stand still for its lease.
func awaitDeath(ctx context.Context, fsys storage.FS, g paths.Generation, waiting func(why string)) error {
	first, err := ReadLease(fsys, g)
	if err != nil {
		return err
	}
	reminder := launcher.Reminder{First: time.Second}
	for waited := time.Duration(0); ; {
		// A process that has been killed may take a while to go, so one that merely
		// exists gets the whole lease.
		switch state, expired := first.Job(fsys, g), waited > first.Lease(); {
		case state == process.Stopped, state == process.Running && expired:
			return first.Busy()
		case state == process.Gone, expired:
			return nil
		}
		if waiting != nil && reminder.Due(waited) {
			waiting(fmt.Sprintf("waiting %v more for the lease of an earlier job to run out, since that job cannot be shown to be dead (its %s was %v)",
				(first.Lease() - waited).Round(time.Second), launcher.EnvLease, first.Lease()))
		}
		// Looks grow rarer, since each is several requests to a file server.
		began, poll := time.Now(), max(min(waited/4, first.Lease()/20, time.Second), 20*time.Millisecond)
		if err := sleep(ctx, poll); err != nil {
			return err
		}
		if now, err := ReadLease(fsys, g); err != nil {
			return err
		} else if now != first {
			return wire.Busy
		}
		// A slow look counts, but only so far that a pause of the whole machine or of
		// the file server does not pass for the holder's silence.
		waited += min(time.Since(began), max(poll, first.Lease()/5))
	}
}
