package reader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sheaf/sheaf/bpindex"
)

// A verifier is a source that stores checksums and labels, as Sheaf's own format does.
type verifier interface {
	CheckPages(ctx context.Context, found func(error)) error
	CheckDataFile(data io.ReaderAt, file uint32) error
	CheckScalar(data io.ReaderAt, b *bpindex.Block) error
	CheckSubfiles(ctx context.Context) error
	Stranded() error
}

// unverified stands in for the verifier of any other source, and finds nothing wrong.
type unverified struct{}

func (unverified) CheckPages(context.Context, func(error)) error { return nil }
func (unverified) CheckDataFile(io.ReaderAt, uint32) error       { return nil }
func (unverified) CheckScalar(io.ReaderAt, *bpindex.Block) error { return nil }
func (unverified) CheckSubfiles(context.Context) error           { return nil }
func (unverified) Stranded() error                               { return nil }

// Damage is one thing that [File.Verify] could not read back as it was written.
type Damage struct {
	// Step is the first step that is affected, or -1 for a page of the index.
	Step int
	// Variable is empty for a page of the index and for a data file's label.
	Variable string
	// Block is a position in [Variable.Blocks], or -1 if it is not one block.
	Block int
	// Err names all those, and the cause.
	Err error
}

// Verified sums up what [File.Verify] went through.
type Verified struct {
	Blocks int
	// Bytes counts the elements of those blocks.
	Bytes int64
	// Damaged is how often Damage was found.
	Damaged int
}

// Verify checks the index, the label of each data file and every block, on all
// cores and in bounded memory. It goes on after damage, which it passes to found:
// first that of the index and labels, then by step, once for each block. progress
// is told the bytes done. Both may be nil, and both are called in the caller's
// goroutine. The error is the context's, or that a file could not be opened.
//
// A file that is not [File.Checksummed] is read all the same, which finds only
// what is missing, contradicts itself or does not decompress.
func (f *File) Verify(ctx context.Context, found func(Damage), progress func(done, total int64)) (sum Verified, err error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	report := func(d Damage) {
		if outOfFiles(d.Err) || errors.Is(d.Err, fs.ErrPermission) {
			giveUp(d.Err) // the error is not damage to the output
			return
		}
		sum.Damaged++
		if found != nil {
			found(d)
		}
	}
	if err := f.verifyIndexAndLabels(ctx, report); err != nil {
		return sum, err
	}
	var total int64
	if progress != nil {
		total = f.blockBytes(ctx)
		progress(0, total)
	}
	var last Damage
	f.checkBatches(ctx, func(b *batch) {
		for _, d := range b.damage {
			// A large block is checked in pieces, of which several may be bad.
			if d.Step != last.Step || d.Variable != last.Variable || d.Block != last.Block {
				report(d)
			}
			last = d
		}
		sum.Blocks, sum.Bytes = sum.Blocks+b.blocks, sum.Bytes+b.bytes
		if progress != nil {
			progress(sum.Bytes, total)
		}
	})
	return sum, context.Cause(ctx)
}

func (f *File) verifyIndexAndLabels(ctx context.Context, report func(Damage)) error {
	sound := true
	inIndex := func(err error) {
		sound = false
		report(Damage{Step: -1, Block: -1, Err: fmt.Errorf("%s: %w", f.name, err)})
	}
	if err := f.checks.CheckPages(ctx, inIndex); err != nil {
		return err
	}
	for _, err := range f.Unreadable() {
		if errors.Is(err, ErrDamaged) {
			inIndex(err)
		}
	}
	if err := f.checks.Stranded(); err != nil {
		report(Damage{Step: f.Steps(), Block: -1, Err: fmt.Errorf("%s: %w", f.name, err)})
	}
	firstStep, err := bpindex.DataFiles(ctx, f.index)
	if err != nil && sound && ctx.Err() == nil {
		inIndex(err)
	}
	for _, number := range slices.Sorted(maps.Keys(firstStep)) {
		if ctx.Err() != nil {
			break
		}
		err := f.withDataFile(number, func(file *dataFile) error {
			return f.checks.CheckDataFile(file, number)
		})
		if err != nil {
			report(Damage{Step: firstStep[number], Block: -1, Err: fmt.Errorf("%s: data file %d: %w", f.name, number, err)})
		}
	}
	return context.Cause(ctx)
}

