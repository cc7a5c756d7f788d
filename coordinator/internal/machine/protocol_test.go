package machine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// TestProtocol runs the scripts in testdata/protocol. To accept new output: go test -rewrite.
//
// A worker's name ends in its rank, as in a0 and a1, and its letters name its launch. These
// commands are messages from each of the workers that they name:
//
//	join W... [launch=] [attempt=N] [waited=D] [collective] [files=N]
//	commit W... [steps=N] [bad=I] [offset=N]   end N steps, of which the I-th cannot be merged
//	page W...                                  a page of a fragment, and not its last
//	grow W...
//	close W... [began] [bad=0]
//	leave W... [fatal]
//	resend W...                                its last request
//	heartbeat W... [stop] [last]
//
// These stand for everything else:
//
//	settings [ranks=N] [on-loss=] [lease=D] [patience=D] [join-timeout=D] [files=N] [replace] [export]
//	exited W... [final]                        the launcher reports exits
//	silence W... presence=gone|present|unreachable
//	sleep D                                    ticks pass, and all other workers send heartbeats
//	elect                                      another voter takes the lead
//	pause at=ACTION, then continue             the driver stops before an action with that prefix
//	break at=ACTION [deposed]                  the next such action fails
//	status
//
// The output has each message, and between them the leader's actions, indented.
// With the argument brief, a command leaves the actions out.
func TestProtocol(t *testing.T) {
	datadriven.Walk(t, "testdata/protocol", func(t *testing.T, path string) {
		w := &world{t: t, workers: map[string]*worker{}, ranks: 2}
		w.settings = wire.Settings{OnLoss: wire.Abort, Lease: 2 * time.Second, JoinTimeout: time.Minute}
		w.elect()
		datadriven.RunTest(t, path, w.run)
	})
}

// A world has a leader, with stand-ins for raft, the files and the workers.
type world struct {
	t        *testing.T
	ranks    int
	settings wire.Settings
	workers  map[string]*worker
	ids      byte
	now      time.Time

	state   State
	term    uint64
	leader  *Leader
	drivers []*driver

	pauseAt, breakAt string
	breakWith        error
	lines            []string
}

type worker struct {
	name     string
	id       uuid.UUID
	rank     int
	attempt  int
	last     *wire.Request
	waiting  bool // for the answer to last
	joined   bool
	silent   bool
	presence Presence
}

// A driver is stopped before its action, which is a Wait unless the script has paused it.
type driver struct {
	*Controller
	action Action
}

func (w *world) printf(format string, args ...any) {
	w.lines = append(w.lines, fmt.Sprintf(format, args...))
}

func (w *world) newID() uuid.UUID {
	w.ids++
	return uuid.UUID{w.ids}
}

func (w *world) run(t *testing.T, d *datadriven.TestData) string {
	w.lines = nil
	args := arguments{t, d}
	switch d.Cmd {
	case "settings":
		s := &w.settings
		w.ranks, s.Files = args.number("ranks", w.ranks), args.number("files", s.Files)
		s.OnLoss, s.Replace = wire.Policy(args.word("on-loss", string(s.OnLoss))), d.HasArg("replace")
		s.Lease, s.Patience = args.duration("lease", s.Lease), args.duration("patience", s.Patience)
		s.JoinTimeout = args.duration("join-timeout", s.JoinTimeout)
		if d.HasArg("export") {
			s.Export = "/out.h5"
		}
	case "exited":
		report := &wire.Exited{Token: "a"}
		for _, k := range w.named(d) {
			k.silent = true
			report.Ranks = append(report.Ranks, wire.Exit{Rank: k.rank, Attempt: k.attempt, How: "was killed", Final: d.HasArg("final")})
		}
		w.printf("launcher -> exits: %d", len(report.Ranks))
		w.deliver(&wire.Request{Exited: report})
	case "silence":
		for _, k := range w.named(d) {
			k.silent, k.presence = true, map[string]Presence{"gone": Gone, "unreachable": Unreachable, "present": Present}[args.word("presence", "")]
		}
	case "sleep":
		length, err := time.ParseDuration(d.CmdArgs[0].Key)
		if err != nil {
			t.Fatal(err)
		}
		w.sleep(length)
	case "elect":
		w.printf("term %d", w.term+1)
		w.elect()
	case "pause":
		w.pauseAt = args.word("at", "")
	case "continue":
		for _, paused := range w.drivers {
			if paused.action.Op != Wait {
				w.drive(paused, w.perform(paused))
			}
		}
	case "break":
		w.breakAt, w.breakWith = args.word("at", ""), errors.New("the disk is full")
		if d.HasArg("deposed") {
			w.breakWith = ErrDeposed
		}
	case "status":
		jobs, _ := w.leader.Status(w.now)
		for _, j := range jobs {
			w.printf("%s, %d steps, %d waiting for %v, stragglers %v, lost %v", j.Phase, j.Steps, j.Waiting, j.Waited, j.Stragglers, j.Lost)
		}
	default:
		for _, k := range w.named(d) {
			r := w.request(k, args)
			w.printf("%s -> %s", k.name, describeRequest(r))
			w.deliver(r)
		}
	}
	if d.HasArg("brief") {
		w.lines = slices.DeleteFunc(w.lines, func(line string) bool { return strings.HasPrefix(line, " ") })
	}
	return strings.Join(w.lines, "\n")
}

