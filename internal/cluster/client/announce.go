package client

import (
	"fmt"
	"net"
	"slices"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/storage"

	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// An Announcement is what a job leaves in its generation, for its owner's eyes
// only, to say where its coordinator is.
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

// From returns the contact for a client on the named host.
func (a Announcement) From(env launcher.Env, host string) (Contact, error) {
	contact := a.Contact
	contact.Env = env
	if host == a.Host {
		return contact, nil
	}
	if contact.Addresses = slices.DeleteFunc(slices.Clone(contact.Addresses), transport.IsLoopback); len(contact.Addresses) == 0 {
		return contact, fmt.Errorf("the coordinator on %s listens only for that host", a.Host)
	}
	return contact, nil
}

// Everywhere returns the addresses of a listener on all interfaces, loopback first.
func Everywhere(port string) ([]string, error) {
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
