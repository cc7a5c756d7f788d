package process

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// A Relative is a process that was found in this one's family.
type Relative struct {
	ID
	// Name is that of its program, cut to 15 bytes.
	Name string
}

func relative(stat procfs.ProcStat) Relative {
	return Relative{ID{Scope: Self().Scope, PID: stat.PID, Start: stat.Starttime}, stat.Comm}
}

// Ancestors yields this process's parent, that one's parent, and so on.
func Ancestors(yield func(Relative) bool) {
	for pid := os.Getppid(); pid > 0 && Self() != (ID{}); {
		stat, err := statOf(pid)
		if err != nil || !yield(relative(stat)) {
			return
		}
		pid = stat.PPID
	}
}

// Ancestor returns the nearest ancestor of this process that has one of the names.
func Ancestor(names ...string) (_ Relative, found bool) {
	for ancestor := range Ancestors {
		if slices.Contains(names, ancestor.Name) {
			return ancestor, true
		}
	}
	return Relative{}, false
}

// read returns one of its files in /proc, or "" if that is hidden, as another user's may be.
func (r Relative) read(name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", r.PID, name))
	return string(data)
}

// HasLoaded reports whether it is known to have mapped a file whose name has one of the prefixes.
func (r Relative) HasLoaded(prefixes ...string) bool {
	maps := r.read("maps")
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.Contains(maps, "/"+prefix) })
}

// Children returns those that have not exited.
func (r Relative) Children() (children []Relative) {
	all, _ := procfs.AllProcs() // without /proc there would be no relative to ask
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == r.PID && !hasExited(stat) {
			children = append(children, relative(stat))
		}
	}
	return children
}

// Args returns its command line, which is one empty string if that cannot be read.
func (r Relative) Args() []string {
	return strings.Split(strings.TrimRight(r.read("cmdline"), "\x00"), "\x00")
}

// Getenv returns a variable of the environment with which it was started, or "" if that
// cannot be read.
func (r Relative) Getenv(name string) string {
	for variable := range strings.SplitSeq(r.read("environ"), "\x00") {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}
