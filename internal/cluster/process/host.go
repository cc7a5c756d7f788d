package process

import (
	"context"
	"os"
)

type hostKey struct{}

// Host returns the name of the host on which the caller runs.
func Host(ctx context.Context) string {
	if name, simulated := ctx.Value(hostKey{}).(string); simulated {
		return name
	}
	name, _ := os.Hostname() // a host without a name is told from others by nothing else
	return name
}

// OnHost returns the context for a rank that is simulated on a host of that name.
func OnHost(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, hostKey{}, name)
}
