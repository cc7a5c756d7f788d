// Package bpindex is the model of a BP output. It opens no file.
//
// A process group (PG) is what one rank wrote in one step. The rank describes its
// blocks in a fragment, which is a [Step]. A [Merger] checks the fragments of all ranks
// and merges them into one step, and a [Catalog] sums up all steps. [Indexes] encodes
// BP's three indexes, in which a characteristic set describes each block. Each format
// implements [Source], through which package reader sees an output.
//
// Most programs need only the element types, such as [Float64], and the kinds of
// variable. They write with package worker and read with package reader.
package bpindex
