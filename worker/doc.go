// Package worker is one rank's side of writing an output, or of reading one together.
//
// Every rank of a job calls [Create] with the same path and options, writes the
// same number of steps, and calls [Writer.Close]. A rank writes its blocks
// straight to storage, and sends the coordinator only their description. To read,
// every rank calls [Open]. A [Team] is for any other work that the ranks do together.
//
// Rank and size come from the launcher's environment, or from a [Communicator]. A
// program that runs alone is rank 0 of 1. Unless SHEAF_COORDINATOR names a
// coordinator, rank 0 runs one, so nothing has to be started by hand.
//
// The package needs no cgo. Its types are not safe for concurrent use, but any
// number of outputs may be open at once.
package worker
