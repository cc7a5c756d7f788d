package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/cluster/idle"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/rounding"
	"github.com/sheaf/sheaf/internal/spelling"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// Errors to match with errors.Is. An output that exists gives fs.ErrExist, and
// system errors such as syscall.ENOSPC keep their identity on every rank.
var (
	// ErrRefused means that the ranks' blocks do not make a step. Nothing of it
	// is kept, and the writer can go on with another.
	ErrRefused error = wire.Refused
	// ErrBusy means that another job is writing the output.
	ErrBusy error = wire.Busy
	// ErrAborted means that a rank or the coordinator was lost or gave up. The
	// acknowledged steps are safe.
	ErrAborted error = wire.Aborted
)

// grace is how long a writer whose context has ended still waits for the
// coordinator to finish the output.
const grace = 5 * time.Second

// errAbandoned ends the steps that Abort has waited for in vain. Leaving the job is
// then up to Abort, whose context says how long a hosted coordinator serves the others.
var errAbandoned = fmt.Errorf("the writer was aborted before its pending steps were acknowledged%.0w", ErrAborted)

// A Writer is one rank's handle on an output.
type Writer struct {
	fsys   storage.FS
	name   string       // as the caller gave it
	env    launcher.Env // when it was opened
	place  launcher.Place
	log    *slog.Logger
	joined *wire.Join
	key    *connectionKey // nil unless the connection may outlast the writer
	made   idle.Mark      // when the connection was

	// While the queue has steps, only its goroutine may use the committer.
	committer
	queue queue

	open         *Step
	began        bool // the rank has begun a step
	buffered     *stepBuffer
	names        variableOrder
	fills        spelling.Map[fill]
	level        int // of compression, for the arrays that compressions lacks
	compressions spelling.Map[compression]
	markers      map[string]*rounding.Markers // by the array's bare name
	exactNames   bool
	emptyBlocks  bool
	dropWarning  runtime.Cleanup

	failure error // what ended the writer
	closed  bool
	// redundant means that the rank was restarted after its job had finished this output.
	redundant bool
}

type fill struct {
	bpindex.Type
	value string
}

// Create starts a new output, and returns when all ranks have joined. An output that it
// replaces stays whole until the first step is acknowledged, or the writer is closed.
// ctx bounds only this call.
func Create(ctx context.Context, path string, opts Options) (*Writer, error) {
	return open(ctx, path, &opts, func(*wire.Settings) {})
}

// Append adds steps to an output, finished or crashed, whatever number of ranks
// wrote it. If there is none it creates one. [Writer.Steps] says where it resumes.
func Append(ctx context.Context, path string, opts Options) (*Writer, error) {
	return open(ctx, path, &opts, func(s *wire.Settings) { s.Append, s.Replace, s.KeepSteps = true, false, -1 })
}

// Rewind is Append that keeps only the first steps, for a restart from an older
// checkpoint. The others stay until the first new step is acknowledged, or the writer is
// closed. The values that attributes got in the dropped steps go with them.
func Rewind(ctx context.Context, path string, steps int, opts Options) (*Writer, error) {
	if steps < 0 {
		return nil, opts.exchange().Agree(ctx, fmt.Errorf("%s: cannot keep %d steps", path, steps))
	}
	return open(ctx, path, &opts, func(s *wire.Settings) { s.Append, s.Replace, s.KeepSteps = true, false, steps })
}

func open(ctx context.Context, path string, opts *Options, mode func(*wire.Settings)) (*Writer, error) {
	exchange := opts.exchange()
	w, join, err := prepare(path, opts, mode)
	if err != nil {
		return nil, exchange.Agree(ctx, err)
	}
	if err := exchange.Agree(ctx, w.join(ctx, join, opts, exchange)); err != nil {
		return nil, w.errorf("%w", w.fail(ctx, err))
	}
	return w, nil
}

