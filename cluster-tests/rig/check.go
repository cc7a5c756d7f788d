package rig

import (
	"cmp"
	"encoding/json"
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

// T is what *testing.T and *rapid.T have in common.
type T interface {
	Helper()
	Fatal(args ...any)
	Cleanup(func())
}

// Must ends the test unless all errs are nil.
func Must(t T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// Expect demands an exit status, and phrases in the standard error.
func Expect(t *testing.T, r Result, code int, phrases ...string) {
	t.Helper()
	if r.Code != code || strings.Contains(r.Stderr, "goroutine ") {
		t.Fatalf("want status %d, got %v", code, r)
	}
	Contains(t, r.Stderr, phrases...)
}

// Contains demands phrases in a text.
func Contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%.2000s", phrase, text)
		}
	}
}

// Names lists a folder, separated by spaces.
func Names(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	Must(t, err)
	var list []string
	for _, entry := range entries {
		list = append(list, entry.Name())
	}
	return strings.Join(list, " ")
}

// Unchanged demands that act leave a folder as it was.
func Unchanged(t *testing.T, dir string, act func()) {
	t.Helper()
	before := Snapshot(t, dir)
	act()
	if after := Snapshot(t, dir); after != before {
		t.Errorf("the folder held\n%sand now holds\n%s", before, after)
	}
}

// Decode reads text that must be one JSON value. Numbers keep all their digits.
func Decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if !json.Valid([]byte(text)) {
		t.Fatalf("not JSON: %.2000s", text)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	Must(t, decoder.Decode(&value))
	return value
}

// Seeded returns a source that depends only on SHEAF_SEED and the test's name.
func Seeded(t *testing.T) *rand.Rand {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SHEAF_SEED"), "1"), 10, 64)
	Must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("SHEAF_SEED=%d", seed)
		}
	})
	name := fnv.New64a()
	name.Write([]byte(t.Name()))
	return rand.New(rand.NewPCG(seed, name.Sum64()))
}
