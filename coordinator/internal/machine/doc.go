// Package machine has all the rules of the protocol. It is deterministic, and has no clock,
// lock, goroutine, file or network: package coordinator drives it.
//
//	request -> Leader.Receive -> inbox -> Controller.Step -> Action -> the driver
//	                                            ^                          |
//	                                            +--------- Result ---------+
//
// [State] is what the voters replicate: jobs, their members, extents and journal positions,
// and never an index. It changes only by a [Command] that raft has committed.
//
// A [Leader] and its [Controller] for each job are local to one term, and a successor builds
// them anew from the State and from the requests that ranks resend. They decide when a step
// commits, when a rank is lost, and who may join. The scripts in testdata/protocol show each
// message and its answers, and are the best place to start.
//
// A job moves through these phases, and may fail in any of them:
//
//	Joining -> Claimed -> Writing -> Sealed -> Indexed -> Done
//
// A job that fails while Writing goes on to be sealed and indexed, with the steps
// that it has. One that has none leaves the steps that it was to displace.
package machine
