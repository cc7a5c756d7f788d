package client

import (
	"fmt"
	"os"
	"slices"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/storage"

	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// An Announcement is what rank 0 posts to say where its job's coordinator is. It holds
// the secret, so only its owner may read it.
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

// From returns the contact for a client on this host.
func (a Announcement) From(env launcher.Env) (Contact, error) {
	contact := a.Contact
	contact.Env = env
	if host, _ := os.Hostname(); host == a.Host {
		return contact, nil
	}
	contact.Addresses = slices.DeleteFunc(slices.Clone(contact.Addresses), transport.IsLoopback)
	if len(contact.Addresses) == 0 {
		return contact, fmt.Errorf("the coordinator on %s listens only for that host", a.Host)
	}
	return contact, nil
}
