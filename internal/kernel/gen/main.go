// Command gen writes the amd64 kernels of the packages kernel and dsp. It is a module of
// its own so that avo is no dependency of Sheaf. Run it with "make generate".
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	vectorBytes = 32
	lineBytes   = 64

	// chains is the number of independent minima and maxima kept, so that no
	// instruction waits for the one before it.
	chains     = 4
	blockBytes = chains * vectorBytes

	// prefetchBytes is how far ahead of the loads memory is requested. On
	// Zen 3, BenchmarkFromMemory gains a few percent at this distance and loses
	// from 2 KiB on. A prefetch cannot fault, so it may run on past the slice,
	// where the next tile usually is.
	prefetchBytes = 512
)

func main() {
	dsp := flag.Bool("dsp", false, "write the kernels of package dsp, and not those of package kernel")
	flag.Parse()
	ConstraintExpr("amd64,!purego")
	if *dsp {
		signals()
	} else {
		for _, e := range elements {
			minMax(e)
		}
		crcPages()
		crcCopy()
		foldPages()
		places()
		census()
		prefetch()
		for _, f := range floatFormats {
			f.finiteRange()
			f.round()
			shuffle(f.bits / 8)
		}
	}
	Generate()
}

// minMax emits the kernel for one element type.
func minMax(e element) {
	name := "minMax" + strings.ToUpper(e.name[:1]) + e.name[1:]
	TEXT(name, NOSPLIT, fmt.Sprintf("func(v []%[1]s) (lo, hi %[1]s, nan bool)", e.name))
	Doc(fmt.Sprintf("%s needs AVX2 and at least %d bytes in v.", name, blockBytes))
	Pragma("noescape")

	at := Load(Param("v").Base(), GP64())
	last := Load(Param("v").Len(), GP64())
	LEAQ(Mem{Base: at, Index: last, Scale: e.size, Disp: -blockBytes}, last)
	s := newState(e)
	JMP(LabelRef("test"))

	Label("loop")
	for line := 0; line < blockBytes; line += lineBytes {
		PREFETCHT0(Mem{Base: at, Disp: prefetchBytes + line})
	}
	s.visit(at)
	ADDQ(U32(blockBytes), at)
	Label("test")
	CMPQ(at, last)
	JB(LabelRef("loop"))

	Comment("The last block ends where v does. Seeing a value twice does no harm.")
	s.visit(last)

	Comment("Fold the chains, then the lanes.")
	s.store(fold(s.lo, e.min, e.size), "lo")
	s.store(fold(s.hi, e.max, e.size), "hi")
	s.storeNaN()
	VZEROUPPER()
	RET()
}

// state is the registers that live across the loop.
type state struct {
	element
	lo, hi [chains]reg.VecVirtual
	nan    reg.VecVirtual // floats: set in the lanes that met a NaN
	sign   reg.VecVirtual // flipped elements: the top bit of each lane
}

func newState(e element) *state {
	s := &state{element: e}
	s.lo[0], s.hi[0] = e.broadcast(e.highest), e.broadcast(e.lowest)
	for c := 1; c < chains; c++ {
		s.lo[c], s.hi[c] = YMM(), YMM()
		VMOVDQA(s.lo[0], s.lo[c])
		VMOVDQA(s.hi[0], s.hi[c])
	}
	if e.compare != nil {
		s.nan = e.broadcast(0)
	}
	if e.flipped {
		s.sign = e.broadcast(math.MaxInt64 + 1)
	}
	return s
}

// visit takes in the block at the address in base.
func (s *state) visit(base reg.Register) {
	// One comparison finds a NaN in either operand, so vectors go in pairs.
	for pair := 0; pair < chains; pair += 2 {
		values := [2]reg.VecVirtual{YMM(), YMM()}
		for i, x := range values {
			c := pair + i
			from := Mem{Base: base, Disp: c * vectorBytes}
			if s.flipped {
				VPXOR(from, s.sign, x)
			} else {
				VMOVDQU(from, x)
			}
			s.min(x, s.lo[c])
			s.max(x, s.hi[c])
		}
		if s.compare != nil {
			const unordered = U8(3)
			s.compare(unordered, values[0], values[1], values[0])
			VPOR(values[0], s.nan, s.nan)
		}
	}
}

// fold leaves the best of all lanes of all chains in the lowest lane of the
// register that it returns.
func fold(best [chains]reg.VecVirtual, keep keeper, size uint8) reg.VecVirtual {
	all, other := best[0], YMM()
	for _, chain := range best[1:] {
		keep(chain, all)
	}
	VPERM2I128(U8(1), all, all, other)
	keep(other, all)
	for shift := uint8(8); shift >= size; shift /= 2 {
		VPSRLDQ(U8(shift), all, other)
		keep(other, all)
	}
	return all
}

// store returns the lowest lane of x as the named result.
func (s *state) store(x reg.VecVirtual, result string) {
	if s.compare != nil {
		// Store would choose an SSE move, which stalls some processors while
		// the upper halves of the vector registers are in use.
		to, err := Return(result).Resolve()
		if err != nil {
			log.Fatal(err)
		}
		if s.size == 4 {
			VMOVSS(x.AsX(), to.Addr)
		} else {
			VMOVSD(x.AsX(), to.Addr)
		}
		return
	}
	if s.flipped {
		VPXOR(s.sign, x, x)
	}
	r := GP64()
	VMOVQ(x.AsX(), r)
	bySize := map[uint8]reg.Register{1: r.As8(), 2: r.As16(), 4: r.As32(), 8: r}
	Store(bySize[s.size], Return(result))
}

func (s *state) storeNaN() {
	met := GP8()
	if s.compare != nil {
		VPTEST(s.nan, s.nan)
		SETNE(met)
	} else {
		MOVB(U8(0), met)
	}
	Store(met, Return("nan"))
}
