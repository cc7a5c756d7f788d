package plot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/selection"
)

// The defaults of [Options].
const (
	DefaultWidth, DefaultHeight = 800, 600
	DefaultFPS                  = 10
)

const (
	minWidth, minHeight = 320, 240
	maxSide             = 4096
	// Viewers slow down a GIF that asks for more than 50 frames a second.
	minFPS, maxFPS = 0.1, 50
)

// maxFrames stops a slip from filling a disk. A test lowers it.
var maxFrames = 10000

// Options say what to draw, and how. The zero value works.
type Options struct {
	// Box is the part of the array. Without it, an array of more than two axes
	// gives its middle slice.
	Box selection.List
	// Steps is by default the last for the PNG of an array, and otherwise all.
	Steps *selection.Range
	// Block picks one write, which Box is then a part of.
	Block *int

	// Min and Max are the ends of the scale. The default is those of the values drawn.
	Min, Max *float64
	Log      bool
	// Colormap is one of [Colormaps], by default the first.
	Colormap      string
	Width, Height int // in pixels
	FPS           float64

	Replace bool
	// Progress, if set, is told how much of the work is done.
	Progress func(done, total int64)
}

func (o Options) withDefaults() Options {
	o.Width, o.Height = cmp.Or(o.Width, DefaultWidth), cmp.Or(o.Height, DefaultHeight)
	o.FPS, o.Colormap = cmp.Or(o.FPS, DefaultFPS), cmp.Or(o.Colormap, Colormaps()[0])
	if o.Progress == nil {
		o.Progress = func(int64, int64) {}
	}
	return o
}

// Check reports what is wrong with a request, whatever the source holds.
func (o Options) Check(target string) error {
	o = o.withDefaults()
	for _, end := range []*float64{o.Min, o.Max} {
		switch {
		case end == nil:
		case math.IsNaN(*end) || math.IsInf(*end, 0):
			return errors.New("--min and --max must be finite")
		case o.Log && *end <= 0:
			return errors.New("with --log, --min and --max must be positive")
		}
	}
	switch {
	case extension(target) != ".png" && extension(target) != ".gif":
		return fmt.Errorf("%s: the name of the picture must end in .png or .gif", target)
	case o.Min != nil && o.Max != nil && *o.Min >= *o.Max:
		return errors.New("--min must be less than --max")
	case o.Block != nil && *o.Block < 0:
		return errors.New("--block counts from 0")
	case !slices.Contains(Colormaps(), o.Colormap):
		return fmt.Errorf("there is no colour map %q: there are %s", o.Colormap, strings.Join(Colormaps(), ", "))
	case o.Width < minWidth || o.Height < minHeight || max(o.Width, o.Height) > maxSide:
		return fmt.Errorf("--size must be from %dx%d to %dx%[3]d", minWidth, minHeight, maxSide)
	case !(o.FPS >= minFPS && o.FPS <= maxFPS):
		return fmt.Errorf("--fps must be from %v to %v", minFPS, maxFPS)
	}
	return nil
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }
