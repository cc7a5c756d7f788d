package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/worker"
)

// A rank is also its writer's log handler, which is how it learns its extents.
type rank struct {
	*play.Rank
	slog.Handler
	w             *worker.Writer
	rank, attempt int
	call          int64 // when the call in progress began
	pending       []*worker.Pending
}

func playRank(part *play.Rank) error {
	place, err := launcher.Environ().Place()
	if err != nil {
		return err
	}
	r := &rank{Rank: part, Handler: slog.NewTextHandler(os.Stderr, nil), rank: place.Rank, call: play.Now()}
	r.attempt, _ = strconv.Atoi(os.Getenv(launcher.EnvAttempt))
	r.report(play.Event{Kind: "start"})
	if err = r.write(context.Background()); err != nil {
		r.report(play.Event{Kind: "error", Error: err.Error()})
	}
	return err
}

func (r *rank) report(e play.Event) {
	e.Rank, e.PID, e.Call, e.Return = r.rank, os.Getpid(), r.call, play.Now()
	if r.w != nil {
		e.Steps = r.w.Steps() - len(r.pending)
	}
	_ = json.NewEncoder(os.Stdout).Encode(e) // the test notices what is missing
}

func (r *rank) Enabled(context.Context, slog.Level) bool { return true }

func (r *rank) Handle(ctx context.Context, record slog.Record) error {
	if record.Message != "extent granted" {
		return r.Handler.Handle(ctx, record)
	} else if r.Ahead > 0 {
		return nil // it comes from another goroutine
	}
	e := play.Event{Kind: "grant"}
	for a := range record.Attrs {
		switch a.Key {
		case "offset":
			e.Offset = a.Value.Int64()
		case "length":
			e.Length = a.Value.Int64()
		}
	}
	r.report(e)
	return nil
}

func (r *rank) write(ctx context.Context) (err error) {
	if r.Before != "" {
		if err := writeOneStep(ctx, r.Before); err != nil {
			return err
		}
	}
	if slices.Contains(r.Late, r.rank) {
		r.awaitGo()
	}
	r.w, err = r.open(ctx, worker.Options{
		Files: r.Files, Keep: r.Keep, Durable: r.Durable, Replace: r.Replace, OnLoss: r.OnLoss, Export: r.Export,
		FinishOnSignal: r.FinishOnSignal, Logger: slog.New(r),
	})
	if err != nil {
		return err
	}
	if r.Fork {
		if err := startHeir(filepath.Dir(r.Path)); err != nil {
			return err
		}
	}
	r.report(play.Event{Kind: "open"})
	if r.More > 0 {
		r.Steps = r.w.Steps() + r.More
	}
	for last := false; !last && (r.Steps == 0 || r.w.Steps() < r.Steps); last = exists(r.lastMark(r.w.Steps() - 1)) {
		if err := r.step(ctx, r.w.Steps()); err != nil {
			return err
		}
		time.Sleep(r.Pace)
	}
	if err := r.catchUp(ctx, 0); err != nil {
		return err
	}
	r.call = play.Now()
	if err := r.w.Close(ctx); err != nil {
		return err
	}
	r.report(play.Event{Kind: "close"})
	r.suffer(func(step int) bool { return step >= r.w.Steps() })
	if r.Linger {
		r.awaitGo()
	}
	return nil
}

func (r *rank) open(ctx context.Context, opts worker.Options) (*worker.Writer, error) {
	switch {
	case r.Rewind > 0:
		return worker.Rewind(ctx, r.Path, r.Rewind, opts)
	case r.Append:
		return worker.Append(ctx, r.Path, opts)
	}
	return worker.Create(ctx, r.Path, opts)
}

func writeOneStep(ctx context.Context, path string) error {
	w, err := worker.Create(ctx, path, worker.Options{})
	if err != nil {
		return err
	}
	if err = w.SetAttribute("title", "first"); err == nil && w.Steps() == 0 {
		err = w.BeginStep().Close(ctx)
	}
	return errors.Join(err, w.Close(ctx))
}

// lastMark is made by rank 0 before it ends a step, so all ranks see it after that.
func (r *rank) lastMark(step int) string { return r.Path + ".last" + strconv.Itoa(step) }

func (r *rank) step(ctx context.Context, n int) error {
	if r.rank == 0 && exists(r.Path+".stop") {
		if err := os.WriteFile(r.lastMark(n), nil, 0o666); err != nil {
			return err
		}
	}
	r.call = play.Now()
	step, err := play.Begin(r.w, r.Run, n)
	if err != nil {
		return err
	}
	if r.Ahead > 0 {
		pending, err := step.CloseAsync(ctx)
		if err != nil {
			return err
		}
		r.pending = append(r.pending, pending)
		return r.catchUp(ctx, r.Ahead)
	}
	if err := step.Flush(ctx); err != nil {
		return err
	}
	r.suffer(func(step int) bool { return step == n })
	if err := step.Close(ctx); err != nil {
		return err
	}
	r.report(play.Event{Kind: "ack"})
	return nil
}

// catchUp waits for all but so many of the pending steps.
func (r *rank) catchUp(ctx context.Context, but int) error {
	for len(r.pending) > but {
		if err := r.pending[0].Wait(ctx); err != nil {
			return err
		}
		r.pending = r.pending[1:]
		r.report(play.Event{Kind: "ack"})
	}
	return nil
}

func (r *rank) suffer(due func(step int) bool) {
	for _, m := range r.Mishaps {
		if m.Rank != r.rank || m.Attempt != r.attempt || !due(m.Step) {
			continue
		}
		switch r.report(play.Event{Kind: "held"}); {
		case m.Quit:
			log.Fatal("quitting: ", r.w.Close(context.Background()))
		case m.Signal != 0:
			raise(m.Signal)
		default:
			r.awaitGo()
		}
	}
}

func (r *rank) awaitGo() {
	for !exists(cmp.Or(r.Gate, r.Path+".go")) {
		time.Sleep(10 * time.Millisecond)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
