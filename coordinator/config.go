package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/secret"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// An Exporter converts the output source to target. Unless it is asked to replace any
// file there, it may replace only an earlier export of source. export.AtClose is one. The
// target is in a temporary folder, from which the coordinator publishes it.
type Exporter func(ctx context.Context, source, target string, replace bool) error

// Config configures a voter. The zero value is a lone voter on a free loopback
// port, with its log in memory.
type Config struct {
	// Secret is what workers and other voters must know: at least 16 characters.
	// The default is a fresh one.
	Secret string
	// Exporter serves the jobs that ask for an export. Without it they are refused.
	Exporter Exporter
	// Logger gets a line for each event in the life of a job or of the cluster.
	// The default is silence.
	Logger *slog.Logger
	// Root, if set, is the folder outside which jobs are refused.
	Root string
	// FS is for Sheaf's own tests, which put faults between it and the outputs.
	FS storage.FS

	// Listen is the HOST:PORT of the voter's own NATS server, which requires TLS
	// unless HOST is a loopback address. Port 0 is a free port, or the one that a
	// voter with a Dir had before.
	Listen string
	// NATS lists the URLs of a site's NATS servers, to use instead of Listen.
	NATS []string

	// Dir is a folder on a local disk for the voter's log. Only a voter that has
	// one can be restarted, or be one of several. The rest of the fields need it.
	Dir string
	// NoSync does not sync the log, for a cluster that would not outlive its host.
	NoSync bool
	// Raft is the HOST:PORT for the other voters. The default is the port after
	// that of Listen.
	Raft string
	// Join lists the addresses of a cluster's voters, or of its NATS servers. A
	// voter whose Dir is new asks them to take it in, and without Join founds a
	// cluster. It replaces a voter that had its address.
	Join []string
	// Replace names another voter to remove, when this one is taken in.
	Replace string
	// ElectionTimeout is how long the leader may be silent before another is
	// chosen. The default is 250 ms. Large jobs lengthen it, up to 2 s.
	ElectionTimeout time.Duration

	env launcher.Env // for the credentials of a site's NATS servers
}

const (
	anyLoopbackPort        = "127.0.0.1:0"
	defaultElectionTimeout = 250 * time.Millisecond
	minElectionTimeout     = 20 * time.Millisecond
)

// complete fills in the defaults, and reports what cannot work.
func (c *Config) complete() (err error) {
	c.env = launcher.Environ()
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.ElectionTimeout = cmp.Or(c.ElectionTimeout, defaultElectionTimeout)
	switch {
	case c.Dir == "" && (len(c.Join) > 0 || c.Raft != ""):
		return errors.New("a voter in a cluster needs a folder for its log")
	case c.Dir != "" && c.Secret == "":
		return errors.New("a voter with a log needs a secret that outlives it")
	case c.Replace != "" && len(c.Join) == 0:
		return errors.New("a voter can replace another only by joining its cluster")
	case c.ElectionTimeout < minElectionTimeout:
		return fmt.Errorf("the election timeout must be at least %v", minElectionTimeout)
	}
	c.Secret = cmp.Or(c.Secret, rand.Text())
	if err := errors.Join(secret.Check(c.Secret), c.completeAddresses()); err != nil || c.Root == "" {
		return err
	}
	if c.Root, err = paths.Resolve(c.FS, c.Root); err != nil {
		return fmt.Errorf("the root %w", err)
	}
	if info, err := c.FS.Stat(c.Root); err != nil || !info.IsDir() {
		return fmt.Errorf("the root %s is not a folder", c.Root)
	}
	return nil
}

func (c *Config) completeAddresses() error {
	for _, list := range [][]string{c.NATS, c.Join} {
		if len(list) == 0 {
			continue
		}
		if err := transport.Check(list); err != nil {
			return err
		}
		if site := len(c.NATS) > 0; site && !transport.IsSite(list[0]) {
			return fmt.Errorf("%s must be the nats:// or tls:// URL of a NATS server", list[0])
		} else if !site && transport.IsSite(list[0]) {
			return fmt.Errorf("a voter that has its own NATS server cannot join through %s", list[0])
		}
	}
	if len(c.NATS) > 0 && c.Listen != "" {
		return errors.New("a voter uses either a NATS server of its own or the site's")
	}
	c.Listen = cmp.Or(c.Listen, anyLoopbackPort)
	host, port, err := splitAddress(c.Listen)
	if err != nil {
		return err
	}
	if port != 0 {
		port++
	}
	c.Raft = cmp.Or(c.Raft, joinAddress(host, port))
	if c.Dir != "" {
		_, _, err = splitAddress(c.Raft)
	}
	return err
}

func splitAddress(address string) (host string, port int, err error) {
	host, service, err := net.SplitHostPort(address)
	if err == nil {
		port, err = net.LookupPort("tcp", service)
	}
	if err != nil {
		return "", 0, fmt.Errorf("%q is not HOST:PORT", address)
	}
	return host, port, nil
}

func joinAddress(host string, port int) string { return net.JoinHostPort(host, fmt.Sprint(port)) }

// advertise returns how others reach a listener that was asked for address.
func advertise(address string, bound net.Addr) string {
	host, _, _ := net.SplitHostPort(address)
	tcp := bound.(*net.TCPAddr)
	if tcp.IP.IsUnspecified() {
		host, _ = os.Hostname()
	}
	return joinAddress(host, tcp.Port)
}
