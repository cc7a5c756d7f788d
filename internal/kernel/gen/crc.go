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
	states := loadStates(out)
	LEAQ(Mem{Base: at, Disp: pages * pageBytes}, ahead)
	LEAQ(Mem{Base: at, Disp: pageBytes}, end)

	Label("loop")
	fetchAhead(ahead)
	crcLines(Mem{Base: at}, pageBytes, states)
	ADDQ(U32(lineBytes), at)
	CMPQ(at, end)
	JB(LabelRef("loop"))

	storeStates(out, states)
	RET()
}

// crcCopy emits the loop of crcPages with a copy inside it. The copy waits for memory and
// the checksums for the processor, so together they take little longer than the copy alone.
func crcCopy() {
	const moveBytes = 16

	TEXT("crcCopy", NOSPLIT, "func(states []uint32, p *byte, dst []byte, src *byte)")
	Doc("crcCopy is crcPages for a positive multiple of four pages at p. Meanwhile it fills dst from src, with",
		"non-temporal stores. dst begins on a cache line, is a multiple of 256 bytes, and is no longer than the pages.")
	Pragma("noescape")

	out, left := Load(Param("states").Base(), GP64()), Load(Param("states").Len(), GP64())
	at, end := Load(Param("p"), GP64()), GP64()
	to, stop := Load(Param("dst").Base(), GP64()), Load(Param("dst").Len(), GP64())
	from := Load(Param("src"), GP64())
	ADDQ(to, stop)

	Label("pages")
	states := loadStates(out)
	LEAQ(Mem{Base: at, Disp: pageBytes}, end)

	Label("loop")
	CMPQ(to, stop)
	JAE(LabelRef("sum"))
	for i := 0; i < pages*lineBytes; i += moveBytes {
		x := XMM()
		MOVOU(Mem{Base: from, Disp: i}, x)
		MOVNTO(x, Mem{Base: to, Disp: i})
	}
	ADDQ(U32(pages*lineBytes), from)
	ADDQ(U32(pages*lineBytes), to)
	Label("sum")
	crcLines(Mem{Base: at}, pageBytes, states)
	ADDQ(U32(lineBytes), at)
	CMPQ(at, end)
	JB(LabelRef("loop"))

	storeStates(out, states)
	ADDQ(U32((pages-1)*pageBytes), at)
	ADDQ(U32(4*pages), out)
	SUBQ(U32(pages), left)
	JA(LabelRef("pages"))

	Comment("Without a fence, another core could see later stores before the copy.")
	SFENCE()
	RET()
}

// fetchAhead requests as many cache lines as one turn of a loop sums, and moves on.
func fetchAhead(ahead reg.Register) {
	Comment("The next four pages come from memory while these are summed.")
	for i := range pages {
		PREFETCHT0(Mem{Base: ahead, Disp: i * lineBytes})
	}
	ADDQ(U32(pages*lineBytes), ahead)
}

// crcLines takes in a cache line for each state. The lines are stride bytes apart.
func crcLines(first Mem, stride int, states [pages]reg.GPVirtual) {
	for word := 0; word < lineBytes; word += 8 {
		for i, state := range states {
			CRC32Q(first.Offset(i*stride+word), state)
		}
	}
}

func loadStates(from reg.Register) (states [pages]reg.GPVirtual) {
	for i := range states {
		states[i] = GP64()
		MOVL(Mem{Base: from, Disp: 4 * i}, states[i].As32())
	}
	return states
}

func storeStates(to reg.Register, states [pages]reg.GPVirtual) {
	for i, state := range states {
		MOVL(state.As32(), Mem{Base: to, Disp: 4 * i})
	}
}
