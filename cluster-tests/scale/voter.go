package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
)

// A report is how a voter's process stands.
type report struct {
	coordinator.Stats
	Address string
	CPU     time.Duration
	Peak    int64 // resident bytes
}

func playVoter(ctx context.Context, p part) error {
	c, err := coordinator.Start(ctx, coordinator.Config{
		Secret: os.Getenv(launcher.EnvSecret), Dir: p.Dir, Join: p.Join,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	if err != nil {
		return err
	}
	err = obey(func(string) (any, error) {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			return nil, err
		}
		return report{c.Stats(), c.Address(), time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), peak(&usage)}, nil
	})
	return errors.Join(err, c.Close())
}

func peak(usage *syscall.Rusage) int64 {
	if runtime.GOOS != "linux" {
		return usage.Maxrss
	}
	// There Maxrss starts from the parent's, which has read whole outputs.
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	_, _ = fmt.Sscan(rest, &kib) // or else the figure is 0
	return kib << 10
}
