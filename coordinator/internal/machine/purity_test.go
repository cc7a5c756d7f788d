package machine

import (
	"go/build"
	"os"
	"regexp"
	"slices"
	"testing"
)

func TestThePackageUsesNoClockLockFileOrNetwork(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	impureImport := regexp.MustCompile(`^(context|io|net|os|sync|syscall)(/|$)|/rand\b|/storage\b|/transport$`)
	if i := slices.IndexFunc(pkg.Imports, impureImport.MatchString); i >= 0 {
		t.Errorf("it imports %s", pkg.Imports[i])
	}
	impureCall := regexp.MustCompile(`time\.(Now|Since|Until|Sleep|After|NewTimer|NewTicker)\b|uuid\.New|\tgo `)
	for _, name := range pkg.GoFiles {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if call := impureCall.Find(source); call != nil {
			t.Errorf("%s has %q", name, call)
		}
	}
}
