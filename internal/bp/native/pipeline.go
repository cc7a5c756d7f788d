package native

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/mem"
)

// A compressPipeline compresses the pieces of some payloads on all cores. It runs a few
// pieces ahead of the one goroutine that takes them in order.
//
// It is not built on parallel.Ordered, which allocates in every call, and whose workers wait
// with each result until its turn. This ring allocates nothing after the first step, and
// keeps the cores compressing while the taker writes. The taker compresses too, in place of
// waiting: it is often a C program's own thread, and each sleep of that idles a core.
type compressPipeline struct {
	fragment *bpindex.Step
	payloads []Payload // the first is being handed out, from position at
	at       int64

	ring         []compressJob
	begun, taken int

	queue   chan *compressJob // begun, and not yet being compressed
	cores   int
	helpers atomic.Int32 // the goroutines that are emptying the queue
	help    func()       // drain, bound once so that starting a helper allocates nothing
}

// A compressJob is one piece, and its frame.
type compressJob struct {
	payload *Payload
	t       bpindex.Type
	at      int64
	length  int

	done    chan struct{} // gets one value when the piece is compressed
	encoder codec.Encoder

	frame []byte
	Range bpindex.Range
	err   error
}

// begin starts on the payloads that are to be compressed, from position at in the first.
// The caller must call stop before it reuses their memory.
func (p *compressPipeline) begin(fragment *bpindex.Step, payloads []Payload, at int64) {
	if p.ring == nil {
		p.cores, p.help = runtime.GOMAXPROCS(0), p.drain
		p.ring = make([]compressJob, 2*p.cores+4)
		p.queue = make(chan *compressJob, len(p.ring))
		for i := range p.ring {
			p.ring[i].done = make(chan struct{}, 1)
		}
	}
	p.fragment, p.payloads, p.at, p.begun, p.taken = fragment, payloads, at, 0, 0
}

// next returns the next piece, which is valid until the next call. A piece must be left.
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
		p.queue <- piece
		// A helper that reads its piece from another output may leave its core idle meanwhile.
		if helpers := int(p.helpers.Load()); payload.streamed() || len(p.queue) > 1 && helpers < p.cores-1 {
			p.helpers.Add(1)
			go p.help()
		}
	}
	piece := p.take()
	return piece, piece.err
}

// take returns the oldest piece once it is compressed.
func (p *compressPipeline) take() *compressJob {
	piece := &p.ring[p.taken%len(p.ring)]
	for len(piece.done) == 0 && p.compressOne() {
	}
	<-piece.done
	p.taken++
	return piece
}

func (p *compressPipeline) drain() {
	for p.compressOne() {
	}
	p.helpers.Add(-1)
}

// compressOne compresses a piece from the queue, and reports whether there was one.
func (p *compressPipeline) compressOne() bool {
	select {
	case piece := <-p.queue:
		piece.err = mem.CatchFault(piece.compress)
		piece.done <- struct{}{}
		return true
	default:
		return false
	}
}

// stop waits until nothing refers to the payloads.
func (p *compressPipeline) stop() {
	for p.taken < p.begun {
		p.take()
	}
	for i := range p.ring {
		p.ring[i].payload = nil
	}
	p.fragment, p.payloads = nil, nil
}

func (p *compressJob) compress() error {
	var cells []byte
	if p.payload.Memory.Count == nil && !p.payload.streamed() {
		cells = p.payload.Data[p.at:][:p.length]
	} else {
		loaded := codec.PieceBuffers.Get().(*[codec.PieceSize]byte)
		defer codec.PieceBuffers.Put(loaded)
		cells = loaded[:p.length]
		if err := p.load(cells); err != nil {
			return err
		}
	}
	if rule := p.payload.Rounding; rule != nil {
		rounded := codec.PieceBuffers.Get().(*[codec.PieceSize]byte)
		defer codec.PieceBuffers.Put(rounded)
		rule.Round(rounded[:p.length], cells, p.t)
		cells = rounded[:p.length]
	}
	p.Range, p.frame = p.t.RangeOf(cells), p.encoder.Encode(cells, p.t.Size(), p.payload.Level)
	return nil
}

// load fills cells with a piece that lies between ghost cells, or in another output.
func (p *compressJob) load(cells []byte) error {
	if p.payload.streamed() {
		return p.payload.Origin.Read(cells, p.at)
	}
	p.payload.pack(cells, int(p.at), p.t.Size())
	return nil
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
