// Package idle keeps the connections that a closed output has left, for an open that follows
// at once. What no open takes is soon closed, so a process that computes between its outputs
// has no socket, goroutine or timer of Sheaf's meanwhile.
package idle
