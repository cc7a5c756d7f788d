// Package run runs a job on one host: its coordinator and a process for
// each rank. It leaves no process behind, however the job ends.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
)

// A Job is a program to run as several ranks.
type Job struct {
	Command []string
	Ranks   int
	// Voters is the size of the coordinator. With 0, the ranks find or make their own.
	Voters int
	// Voter is the command for one of several voters: see [startCluster].
	Voter []string

	Export   string
	Exporter coordinator.Exporter
	// Force lets the export replace a file. What becomes of an output is up to the program.
	Force  bool
	OnLoss wire.Policy
	// Restarts is how often a rank that fails is started again.
	Restarts int
	// Grace is how long ranks get to end by themselves, and then after SIGTERM.
	Grace time.Duration

	// Files returns descriptors for a rank to inherit, from 3 on. Run closes them.
	Files func(rank int) []*os.File
	// Quiet discards what the ranks print on stdout.
	Quiet bool
	// Peak, if set, is told the most memory that each rank had, as it ends.
	Peak func(bytes int64)
	// Signals are passed on to the ranks. The second kills them.
	Signals <-chan os.Signal
	Logger  *slog.Logger
}

// DefaultGrace leaves time, within Slurm's usual 30 s, to finish the output.
const DefaultGrace = 5 * time.Second

// Complete sets the policy for a lost rank that Restarts implies, and refuses settings that
// contradict each other.
func (job *Job) Complete() error {
	if job.Restarts > 0 {
		job.OnLoss = cmp.Or(job.OnLoss, wire.Wait)
	}
	switch {
	case job.Grace <= 0:
		return errors.New("--grace must be positive")
	case job.Restarts == 0 && job.OnLoss == wire.Wait:
		return errors.New("--on-loss wait needs --restart N, or no rank would come back")
	case job.Restarts > 0 && job.OnLoss != wire.Wait:
		return errors.New("--restart needs --on-loss wait")
	}
	return cmp.Or(job.OnLoss, wire.Abort).Check()
}

// Run returns when all ranks have ended and their outputs are finished.
func Run(ctx context.Context, job Job) error {
	job.Grace = cmp.Or(job.Grace, DefaultGrace)
	job.Logger = cmp.Or(job.Logger, slog.New(slog.DiscardHandler))
	s := &supervisor{Job: job, token: uuid.NewString(), live: map[int]*rankProcess{}, exits: make(chan rankExit, job.Ranks)}
	cores := runtime.GOMAXPROCS(0)
	if share := launcher.Environ().CoreShareOf(cores, job.Ranks); share > 0 {
		s.coreShare = []string{launcher.EnvCores + "=" + strconv.Itoa(share), launcher.EnvSharedCores + "=" + strconv.Itoa(cores)}
	}
	var err error
	if s.program, err = exec.LookPath(job.Command[0]); err != nil {
		return fmt.Errorf("cannot run %s: %w", job.Command[0], errors.Unwrap(err))
	}
	if err := s.prepareExport(); err != nil {
		return err
	}
	defer os.RemoveAll(s.claims)
	defer shareSuspension()()
	if s.voters, err = startVoters(ctx, &s.Job); err != nil {
		return err
	}
	err = s.supervise(ctx)
	if err == nil && s.Export != "" {
		err = s.checkExport()
	}
	return errors.Join(err, s.voters.stop())
}

type supervisor struct {
	Job
	program string
	token   string
	voters  *voters
	// oldExport is the file that the export is to replace, if any.
	oldExport os.FileInfo
	// claims is the folder in which the first output claims the export, if there is one.
	claims string
	// coreShare has the variables that keep each rank to its share of the cores, if it is to.
	coreShare []string

	live        map[int]*rankProcess
	exits       chan rankExit
	news        []wire.Exit
	failure     error // the first
	stopping    bool
	interrupted bool             // a signal has come
	finished    bool             // an output of the program's has been closed
	nextSignal  <-chan time.Time // when the ranks get the next signal
	next        syscall.Signal
}

