//go:build linux

package faults

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/cluster/secret"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/storage"
)

func TestAJobSpreadOverHostsNeedsNoSetting(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, 2)
	a, b := n.hosts[0], n.hosts[1]
	for launcher, env := range map[string][]string{
		"Open MPI": {"OMPI_COMM_WORLD_SIZE=3", "OMPI_COMM_WORLD_LOCAL_SIZE=2"},
		"MPICH":    {"PMI_SIZE=3", "MPI_LOCALNRANKS=2"},
		"Slurm":    {"SLURM_STEP_NUM_NODES=2"},
		"by hand":  {"SHEAF_LISTEN=eth0"},
	} {
		j := launchOn(t, play.Rank{Path: output(t), Run: 1, Steps: 3, Mishaps: []play.Mishap{{Step: 1}}}, []host{a, a, b}, env...)
		j.held()
		contact, _ := filepath.Glob(j.Path + ".journal/1/contact")
		if info, err := os.Stat(contact[0]); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: the contact file: %v, %v", launcher, info, err)
		}
		c := &cluster{t: t, desk: b}
		port := c.awaitOf(j.Path, "it answers another host", func(status) bool { return true }).Leader
		port = port[strings.LastIndex(port, ":")+1:]
		rig.Contains(t, b.command("bash", "-c", "head -n 1 </dev/tcp/"+a.ip+"/"+port).Output(t), `"tls_required":true`, `"tls_verify":true`, `"auth_required":true`)
		touch(t, j.Path+".go")
		j.succeed()
		j.checkFinished(3)

		index, err := native.Open(storage.OS, j.Path)
		rig.Must(t, err)
		if !index.Setup().Durable {
			t.Errorf("%s: the job was not durable", launcher)
		}
		rig.Must(t, index.Close())
	}

	j := launchOn(t, play.Rank{Path: output(t), Steps: 1}, []host{a, b}, "SHEAF_JOIN_TIMEOUT=2s", "SHEAF_LEASE=1s")
	j.fail(2)
	rig.Contains(t, j.logs(), "listens only for that host: set SHEAF_LISTEN")
}

func TestAJobOnOneHostListensOnlyOnLoopback(t *testing.T) {
	t.Parallel()
	h := newNetwork(t, 1).hosts[0]
	j := launchOn(t, play.Rank{Path: output(t), Steps: 2, Mishaps: []play.Mishap{{Step: 1}}}, []host{h, h},
		"OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_LOCAL_SIZE=2")
	j.held()
	if listeners := h.shell(t, "ss -Hltn"); strings.Count(listeners, "\n") != 1 || !strings.Contains(listeners, " 127.0.0.1:") {
		t.Errorf("the listeners are:\n%s", listeners)
	}
}

func TestARankWithAnotherSecretIsRefused(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, 2)
	for _, c := range []*cluster{n.cluster(1), standing(t, 1)} {
		part := play.Rank{Path: c.output("out"), Run: 1, Steps: 1}
		launchOn(t, part, []host{c.desk}, append(c.env(), "SHEAF_SECRET=another secret, long enough")...).fail(1, "it has another secret")
		launchOn(t, part, []host{c.desk}, append(c.env(), "SHEAF_SECRET=")...).fail(1, "secret is missing")

		file := filepath.Join(t.TempDir(), "secret")
		rig.Must(t, os.WriteFile(file, []byte(c.secret+"\r\n"), 0o600))
		j := launchOn(t, part, []host{c.desk}, append(c.env(), "SHEAF_SECRET=", "SHEAF_SECRET_FILE="+file)...)
		j.succeed()
		j.checkFinished(1)
	}
}

// A client that does not check the voter is refused all the same.
func TestAVoterRefusesClientsThatLackTheSecretOrTLS(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	raft := probe.Addr().String()
	rig.Must(t, probe.Close())
	// To Sheaf, only an address that is plainly loopback may do without TLS.
	v := c.add(host{}, "--raft", raft, "--listen", "LOCALHOST:0")

	careless := func(shared string) *tls.Config {
		config := secret.TLS(shared)
		config.InsecureSkipVerify = true
		return config
	}
	token := nats.Token(transport.New(c.secret, false).Token())
	connect := func(options ...nats.Option) error {
		conn, err := nats.Connect(v.address, options...)
		if err == nil {
			conn.Close()
		}
		return err
	}
	// A voter waits for an accepted client to speak, and hangs up on any other.
	dial := func(config *tls.Config) error {
		conn, err := tls.Dial("tcp", raft, config)
		if err != nil {
			return err
		}
		defer conn.Close()
		rig.Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		_, _ = conn.Write([]byte{0xff}) // no such request: a polite end follows
		_, err = io.ReadAll(conn)
		return err
	}
	stranger, forgetful := careless("another secret, long enough"), careless(c.secret)
	forgetful.NextProtos = []string{"sheaf-raft-2/another log"}
	if err := errors.Join(connect(token, nats.Secure(careless(c.secret))), dial(careless(c.secret))); err != nil {
		t.Errorf("a client with the secret: %v", err)
	}
	for client, err := range map[string]error{
		"NATS, no token":            connect(nats.Secure(careless(c.secret))),
		"NATS, no certificate":      connect(token, nats.Secure(&tls.Config{InsecureSkipVerify: true})),
		"NATS, another certificate": connect(token, nats.Secure(stranger)),
		"raft, no certificate":      dial(&tls.Config{InsecureSkipVerify: true}),
		"raft, another certificate": dial(stranger),
		"raft, another log":         dial(forgetful),
	} {
		if err == nil {
			t.Errorf("%s: let in", client)
		}
	}
}
