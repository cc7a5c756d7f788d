package transport

import (
	"crypto/subtle"
	"errors"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A unixSocket is either end of a connection that keeps the bounds of its messages.
type unixSocket struct {
	conn *net.UnixConn
	raw  syscall.RawConn
	mail *channel // nil if the two ends share no memory
	// deliver gets each message, which is valid only during the call. Several goroutines call it.
	deliver func(message []byte)
}

func newUnixSocket(conn *net.UnixConn) *unixSocket {
	raw, _ := conn.SyscallConn() // only a nil connection fails
	return &unixSocket{conn: conn, raw: raw}
}

// greet sends a client's first message: the token, with the memory for the mailboxes.
func (s *unixSocket) greet(token string) bool {
	var rights []byte
	if fd, err := newSharedMemory(sharedSize); err == nil {
		defer unix.Close(fd)
		s.mail, rights = mapChannel(fd, false), unix.UnixRights(fd)
	}
	_, _, err := s.conn.WriteMsgUnix([]byte(token), rights, nil)
	return err == nil
}

// admit receives that message, and reports whether it has the token.
func (s *unixSocket) admit(token string) bool {
	given, control := make([]byte, len(token)+1), make([]byte, unix.CmsgSpace(4))
	_ = s.conn.SetReadDeadline(time.Now().Add(time.Minute)) // if it fails, so does the read
	n, controls, _, _, err := s.conn.ReadMsgUnix(given, control)
	if err != nil {
		return false
	}
	_ = s.conn.SetReadDeadline(time.Time{})
	admitted := subtle.ConstantTimeCompare(given[:n], []byte(token)) == 1
	for _, fd := range descriptorsIn(control[:controls]) {
		if admitted {
			s.mail = mapChannel(fd, true)
		}
		_ = unix.Close(fd) // nothing was written through it
	}
	return admitted
}

// descriptorsIn returns the descriptors that came with a message.
func descriptorsIn(control []byte) (all []int) {
	messages, _ := unix.ParseSocketControlMessage(control) // the kernel wrote them
	for _, message := range messages {
		descriptors, _ := unix.ParseUnixRights(&message)
		all = append(all, descriptors...)
	}
	return all
}

// send reports whether the socket took a message. It never waits.
func (s *unixSocket) send(message []byte) bool {
	if len(message) > maxUnixRequest {
		return false
	}
	var failure error
	err := s.raw.Write(func(fd uintptr) bool {
		failure = unix.Sendmsg(int(fd), message, nil, nil, unix.MSG_NOSIGNAL)
		return true
	})
	return err == nil && failure == nil
}

// receive passes on messages until the socket closes.
func (s *unixSocket) receive(buffer []byte) {
	for n, err := s.conn.Read(buffer); err == nil; n, err = s.conn.Read(buffer) {
		s.deliver(buffer[:n])
	}
}

// poll passes on a message if one is there, and otherwise reports whether one may still come.
func (s *unixSocket) poll(buffer []byte) (awaiting bool) {
	var n int
	var failure error
	if s.raw.Control(func(fd uintptr) { n, failure = unix.Read(int(fd), buffer) }) != nil {
		return false
	}
	if n > 0 {
		s.deliver(buffer[:n])
	}
	return errors.Is(failure, unix.EAGAIN)
}

func (s *unixSocket) close() { s.conn.Close() }
