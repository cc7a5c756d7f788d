package machine

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

const pagesInWindow = wire.Window / wire.PageSize

// crowd has so many ranks offer a page twice, and returns the offers and those that were wanted.
func crowd(w *window, ranks int, now time.Time) (offers, wanted []*wire.Request) {
	for range ranks {
		r := &wire.Request{From: uuid.New(), Seq: 1, Beat: &wire.Beat{Offer: wire.PageSize}}
		offers = append(offers, r)
		for range 2 {
			if w.offer(r, now) {
				wanted = append(wanted, r)
			}
		}
	}
	return offers, wanted
}

func TestTenThousandPagesComeInTurnAndOnce(t *testing.T) {
	w, now := newWindow(), time.Now()
	offers, wanted := crowd(&w, 10_000, now)
	for taken := 0; taken < len(wanted); taken++ {
		if onTheWay := len(wanted) - taken; onTheWay != min(pagesInWindow, len(offers)-taken) {
			t.Fatalf("after %d pages, %d are on their way", taken, onTheWay)
		}
		now = now.Add(turnTime / 10) // a slow leader, behind whom turns grow old
		w.use(wanted[taken].From, now)
		wanted = append(wanted, w.next(now)...)
	}
	if !slices.Equal(wanted, offers) || w.bytes != 0 || len(w.queued)+len(w.turns) != 0 {
		t.Errorf("%d of %d were asked for, and %d bytes are still expected", len(wanted), len(offers), w.bytes)
	}
}

func TestRanksThatDieLoseTheirTurns(t *testing.T) {
	w, now := newWindow(), time.Now()
	offers, _ := crowd(&w, pagesInWindow+3, now)
	if early := w.next(now.Add(turnTime / 2)); len(early) > 0 {
		t.Errorf("%d pages were asked for while the window was full", len(early))
	}
	if late := w.next(now.Add(2 * turnTime)); !slices.Equal(late, offers[pagesInWindow:]) {
		t.Errorf("%d pages were asked for, want the 3 that waited", len(late))
	}
}

func TestALostPageIsAskedForAgain(t *testing.T) {
	w, now := newWindow(), time.Now()
	if offers, _ := crowd(&w, 1, now); !w.offer(offers[0], now.Add(2*turnTime)) || w.bytes != wire.PageSize {
		t.Errorf("it was not, and %d bytes are expected", w.bytes)
	}
}
