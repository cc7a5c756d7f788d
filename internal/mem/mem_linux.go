package mem

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// usable returns how many bytes a process can have of a machine's memory and swap, within the
// limits of its cgroup and of all above that. The file system root has /proc and /sys.
func usable(root fs.FS, memory, swap int) int {
	both := memory + swap
	if mount, group, found := findCgroup(root, "cgroup", "memory"); found {
		// Version 1 gives the limits of the whole hierarchy, also where that is not mounted.
		for _, fields := range records(root, path.Join(mount, group, "memory.stat"), " ") {
			switch fields[0] {
			case "hierarchical_memory_limit":
				memory = lower(memory, fields[len(fields)-1])
			case "hierarchical_memsw_limit":
				both = lower(both, fields[len(fields)-1])
			}
		}
	} else if mount, group, found := findCgroup(root, "cgroup2", ""); found {
		for ; ; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join(mount, group, "memory.max")) // a missing file sets no limit
			memory = lower(memory, string(text))
			text, _ = fs.ReadFile(root, path.Join(mount, group, "memory.swap.max"))
			swap = lower(swap, string(text))
			if group == "/" {
				break
			}
		}
	}
	return min(memory+swap, both)
}

// lower applies a limit, unless that is "max" or anything else but a number.
func lower(bytes int, limit string) int {
	if n, err := strconv.Atoi(strings.TrimSpace(limit)); err == nil && n >= 0 {
		return min(bytes, n)
	}
	return bytes
}

// findCgroup returns where the hierarchy that has a controller is mounted, and the process's
// group within that mount. The one hierarchy of version 2 names no controller.
func findCgroup(root fs.FS, kind, controller string) (mount, group string, found bool) {
	has := func(list string) bool { return slices.Contains(strings.Split(list, ","), controller) }
	groups := records(root, "proc/self/cgroup", ":")
	i := slices.IndexFunc(groups, func(fields []string) bool { return len(fields) >= 3 && has(fields[1]) })
	if i < 0 {
		return "", "", false
	}
	own := strings.Join(groups[i][2:], ":")
	// The fourth field is the group at the mount's top, and the fifth the mount point. The last three are type, source and options.
	for _, fields := range records(root, "proc/self/mountinfo", " ") {
		if n := len(fields); n < 10 || fields[n-3] != kind || controller != "" && !has(fields[n-1]) {
			continue
		}
		top := strings.TrimSuffix(unescape.Replace(fields[3]), "/")
		if below, within := strings.CutPrefix(own+"/", top+"/"); within {
			return strings.TrimPrefix(unescape.Replace(fields[4]), "/"), path.Clean("/" + below), true
		}
	}
	return "", "", false
}

// unescape undoes what mountinfo does to a path. The names that systemd gives often have a backslash.
var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// records returns the fields of each line of a file, or nothing if it cannot be read.
func records(root fs.FS, name, separator string) (all [][]string) {
	text, _ := fs.ReadFile(root, name)
	for line := range strings.Lines(string(text)) {
		all = append(all, strings.Split(strings.TrimSuffix(line, "\n"), separator))
	}
	return all
}

func total() int {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	unit := int(info.Unit)
	return usable(os.DirFS("/"), int(info.Totalram)*unit, int(info.Totalswap)*unit)
}

// AdviseHugePages asks for memory to be mapped in huge pages. It is only a hint.
func AdviseHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
