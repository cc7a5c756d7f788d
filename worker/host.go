package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
)

// A connection is a rank's tie to its coordinator.
type connection struct {
	link   *client.Link
	hosted *coordinator.Coordinator // in rank 0, if the job has no other
	// contact is how to reach hosted, and spread says that it serves several hosts.
	contact client.Contact
	spread  bool
}

// closeLink disconnects. A coordinator in this process first serves the other ranks until they
// have left too, or until ctx ends. They then learn that rank 0 has gone.
func (c *connection) closeLink(ctx context.Context) {
	if c.link != nil {
		c.link.Close()
	}
	if c.hosted != nil {
		_ = c.hosted.Drain(ctx)
		_ = c.hosted.Close() // it has no files of its own
	}
}

// hostCoordinator starts a coordinator in this process, and returns how to reach it. It
// listens beyond loopback only if the user says so, or the ranks are spread over several hosts.
func hostCoordinator(ctx context.Context, env launcher.Env, ranks int, spread bool, config coordinator.Config) (hosted *coordinator.Coordinator, contact client.Contact, err error) {
	host := env[launcher.EnvListen]
	if host == "" && spread {
		host = "0.0.0.0"
	}
	ports, err := parsePorts(env[launcher.EnvPort])
	if err != nil {
		return nil, contact, err
	}
	config.Logger = cmp.Or(config.Logger, slog.New(warnings{slog.Default().Handler()}))
	if ranks == 1 { // nobody else has to come
		host, ports = "", portRange{}
	}
	ip := cmp.Or(host, "127.0.0.1")
	if net.ParseIP(ip) == nil {
		if ip, err = interfaceAddress(host); err != nil {
			return nil, contact, fmt.Errorf("%s=%q is neither an IP address nor an interface that has one", launcher.EnvListen, host)
		}
	}
	hosted, err = ports.start(ctx, ip, config)
	if host == "" && errors.Is(err, errPortsTaken) { // no firewall stands between the ranks of one host
		hosted, err = portRange{}.start(ctx, ip, config)
	}
	if err != nil {
		return nil, contact, err
	}
	contact = client.Contact{Addresses: []string{hosted.Address()}, Secret: hosted.Secret(), HostedByRank0: true, Hosted: true}
	if net.ParseIP(ip).IsUnspecified() {
		_, port, _ := net.SplitHostPort(hosted.Address())
		contact.Addresses, err = allAddresses(port)
	}
	return hosted, contact, err
}

// warnings is a log handler that passes on only warnings and errors.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.Handler.WithAttrs(attrs)}
}

// interfaceAddress returns a network interface's first address.
func interfaceAddress(name string) (string, error) {
	i, err := net.InterfaceByName(name)
	if err != nil {
		return "", err
	}
	networks, _ := i.Addrs()
	for _, network := range networks {
		if n, ok := network.(*net.IPNet); ok && !n.IP.IsLinkLocalUnicast() {
			return n.IP.String(), nil
		}
	}
	return "", os.ErrNotExist
}

// allAddresses returns the addresses of a listener on all interfaces, loopback first.
func allAddresses(port string) ([]string, error) {
	interfaces, err := net.Interfaces()
	addresses := []string{net.JoinHostPort("127.0.0.1", port)}
	for _, i := range interfaces {
		networks, _ := i.Addrs() // the others may do
		for _, network := range networks {
			if n, ok := network.(*net.IPNet); ok && i.Flags&net.FlagUp != 0 && n.IP.IsGlobalUnicast() {
				addresses = append(addresses, net.JoinHostPort(n.IP.String(), port))
			}
		}
	}
	return addresses, err
}
