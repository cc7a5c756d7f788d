//go:build cgo

package main

/*
#include "internal.h"
extern char **environ;
*/
import "C"

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/worker"
)

type options struct {
	worker.Options
	// These are -1 until they are set.
	rank, size, keepSteps int
	job                   string
	env                   launcher.Env // as it is in the call that uses the options
}

func newOptions() *options { return &options{rank: -1, size: -1, keepSteps: -1} }

func (*options) close(context.Context) error { return nil }
func (*options) kind() string                { return "options" }

func (o *options) byName() map[string]any {
	return map[string]any{
		"rank": &o.rank, "size": &o.size, "job": &o.job, "files": &o.Files, "keep_steps": &o.keepSteps, "group": &o.Group,
		"allow_overlap": &o.AllowOverlap, "durable": &o.Durable, "no_sync": &o.NoSync, "finish_on_signal": &o.FinishOnSignal,
		"on_loss": &o.OnLoss, "lease": &o.Lease, "join_timeout": &o.JoinTimeout, "export": &o.Export,
		"buffer": &o.Buffer, "compression": &o.Compression, "keep": &o.Keep, "exact_names": &o.ExactNames,
		"empty_blocks": &o.EmptyBlocks,
	}
}

func set(field any, value string) (wanted string) {
	switch field := field.(type) {
	case *string:
		*field = value
	case *worker.Policy:
		if wire.Policy(value).Check() != nil {
			return "abort, wait or continue"
		}
		*field = worker.Policy(value)
	case *int:
		n, err := strconv.Atoi(value)
		if err != nil || n < 0 {
			return "a whole number from 0"
		}
		*field = n
	case *int64:
		n, err := humanize.ParseBytes(value)
		if err != nil || n > bpindex.MaxBytes {
			return "a size such as 64MiB"
		}
		*field = int64(n)
	case *bool:
		b, err := strconv.ParseBool(value)
		if err != nil {
			return "true or false"
		}
		*field = b
	case *time.Duration:
		d, err := time.ParseDuration(value)
		if err != nil {
			return "a duration such as 30s"
		}
		*field = d
	}
	return ""
}

//export goOptions
func goOptions(id *C.sheaf_handle) C.int {
	return guard(func() error {
		result := need(id, "the handle's address")
		*result = register(newOptions())
		return nil
	})
}

//export goSetOption
func goSetOption(id C.sheaf_handle, name, value *C.const_char) C.int {
	return use(id, alone, func(_ context.Context, o *options) error {
		name, value, fields := text(name, "the name"), text(value, "the value"), o.byName()
		if fields[name] == nil {
			refuse("there is no option %q: there are %s", name, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		if wanted := set(fields[name], value); wanted != "" {
			refuse("the option %s takes %s, not %q", name, wanted, value)
		}
		return nil
	})
}

// withOptions runs the body of a function that takes options, for which 0 means the defaults.
func withOptions(id C.sheaf_handle, body func(context.Context, options) error) C.int {
	return guard(func() error { return applyOptions(id, body) })
}

func applyOptions(id C.sheaf_handle, body func(context.Context, options) error) error {
	run := func(ctx context.Context, o *options) error {
		own := *o
		own.env = environment()
		return body(ctx, own)
	}
	if id == 0 {
		return run(context.Background(), newOptions())
	}
	return with(id, shared, run)
}

// An opener is the body of a function that makes a handle.
type opener func(context.Context, options) (object, error)

// open is withOptions for such a function.
func open(id C.sheaf_handle, result *C.sheaf_handle, body opener) C.int {
	return guard(func() error { return body.makeHandle(id, result) })
}

func (body opener) makeHandle(id C.sheaf_handle, result *C.sheaf_handle) error {
	*need(result, "the handle's address") = 0
	return applyOptions(id, func(ctx context.Context, o options) error {
		opened, err := body(ctx, o)
		if err == nil {
			*result = register(opened)
		}
		return err
	})
}

func (o options) complete() options {
	_, err := o.env.Timeouts(o.Lease, o.JoinTimeout)
	if o.rank >= 0 && o.size >= 0 {
		err = errors.Join(err, launcher.Place{Rank: o.rank, Size: o.size}.Check())
	}
	if err != nil {
		refuse("%v", err)
	}
	if o.Compression > codec.MaxLevel {
		refuse("the option compression takes a level from 0 to %d, not %d", codec.MaxLevel, o.Compression)
	}
	switch {
	case o.Communicator != nil && (o.rank >= 0 || o.size >= 0 || o.job != ""):
		refuse("the options rank, size and job are for ranks that have no communicator")
	case o.rank >= 0 && o.size >= 0:
		// The launcher's ranks are not these, so its news of them must not apply.
		o.Job = &worker.Job{Rank: o.rank, Size: o.size, ID: o.job}
		if o.job == "" && o.size > 1 {
			o.Job.ID = "part of " + o.env.Launch()
		}
	case o.rank >= 0 || o.size >= 0 || o.job != "":
		refuse("the options rank and size must be given together, and job only with them")
	}
	return o
}

const envCommand = "SHEAF_COMMAND"

// findExporter returns one that runs the sheaf command: a libhdf5 in this library
// would clash with the program's own.
func findExporter(env launcher.Env) (func(ctx context.Context, source, target string, replace bool) error, error) {
	command, err := exec.LookPath(cmp.Or(env[envCommand], "sheaf"))
	if err != nil {
		return nil, fmt.Errorf("an export needs the command sheaf, on PATH or in %s: %v", envCommand, err)
	}
	return func(ctx context.Context, source, target string, replace bool) error {
		cmd := exec.CommandContext(ctx, command, "export", "--alone", "--json", "--update", fmt.Sprint("--force=", replace), source, target)
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		said, err := cmd.CombinedOutput()
		// A program that ignores SIGCHLD gets no exit status, so the report must do.
		if errors.Is(err, syscall.ECHILD) && bytes.Contains(append([]byte("\n"), said...), []byte("\n{")) {
			return nil
		}
		said = bytes.TrimSpace(said)
		if err != nil && len(said) > 0 {
			return errors.New(strings.TrimPrefix(string(said), "sheaf: "))
		}
		return err
	}, nil
}

var refreshing sync.Mutex

// environment returns the program's environment as it is now. Go has its own copy, from when
// its runtime started, and this brings that copy up to date too.
func environment() launcher.Env {
	refreshing.Lock()
	defer refreshing.Unlock()
	before, now := launcher.Environ(), launcher.Env{}
	for entry := C.environ; entry != nil && *entry != nil; entry = (**C.char)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))) {
		if name, value, _ := strings.Cut(C.GoString(*entry), "="); now[name] == "" {
			now[name] = value
		}
	}
	// Go passes each change on to C, which has it already. Only a bad name could fail.
	for name := range before {
		if _, kept := now[name]; !kept {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range now {
		if before[name] != value {
			_ = os.Setenv(name, value)
		}
	}
	return now
}
