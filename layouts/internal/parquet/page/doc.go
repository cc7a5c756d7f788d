// Package page reads a Parquet file's footer, and its columns page by page from any [Place], so
// that memory is bounded by the size of a page, not that of a row group.
//
// It uses parquet-go's format and encodings, but not its readers. Without a page index, those
// decode a row group from its start to reach a row, which vibframe's BenchmarkLists measures. They
// also trust the sizes in a damaged file. A decoder may still panic on one, so callers recover.
package page

import "fmt"

// Damagedf returns the error of a file that breaks the format.
func Damagedf(format string, args ...any) error {
	return fmt.Errorf("damaged Parquet: "+format, args...)
}
