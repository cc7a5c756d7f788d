package run

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// voters is a job's coordinator, and the supervisor's connection to it.
type voters struct {
	contact client.Contact
	link    *client.Link // nil if rank 0 is to host the coordinator
	close   func() error
}

// The link outlasts any wait of the ranks for stopped voters, since they decide when to give up.
var timing = client.Timing{Lease: 10 * time.Second, Beat: 200 * time.Millisecond, Patience: math.MaxInt64}

func startVoters(ctx context.Context, job *Job) (v *voters, err error) {
	switch job.Voters {
	case 0:
		return new(voters), nil
	case 1:
		own, err := coordinator.Start(ctx, coordinator.Config{Logger: job.Logger, Exporter: job.Exporter})
		if err != nil {
			return nil, err
		}
		v = &voters{contact: client.Contact{Addresses: []string{own.Address()}, Secret: own.Secret()}, close: own.Close}
	default:
		if v, err = startCluster(ctx, job); err != nil {
			return nil, err
		}
	}
	if v.link, err = client.Dial(ctx, v.contact, timing); err != nil {
		return nil, errors.Join(err, v.close())
	}
	return v, nil
}

// errNoAnswer means that the voters are stopped, and may yet go on.
var errNoAnswer = wire.Errorf(wire.Aborted, "the coordinator has not answered for %v", timing.Lease)

// call sends a request, and puts any error in the reply. It waits for at most one lease, so that
// signals are still handled.
func (v *voters) call(request wire.Request) wire.Reply {
	if v.link == nil {
		return wire.Reply{}
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), timing.Lease, errNoAnswer)
	defer cancel()
	reply, err := v.link.Call(ctx, request)
	reply.Err = wire.Pack(err)
	return reply
}

func (v *voters) stop() error {
	if v.link == nil {
		return nil
	}
	v.link.Close()
	return v.close()
}

// startTimeout bounds the start of one voter.
const startTimeout = time.Minute

// A cluster is a job's voters, each a process with its log in a temporary folder.
// One that dies is started again.
type cluster struct {
	job     *Job
	dir     string
	contact client.Contact
	ctx     context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// startCluster runs job.Voter with the flags --data and --join. It must print its
// address when it is ready, and end with its standard input.
func startCluster(ctx context.Context, job *Job) (_ *voters, err error) {
	c := &cluster{job: job, contact: client.Contact{Secret: rand.Text()}}
	if c.dir, err = os.MkdirTemp("", "sheaf-voters-"); err != nil {
		return nil, err
	}
	c.ctx, c.end = context.WithCancel(context.WithoutCancel(ctx))
	for i := range job.Voters {
		args := slices.Concat(job.Voter, []string{"--data", filepath.Join(c.dir, strconv.Itoa(i))})
		if i > 0 {
			args = append(args, "--join", strings.Join(c.contact.Addresses, ","))
		}
		address, ended, err := c.start(args)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot start voter %d: %w", i, err), c.close())
		}
		c.contact.Addresses = append(c.contact.Addresses, address)
		c.running.Go(func() { c.restartOnExit(args, address, ended) })
	}
	return &voters{contact: c.contact, close: c.close}, nil
}

// start returns when a voter is ready. ended will say how it ended.
func (c *cluster) start(args []string) (address string, ended <-chan string, err error) {
	ours, theirs, err := SocketPair()
	if err != nil {
		return "", nil, err
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(cmd.Environ(), launcher.EnvSecret+"="+c.contact.Secret)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, theirs, os.Stderr
	how, gone := make(chan string, 1), make(chan struct{})
	p, err := spawn(cmd, func(text string, _ bool) { how <- text; close(gone) })
	_ = theirs.Close()
	if err != nil {
		return "", nil, errors.Join(err, ours.Close())
	}
	c.running.Go(func() {
		defer ours.Close()
		stop := context.AfterFunc(c.ctx, func() { p.signal(syscall.SIGKILL) }) // its log is about to be deleted
		defer stop()
		<-gone
	})
	defer time.AfterFunc(startTimeout, func() { p.signal(syscall.SIGKILL) }).Stop()
	if address, err = bufio.NewReader(ours).ReadString('\n'); err != nil {
		return "", nil, errors.New("it " + <-how)
	}
	return strings.TrimSpace(address), how, nil
}

func (c *cluster) restartOnExit(args []string, address string, ended <-chan string) {
	for {
		how := <-ended
		if c.ctx.Err() != nil {
			return
		}
		c.job.Logger.Warn(fmt.Sprintf("the voter at %s %s: starting it again", address, how))
		for pause := 100 * time.Millisecond; ; pause = min(2*pause, 30*time.Second) {
			select {
			case <-time.After(pause):
			case <-c.ctx.Done():
				return
			}
			var err error
			if _, ended, err = c.start(args); err == nil {
				break
			}
		}
	}
}

func (c *cluster) close() error {
	c.end()
	c.running.Wait()
	return os.RemoveAll(c.dir)
}
