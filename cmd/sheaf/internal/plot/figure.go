package plot

import (
	"fmt"
	"image"
	"math"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/export/plan"
)

const (
	ruleShade = 0.8
	gridShade = 0.13
	// squareUpTo is the ratio of sides beyond which square cells would leave a sliver.
	squareUpTo = 5
)

// A figure is what all frames share: the layout, the axes and the colour bar.
type figure struct {
	*subject
	scale scale
	// unit is what a pixel of the default size has become.
	unit                        float64
	title, note, label, numeral style

	// The values lie in area, and a colour bar in bar.
	area, bar        image.Rectangle
	up, across, side []tick
	background       *image.Paletted
	// noted keeps the title of a GIF in one place, if only some frames have notes.
	noted bool
}

func newFigure(s *subject, c scale) *figure {
	// Text shrinks less than the picture does, to stay legible.
	unit := max(0.75, math.Sqrt(float64(s.Width*s.Height)/(DefaultWidth*DefaultHeight)))
	unit = min(unit, float64(s.Width)/400, float64(s.Height)/300)
	f := &figure{subject: s, scale: c, unit: unit,
		title: style{20 * unit, 1}, note: style{13.5 * unit, 0.67}, label: style{15 * unit, 1}, numeral: style{13.5 * unit, 0.9}}
	f.layOut()
	f.background = image.NewPaletted(image.Rect(0, 0, s.Width, s.Height), newPalette(s.kind, s.Colormap))
	f.drawAxes()
	return f
}

// px scales a length that suits the default size.
func (f *figure) px(length float64) int { return max(1, int(math.Round(length*f.unit))) }

func (f *figure) widest(ticks []tick) (width int) {
	for _, t := range ticks {
		width = max(width, f.numeral.width(t.label))
	}
	return width
}

// layOut fits the area between the labels, whose widths depend on its height.
func (f *figure) layOut() {
	top, bottom := f.px(62), f.px(62)
	width, height := 0, f.Height-top-bottom
	var left, right int
	for range 2 {
		most := min(height/f.px(48), 11)
		f.up, right = f.scale.ticks(most), f.px(32)
		if f.kind == Image {
			f.up, f.side = f.rulerTicks(0, most), f.up
			right = f.px(92) + f.widest(f.side)
		}
		left = f.px(54) + f.widest(f.up)
		width = max(f.Width-left-right, f.px(40))
		if ratio := f.ratio(); ratio > 0 {
			width = min(width, int(math.Round(float64(height)*ratio)))
			height = min(height, int(math.Round(float64(width)/ratio)))
		}
	}
	corner := image.Pt(left+max(0, f.Width-left-right-width)/2, top+(f.Height-top-bottom-height)/2)
	f.area = image.Rectangle{corner, corner.Add(image.Pt(width, height))}
	f.bar = image.Rect(f.area.Max.X+f.px(20), f.area.Min.Y, f.area.Max.X+f.px(40), f.area.Max.Y)

	for most := min(width/f.px(48), 11); ; most-- {
		f.across = f.rulerTicks(len(f.axes)-1, most)
		if most <= fewestTicks || f.crowding() < 1 {
			break
		}
	}
	// If labels still collide, only every few are kept.
	for i, every := 0, int(f.crowding())+1; i < len(f.across); i++ {
		if i%every != 0 {
			f.across[i].label = ""
		}
	}
}

func (f *figure) rulerTicks(i, most int) []tick {
	if f.rulers[i].coordinate != nil {
		return f.rulers[i].scale().ticks(most)
	}
	return f.axes[i].ticks(most)
}

// crowding is the room that a label under the area needs, over that between two ticks.
func (f *figure) crowding() float64 {
	if len(f.across) < 2 {
		return 0
	}
	return float64(f.widest(f.across)+f.px(16)) / ((f.across[1].place - f.across[0].place) * float64(f.area.Dx()))
}

// ratio returns the width over the height that makes cells square, or that gives two coordinates
// of like units one scale. It returns 0 to fill the picture.
func (f *figure) ratio() float64 {
	if f.kind != Image {
		return 0
	}
	ratio := f.axes[1].length() / f.axes[0].length()
	if up, across := f.rulers[0], f.rulers[1]; up.coordinate != nil || across.coordinate != nil {
		if up.coordinate == nil || across.coordinate == nil || f.measure(up.coordinate) != f.measure(across.coordinate) {
			return 0
		}
		ratio = (across.extent.greatest - across.extent.least) / (up.extent.greatest - up.extent.least)
	}
	if max(ratio, 1/ratio) > squareUpTo {
		return 0
	}
	return ratio
}

