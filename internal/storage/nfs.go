package storage

import (
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// An NFS client keeps its view of a folder until the folder's time changes. The server's clock
// moves in ticks of some milliseconds, or even a second. So a client that looks between two
// changes in one tick would never see the second.

// longestTick bounds the wait for the server's clock.
const longestTick = 2 * time.Second

// restamping makes a change to some names, and sees that each of their folders on NFS has a new time.
func (s FS) restamping(change func() error, paths []string) error {
	before := map[string]time.Time{}
	for _, path := range paths {
		if s.isUnseen(path) {
			continue
		}
		dir := filepath.Dir(path)
		if info, err := s.Peek(dir); err == nil && s.sys().Caching(dir, info) == nfs {
			before[dir] = info.ModTime()
		}
	}
	if err := change(); err != nil {
		return err
	}
	for dir, stamp := range before {
		restamp(dir, stamp)
	}
	return nil
}

// restamp touches a folder until its time is another. The change stands even if that fails.
func restamp(dir string, old time.Time) {
	for pause := time.Millisecond; pause < longestTick; pause *= 2 {
		if info, err := os.Stat(dir); err != nil || !info.ModTime().Equal(old) {
			return
		}
		time.Sleep(pause)
		if unix.Utimes(dir, nil) != nil {
			return
		}
	}
}
