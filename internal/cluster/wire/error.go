package wire

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// A Code is a kind of error that keeps its identity across the network.
type Code string

// The codes.
const (
	Refused Code = "step refused"
	Busy    Code = "another job is writing it"
	Aborted Code = "job aborted"
	// Restart asks for a fragment from its first page: a new leader lacks the others.
	Restart Code = "fragment incomplete"
	// Outdated answers a Join whose Epoch is over.
	Outdated Code = "rank 0, which hosts the coordinator, has gone on to another output"
)

func (c Code) Error() string { return string(c) }

// An Error is an error in transit.
type Error struct {
	Text string
	Code Code `msgpack:",omitempty"`
	// Errno is a syscall.Errno, which msgpack cannot encode.
	Errno uint32 `msgpack:",omitempty"`
}

func (e *Error) Error() string { return e.Text }

// Unwrap lets errors.Is see the code and the system's error.
func (e *Error) Unwrap() []error {
	var causes []error
	if e.Code != "" {
		causes = append(causes, e.Code)
	}
	if e.Errno != 0 {
		causes = append(causes, syscall.Errno(e.Errno))
	}
	return causes
}

// Pack prepares err for sending. It returns nil for nil.
func Pack(err error) *Error {
	if err == nil {
		return nil
	}
	e := &Error{Text: err.Error()}
	e.Code, _ = errors.AsType[Code](err)
	errno, found := errors.AsType[syscall.Errno](err)
	if !found && errors.Is(err, fs.ErrExist) {
		errno = syscall.EEXIST
	} else if !found && errors.Is(err, fs.ErrNotExist) {
		errno = syscall.ENOENT
	}
	e.Errno = uint32(errno)
	return e
}

// Errorf returns an error that has the code, whether or not its text names it.
func Errorf(code Code, format string, args ...any) *Error {
	e := Pack(fmt.Errorf(format, args...))
	e.Code = code
	return e
}
