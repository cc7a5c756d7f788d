package launcher

import "testing"

func TestARankHasItsShareOfTheCores(t *testing.T) {
	for _, c := range []struct {
		env  Env
		want int
	}{
		{Env{}, 0},
		{Env{"PMI_RANK": "0", "MPI_LOCALNRANKS": "1"}, 0},
		{Env{"PMI_RANK": "0", "MPI_LOCALNRANKS": "4"}, 4},
		{Env{"PMI_RANK": "0", "PMI_LOCAL_SIZE": "5"}, 4},
		{Env{"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_LOCAL_SIZE": "64"}, 1},
		{Env{"PMI_RANK": "0", "MPI_LOCALNRANKS": "4", EnvCores: "8"}, 0},
		// A program that runs alone inside a job is not one of that job's ranks.
		{Env{EnvRank: "0", "PMI_RANK": "0", "MPI_LOCALNRANKS": "4"}, 0},
	} {
		if got := c.env.CoreShare(16); got != c.want {
			t.Errorf("%v: %d of 16 cores, want %d", c.env, got, c.want)
		}
	}
}

func TestOnlyRank0MayTakeBackTheCoresThatRunSharedOut(t *testing.T) {
	for _, c := range []struct {
		rank, limit, shared string
		want                int
	}{
		{"0", "4", "16", 16},
		{"1", "4", "16", 0},
		{"0", "4", "", 0},   // the user set the limit before sheaf run
		{"0", "1", "16", 0}, // or in a script under it
		{"0", "", "", 0},
	} {
		env := Env{EnvRank: c.rank, EnvSize: "4", EnvCores: c.limit, EnvSharedCores: c.shared}
		if got := env.SharedCores(); got != c.want {
			t.Errorf("%v: %d cores, want %d", env, got, c.want)
		}
	}
}
