package plot

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"image"
	"image/png"
	"io"
	"math"
	"os"

	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/reader"
)

// A Kind is a form of picture.
type Kind string

// The kinds of picture.
const (
	Line   Kind = "line"   // one axis of an array
	Image  Kind = "image"  // two axes, with a colour bar
	Series Kind = "series" // a scalar or one cell, over the steps
)

// A Report says what was drawn. Title, Box and Stride are those of the last frame.
type Report struct {
	Source   string `json:"source"`
	Variable string `json:"variable"`
	Target   string `json:"target"`
	Bytes    int64  `json:"bytes"`
	Kind     Kind   `json:"kind"`
	Title    string `json:"title"`

	Frames    int `json:"frames"`
	FirstStep int `json:"first_step"`
	LastStep  int `json:"last_step"`
	// Box and Stride are the cells that were read, after any thinning.
	Box    string `json:"box,omitempty"`
	Stride []int  `json:"stride,omitempty"`

	// Min and Max are the ends of the colour bar, or of the vertical axis.
	Min float64 `json:"min"`
	Max float64 `json:"max"`

	// X and Y are the sides of the area. A line has its values along Y.
	X Side `json:"x"`
	Y Side `json:"y"`

	Width  int `json:"width"`
	Height int `json:"height"`
	// Area is the pixels within the axes: left, top, right and bottom, the last two excluded.
	Area [4]int `json:"area"`
}

// A Side is the label of an axis, and the values at the ends of the area.
type Side struct {
	Label string  `json:"label"`
	From  float64 `json:"from"`
	To    float64 `json:"to"`
}

// reportSide describes a ruler. A cell without a coordinate reaches half a stride to either side of its index.
func (s *subject) reportSide(i int) Side {
	name, units := s.rulerName(i)
	if r := s.rulers[i]; r.coordinate != nil {
		return Side{name + units, r.extent.least, r.extent.greatest}
	}
	a := s.axes[i]
	return Side{name + units, float64(a.first) - float64(a.every)/2, float64(a.last) + float64(a.every)/2}
}

// Draw draws a variable of f, whose path is source, into target, a .png or .gif, which
// appears all at once or not at all. If it exists and is not to be replaced, the
// error matches [io/fs.ErrExist].
func Draw(ctx context.Context, f *reader.File, source, variable, target string, opts Options) (Report, error) {
	if err := opts.Check(target); err != nil {
		return Report{}, err
	}
	if paths.PartOf(storage.OS, source, target) {
		return Report{}, fmt.Errorf("%s is part of the output %s: choose another name", target, source)
	}
	component, err := f.Component(variable)
	if err != nil {
		return Report{}, err
	}
	v := component.Variable
	if component.Name() != v.Name() {
		return Report{}, fmt.Errorf("%s: %s is a component: name %s, and choose the component with --box, such as :,0", source, variable, v.Name())
	}
	s := &subject{Options: opts.withDefaults(), file: f, variable: v, animated: extension(target) == ".gif"}
	if err := s.choose(ctx); err != nil {
		return Report{}, fmt.Errorf("%s: %s: %w", source, v.Name(), err)
	}
	if s.plan, err = plan.New(f, plan.Options{}); err != nil {
		return Report{}, err
	}
	s.meaning = s.plan.Describe(v)
	s.clock = s.plan.Clock(s.meaning)
	if err := s.locate(ctx); err != nil {
		return Report{}, err
	}

	var report Report
	err = publish.File(ctx, target, publish.Options{Replace: opts.Replace}, func(temporary string) error {
		out, err := os.OpenFile(temporary, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		buffered := bufio.NewWriter(out)
		report, err = s.render(ctx, buffered)
		err = cmp.Or(err, buffered.Flush())
		report.Bytes, _ = out.Seek(0, io.SeekCurrent) // it cannot fail on a regular file
		return cmp.Or(err, out.Close())
	})
	report.Source, report.Target = source, target
	return report, err
}

// A frame is the values of one picture.
type frame struct {
	slice
	limits
	// time and where are for the heading.
	time  string
	where []string
	marks interface {
		paint(img *image.Paletted, fig *figure)
	}
}

// render goes through the frames twice, to find their common scale and to draw
// them, because together they may not fit in memory.
func (s *subject) render(ctx context.Context, w io.Writer) (_ Report, err error) {
	steps := s.frameSteps()
	var (
		f     frame
		all   = noLimits
		noted bool
		total = 2 * int64(len(steps))
	)
	for i, step := range steps {
		if f, err = s.frame(ctx, step); err != nil {
			return Report{}, err
		}
		all, noted = all.with(f.limits), noted || len(s.heading(f).notes) > 0
		s.Progress(int64(i+1), total)
	}

	fig := newFigure(s, s.scale(all))
	fig.noted = noted
	encode, finish := func(img *image.Paletted) error { return png.Encode(w, img) }, func() error { return nil }
	if s.animated {
		movie := &gifWriter{w: w, delay: int(math.Round(100 / s.FPS))}
		encode, finish = movie.add, movie.close
	}
	var title heading
	for i, step := range steps {
		if len(steps) > 1 {
			if f, err = s.frame(ctx, step); err != nil {
				return Report{}, err
			}
		}
		title = s.heading(f)
		img := fig.titled(title)
		if f.marks != nil {
			f.marks.paint(img, fig)
		}
		if err := encode(img); err != nil {
			return Report{}, err
		}
		s.Progress(int64(len(steps)+i+1), total)
	}
	up := Side{s.name() + s.units(), fig.scale.low, fig.scale.high}
	if s.kind == Image {
		up = s.reportSide(0)
	}
	return Report{
		Variable: s.variable.Name(), Kind: s.kind, Title: title.String(),
		Frames: len(steps), FirstStep: s.steps[0], LastStep: s.steps[len(s.steps)-1], Box: f.String(), Stride: f.stride,
		Min: fig.scale.low, Max: fig.scale.high, X: s.reportSide(len(s.axes) - 1), Y: up,
		Width: s.Width, Height: s.Height, Area: [4]int{fig.area.Min.X, fig.area.Min.Y, fig.area.Max.X, fig.area.Max.Y},
	}, finish()
}

func (s *subject) frame(ctx context.Context, step int) (frame, error) {
	f, err := s.read(ctx, step)
	if err == nil {
		err = s.situate(ctx, &f)
	}
	return f, err
}

func (s *subject) read(ctx context.Context, step int) (frame, error) {
	if s.kind == Series {
		return s.readSeries(ctx)
	}
	part, err := s.slice(step)
	switch {
	case err != nil || part.absent != nil:
		return frame{slice: part, limits: noLimits}, cmp.Or(err, context.Cause(ctx))
	case s.kind == Line:
		return s.readLine(ctx, part)
	}
	return s.readField(ctx, part)
}
