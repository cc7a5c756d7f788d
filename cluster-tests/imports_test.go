package clustertests

import (
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/sheaf/sheaf/"

// list runs "go list" at the top of the module, and returns the words of each line.
func list(t *testing.T, env []string, args ...string) (lines [][]string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	command.Dir, command.Env, command.Stderr = "..", append(os.Environ(), env...), os.Stderr
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(output)) {
		lines = append(lines, strings.Fields(line))
	}
	return lines
}

// productImports returns what each package of the product imports from this module.
func productImports(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	for _, words := range list(t, nil, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		name := strings.TrimPrefix(words[0], module)
		if isWithin(name, "cluster-tests") {
			continue
		}
		imports[name] = nil
		for _, word := range words[1:] {
			if imported, own := strings.CutPrefix(word, module); own {
				imports[name] = append(imports[name], imported)
			}
		}
	}
	return imports
}

func isWithin(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

func TestTheRootInternalImportsOnlyGeometryAndTheModel(t *testing.T) {
	for name, imports := range productImports(t) {
		for _, imported := range imports {
			if isWithin(name, "internal") && !isWithin(imported, "internal") && imported != "partition" && imported != "bpindex" {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
}

func TestTheModelDependsOnNeitherFilesNorAFormat(t *testing.T) {
	for _, words := range list(t, nil, "-deps", "./bpindex") {
		name := strings.TrimPrefix(words[0], module)
		sharedByFormats := name == "internal/bp/field" || name == "internal/bp/checksum"
		if isWithin(name, "internal/storage") || isWithin(name, "internal/bp") && !sharedByFormats {
			t.Errorf("bpindex depends on %s", name)
		}
	}
}

func TestAPackageWithOneUserLivesUnderIt(t *testing.T) {
	users := map[string]map[string]bool{}
	for name, imports := range productImports(t) {
		for _, imported := range imports {
			if users[imported] == nil {
				users[imported] = map[string]bool{}
			}
			users[imported][name] = true
		}
	}
	for name, set := range users {
		if len(set) > 1 || !slices.Contains(strings.Split(name, "/"), "internal") {
			continue
		}
		// The packages in one internal folder may serve each other.
		user := slices.Collect(maps.Keys(set))[0]
		if !isWithin(name, user) && !isWithin(user, path.Dir(name)) {
			t.Errorf("%s serves only %s", name, user)
		}
	}
}

func TestTheCoreBuildsWithoutCgo(t *testing.T) {
	const withCgo = `{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}`
	core := []string{"./partition", "./bpindex", "./coordinator", "./worker", "./reader"}
	list(t, []string{"CGO_ENABLED=0"}, append([]string{"-deps"}, core...)...)
	for _, words := range list(t, []string{"CGO_ENABLED=1"}, append([]string{"-deps", "-f", withCgo}, core...)...) {
		if len(words) > 0 && strings.HasPrefix(words[0], module) {
			t.Errorf("the core depends on %s, which uses cgo", words[0])
		}
	}
}