// named returns the workers that a command names, and makes those that are new.
func (w *world) named(d *datadriven.TestData) (workers []*worker) {
	for _, arg := range d.CmdArgs {
		rank := int(arg.Key[len(arg.Key)-1] - '0')
		if rank > 9 {
			continue
		}
		if w.workers[arg.Key] == nil {
			w.workers[arg.Key] = &worker{name: arg.Key, id: w.newID(), rank: rank, presence: Present, last: new(wire.Request)}
		}
		workers = append(workers, w.workers[arg.Key])
	}
	return workers
}

const badFragment = "bad"

// request makes the message that a command stands for.
func (w *world) request(k *worker, args arguments) *wire.Request {
	fragment := func(step int) []byte {
		if step == args.number("bad", -1) {
			return []byte(badFragment)
		}
		return []byte("good")
	}
	r := &wire.Request{From: k.id, Seq: k.last.Seq + 1, Conn: 1}
	switch args.Cmd {
	case "heartbeat":
		r = k.heartbeat()
		r.Beat.Last = args.HasArg("last")
		if args.HasArg("stop") {
			r.Beat.Stop = "got SIGTERM"
		}
		k.silent = r.Beat.Last
		return r
	case "resend":
		*r = *k.last
		if r.Join != nil {
			r.Join = new(*r.Join)
			r.Join.Waited = args.duration("waited", r.Join.Waited)
		}
	case "join":
		k.attempt = args.number("attempt", 0)
		r.Peer = &wire.Peer{Process: process.ID{PID: int(k.id[0])}}
		r.Join = &wire.Join{
			Path: "/out.bp", Token: args.word("launch", k.name[:1]), Rank: k.rank, Size: w.ranks, Attempt: k.attempt, Host: "node",
			Settings: w.settings, Waited: args.duration("waited", 0), Collective: args.HasArg("collective"), First: true,
		}
		r.Join.Settings.Files = args.number("files", w.settings.Files)
	case "commit":
		r.Page = &wire.Page{Offset: args.number("offset", 0), Data: fragment(0), Commit: new(wire.Commit)}
		for step := 1; step < args.number("steps", 1); step++ {
			r.Page.Commit.More = append(r.Page.Commit.More, wire.Offer{Data: fragment(step)})
		}
	case "page":
		r.Page = &wire.Page{Data: fragment(0)}
	case "grow":
		r.Grow = &wire.Grow{Length: 1 << 20}
	case "close":
		r.Page = &wire.Page{Data: fragment(0), Close: &wire.Close{Began: args.HasArg("began")}}
	case "leave":
		r.Leave = &wire.Leave{Cause: &wire.Error{Text: "out of memory"}, Fatal: args.HasArg("fatal")}
	default:
		args.Fatalf(args.t, "unknown command %q", args.Cmd)
	}
	k.last, k.waiting, k.silent = r, true, false
	return r
}

func (k *worker) heartbeat() *wire.Request {
	r := &wire.Request{From: k.id, Conn: 1, Beat: &wire.Beat{Member: k.joined}}
	if k.waiting {
		r.Seq = k.last.Seq
	}
	return r
}

func (w *world) elect() {
	w.term++
	w.leader, w.drivers = NewLeader(w.term, true, w.newID), nil
	for _, job := range w.state.Jobs() {
		w.start(w.leader.Control(job))
	}
}

func (w *world) start(c *Controller) {
	d := &driver{Controller: c}
	w.drivers = append(w.drivers, d)
	w.drive(d, Result{})
}

