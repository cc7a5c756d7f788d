// Package progress draws a bar, with the rate and the time left, on one line of a terminal.
package progress

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A Bar is redrawn at most ten times a second. It is for one goroutine at a time.
type Bar struct {
	Out io.Writer
	// Columns is the terminal's width.
	Columns int
	// Bytes says that the counts are of bytes, whose rate is then shown.
	Bytes bool

	samples []sample // of the last few seconds, so that the rate follows a disk that slows
}

type sample struct {
	at   time.Time
	done int64
}

const (
	interval = 100 * time.Millisecond
	remember = 50
)

// Draw shows how much is done.
func (b *Bar) Draw(done, total int64) {
	now := time.Now()
	if n := len(b.samples); n > 0 && now.Sub(b.samples[n-1].at) < interval && done < total {
		return
	}
	b.samples = append(b.samples[max(0, len(b.samples)-remember):], sample{now, done})
	share := min(1, float64(done)/float64(max(total, 1)))
	text := fmt.Sprintf(" %3d%%", int(100*share))
	if first := b.samples[0]; done > first.done && now.After(first.at) {
		rate := float64(done-first.done) / now.Sub(first.at).Seconds()
		if b.Bytes {
			text += fmt.Sprintf("  %s/s", humanize.IBytes(uint64(rate)))
		}
		if left := min(float64(total-done)/rate, 1e9); left > 0 {
			text += fmt.Sprintf("  %v left", time.Duration(left+0.999)*time.Second)
		}
	}
	// The bar keeps its width, whatever that of the text.
	if width := min(40, b.Columns-38); width >= 10 {
		text = fmt.Sprintf("[%-*s]%s", width, strings.Repeat("=", int(share*float64(width))), text)
	}
	fmt.Fprintf(b.Out, "\r%.*s\033[K", max(b.Columns-1, 0), text)
}

// Wipe clears the line.
func (b *Bar) Wipe() { fmt.Fprint(b.Out, "\r\033[K") }
