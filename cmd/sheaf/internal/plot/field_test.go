package plot

import (
	"errors"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sheaf/sheaf/worker"
)

func TestHotCellHasTheTopColour(t *testing.T) {
	const seed = 1
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range 8 {
		rows, columns := 2+random.IntN(60), 2+random.IntN(60)
		hot, name := random.IntN(rows*columns), Colormaps()[i%len(Colormaps())]
		p := still(t, array(t, peak(rows*columns, hot, 5), rows, columns), Options{Colormap: name})
		if p.Kind != Image || p.Min != 0 || p.Max != 5 || p.bar(0) == p.bar(1) {
			t.Fatalf("%s: %+v", name, p.Report)
		}
		for cell := range rows * columns {
			got := p.at((float64(cell%columns)+0.5)/float64(columns), (float64(cell/columns)+0.5)/float64(rows))
			if want := map[bool]color.RGBA{false: p.bar(0), true: p.bar(1)}[cell == hot]; got != want {
				t.Fatalf("%s, %d x %d, hot at %d: cell %d is %v, want %v", name, rows, columns, hot, cell, got, want)
			}
		}
	}
}

func TestColoursOfValues(t *testing.T) {
	source := array(t, []float64{1, 10, 100, math.Inf(1), math.Inf(-1), math.NaN(), 0, 50.5}, 2, 4)
	const none = -1
	for name, c := range map[string]struct {
		opts Options
		want []float64 // places on the bar
	}{
		"log":     {Options{Log: true}, []float64{0, 0.5, 1, 1, none, none, none}},
		"clipped": {Options{Min: new(1.0), Max: new(19.0)}, []float64{0, 0.5, 1, 1, 0, none, 0, 1}},
		"beyond":  {Options{Min: new(500.0)}, []float64{0, 0, 0, 1, 0, none, 0, 0}},
	} {
		p := still(t, source, c.opts)
		for cell, place := range c.want {
			want := rgb(0xc8c8c8)
			if place != none {
				want = p.bar(place)
			}
			if got := p.at((float64(cell%4)+0.5)/4, (float64(cell/4)+0.5)/2); got != want {
				t.Errorf("%s: cell %d is %v, want %v", name, cell, got, want)
			}
		}
	}
}

func TestDivergingMapCentresOnZero(t *testing.T) {
	if p := still(t, array(t, []int8{-1, 0, 2, 4}, 2, 2), Options{Colormap: diverging}); p.Min != -4 || p.Max != 4 {
		t.Errorf("the scale is from %v to %v", p.Min, p.Max)
	}
}

func TestSlicesOfACube(t *testing.T) {
	source := array(t, peak(5*4*6, 2*24+3*6+1, 1), 5, 4, 6)
	for _, c := range []struct {
		box, title string
		across, up float64
	}{
		{"", "x, step 0; the middle slice, [2, :, :]", 1.5 / 6, 3.5 / 4},
		{":,-1,:", "x, step 0; [:, 3, :]", 1.5 / 6, 2.5 / 5},
		{"::2,2:,1", "x, step 0; [::2, 2:4, 1]", 1.5 / 2, 1.5 / 3},
	} {
		if p := still(t, source, Options{Box: box(c.box)}); p.Title != c.title || p.Max != 1 || p.at(c.across, c.up) != p.bar(1) {
			t.Errorf("--box %s: the hot cell is not in place in %+v", c.box, p.Report)
		}
	}
}

func TestCellsThatShareAPixelAllCount(t *testing.T) {
	const side = 1000
	for _, hot := range []int{0, 500*side + 500, 501*side + 501, side*side - 1} {
		values := make([]uint8, side*side)
		values[hot] = 1
		p, lit := still(t, array(t, values, side, side), Options{}), 0
		for y := p.Area[1]; y < p.Area[3]; y++ {
			for x := p.Area[0]; x < p.Area[2]; x++ {
				if p.RGBAAt(x, y) != p.bar(0) {
					lit++
				}
			}
		}
		if lit != 1 {
			t.Errorf("cell %d shows in %d pixels", hot, lit)
		}
	}
}

func TestHugeFieldIsThinned(t *testing.T) {
	const side = 1 << 24
	source := write(t, 1, func(s *worker.Step, _ int) error {
		return errors.Join(
			worker.Put(s, "x", []float32{3}, worker.Global([]int{side, side}, []int{side / 2, side / 4}, []int{1, 1})),
			worker.Put(s, "x", []float32{9}, worker.Global([]int{side, side}, []int{1, 1}, []int{1, 1})))
	})
	p := still(t, source, Options{})
	if !slices.Equal(p.Report.Stride, []int{side / 1024, side / 1024}) || p.Max != 9 || p.Title != "x, step 0; one cell of each 16384 × 16384" {
		t.Errorf("it drew %+v", p.Report)
	}
}

func TestLightnessRisesEvenly(t *testing.T) {
	for _, name := range slices.DeleteFunc(Colormaps(), func(name string) bool { return name == diverging }) {
		colors := newPalette(Image, name)[firstLevel:]
		lightness := func(i int) float64 {
			c := colors[i].(color.RGBA)
			linear := func(v uint8) float64 {
				if v <= 10 {
					return float64(v) / 255 / 12.92
				}
				return math.Pow((float64(v)/255+0.055)/1.055, 2.4)
			}
			y := 0.2126*linear(c.R) + 0.7152*linear(c.G) + 0.0722*linear(c.B)
			if y < 0.008856 {
				return 903.3 * y
			}
			return 116*math.Cbrt(y) - 16
		}
		for i := range colors {
			if want := lightness(0) + (lightness(levels-1)-lightness(0))*float64(i)/(levels-1); math.Abs(lightness(i)-want) > 1 {
				t.Errorf("%s: level %d has the lightness %.1f, want %.1f", name, i, lightness(i), want)
			}
		}
	}
}
