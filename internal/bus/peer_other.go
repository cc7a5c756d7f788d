//go:build !linux

package bus

import "syscall"

func isOwnUser(syscall.RawConn) bool { return false }
