package layouts

import (
	"time"

	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// These functions read the settings in a [table.CSV] as people type them.

// CanDelimit reports whether a character can separate cells.
func CanDelimit(c byte) bool { return csv.CanDelimit(c) }

// CheckEncoding reports a name that stands for no text encoding.
func CheckEncoding(name string) error { return csv.CheckEncoding(name) }

// CheckTimeFormat reports a format with an unknown directive, or without a year.
func CheckTimeFormat(format string) error {
	_, err := csv.ExpandFormat(format)
	return err
}

// ParseZone reads a zone's name, such as Europe/Oslo, or an offset such as +02:00.
func ParseZone(text string) (*time.Location, error) { return csv.ParseZone(text) }

// ParseTime reads a time as a cell of a CSV file is read, and returns nanoseconds since 1970.
func ParseTime(text string, opts table.CSV) (int64, error) { return csv.ParseTime(text, opts) }
