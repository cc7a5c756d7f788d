package feature

import "math"

type statistic uint8

const (
	rms statistic = iota
	pkPositive
	pkNegative
	peakToPeak
	truePeak
	crestFactor
	kurtosis
	skewness
	envelopeRMS
	envelopeHarmonicRMS
	spectrumRMS
	spectrumMax
	peakAmplitude
	harmonicRMS
	sidebandRMS
)

// registeredNames are the names in ids, in the order of the statistics.
var registeredNames = [...]string{"rms", "pk_positive", "pk_negative", "peak_to_peak", "true_peak", "crest_factor", "kurtosis", "skewness"}

var registered = func() map[string]statistic {
	all := map[string]statistic{"pk_plus": pkPositive, "pk_minus": pkNegative, "p2p": peakToPeak}
	for s, name := range registeredNames {
		all[name] = statistic(s)
	}
	return all
}()

var catalogued = map[string]statistic{
	"envelope_rms": envelopeRMS, "envelope_harmonic_rms": envelopeHarmonicRMS, "spectrum_rms": spectrumRMS, "spectrum_max": spectrumMax,
	"peak_amplitude": peakAmplitude, "harmonic_rms": harmonicRMS, "sideband_rms": sidebandRMS,
}

func (s statistic) onSpectrum() bool { return s >= spectrumRMS }
func (s statistic) onEnvelope() bool { return s == envelopeRMS || s == envelopeHarmonicRMS }
func (s statistic) usesBand() bool   { return s >= envelopeRMS && s <= spectrumMax }
func (s statistic) usesRole() bool   { return s == envelopeHarmonicRMS || s >= peakAmplitude }
func (s statistic) isRatio() bool    { return s >= crestFactor && s <= skewness }

// A band includes both its edges.
type band struct{ low, high frequency }

// A formula is a definition with all its names resolved.
type formula struct {
	statistic         statistic
	gain              float64 // the descriptor's detector
	band              band
	centre, modulator frequency
	harmonics         []float64
	sidebands         int
	needsSpeed        bool
}

// A Fault is why a cell has no value. The zero value is none.
type Fault uint8

// The faults.
const (
	Absent Fault = iota + 1
	NoSpeed
	NoBins
	NotFinite
)

func (f Fault) String() string {
	return [...]string{"", "the capture is absent", "the capture has no shaft speed", "no bin lies at its frequencies", "the result is not finite"}[f]
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
