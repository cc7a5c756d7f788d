package client

import (
	"fmt"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/secret"
	"github.com/sheaf/sheaf/internal/cluster/transport"
)

// FromEnv returns the coordinator that the environment names, if it names one.
func FromEnv(env launcher.Env) (contact Contact, given bool, err error) {
	list := env[launcher.EnvCoordinator]
	if list == "" {
		return contact, false, nil
	}
	if contact.Addresses, err = transport.Parse(list); err != nil {
		return contact, true, fmt.Errorf("%s: %w", launcher.EnvCoordinator, err)
	}
	contact.Env = env
	contact.Secret, err = secret.Find(env, "")
	return contact, true, err
}
