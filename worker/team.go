package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// A Team lets the ranks of a job wait for each other and agree, outside any writer. They meet
// at the job's coordinator, or else at one in rank 0.
type Team struct {
	env      launcher.Env
	place    launcher.Place
	timeouts launcher.Timeouts
	topic    string
	warn     func(text string)
	rounds   int
	failed   bool

	link   *client.Link
	hosted *coordinator.Coordinator
	notice string // the file that says where that is, until all have come
}

// Gather connects a rank to those that have the same file in hand.
func Gather(ctx context.Context, path string, job Job) (*Team, error) {
	return gather(ctx, launcher.Environ(), path, launcher.Place{Rank: job.Rank, Size: job.Size, Job: job.ID}, new(Options))
}

func gather(ctx context.Context, env launcher.Env, path string, place launcher.Place, opts *Options) (_ *Team, err error) {
	resolved, err := paths.Resolve(storage.OS, path)
	if err != nil {
		return nil, err
	}
	timeouts, err := env.Timeouts(opts.Lease, opts.JoinTimeout)
	if err != nil {
		return nil, err
	}
	t := &Team{env: env, place: place, timeouts: timeouts, topic: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, place.Size, "\x00", place.Job, "\x00", resolved)))[:32]}
	t.warn = func(text string) { slog.Warn(path + ": " + text) }
	timing := client.ForPlace(place, timeouts, t.warn)
	contact, given, err := client.FromEnv(env)
	if !given && place.Rank != 0 {
		t.link, err = t.seek(ctx, t.notices(resolved), timing)
		return t, err
	}
	if !given {
		if t.hosted, contact, err = hostCoordinator(ctx, env, place.Size, env.Spread(), coordinator.Config{}); err == nil {
			err = t.announce(t.notices(resolved), contact)
		}
	}
	if err == nil {
		t.link, err = client.Dial(ctx, contact, timing)
	}
	if err != nil {
		t.Leave(ctx)
	}
	return t, err
}

// notices lists where rank 0 may say how to reach it, best first. The output's own
// folder is the only one that all hosts are sure to share, but may be read-only.
func (t *Team) notices(output string) (files []string) {
	dirs := []string{os.TempDir()}
	if listenHost(t.env, t.env.Spread()) != "" {
		dirs = dirs[:0]
	}
	dirs = append(dirs, filepath.Dir(output))
	if home, err := os.UserHomeDir(); err == nil {
		dirs = append(dirs, home)
	}
	for _, dir := range dirs {
		files = append(files, filepath.Join(dir, fmt.Sprintf(".sheaf-%d-%s.contact", os.Getuid(), t.topic)))
	}
	return files
}

func (t *Team) announce(notices []string, contact client.Contact) error {
	here, _ := os.Hostname()
	var failures []error
	for _, notice := range notices {
		_ = storage.OS.Remove(notice) // a launch that died may have left one
		err := storage.OS.WriteNew(notice, wire.Encode(&client.Announcement{Host: here, Contact: contact}), 0o600, false)
		if err == nil {
			t.notice = notice
			return nil
		}
		_ = storage.OS.Remove(notice)
		failures = append(failures, err)
	}
	return fmt.Errorf("rank 0 has nowhere to leave its address for the others: %w", errors.Join(failures...))
}

func (t *Team) seek(ctx context.Context, notices []string, timing client.Timing) (*client.Link, error) {
	ctx, stop := t.env.WatchSiblings(ctx, t.place)
	defer stop()
	defer t.env.Explain(t.place, t.warn)()
	search := client.Search{Place: t.place, Timing: timing, Timeout: t.timeouts.JoinTimeout}
	if listenHost(t.env, t.env.Spread()) == "" {
		search.Trouble = fmt.Errorf("if it is on another host, set %s=0.0.0.0", launcher.EnvListen)
	}
	here, _ := os.Hostname()
	return search.Run(ctx, func() (*client.Link, error) {
		for _, notice := range notices {
			a, ok := readNotice(notice)
			if !ok {
				continue
			}
			var l *client.Link
			contact, err := a.From(t.env, here)
			if err == nil {
				l, err = client.Dial(ctx, contact, timing)
			}
			if err == nil {
				return l, nil
			}
			search.Trouble = err
		}
		return nil, nil
	})
}

// readNotice believes only this user's own file: anybody may write in those folders.
func readNotice(path string) (a client.Announcement, ok bool) {
	info, err := storage.OS.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return a, false
	}
	data, err := storage.OS.ReadFile(path)
	return a, err == nil && wire.Decode(data, &a) == nil
}

// Rank returns this rank's number.
func (t *Team) Rank() int { return t.place.Rank }

// Size returns the number of ranks.
func (t *Team) Size() int { return t.place.Size }

// Meet waits for all ranks, and returns what rank 0 said and the sums of their counts.
// If any brings a failure, all get it.
func (t *Team) Meet(ctx context.Context, say string, counts []int64, failure error) (said string, sums []int64, err error) {
	t.rounds++
	ctx, stop := t.env.WatchSiblings(ctx, t.place)
	defer stop()
	if t.rounds == 1 {
		defer t.env.Explain(t.place, t.warn)()
	}
	reply, err := t.link.Call(ctx, wire.Request{Barrier: &wire.Barrier{
		Topic: t.topic, Round: t.rounds, Token: t.place.Job, Rank: t.place.Rank, Size: t.place.Size,
		Broadcast: say, Counts: counts, Failure: wire.Pack(failure), Timeout: t.timeouts.JoinTimeout, Lease: t.timeouts.Lease,
	}})
	t.failed = err != nil
	// A rank that hurries on to open the output again must not find it.
	t.withdraw()
	return reply.Broadcast, reply.Sums, err
}

func (t *Team) withdraw() {
	if t.notice != "" {
		_ = storage.OS.Remove(t.notice) // nobody could use what stays
		t.notice = ""
	}
}

// Leave ends the rank's part. Rank 0 waits for the others to have left.
func (t *Team) Leave(ctx context.Context) {
	t.withdraw()
	if t.link != nil {
		t.link.Close()
	}
	if t.hosted != nil {
		limit := t.timeouts.Patience
		if t.failed {
			limit = t.timeouts.Lease
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		_ = t.hosted.Drain(ctx) // the others then learn that rank 0 has gone
		_ = t.hosted.Close()    // it has no files
	}
}
