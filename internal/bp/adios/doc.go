// Package adios reads the indexes and payloads of files that ADIOS wrote: BP
// versions 1 to 3, from ADIOS 1 and ADIOS2, and versions 4 and 5.
//
// Such a file has no summary, so opening it reads its index once, a little at a time.
// What stays in memory is where each step's part of the index is, and that is parsed
// again when blocks are asked for. There are no checksums either, so every number is
// checked against the bytes there before it is used.
//
// The package gives Sheaf's view of the file: row-major, little-endian, steps
// counted from 0, and no empty blocks but those of local arrays. It changes no file.
package adios
