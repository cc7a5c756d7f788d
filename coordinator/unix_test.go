//go:build linux

package coordinator_test

import (
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// The second voter stands for one on another host, set up like that on the rank's own.
func TestVotersWithOneSecretAndPortKeepTheirOwnSteps(t *testing.T) {
	near, err := coordinator.Start(t.Context(), coordinator.Config{})
	rig.Must(t, err)
	defer near.Close()
	_, port, _ := net.SplitHostPort(near.Address())
	far, err := coordinator.Start(t.Context(), coordinator.Config{Secret: near.Secret(), Listen: "127.0.0.2:" + port})
	rig.Must(t, err)
	defer far.Close()

	const lease = 10 * time.Second
	for _, c := range []*coordinator.Coordinator{near, far} {
		l, err := client.Dial(t.Context(), client.Contact{Addresses: []string{c.Address()}, Secret: c.Secret()}, client.ForRank(lease, 1))
		rig.Must(t, err)
		defer l.Close()
		settings := wire.Settings{OnLoss: wire.Abort, Lease: lease, JoinTimeout: lease}
		_, err = l.Call(t.Context(), wire.Request{Join: &wire.Join{Path: filepath.Join(t.TempDir(), "out.bp"), Size: 1, Settings: settings}})
		rig.Must(t, err)
		step, _ := (&bpindex.Step{Groups: []bpindex.Group{{Offset: label.Size}}}).AppendBinary(nil)
		if reply, err := l.Call(t.Context(), wire.Request{Page: &wire.Page{Data: step, Commit: &wire.Commit{Ahead: true}}}); reply.Steps != 1 || err != nil {
			t.Errorf("a step for %s gave %d, %v", c.Address(), reply.Steps, err)
		}
	}
}
