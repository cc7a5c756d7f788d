package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/script"
)

// patient makes every timeout outlast a command's deadline, so that an error
// which comes at all did not come by waiting.
var patient = []string{"SHEAF_JOIN_TIMEOUT=1h", "SHEAF_LEASE=1h"}

// refused demands that a command fails, names the cause and leaves its folder alone.
func refused(t *testing.T, c rig.Command, causes ...string) {
	t.Helper()
	rig.Unchanged(t, c.Dir, func() {
		t.Helper()
		t.Logf("%.60q", c.Args[1:])
		r := c.With(patient...).Run(t)
		rig.Expect(t, r, 1, causes...)
		if r.Stdout != "" {
			t.Errorf("it printed a result: %v", r)
		}
	})
}

func TestExistingOutputOrExport(t *testing.T) {
	t.Parallel()
	dir, writer := t.TempDir(), rig.Build(t, "examples/writer")
	oracle.Sheaf(t, dir, "demo", "--size", "8").Output(t)

	refused(t, oracle.Sheaf(t, dir, "demo"), "heat.bp", "already exists", "--force")
	refused(t, oracle.Sheaf(t, dir, "run", "-n", "3", "--force", "--", writer, "heat.bp"), "heat.bp", "already exists", "have the program replace it")
	refused(t, oracle.Sheaf(t, dir, "run", "-n", "3", "--export", "heat.h5", "--", writer), "heat.h5", "already exists", "--force")
	refused(t, oracle.Sheaf(t, dir, "run", "--export", "own.h5", "--", writer, "own.h5"), "its own export")
	refused(t, oracle.Sheaf(t, dir, "export", "heat.bp", "heat.h5"), "heat.h5", "exists", "--force")
	refused(t, oracle.Sheaf(t, dir, "export", "--force", "heat.bp", "heat.bp"), "part of the source")
	refused(t, oracle.Sheaf(t, dir, "export", "--force", "heat.bp", "heat.bp.dir/heat.bp.0"), "part of the source")
	rig.Unchanged(t, dir, func() {
		for _, r := range rig.Launch(t, rig.In(dir, writer, "heat.bp").With(patient...), 3, rig.OpenMPI, 0, 1, 2) {
			rig.Expect(t, r, 1, "heat.bp", "already exists")
		}
	})

	rig.Must(t, os.Remove(filepath.Join(dir, "heat.bp")))
	refused(t, oracle.Sheaf(t, dir, "demo"), "heat.bp", "already exists")
	refused(t, rig.In(dir, writer, "heat.bp"), "subfiles of that name already exist")
	rig.Must(t, os.RemoveAll(filepath.Join(dir, "heat.bp.dir")))
	refused(t, oracle.Sheaf(t, dir, "demo"), "heat.h5", "already exists")
}

func TestUnwritableFolder(t *testing.T) {
	t.Parallel()
	// Root may write anywhere, so it has nobody run the commands, from a folder
	// that is open to all.
	dir, err := os.MkdirTemp("", "sheaf-unwritable-")
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, os.RemoveAll(dir)) })
	for name, from := range map[string]string{"sheaf": rig.Sheaf(t), "writer": rig.Build(t, "examples/writer")} {
		rig.Must(t, os.Link(from, filepath.Join(dir, name)))
		rig.Must(t, os.Chmod(from, 0o755))
	}
	work := filepath.Join(dir, "work")
	rig.Must(t, os.MkdirAll(filepath.Join(work, "locked"), 0o777))
	for path, mode := range map[string]os.FileMode{dir: 0o755, work: 0o777, filepath.Join(work, "locked"): 0o555} {
		rig.Must(t, os.Chmod(path, mode))
	}
	command := func(line string) rig.Command {
		c := rig.In(work, strings.Fields(line)...)
		if os.Geteuid() == 0 {
			c.User = &syscall.Credential{Uid: 65534, Gid: 65534}
		}
		return c
	}
	command("../writer source.bp").Output(t)

	for _, line := range []string{
		"../writer locked/out.bp",
		"../sheaf demo -o locked",
		"../sheaf demo -o locked/below",
		"../sheaf run -n 3 -- ../writer locked/out.bp",
		"../sheaf run -n 3 --export locked/out.h5 -- ../writer out.bp",
		"../sheaf export source.bp locked/out.h5",
		"../sheaf bench bulk --scale 0.01 --dir locked",
	} {
		refused(t, command(line), "locked", "permission denied")
	}
	rig.Unchanged(t, work, func() {
		for _, r := range rig.Launch(t, command("../writer locked/out.bp").With(patient...), 2, rig.Slurm, 0, 1) {
			rig.Expect(t, r, 1, "locked", "permission denied")
		}
	})
}

