package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	pageBytes = 4096
	pages     = 4
)

// crcPages emits the CRC32C of four pages at once. The instruction takes three cycles
// and can start every cycle, and separate pages need no combining afterwards.
func crcPages() {
	TEXT("crcPages", NOSPLIT, "func(states *[4]uint32, p *[16384]byte)")
	Doc("crcPages needs SSE4.2. It neither inverts the states before nor after.")
	Pragma("noescape")

	out, at, ahead, end := Load(Param("states"), GP64()), Load(Param("p"), GP64()), GP64(), GP64()
	var states [pages]reg.GPVirtual
	for i := range states {
		states[i] = GP64()
		MOVL(Mem{Base: out, Disp: 4 * i}, states[i].As32())
	}
	LEAQ(Mem{Base: at, Disp: pages * pageBytes}, ahead)
	LEAQ(Mem{Base: at, Disp: pageBytes}, end)

	Label("loop")
	Comment("The next four pages come from memory while these are summed.")
	for i := range pages {
		PREFETCHT0(Mem{Base: ahead, Disp: i * lineBytes})
	}
	for word := 0; word < lineBytes; word += 8 {
		for i, state := range states {
			CRC32Q(Mem{Base: at, Disp: i*pageBytes + word}, state)
		}
	}
	ADDQ(U32(pages*lineBytes), ahead)
	ADDQ(U32(lineBytes), at)
	CMPQ(at, end)
	JB(LabelRef("loop"))

	for i, state := range states {
		MOVL(state.As32(), Mem{Base: out, Disp: 4 * i})
	}
	RET()
}
