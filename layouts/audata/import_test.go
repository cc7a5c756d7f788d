package audata

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestYearsAndSerialDaysAreNotTakenForSeconds(t *testing.T) {
	var asYears Options
	asYears.CSV.TimeFormats = map[string]string{"time": "%Y"}
	for _, c := range []struct {
		rows  string
		opts  Options
		asked string
	}{
		{"2019,1\n2020,2\n", Options{}, "--time-format time=%Y"},
		{"2019,1\n2020,2\n", asYears, ""},
		{"45352.5,1\n", Options{}, "--time-unit d --epoch 1899-12-30"},
		{"45352.5,1\n", Options{Unit: time.Second}, ""},
		{"0,1\n2020,2\n45352.5,3\n", Options{}, ""},
	} {
		path := filepath.Join(t.TempDir(), "t.csv")
		if err := os.WriteFile(path, []byte("time,v\n"+c.rows), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Import(t.Context(), path, path+".h5", c.opts)
		if (err == nil) != (c.asked == "") || err != nil && !strings.Contains(err.Error(), c.asked) {
			t.Errorf("%q: got %v, want %q", c.rows, err, c.asked)
		}
	}
}

func TestCancelWhileAPipeIsSilent(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe.csv")
	if err := syscall.Mkfifo(pipe, 0o666); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		// This waits until the import has opened the other end.
		w, err := os.OpenFile(pipe, os.O_WRONLY, 0)
		cancel()
		if err == nil {
			<-t.Context().Done()
			_ = w.Close()
		}
	}()
	if _, err := Import(ctx, pipe, pipe+".bp", Options{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
