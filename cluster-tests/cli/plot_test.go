package cli

import (
	"image/gif"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
)

// plate returns a folder with a small output of the demo, and a way to plot it.
func plate(t *testing.T, steps string) (dir string, command func(flags string) rig.Command) {
	dir = t.TempDir()
	oracle.Sheaf(t, dir, "demo", "--size", "40", "--steps", steps).Output(t)
	return dir, func(flags string) rig.Command {
		return oracle.Sheaf(t, dir, append([]string{"plot", "heat.bp"}, strings.Fields(flags)...)...)
	}
}

func TestPlotDrawsTheDemo(t *testing.T) {
	t.Parallel()
	dir, command := plate(t, "3")
	report := rig.Decode[struct {
		Title string
		Area  [4]int
	}](t, command("T --step 0 --colormap gray --size 500x400 -o T.png --json").Output(t))
	f, err := os.Open(filepath.Join(dir, "T.png"))
	rig.Must(t, err)
	defer f.Close()
	img, err := png.Decode(f)
	rig.Must(t, err)
	// The plate is hottest at 0.3 of its width and 0.35 of its height.
	a := report.Area
	hot, _, _, _ := img.At(a[0]+(a[2]-a[0])*30/100, a[3]-(a[3]-a[1])*35/100).RGBA()
	cold, _, _, _ := img.At(a[0]+5, a[1]+5).RGBA()
	if img.Bounds().Dx() != 500 || report.Title != "T, step 0, time = 0 s" || hot != 0xffff || cold != 0 {
		t.Errorf("the hot spot is %#x and the corner %#x in %+v", hot, cold, report)
	}

	if out := command("T --box 14,: --log --min 270 --max 400 --fps 2 -o T.gif").Output(t); out != "" {
		t.Errorf("it printed %q", out)
	}
	f, err = os.Open(filepath.Join(dir, "T.gif"))
	rig.Must(t, err)
	defer f.Close()
	movie, err := gif.DecodeAll(f)
	rig.Must(t, err)
	if len(movie.Image) != 3 || movie.Delay[0] != 50 {
		t.Errorf("the frames last %v", movie.Delay)
	}

	refused(t, command("time -o T.png"), "--force replaces it")
	refused(t, command("tim -o time.png"), "time")
	refused(t, command("T --box 40,: -o row.png"), "outside the shape")
	rig.Contains(t, command("time -o T.png --force --json").Output(t), `"kind":"series"`)
}

func TestPlotUsage(t *testing.T) {
	t.Parallel()
	for flags, cause := range map[string]string{
		"":                          "name the picture with -o",
		"-o a.svg":                  ".png or .gif",
		"-o a.png --box 1:x":        "--box",
		"-o a.png --step 3:1":       "ends before it begins",
		"-o a.png --block -1":       "whole number from 0",
		"-o a.png --min x":          "--min",
		"-o a.png --max NaN":        "must be finite",
		"-o a.png --min 2 --max 1":  "less than --max",
		"-o a.png --log --min 0":    "must be positive",
		"-o a.png --colormap plaid": "aurora",
		"-o a.png --size 800":       "WIDTHxHEIGHT",
		"-o a.png --size 9000x600":  "--size must be from",
		"-o a.gif --fps 0":          "--fps",
		"-o a.gif --fps NaN":        "--fps must be from",
	} {
		rig.Expect(t, oracle.Sheaf(t, t.TempDir(), strings.Fields("plot none.bp T "+flags)...).Run(t), 2, cause, "--help")
	}
}

func TestInterruptedPlotLeavesNothing(t *testing.T) {
	t.Parallel()
	dir, command := plate(t, "100")
	rig.Unchanged(t, dir, func() {
		p := command("T --size 4096x4096 -o T.gif").Start(t)
		rig.Until(t, "the temporary exists", func() bool { return strings.Contains(rig.Names(t, dir), ".tmp") })
		p.Signal(os.Interrupt)
		rig.Expect(t, p.Wait(t), 1, "interrupt")
	})
}

func TestPlottingManualHasEveryFlag(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/guides/plotting.md")
	rig.Must(t, err)
	for _, flag := range regexp.MustCompile(`--[a-z-]+`).FindAllString(oracle.Sheaf(t, "", "plot", "--help").Output(t), -1) {
		if flag != "--help" {
			rig.Contains(t, string(manual), "`"+flag)
		}
	}
}
