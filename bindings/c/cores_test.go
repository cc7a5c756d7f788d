//go:build cgo

package main

import (
	"runtime"
	"testing"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
)

func TestTheCoresComeBackAfterTheLastWriter(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	env := launcher.Env{"PMI_RANK": "0", "MPI_LOCALNRANKS": "100000"}
	first, second := shareCores(env), shareCores(env)
	first()
	first()
	if got := runtime.GOMAXPROCS(0); got != 1 {
		t.Errorf("the limit is %d while a writer is open, want 1", got)
	}
	second()
	if got := runtime.GOMAXPROCS(0); got != 4 {
		t.Errorf("the limit is %d after the last writer, want 4", got)
	}
}
