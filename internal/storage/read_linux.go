package storage

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// A read of between these lengths is first tried as a raw system call. Go's monitor thread would
// take it for a blocked one, and hand the core to another thread and back, which costs a tenth of
// its time. A shorter read ends before the monitor looks, and a longer one would hold up a garbage collection.
const leastRaw, mostRaw = 64 << 10, 512 << 10

func (f *systemFile) ReadAt(p []byte, offset int64) (int, error) {
	var cached int
	if len(p) >= leastRaw && len(p) <= mostRaw && offset >= 0 && !f.alwaysWaits.Load() {
		cached = f.readCached(p, offset)
	}
	n, err := f.File.ReadAt(p[cached:], offset+int64(cached))
	return cached + n, err
}

// readCached reads as much as it can without waiting for storage. It leaves any error to the read of the rest.
func (f *systemFile) readCached(p []byte, offset int64) (n int) {
	conn, err := f.SyscallConn()
	if err != nil {
		return 0
	}
	_ = conn.Control(func(fd uintptr) {
		buffer := unix.Iovec{Base: &p[0]}
		buffer.SetLen(len(p))
		got, _, errno := unix.RawSyscall6(unix.SYS_PREADV2, fd, uintptr(unsafe.Pointer(&buffer)), 1, uintptr(offset), uintptr(offset>>32), unix.RWF_NOWAIT)
		if errno == 0 {
			n = int(got)
		} else if errno != unix.EAGAIN {
			f.alwaysWaits.Store(true)
		}
	})
	return n
}
