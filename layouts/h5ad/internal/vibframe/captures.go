package vibframe

import "github.com/sheaf/sheaf/layouts/internal/parquet/page"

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
	SampleRate float64
	// Of spectra. Where the last three are null they are empty or false.
	Fmin, Fmax       float64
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
	Speed  float64
	Length int32

	// What the source has beyond those.
	snapshotNanos int16
	cutTime       bool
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

// ReadCaptures visits the rows of one of the part's spans, in order.
func (p *Part) ReadCaptures(span *Span, visit func(*Capture) error) error {
	return p.with(func(f *file) error { return captureReader{p.family, &p.Flat, p.source.opts}.read(f, span, visit) })
}

// ReadDefinitions visits the waveforms of the i-th machine with their mode_definition_id, which is
// empty where it is null. Only labels need that, so no other pass reads it.
func (s *Source) ReadDefinitions(machine int, visit func(c *Capture, definition string)) error {
	parts, err := s.Parts(machine, definitions)
	for _, p := range parts {
		if err == nil {
			p.Survey, err = p.Examine()
		}
		for i := 0; err == nil && i < len(p.Spans); i++ {
			err = p.ReadCaptures(&p.Spans[i], func(c *Capture) error {
				visit(c, c.Channel.Window)
				return nil
			})
		}
	}
	return err
}