func (f *figure) drawAxes() {
	c, rule, area := newCanvas(f.Width, f.Height), f.px(1), f.area
	frame := func(r image.Rectangle) {
		c.fill(r.Inset(-rule), ruleShade)
		c.fill(r, 0)
	}
	frame(area)
	for _, t := range f.across {
		x := area.Min.X + min(int(t.place*float64(area.Dx())), area.Dx()-1) - rule/2
		c.fill(image.Rect(x, area.Max.Y, x+rule, area.Max.Y+f.px(6)), ruleShade)
		width := f.numeral.width(t.label)
		c.write(f.numeral, max(0, min(x-width/2, f.Width-width)), area.Max.Y+f.px(21), t.label)
		if f.kind != Image {
			c.fill(image.Rect(x, area.Min.Y, x+rule, area.Max.Y), gridShade)
		}
	}
	below, beside := f.rulerLabel(len(f.axes)-1, area.Dx()), f.quantity(f.name(), f.units(), area.Dy())
	c.write(f.label, (area.Min.X+area.Max.X-f.label.width(below))/2, area.Max.Y+f.px(45), below)
	middle := (area.Min.Y + area.Max.Y) / 2
	if f.kind == Image {
		frame(f.bar)
		f.drawTicks(c, f.side, f.bar.Max.X, 1)
		c.writeUp(f.label, f.bar.Max.X+f.widest(f.side)+f.px(32), middle, beside)
		beside = f.rulerLabel(0, area.Dy())
	}
	f.drawTicks(c, f.up, area.Min.X, -1)
	c.writeUp(f.label, area.Min.X-f.widest(f.up)-f.px(22), middle, beside)
	c.copyTo(f.background)

	for y := f.bar.Min.Y; y < f.bar.Max.Y && f.kind == Image; y++ {
		for x := f.bar.Min.X; x < f.bar.Max.X; x++ {
			f.background.SetColorIndex(x, y, level(float64(f.bar.Max.Y-1-y)/float64(f.bar.Dy()-1)))
		}
	}
}

// drawTicks marks a vertical edge, on its left (-1) or its right (1).
func (f *figure) drawTicks(c canvas, ticks []tick, edge, side int) {
	rule := f.px(1)
	for _, t := range ticks {
		y := f.area.Max.Y - 1 - min(int(t.place*float64(f.area.Dy())), f.area.Dy()-1) - rule/2
		if t.label == "" {
			c.fill(image.Rect(edge, y, edge+side*f.px(4), y+rule), ruleShade)
			continue
		}
		c.fill(image.Rect(edge, y, edge+side*f.px(6), y+rule), ruleShade)
		x := edge + side*f.px(10)
		if side < 0 {
			x -= f.numeral.width(t.label)
		}
		c.write(f.numeral, x, y+(rule+f.numeral.height())/2, t.label)
		if f.kind != Image {
			c.fill(image.Rect(f.area.Min.X, y, f.area.Max.X, y+rule), gridShade)
		}
	}
}

// measure returns a coordinate's units, with all kinds of degrees as one.
func (f *figure) measure(c *coordinate) string {
	units := f.plan.Text(c.Variable, "units")
	if strings.HasPrefix(units, "degree") {
		return "degree"
	}
	return units
}

// rulerLabel is the label for a side of some length.
func (f *figure) rulerLabel(i, length int) string {
	name, units := f.rulerName(i)
	return f.quantity(name, units, length)
}

func (s *subject) rulerName(i int) (name, units string) {
	switch c, d := s.rulers[i].coordinate, s.axes[i].number; {
	case c != nil && s.plan.Text(c.Variable, "units") != "":
		return plan.Base(c.TreeName), " (" + s.plan.Text(c.Variable, "units") + ")"
	case c != nil:
		return plan.Base(c.TreeName), ""
	case s.kind == Series:
		return "step", ""
	case s.meaning.AxisNames != nil:
		return s.meaning.AxisNames[d], " (index)"
	case s.kind == Line && d == 0:
		return "index", ""
	default:
		return fmt.Sprintf("index on axis %d", d), ""
	}
}

// quantity is a label for a side of some length. A long name gives way to the units.
func (f *figure) quantity(name, units string, length int) string {
	room := max(length+f.px(40), f.px(140))
	units = f.label.fit(units, max(room/2, room-f.label.width(name)))
	return f.label.fit(name, room-f.label.width(units)) + units
}

// titled returns a new frame that has a heading and no values yet.
func (f *figure) titled(h heading) *image.Paletted {
	img := *f.background
	img.Pix = slices.Clone(img.Pix)

	// It is set from the left, so that it stands still while the step counts up.
	x, y := f.area.Min.X, f.area.Min.Y-f.px(12)
	c, room := newCanvas(f.Width, f.area.Min.Y-f.px(7)), f.Width-x-f.px(8)
	if len(h.notes) > 0 {
		c.write(f.note, x, y, f.note.fit(strings.Join(h.notes, "; "), room))
	}
	if len(h.notes) > 0 || f.noted {
		y -= f.px(20)
	} else {
		y -= f.px(3)
	}
	when := f.title.fit(h.when, max(room*3/4, room-f.title.width(h.name)))
	c.write(f.title, x, y, f.title.fit(h.name, room-f.title.width(when))+when)
	c.copyTo(&img)
	return &img
}
