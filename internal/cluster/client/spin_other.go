//go:build !linux

package client

// yield has nothing to do, since only Linux has the sockets that are polled.
func yield() {}
