package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/progress"
	"github.com/sheaf/sheaf/internal/text"
)

func printJSON(v any) error {
	encoded, err := json.Marshal(v)
	if err == nil {
		_, err = fmt.Println(text.SafeJSON(string(encoded)))
	}
	return err
}

// logger returns where a launcher's events go. Unless verbose, that is only the
// warnings, without their details.
func logger(verbose bool) *slog.Logger {
	if verbose {
		return slog.New(slog.NewTextHandler(os.Stderr, nil))
	}
	return slog.New(warnings{})
}

type warnings struct{}

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w warnings) WithGroup(string) slog.Handler                  { return w }

func (warnings) Handle(_ context.Context, r slog.Record) error {
	line := "sheaf: " + r.Message
	r.Attrs(func(a slog.Attr) bool {
		line += ", " + a.String()
		return true
	})
	_, err := fmt.Fprintln(os.Stderr, text.Message(line))
	return err
}

// What a progress bar counts.
const (
	inBytes = true
	inItems = false
)

// progressBar returns a callback that draws on a terminal, or nil, and a function
// that wipes the bar.
func progressBar(bytes bool) (draw func(done, total int64), wipe func()) {
	columns, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil {
		return nil, func() {}
	}
	bar := &progress.Bar{Out: os.Stderr, Columns: cmp.Or(columns, 80), Bytes: bytes}
	return bar.Draw, bar.Wipe
}

// atTerminal reports whether there is somebody to see a question and to answer it.
func atTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

// confirm asks before anything is written, and fails unless the answer is yes.
func confirm(ctx context.Context, question string) error {
	fmt.Fprintf(os.Stderr, "%s? [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // the end of the input is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("nothing was written")
		}
		return nil
	}
}
