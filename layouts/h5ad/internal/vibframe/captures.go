package vibframe

import (
	"math"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/layouts/internal/category"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// A Family is a kind of signal, of which each machine may have a table.
type Family int

// The families.
const (
	Waveforms Family = iota
	Spectra
	// definitions are waveforms whose Window is their mode_definition_id.
	definitions
)

// The flat columns of both tables. Those from point on make up a channel.
const (
	taken = iota
	snapshot
	speed
	length
	point
	mode
	config
	unit
	signal
	rate
	fmin
	fmax
	window
	detector
	power
	flatColumns
)

// The columns of lists. Only waveforms have the last two.
const (
	Samples = iota
	TachoRising
	TachoFalling
	ListColumns
)

type schema struct {
	file  string
	flat  [flatColumns]field
	lists [ListColumns]field
}

var schemas = func() (s [3]schema) {
	s[Waveforms] = schema{
		flat: [flatColumns]field{
			taken: {"t", times, true}, snapshot: {"snap_t", times, true}, speed: {"speed_hz", floats, true},
			point: {"point_id", texts, false}, mode: {"proc_mode_id", texts, false}, config: {"config_id", texts, true},
			unit: {"unit", texts, false}, signal: {"signal_family", texts, false},
		},
		lists: [ListColumns]field{Samples: {"data", lists, false}},
	}
	s[Spectra] = s[Waveforms]
	w, p := &s[Waveforms], &s[Spectra]
	w.file, w.flat[length], w.flat[rate] = "waves.parquet", field{"n_samples", integers, false}, field{"sample_rate_hz", floats, false}
	w.lists[TachoRising], w.lists[TachoFalling] = field{"tacho_rising", lists, true}, field{"tacho_falling", lists, true}
	p.file, p.flat[length] = "spectra.parquet", field{"lines", integers, false}
	p.flat[fmin], p.flat[fmax] = field{"fmin_hz", floats, false}, field{"fmax_hz", floats, false}
	p.flat[window], p.flat[detector], p.flat[power] = field{"window", texts, true}, field{"spectrum_detector", texts, true}, field{"power", flags, true}
	s[definitions] = *w
	s[definitions].flat[window] = field{"mode_definition_id", texts, true}
	return s
}()

// A Channel is what tells the signals of one machine apart. It can be compared.
type Channel struct {
	Point, Mode, Config, Unit, SignalFamily string
	// Of waveforms.
	SampleRate float32
	// Of spectra. Where the last three are null they are empty or false.
	Fmin, Fmax       float32
	Lines            int32
	Window, Detector string
	Power            bool
}

// A Capture is a row of a signal table, without its lists. Times are microseconds since 1970.
type Capture struct {
	// Channel is the same pointer for all of a channel's captures in a span.
	Channel *Channel
	// Each time stands in for the other where that is null. Timed says that T was given.
	Snapshot, T int64
	Timed       bool
	// Speed is the shaft's, in Hz, or NaN.
	Speed  float32
	Length int32
}

// A Span is some rows of a row group, and where they start in each flat column.
type Span struct {
	First  int64
	Rows   int
	Chunks [flatColumns]page.Chunk
	Places [flatColumns]page.Place
}

// spanRows is the most rows that Arrow and parquet-java put in a page, so few pages are decoded for two spans.
const spanRows = 20_000

// spanBuffer is the memory for reading a span.
type spanBuffer struct {
	cells  [flatColumns][]cell
	values []int64
}

var spanBuffers = sync.Pool{New: func() any { return new(spanBuffer) }}

// ReadCaptures visits the rows of a span of the i-th machine's table, in order.
func (s *Source) ReadCaptures(machine int, family Family, span *Span, visit func(*Capture) error) error {
	return s.withTable(machine, family, func(f *file) error { return readCaptures(f, family, span, visit) })
}

func (s *Source) withTable(machine int, family Family, use func(*file) error) (err error) {
	name := s.Machines[machine].folder + "/" + schemas[family].file
	defer s.wrapError(name, &err)
	f, err := s.tree.open(name)
	if err != nil {
		return err
	}
	defer f.close() //nolint:errcheck // it has only been read
	return use(f)
}

func readCaptures(f *file, family Family, span *Span, visit func(*Capture) error) error {
	sh, w := spanBuffers.Get().(*spanBuffer), category.Dictionary[string]{}
	defer spanBuffers.Put(sh)
	if err := sh.read(f, &schemas[family], span, &w); err != nil {
		return err
	}
	channels, varying := map[channelKey]*Channel{}, sh.varying(family)
	var c Capture
	for row := range span.Rows {
		key := sh.key(varying, row)
		var err error
		c.Channel = channels[key]
		if c.Channel == nil {
			c.Channel, err = sh.channel(family, row, w.Levels)
			channels[key] = c.Channel
		}
		if err == nil {
			err = sh.capture(&c, family, row)
		}
		if err != nil {
			return contractErrorf("row %d: %w", span.First+int64(row), err)
		} else if err := visit(&c); err != nil {
			return err
		}
	}
	return nil
}

func (sh *spanBuffer) read(f *file, s *schema, span *Span, w *category.Dictionary[string]) error {
	for i, chunk := range span.Chunks {
		sh.cells[i] = page.Resize(sh.cells[i], span.Rows)
		if chunk.End == 0 {
			clear(sh.cells[i])
			continue
		}
		p := page.NewReader(f, chunk)
		err := readCells(p, sh.cells[i], span.Places[i], w, &sh.values)
		p.Release()
		if err != nil {
			return inColumn(s.flat[i].name, err)
		}
		for row := 0; row < span.Rows && !s.flat[i].optional; row++ {
			if !sh.cells[i][row].known {
				return contractErrorf("row %d: %s is null", span.First+int64(row), s.flat[i].name)
			}
		}
	}
	return nil
}

// varying returns the columns that tell a span's channels apart. Most have one value throughout.
func (sh *spanBuffer) varying(family Family) (columns []int) {
	for i := length; i < flatColumns; i++ {
		cells := sh.cells[i]
		if (i >= point || family == Spectra) && slices.ContainsFunc(cells, func(c cell) bool { return c != cells[0] }) {
			columns = append(columns, i)
		}
	}
	return columns
}

// A channelKey has the low bits of a row's cells, and then which of them are known.
type channelKey [flatColumns - length + 1]uint32

func (sh *spanBuffer) key(columns []int, row int) (key channelKey) {
	for _, i := range columns {
		if c := sh.cells[i][row]; c.known {
			key[i-length] = uint32(c.value)
			key[len(key)-1] |= 1 << i
		}
	}
	return key
}

func (sh *spanBuffer) float(column, row int) float32 {
	return math.Float32frombits(uint32(sh.cells[column][row].value))
}

func (sh *spanBuffer) channel(family Family, row int, words []string) (_ *Channel, err error) {
	text := func(column int) string {
		c := sh.cells[column][row]
		if !c.known {
			return ""
		} else if !isText(words[c.value]) {
			err = contractErrorf("%s is not text: %q", schemas[family].flat[column].name, words[c.value])
		}
		return words[c.value]
	}
	c := &Channel{
		Point: text(point), Mode: text(mode), Config: text(config), Unit: text(unit), SignalFamily: text(signal),
		SampleRate: sh.float(rate, row), Fmin: sh.float(fmin, row), Fmax: sh.float(fmax, row),
		Window: text(window), Detector: text(detector), Power: sh.cells[power][row].value != 0,
	}
	if c.Fmin == 0 {
		c.Fmin = 0 // not -0
	}
	positive := func(hz float32) bool { return hz > 0 && hz <= math.MaxFloat32 }
	if family != Spectra && !positive(c.SampleRate) {
		return nil, contractErrorf("sample_rate_hz is %v, and must be above 0", c.SampleRate)
	} else if family == Spectra && !positive(c.Fmax-c.Fmin) {
		return nil, contractErrorf("fmin_hz is %v and fmax_hz is %v, which is no range", c.Fmin, c.Fmax)
	} else if family == Spectra {
		c.Lines = int32(sh.cells[length][row].value)
	}
	return c, err
}

func (sh *spanBuffer) capture(c *Capture, family Family, row int) error {
	t, snap, n := sh.cells[taken][row], sh.cells[snapshot][row], sh.cells[length][row].value
	c.Timed = t.known
	if !t.known && !snap.known {
		return contractErrorf("it has neither t nor snap_t")
	} else if !t.known {
		t = snap
	} else if !snap.known {
		snap = t
	}
	if n < 1 || n > math.MaxInt32 {
		return contractErrorf("%s is %d: a capture has from 1 to %d values", schemas[family].flat[length].name, n, math.MaxInt32)
	}
	c.T, c.Snapshot, c.Length, c.Speed = t.value, snap.value, int32(n), float32(math.NaN())
	if sh.cells[speed][row].known {
		c.Speed = sh.float(speed, row)
	}
	return nil
}

// ReadDefinitions visits the waveforms of the i-th machine with their mode_definition_id, which is
// empty where it is null. Only labels need that, so no other pass reads it.
func (s *Source) ReadDefinitions(machine int, visit func(c *Capture, definition string)) error {
	found, err := s.Survey(machine, definitions)
	for i := 0; err == nil && i < len(found.Spans); i++ {
		err = s.ReadCaptures(machine, definitions, &found.Spans[i], func(c *Capture) error {
			visit(c, c.Channel.Window)
			return nil
		})
	}
	return err
}