type rankProcess struct {
	*process
	attempt int
	// lost is the coordinator's reason, if it declared the rank dead while it was still running.
	lost string
}

func (s *supervisor) prepareExport() (err error) {
	if s.Export == "" {
		return nil
	}
	if s.Export, err = fence.ResolveExport(storage.OS, s.Export); err != nil {
		return err
	}
	if err := fence.CheckExport(storage.OS, s.Export, s.Force); err != nil {
		return err
	}
	s.oldExport, _ = os.Stat(s.Export)
	if s.claims, err = os.MkdirTemp("", "sheaf-export-"); err != nil {
		s.claims, err = os.MkdirTemp(filepath.Dir(s.Export), ".sheaf-export-")
	}
	if err == nil {
		s.claims, err = filepath.Abs(s.claims)
	}
	return err
}

func (s *supervisor) checkExport() error {
	if info, err := os.Stat(s.Export); err != nil || os.SameFile(info, s.oldExport) {
		return fmt.Errorf("%s was not written: the program opened no output, or chose an export of its own", s.Export)
	}
	return nil
}

func (s *supervisor) supervise(ctx context.Context) error {
	for rank := 0; rank < s.Ranks && !s.stopping; rank++ {
		s.start(rank, 0)
	}
	// Exits are reported repeatedly, because a rank may die before its job has begun. The replies
	// also name the ranks whose heartbeats have stopped.
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for done := ctx.Done(); len(s.live) > 0; {
		select {
		case e := <-s.exits:
			s.ended(e)
		case sig := <-s.Signals:
			s.interrupt(sig.(syscall.Signal))
		case <-done:
			done = nil
			s.interrupt(syscall.SIGTERM)
		case <-s.nextSignal:
			s.Logger.Warn(fmt.Sprintf("sending %s to the %d ranks that have not ended", unix.SignalName(s.next), len(s.live)))
			s.escalate()
		case <-ticker.C:
		}
		if len(s.exits) > 0 {
			continue
		}
		reply := s.reportExits()
		tolerated := s.OnLoss == wire.Continue && s.finished && len(reply.Failures) == 0
		// The others may be waiting for the dead rank in a way that Sheaf cannot see.
		if reply.Running == 0 && s.failure != nil && !s.stopping && !tolerated {
			s.stopping, s.nextSignal, s.next = true, time.After(s.Grace), syscall.SIGTERM
		}
	}
	return s.awaitOutputs()
}

func (s *supervisor) start(rank, attempt int) {
	cmd := exec.Command(s.program)
	cmd.Args, cmd.Stdout, cmd.Stderr = s.Command, os.Stdout, os.Stderr
	if s.Quiet {
		cmd.Stdout = nil
	}
	cmd.Env = append(cmd.Environ(), s.environment(rank, attempt)...)
	if rank == 0 {
		cmd.Stdin = standardInput()
	}
	if s.Files != nil {
		cmd.ExtraFiles = s.Files(rank)
	}
	p, err := spawn(cmd, func(how string, failed bool) {
		s.exits <- rankExit{wire.Exit{Rank: rank, Attempt: attempt, How: how}, failed}
	})
	if err != nil {
		s.failure = cmp.Or(s.failure, fmt.Errorf("cannot start rank %d: %w", rank, err))
		s.news = append(s.news, wire.Exit{Rank: rank, Attempt: attempt, How: "could not be started", Final: true})
		s.interrupt(syscall.SIGTERM)
		return
	}
	s.live[rank] = &rankProcess{process: p, attempt: attempt}
}

