// Package coordinator gives workers their offsets, commits their steps, and
// assembles an output's indexes. Data never passes through it.
//
// A [Coordinator] is one voter of a raft cluster, with a NATS server of its own
// on which workers reach it. The protocol's rules are a pure state machine, in
// internal/machine. The leader feeds it requests and ticks, and runs one goroutine
// for each job, which performs its actions on raft, the network and the files. A step goes:
//
//	fragments from all ranks -> merge and check -> journal record
//	-> raft commit -> commit mark -> check the fence -> acknowledge
//
// Package worker starts a coordinator by itself when a job has none, so few
// programs need this package. It does not link HDF5: it is handed an [Exporter].
package coordinator
