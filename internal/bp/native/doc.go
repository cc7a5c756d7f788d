// Package native is Sheaf's on-disk format: ADIOS BP version 3, in the dialect
// that ADIOS 1 and ADIOS2 both read, with a private index and a journal.
//
// A finished output in one file is
//
//	label | PG | PG | ... | private index | PG index | vars index | attributes index | footer
//
// With subfiles, the labels and process groups (PGs) are in those, and the main file begins
// with the private index. Until the footer is written, a journal describes the committed steps.
//
// A [GroupWriter] writes a rank's PGs. A [Journal] merges the fragments of all ranks and
// records the steps. An [Index] is an output as a reader sees it, from the footer or the
// journal, and writes the indexes. docs/internals/format.md gives every byte.
//
// The package reads files by name, and writes only to files that it is handed.
package native