func (s *supervisor) environment(rank, attempt int) []string {
	env := []string{
		launcher.EnvCoordinator + "=" + strings.Join(s.voters.contact.Addresses, ","),
		launcher.EnvSecret + "=" + s.voters.contact.Secret,
		launcher.EnvAnnounce + "=1",
		launcher.EnvRank + "=" + strconv.Itoa(rank),
		launcher.EnvSize + "=" + strconv.Itoa(s.Ranks),
		launcher.EnvJob + "=" + s.token,
		launcher.EnvAttempt + "=" + strconv.Itoa(attempt),
		// What an outer launch has said about its export does not hold for this one.
		launcher.EnvExport + "=" + s.Export, launcher.EnvExportClaim + "=", launcher.EnvExportTaken + "=", launcher.EnvForce + "=",
	}
	if s.Export != "" {
		env = append(env, launcher.EnvExportClaim+"="+filepath.Join(s.claims, "output-"))
	}
	env = append(env, s.coreShare...)
	if s.Force {
		env = append(env, launcher.EnvForce+"=1")
	}
	if s.OnLoss != "" {
		env = append(env, launcher.EnvOnLoss+"="+string(s.OnLoss))
	}
	return env
}

type rankExit struct {
	wire.Exit
	failed bool
}

func (s *supervisor) ended(e rankExit) {
	e.How = cmp.Or(s.live[e.Rank].lost, e.How)
	if s.Peak != nil {
		s.Peak(s.live[e.Rank].peak)
	}
	delete(s.live, e.Rank)
	e.Final = !e.failed || s.stopping || s.failure != nil || e.Attempt >= s.Restarts
	s.news = append(slices.DeleteFunc(s.news, func(old wire.Exit) bool { return old.Rank == e.Rank }), e.Exit)
	if !e.Final {
		// A job that has ended cannot be rejoined, and is not to be done again.
		reply := s.reportExits()
		e.Final = reply.Err != nil || len(reply.Failures) > 0 || reply.Running == 0 && s.finished
		if !e.Final {
			s.Logger.Warn(fmt.Sprintf("rank %d %s: starting it again", e.Rank, e.How))
			s.start(e.Rank, e.Attempt+1)
			return
		}
		s.news[len(s.news)-1] = e.Exit
	}
	if e.failed && s.failure == nil {
		s.reportExits() // it may have failed because another fell silent
		s.failure = cmp.Or(s.failure, fmt.Errorf("rank %d %s", e.Rank, e.How))
	}
}

// interrupt passes a signal on. Ranks may use their grace to close the output; if
// they just die, the coordinator finishes it.
func (s *supervisor) interrupt(sig syscall.Signal) {
	s.failure = cmp.Or(s.failure, fmt.Errorf("stopped by a signal (%v)", sig))
	s.stopping, s.interrupted = true, true
	if s.next != syscall.SIGKILL {
		s.next = sig
	}
	s.escalate()
}

func (s *supervisor) escalate() {
	for _, p := range s.live {
		p.signal(s.next)
	}
	s.nextSignal, s.next = time.After(s.Grace), syscall.SIGKILL
}

// reportExits reports the ranks that have ended, and learns how the jobs stand.
func (s *supervisor) reportExits() wire.Reply {
	reply := s.voters.call(wire.Request{Exited: &wire.Exited{Token: s.token, Ranks: s.news, Hurry: s.interrupted}})
	s.finished = s.finished || reply.Ended > 0
	for _, silent := range reply.Silent {
		if p := s.live[silent.Rank]; p != nil && p.attempt == silent.Attempt && p.lost == "" {
			p.lost = silent.How
			p.signal(syscall.SIGKILL)
			if p.attempt >= s.Restarts {
				s.failure = cmp.Or(s.failure, fmt.Errorf("rank %d %s", silent.Rank, silent.How))
			}
		}
	}
	return reply
}

// awaitOutputs waits for the coordinator to finish what the ranks left open.
func (s *supervisor) awaitOutputs() error {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		reply := s.reportExits()
		switch {
		case reply.Err != nil:
			return errors.Join(s.failure, reply.Err)
		case reply.Running == 0 && s.failure == nil && len(reply.Failures) > 0:
			return errors.New(reply.Failures[0])
		case reply.Running == 0:
			return s.failure
		}
		select {
		case sig := <-s.Signals:
			if s.next == syscall.SIGKILL {
				return errors.Join(s.failure, errors.New("the output was left unfinished"))
			}
			s.interrupt(sig.(syscall.Signal))
		case <-time.After(pause):
		}
	}
}
