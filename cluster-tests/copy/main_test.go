// Package copy tests sheaf copy and sheaf diff, which serve as each other's judge only where a model or a stock reader has been one.
package copy

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/reader"
)

func TestMain(m *testing.M) { rig.Main(m) }

func sheaf(t *testing.T, dir string, args ...string) rig.Command {
	return rig.In(dir, append([]string{rig.Sheaf(t)}, args...)...)
}

// onRanks runs a command under sheaf run, unless it has one rank.
func onRanks(t *testing.T, dir string, ranks int, args ...string) rig.Command {
	if ranks > 1 {
		args = append([]string{"run", "-n", fmt.Sprint(ranks), "--", rig.Sheaf(t)}, args...)
	}
	return sheaf(t, dir, args...)
}

func open(t *testing.T, path string) *reader.File {
	t.Helper()
	f, err := reader.Open(path)
	rig.Must(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

// A report is what sheaf diff --json prints.
type report struct {
	Agree                 bool
	Steps                 []int
	Variables, Attributes map[string]entry
}

type entry struct {
	Agree               bool
	Compared, Different int64
	Mismatch            string
	First, Largest      *difference
}

type difference struct {
	Steps, Index []int
	Block        *int
	Values       []any
	Distance     any
}

func (d *difference) String() string {
	if d == nil {
		return "none"
	}
	block := -1
	if d.Block != nil {
		block = *d.Block
	}
	return pointZero.ReplaceAllString(fmt.Sprint(d.Steps, " ", block, " ", d.Index, " ", d.Values, " ", d.Distance), "")
}

var pointZero = regexp.MustCompile(`\.0\b`)

// compare runs sheaf diff, and checks that its status goes with its report.
func compare(t *testing.T, dir string, args ...string) report {
	t.Helper()
	result := sheaf(t, dir, append([]string{"diff", "--json"}, args...)...).Run(t)
	if result.Code > 1 {
		t.Fatal(result)
	}
	r := rig.Decode[report](t, result.Stdout)
	if r.Agree != (result.Code == 0) {
		t.Fatal(result)
	}
	return r
}
