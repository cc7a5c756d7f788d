// Package bpcopy copies an output of any BP format, or a part of one, into a new output of Sheaf's.
//
// Package plan chooses the variables, steps and cells, as it does for an export. Each block of the
// source becomes one block of the copy, in the same order and with the same rank, so overlaps and
// unwritten cells stay as they are, and the result does not depend on how many ranks share the work.
// A large block is streamed from the reader to the writer.
//
// The copy is written beside the target under a random name, and moved there once it is whole.
// A writer's own Replace would give up the old target at the first step, and show a copy that lacks the rest.
package bpcopy
