package main

import (
	"hash/crc32"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// foldPages emits crcPages with carry-less multiplication, which takes in a cache line with three instructions.
//
// A CRC depends only on the remainder of its message, as a polynomial over GF(2), by the CRC's own
// polynomial. So 16 bytes can be left out if something with the same remainder is added to later ones.
// Let a be their first 8 bytes and b the rest. In the place one cache line later they count as
//
//	a·x^(512+64) + b·x^512
//
// and with each power replaced by its remainder of 32 bits, that fits in 16 bytes again. A page is
// thus folded into its last cache line, which has the page's CRC.
func foldPages() {
	const xorOfThree = U8(0x96) // the truth table

	factors := GLOBL("foldFactors", RODATA|NOPTR)
	DATA(0, foldFactor(8*lineBytes+64))
	DATA(8, foldFactor(8*lineBytes))

	TEXT("foldPages", NOSPLIT, "func(states *[4]uint32, p *[16384]byte)")
	Doc("foldPages is crcPages for processors with AVX-512 and VPCLMULQDQ.")
	Pragma("noescape")

	out, at, ahead, end := Load(Param("states"), GP64()), Load(Param("p"), GP64()), GP64(), GP64()
	LEAQ(Mem{Base: at, Disp: pages * pageBytes}, ahead)
	LEAQ(Mem{Base: at, Disp: pageBytes}, end)
	factor := ZMM()
	VBROADCASTI32X4(factors, factor)

	Comment("To continue a CRC is to add its state to the first four bytes.")
	var lines [pages]reg.VecVirtual
	for i := range lines {
		lines[i] = ZMM()
		VMOVD(Mem{Base: out, Disp: 4 * i}, lines[i].AsX())
		VPXORQ(Mem{Base: at, Disp: i * pageBytes}, lines[i], lines[i])
	}
	JMP(LabelRef("next"))

	Label("loop")
	for i, line := range lines {
		first := ZMM()
		VPCLMULQDQ(U8(0x00), factor, line, first)
		VPCLMULQDQ(U8(0x11), factor, line, line)
		VPTERNLOGQ(xorOfThree, Mem{Base: at, Disp: i * pageBytes}, first, line)
	}
	Label("next")
	fetchAhead(ahead)
	ADDQ(U32(lineBytes), at)
	CMPQ(at, end)
	JB(LabelRef("loop"))

	Comment("The CRC instruction finishes the one line that is left of each page.")
	folded := AllocLocal(pages * lineBytes)
	var states [pages]reg.GPVirtual
	for i, line := range lines {
		VMOVDQU64(line, folded.Offset(i*lineBytes))
		states[i] = GP64()
		XORL(states[i].As32(), states[i].As32())
	}
	VZEROUPPER()
	crcLines(folded, lineBytes, states)
	storeStates(out, states)
	RET()
}

// foldFactor returns the operand by which VPCLMULQDQ multiplies 8 bytes by x^n. CRC32C has the highest
// power in the lowest bit. In that order the low half of an operand counts x^32 times, and a product of
// 127 bits in a lane of 128 counts x times, so the operand is the remainder of x^(n-33).
func foldFactor(n int) U64 {
	remainder := uint32(1) << 31 // x^0
	for range n - 33 {
		remainder = remainder>>1 ^ remainder&1*crc32.Castagnoli
	}
	return U64(remainder)
}
