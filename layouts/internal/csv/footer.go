package csv

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
)

// cutFooter leaves out of the parts what follows the last row of data.
func (f *File) cutFooter(r *io.SectionReader) error {
	given := 0
	if f.opts.FooterRows != nil {
		given = *f.opts.FooterRows
	}
	tail, err := f.tail(r, given+10)
	if err != nil {
		return err
	}
	rows := tail[:max(len(tail)-given, 0)]
	if f.opts.FooterRows == nil {
		rows = withoutNotes(tail)
		if n := f.summaries(rows); n > 0 {
			rec := rows[len(rows)-n]
			return fmt.Errorf("line %d begins with %.40q, and looks like a total or a note: leave it out with --footer-rows %d, or if it is data, use --footer-rows %d",
				rec.line, rec.first(), len(tail)-len(rows)+n, len(tail)-len(rows))
		} else if len(rows) < len(tail) {
			f.remarkf("line %d and any below it are taken as a footer; --footer-rows 0 reads them as data", tail[len(rows)].line)
		}
	}
	f.footer = len(tail) - len(rows)
	var end int64
	if len(rows) > 0 {
		end = rows[len(rows)-1].end.offset
	}
	f.parts = slices.DeleteFunc(f.parts, func(p part) bool { return p.offset >= end })
	if n := len(f.parts); n > 0 && end < r.Size() {
		f.parts[n-1].size, f.parts[n-1].rows = int(end-f.parts[n-1].offset), 0
	}
	return nil
}

// tail returns at least so many of the last records, if there are as many.
func (f *File) tail(r *io.SectionReader, least int) (records []record, _ error) {
	for i := len(f.parts) - 1; i >= 0 && len(records) < least; i-- {
		p := f.parts[i]
		data := make([]byte, p.size)
		if _, err := r.ReadAt(data, p.offset); err != nil {
			return nil, err
		}
		var last []record
		for size := 1 << 10; len(last) < least && size < 8*len(data)+2<<10; size *= 8 {
			at, _ := f.wholeRows(data[:max(len(data)-size, 0)], false)
			last = f.records(data[at:], part{offset: p.offset + int64(at), line: p.line + f.count(data[:at])}, math.MaxInt, true)
		}
		records = append(last, records...)
	}
	return records, nil
}

// withoutNotes drops the last records if they follow an empty row, and cannot be rows of the table.
func withoutNotes(records []record) []record {
	rows := records
	for i := len(records) - 1; i > 0 && records[i].note(); i-- {
		rec, above := records[i], records[i-1]
		narrow := !slices.ContainsFunc(records[i:], func(rec record) bool { return rec.width >= above.width })
		if (rec.afterGap || rec.comment) && !above.note() && (narrow || IsData(above.first()) && (above.width > 1 || rec.comment)) {
			rows = records[:i]
		}
	}
	return rows
}

func (rec record) note() bool {
	return rec.comment || rec.word(0) && (len(rec.cells) == 1 || rec.spaced && rec.values() == 0)
}

// IsTotal reports whether a cell is what spreadsheets call a row or a column of sums.
func IsTotal(cell []byte) bool {
	return isAny(bytes.TrimRight(cell, ": "), "total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "gesamtergebnis",
		"total général", "total general", "total geral", "totale", "totale complessivo", "totaal", "eindtotaal", "totalt", "summa", "razem",
		"итого", "общий итог", "総計", "总计", "合計", "合计")
}

// summaries returns how many of the last rows look like sums or notes. The first of them is called a
// total, or follows an empty row and begins with a word or an empty cell where the rows above have values or more cells.
func (f *File) summaries(rows []record) int {
	for i := max(len(rows)-5, 1); i < len(rows); i++ {
		rec, above := rows[i], rows[i-1]
		called := IsTotal(rec.first()) && !IsTotal(above.first()) && (rec.values() > 0 || isValue(above.first())) && (i == len(rows)-1 || !f.plain)
		odd := (rec.word(0) || len(rec.cells) > 1 && len(rec.cells[0]) == 0) && hasValues(rows[:i], 0) || rec.note() && !above.note()
		if called || odd && rec.afterGap && !above.afterGap && !f.plain {
			return len(rows) - i
		}
	}
	if n := len(rows) - 1; n > 0 && !f.plain && rows[n].summarizes(rows[:n], rows[0].offset == f.parts[0].offset) {
		return 1
	}
	return 0
}

// averages reports whether a record begins with a word for a summary that could also be an ordinary label.
func (rec record) averages() bool {
	return isAny(bytes.TrimRight(rec.first(), ": "), "all", "average", "avg", "mean")
}

// summarizes reports whether a last row has values under such a word, or has no label and a sum, while the
// rows above it have ordinary labels. whole says that those are all the table's rows. If they are
// not, any value may be a sum.
func (rec record) summarizes(above []record, whole bool) bool {
	label := slices.IndexFunc(above[0].cells, func(cell []byte) bool { return len(cell) > 0 })
	if label < 0 || rec.values() == 0 {
		return false
	}
	for i := label + 1; i < len(rec.cells); i++ {
		if rec.word(i) {
			return false
		}
	}
	if rec.averages() {
		return !slices.ContainsFunc(above, record.averages)
	} else if len(rec.cell(label)) > 0 || slices.ContainsFunc(above, func(rec record) bool { return len(rec.cell(label)) == 0 }) {
		return false
	} else if !whole {
		return true
	}
	for i := range rec.cells {
		if rec.sums(above, i, '.') || rec.sums(above, i, ',') {
			return true
		}
	}
	return false
}

// sums reports whether a cell is the sum of several above it, but for rounding.
func (rec record) sums(above []record, column int, mark byte) bool {
	var n number
	sum, terms := 0.0, 0
	for _, row := range above {
		if n.parse(row.cell(column), mark) && !n.special && n.digits != 0 {
			sum, terms = sum+n.float(64), terms+1
		}
	}
	return terms > 1 && n.parse(rec.cell(column), mark) && math.Abs(n.float(64)-sum) <= 1e-3*math.Abs(sum)
}
