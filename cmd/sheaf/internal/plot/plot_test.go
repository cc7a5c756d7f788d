package plot

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func TestAwkwardValues(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for name, source := range map[string]string{
		"NaN":       array(t, []float64{nan, nan, nan, nan}, 2, 2),
		"infinite":  array(t, []float64{inf, -inf, inf, nan}, 2, 2),
		"zero":      array(t, make([]float32, 4), 2, 2),
		"greatest":  array(t, slices.Repeat([]float64{math.MaxFloat64}, 4), 2, 2),
		"widest":    array(t, []float64{-math.MaxFloat64, math.MaxFloat64, 5e-324, 1e308}, 2, 2),
		"tiny":      array(t, []float64{5e-324, 1e-308, 0, -1e-308}, 2, 2),
		"int64":     array(t, []int64{math.MinInt64, math.MaxInt64, math.MaxInt64 - 1, 0}, 2, 2),
		"uint64":    array(t, []uint64{math.MaxUint64, math.MaxUint64 - 1, math.MaxUint64, math.MaxUint64}, 2, 2),
		"too large": array(t, []complex128{complex(1.7e308, 1.7e308), complex(nan, 0), 1i, 0}, 2, 2),
	} {
		for i, part := range []string{":,:", "0,:", "0,0", ":,:", "0,:", "0,0"} {
			p := still(t, source, Options{Box: box(part), Log: i > 2, Width: minWidth, Height: minHeight})
			if !(p.Min < p.Max) || math.IsInf(p.Min, 0) || math.IsInf(p.Max, 0) || !p.area().In(p.Rect) || p.area().Dx() < 60 {
				t.Errorf("%s: %+v", name, p.Report)
			}
			if name == "NaN" && !strings.Contains(p.Title, "no value is finite") {
				t.Errorf("the title is %q", p.Title)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	source := write(t, 3, func(s *worker.Step, step int) error {
		err := errors.Join(
			whole(s, "cube", make([]int32, 8), 2, 2, 2), whole(s, "empty", []float64{}, 0, 3),
			worker.PutString(s, "text", "a"), worker.PutScalar(s, "time", step),
			worker.Put(s, "local", []int{1, 2}, worker.Local([]int{2})), worker.Put(s, "local", []int{3}, worker.Local([]int{1})))
		if step == 1 {
			err = errors.Join(err, whole(s, "once", []int{1, 2}, 2))
		}
		return err
	})
	dir := t.TempDir()
	for _, c := range []struct {
		variable, target string
		opts             Options
		want             string
	}{
		{"cube", "a.jpg", Options{}, "must end in .png or .gif"},
		{"cubr", "a.png", Options{}, "cube"},
		{"cube[0]", "a.png", Options{}, "choose the component with --box"},
		{"cube", "a.png", Options{Box: box("0,:,0:3")}, "outside the shape [2 2 2]"},
		{"cube", "a.gif", Options{Box: box("0,:")}, "one range for each axis"},
		{"cube", "a.png", Options{Box: box(":,:,:")}, "leaves 3 axes"},
		{"cube", "a.png", Options{Steps: steps("3")}, "outside the output's steps, 0 to 2"},
		{"cube", "a.png", Options{Steps: steps(":")}, "name a .gif"},
		{"cube", "none/a.png", Options{}, "cannot create a file"},
		{"once", "a.png", Options{Steps: steps("-1")}, "not written in --step -1"},
		{"empty", "a.png", Options{}, "it is empty"},
		{"text", "a.png", Options{}, "it is a string"},
		{"time", "a.gif", Options{}, "name a .png"},
		{"time", "a.png", Options{Box: box("0")}, "it is a scalar"},
		{"local", "a.png", Options{}, "2 blocks: choose one with --block"},
		{"local", "a.png", Options{Block: new(2)}, "there is no block 2"},
	} {
		_, err := Draw(t.Context(), open(t, source), source, c.variable, filepath.Join(dir, c.target), c.opts)
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), c.want) || len(left) > 0 {
			t.Errorf("%s: got %v and the files %v, want %q", c.variable, err, left, c.want)
		}
	}
}

func TestReplacesOnlyOnRequestAndNeverTheSource(t *testing.T) {
	job := jobtest.Create(t, filepath.Join(t.TempDir(), "in.png"), 2, worker.Options{})
	job.Step(func(s *worker.Step, _ int) error { return worker.PutScalar(s, "x", 1) })
	job.Close()
	for _, target := range []string{job.Path, job.Path + ".dir/a.png"} {
		if _, err := Draw(t.Context(), open(t, job.Path), job.Path, "x", target, Options{Replace: true}); err == nil || !strings.Contains(err.Error(), "is part of") {
			t.Errorf("%s: got %v", target, err)
		}
	}
	target := filepath.Join(t.TempDir(), "a.PNG")
	must(t, os.WriteFile(target, []byte("old"), 0o666))
	if _, err := Draw(t.Context(), open(t, job.Path), job.Path, "x", target, Options{}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
	report, err := Draw(t.Context(), open(t, job.Path), job.Path, "x", target, Options{Replace: true})
	if info, _ := os.Stat(target); err != nil || info.Size() != report.Bytes {
		t.Errorf("got %v, and %d bytes of %d", err, info.Size(), report.Bytes)
	}
}

func TestCancellingLeavesNothing(t *testing.T) {
	source := write(t, 3, func(s *worker.Step, _ int) error { return whole(s, "x", []int{1, 2}, 2) })
	for at := range int64(6) {
		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Draw(ctx, open(t, source), source, "x", filepath.Join(dir, "a.gif"), Options{Progress: func(done, _ int64) {
			if done > at {
				cancel()
			}
		}})
		if left, _ := os.ReadDir(dir); !errors.Is(err, context.Canceled) || len(left) > 0 {
			t.Errorf("after %d: got %v and the files %v", at, err, left)
		}
		cancel()
	}
}

func TestUnitsAreDrawn(t *testing.T) {
	var pictures []picture
	for _, units := range []any{"K", "m", 7} {
		job := jobtest.Create(t, filepath.Join(t.TempDir(), "in.bp"), 1, worker.Options{})
		must(t, job.Writers[0].SetAttribute("x/units", units))
		job.Step(func(s *worker.Step, _ int) error { return whole(s, "x", []int{1, 2}, 2) })
		job.Close()
		pictures = append(pictures, still(t, job.Path, Options{}))
	}
	none := still(t, array(t, []int{1, 2}, 2), Options{})
	if slices.Equal(pictures[0].Pix, pictures[1].Pix) || !slices.Equal(pictures[2].Pix, none.Pix) {
		t.Error("the picture does not depend on just the units that are text")
	}
}

func TestUnitsThatChangeAreAllNamed(t *testing.T) {
	job := jobtest.Create(t, filepath.Join(t.TempDir(), "in.bp"), 1, worker.Options{})
	for _, units := range []string{"K", "K", "degF", "degC", "degC"} {
		must(t, job.Writers[0].SetAttribute("x/units", units))
		job.Step(func(s *worker.Step, _ int) error { return whole(s, "x", []int{1, 2}, 2) })
	}
	job.Close()
	f, err := reader.Open(job.Path)
	must(t, err)
	defer f.Close()
	for want, steps := range map[string][]int{" (K)": {0, 1}, " (degC)": {4}, " (K, then degC)": {1, 3}, " (K, then degF, then degC)": {0, 1, 2, 3, 4}} {
		if got := (&subject{variable: f.Variables()[0], steps: steps}).units(); got != want {
			t.Errorf("steps %v have the units %q, not %q", steps, got, want)
		}
	}
}

func TestNamesArePlainText(t *testing.T) {
	s := style{size: 15}
	if got, want := s.fit("$a^2$ µm\n\x1b[0m\u202e温", 1000), `$a^2$ µm\n\x1b[0m\u202e\u6e29`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	got := s.fit("first"+strings.Repeat("\x00\xffw", 1<<16)+"last", 200)
	if s.width(got) > 200 || !strings.HasPrefix(got, "first") || !strings.HasSuffix(got, "last") || strings.ContainsFunc(got, unicode.IsControl) {
		t.Errorf("got %q", got)
	}
}

func TestTheManualHasEveryColormap(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/guides/plotting.md")
	rig.Must(t, err)
	for _, name := range Colormaps() {
		if !strings.Contains(string(manual), name) {
			t.Errorf("it lacks %s", name)
		}
	}
}
