// Command sheaf runs jobs that write ADIOS BP files, and lists, prints and
// exports those files. It holds flags and printing, and no logic.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/text"
)

// version is set by the Makefile.
var version string

// The exit statuses, apart from 0.
const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	root := &cobra.Command{
		Use:           "sheaf",
		Short:         "Sheaf writes simulation output in parallel, as ADIOS BP files, and exports it to HDF5",
		Version:       describeVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("sheaf {{.Version}}\n")
	root.AddCommand(demoCommand(), runCommand(), coordinatorCommand(), statusCommand(), benchCommand())
	root.AddCommand(lsCommand(), dumpCommand(), queryCommand(), plotCommand(), followCommand())
	root.AddCommand(verifyCommand(), recoverCommand(), mvCommand(), rmCommand())
	root.AddCommand(copyCommand(), diffCommand())
	root.AddCommand(withAllCores(exportCommand(), h5packCommand(), audataCommand(), h5adCommand(), matrixCommand())...)
	addCompletion(root)

	cmd, err := root.ExecuteC()
	if err == nil {
		return
	}
	if errors.Is(err, errDifferent) {
		os.Exit(exitFailure)
	}
	fmt.Fprintln(os.Stderr, "sheaf:", text.Message(err.Error()))
	if _, troubled := errors.AsType[trouble](err); troubled {
		os.Exit(exitUsage)
	}
	if _, failed := errors.AsType[failure](err); failed {
		os.Exit(exitFailure)
	}
	fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
	os.Exit(exitUsage)
}

// A failure is an error in a command's work, and gives status 1. Any other error is bad usage,
// and gives status 2: cobra's own, and those from a command's Args and PreRunE.
type failure struct{ error }

// action adapts a command's work for cobra.
func action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := work(cmd.Context(), args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// reporting completes a command whose work prints text or, with --json, JSON. usage is that flag's.
func reporting(cmd *cobra.Command, usage string, work func(ctx context.Context, args []string, asJSON bool) error) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, usage)
	cmd.RunE = action(func(ctx context.Context, args []string) error { return work(ctx, args, *asJSON) })
	return cmd
}

// stopSignals leaves out the hang-up under nohup.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// interruptible is action for work that must clean up after a signal. Another, a
// second or more later, ends the process at once.
func interruptible(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		ctx, stop := signal.NotifyContext(ctx, stopSignals()...)
		defer stop()
		// timeout(1) and some schedulers send one to the process and one to its group.
		context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
		return work(ctx, args)
	})
}

// printing is action for work that prints, or is interruptible if it writes to the file *output instead.
// With nothing to clean up, a signal should end even a write that a pager holds up.
func printing(output *string, work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if *output == "" {
			return action(work)(cmd, args)
		}
		return interruptible(work)(cmd, args)
	}
}

// signals returns the channel for a command that passes signals on to its ranks.
func signals() <-chan os.Signal {
	c := make(chan os.Signal, 2)
	signal.Notify(c, stopSignals()...)
	return c
}

func describeVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	hdf5 := "with"
	if export.Available() != nil {
		hdf5 = "without"
	}
	return fmt.Sprintf("%s (format %d, %s HDF5)", version, label.FormatVersion, hdf5)
}
