package plot

import (
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

var must = rig.Must

// write returns the path of a new output of one rank.
func write(t *testing.T, steps int, put func(s *worker.Step, step int) error) string {
	t.Helper()
	job := jobtest.Create(t, filepath.Join(t.TempDir(), "in.bp"), 1, worker.Options{})
	for step := range steps {
		job.Step(func(s *worker.Step, _ int) error { return put(s, step) })
	}
	job.Close()
	return job.Path
}

func whole[T bpindex.Element](s *worker.Step, name string, values []T, shape ...int) error {
	return worker.Put(s, name, values, worker.Global(shape, make([]int, len(shape)), shape))
}

// array returns an output of one step, with the variable x.
func array[T bpindex.Element](t *testing.T, values []T, shape ...int) string {
	t.Helper()
	return write(t, 1, func(s *worker.Step, _ int) error { return whole(s, "x", values, shape...) })
}

// peak returns n zeros, but for one.
func peak(n, at int, value float64) []float64 {
	values := make([]float64, n)
	values[at] = value
	return values
}

func box(text string) selection.List {
	list, _ := selection.ParseList(text)
	return list
}

func steps(text string) *selection.Range { return &box(text)[0] }

// A picture is a decoded PNG, or a GIF's frame as a viewer would show it.
type picture struct {
	Report
	*image.RGBA
}

// show draws the variable x into a file with the given extension, and decodes that.
func show(t *testing.T, source, extension string, opts Options) (frames []picture) {
	t.Helper()
	report, err := Draw(t.Context(), open(t, source), source, "x", filepath.Join(t.TempDir(), "out"+extension), opts)
	must(t, err)
	f, err := os.Open(report.Target)
	must(t, err)
	defer f.Close()
	screen := image.NewRGBA(image.Rect(0, 0, report.Width, report.Height))
	over := func(img image.Image) {
		draw.Draw(screen, img.Bounds(), img, img.Bounds().Min, draw.Src)
		seen := image.NewRGBA(screen.Rect)
		copy(seen.Pix, screen.Pix)
		frames = append(frames, picture{report, seen})
	}
	if extension == ".png" {
		img, err := png.Decode(f)
		must(t, err)
		over(img)
		return frames
	}
	movie, err := gif.DecodeAll(f)
	must(t, err)
	for i, img := range movie.Image {
		over(img)
		if float64(movie.Delay[i]) != 100/opts.withDefaults().FPS || movie.LoopCount != 0 {
			t.Errorf("frame %d lasts %d hundredths, and the loop count is %d", i, movie.Delay[i], movie.LoopCount)
		}
	}
	return frames
}

func still(t *testing.T, source string, opts Options) picture {
	t.Helper()
	return show(t, source, ".png", opts)[0]
}

func (p picture) area() image.Rectangle {
	return image.Rect(p.Area[0], p.Area[1], p.Area[2], p.Area[3])
}

// at returns the colour at fractions of the area, from its bottom left.
func (p picture) at(across, up float64) color.RGBA {
	a := p.area()
	return p.RGBAAt(a.Min.X+int(across*float64(a.Dx())), a.Max.Y-1-int(up*float64(a.Dy())))
}

// bar returns the colour at a fraction of the colour bar's height, at the default size.
func (p picture) bar(up float64) color.RGBA {
	a := p.area()
	return p.RGBAAt(a.Max.X+30, a.Max.Y-1-int(up*float64(a.Dy()-1)))
}

// inked reports whether a line passes within a pixel of a fraction of the width and a value.
func (p picture) inked(across, value float64) bool {
	up := (value - p.Min) / (p.Max - p.Min)
	for _, nudge := range []float64{-1, 0, 1} {
		if c := p.at(across+nudge/float64(p.area().Dx()), up); int(c.B) > int(c.R)+80 {
			return true
		}
	}
	return false
}

var white = color.RGBA{0xff, 0xff, 0xff, 0xff}

func open(t *testing.T, source string) *reader.File {
	t.Helper()
	f, err := reader.Open(source)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}
