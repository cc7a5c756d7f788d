package transport

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// HostAnswers reports whether a TCP connection is open, and the kernel at its other end
// acknowledges data and keepalive probes. One packet may be on its way, or lost.
func HostAnswers(socket syscall.RawConn) (answers bool) {
	err := socket.Control(func(fd uintptr) {
		info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
		answers = err == nil && info.State == unix.BPF_TCP_ESTABLISHED && info.Probes < 2 && info.Retransmits < 2
	})
	return err == nil && answers
}

func outlastLeases(socket syscall.RawConn) {
	// Without the option, the kernel gives up after its count of probes.
	_ = socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(wire.MaxLease.Milliseconds()))
	})
}

// isOwnUser reports whether this process's user is at the other end of a Unix socket.
func isOwnUser(socket syscall.RawConn) (own bool) {
	err := socket.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		own = err == nil && int(peer.Uid) == os.Geteuid()
	})
	return err == nil && own
}

// peerPID returns the process that made the other end of a Unix socket, or 0.
func peerPID(socket syscall.RawConn) (pid int) {
	_ = socket.Control(func(fd uintptr) { // a closed socket has no peer
		if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			pid = int(peer.Pid)
		}
	})
	return pid
}

// isEstablished reports whether neither end has closed a TCP connection.
func isEstablished(fd int) bool {
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	return err == nil && info.State == unix.BPF_TCP_ESTABLISHED
}

// newSharedMemory returns a descriptor of zeros that have no name in any folder.
func newSharedMemory(size int) (fd int, err error) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) != nil || limit.Cur < uint64(size) {
		return -1, unix.EFBIG // trying would raise a signal
	}
	if fd, err = unix.MemfdCreate("sheaf", unix.MFD_CLOEXEC); err != nil {
		return -1, err
	}
	if err := unix.Ftruncate(fd, int64(size)); err != nil {
		return -1, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}
