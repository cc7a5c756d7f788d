package plot

import (
	"bytes"
	"image"
	"image/gif"
	"io"
	"slices"
)

// A gifWriter writes a looping GIF a frame at a time, where image/gif needs them all in memory.
// It has that package encode each frame as a file of its own, and joins those. The frames have
// one size, and one palette of 256 colours.
//
//	header   "GIF89a", width, height, flags, background, aspect, palette
//	loop     21 FF, "NETSCAPE2.0", repeat for ever
//	frames
//	end      3B
type gifWriter struct {
	w        io.Writer
	delay    int // in hundredths of a second
	previous *image.Paletted
}

func (g *gifWriter) add(img *image.Paletted) error {
	const headerSize, loop = 13 + 3*256, "\x21\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
	changed := img
	if g.previous != nil { // what a frame does not cover stays as it was
		changed = img.SubImage(changedRows(g.previous, img)).(*image.Paletted)
	}
	var file bytes.Buffer
	whole := image.Config{ColorModel: img.Palette, Width: img.Rect.Dx(), Height: img.Rect.Dy()}
	err := gif.EncodeAll(&file, &gif.GIF{Image: []*image.Paletted{changed}, Delay: []int{g.delay}, Disposal: []byte{gif.DisposalNone}, Config: whole})
	if err != nil {
		return err
	}
	out := file.Bytes()[headerSize : file.Len()-1]
	if g.previous == nil {
		out = slices.Concat(file.Bytes()[:headerSize], []byte(loop), out)
	}
	g.previous = img
	_, err = g.w.Write(out)
	return err
}

func (g *gifWriter) close() error {
	_, err := g.w.Write([]byte{0x3b})
	return err
}

// changedRows returns the rows from the first to the last that differ, and at least one.
func changedRows(a, b *image.Paletted) image.Rectangle {
	same := func(y int) bool { return bytes.Equal(a.Pix[y*a.Stride:][:a.Stride], b.Pix[y*b.Stride:][:b.Stride]) }
	r := b.Rect
	for r.Dy() > 1 && same(r.Min.Y) {
		r.Min.Y++
	}
	for r.Dy() > 1 && same(r.Max.Y-1) {
		r.Max.Y--
	}
	return r
}
