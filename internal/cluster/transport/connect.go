package transport

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/nats-io/nats.go"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/secret"
)

// The variables that hold what a site's NATS servers ask for.
const (
	envCredentials = "SHEAF_NATS_CREDS"
	envToken       = "SHEAF_NATS_TOKEN"
	envUser        = "SHEAF_NATS_USER"
	envPassword    = "SHEAF_NATS_PASSWORD"
	envAuthority   = "SHEAF_NATS_CA"
)

// ErrDenied is matched when a server is there, and trying again would not help.
var ErrDenied = errors.New("access denied")

// IsSite reports whether an address is that of a site's server.
func IsSite(address string) bool {
	return strings.HasPrefix(address, "nats://") || strings.HasPrefix(address, "tls://")
}

func hostPort(address string) string {
	return strings.TrimPrefix(strings.TrimPrefix(address, "nats://"), "tls://")
}

// IsLoopback reports whether an address is, on its face, one of this host alone.
func IsLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(hostPort(address))
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// IsOwnHost reports whether an address is on this host, as far as that shows without a name server.
func IsOwnHost(address string) bool {
	if IsLoopback(address) {
		return true
	}
	host, _, _ := net.SplitHostPort(hostPort(address))
	if ip := net.ParseIP(host); ip != nil {
		networks, _ := net.InterfaceAddrs() // without them it is taken for another host
		return slices.ContainsFunc(networks, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip)
		})
	}
	own, _ := os.Hostname()
	own, _, _ = strings.Cut(own, ".")
	host, _, _ = strings.Cut(host, ".")
	return host == own
}

// Parse reads a list of addresses with commas between them.
func Parse(list string) ([]string, error) {
	addresses := strings.Fields(strings.ReplaceAll(list, ",", " "))
	return addresses, Check(addresses)
}

// Check reports a list that is not the addresses of one coordinator.
func Check(addresses []string) error {
	if len(addresses) == 0 {
		return errors.New("there is no address")
	}
	// This comes first, because the other errors repeat the address.
	if slices.ContainsFunc(addresses, func(address string) bool { return strings.Contains(address, "@") }) {
		return fmt.Errorf("an address must not hold a password or token: use %s, %s, or %s and %s", envCredentials, envToken, envUser, envPassword)
	}
	for _, address := range addresses {
		_, port, err := net.SplitHostPort(hostPort(address))
		if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
			return fmt.Errorf("%q is not HOST:PORT, nats://HOST:PORT or tls://HOST:PORT", address)
		}
		if IsSite(address) != IsSite(addresses[0]) {
			return fmt.Errorf("%s and %s cannot be in one list: give either voters or NATS servers", addresses[0], address)
		}
	}
	return nil
}

// Connect connects to one of the addresses. env has the credentials for a site's servers.
func (b *Bus) Connect(env launcher.Env, addresses []string, options ...nats.Option) (*nats.Conn, error) {
	options = append(options, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	local := !slices.ContainsFunc(addresses, func(address string) bool { return !IsLoopback(address) })
	urls := strings.Join(addresses, ",")
	var conn *nats.Conn
	var err error
	if b.isSite() {
		options = append(options, siteOptions(env)...)
		if !local {
			options = append(options, nats.Secure())
		}
		conn, err = nats.Connect(urls, options...)
	} else {
		options = append(options, nats.Token(b.Token()))
		if local {
			conn, err = nats.Connect(urls, options...)
		}
		// A voter that listens on all interfaces wants TLS on loopback too.
		if !local || errors.Is(err, nats.ErrTLS) {
			conn, err = nats.Connect(urls, append(options, nats.Secure(secret.TLS(b.secret)))...)
		}
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch refused := untrusted || errors.Is(err, nats.ErrAuthorization); {
	case errors.Is(err, nats.ErrSecureConnWanted):
		return nil, fmt.Errorf("%w: it does not offer TLS, which Sheaf requires between hosts", ErrDenied)
	case errors.Is(err, nats.ErrNoServers):
		return nil, syscall.ECONNREFUSED // which the library hides
	case refused && !b.isSite():
		return nil, fmt.Errorf("%w: it has another secret", ErrDenied)
	case refused:
		return nil, fmt.Errorf("%w: %v (see the variables SHEAF_NATS_*)", ErrDenied, err)
	}
	return conn, err
}

func siteOptions(env launcher.Env) (options []nats.Option) {
	for variable, option := range map[string]func(string) nats.Option{
		envCredentials: func(file string) nats.Option { return nats.UserCredentials(file) },
		envToken:       nats.Token,
		envUser:        func(user string) nats.Option { return nats.UserInfo(user, env[envPassword]) },
		envAuthority:   func(file string) nats.Option { return nats.RootCAs(file) },
	} {
		if value := env[variable]; value != "" {
			options = append(options, option(value))
		}
	}
	return options
}
