package main

import (
	"cmp"
	"fmt"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv(envPart) != "" {
		main()
		return
	}
	m.Run()
}

// holds runs a job, which checks every cell, and then checks the counts.
func holds(t *testing.T, j job) figures {
	t.Helper()
	j.PerHost = cmp.Or(j.PerHost, 100)
	f, err := j.measure(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if want := j.Ranks * j.Steps * variables; f.blocks != want {
		t.Errorf("the output has %d blocks, want %d", f.blocks, want)
	}
	if f.lost != 0 || f.dropped != 0 {
		t.Errorf("%d ranks were lost, and %d messages dropped", f.lost, f.dropped)
	}
	// A relay that replaces a connection has two for a moment.
	if hosts := j.Ranks / j.PerHost; f.connections < hosts || f.connections > 2*hosts {
		t.Errorf("a voter had %d connections from %d hosts", f.connections, hosts)
	}
	// A leader that is deposed in mid-commit does not count that step.
	if f.committed > uint64(j.Steps) || f.committed+f.elections < uint64(j.Steps) {
		t.Errorf("%d steps were committed, want %d", f.committed, j.Steps)
	}
	return f
}

func TestHundredsOfRanks(t *testing.T) {
	for _, j := range []job{{Ranks: 300, Voters: 1, Steps: 3}, {Ranks: 300, Voters: 3, Steps: 3, Failover: true}} {
		t.Run(fmt.Sprint("voters=", j.Voters), func(t *testing.T) {
			// A step is one message from each host. So is a heartbeat, of which a slow step has more.
			if f := holds(t, j); f.messages > int64(j.Ranks/2) {
				t.Errorf("the leader got %d messages in a step of %d ranks", f.messages, j.Ranks)
			}
		})
	}
}

// Each fragment is more than a page, and together they are more than NATS holds.
func TestLargeFragmentsFromAllRanksAtOnce(t *testing.T) {
	holds(t, job{Ranks: 300, Voters: 1, Steps: 2, Padding: 27_000})
}

func namesGrowLinearly(t *testing.T, steps int) {
	t.Helper()
	few, err := measureNames(t.Context(), t.TempDir(), steps/10)
	if err != nil {
		t.Fatal(err)
	}
	many, err := measureNames(t.Context(), t.TempDir(), steps)
	if err != nil {
		t.Fatal(err)
	}
	// Slices and maps grow in jumps, so ten times the steps may take up to twenty
	// times the memory. The square would be a hundred.
	for _, c := range []struct {
		what             string
		few, many, times int64
	}{
		{"the file", few.index, many.index, 11},
		{"what Close allocates", few.close.bytes, many.close.bytes, 20},
		{"what Open allocates", few.open.bytes, many.open.bytes, 20},
		{"what a reader holds", few.held, many.held, 20},
		{"what a late step allocates, beside an early one,", many.early.bytes, many.late.bytes, 2},
	} {
		if c.few <= 0 || c.many > c.few*c.times {
			t.Errorf("%s goes from %d to %d bytes, more than %d times", c.what, c.few, c.many, c.times)
		}
	}
}

func TestNewNamesInEveryStep(t *testing.T) { namesGrowLinearly(t, 2000) }
