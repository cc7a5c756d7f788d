package worker

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
)

// host returns the address of a coordinator that lasts as long as the test.
func host(t *testing.T, ranks int) (string, error) {
	hosted, contact, err := hostCoordinator(t.Context(), launcher.Environ(), ranks, false, coordinator.Config{})
	if err != nil {
		return "", err
	}
	t.Cleanup(func() { _ = hosted.Close() })
	return contact.Addresses[0], nil
}

func TestRank0KeepsToTheSitesPorts(t *testing.T) {
	// Nothing else listens on this address of the loopback network.
	const ip = "127.78.0.1"
	t.Setenv("SHEAF_LISTEN", ip)
	t.Setenv("SHEAF_PORT", "4400-4402")
	taken := map[string]bool{}
	for range 3 {
		address, err := host(t, 2)
		if err != nil {
			t.Fatal(err)
		}
		taken[address] = true
	}
	for port := 4400; port <= 4402; port++ {
		if !taken[fmt.Sprint(ip, ":", port)] {
			t.Errorf("the coordinators are at %v", taken)
		}
	}
	if _, err := host(t, 2); !errors.Is(err, errPortsTaken) {
		t.Errorf("a fourth gives %v", err)
	}
	if _, err := host(t, 1); err != nil {
		t.Errorf("a program that is alone needs none of them: %v", err)
	}
}

func TestAJobOnOneHostDoesWithoutTheSitesPortIfThatIsTaken(t *testing.T) {
	first, err := host(t, 2)
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(first)
	t.Setenv("SHEAF_PORT", port)
	if second, err := host(t, 2); err != nil || second == first || !strings.HasPrefix(second, "127.0.0.1:") {
		t.Errorf("beside %s it is at %q: %v", first, second, err)
	}
}

func TestABadPortIsRefused(t *testing.T) {
	for _, text := range []string{"0", "http", "65536", "5-4", "4400-", "-4400", "1-2-3", "4400,4401"} {
		t.Setenv("SHEAF_PORT", text)
		if _, err := host(t, 2); err == nil || !strings.Contains(err.Error(), "neither a port nor a range") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
