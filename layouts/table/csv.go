package table

import "time"

// CSV says how to read a CSV file. With the zero value, all is found out from the
// file, and what it leaves open is an error.
type CSV struct {
	// Delimiter separates the cells. Comma, semicolon, tab, | and spaces are detected.
	Delimiter byte
	// Decimal is the decimal mark, '.' or ','. The other may separate thousands.
	Decimal byte
	// Encoding is a name such as utf-8, utf-16le, windows-1250 or shift_jis. The
	// default is UTF-8. A byte order mark overrides it.
	Encoding string
	// HeaderLine is the line, from 1, that names the columns. Those above it are ignored.
	HeaderLine int
	// NoHeader says that no line names the columns. They are called 0, 1 and so on.
	NoHeader bool
	// SkipRows is how many rows to ignore before the data, such as one of units.
	SkipRows int
	// FooterRows, if set, is how many rows to ignore at the end, such as one of totals. With 0, all are data.
	FooterRows *int
	// Quoting is "standard" if quotes enclose cells, or "none" if they are text. The default
	// is standard, except in a file with tabs that has a quote where the standard allows none.
	Quoting string
	// KeepApostrophes leaves those before formulas, which are otherwise taken to be Sheaf's own guard.
	KeepApostrophes bool
	// DateOrder is "dmy", "mdy" or "ymd", for dates such as 01/02/03.
	DateOrder string
	// CenturyStart is the first of the hundred years that years of two digits stand for. By default
	// they are 1969 to this year, and a later one is an error.
	CenturyStart int
	// TimeFormats has, by column, the format of its times in strptime's directives, such as %d/%m/%Y.
	// The format under "" is for every column whose first value has it.
	TimeFormats map[string]string
	// DateTime names a column of dates and one of times of day. The second becomes the time of both.
	DateTime [2]string
	// RepeatedTime is "first" or "last": which is meant of a time that came twice as the clocks went
	// back, where the order of the rows does not tell.
	RepeatedTime string
	// Text and Numbers name columns that are such, whatever their cells look like.
	Text, Numbers []string
	// Zone is that of times that state none. The default is UTC.
	Zone *time.Location
	// Missing are words that stand for an empty cell in any column. NA, null and the
	// like always do among numbers and times, and otherwise are text. Among numbers, a
	// word that is a number matches by its value.
	Missing []string
}
