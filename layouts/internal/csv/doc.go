// Package csv reads CSV files as people save them, and writes them so that
// spreadsheets keep text as text. It changes nothing but one nameless temporary file.
//
// A [table.Source] reads typed columns so:
//
//	f, err := csv.Open(ctx, path, options) // close it in the Set's Close
//	t, err := f.Survey(ctx, crew, hints)
//	t.Table                           // for the Set: give it a Name; its Read is pass 2
//	t.Facts[i]                        // what pass 1 saw in column i
//	t.Errorf(row, i, "...")           // an error that names file, row, line and column
//
// There is one [Hint] for each column that the table is to have: start from [File.Hints], or
// choose with [File.Find]. A column of the file may feed several, or none.
//
// Below that, a [File] is parts of about 1 MiB, which [File.ReadPart] cuts into the
// cells of a [Block], in any order and on any number of goroutines.
//
// [ParseTime] and [ParseZone] read flags as cells are
// read. [AppendCell], its kin and [EndRow] write rows, into any number of buffers at once.
//
// How a column is spelled (its decimal mark, day or month first) is decided once, from
// all its cells, and never cell by cell. What the file leaves open is an error that
// names the line, the value and the flag that settles it.
package csv
