//go:build linux

package faults

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
)

var chaos = os.Getenv("SHEAF_CHAOS") == "1"

// rounds picks between the short form and the long.
func rounds(short, long int) int {
	if chaos {
		return long
	}
	return short
}

func TestMain(m *testing.M) { rig.Main(reporting{m}) }

// tally is what the tests have done, for make chaos to print.
var tally = struct {
	sync.Mutex
	faults map[string]int
	pauses map[string][]time.Duration
	steps  int
}{faults: map[string]int{}, pauses: map[string][]time.Duration{}}

func inflicted(fault string) {
	tally.Lock()
	defer tally.Unlock()
	tally.faults[fault]++
}

func paused(by string, d time.Duration) {
	tally.Lock()
	defer tally.Unlock()
	tally.pauses[by] = append(tally.pauses[by], d.Round(time.Millisecond))
}

type reporting struct{ *testing.M }

func (r reporting) Run() int {
	status, total := r.M.Run(), 0
	for _, fault := range slices.Sorted(maps.Keys(tally.faults)) {
		fmt.Printf("%6d  %s\n", tally.faults[fault], fault)
		total += tally.faults[fault]
	}
	fmt.Printf("%6d  faults in all, and %d steps read back\n", total, tally.steps)
	for _, by := range slices.Sorted(maps.Keys(tally.pauses)) {
		d := slices.Sorted(slices.Values(tally.pauses[by]))
		fmt.Printf("longest call of a rank, %s: median %v, worst %v of %d\n", by, d[len(d)/2], d[len(d)-1], len(d))
	}
	return status
}

func actor(t *testing.T, part play.Part) []string {
	t.Helper()
	text, err := json.Marshal(part)
	rig.Must(t, err)
	return []string{rig.Build(t, "cluster-tests/faults/actor"), string(text)}
}

func touch(t *testing.T, path string) {
	t.Helper()
	rig.Must(t, os.WriteFile(path, nil, 0o666))
}
