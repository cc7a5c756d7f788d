package bench

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/internal/mem"
)

const (
	mib      = 1 << 20
	hugePage = 2 * mib
)

// A reserve is memory that is touched in advance and freed just before the page
// cache needs it. A virtual machine may hand idle pages back to its host within
// seconds, and then the first touch would be what is measured.
type reserve struct {
	base          unsafe.Pointer
	held, perStep int
	peakMiB       float64 // resident, not counting the reserve
}

func newReserve(w *Workload, rank int) (*reserve, error) {
	step, cached := w.stepBytes(rank), 0
	if w.writes() || w.Name == "read-cold" {
		cached = step
	}
	size := (cached*w.Steps + 2*step + 256*mib/w.Ranks) / hugePage * hugePage
	memory, err := touched(max(size, hugePage))
	return &reserve{base: unsafe.Pointer(unsafe.SliceData(memory)), held: size, perStep: cached / hugePage * hugePage}, err
}

// touched maps memory, in huge pages if it can, and makes it resident.
func touched(size int) ([]byte, error) {
	base, err := unix.MmapPtr(-1, 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("mapping %d MiB: %w", size/mib, err)
	}
	memory := unsafe.Slice((*byte)(base), size)
	mem.AdviseHugePages(memory)
	for at := 0; at < size; at += 4096 {
		memory[at] = 1
	}
	return memory, nil
}

// warmUp touches memory, which can take seconds, then calls last, and frees the memory. A
// child starts with its parent's peak, so that is reset.
func warmUp(size int, last func() error) error {
	memory, err := touched(size)
	if err != nil {
		return err
	}
	err = last()
	return errors.Join(err, (&reserve{base: unsafe.Pointer(unsafe.SliceData(memory)), held: size}).keep(0))
}

// keep frees all but what so many steps will need.
func (r *reserve) keep(steps int) error {
	excess := r.held - steps*r.perStep
	if excess <= 0 {
		return nil
	}
	r.notePeak()
	r.held -= excess
	if err := unix.MunmapPtr(unsafe.Add(r.base, r.held), uintptr(excess)); err != nil {
		return err
	}
	// This restarts the kernel's high-water mark. Where it cannot be done, the
	// peak comes out too high, never too low.
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	return nil
}

// notePeak leaves the peak at zero on a system without /proc.
func (r *reserve) notePeak() {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(rest, &kib); err == nil {
		r.peakMiB = max(r.peakMiB, kib/1024-float64(r.held)/mib)
	}
}
