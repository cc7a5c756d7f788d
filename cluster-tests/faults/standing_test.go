//go:build linux

package faults

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
)

func (v *voter) get(t *testing.T, page string) (code int, body string) {
	t.Helper()
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + v.metrics + page)
	rig.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	rig.Must(t, err)
	return response.StatusCode, string(text)
}

func (v *voter) awaitMetric(t *testing.T, line string) {
	t.Helper()
	rig.Until(t, "a voter has "+line, func() bool {
		_, metrics := v.get(t, "/metrics")
		return strings.Contains(metrics, "\n"+line+"\n")
	})
}

func (c *cluster) endless(name string, size int, env ...string) *job {
	c.t.Helper()
	j := launch(c.t, play.Rank{Path: c.output(name), Run: 1, Files: size % 2, Pace: 5 * time.Millisecond}, size, append(c.env(), env...)...)
	j.advance(1)
	return j
}

func TestAClusterServesManyJobsAndForgetsThem(t *testing.T) {
	t.Parallel()
	c := standing(t, 3)
	var jobs []*job
	for i := range 5 {
		jobs = append(jobs, c.endless(fmt.Sprint("job", i), 1+i%3, "SHEAF_LEASE=4s"))
	}
	c.await("all jobs are listed", func(s status) bool { return len(s.Jobs) == len(jobs) })
	rig.Contains(t, c.sheaf("status").Output(t), "leader in term", "follower", jobs[4].Path, "writing")
	c.voters[2].awaitMetric(t, "sheaf_ranks 9")

	c.leader().Signal(syscall.SIGTERM)
	inflicted("leader shut down")
	for _, j := range jobs {
		j.advance(10)
		j.finish()
	}
	c.await("the jobs are forgotten", func(s status) bool { return len(s.Jobs) == 0 })
	rig.Contains(t, c.sheaf("status").Output(t), "unreachable", "No jobs")
}

func TestAVoterReportsItsHealthAndItsWork(t *testing.T) {
	t.Parallel()
	c := standing(t, 1)
	first := c.voters[0]
	launch(t, play.Rank{Path: c.output("out"), Steps: 3}, 2, c.env()...).succeed()
	for _, line := range []string{"sheaf_leader 1", "sheaf_steps_committed_total 3", "sheaf_jobs_finished_total 1", "sheaf_commit_seconds_count 3", "sheaf_jobs 0"} {
		first.awaitMetric(t, line)
	}
	if code, body := first.get(t, "/healthz"); code != http.StatusOK || body != "leader\n" {
		t.Errorf("got %d %q", code, body)
	}
	rig.Contains(t, first.Stderr(), `"msg":"job opened"`, `"output":"`+c.output("out")+`"`)

	// One of two is no majority.
	c.add(host{}).kill()
	rig.Until(t, "it is unhealthy", func() bool { code, _ := first.get(t, "/healthz"); return code == http.StatusServiceUnavailable })
	if r := c.sheaf("status").Run(t); r.Code != 1 || !strings.Contains(r.Stderr, "has had no leader") {
		t.Error(r)
	}
}

