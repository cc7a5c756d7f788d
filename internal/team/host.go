package team

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/launcher"
	"github.com/sheaf/sheaf/internal/link"
	"github.com/sheaf/sheaf/internal/wire"
)

// listenHost returns where rank 0 listens, or "" for loopback: beyond that only if
// the launcher or the user says that it must.
func listenHost() string {
	if host := os.Getenv(launcher.EnvListen); host != "" || !launcher.Spread(os.Getenv) {
		return host
	}
	return "0.0.0.0"
}

// Host starts a coordinator in this process, and returns how to reach it.
func Host(ctx context.Context, ranks int, config coordinator.Config) (hosted *coordinator.Coordinator, contact link.Contact, err error) {
	host := listenHost()
	if host != "" && ranks > 1 {
		if config.Listen = net.JoinHostPort(host, "0"); net.ParseIP(host) == nil {
			if config.Listen, err = interfaceAddress(host); err != nil {
				return nil, contact, fmt.Errorf("%s=%q is neither an IP address nor an interface that has one", launcher.EnvListen, host)
			}
		}
	}
	if hosted, err = coordinator.Start(ctx, config); err != nil {
		return nil, contact, err
	}
	contact = link.Contact{Addresses: []string{hosted.Address()}, Secret: hosted.Secret(), Mortal: true, Hosted: true}
	if config.Listen != "" && net.ParseIP(host).IsUnspecified() {
		_, port, _ := net.SplitHostPort(hosted.Address())
		contact.Addresses, err = link.Everywhere(port)
	}
	return hosted, contact, err
}

// FirstPause is the shortest time between a rank's looks for rank 0's address. All
// ranks together make at most 20,000 a second, which one metadata server must bear.
func FirstPause(ranks int) time.Duration { return time.Duration(max(4, ranks)) * 50 * time.Microsecond }

// AwaitRank0 is the pause between two looks for rank 0's address.
func AwaitRank0(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return fmt.Errorf("rank 0, which hosts the coordinator, has not joined: %w", context.Cause(ctx))
	}
}

// Rank0Absent is the error of a rank that has given up looking.
func Rank0Absent(ranks int, timeout time.Duration) error {
	return wire.Errorf(wire.Aborted, "rank 0 of %d, which hosts the coordinator, did not join within %v", ranks, timeout)
}

// interfaceAddress returns any port of a network interface's first address.
func interfaceAddress(name string) (string, error) {
	i, err := net.InterfaceByName(name)
	if err != nil {
		return "", err
	}
	networks, _ := i.Addrs()
	for _, network := range networks {
		if n, ok := network.(*net.IPNet); ok && !n.IP.IsLinkLocalUnicast() {
			return net.JoinHostPort(n.IP.String(), "0"), nil
		}
	}
	return "", os.ErrNotExist
}
