package machine

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// TestApply runs the scripts in testdata/state. Each command is followed by the job as
// it then is. To accept new output: go test -rewrite.
func TestApply(t *testing.T) {
	datadriven.Walk(t, "testdata/state", func(t *testing.T, path string) {
		s := &script{term: 1}
		datadriven.RunTest(t, path, s.run)
	})
}

type script struct {
	state State
	job   *Job
	term  uint64
	seq   uint64
}

func (s *script) run(t *testing.T, d *datadriven.TestData) string {
	number, word := arguments{t, d}.number, arguments{t, d}.word
	list := func(key string) (values []string) {
		d.ScanArgs(t, key, &values)
		return values
	}
	s.seq++
	seq := uint64(number("seq", int(s.seq)))
	c := Command{Term: uint64(number("term", int(s.term)))}
	if s.job != nil {
		c.Job = s.job.ID
	}

	switch d.Cmd {
	case "elect":
		s.term++
		return fmt.Sprintf("term %d", s.term)
	case "begin":
		settings := wire.Settings{Files: number("files", 0), OnLoss: wire.Policy(word("on-loss", "abort"))}
		c.Job, c.Begin = uuid.New(), &Begin{Path: word("path", "/a.bp"), Size: number("ranks", 1), Settings: settings}
	case "claim":
		c.Claim = &Claim{Generation: 1}
	case "open":
		c.Open = &Open{Granted: journal.AllocatedSpace{HighWater: int64(number("high-water", 0)), NextFile: uint32(number("next-file", 0))}}
		c.Open.Setup.Subfiles = WantsSubfiles(s.job.Settings.Files, s.job.Size)
		for rank, host := range list("hosts") {
			c.Open.Ranks = append(c.Open.Ranks, Arrival{Rank: rank, Host: host, Seq: seq})
		}
	case "grow":
		rank := number("rank", 0)
		c.Grow = []Growth{{Rank: rank, Seq: seq, Cursor: s.job.Members.At(rank).Extent.Offset, Length: int64(number("length", 0))}}
	case "commit":
		c.Commit = &Commit{Earlier: number("earlier", 0)}
		if why := word("refusal", ""); why != "" {
			c.Commit.Refusal = wire.Errorf(wire.Refused, "%s", why)
		}
		for rank, text := range list("used") {
			if used, err := strconv.ParseInt(text, 10, 64); err == nil {
				cursor := s.job.Members.At(rank).Extent.Offset + used
				c.Commit.Ranks = append(c.Commit.Ranks, Usage{Rank: rank, Seq: seq, Cursor: cursor, Used: used})
			}
		}
	case "lose":
		c.Lose = &Lose{Rank: number("rank", 0), How: "was killed"}
	case "rejoin":
		c.Rejoin = &Arrival{Rank: number("rank", 0), Host: word("host", "a"), Seq: seq}
	case "fail":
		c.Fail = &wire.Error{Text: word("cause", "")}
	case "seal":
		c.Seal = &Seal{End: int64(number("end", 0)), IndexSize: int64(number("index-size", 1000))}
	case "indexed":
		c.Indexed = true
	case "finish":
		c.Finish = true
	case "forget":
		c.Forget = true
	default:
		d.Fatalf(t, "unknown command %q", d.Cmd)
	}

	// Through the log's encoding, as in life.
	logged, err := DecodeCommand(c.Encode())
	if err != nil {
		t.Fatal(err)
	}
	job, err := s.state.Apply(s.term, logged)
	if err != nil {
		return "error: " + err.Error()
	}
	s.job = job
	if c.Forget {
		return fmt.Sprintf("%d jobs are known", len(s.state.Jobs()))
	}
	return show(job)
}

func show(j *Job) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, %d steps", j.Phase, j.Steps)
	if j.Refusal != nil {
		fmt.Fprintf(&b, ", refused: %v", j.Refusal)
	}
	if j.Failure != nil {
		fmt.Fprintf(&b, ", failed: %v", j.Failure)
	}
	if j.Phase == Sealed {
		fmt.Fprintf(&b, "\nindex: %d to %d", j.Index.Offset, j.Index.End())
	}
	for rank := 0; j.Phase == Writing && rank < j.Size; rank++ {
		m := j.Members.At(rank)
		switch file := j.Files.At(m.File); {
		case m.Lost != "":
			fmt.Fprintf(&b, "\nrank %d: %s", rank, m.Lost)
		case file.Private:
			fmt.Fprintf(&b, "\nrank %d: all of file %d", rank, file.Number)
		default:
			fmt.Fprintf(&b, "\nrank %d: file %d, %d to %d", rank, file.Number, m.Extent.Offset, m.Extent.End())
		}
	}
	return b.String()
}
