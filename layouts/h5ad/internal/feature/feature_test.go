package feature

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var (
	wave     = Channel{ID: "w", Machine: "m", Rate: 1000}
	spectrum = Channel{ID: "s", Machine: "m", Spectrum: true, FMax: 10, Lines: 10, Window: "rectangular"}
)

// judged binds descriptors, given without their braces and ids, to a channel.
func judged(t testing.TB, c Channel, descriptors ...string) []Verdict {
	catalog := `{"metrics":[{"metric_id":"x",` + strings.Join(descriptors, `},{"metric_id":"x",`) + `}]}`
	document := `{"machine":{"frequencies":[{"role":"F","hz":4},{"role":"TWICE","hz":1},{"role":"TWICE","hz":2},7]}}`
	r, err := NewRegistry([]Channel{c}, []Machine{{ID: "m", Document: []byte(document), Catalog: []byte(catalog)}})
	if err != nil {
		t.Fatal(err)
	}
	return r.Audit()
}

func grouped(t testing.TB, c Channel, descriptors ...string) *Group {
	var columns []Column
	for _, v := range judged(t, c, descriptors...) {
		if v.Refusal != nil {
			t.Fatal(v.Refusal)
		}
		columns = append(columns, v.Columns...)
	}
	return &NewPlan(columns)[0]
}

func agrees(got, want float64) bool { return math.Abs(got-want) <= 1e-11*math.Abs(want)+1e-15 }

func TestRefusals(t *testing.T) {
	for descriptor, reason := range map[string]string{
		`"statistic":"median"`:                                              "unknown_statistic",
		`"statistic":"value"`:                                               "value",
		`"statistic":"cross_phase"`:                                         "phase",
		`"statistic":"rms"`:                                                 "no_channel",
		`"statistic":"spectrum_rms","point_id":"p"`:                         "no_channel",
		`"statistic":"spectrum_rms","integrate":true`:                       "integrate",
		`"statistic":"spectrum_rms","power":true`:                           "power",
		`"statistic":"spectrum_rms","detector":"mean"`:                      "unknown_detector",
		`"statistic":"spectrum_rms","band_type":"single","band_low_hz":1`:   "invalid",
		`"statistic":"spectrum_rms","band_low_hz":"1"`:                      "invalid",
		`"statistic":"harmonic_rms","frequency_role":"TWICE"`:               "unknown_role",
		`"statistic":"sideband_rms","frequency_role":"F","n_sidebands":1`:   "unknown_role",
		`"statistic":"sideband_rms","frequency_role":"F","n_sidebands":1e9`: "invalid",
	} {
		if no := judged(t, spectrum, descriptor)[0].Refusal; no == nil || no.Reason != reason {
			t.Errorf("%s gives %v, not %s", descriptor, no, reason)
		}
	}
	for reason, change := range map[string]func(*Channel){
		"power": func(c *Channel) { c.Power = true }, "unknown_window": func(c *Channel) { c.Window = "flattop" },
		"unknown_detector": func(c *Channel) { c.Detector = "mean" }, "invalid": func(c *Channel) { c.FMax = 0 },
	} {
		c := spectrum
		change(&c)
		if no := judged(t, c, `"statistic":"spectrum_rms"`)[0].Refusal; no == nil || no.Reason != reason {
			t.Errorf("%+v gives %v, not %s", c, no, reason)
		}
	}
}

