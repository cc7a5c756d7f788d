package run

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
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
		c, err := startCluster(ctx, job)
		if err != nil {
			return nil, err
		}
		v = &voters{contact: c.contact, close: c.close}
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