func TestImpossiblePaths(t *testing.T) {
	t.Parallel()
	dir, writer := t.TempDir(), rig.Build(t, "examples/writer")
	rig.In(dir, writer, "source.bp").Output(t)
	rig.Must(t, os.Mkdir(filepath.Join(dir, "folder"), 0o777))
	for target, cause := range map[string]string{
		"absent/out":             "no such file or directory",
		"source.bp/out":          "not a directory",
		strings.Repeat("n", 300): "too long",
	} {
		refused(t, oracle.Sheaf(t, dir, "run", "-n", "2", "--force", "--", writer, target), target, cause)
		refused(t, oracle.Sheaf(t, dir, "run", "-n", "2", "--force", "--export", target, "--", writer), target, cause)
		refused(t, oracle.Sheaf(t, dir, "export", "--force", "source.bp", target), strings.TrimSuffix(target, "/out"), cause)
	}
	refused(t, oracle.Sheaf(t, dir, "run", "-n", "2", "--force", "--", writer, "folder"), "folder: is a directory")
	rig.Must(t, os.CopyFS(filepath.Join(dir, "theirs.bp"), fstest.MapFS{"md.idx": {}}))
	refused(t, oracle.Sheaf(t, dir, "run", "--", writer, "theirs.bp"), "theirs.bp", "output of ADIOS2", "remove it")
	refused(t, oracle.Sheaf(t, dir, "run", "--force", "--export", "folder", "--", writer), "folder: is a directory")
	refused(t, oracle.Sheaf(t, dir, "export", "--force", "source.bp", "folder"), "folder is not a regular file")
	refused(t, oracle.Sheaf(t, dir, "run", "-n", "2", "--", "./absent"), "cannot run ./absent")
	refused(t, oracle.Sheaf(t, dir, "run", "--export", "out.h5", "--", "true"), "out.h5 was not written")
}

func TestRankThatNeverJoins(t *testing.T) {
	t.Parallel()
	old := oracle.Write(t, 1, &script.Script{Steps: oracle.Steps{{oracle.Plain}}})
	dir, writer := filepath.Dir(old.BP), oracle.ScriptRank(t, &script.Script{Replace: true, Steps: oracle.Steps{{oracle.Plain}}}, "")[:2]
	// Not even an output that was to be replaced is touched.
	for _, target := range []string{"new.bp", "out.bp"} {
		for present, absent := range []string{"rank 1", "rank 0"} {
			rig.Unchanged(t, dir, func() {
				c := rig.In(dir, writer[0], writer[1], target).With("SHEAF_JOIN_TIMEOUT=200ms")
				c.Deadline = 25 * time.Second // less than the default timeout
				rig.Expect(t, rig.Launch(t, c, 2, rig.MPICH, present)[0], 1, target, absent, "join")
			})
		}
		// sheaf run sees the rank go, and needs no timeout.
		for _, status := range []int{0, 3} {
			program := fmt.Sprintf(`[ "$SHEAF_RANK" != 1 ] || exit %d; exec "$@"`, status)
			refused(t, oracle.Sheaf(t, dir, "run", "-n", "3", "--", "sh", "-c", program, "sh", writer[0], writer[1], target),
				"rank 1 ", fmt.Sprint("exited with status ", status))
		}
	}
}

func TestNonsenseFromTheLauncher(t *testing.T) {
	t.Parallel()
	writer := rig.In(t.TempDir(), rig.Build(t, "examples/writer"))
	refused(t, writer.With("PMI_RANK=2", "PMI_SIZE=2"), "PMI_RANK", "no rank 2")
	refused(t, writer.With("OMPI_COMM_WORLD_RANK=0"), "no OMPI_COMM_WORLD_SIZE says how many ranks")
	refused(t, writer.With("OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=few"), "OMPI_COMM_WORLD_SIZE", "must both be numbers")
	refused(t, writer.With("SHEAF_RANK=0", "SHEAF_SIZE=0"), "SHEAF_SIZE", "not 0")
}

func TestFileThatIsNotBP(t *testing.T) {
	t.Parallel()
	dir := filepath.Dir(oracle.Write(t, 1, &script.Script{Steps: oracle.Steps{{oracle.Plain}}}).BP)
	rig.Must(t, os.WriteFile(filepath.Join(dir, "empty"), nil, 0o666))
	rig.Must(t, os.WriteFile(filepath.Join(dir, "text"), []byte(strings.Repeat("not an output\n", 100)), 0o666))
	rig.Must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o666))
	for file, cause := range map[string]string{
		"empty": "not a BP file", "text": "not a BP file", "out.h5": "not a BP file",
		"pipe": "not a", "out.bp.dir": "directory", "absent": "no such file",
	} {
		refused(t, oracle.Sheaf(t, dir, "ls", file), file, cause)
		refused(t, oracle.Sheaf(t, dir, "dump", "--json", file), file, cause)
		refused(t, oracle.Sheaf(t, dir, "export", file, "new.h5"), file, cause)
	}
}

func TestDumpOfWhatIsNotThere(t *testing.T) {
	t.Parallel()
	dir := filepath.Dir(oracle.Write(t, 1, &script.Script{Steps: oracle.Steps{{oracle.Plain}, {{Name: "s", Data: 1.5}}}}).BP)
	for line, cause := range map[string]string{
		"x y":             `"y" not found`,
		"--step 2":        "no step 2",
		"--step -3":       "no step -3",
		"s --step 0":      "step 0",
		"x --box 0:3":     "outside the shape [2]",
		"x --box 0:1,0:1": "outside the shape [2]",
		"s --box 0:1":     "not a global array",
	} {
		refused(t, oracle.Sheaf(t, dir, strings.Fields("dump --json out.bp "+line)...), cause)
	}
}
