package reader

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
)

// errRewritten is about a file of ADIOS's. Sheaf's own tell more: see [File.Snapshot].
var errRewritten = fmt.Errorf("the steps that it had when it was opened were %w: it has been written again", ErrNotFound)

// Bookmark returns a text with which [Reopen] finds the steps of f again, in any process and from
// any working directory. It holds the output's absolute path and its identity.
//
// ADIOS gives its files no identity, so for those the first call takes a fingerprint, which reads
// about 1 MiB. Make that call right after the open.
func (f *File) Bookmark() string {
	var mark fingerprint
	if !f.Checksummed() {
		f.watch.mu.Lock()
		defer f.watch.mu.Unlock()
		if f.watch.seen == nil {
			f.watch.seen, _ = f.statIndex() // without it there is no time, and the digest alone decides
			f.watch.mark = f.fingerprint(f.watch.seen)
		}
		mark = f.watch.mark
	}
	return fmt.Sprintf("%s %x/%x/%x %s", f.Snapshot(), mark.size, mark.modified, mark.digest, f.path)
}

// Reopen opens the output of a [File.Bookmark], with just the steps that it had then. It may have been
// appended to or finished since. If those steps were rewound or replaced, the error is [ErrNotFound].
// So it is after any change to a finished file of ADIOS's, where an append cannot be told from another run.
func Reopen(bookmark string) (*File, error) {
	snapshot, rest, _ := strings.Cut(bookmark, " ")
	numbers, path, _ := strings.Cut(rest, " ")
	var mark fingerprint
	if _, err := fmt.Sscanf(numbers, "%x/%x/%x", &mark.size, &mark.modified, &mark.digest); err != nil || path == "" {
		return nil, fmt.Errorf("%q is not a bookmark", bookmark)
	}
	f, err := OpenSnapshot(path, snapshot)
	if err != nil || f.Checksummed() {
		return f, err
	}
	info, err := f.statIndex()
	if err == nil && (mark.outdated(info) || !f.matches(mark, info)) {
		err = errRewritten
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	f.watch.mark, f.watch.seen, f.watch.reopened = mark, info, true
	return f, nil
}

// A rewriteWatch holds the fingerprint of a file of ADIOS's, once that has been taken.
type rewriteWatch struct {
	mu   sync.Mutex
	mark fingerprint
	seen fs.FileInfo // the index, when it last matched
	// reopened means that the file is from [Reopen], and keeps to its stricter rule.
	reopened bool
}

// CheckRewritten returns [ErrNotFound] if ADIOS has written the output again since its [File.Bookmark]
// was taken. ADIOS does that in place, so a read can give the new run's values: call this after
// the read. It costs one stat, and nothing for Sheaf's own files, whose reads find out by themselves.
func (f *File) CheckRewritten() error {
	w := &f.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen == nil {
		return nil
	}
	now, err := f.statIndex()
	if errors.Is(err, fs.ErrNotExist) {
		return nil // no other run has its name, so what could be read was its own
	} else if err != nil {
		return err
	}
	changed := now.Size() != w.seen.Size() || !now.ModTime().Equal(w.seen.ModTime())
	if !os.SameFile(now, w.seen) || w.reopened && w.mark.outdated(now) || changed && !f.matches(w.mark, now) {
		return fmt.Errorf("%s: %w", f.name, errRewritten)
	}
	w.seen = now
	return nil
}
