package machine

import (
	"cmp"
	"fmt"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

func describeRequest(r *wire.Request) string {
	kind := "page"
	switch {
	case r.Beat != nil && r.Beat.Last:
		return "goodbye"
	case r.Beat != nil && r.Seq > 0:
		return fmt.Sprintf("heartbeat, waiting for #%d", r.Seq)
	case r.Beat != nil:
		return "heartbeat"
	case r.Join != nil:
		kind = "join"
	case r.Grow != nil:
		kind = "grow"
	case r.Leave != nil:
		kind = "leave"
	case r.Page.Close != nil:
		kind = "close"
	case r.Page.Commit != nil:
		kind = "commit"
	}
	return fmt.Sprintf("#%d %s", r.Seq, kind)
}

func describeReply(m Message) string {
	r, reply := m.Request, m.Reply
	text := "ok"
	switch {
	case reply.Notice != "":
		return "notice: " + reply.Notice
	case reply.Resend:
		return fmt.Sprintf("resend #%d", r.Seq)
	case r.Exited != nil:
		return fmt.Sprintf("%d running, %d ended, failures %q", reply.Running, reply.Ended, reply.Failures)
	case reply.Joined != nil && reply.Joined.Finished:
		text = "the job has finished"
	case reply.Joined != nil:
		text = fmt.Sprintf("joined at step %d, file %d", reply.Steps, reply.Joined.File)
	case r.Grow != nil && reply.Err == nil:
		text = fmt.Sprintf("extent %d to %d", reply.Extent.Offset, reply.Extent.End())
	case reply.Steps > 0 && reply.Err != nil:
		text = fmt.Sprintf("steps=%d, error: %v", reply.Steps, reply.Err)
	case reply.Err != nil:
		text = "error: " + reply.Err.Text
	case reply.Steps > 0:
		text = fmt.Sprintf("steps=%d", reply.Steps)
	}
	for _, warning := range reply.Warnings {
		text += ", warning: " + warning
	}
	if r.Beat != nil {
		return text
	}
	return fmt.Sprintf("#%d %s", r.Seq, text)
}

// describeAction returns "" for the actions that scripts do not show.
func describeAction(a Action) string {
	switch {
	case a.Op == Send, a.Op == Wait, a.Op == Probe:
		return ""
	case a.Undo:
		return string(a.Op) + ", and delete the job's files"
	case a.OldIndex.Length > 0:
		return string(a.Op) + ", also where the old leader would"
	case a.Op != Propose:
		return string(a.Op)
	}
	switch c := a.Command; {
	case c.Commit != nil && c.Commit.Refusal != nil:
		return fmt.Sprintf("propose commit of %d, and a refusal", c.Commit.Steps())
	case c.Commit != nil:
		return fmt.Sprintf("propose commit of %d", c.Commit.Steps())
	case c.Lose != nil && len(c.Lose.Others) > 0:
		return fmt.Sprintf("propose lose: each of the ranks %v %s", c.Lose.Ranks(), c.Lose.How)
	case c.Lose != nil:
		return fmt.Sprintf("propose lose: rank %d %s", c.Lose.Rank, c.Lose.How)
	case c.Fail != nil:
		return "propose fail: " + c.Fail.Text
	default:
		var name string
		for kind, set := range map[string]bool{
			"begin": c.Begin != nil, "claim": c.Claim != nil, "open": c.Open != nil, "grow": c.Grow != nil, "rejoin": c.Rejoin != nil,
			"seal": c.Seal != nil, "indexed": c.Indexed, "finish": c.Finish, "forget": c.Forget,
		} {
			if set {
				name = kind
			}
		}
		return "propose " + cmp.Or(name, "nothing")
	}
}