// prepare does the part of opening that needs no other rank.
func prepare(path string, opts *Options, mode func(*wire.Settings)) (*Writer, *wire.Join, error) {
	resolved, err := paths.Resolve(opts.FS, path)
	if err != nil {
		return nil, nil, err
	}
	w := &Writer{fsys: paths.FS(opts.FS, resolved), name: path, env: launcher.Environ(), log: cmp.Or(opts.Logger, slog.Default())}
	w.exactNames, w.emptyBlocks = opts.ExactNames, opts.EmptyBlocks
	w.buffered, w.names.positions = new(stepBuffer), map[string]int{}
	w.markers = map[string]*rounding.Markers{}
	w.unstoredAttributes = new(unstoredAttributes)
	w.warnIfDropped()
	var placeErr, bufferErr error
	w.place, placeErr = opts.place(w.env)
	w.queue.buffer.Limit, bufferErr = w.env.Buffer(opts.Buffer)
	if err := cmp.Or(placeErr, bufferErr, checkLevel(opts.Compression)); err != nil {
		return nil, nil, w.errorf("%w", err)
	}
	join := &wire.Join{Path: resolved, Token: w.place.Job, Rank: w.place.Rank, Size: w.place.Size}
	if join.Settings, err = opts.settings(w.env, resolved); err != nil {
		return nil, nil, w.errorf("%w", err)
	}
	mode(&join.Settings)
	if join.Settings.Append && opts.Keep > 0 {
		return nil, nil, w.errorf("the last %d outputs can be kept when one is replaced, and not when it is appended to", opts.Keep)
	}
	return w, join, nil
}

// Rank returns this rank's number, from 0.
func (w *Writer) Rank() int { return w.place.Rank }

// Size returns the number of ranks.
func (w *Writer) Size() int { return w.place.Size }

// Steps returns the number of the next step. It counts the committed steps, and
// those that [Step.CloseAsync] has left pending.
func (w *Writer) Steps() int {
	w.queue.mu.Lock()
	defer w.queue.mu.Unlock()
	return w.queue.committed + len(w.queue.steps)
}

// SetAttribute sets a number, a string, or a slice of either, which stays a list even
// if it has one element. An attribute of variable T is called "T/name". The value is
// stored with the next step, or at Close, and holds until a later step has another.
//
// One rank is enough, but see [Writer.SetLossyCompression] for markers of missing data.
// Ranks that set it in the same step must agree.
func (w *Writer) SetAttribute(name string, value any) error {
	if w.redundant {
		return nil
	} else if err := w.usable(); err != nil {
		return err
	}
	a, err := bpindex.NewAttribute(name, value)
	if err == nil {
		err = w.noteMarkers(&a)
	}
	if err != nil {
		return w.errorf("attribute %s: %w", brief(name), err)
	}
	if len(w.attributes) == 0 {
		w.attributeAt = map[string]int{}
	}
	if at, ok := w.attributeAt[name]; ok {
		if !w.attributes[at].Covers(&a) {
			w.attributes[at] = a
		}
		return nil
	}
	w.attributeAt[name], w.attributes = len(w.attributes), append(w.attributes, a)
	return nil
}

// SetFill sets what the unwritten cells of a global array read as, instead of
// zero. It must come before the variable's first Put, on a rank that makes one.
// If no rank ever puts the name, Close logs a warning.
func SetFill[T bpindex.Element](w *Writer, name string, value T) error {
	if w.redundant {
		return nil
	} else if err := w.usable(); err != nil {
		return err
	}
	if err := bpindex.CheckName(name); err != nil {
		return w.errorf("%s: %w", brief(name), err)
	}
	if w.open != nil && w.hasPut(name) {
		return w.errorf("%s: the fill value must be set before the first Put", name)
	}
	w.fills.Set(name, fill{bpindex.TypeOf[T](), string(mem.Append(nil, value))})
	return nil
}

// hasPut reports whether the open step has a variable that would take its fill value from that name.
func (w *Writer) hasPut(name string) bool {
	bare := spelling.Bare(name)
	return slices.ContainsFunc([]string{name, bare, "/" + bare, bare + "/", "/" + bare + "/"}, func(other string) bool {
		_, put := w.names.find(other)
		_, hasOwn := w.fills.Exact(other)
		return put && (other == name || !w.exactNames && !hasOwn)
	})
}

// setting returns what was set for a variable under its name, or else under another spelling of it.
func setting[T any](w *Writer, settings *spelling.Map[T], name string) (T, bool) {
	if w.exactNames {
		return settings.Exact(name)
	}
	return settings.Find(name)
}

