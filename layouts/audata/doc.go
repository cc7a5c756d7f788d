// Package audata writes and reads the audata layout: time-stamped tables in one HDF5
// file, each a compound dataset, described by JSON in attributes named .meta.
//
// [Import] and [AppendCSV] take CSV and Parquet files. [Write] and [Append] are layouts, which take
// any tables. [Open] lists a file and selects rows by time, whoever wrote it.
//
// # Settings
//
// All that a layout needs travels with the tables, so it survives a BP file. All is optional.
//
//	Set.Meta
//	  time_origin                  what times count from; by default midnight UTC before the first, or 1970 if some are relative
//	  title, author, organization  text
//	  .meta                        a JSON object of more keys for the root
//	  GROUP/.meta                  a JSON object for a group
//	  duplicates                   for Append: error, skip or keep, for rows that the table has already
//	  zone                         for Append: the place where the file was written, if its origin leaves that open
//	Table.Meta
//	  lossy                        true, to round times that are too far from the origin to keep their nanoseconds,
//	                               and reals that are appended to float32
//	  .meta                        a JSON object of more keys, such as meta-columns
//	Column.Meta
//	  type                         time or timedelta, for a Number of seconds; time, for a Duration since the origin
//	  ordered                      true, for a Category
//	  comment                      text
//
// A table's name is its path in the file. A List, for which audata has no type, becomes
// a variable-length member of the type "list", which audata reads as arrays.
package audata
