package coordinator_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

func TestARankThatComesAfterItsCollectiveOpenHasFailedHearsWhy(t *testing.T) {
	c, err := coordinator.Start(t.Context(), coordinator.Config{})
	rig.Must(t, err)
	defer c.Close()
	const lease = 10 * time.Second
	path, outcomes := filepath.Join(t.TempDir(), "out.bp"), make(chan error, 3)
	join := func(rank, files int) {
		l, err := client.Dial(t.Context(), client.Contact{Addresses: []string{c.Address()}, Secret: c.Secret()}, client.ForRank(lease, 3))
		rig.Must(t, err)
		t.Cleanup(l.Close)
		settings := wire.Settings{OnLoss: wire.Abort, Lease: lease, JoinTimeout: lease, Files: files}
		go func() {
			_, err := l.Call(t.Context(), wire.Request{Join: &wire.Join{Path: path, Token: "one open", Collective: true, Rank: rank, Size: 3, Settings: settings}})
			outcomes <- err
		}()
	}
	expectFailure := func() {
		t.Helper()
		if err := <-outcomes; err == nil || !strings.Contains(err.Error(), "options differ") {
			t.Errorf("a rank got %v", err)
		}
	}
	join(0, 1)
	join(1, 2)
	expectFailure()
	expectFailure()
	join(2, 1)
	expectFailure()
}
