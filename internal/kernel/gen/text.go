package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// spread returns a vector with the low byte of r in every lane.
func spread(r reg.Register) reg.VecVirtual {
	v := YMM()
	VMOVQ(r, v.AsX())
	VPBROADCASTB(v.AsX(), v)
	return v
}

func spreadParam(name string) reg.VecVirtual {
	r := GP64()
	Load(Param(name), r.As8())
	return spread(r)
}

// places emits the search for two bytes. A cache line gives a mask, and its bits are
// written out in fours whether or not there are so many, since a branch for each
// would be mispredicted.
func places() {
	TEXT("placesAVX2", NOSPLIT, "func(out *uint32, text []byte, a, b byte) int")
	Doc("placesAVX2 needs AVX2 and BMI1, and a multiple of 64 bytes in text. out has room for as many places.")
	Pragma("noescape")

	first, to := Load(Param("out"), GP64()), GP64()
	text, size := Load(Param("text").Base(), GP64()), Load(Param("text").Len(), GP64())
	a, b := spreadParam("a"), spreadParam("b")
	at, next := GP64(), GP64()
	XORQ(at, at)
	MOVQ(first, next)
	JMP(LabelRef("test"))

	Label("line")
	var masks [2]reg.GPVirtual
	for half := range masks {
		x, y := YMM(), YMM()
		masks[half] = GP64()
		VMOVDQU(Mem{Base: text, Index: at, Scale: 1, Disp: half * vectorBytes}, x)
		VPCMPEQB(x, a, y)
		VPCMPEQB(x, b, x)
		VPOR(x, y, x)
		VPMOVMSKB(x, masks[half].As32())
	}
	mask, count := masks[0], masks[1]
	SHLQ(U8(32), masks[1])
	ORQ(masks[1], mask)
	POPCNTQ(mask, count)
	MOVQ(next, to)
	LEAQ(Mem{Base: next, Index: count, Scale: 4}, next)

	Label("four")
	for i := range 4 {
		place := GP64()
		TZCNTQ(mask, place)
		BLSRQ(mask, mask)
		ADDQ(at, place)
		MOVL(place.As32(), Mem{Base: to, Disp: 4 * i})
	}
	ADDQ(U8(16), to)
	CMPQ(to, next)
	JB(LabelRef("four"))
	ADDQ(U8(lineBytes), at)
	Label("test")
	CMPQ(at, size)
	JB(LabelRef("line"))

	SUBQ(first, next)
	SHRQ(U8(2), next)
	VZEROUPPER()
	Store(next, ReturnIndex(0))
	RET()
}

// census emits the count of lines.
func census() {
	TEXT("censusAVX2", NOSPLIT, "func(text []byte, eol byte) (ends, unusual, indented int)")
	Doc("censusAVX2 needs AVX2, and a multiple of 32 bytes in text. It also reads the byte after them.",
		"The last two results are only zero or not.")
	Pragma("noescape")

	at, end := Load(Param("text").Base(), GP64()), Load(Param("text").Len(), GP64())
	ADDQ(at, end)
	constant := func(c uint64) reg.VecVirtual {
		r := GP64()
		MOVQ(U32(c), r)
		return spread(r)
	}
	eol, one, space := spreadParam("eol"), constant(1), constant(' ')
	ends, mask, unusual, indented := GP64(), GP64(), constant(0), constant(0)
	XORQ(ends, ends)
	JMP(LabelRef("test"))

	Label("loop")
	x, after, found := YMM(), YMM(), YMM()
	VMOVDQU(Mem{Base: at}, x)
	VMOVDQU(Mem{Base: at, Disp: 1}, after)
	Comment("As signed bytes, zero and those beyond ASCII are less than one.")
	VPCMPGTB(x, one, found)
	VPOR(found, unusual, unusual)
	VPCMPEQB(x, eol, x)
	VPMOVMSKB(x, mask.As32())
	POPCNTQ(mask, mask)
	ADDQ(mask, ends)
	VPMINUB(after, space, found)
	VPCMPEQB(after, found, found)
	VPAND(x, found, found)
	VPOR(found, indented, indented)
	ADDQ(U8(vectorBytes), at)
	Label("test")
	CMPQ(at, end)
	JB(LabelRef("loop"))

	Store(ends, Return("ends"))
	VPMOVMSKB(unusual, mask.As32())
	Store(mask, Return("unusual"))
	VPMOVMSKB(indented, mask.As32())
	Store(mask, Return("indented"))
	VZEROUPPER()
	RET()
}

// prefetch emits the request for scattered cache lines.
func prefetch() {
	TEXT("prefetch", NOSPLIT, "func(base *byte, size int, indices []int)")
	Pragma("noescape")

	base, size := Load(Param("base"), GP64()), Load(Param("size"), GP64())
	at, left := Load(Param("indices").Base(), GP64()), Load(Param("indices").Len(), GP64())
	JMP(LabelRef("test"))

	Label("loop")
	offset := GP64()
	MOVQ(Mem{Base: at}, offset)
	IMULQ(size, offset)
	PREFETCHT0(Mem{Base: base, Index: offset, Scale: 1})
	ADDQ(U8(8), at)
	Label("test")
	DECQ(left)
	JGE(LabelRef("loop"))
	RET()
}