const (
	// pieceSize is how much of a block is checked at once. It is a whole number of pages.
	pieceSize = 1 << 20
	// batchPieces bounds a batch of small blocks.
	batchPieces = 256
)

// A piece is part of a block, or the error in listing a variable's blocks.
type piece struct {
	variable     Variable
	step, number int
	block        *bpindex.Block
	at, length   int64
	err          error
	// failed is shared by the pieces of a block. It stops the check at the first bad piece,
	// because a damaged block may claim any size.
	failed *atomic.Bool
}

// A batch is enough work to be worth handing to another core.
type batch struct {
	pieces []piece
	blocks int
	bytes  int64

	checking sync.WaitGroup
	damage   []Damage
}

func (v *Variable) bytesIn(b *bpindex.Block) int64 {
	if v.Kind() == bpindex.Scalar {
		return int64(len(b.Value))
	}
	return int64(b.Box.Cells()) * int64(v.Type().Size())
}

// blockBytes returns the bytes in all blocks that can be listed.
func (f *File) blockBytes(ctx context.Context) (total int64) {
	for step, summary := range f.index.ByStep() {
		if ctx.Err() != nil {
			break
		}
		v := Variable{f, summary}
		blocks, _ := v.blocks(step) // the check itself reports that
		for i := range blocks {
			total += v.bytesIn(&blocks[i])
		}
	}
	return total
}

// eachBatch cuts all blocks, step by step, into batches.
func (f *File) eachBatch(ctx context.Context, visit func(*batch)) {
	b := new(batch)
	add := func(p piece) {
		b.pieces, b.bytes = append(b.pieces, p), b.bytes+p.length
		if b.bytes >= pieceSize || len(b.pieces) == batchPieces {
			visit(b)
			b = new(batch)
		}
	}
	for step, summary := range f.index.ByStep() {
		v := Variable{f, summary}
		blocks, err := v.blocks(step)
		if err != nil {
			add(piece{variable: v, step: step, number: -1, err: err})
		}
		for i := range blocks {
			size, failed := v.bytesIn(&blocks[i]), new(atomic.Bool)
			b.blocks++
			for at := int64(0); at < size && ctx.Err() == nil; at += pieceSize {
				if failed.Load() {
					b.bytes += size - at
					break
				}
				add(piece{variable: v, step: step, number: i, block: &blocks[i], at: at, length: min(pieceSize, size-at), failed: failed})
			}
		}
		if ctx.Err() != nil {
			return
		}
	}
	visit(b)
}

// checkBatches checks all batches in parallel, and visits them in order. It cannot use
// parallel.Ordered, because the batches are found on the way and visit runs in the caller's goroutine.
func (f *File) checkBatches(ctx context.Context, visit func(*batch)) {
	// Each core has one buffer, which is made at first use.
	buffers := make(chan []byte, runtime.GOMAXPROCS(0))
	for range cap(buffers) {
		buffers <- nil
	}
	var pending []*batch
	visitDownTo := func(left int) {
		for ; len(pending) > left; pending = pending[1:] {
			pending[0].checking.Wait()
			visit(pending[0])
		}
	}
	f.eachBatch(ctx, func(b *batch) {
		b.checking.Go(func() {
			buf := slices.Grow(<-buffers, pieceSize)
			b.check(buf[:pieceSize])
			buffers <- buf
		})
		pending = append(pending, b)
		visitDownTo(2 * cap(buffers))
	})
	visitDownTo(0)
}

func (b *batch) check(buf []byte) {
	for _, p := range b.pieces {
		if err := p.check(buf); err != nil {
			b.damage = append(b.damage, Damage{Step: p.step, Variable: p.variable.Name(), Block: p.number, Err: err})
		}
	}
}

func (p *piece) check(buf []byte) error {
	if p.err != nil {
		return p.err
	}
	v := &p.variable
	err := v.file.withDataFile(p.block.File, func(file *dataFile) error {
		if v.Kind() == bpindex.Scalar {
			return v.file.checks.CheckScalar(file, p.block)
		}
		read, done := v.file.index.Payload(file, v.summary, p.step, p.block, p.at+p.length)
		defer done()
		return read(buf[:p.length], p.at)
	})
	if err != nil {
		p.failed.Store(true)
		return v.errorf(p.step, "block %d: %w", p.number, err)
	}
	return nil
}
