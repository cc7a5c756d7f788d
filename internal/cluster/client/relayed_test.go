//go:build linux

package client

import (
	"testing"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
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