func TestAClusterWritesOnlyUnderItsRoot(t *testing.T) {
	t.Parallel()
	c, outside := standing(t, 1), t.TempDir()
	for _, link := range []string{"away", "a.bp.dir", "b.bp.journal"} {
		rig.Must(t, os.Symlink(outside, filepath.Join(c.root, link)))
	}
	before := rig.Snapshot(t, filepath.Dir(c.root))
	for _, part := range []play.Rank{
		{Path: filepath.Join(outside, "out.bp")},
		{Path: c.root + "-beside.bp"},
		{Path: c.root + "/../out.bp"},
		{Path: c.output("away/out")},
		{Path: c.output("a")},
		{Path: c.output("b")},
	} {
		part.Steps = 1
		launch(t, part, 2, c.env()...).fail(2, "is outside "+c.root)
	}
	launch(t, play.Rank{Path: c.output("out"), Steps: 1, Export: filepath.Join(outside, "out.h5")}, 1, c.env()...).fail(1)
	// The voter's own log is beside the root too.
	strip := func(snapshot string) []string {
		return slices.DeleteFunc(strings.Split(snapshot, "\n"), func(line string) bool { return strings.Contains(line, "raft.db") })
	}
	if after := rig.Snapshot(t, filepath.Dir(c.root)); !slices.Equal(strip(after), strip(before)) {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestAJobOutlivesARestartOfAllVoters(t *testing.T) {
	t.Parallel()
	c := standing(t, 3)
	// This job stands still, so after the restart only a snapshot can know it.
	held := launch(t, play.Rank{Path: c.output("held"), Run: 1, Steps: 4, Mishaps: []play.Mishap{{Step: 2}}}, 2, append(c.env(), "SHEAF_LEASE=1m")...)
	held.held()
	absent := c.others(c.leader())[0]
	absent.kill()
	busy := launch(t, play.Rank{Path: c.output("busy"), Run: 1}, 1, append(c.env(), "SHEAF_LEASE=1m")...)
	hasSnapshot := func(v *voter) bool {
		found, _ := filepath.Glob(filepath.Join(v.dir, "snapshots", "*[0-9]"))
		return len(found) > 0
	}
	busy.until("the logs are cut", func() bool { return hasSnapshot(c.others(absent)[0]) && hasSnapshot(c.others(absent)[1]) })
	absent.start(t)
	busy.until("the absent voter has been sent a snapshot", func() bool { return hasSnapshot(absent) })

	for _, v := range c.voters {
		v.kill()
	}
	inflicted("kill and restart of all voters")
	for _, v := range c.voters {
		v.start(t)
	}
	busy.advance(3)
	busy.finish()
	touch(t, held.Path+".go")
	held.succeed()
	held.checkFinished(4)
}

func TestEveryVoterCanBeReplacedUnderAJob(t *testing.T) {
	t.Parallel()
	c := standing(t, 3)
	j, old := c.endless("out", 2), slices.Clone(c.voters)

	// The first loses its disk, and comes back at its address as a stranger.
	old[0].kill()
	c.add(host{}, "--listen", old[0].address, "--raft", "127.0.0.1:0")
	c.whole(3)
	// The second dies for good, and the third is retired alive.
	old[1].kill()
	c.add(host{}, "--replace", old[1].address)
	c.whole(3)
	c.add(host{}, "--replace", old[2].address)
	s := c.whole(3)
	old[2].kill()
	for i, v := range c.voters[3:] {
		inflicted("voter replaced")
		if s.Voters[i].Name != v.address {
			t.Errorf("the voters are %v", s.Voters)
		}
	}
	j.advance(5)
	j.finish()
}

func TestAVoterThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	c := standing(t, 1)
	first := c.voters[0]
	shared := filepath.Join(t.TempDir(), "secret")
	rig.Must(t, os.WriteFile(shared, []byte(c.secret), 0o600))
	rig.Must(t, os.Chmod(shared, 0o644))
	refused := func(command rig.Command, cause string) {
		t.Helper()
		if r := command.Run(t); r.Code != 1 || !strings.Contains(r.Stderr, cause) || strings.Contains(r.Stderr, c.secret) {
			t.Errorf("%q is not the cause in: %v", cause, r)
		}
	}
	fresh := func(flags ...string) rig.Command { return c.command(host{}, t.TempDir(), flags...) }
	refused(c.command(host{}, first.dir), "another voter is using")
	refused(fresh("--listen", first.address), "address already in use")
	refused(fresh("--root", filepath.Join(c.root, "none")), "is not a folder")
	refused(fresh("--replace", "127.0.0.1:1"), "it has no voter 127.0.0.1:1")
	refused(fresh("--secret-file", shared), "open to every user")
	refused(fresh().With("SHEAF_SECRET=short"), "at least 16 characters")
	refused(fresh().With("SHEAF_SECRET="), "secret is missing")
	refused(fresh().With("SHEAF_SECRET=another secret, long enough"), "it has another secret")
	c.whole(1)
	first.kill()
	refused(c.command(host{}, first.dir, "--listen", "127.0.0.1:0"), "is that of the voter "+first.address)
}

func TestAClusterWorksOverTheSitesNATS(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	const token = "the site's token"
	var servers []*rig.Process
	var urls []string
	route := ""
	for range 3 {
		server := rig.In("", actor(t, play.Part{NATS: &play.NATS{Route: route, Token: token}})...).Start(t)
		url, own, _ := strings.Cut(firstLine(t, server), " ")
		servers, urls, route = append(servers, server), append(urls, url), own
	}
	c.site, c.extra = strings.Join(urls, ","), []string{"SHEAF_NATS_TOKEN=" + token}
	for range 3 {
		c.add(host{})
	}
	j := c.endless("out", 3)
	leader := c.leader()
	leader.Signal(syscall.SIGSTOP)
	j.advance(10)
	leader.Signal(syscall.SIGCONT)
	for _, server := range servers[:2] {
		server.Signal(syscall.SIGKILL)
		inflicted("kill of a site's NATS server")
		j.advance(10)
	}
	c.leader().kill()
	j.advance(10)
	j.finish()

	// The site lets this rank in, and the voters cannot read what it says.
	stranger := play.Rank{Path: c.output("stranger"), Steps: 1}
	launch(t, stranger, 1, append(c.env(), "SHEAF_SECRET=another secret, long enough", "SHEAF_LEASE=1s")...).fail(1, "or has another secret")
	launch(t, stranger, 1, append(c.env(), "SHEAF_NATS_TOKEN=wrong")...).fail(1, "access denied", "SHEAF_NATS_")
}