func TestCellsAtTheEdges(t *testing.T) {
	loud, nan := []float64{1e15, 1, 2, 3, 4, 5, 6, 7, 8, 9}, math.NaN()
	const band = `"statistic":"spectrum_rms","band_type":"single",`
	for _, c := range []struct {
		channel    Channel
		descriptor string
		samples    []float64
		speed      float64
		want       Result
	}{
		{spectrum, band + `"band_low_hz":3,"band_high_hz":4`, loud, nan, Result{Value: 5}},
		{spectrum, band + `"band_low_order":1.5,"band_high_order":2`, loud, 2, Result{Value: 5}},
		{spectrum, band + `"band_low_order":1.5,"band_high_order":2`, loud, nan, Result{Fault: NoSpeed}},
		{spectrum, band + `"band_low_hz":3.1,"band_high_hz":3.9`, loud, 1, Result{Fault: NoBins}},
		{spectrum, band + `"band_low_hz":1e300,"band_high_hz":1e301`, loud, 1, Result{Fault: NoBins}},
		{spectrum, `"statistic":"peak_amplitude","frequency_role":"1X"`, loud, 9.4, Result{Value: 9}},
		{spectrum, `"statistic":"peak_amplitude","frequency_role":"1X"`, loud, 9.5, Result{Fault: NoBins}},
		{spectrum, `"statistic":"harmonic_rms","frequency_role":"1X","harmonic_orders":[3,2]`, loud, 1, Result{Value: math.Sqrt(30)}},
		{spectrum, `"statistic":"sideband_rms","frequency_role":"F","modulator":"1X","n_sidebands":1`, loud, 1, Result{Value: math.Sqrt(40)}},
		{spectrum, `"statistic":"spectrum_max"`, []float64{1, nan}, 1, Result{Fault: NotFinite}},
		{wave, `"statistic":"pk_plus"`, []float64{1, nan}, 1, Result{Fault: NotFinite}},
		{wave, `"statistic":"rms"`, []float64{1, math.Inf(1)}, 1, Result{Fault: NotFinite}},
		{wave, `"statistic":"kurtosis"`, slices.Repeat([]float64{0.1}, 1001), 1, Result{Fault: NotFinite}},
		{wave, `"statistic":"kurtosis"`, []float64{1e9 - 1, 1e9 + 1}, 1, Result{Value: 1}},
		{wave, `"statistic":"skewness"`, []float64{1e9, 1e9, 1e9 + 1}, 1, Result{Value: math.Sqrt(0.5)}},
	} {
		got := new(Workspace).Run(grouped(t, c.channel, c.descriptor), c.samples, c.speed)[0]
		if got.Fault != c.want.Fault || got.Fault == 0 && !agrees(got.Value, c.want.Value) {
			t.Errorf("%s at speed %v is %v, not %v", c.descriptor, c.speed, got, c.want)
		}
	}
}

func slowDFT(x []complex128, sign float64) []complex128 {
	y := make([]complex128, len(x))
	for k := range y {
		for i, v := range x {
			y[k] += v * cmplx.Rect(1, sign*2*math.Pi*float64(i*k%len(x))/float64(len(x)))
		}
	}
	return y
}

func TestEnvelopesFollowTheirDefinitionUpToBothEndsOfTheAxis(t *testing.T) {
	g := grouped(t, wave, `"statistic":"envelope_rms"`, `"statistic":"envelope_harmonic_rms","frequency_role":"1X","harmonic_orders":[0,1]`)
	random := rand.New(rand.NewPCG(1, 2))
	var w Workspace
	for _, n := range []int{2, 3, 4, 12, 97, 128, 150, 160, 12} {
		x, z, size := make([]float64, n), make([]complex128, n), float64(n)
		for i := range x {
			x[i] = 1 + random.NormFloat64()
			z[i] = complex(x[i], 0)
		}
		z = slowDFT(z, -1)
		for k := 1; 2*k < n; k++ {
			z[k], z[n-k] = 2*z[k], 0
		}
		z = slowDFT(z, 1)
		var mean, variance, power float64
		for _, v := range z {
			mean += cmplx.Abs(v) / size / size
		}
		for i, v := range z {
			e := cmplx.Abs(v)/size - mean
			variance += e * e / size
			z[i] = complex(e*(1-math.Cos(2*math.Pi*float64(i)/size))/2, 0)
		}
		for k, v := range slowDFT(z, -1)[:n/2+1] {
			if k <= 1 || k >= n/2-1 {
				power += 2 * math.Pow(cmplx.Abs(v)/(size/2), 2)
			}
		}
		got := w.Run(g, x, float64(n/2)*wave.Rate/size)
		if !agrees(got[0].Value, math.Sqrt(variance)) || !agrees(got[1].Value, math.Sqrt(power/1.5)) {
			t.Errorf("%d samples give %v, not %v and %v", n, got, math.Sqrt(variance), math.Sqrt(power/1.5))
		}
	}
}

func TestAWarmWorkspaceAllocatesNothing(t *testing.T) {
	waves := grouped(t, wave, `"statistic":"kurtosis"`, `"statistic":"envelope_rms"`, `"statistic":"envelope_harmonic_rms","frequency_role":"F"`)
	spectra := grouped(t, spectrum, `"statistic":"spectrum_max"`, `"statistic":"harmonic_rms","frequency_role":"F"`)
	samples := slices.Repeat([]float32{1, 2, 4}, 400)
	var w Workspace
	if n := testing.AllocsPerRun(3, func() {
		for _, n := range []int{20, 997, 1024, 1200} {
			w.Run(waves, w.Widen(samples[:n]), 1)
			w.Run(spectra, w.Widen(samples[:n]), 1)
		}
	}); n != 0 {
		t.Errorf("there are %v allocations", n)
	}
}
