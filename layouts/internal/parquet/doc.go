// Package parquet reads and writes tables in Parquet files, as pandas, pyarrow, polars, DuckDB and
// Spark do. It changes no file.
//
// A [table.Source] reads one as it reads CSV, and with the same hints:
//
//	f, err := parquet.Open(path, options) // a file, or a folder of parts
//	t, err := f.Survey(ctx, crew, f.Hints())
//	t.Table                               // for the Set: give it a Name; its Read is pass 2
//
// Row groups are cut into parts of some MiB, which package page reads in any order. The cuts depend
// on the file alone. A column that a table cannot hold is an error only if a hint asks for it.
//
// A [Writer] takes batches, and holds one row group in memory.
package parquet
