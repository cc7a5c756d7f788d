package bindings

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/export"
)

var (
	// The first line of each of the tutorial's programs is a comment with its file name.
	tutorialProgram = regexp.MustCompile("(?ms)^```python\n(# (\\S+)\n.*?)^```")
	// A command begins with a prompt, and what it prints follows.
	tutorialCommand = regexp.MustCompile("(?m)^\\$ (.*)\n((?:[^$`\n].*\n|\n)*)")
)

func TestTheTutorialPrintsWhatItShows(t *testing.T) {
	t.Parallel()
	tools.Need(t, export.Available())
	page, err := os.ReadFile("../../docs/tutorial.md")
	rig.Must(t, err)

	dir, bin := t.TempDir(), t.TempDir()
	for _, program := range tutorialProgram.FindAllSubmatch(page, -1) {
		rig.Must(t, os.WriteFile(filepath.Join(dir, string(program[2])), program[1], 0o666))
	}
	rig.Must(t, os.Symlink(rig.Sheaf(t), filepath.Join(bin, "sheaf")))
	rig.Must(t, os.Symlink(tools.Xarray(t), filepath.Join(bin, "python3")))
	environment := []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"),
		"PYTHONPATH=" + filepath.Join(rig.Root(t), "bindings/python"),
		"PYTHONDONTWRITEBYTECODE=1",
		"SHEAF_LIBRARY=" + filepath.Join(rig.Library(t), "libsheaf.so"),
	}

	commands := tutorialCommand.FindAllStringSubmatch(string(page), -1)
	if len(commands) == 0 {
		t.Fatal("the tutorial has no commands")
	}
	for _, command := range commands {
		line, shown := command[1], command[2]
		printed := rig.In(dir, "sh", "-c", line).With(environment...).Output(t)
		// Three dots stand for any text that the page leaves out.
		pattern := strings.ReplaceAll(regexp.QuoteMeta(shown), `\.\.\.`+"\n", "(?s:.*)")
		if !regexp.MustCompile("^" + pattern + "$").MatchString(printed) {
			t.Errorf("%s printed\n%s\nand the tutorial shows\n%s", line, printed, shown)
		}
	}
}
