// Package parquet reads and writes tables in Parquet files.
package parquet
