// Package rows writes typed rows in the format that a file's name says: CSV, TSV or JSON Lines,
// each also gzipped, or Parquet. [Check] refuses a name before any work is done, [Save] publishes
// the file all at once, and [Print] writes text to a stream.
package rows
