package transport

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mailboxSize holds the fragment of a step with some 200 blocks. A larger step takes long enough
// that the cost of a socket does not show.
const mailboxSize = 16<<10 - 64

// The states of a mailbox. Only the sender leaves the first, and only the receiver the last.
const (
	empty = iota
	full
	taking
)

// A mailbox passes one message at a time between two processes, with no system call. It wakes
// nobody, so it takes a message only while the receiver says that it polls. A sender that is refused,
// or that withdraws its message, uses the socket.
type mailbox struct {
	polled  atomic.Bool
	state   atomic.Uint32
	length  uint32
	_       [64 - 12]byte // the message begins on a cache line of its own
	message [mailboxSize]byte
}

// A channel is one end of two mailboxes in shared memory. The memory is unmapped once the channel
// is unreachable, so closing a connection need not wait for those who poll it. A nil channel carries nothing.
type channel struct{ in, out *mailbox }

type mailboxPair struct{ requests, replies mailbox }

const sharedSize = int(unsafe.Sizeof(mailboxPair{}))

// mapChannel returns the voter's or the client's end of a file from newSharedMemory, or nil.
func mapChannel(fd int, voter bool) *channel {
	var info unix.Stat_t
	if unix.Fstat(fd, &info) != nil || info.Size != int64(sharedSize) {
		return nil
	}
	memory, err := unix.Mmap(fd, 0, sharedSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil
	}
	pair := (*mailboxPair)(unsafe.Pointer(&memory[0]))
	c := &channel{in: &pair.replies, out: &pair.requests}
	if voter {
		c.in, c.out = c.out, c.in
	}
	runtime.AddCleanup(c, func(memory []byte) { _ = unix.Munmap(memory) }, memory) // it fails only for what is not a mapping
	return c
}

// put reports whether the other end has the message, or will look for it. Calls must not overlap.
func (c *channel) put(message []byte) bool {
	defer runtime.KeepAlive(c)
	if c == nil || len(message) > mailboxSize || !c.out.polled.Load() || c.out.state.Load() != empty {
		return false
	}
	c.out.length = uint32(copy(c.out.message[:], message))
	// A receiver that stops polling looks once more. So either it sees the message, or this sees that it has stopped.
	// Both use Swap: under the race detector, a Store outside Go's heap can be overtaken by the Load that follows.
	c.out.state.Swap(full)
	return c.out.polled.Load() || !c.withdraw()
}

// withdraw takes back the message that was put, and reports whether the other end had left it there.
func (c *channel) withdraw() bool {
	defer runtime.KeepAlive(c)
	return c != nil && c.out.state.CompareAndSwap(full, empty)
}

// setPolled tells the other end whether to use the mailbox. After false, the caller must take once more.
func (c *channel) setPolled(polled bool) {
	defer runtime.KeepAlive(c)
	if c != nil {
		c.in.polled.Swap(polled)
	}
}

func (c *channel) hasMessage() bool {
	defer runtime.KeepAlive(c)
	return c != nil && c.in.state.Load() == full
}

// take passes on the message, if there is one. It is valid only during the call.
func (c *channel) take(deliver func(message []byte)) {
	defer runtime.KeepAlive(c)
	if c.hasMessage() && c.in.state.CompareAndSwap(full, taking) {
		deliver(c.in.message[:min(c.in.length, mailboxSize)])
		c.in.state.Store(empty)
	}
}
