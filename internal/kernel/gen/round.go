package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A floatFormat has the integer instructions for the bits of one type of float.
type floatFormat struct {
	bits, mantissa                  int
	plus, minus, greater, equal     func(...Op)
	shiftRight, leftEach, rightEach func(...Op)
	broadcast                       func(...Op)
}

var floatFormats = []floatFormat{
	{32, 23, VPADDD, VPSUBD, VPCMPGTD, VPCMPEQD, VPSRLD, VPSLLVD, VPSRLVD, VPBROADCASTD},
	{64, 52, VPADDQ, VPSUBQ, VPCMPGTQ, VPCMPEQQ, VPSRLQ, VPSLLVQ, VPSRLVQ, VPBROADCASTQ},
}

func (f floatFormat) constant(bits uint64) reg.VecVirtual {
	return element{size: uint8(f.bits / 8)}.broadcast(bits)
}

// negate changes the sign of the integers in the lanes where negative is set.
func (f floatFormat) negate(x, negative Op) reg.VecVirtual {
	return apply(f.minus, bitwise(VPXOR, x, negative), negative)
}

// bitwise is apply for an instruction that has only one form.
func bitwise(instruction func(b, a, to Op), a, b Op) reg.VecVirtual {
	v := YMM()
	instruction(b, a, v)
	return v
}

func and(a, b Op) reg.VecVirtual { return bitwise(VPAND, a, b) }

// unless returns the bits of x that are not set in mask.
func unless(mask, x Op) reg.VecVirtual { return bitwise(VPANDN, mask, x) }

// choose takes a in the lanes where mask is set, and b in the others.
func choose(mask, a, b Op) reg.VecVirtual {
	v := YMM()
	VPBLENDVB(mask, a, b, v)
	return v
}

// finiteRange emits the search for the least and greatest key of each lane.
func (f floatFormat) finiteRange() {
	begin(fmt.Sprint("finiteRange", f.bits), "func(lo, hi *[32]byte, src *byte, size int)", "a positive multiple of 32 in size")
	toLo, toHi, src := word("lo"), word("hi"), word("src")
	lo, hi := load(Mem{Base: toLo}), load(Mem{Base: toHi})
	unsigned := uint64(1)<<(f.bits-1) - 1
	zero, abs, infinity := f.constant(0), f.constant(unsigned), f.constant(unsigned>>f.mantissa<<f.mantissa)
	sweep(word("size"), vectorBytes, func(i reg.Register) {
		PREFETCHT0(Mem{Base: src, Index: i, Scale: 1, Disp: 2 * prefetchBytes})
		x := load(Mem{Base: src, Index: i, Scale: 1})
		magnitude := and(x, abs)
		key, finite := f.negate(magnitude, apply(f.greater, zero, x)), apply(f.greater, infinity, magnitude)
		VPBLENDVB(and(apply(f.greater, lo, key), finite), key, lo, lo)
		VPBLENDVB(and(apply(f.greater, key, hi), finite), key, hi, hi)
	})
	VMOVUPD(lo, Mem{Base: toLo})
	VMOVUPD(hi, Mem{Base: toHi})
	end()
}

// round emits the twin of grid.round in package kernel.
func (f floatFormat) round() {
	begin(fmt.Sprint("round", f.bits), "func(dst, src *byte, size int, grid *[8]int64)", "a positive multiple of 32 in size")
	dst, src, fields := word("dst"), word("src"), word("grid")
	// There are too few registers for the grid, so it is spread on the stack.
	const count = 8
	stack := AllocLocal(count * vectorBytes)
	var g [count]Mem
	for i := range g {
		v := YMM()
		f.broadcast(Mem{Base: fields, Disp: 8 * i}, v)
		g[i] = stack.Offset(i * vectorBytes)
		VMOVUPD(v, g[i])
	}
	scale, spare, half, quantum, lo, hi, innerLo, innerHi := g[0], g[1], g[2], g[3], g[4], g[5], g[6], g[7]
	zero, one, abs, mantissa := f.constant(0), f.constant(1), f.constant(1<<(f.bits-1)-1), f.constant(uint64(f.mantissa))
	normal := f.constant(1 << f.mantissa)
	sweep(word("size"), vectorBytes, func(i reg.Register) {
		x := load(Mem{Base: src, Index: i, Scale: 1})
		magnitude, negative := and(x, abs), apply(f.greater, zero, x)

		Comment("Count the bits to drop. The numbers are so small that narrow instructions will do.")
		exponent := apply(f.shiftRight, magnitude, U8(f.mantissa))
		drop := apply(VPSUBUSW, load(scale), apply(VPMAXSD, exponent, one))
		drop = apply(VPMAXSD, drop, and(apply(f.greater, exponent, zero), spare))

		Comment("Round the magnitude, with ties to even.")
		mask := apply(f.minus, apply(f.leftEach, one, drop), one)
		odd := and(and(apply(f.rightEach, magnitude, drop), one), mask)
		r := unless(mask, apply(f.plus, apply(f.plus, magnitude, odd), apply(f.shiftRight, mask, U8(1))))
		r = choose(apply(f.greater, drop, mantissa), and(apply(f.greater, magnitude, half), quantum), r)

		Comment("Clamp its key, and make a float of that.")
		r = f.negate(r, negative)
		r = choose(apply(f.greater, r, innerLo), r, load(innerLo))
		r = choose(apply(f.greater, r, innerHi), innerHi, r)
		sign, vanished := apply(f.greater, zero, r), apply(f.equal, r, zero)
		r = bitwise(VPOR, f.negate(r, sign), unless(abs, sign))

		Comment("In place of zero, a value keeps its sign, and a magnitude of at most the least normal number.")
		least := choose(apply(f.greater, magnitude, normal), bitwise(VPOR, unless(abs, x), normal), x)
		r = bitwise(VPOR, r, and(vanished, least))

		Comment("Zeros, the extremes and all beyond them stay as they are.")
		key := f.negate(magnitude, negative)
		inside := and(apply(f.greater, key, lo), apply(f.greater, load(hi), key))
		VMOVUPD(choose(unless(apply(f.equal, key, zero), inside), r, x), Mem{Base: dst, Index: i, Scale: 1})
	})
	end()
}

// shuffle emits the transposition of 32 elements at a time into byte planes.
func shuffle(size int) {
	const laneBytes = vectorBytes / 2
	begin(fmt.Sprint("shuffle", size), "func(dst, src *byte, n, plane int)", "a positive multiple of 32 in n")
	dst, src, plane := word("dst"), word("src"), word("plane")
	sweep(word("n"), vectorBytes, func(i reg.Register) {
		rows := make([]reg.VecVirtual, size)
		for k := range rows {
			rows[k] = YMM()
			VBROADCASTI128(Mem{Base: src, Disp: k * laneBytes}, rows[k])
			VINSERTI128(U8(1), Mem{Base: src, Disp: (size + k) * laneBytes}, rows[k], rows[k])
		}
		Comment("Each interleaving rotates the bits of a byte's position by one, and a lane has 2^4 elements.")
		for range 4 {
			var next []reg.VecVirtual
			for k := range size / 2 {
				next = append(next, apply(VPUNPCKLBW, rows[k], rows[k+size/2]), apply(VPUNPCKHBW, rows[k], rows[k+size/2]))
			}
			rows = next
		}
		to := GP64()
		LEAQ(Mem{Base: dst, Index: i, Scale: 1}, to)
		for _, row := range rows {
			VMOVDQU(row, Mem{Base: to})
			ADDQ(plane, to)
		}
		advance(U32(size*vectorBytes), src)
	})
	end()
}
