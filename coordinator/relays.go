package coordinator

import (
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// unpack returns the requests in a relay's batch, or else the request itself. The rest of the
// voter sees only single clients.
func (b *broker) unpack(r *wire.Request) (requests []*wire.Request) {
	if r.Relay == nil || r.Version != wire.Version {
		return []*wire.Request{r}
	}
	b.deaths.add(r.Relay.Died)
	for item := range r.Relay.Requests.All() {
		request := new(wire.Request)
		if wire.DecodeInPlace(item.Message, request) == nil && request.Version == r.Version {
			request.Conn, request.Via = r.Conn, r.From
			requests = append(requests, request)
		}
	}
	return requests
}

// deaths are the clients whose processes a relay has seen end.
type deaths struct {
	mu       sync.Mutex
	reported map[uuid.UUID]time.Time
	swept    time.Time
}

func (d *deaths) add(clients []uuid.UUID) {
	if len(clients) == 0 {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	if now.Sub(d.swept) > forgetAfter {
		d.swept = now
		maps.DeleteFunc(d.reported, func(_ uuid.UUID, reported time.Time) bool { return now.Sub(reported) > forgetAfter })
	}
	for _, client := range clients {
		d.reported[client] = now
	}
}

func (d *deaths) has(client uuid.UUID) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, died := d.reported[client]
	return died
}