func (w *world) deliver(r *wire.Request) {
	effects := w.leader.Receive(r, w.now)
	w.show(effects.Output)
	if effects.Started != nil {
		w.start(effects.Started)
	}
	for _, d := range w.drivers {
		if d.action.Op == Wait && slices.Contains(effects.Woken, d.Controller) {
			w.drive(d, Result{})
		}
	}
}

// sleep shows neither heartbeats nor their answers, and marks the times at which anything else happens.
func (w *world) sleep(length time.Duration) {
	interval := wire.BeatInterval(w.settings.Lease, w.ranks)
	for slept := interval; slept <= length; slept += interval {
		w.now = w.now.Add(interval)
		for _, name := range slices.Sorted(maps.Keys(w.workers)) {
			if k := w.workers[name]; !k.silent {
				w.leader.Receive(k.heartbeat(), w.now)
			}
		}
		before := len(w.lines)
		for _, d := range w.drivers {
			if d.action.Op == Wait {
				w.drive(d, Result{Tick: true})
			}
		}
		if len(w.lines) > before {
			w.lines = slices.Insert(w.lines, before, fmt.Sprintf("after %v:", slept))
		}
	}
}

// drive performs a controller's actions until it waits, exits or is paused.
func (w *world) drive(d *driver, result Result) {
	for {
		d.action = d.Step(result)
		switch name := describeAction(d.action); {
		case d.action.Op == Wait && len(d.inbox.requests) == 0, d.action.Op == Exit:
			return
		case w.pauseAt != "" && strings.HasPrefix(name, w.pauseAt):
			w.pauseAt = ""
			w.printf("    (paused before: %s)", name)
			return
		}
		result = w.perform(d)
	}
}

func (w *world) perform(d *driver) (result Result) {
	a, job := d.action, d.Job()
	name := describeAction(a)
	if w.breakAt != "" && strings.HasPrefix(name, w.breakAt) {
		w.breakAt = ""
		w.printf("    %s fails: %v", name, w.breakWith)
		return Result{Err: w.breakWith}
	}
	if name != "" {
		w.printf("    %s", name)
	}
	switch a.Op {
	case Send:
		w.show(a.Output)
	case Probe:
		for _, peer := range a.Peers {
			result.Presences = append(result.Presences, w.worker(peer.ID).presence)
		}
	case Propose:
		logged, err := DecodeCommand(a.Command.Encode())
		if err != nil {
			w.t.Fatal(err)
		}
		if result.Job, result.Err = w.state.Apply(w.term, logged); result.Err != nil {
			w.t.Fatalf("%s: %v", name, result.Err)
		}
	case PrepareOutput:
		a.Command.Open.Setup.Subfiles = WantsSubfiles(job.Settings.Files, job.Size)
		if job.Settings.Replace {
			a.Command.Open.Effect = Replace
		}
	case AppendSteps, AppendAttributes:
		for step := range slices.Chunk(a.Fragments, job.Size) {
			if rank := slices.IndexFunc(step, func(f []byte) bool { return string(f) == badFragment }); rank >= 0 {
				result.Refusal = fmt.Errorf("rank %d disagrees", rank)
				break
			}
			result.Steps++
		}
	case MeasureIndex:
		a.Command.Seal.IndexSize = 1000
	}
	return result
}

func (w *world) worker(id uuid.UUID) *worker {
	for _, k := range w.workers {
		if k.id == id {
			return k
		}
	}
	return &worker{name: "launcher", last: new(wire.Request)}
}

func (w *world) show(out Output) {
	for _, line := range out.Logs {
		if len(line.Args) > 0 {
			w.printf("    log: %s", line.Text)
		} else if !slices.ContainsFunc(out.Messages, func(m Message) bool { return m.Reply.Notice == line.Text }) {
			w.printf("    log, %v: %s", line.Level, line.Text)
		}
	}
	for _, m := range out.Messages {
		k := w.worker(m.Request.From)
		w.printf("%s <- %s", k.name, describeReply(m))
		if m.Request.Beat == nil && m.Reply.Notice == "" {
			k.waiting, k.joined = false, k.joined || m.Reply.Joined != nil
		}
	}
}

// arguments reads the optional arguments of a command.
type arguments struct {
	t *testing.T
	*datadriven.TestData
}

func (a arguments) number(key string, otherwise int) int {
	a.MaybeScanArgs(a.t, key, &otherwise)
	return otherwise
}

func (a arguments) word(key, otherwise string) string {
	a.MaybeScanArgs(a.t, key, &otherwise)
	return otherwise
}

func (a arguments) duration(key string, otherwise time.Duration) time.Duration {
	a.MaybeScanArgs(a.t, key, &otherwise)
	return otherwise
}
