//go:build linux

package client

import (
	"crypto/rand"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

func TestWhichJobsUseRelays(t *testing.T) {
	const near, far = "127.0.0.1:4300", "192.0.2.1:4300" // neither is dialed
	for _, c := range []struct {
		choice, voter string
		ranks         int
		want          bool
	}{{"", near, 128, false}, {"", near, 129, true}, {"", far, 2, true}, {"", far, 1, false}, {"1", near, 2, true}, {"0", far, 1000, false}} {
		got, err := wantsRelay(launcher.Env{launcher.EnvRelay: c.choice}, Contact{Addresses: []string{c.voter}}, c.ranks)
		if got != c.want || err != nil {
			t.Errorf("%+v gave %t, %v", c, got, err)
		}
	}
	if _, err := wantsRelay(launcher.Env{launcher.EnvRelay: "yes"}, Contact{}, 1); err == nil {
		t.Error("a choice other than 0 or 1 was taken")
	}
}

func TestAPageThatHasATurnDoesNotWaitForTheHostsOtherRanks(t *testing.T) {
	const ranks = 10_000
	for size, want := range map[int]noteKind{wire.Unasked(ranks): noteCollective, wire.Unasked(ranks) + 1: noteUrgent} {
		step := &wire.Request{Page: &wire.Page{Data: make([]byte, size), Commit: new(wire.Commit)}}
		if got := kindOf(step, ranks); got != want {
			t.Errorf("a step of %d bytes is of the kind %d, want %d", size, got, want)
		}
	}
}

func TestTheRelaysOfAProcessLeaveItHalfOfItsDescriptors(t *testing.T) {
	const limit, ranks = 200, 60
	var before syscall.Rlimit
	rig.Must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &before))
	rig.Must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: before.Max}))
	defer func() { rig.Must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &before)) }()
	// Other outputs' relays have most of the half already.
	const taken = limit/2 - ranks/2
	allSockets.Add(taken)
	defer allSockets.Add(-taken)

	address := transport.New(rand.Text(), false).LocalAddress("host")
	listener, err := transport.ListenLocal(address)
	rig.Must(t, err)
	for range ranks {
		conn, err := transport.DialLocal(address)
		rig.Must(t, err)
		defer conn.Close()
	}
	go (&relay{listener: listener}).accept()
	rig.Until(t, "the relay has given up its address", func() bool {
		next, err := transport.ListenLocal(address)
		if err == nil {
			next.Close()
		}
		return err == nil
	})
	if got := allSockets.Load(); got != limit/2 {
		t.Errorf("the relays have %d of %d descriptors", got, limit)
	}
}
