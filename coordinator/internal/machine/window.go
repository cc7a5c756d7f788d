package machine

import (
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// turnTime is how long a rank may take to use its turn, so that a dead rank or a lost page
// does not keep the others waiting. It counts from the last page that came from any rank,
// because the missing pages may only be queued behind those.
const turnTime = time.Second

// A window lets ranks send their large pages in turn, so that no more than
// wire.Window bytes are on their way. NATS would drop the rest, or cut the
// leader off. It is not replicated, since waiting ranks repeat their offers.
type window struct {
	queue  []*wire.Request // offers, oldest first
	queued map[uuid.UUID]bool
	turns  map[uuid.UUID]turn
	bytes  int // in turns
	swept  time.Time
	heard  time.Time // when a turn was last used
}

type turn struct {
	bytes int
	began time.Time
}

func newWindow() window { return window{queued: map[uuid.UUID]bool{}, turns: map[uuid.UUID]turn{}} }

// offer takes a heartbeat that offers a page, and reports whether the page is wanted now.
func (w *window) offer(r *wire.Request, now time.Time) bool {
	// An offer that crossed the call for its page must not bring a second copy.
	if t, has := w.turns[r.From]; has && !w.expired(t, now) {
		return false
	}
	w.release(r.From)
	if len(w.queue) == 0 && w.admit(r, now) {
		return true
	}
	if !w.queued[r.From] {
		w.queue, w.queued[r.From] = append(w.queue, r), true
	}
	return false
}

func (w *window) admit(r *wire.Request, now time.Time) bool {
	bytes := min(r.Beat.Offer, wire.PageSize)
	if w.bytes+bytes > wire.Window {
		return false
	}
	w.turns[r.From], w.bytes = turn{bytes, now}, w.bytes+bytes
	return true
}

func (w *window) expired(t turn, now time.Time) bool {
	return now.Sub(t.began) > turnTime && now.Sub(w.heard) > turnTime
}

// use ends a client's turn, if it has one, because its page has come.
func (w *window) use(client uuid.UUID, now time.Time) {
	if _, has := w.turns[client]; has {
		w.heard = now
		w.release(client)
	}
}

// release ends a client's turn, if it has one.
func (w *window) release(client uuid.UUID) {
	w.bytes -= w.turns[client].bytes
	delete(w.turns, client)
}

// next returns the offers whose turn has come.
func (w *window) next(now time.Time) (wanted []*wire.Request) {
	if len(w.queue) > 0 && now.Sub(w.swept) > turnTime/4 {
		w.swept = now
		for client, t := range w.turns {
			if w.expired(t, now) {
				w.release(client)
			}
		}
	}
	for len(w.queue) > 0 && w.admit(w.queue[0], now) {
		delete(w.queued, w.queue[0].From)
		wanted, w.queue = append(wanted, w.queue[0]), w.queue[1:]
	}
	return wanted
}
