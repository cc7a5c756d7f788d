package worker

import (
	"context"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/rounding"
	"github.com/sheaf/sheaf/partition"
)

const (
	// batchBlocks is the most blocks that wait as payloads, and so the most in a process group.
	batchBlocks = 8192
	// packFrom is how many written blocks a variable must have for packing them to save memory.
	packFrom = 64
)

// A backlog is the blocks of a step that were put before those in its payloads. They are packed
// to a fifth of the memory, so that a step of millions of blocks fits. Each batch becomes a process group.
type backlog struct {
	batches  []packedBatch
	borrowed int   // the bytes that the batches would take in the buffer of CloseAsync
	size     int64 // the bytes that the uncompressed ones will take in the data file
}

// A packedBatch is batchBlocks payloads.
type packedBatch struct {
	data      [][]byte
	origins   []*native.Origin // nil if no payload has one
	roundings []packedRounding // for the payloads that have one
	// fields has these varints for each payload:
	//
	//	variable | level | start | count | axes of the memory | offset of the block in that | its count
	fields []byte
}

// A packedRounding is the rule of the payload at some position in its batch.
type packedRounding struct {
	at   int32
	rule *rounding.Rule
}

// addPayload adds a block to those of the open step that wait to be written.
func (w *Writer) addPayload(p *native.Payload) {
	d := w.buffered
	if len(d.payloads) == batchBlocks {
		if batch := (native.Batch{Payloads: d.payloads}); !batch.Compresses(&d.fragment) {
			d.backlog.size += pad(w.groups.Size(&d.fragment, batch))
		}
		for i := range d.payloads {
			d.backlog.borrowed += int(pad(int64(d.arraySize(&d.payloads[i]))))
		}
		d.backlog.batches = append(d.backlog.batches, pack(d.payloads))
		clear(d.payloads)
		d.payloads, d.ints = d.payloads[:0], make([]int, 0, len(d.ints))
		mem.Tidy()
	}
	d.payloads = append(d.payloads, *p)
}

func pack(payloads []native.Payload) packedBatch {
	packed := packedBatch{data: make([][]byte, len(payloads))}
	var b []byte
	for i := range payloads {
		p := &payloads[i]
		packed.data[i] = p.Data
		if p.Origin != nil {
			packed.origins = append(packed.origins, make([]*native.Origin, i+1-len(packed.origins))...)
			packed.origins[i] = p.Origin
		}
		if p.Rounding != nil {
			packed.roundings = append(packed.roundings, packedRounding{int32(i), p.Rounding})
		}
		b = field.AppendNum(field.AppendNum(b, p.Variable), p.Level)
		b = field.AppendNum(field.AppendNums(field.AppendNums(b, p.Box.Start), p.Box.Count), len(p.Memory.Count))
		for axis, start := range p.Memory.Start {
			b = field.AppendNum(b, p.Box.Start[axis]-start)
		}
		b = field.AppendNums(b, p.Memory.Count)
	}
	packed.fields = slices.Clone(b)
	return packed
}

// unpack is the inverse of pack, for the payloads of a fragment. It reuses the memory of payloads.
func (b *packedBatch) unpack(payloads []native.Payload, fragment *bpindex.Step) []native.Payload {
	d := field.Decoder{Rest: b.fields}
	payloads = field.Resize(payloads, len(b.data))
	for i, data := range b.data {
		p := &payloads[i]
		*p = native.Payload{Variable: int(d.Num32()), Level: int(d.Num32()), Data: data}
		if i < len(b.origins) {
			p.Origin = b.origins[i]
		}
		dims := fragment.Variables[p.Variable].Dims
		p.Box = partition.Box{Start: d.Nums(dims), Count: d.Nums(dims)}
		dims = int(d.Num32())
		p.Memory = partition.Box{Start: d.Nums(dims), Count: d.Nums(dims)}
		for axis, offset := range p.Memory.Start {
			p.Memory.Start[axis] = p.Box.Start[axis] - offset
		}
	}
	for _, r := range b.roundings {
		payloads[r.at].Rounding = r.rule
	}
	return payloads
}

// writeBacklog writes the backlog of a step, and packs the blocks that this adds to its fragment.
func (w *Writer) writeBacklog(ctx context.Context, d *stepBuffer, step int) error {
	var payloads []native.Payload
	for len(d.backlog.batches) > 0 {
		payloads = d.backlog.batches[0].unpack(payloads, &d.fragment)
		d.backlog.batches[0], d.backlog.batches = packedBatch{}, d.backlog.batches[1:]
		// One request for space serves all the batches.
		w.space.wanted = max(w.space.wanted, d.backlog.size)
		batch, before := native.Batch{Step: step, Payloads: payloads}, d.used
		if err := w.write(ctx, d, batch); err != nil {
			return err
		}
		if !batch.Compresses(&d.fragment) {
			d.backlog.size -= d.used - before
		}
		d.packWritten(payloads)
		mem.Tidy()
	}
	d.backlog = backlog{}
	return nil
}

// packWritten packs the blocks of those variables of the payloads that have many.
func (d *stepBuffer) packWritten(payloads []native.Payload) {
	for i := range payloads {
		if v := &d.fragment.Variables[payloads[i].Variable]; len(v.Blocks) >= packFrom {
			v.Pack()
		}
	}
}

// copyBacklogTo is copyTo for the backlog. It returns the memory that is left.
func (d *stepBuffer) copyBacklogTo(memory []byte, stage *mem.Pool) []byte {
	var payloads []native.Payload
	for i := range d.backlog.batches {
		payloads = d.backlog.batches[i].unpack(payloads, &d.fragment)
		memory = d.copyPayloadsTo(memory, payloads, stage)
		d.backlog.batches[i] = pack(payloads)
		mem.Tidy()
	}
	return memory
}
