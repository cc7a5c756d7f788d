package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/storage"
)

// A committer is the half of a writer that takes closed steps to storage, and their
// fragments to the coordinator.
type committer struct {
	connection
	file    *dataFile
	out     storage.Joiner // to the file
	groups  *native.GroupWriter
	durable bool
	space   space
	team    *Team // once it has been asked for

	steps    int  // committed
	unsynced bool // something has been written since the last sync
	offers   []wire.Offer
	*unstoredAttributes
}

// write makes a process group of a batch of d's blocks.
func (w *Writer) write(ctx context.Context, d *stepBuffer, batch native.Batch) error {
	if err := errors.Join(context.Cause(ctx), context.Cause(w.link.Alive())); err != nil {
		return err
	}
	if batch.Compresses(&d.fragment) {
		return mem.CatchFault(func() error { return w.writeCompressed(ctx, d, batch) })
	}
	size := w.groups.Size(&d.fragment, batch)
	offset, err := w.reserve(ctx, size)
	if err != nil {
		return err
	}
	d.used, w.unsynced = d.used+pad(size), true
	return mem.CatchFault(func() error { return w.groups.Write(ctx, offset, &d.fragment, batch) })
}

// rest returns what is still to be written of a closed step, if anything is. A rank
// with nothing to write still leaves a process group: the stock readers lose count
// at a step that has none.
func (d *stepBuffer) rest(step int) (native.Batch, bool) {
	return native.Batch{Step: step, Payloads: d.payloads, Attributes: d.attributes},
		len(d.payloads) > 0 || len(d.attributes) > 0 || len(d.fragment.Groups) == 0
}

// measureRest notes the size of a closed step's rest, while its payloads are in the caller's cache.
func (w *Writer) measureRest(d *stepBuffer) {
	batch, ok := d.rest(0)
	d.restSize, d.restCompresses = 0, batch.Compresses(&d.fragment)
	if ok {
		d.restSize = pad(w.groups.Size(&d.fragment, batch))
	}
}

// store writes the rest of a closed step, and encodes its fragment.
func (w *Writer) store(ctx context.Context, d *stepBuffer, step int) (err error) {
	defer d.release()
	large := len(d.backlog.batches) > 0
	if err := w.writeBacklog(ctx, d, step); err != nil {
		return err
	}
	if batch, ok := d.rest(step); ok {
		if err := w.write(ctx, d, batch); err != nil {
			return err
		}
	}
	d.encoded, err = d.fragment.AppendBinary(d.encoded[:0])
	if large {
		d.fragment.Variables = nil // a coordinator in this process can use their memory
		mem.Collect()
	}
	return err
}

// offer sends the fragments of stored steps, and returns how many were committed.
// ErrRefused is about the one after those. Any later ones must be offered again.
//
// If whileWaiting is not nil, it runs while the commit is in flight, and must return once
// answered is closed. A rank that does not wait for its steps uses it to write the next ones.
// It may write within the present extent, and must not use the link.
func (w *Writer) offer(ctx context.Context, steps []*stepBuffer, whileWaiting func(answered <-chan struct{})) (committed int, err error) {
	if err := w.out.Flush(); err != nil {
		return 0, err
	}
	if w.durable && w.unsynced {
		if err := w.file.Sync(); err != nil {
			return 0, err
		}
		w.unsynced = false
	}
	if err := w.file.check(); err != nil {
		return 0, err
	}
	first := steps[0]
	if len(w.carried) > 0 {
		first.fragment.Attributes, w.carried = w.withCarried(first.fragment.Attributes), nil
		if err := first.encodeAttributes(); err != nil {
			return 0, err
		}
	}
	w.offers = w.offers[:0]
	for _, d := range steps[1:] {
		w.offers = append(w.offers, wire.Offer{Data: d.encoded, Used: d.used})
	}
	commit := &wire.Commit{Cursor: w.space.cursor, Used: first.used, Ahead: whileWaiting != nil || first.compressed, More: w.offers}
	var reply wire.Reply
	if whileWaiting == nil {
		reply, err = w.send(ctx, first.encoded, wire.Page{Commit: commit})
	} else {
		answered := make(chan struct{})
		go func() {
			defer close(answered)
			reply, err = w.send(ctx, first.encoded, wire.Page{Commit: commit})
		}()
		runtime.Gosched() // so that the request goes first
		whileWaiting(answered)
		<-answered
	}
	if err != nil && !errors.Is(err, wire.Refused) {
		return 0, err
	}
	committed = reply.Steps - w.steps
	if committed < 0 || committed > len(steps) || committed == len(steps) && err != nil || committed == 0 && err == nil {
		return 0, fmt.Errorf("the coordinator counts %d steps, and %d were offered after %d", reply.Steps, len(steps), w.steps)
	}
	w.file.followRename()
	w.adopt(reply)
	if err != nil {
		w.carried = slices.DeleteFunc(steps[committed].fragment.Attributes, bpindex.Attribute.ReportsRounding)
		for _, markers := range steps[committed].rounded {
			markers.ForgetRounding()
		}
	}
	w.logWarnings(reply)
	return committed, err
}

func (w *Writer) logWarnings(reply wire.Reply) {
	for _, warning := range reply.Warnings {
		w.log.Warn(warning, "output", w.name)
	}
}

// sendClose ends this rank's part in the job, with the attributes that no step took.
func (w *Writer) sendClose(ctx context.Context) error {
	encoded, err := (&bpindex.Step{Attributes: w.withCarried(w.attributes)}).AppendBinary(nil)
	if err != nil {
		return err
	}
	reply, err := w.send(ctx, encoded, wire.Page{Close: &wire.Close{End: w.space.end, Began: w.began, Unused: w.unusedSettings()}})
	w.logWarnings(reply)
	return err
}

// send sends a fragment in pages, of which the last is given.
func (c *committer) send(ctx context.Context, encoded []byte, last wire.Page) (reply wire.Reply, err error) {
	for offset := 0; ; {
		var page wire.Page
		end := offset + wire.PageSize
		if end >= len(encoded) {
			page, end = last, len(encoded)
		}
		page.Offset, page.Data = offset, encoded[offset:end]
		if c.team != nil {
			page.Rounds = c.team.rounds
		}
		switch reply, err = c.link.Call(ctx, wire.Request{Page: &page}); {
		case errors.Is(err, wire.Restart):
			offset = 0
		case err != nil || end == len(encoded):
			return reply, err
		default:
			offset = end
			mem.Tidy() // a coordinator in this process makes garbage of each page
		}
	}
}
