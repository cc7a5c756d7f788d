// Scale measures jobs of thousands of ranks, and runs of thousands of steps.
//
// The ranks are simulated: they are goroutines, a few thousand to a process, on one
// machine. Each uses package worker, and is told the name of its simulated host. The
// voters are real processes, and so are the relays, NATS, raft and the files.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func run() error {
	if part := os.Getenv(envPart); part != "" {
		return play(part)
	}
	var j job
	ranks, voters, names := counts{100, 1000, 10000}, counts{1, 3}, counts{1000, 10000}
	flag.Var(&ranks, "ranks", "the sizes of the jobs")
	flag.Var(&voters, "voters", "the numbers of voters")
	flag.Var(&names, "names", "the steps of the runs that bring ten new names in each")
	flag.IntVar(&j.Steps, "steps", 7, "the steps of each job")
	flag.IntVar(&j.PerHost, "per-host", 100, "the ranks on each simulated host")
	flag.IntVar(&j.Padding, "padding", 0, "bytes to add to each variable's name, for large fragments")
	flag.StringVar(&j.Profiles, "profiles", "", "a folder for the CPU profiles of the processes")
	flag.BoolVar(&j.Failover, "failover", false, "kill the leader before the last step")
	flag.BoolVar(&j.Progress, "progress", false, "report the open, each step and the close as they end")
	flag.DurationVar(&j.Idle, "idle", 0, "wait this long before the close, and report what the heartbeats cost the leader")
	parent := flag.String("dir", "", "where to write, instead of the temporary folder")
	flag.Parse()
	if j.Steps < 2 {
		return errors.New("a job needs at least 2 steps, since the first is timed apart")
	}
	if j.PerHost < 1 {
		return errors.New("a host needs at least 1 rank")
	}
	if j.Failover && slices.ContainsFunc(voters, func(n int) bool { return n < 3 }) {
		return errors.New("a failover needs at least 3 voters")
	}
	dir, err := os.MkdirTemp(*parent, "sheaf-scale-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	ctx := context.Background()
	fmt.Println("| voters | ranks | open | first step | step | last step | commit | close | leader's CPU a step | leader's peak | index | connections | messages a step | elections | dropped |")
	for _, j.Voters = range voters {
		for _, j.Ranks = range ranks {
			f, err := j.measure(ctx, dir)
			if err != nil {
				return fmt.Errorf("%d ranks and %d voters: %w", j.Ranks, j.Voters, err)
			}
			fmt.Printf("| %d | %d | %s | %s | %s | %s | %s | %s | %s | %d MiB | %.1f MiB | %d | %d | %d | %d |\n", j.Voters, j.Ranks, ms(f.open), ms(f.first), ms(f.step),
				ms(f.last), ms(f.commit), ms(f.close), ms(f.cpu), f.peak>>20, float64(f.index)/(1<<20), f.connections, f.messages, f.elections, f.dropped)
		}
	}
	fmt.Println("\n| steps | early step | late step | allocated by each | close | index | open | reader's memory |")
	for _, steps := range names {
		f, err := measureNames(ctx, dir, steps)
		if err != nil {
			return fmt.Errorf("%d steps with new names: %w", steps, err)
		}
		fmt.Printf("| %d | %v | %v | %d and %d bytes | %s | %.1f MiB | %s | %.1f MiB |\n", steps, f.early.time, f.late.time, f.early.bytes, f.late.bytes,
			ms(f.close.time), float64(f.index)/(1<<20), ms(f.open.time), float64(f.held)/(1<<20))
	}
	return nil
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// counts is a flag that lists positive numbers, or none.
type counts []int

func (c *counts) String() string { return fmt.Sprint(*c) }

func (c *counts) Set(list string) error {
	*c = nil
	for _, field := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 {
			return fmt.Errorf("%q is not a positive number", field)
		}
		*c = append(*c, n)
	}
	return nil
}
