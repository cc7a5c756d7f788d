// Package table is the pipeline behind Sheaf's HDF5 layouts.
//
//	a Source --> a Set of tables, in parts --> a Layout --> HDF5
//	                  |            ^
//	                 Put          Open
//	                  v            |
//	                    NAME.bp
//
// A [Source] goes over its input twice: once to check and count it, and again, part
// by part, to fill batches. [Convert] carries those to a [Layout], through goroutines
// or, under a launcher, through a BP file that all ranks write. The result does not
// depend on which, and memory is bounded by the size of a part.
//
// A simulation writes a table with [Describe] and [Put], beside its other variables.
// The package needs no cgo.
package table
