// Package faults kills, pauses and cuts off real ranks and voters, and checks that
// no acknowledged step is lost, no value is wrong and nothing hangs.
//
// The short form runs in make test-cluster. SHEAF_CHAOS=1, which make chaos sets,
// selects the long form, and SHEAF_SEED repeats a run's choices.
package faults
