package main

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/worker"
)

func playMember(part *play.Member) error {
	ctx := context.Background()
	place, err := launcher.Environ().Place()
	if err != nil {
		return err
	}
	report := func(kind string) {
		_ = json.NewEncoder(os.Stdout).Encode(play.Event{Kind: kind, Rank: place.Rank}) // the test notices what is missing
	}
	work := func() {
		report("open")
		for place.Rank == 1 && !exists(part.Path+".go") {
			time.Sleep(10 * time.Millisecond)
		}
	}
	if part.Convert {
		err = convert(ctx, part.Path, work)
	} else {
		err = meet(ctx, part.Path, place, work)
	}
	if err == nil {
		report("close")
	}
	return err
}

func meet(ctx context.Context, path string, place launcher.Place, work func()) error {
	team, err := worker.JoinTeam(ctx, path, worker.Job{Rank: place.Rank, Size: place.Size, ID: place.Job})
	if err != nil {
		return err
	}
	defer team.Leave(ctx)
	work()
	return team.Barrier(ctx, nil)
}

func convert(ctx context.Context, path string, work func()) error {
	source := func(ctx context.Context, crew *table.Crew) (*table.Set, error) {
		work()
		_, err := table.Fold(ctx, crew, 2, func(*int, int) error { return nil }, func(_, _ *int) {})
		return new(table.Set), err
	}
	return table.Convert(ctx, source, nil, path, table.Options{NoSync: true})
}
