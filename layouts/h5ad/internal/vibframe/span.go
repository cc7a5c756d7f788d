package vibframe

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/layouts/internal/category"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// A captureReader turns the flat columns of one file into captures.
type captureReader struct {
	family Family
	forms  *[flatColumns]Form
	opts   Options
}

// A spanBuffer holds the cells of the span that is being read.
type spanBuffer struct {
	captureReader
	cells  [flatColumns][]cell
	values []int64
	// micros says of t and snap_t that a recent time needs no conversion.
	micros [snapshot + 1]bool
}

var spanBuffers = sync.Pool{New: func() any { return new(spanBuffer) }}

func (r captureReader) read(f *file, span *Span, visit func(*Capture) error) error {
	sh, w := spanBuffers.Get().(*spanBuffer), category.Dictionary[string]{}
	defer func() {
		sh.forms = nil // they may be in a surveyor, whose footer would be kept
		spanBuffers.Put(sh)
	}()
	sh.captureReader = r
	if err := sh.load(f, span, &w); err != nil {
		return err
	}
	for i, form := range r.forms[:snapshot+1] {
		sh.micros[i] = form.Type == format.Int64 && (form.Unit == time.Microsecond || form.Unit == 0 && timeUnits[r.opts.TimeUnit] == time.Microsecond)
	}
	channels, varying := map[channelKey]*Channel{}, sh.varying()
	var c Capture
	for row := range span.Rows {
		key := sh.key(varying, row)
		var err error
		c.Channel = channels[key]
		if c.Channel == nil {
			c.Channel, err = sh.channel(row, w.Levels)
			channels[key] = c.Channel
		}
		if err == nil {
			err = sh.capture(&c, row)
		}
		if err != nil {
			return contractErrorf("row %d: %w", span.First+int64(row), err)
		} else if err := visit(&c); err != nil {
			return err
		}
	}
	return nil
}

func (sh *spanBuffer) name(column int) string { return schemas[sh.family].flat[column].name }

func (sh *spanBuffer) load(f *file, span *Span, w *category.Dictionary[string]) error {
	for i, chunk := range span.Chunks {
		sh.cells[i] = page.Resize(sh.cells[i], span.Rows)
		if form := &sh.forms[i]; form.Constant {
			sh.fill(i, form, w)
			continue
		} else if chunk.End == 0 {
			clear(sh.cells[i])
			continue
		}
		p := page.NewReader(f, chunk)
		err := readCells(p, sh.cells[i], span.Places[i], w, &sh.values)
		p.Release()
		if err != nil {
			return inColumn(sh.name(i), err)
		} else if schemas[sh.family].flat[i].optional {
			continue
		}
		if row := slices.IndexFunc(sh.cells[i], func(c cell) bool { return !c.known }); row >= 0 {
			return contractErrorf("row %d: %s is null", span.First+int64(row), sh.name(i))
		}
	}
	return nil
}

// fill gives every row the value of a constant column.
func (sh *spanBuffer) fill(column int, form *Form, w *category.Dictionary[string]) {
	value := form.Value
	if form.Type == format.ByteArray {
		value = int64(w.Add(form.Text))
	}
	for row := range sh.cells[column] {
		sh.cells[column][row] = cell{value, true}
	}
}

// varying returns the columns that tell a span's channels apart. Most have one value throughout.
func (sh *spanBuffer) varying() (columns []int) {
	for i := length; i < flatColumns; i++ {
		cells := sh.cells[i]
		if (i >= point || sh.family == Spectra) && slices.ContainsFunc(cells, func(c cell) bool { return c != cells[0] }) {
			columns = append(columns, i)
		}
	}
	return columns
}

// A channelKey has the low bits of a row's cells, then the high bits of its frequencies, and then which
// cells are known.
type channelKey [flatColumns - length + fmax - rate + 2]uint32

func (sh *spanBuffer) key(columns []int, row int) (key channelKey) {
	for _, i := range columns {
		c := sh.cells[i][row]
		if !c.known {
			continue
		}
		key[i-length] = uint32(c.value)
		key[len(key)-1] |= 1 << i
		if i >= rate && i <= fmax {
			key[flatColumns-length+i-rate] = uint32(c.value >> 32)
		}
	}
	return key
}

func (sh *spanBuffer) number(column, row int) float64 {
	return sh.forms[column].number(sh.cells[column][row].value)
}

func (sh *spanBuffer) channel(row int, words []string) (_ *Channel, err error) {
	text := func(column int) string {
		c := sh.cells[column][row]
		if !c.known {
			return ""
		} else if !isText(words[c.value]) {
			err = contractErrorf("%s is not text: %q", sh.name(column), words[c.value])
		}
		return words[c.value]
	}
	c := &Channel{
		Point: text(point), Mode: text(mode), Config: text(config), Unit: text(unit), SignalFamily: text(signal),
		SampleRate: sh.number(rate, row), Fmin: sh.number(fmin, row), Fmax: sh.number(fmax, row),
		Window: text(window), Detector: text(detector), Power: sh.cells[power][row].value != 0,
	}
	if c.Fmin == 0 {
		c.Fmin = 0 // not -0
	}
	positive := func(hz float64) bool { return hz > 0 && hz <= math.MaxFloat32 }
	if sh.family != Spectra && !positive(c.SampleRate) {
		return nil, contractErrorf("sample_rate_hz is %v, and must be above 0", c.SampleRate)
	} else if sh.family == Spectra && !positive(c.Fmax-c.Fmin) {
		return nil, contractErrorf("fmin_hz is %v and fmax_hz is %v, which is no range", c.Fmin, c.Fmax)
	} else if sh.family == Spectra {
		c.Lines = int32(sh.cells[length][row].value)
	}
	return c, err
}

func (sh *spanBuffer) time(column, row int) (t instant, known bool, err error) {
	c, form := sh.cells[column][row], &sh.forms[column]
	if sh.micros[column] && Recent(c.value) {
		return instant{micros: c.value}, true, nil
	} else if !c.known || form.isNaT(c.value) {
		return t, false, nil
	} else if t, err = sh.opts.readTime(c.value, form); err != nil {
		err = contractErrorf("%s %w", sh.name(column), err)
	}
	return t, true, err
}

func (sh *spanBuffer) capture(c *Capture, row int) error {
	t, timed, err := sh.time(taken, row)
	if err != nil {
		return err
	}
	snap, given, err := sh.time(snapshot, row)
	switch {
	case err != nil:
		return err
	case !timed && !given:
		return contractErrorf("it has neither t nor snap_t")
	case !timed:
		t = snap
	case !given:
		snap = t
	}
	n := sh.forms[length].integer(sh.cells[length][row].value)
	if n < 1 || n > math.MaxInt32 {
		return contractErrorf("%s is %d: a capture has from 1 to %d values", sh.name(length), n, math.MaxInt32)
	}
	c.T, c.Snapshot, c.Timed, c.Length = t.micros, snap.micros, timed, int32(n)
	c.snapshotNanos, c.cutTime = snap.nanos, t.nanos != 0 || snap.nanos != 0
	c.Speed = math.NaN()
	if sh.cells[speed][row].known {
		c.Speed = sh.number(speed, row)
	}
	return nil
}
