package journal

import (
	"bytes"
	"os"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/label"
)

// This also holds the journal's writer to the bytes of format version 3.
func TestASegmentIsWrittenAgainByteForByte(t *testing.T) {
	for _, name := range []string{"rewound", "rewinding", "replacing"} {
		want, err := os.ReadFile("../native/testdata/v3/" + name + ".bp.journal/2.ended/2.seg")
		must(t, err)
		l, err := label.Read(bytes.NewReader(want), 0, label.Segment)
		must(t, err)
		s, err := NewReader(bytes.NewReader(want), int64(len(want)), Position{Generation: l.Generation, Term: l.Fields[0]})
		must(t, err)
		got := s.seal(append(beginRecord(l.Encode(), headRecord), s.Head.encode()...), label.Size, 0)
		for records := s.scan(label.Size, int64(len(want))); records.offset < records.end; {
			kind, body, err := records.next()
			must(t, err)
			switch start := len(got); {
			case int64(start) >= records.offset: // the head, or a mark's twin
			case kind == markRecord:
				got = s.appendMarks(got, 0, AllocatedSpace{int64(le.Uint64(body)), le.Uint32(body[8:])})
			default:
				var step bpindex.Step
				must(t, step.UnmarshalBinary(body))
				got, err = step.AppendBinary(beginRecord(got, kind))
				must(t, err)
				got = s.seal(got, start, 0)
			}
		}
		if !bytes.Equal(got, want) {
			t.Errorf("%s comes out differently", name)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
