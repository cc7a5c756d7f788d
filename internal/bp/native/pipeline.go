package native

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/codec"
)

// A compressPipeline compresses the pieces of some payloads on all cores, a few ahead of the
// one goroutine that takes them in order.
type compressPipeline struct {
	fragment *bpindex.Step
	payloads []Payload // the first is being handed out, from position at
	at       int64

	ring         []compressJob
	begun, taken int
}

// A compressJob is one piece, and the buffers for it.
type compressJob struct {
	payload *Payload
	t       bpindex.Type
	at      int64
	length  int

	running sync.WaitGroup
	run     func() // work, bound once so that starting it allocates nothing
	encoder codec.Encoder
	cells   []byte // from between ghost cells

	frame []byte
	Range bpindex.Range
}

// begin sets to work on those payloads that are to be compressed, from position at
// in the first. stop must be called before they are let go.
func (p *compressPipeline) begin(fragment *bpindex.Step, payloads []Payload, at int64) {
	if p.ring == nil {
		p.ring = make([]compressJob, 2*runtime.GOMAXPROCS(0)+4)
		for i := range p.ring {
			p.ring[i].run = p.ring[i].work
		}
	}
	p.fragment, p.payloads, p.at, p.begun, p.taken = fragment, payloads, at, 0, 0
}

// next returns the next piece, which holds until the next call. There must be one.
func (p *compressPipeline) next(ctx context.Context) (*compressJob, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	for len(p.payloads) > 0 && p.begun-p.taken < len(p.ring) {
		payload := &p.payloads[0]
		v := &p.fragment.Variables[payload.Variable]
		if !payload.compressible(v) || p.at >= payload.size(v) {
			p.payloads, p.at = p.payloads[1:], 0
			continue
		}
		piece := &p.ring[p.begun%len(p.ring)]
		piece.payload, piece.t, piece.at, piece.length = payload, v.Type, p.at, int(min(codec.PieceSize, payload.size(v)-p.at))
		p.begun, p.at = p.begun+1, p.at+codec.PieceSize
		piece.running.Add(1)
		go piece.run()
	}
	piece := &p.ring[p.taken%len(p.ring)]
	p.taken++
	piece.running.Wait()
	return piece, nil
}

// stop waits until nothing refers to the payloads.
func (p *compressPipeline) stop() {
	for i := range p.ring {
		p.ring[i].running.Wait()
		p.ring[i].payload = nil
	}
	p.fragment, p.payloads = nil, nil
}

func (p *compressJob) work() {
	defer p.running.Done()
	var cells []byte
	if p.payload.Memory.Count == nil {
		cells = p.payload.Data[p.at:][:p.length]
	} else {
		p.cells = slices.Grow(p.cells[:0], p.length)[:p.length]
		cells = p.cells
		p.payload.pack(cells, int(p.at), p.t.Size())
	}
	p.Range, p.frame = p.t.RangeOf(cells), p.encoder.Encode(cells, p.t.Size(), p.payload.Level)
}

// pack fills dst from position at in a block that lies between ghost cells.
func (p *Payload) pack(dst []byte, at, cellSize int) {
	last := len(p.Box.Count) - 1
	for cell := at / cellSize; len(dst) > 0; {
		source, stride, rest := 0, 1, cell
		for d := last; d >= 0; d-- {
			source += stride * (p.Box.Start[d] - p.Memory.Start[d] + rest%p.Box.Count[d])
			stride, rest = stride*p.Memory.Count[d], rest/p.Box.Count[d]
		}
		row := p.Box.Count[last] - cell%p.Box.Count[last]
		dst, cell = dst[copy(dst, p.Data[source*cellSize:][:row*cellSize]):], cell+row
	}
}