// Close waits for the pending steps, for the other ranks to close, for the indexes
// to be written and for the export, if there is one. Like [Writer.Wait], it reports
// refused steps that nobody has waited for. After a failure it only repeats the
// error, and after a Close it does nothing.
func (w *Writer) Close(ctx context.Context) error {
	if w.closed {
		return nil
	}
	defer func() { w.closed = true }()
	w.drain(ctx)
	w.queue.release()
	unfinished := w.queue.refusals()
	if w.failure != nil {
		return errors.Join(w.errorf("%w", w.failure), unfinished)
	}
	if w.open != nil && len(w.buffered.fragment.Variables) > 0 {
		unfinished = errors.Join(unfinished, w.errorf("step %d was not closed, and is not in the output", w.steps))
	}
	w.open = nil
	err := w.file.finish()
	w.file = nil
	if err == nil {
		err = w.sendClose(ctx)
	}
	if err != nil {
		return errors.Join(w.errorf("%w", w.fail(ctx, err)), unfinished)
	}
	if w.key == nil || w.team != nil {
		w.disconnect(ctx)
		return unfinished
	}
	w.release()
	w.keepIdle(ctx)
	return unfinished
}

// Abort closes the writer of a rank that cannot go on, and drops its open step. The
// other ranks hear the cause, and the job follows its [Policy]. After Close it does
// nothing, so it may be deferred. Pending steps get five seconds to be acknowledged.
func (w *Writer) Abort(ctx context.Context, cause error) {
	patient, cancel := context.WithTimeoutCause(ctx, grace, errAbandoned)
	w.drain(patient)
	cancel()
	w.queue.release()
	if w.closed || w.failure != nil && !errors.Is(w.failure, errAbandoned) {
		w.closed = true
		return
	}
	w.closed, w.open = true, nil
	_, _ = w.link.Call(ctx, wire.Request{Leave: &wire.Leave{Cause: wire.Pack(cause)}}) // if this fails, the missing beats tell the coordinator
	w.disconnect(ctx)
}

// fail ends the writer.
func (w *Writer) fail(ctx context.Context, cause error) error {
	w.failure = w.leave(ctx, cause)
	return w.failure
}

// leave disconnects after a failure. If the trouble is this rank's own it tells the
// coordinator, so that the others hear the cause at once.
func (w *Writer) leave(ctx context.Context, cause error) error {
	cancelled := ctx.Err() != nil
	if cancelled {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
	}
	if _, heard := errors.AsType[*wire.Error](cause); w.link != nil && !heard {
		reply, _ := w.link.Call(ctx, wire.Request{Leave: &wire.Leave{Cause: wire.Pack(cause), Fatal: !cancelled}})
		if reply.Err != nil && cancelled && w.groups == nil {
			// Only the coordinator knows whom this rank was waiting for.
			cause = fmt.Errorf("%w (%v)", cause, reply.Err)
		} else if reply.Err != nil && errors.Is(cause, errDataFileLost) && !strings.Contains(reply.Err.Text, cause.Error()) {
			cause = reply.Err // the job had failed before, and so had deleted its files
		}
	}
	w.disconnect(ctx)
	return cause
}

// release lets go of all but the connection.
func (w *Writer) release() {
	w.dropWarning.Stop()
	if w.file != nil {
		w.file.abandon()
	}
	if w.groups != nil {
		w.groups.Release()
	}
}

func (w *Writer) disconnect(ctx context.Context) {
	w.release()
	if w.team != nil {
		w.team.Leave(ctx)
	}
	w.closeLink(ctx)
	if w.link != nil {
		unguard(w.link)
	}
}

func (w *Writer) usable() error {
	switch {
	case w.failure != nil:
		return w.errorf("%w", w.failure)
	case w.closed:
		return w.errorf("the writer is closed")
	}
	return nil
}

func (w *Writer) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", w.name, fmt.Errorf(format, args...))
}

// brief makes a name fit for an error, even one about that name.
func brief(name string) string {
	if len(name) > 80 {
		return fmt.Sprintf("%.40q...", name)
	}
	if bpindex.CheckName(name) != nil {
		return fmt.Sprintf("%q", name)
	}
	return name
}
