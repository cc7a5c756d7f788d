// Package matrix stores a matrix whose rows and columns have text labels, so that a
// column is as quick to fetch as a row.
//
// The matrix is cut into blocks, and full ones again into smaller. Each leaf is dense,
// or sparse by rows, by columns or both, whichever is smallest. docs/tables/matrix.md has the layout.
//
// [ImportAll] and [Build] make a file, within a limit on memory. [Open] reads one.
package matrix
