package cli

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
)

// countOpens returns how often a file is opened while a command runs.
func countOpens(t *testing.T, path string, c rig.Command) (opens int) {
	t.Helper()
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	rig.Must(t, err)
	defer unix.Close(fd)
	// The kernel merges equal events in a row. The folder's events keep those of the file apart.
	_, err = unix.InotifyAddWatch(fd, filepath.Dir(path), unix.IN_OPEN)
	rig.Must(t, err)
	watch, err := unix.InotifyAddWatch(fd, path, unix.IN_OPEN)
	rig.Must(t, err)
	c.Output(t)

	events := make([]byte, 1<<20)
	n, err := unix.Read(fd, events)
	rig.Must(t, err)
	for events = events[:n]; len(events) > 0; {
		var event unix.InotifyEvent
		size, err := binary.Decode(events, binary.NativeEndian, &event)
		rig.Must(t, err)
		if int(event.Wd) == watch {
			opens++
		}
		events = events[size+int(event.Len):]
	}
	return opens
}

// Opening reads the whole index, which may take longer than the rest of a command.
func TestCommandsOpenTheirSourceOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	oracle.Sheaf(t, dir, "demo", "--size", "8", "-n", "1").Output(t)
	opens := func(line string) int {
		return countOpens(t, filepath.Join(dir, "heat.bp"), oracle.Sheaf(t, dir, strings.Fields(line)...))
	}
	once := opens("dump heat.bp") // which opens the file for its index, and again as a data file
	for _, line := range []string{"export heat.bp a.h5", "export heat.bp a.nc --xdmf", "plot heat.bp T -o a.png", "query heat.bp T>0"} {
		if got := opens(line); got != once || got == 0 {
			t.Errorf("%s opens the file %d times, and dump %d", line, got, once)
		}
	}
}

func TestLayoutCommandsOpenTheirFileOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sheaf := func(line string) rig.Command { return oracle.Sheaf(t, dir, strings.Fields(line)...) }
	rig.Must(t, os.WriteFile(filepath.Join(dir, "m.tsv"), []byte("a\tb\t1\n"), 0o666))
	sheaf("matrix build m.tsv -o floats.h5 --no-sync").Output(t)
	sheaf("matrix build m.tsv -o integers.h5 --dtype int64 --no-sync").Output(t)
	source, err := filepath.Abs("../../layouts/h5ad/testdata/source.vibframe.zip")
	rig.Must(t, err)
	oracle.Sheaf(t, dir, "h5ad", "import", source, "-o", "a.h5ad", "--no-sync").Output(t)

	opens := func(command, file string) int {
		return countOpens(t, filepath.Join(dir, file), sheaf(command+" "+file))
	}
	once := opens("matrix top", "integers.h5") // libhdf5 and Sheaf each have descriptors of their own
	for command, file := range map[string]string{"matrix top": "floats.h5", "h5ad validate": "a.h5ad"} {
		if got := opens(command, file); got != once || got == 0 {
			t.Errorf("%s opens %s %d times, and should %d", command, file, got, once)
		}
	}
}
