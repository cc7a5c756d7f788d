//go:build !linux

package transport

import "syscall"

// HostAnswers reports whether a TCP connection is open. The kernel breaks it when its
// keepalive probes have gone unanswered for two minutes.
func HostAnswers(socket syscall.RawConn) (answers bool) {
	err := socket.Control(func(fd uintptr) {
		_, err := syscall.Getpeername(int(fd))
		answers = err == nil
	})
	return err == nil && answers
}

func outlastLeases(syscall.RawConn) {}

func isOwnUser(syscall.RawConn) bool { return false }

func peerPID(syscall.RawConn) int { return 0 }

func isEstablished(int) bool { return false }

func newSharedMemory(int) (int, error) { return -1, syscall.ENOTSUP }
