package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// An Announcement is what rank 0 posts to say where its job's coordinator is. It holds
// the secret, so only its owner may read it.
type Announcement struct {
	Token   string
	Host    string
	Contact Contact
}

// Announced returns a generation's announcement, if it has one.
func Announced(fsys storage.FS, g paths.Generation) (a Announcement, ok bool) {
	data, err := fence.Contact(fsys, g)
	return a, err == nil && wire.Decode(data, &a) == nil
}

// From returns the contact for a client on this host.
func (a Announcement) From(env launcher.Env) (Contact, error) {
	contact := a.Contact
	contact.Env = env
	if host, _ := os.Hostname(); host == a.Host {
		return contact, nil
	}
	contact.Addresses = slices.DeleteFunc(slices.Clone(contact.Addresses), transport.IsLoopback)
	if len(contact.Addresses) == 0 {
		return contact, fmt.Errorf("the coordinator on %s listens only for that host", a.Host)
	}
	return contact, nil
}

// A Board is a place in the file system where rank 0 posts its [Announcement].
type Board interface {
	// name is the same for the ranks that meet at the board, and for no others.
	name() string
	post(launcher.Env, Announcement) error
	// look returns a link, or the reason why there will never be one, or neither.
	look(context.Context, *Rendezvous) (*Link, error)
}

// An outputBoard is the generation that a job claims in its output's journal.
type outputBoard struct {
	fsys   storage.FS
	join   *wire.Join
	leases map[uint32]fence.LeaseState // of the other jobs' generations, at the last look
}

// OutputBoard returns the board of the ranks that write an output. Rank 0's announcement
// goes with its join, and the coordinator stores it once it has claimed the output.
func OutputBoard(fsys storage.FS, join *wire.Join) Board {
	return &outputBoard{fsys: fsys, join: join, leases: map[uint32]fence.LeaseState{}}
}

func (b *outputBoard) name() string { return b.join.Token + " " + b.join.Path }

// post stores only a secret that serves one job, as rank 0's does and that of sheaf run.
func (b *outputBoard) post(env launcher.Env, a Announcement) error {
	if a.Contact.Hosted || env[launcher.EnvAnnounce] == "1" {
		a.Token = b.join.Token
		b.join.Announce = wire.Encode(&a)
	}
	return nil
}

// look also checks the reasons for which rank 0 would fail, so that this rank fails as
// quickly and with the same error.
func (b *outputBoard) look(ctx context.Context, r *Rendezvous) (*Link, error) {
	generations, err := paths.Generations(b.fsys, b.join.Path)
	if err != nil {
		return nil, err
	}
	for _, g := range generations {
		if g.Ended {
			continue
		}
		if l, err := b.lookIn(ctx, r, g); l != nil || err != nil {
			return l, err
		}
	}
	return nil, fence.Preflight(b.fsys, b.join.Path, b.join.Settings)
}

func (b *outputBoard) lookIn(ctx context.Context, r *Rendezvous, g paths.Generation) (*Link, error) {
	lease, leaseErr := fence.ReadLease(b.fsys, g)
	state := lease.Job(b.fsys, g)
	if state == process.Gone {
		return nil, nil
	}
	var obstacle error // which applies if the generation's job proves to be alive
	// Segments are written after the last join, so one proves that the job is another.
	if terms, _ := g.Terms(b.fsys); len(terms) > 0 {
		obstacle = wire.Busy
	}
	if a, ok := Announced(b.fsys, g); ok {
		if a.Token != b.join.Token {
			obstacle = wire.Busy
		} else if contact, err := a.From(r.Env); err != nil {
			obstacle = cmp.Or(obstacle, fmt.Errorf("%w: set %s=0.0.0.0 for a job on several", err, launcher.EnvListen))
		} else if l, err := r.dial(ctx, contact); err == nil {
			return l, nil
		} else {
			r.trouble = err
		}
	}
	before := b.leases[g.Number]
	b.leases[g.Number] = lease
	switch renewed := leaseErr == nil && before != "" && lease != before; {
	case obstacle != nil && state == process.Stopped:
		return nil, lease.Busy()
	case obstacle != nil && renewed:
		return nil, obstacle
	case lease == before:
		r.extension = max(r.extension, lease.Lease())
	}
	return nil, nil
}

// AwaitsLease returns a function that reports whether an earlier job holds an output, so that
// no rank can open it yet. A job that is still opening has a lease that beats, and no segment.
func AwaitsLease(fsys storage.FS, output string) func() bool {
	watch := &fence.Watch{FS: fsys}
	return func() bool {
		number, _ := watch.Holder(output)
		return number != 0 && (!watch.SeenAlive() || fence.HasSegment(fsys, []paths.Generation{{Output: output, Number: number}}))
	}
}

// A FileBoard is a file of its own, for ranks that write no output.
type FileBoard struct {
	fsys   storage.FS
	topic  string
	files  []string // where it may be, best first
	local  bool     // rank 0 listens only on loopback
	posted string
}

// NewFileBoard returns the board of the ranks that share a topic and work on a path. The
// folder of that path is the only one that all hosts are sure to share, but it may be read-only.
func NewFileBoard(fsys storage.FS, env launcher.Env, topic, path string) *FileBoard {
	b := &FileBoard{fsys: fsys, topic: topic, local: env[launcher.EnvListen] == "" && !env.Spread()}
	var temporary string
	if b.local {
		temporary = cmp.Or(env["TMPDIR"], "/tmp")
	}
	for _, dir := range []string{temporary, filepath.Dir(path), env["HOME"]} {
		if dir != "" {
			b.files = append(b.files, filepath.Join(dir, fmt.Sprintf(".sheaf-%d-%s.contact", os.Getuid(), topic)))
		}
	}
	return b
}

func (b *FileBoard) name() string { return b.topic }

func (b *FileBoard) post(_ launcher.Env, a Announcement) error {
	if !a.Contact.Hosted {
		return nil
	}
	var failures []error
	for _, file := range b.files {
		_ = b.fsys.Remove(file) // a launch that died may have left one
		err := b.fsys.WriteNew(file, wire.Encode(&a), 0o600, false)
		if err == nil {
			b.posted = file
			return nil
		}
		_ = b.fsys.Remove(file)
		failures = append(failures, err)
	}
	return fmt.Errorf("rank 0 has nowhere to leave its address for the others: %w", errors.Join(failures...))
}

// Withdraw removes the file, if this rank has posted it. A nil board has none.
func (b *FileBoard) Withdraw() {
	if b != nil && b.posted != "" {
		_ = b.fsys.Remove(b.posted) // one that stays names a coordinator that will soon be gone
		b.posted = ""
	}
}

func (b *FileBoard) look(ctx context.Context, r *Rendezvous) (*Link, error) {
	if b.local && r.trouble == nil {
		r.trouble = fmt.Errorf("if it is on another host, set %s=0.0.0.0", launcher.EnvListen)
	}
	for _, file := range b.files {
		a, ok := b.read(file)
		if !ok {
			continue
		}
		var l *Link
		contact, err := a.From(r.Env)
		if err == nil {
			l, err = r.dial(ctx, contact)
		}
		if err == nil {
			return l, nil
		}
		r.trouble = err
	}
	return nil, nil
}

// read believes only this user's own file, since anybody may write in these folders.
func (b *FileBoard) read(file string) (a Announcement, ok bool) {
	info, err := b.fsys.Lstat(file)
	if err != nil || !info.Mode().IsRegular() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return a, false
	}
	data, err := b.fsys.ReadFile(file)
	return a, err == nil && wire.Decode(data, &a) == nil
}
