package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/inspect"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/plot"
	"github.com/sheaf/sheaf/internal/selection"
)

func plotCommand() *cobra.Command {
	var (
		opts   plot.Options
		target string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "plot FILE VARIABLE -o OUT.png",
		Short: "Draw a line or a 2-D slice as a PNG, or its steps as a GIF",
		Example: "  sheaf plot heat.bp T -o heat.png\n  sheaf plot heat.bp T -o heat.gif\n" +
			"  sheaf plot heat.bp T --box 45,: --step 0 -o row.png",
		Args:              operands(2, 2),
		ValidArgsFunction: completeOperands(1, new(inspect.Request)),
		PreRunE: func(*cobra.Command, []string) error {
			if target == "" {
				return errors.New("name the picture with -o OUT.png or -o OUT.gif")
			}
			return opts.Check(target)
		},
		RunE: interruptible(func(ctx context.Context, args []string) error {
			f, err := openRemarking(args[0])
			if err != nil {
				return err
			}
			defer f.Close()
			draw, wipe := progressBar(inItems)
			opts.Progress = draw
			report, err := plot.Draw(ctx, f, args[0], args[1], target, opts)
			wipe()
			if err != nil || !asJSON {
				return suggestForce(err)
			}
			return printJSON(report)
		}),
	}
	cmd.Flags().StringVarP(&target, "output", "o", "", "the `PICTURE` to write: a .png or a .gif")
	cmd.Flags().BoolVar(&opts.Replace, "force", false, "replace the picture if it exists")
	cmd.Flags().BoolVar(&asJSON, "json", false, "report what was drawn as JSON")
	parsedFlag(cmd, &opts.Box, "box", "", selection.ParseList, "the part to draw: `RANGES` or indices, as in :,64,: (default: all, or the middle slice)")
	parsedFlag(cmd, &opts.Steps, "step", "", pointerTo(selection.Parse), "a step or a `RANGE`, as in -1 or 0:100:5 (default: the last for the PNG of an array, or all)")
	optionalIntFlag(cmd, &opts.Block, "block", "draw only block `N`, as of a local array")
	plotStyleFlags(cmd, &opts)
	return cmd
}

func plotStyleFlags(cmd *cobra.Command, opts *plot.Options) {
	number := pointerTo(func(s string) (float64, error) {
		v, err := strconv.ParseFloat(s, 64)
		return v, errors.Unwrap(err)
	})
	parsedFlag(cmd, &opts.Min, "min", "", number, "the `VALUE` at the bottom of the scale (default: the least drawn)")
	parsedFlag(cmd, &opts.Max, "max", "", number, "the `VALUE` at the top of the scale (default: the greatest drawn)")
	cmd.Flags().BoolVar(&opts.Log, "log", false, "use a logarithmic scale")
	cmd.Flags().StringVar(&opts.Colormap, "colormap", plot.Colormaps()[0], "the `NAME` of an image's colours: "+strings.Join(plot.Colormaps(), ", "))
	completeFlag(cmd, "colormap", plot.Colormaps()...)
	usage := fmt.Sprintf("the picture's `WIDTHxHEIGHT` in pixels (default %dx%d)", plot.DefaultWidth, plot.DefaultHeight)
	cmd.Flags().Func("size", usage, func(s string) error {
		width, height, _ := strings.Cut(s, "x")
		opts.Width, _ = strconv.Atoi(width)
		opts.Height, _ = strconv.Atoi(height)
		if opts.Width == 0 || opts.Height == 0 {
			return errors.New("it must be WIDTHxHEIGHT, as in 1200x900")
		}
		return nil
	})
	cmd.Flags().Func("fps", fmt.Sprintf("show `N` frames of a GIF each second (default %d)", plot.DefaultFPS), func(s string) error {
		opts.FPS, _ = strconv.ParseFloat(s, 64)
		if opts.FPS == 0 {
			return errors.New("it must be a positive number")
		}
		return nil
	})
}
